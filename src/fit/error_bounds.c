/* error_bounds.c: a priori bounds on the rounding errors of a spectrum. */
#include "fit/error_bounds.h"

/* A product's rounding error is relative to its own two columns, so the scale of eigenvector v is sum_j v_j^2 s_j^2. An
 * eigenvector that was not computed may have a larger error and belong above it, so no scale is below the largest that
 * a direction orthogonal to the computed ones can have. */
bool pca_compute_error_scales(pca_context *context, const double *variances, int64_t stride, pca_spectrum *spectrum)
{
    const pca_matrix *v = &spectrum->pairs.vectors;
    if (spectrum->compute_type == PCA_COMPUTE_F64) return true;
    double *scales = pca_allocate_zeros(context, spectrum->pairs.count + v->cols);
    if (!scales) return false;
    const double last = fmax(spectrum->pairs.values[v->cols - 1], 0);
    double uncomputed_scale = v->cols < v->rows ? last : 0;
    for (int64_t j = 0; j < v->rows; j++) {
        const double *row = pca_get_row(v, j), variance = variances[j * stride];
        for (int64_t i = 0; i < v->cols; i++) scales[i] += row[i] * row[i] * variance;
        uncomputed_scale += fmax(1 - pca_dot(row, row, v->cols), 0) * fmax(variance - last, 0);
        spectrum->max_error_scale = fmax(spectrum->max_error_scale, variance);
    }
    spectrum->loading_variances = memcpy(scales + spectrum->pairs.count, scales, (size_t)v->cols * sizeof *scales);
    if (spectrum->compute_type == PCA_COMPUTE_F32) spectrum->error_scales = scales;
    for (int64_t i = 0; i < spectrum->pairs.count; i++)
        scales[i] = fmin(fmax(scales[i], uncomputed_scale), spectrum->max_error_scale);
    return true;
}

/* The values linked to value `index` by gaps below `max_gap`. A cluster that passes the last computed value may include
 * all the rest. */
static int64_t count_cluster(const pca_eigenpairs *pairs, int64_t index, double max_gap)
{
    const double *values = pairs->values;
    int64_t first = index, last = index;
    while (first > 0 && values[first - 1] - values[first] < max_gap) first--;
    while (last + 1 < pairs->count && values[last] - values[last + 1] < max_gap) last++;
    return (last + 1 == pairs->count && values[last] - pairs->next_value < max_gap ? pairs->vectors.rows : last + 1) -
           first;
}

/* Errors split equal values like the eigenvalues of a random matrix, whose range grows as sqrt(size). */
static double get_cluster_error_factor(int64_t size)
{
    return fmax(sqrt((double)size) / 2, 1);
}

static double bound_isolated_f32_error(const pca_spectrum *spectrum, int64_t index)
{
    return PCA_F32_ERROR * spectrum->error_scales[index];
}

static double bound_f32_error(const pca_spectrum *spectrum, int64_t index)
{
    const int64_t order = spectrum->problem->order;
    const double value = spectrum->pairs.values[index],
                 ignored_norm = pca_get_noise_norm(spectrum->ignored_noise, order);
    const double isolated = bound_isolated_f32_error(spectrum, index),
                 in_null_space = isolated * get_cluster_error_factor(order);
    return (value < in_null_space ? in_null_space : isolated) + PCA_F32_ERROR * fabs(value) + spectrum->ignored_noise +
           (value < ignored_norm ? 2 * ignored_norm : 0);
}

double pca_bound_value_error(const pca_spectrum *spectrum, int64_t index)
{
    const double *values = spectrum->pairs.values;
    const double scale = index < spectrum->refined_count ? sqrt(values[0] * fmax(values[index], 0)) : values[0];
    return PCA_F64_ERROR * scale + (spectrum->compute_type == PCA_COMPUTE_F32 ? bound_f32_error(spectrum, index) : 0);
}

/* A cluster adds to the errors of its values, but not to that of its invariant subspace. */
static double bound_clustered_error(const pca_spectrum *spectrum, int64_t index)
{
    const double error = pca_bound_value_error(spectrum, index);
    if (spectrum->compute_type != PCA_COMPUTE_F32 || spectrum->pairs.values[index] < error) return error;
    const double isolated = bound_isolated_f32_error(spectrum, index);
    return error + isolated * (get_cluster_error_factor(count_cluster(&spectrum->pairs, index, isolated)) - 1);
}

double pca_bound_residual(const pca_spectrum *spectrum, int64_t index)
{
    const double *scales = spectrum->error_scales;
    const double cross_scale = scales ? sqrt(spectrum->max_error_scale * scales[index]) - scales[index] : 0;
    return pca_bound_value_error(spectrum, index) + PCA_F32_ERROR * cross_scale;
}

pca_tolerance pca_get_pair_tolerance(const pca_spectrum *spectrum, int64_t index)
{
    pca_tolerance tolerance = spectrum->tolerance;
    if (spectrum->loading_variances && spectrum->scatter.data && !pca_is_wide(spectrum->problem))
        tolerance.loading_variance = spectrum->loading_variances[index];
    return tolerance;
}

static bool allows_error(const pca_spectrum *spectrum, int64_t index, double error)
{
    const double *values = spectrum->pairs.values;
    return pca_meets_tolerance(pca_get_pair_tolerance(spectrum, index), values[index], values[0], error);
}

bool pca_is_value_verified(const pca_spectrum *spectrum, int64_t index)
{
    return spectrum->compute_type != PCA_COMPUTE_I16 &&
           allows_error(spectrum, index, bound_clustered_error(spectrum, index));
}

/* In f32, a discarded pair among large columns may have a larger error than a kept one, and so belong above it. */
static double bound_discarded_values(const pca_spectrum *spectrum, int64_t count)
{
    double bound = 0;
    for (int64_t i = count; i < pca_min(spectrum->pairs.vectors.cols, spectrum->rank); i++)
        bound = fmax(bound, spectrum->pairs.values[i] + pca_bound_value_error(spectrum, i));
    return bound;
}

int64_t pca_find_first_unverified(const pca_spectrum *spectrum, int64_t count)
{
    const bool is_f32 = spectrum->compute_type == PCA_COMPUTE_F32;
    if (spectrum->is_verified || !(is_f32 || pca_is_strict(spectrum->problem->options))) return count;
    const double *values = spectrum->pairs.values;
    const double max_discarded = is_f32 ? bound_discarded_values(spectrum, count) : 0;
    for (int64_t i = 0; i < pca_min(count, spectrum->rank); i++)
        if (!pca_is_value_verified(spectrum, i) ||
            (max_discarded > values[i] && !allows_error(spectrum, i, max_discarded - fmax(values[i], 0))) ||
            (is_f32 &&
             pca_bound_residual(spectrum, i) > pca_get_max_residual(spectrum->tolerance, fabs(values[i]), values[0])))
            return i;
    return count;
}
