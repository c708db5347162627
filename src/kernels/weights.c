/* weights.c: statistics and square roots of row weights. */
#include "kernels/simd.h"

#include <math.h>

pca_weight_stats KERNEL(compute_weight_stats)(const double *weights, int64_t count)
{
    vector sums = {}, minima = splat_value(INFINITY), maxima = {};
    mask positive_counts = {};
    for (int64_t i = 0; i < count; i += LANES) {
        const vector w = load_partial(weights + i, pca_min(LANES, count - i));
        sums += select_lanes(w < 0, splat_value(NAN), w);
        minima = select_lanes((w > 0) & (w < minima), w, minima);
        maxima = max_lanes(w, maxima);
        positive_counts -= w > 0;
    }
    pca_weight_stats stats = {sum_lanes(sums), INFINITY, 0, 0};
    for (int lane = 0; lane < LANES; lane++) {
        stats.min = minima[lane] < stats.min ? minima[lane] : stats.min;
        stats.max = maxima[lane] > stats.max ? maxima[lane] : stats.max;
        stats.count += positive_counts[lane];
    }
    return stats;
}

void KERNEL(compute_sqrt_weights)(const double *weights, int64_t stride, int64_t count, double factor,
                                  double *restrict sqrt_weights)
{
    for (int64_t i = 0; i < count; i++) {
        /* The bound keeps the result normal. It affects only weights over 500 orders of magnitude below the largest. */
        const double sqrt_weight = sqrt(weights[i * stride]) * factor,
                     lower_bound = weights[i * stride] > 0 ? 0x1p-900 : 0;
        sqrt_weights[i] = sqrt_weight > lower_bound ? sqrt_weight : lower_bound;
    }
}
