/* blas1.c: level-1 BLAS operations which, unlike those of CBLAS, never take a lock or wake a thread. */
#include "kernels/simd.h"

constexpr int ACCUMULATOR_COUNT = 4; /* to hide the latency of an addition */

double KERNEL(dot)(const double *x, const double *y, int64_t length)
{
    vector sums[ACCUMULATOR_COUNT] = {};
    int64_t j = 0;
    for (; j + (int64_t)ACCUMULATOR_COUNT * LANES <= length; j += (int64_t)ACCUMULATOR_COUNT * LANES) {
        UNROLL for (int64_t i = 0; i < ACCUMULATOR_COUNT; i++)
            sums[i] += load_vector(x + j + i * LANES) * load_vector(y + j + i * LANES);
    }
    for (; j + LANES <= length; j += LANES) sums[0] += load_vector(x + j) * load_vector(y + j);
    if (j < length) sums[1] += load_prefix(x + j, length - j) * load_prefix(y + j, length - j);
    return sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

void KERNEL(axpy)(double alpha, const double *x, double *y, int64_t length)
{
    int64_t j = 0;
    for (; j + LANES <= length; j += LANES) store_vector(y + j, load_vector(y + j) + alpha * load_vector(x + j));
    const int64_t tail_length = length - j;
    if (tail_length > 0)
        store_partial(y + j, load_prefix(y + j, tail_length) + alpha * load_prefix(x + j, tail_length), tail_length);
}

INLINE void update_min_max(vector values, vector *min, vector *max)
{
    *min = min_lanes(values, *min);
    *max = max_lanes(values, *max);
}

void KERNEL(find_min_max)(const double *x, int64_t length, double *min, double *max)
{
    vector minima[ACCUMULATOR_COUNT] = {}, maxima[ACCUMULATOR_COUNT] = {};
    int64_t j = 0;
    for (; j + (int64_t)ACCUMULATOR_COUNT * LANES <= length; j += (int64_t)ACCUMULATOR_COUNT * LANES) {
        UNROLL for (int64_t i = 0; i < ACCUMULATOR_COUNT; i++)
            update_min_max(load_vector(x + j + i * LANES), &minima[i], &maxima[i]);
    }
    for (; j < length; j += LANES) update_min_max(load_prefix(x + j, pca_min(LANES, length - j)), minima, maxima);
    const vector lane_min = min_lanes(min_lanes(minima[0], minima[1]), min_lanes(minima[2], minima[3]));
    const vector lane_max = max_lanes(max_lanes(maxima[0], maxima[1]), max_lanes(maxima[2], maxima[3]));
    *min = *max = 0;
    for (int lane = 0; lane < LANES; lane++) {
        *min = lane_min[lane] < *min ? lane_min[lane] : *min;
        *max = lane_max[lane] > *max ? lane_max[lane] : *max;
    }
}
