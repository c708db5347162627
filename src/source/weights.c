/* weights.c: validates and scales the sample weights of a view. */
#include "kernels/kernels.h"
#include "source/view.h"

/* Uses pairwise summation, so that the rounding error grows with log(count). */
static pca_weight_stats compute_weight_stats(const double *weights, int64_t count)
{
    const pca_kernels *kernels = pca_get_kernels(PCA_COMPUTE_F64);
    if (count <= 64 * kernels->lanes) return kernels->compute_weight_stats(weights, count);
    const pca_weight_stats a = compute_weight_stats(weights, count / 2);
    const pca_weight_stats b = compute_weight_stats(weights + count / 2, count - count / 2);
    return (pca_weight_stats){a.sum + b.sum, fmin(a.min, b.min), fmax(a.max, b.max), a.count + b.count};
}

[[nodiscard]] static bool report_weight_error(pca_context *context, const double *weights, const pca_view *view)
{
    for (int64_t i = 0; i < view->input.rows; i++)
        if (!(weights[i] >= 0 && weights[i] <= DBL_MAX))
            return PCA_FAIL_AT(context, isfinite(weights[i]) ? PCA_ERR_ARGUMENT : PCA_ERR_NOT_FINITE, i, -1,
                               "%s.weights[%" PRId64 "] is %g, but a weight must be finite and not negative",
                               view->name, i, weights[i]);
    return PCA_FAIL(context, PCA_ERR_NOT_FINITE, "the sum of %s.weights overflows a double", view->name);
}

bool pca_set_weights(pca_context *context, const double *weights, pca_view *view)
{
    if (!weights) return true;
    if ((uintptr_t)weights % alignof(double) != 0)
        return PCA_FAIL(context, PCA_ERR_ARGUMENT, "%s.weights is not aligned to its 8-byte elements", view->name);
    const pca_weight_stats stats = compute_weight_stats(weights, view->input.rows);
    if (!isfinite(stats.sum)) return report_weight_error(context, weights, view);
    view->input.weights = weights;
    view->sample_count = stats.count;
    view->weight_sum = stats.sum;
    view->sqrt_weight_scale = stats.count > 0 ? ldexp(1, -ilogb(stats.max) / 2) : 1;
    view->scaled_weight_sum = stats.sum * view->sqrt_weight_scale * view->sqrt_weight_scale;
    view->has_uneven_weights = stats.min < 0x1p-60 * stats.max;
    return true;
}

void pca_compute_sqrt_weights(const pca_view *view, int64_t first_sample, int64_t count, double *sqrt_weights)
{
    const double *weights = view->input.weights + first_sample * view->weight_stride;
    const pca_kernels *kernels = pca_get_kernels(PCA_COMPUTE_F64);
    kernels->compute_sqrt_weights(weights, view->weight_stride, count, view->sqrt_weight_scale, sqrt_weights);
}
