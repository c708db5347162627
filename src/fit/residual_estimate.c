/* residual_estimate.c: for random probes P and any pair (value, v), (CP)'v - value P'v is P' times the pair's exact
 * residual, so its norm estimates the residual's. */
#include "fit/residual_estimate.h"

#include "fit/norm_estimate.h"
#include "fit/refinement_steps.h"

/* A smaller matrix is cheaper to form again than to probe. */
constexpr int64_t MIN_ORDER = 5 * PCA_PROBE_COUNT;

bool pca_allocate_probe_set(pca_context *context, int64_t order, int64_t probe_count, pca_probe_set *set)
{
    return pca_make_probes(context, order, probe_count, &set->probes) &&
           pca_allocate_matrix(context, order, probe_count, &set->product);
}

/* The error allowed in value `index` and in those below it. A discarded value need only stay below the kept ones. */
static double get_max_value_error(const pca_spectrum *spectrum, int64_t index, int64_t count)
{
    const double *values = spectrum->pairs.values;
    const int64_t last_kept = pca_min(index, count - 1);
    const double kept_value = fmax(values[last_kept], 0);
    return pca_get_max_pair_error(pca_get_pair_tolerance(spectrum, last_kept), kept_value, values[0]) +
           fmax(kept_value - fmax(values[index], 0), 0);
}

/* A kept pair whose value is already verified needs only its residual to be within bounds. */
static double get_max_residual(const pca_spectrum *spectrum, int64_t index, int64_t count)
{
    const double *values = spectrum->pairs.values;
    return index < count && pca_is_value_verified(spectrum, index)
               ? pca_get_max_residual(spectrum->tolerance, fmax(values[index], 0), values[0])
               : get_max_value_error(spectrum, index, count);
}

/* Rounding errors are unstructured, so the 2-norm of S - C is about twice its Frobenius norm over sqrt(order). */
[[nodiscard]] static bool estimate_matrix_error(pca_context *context, const pca_matrix *scatter,
                                                const pca_probe_set *set, double *error)
{
    pca_matrix difference;
    if (!pca_allocate_matrix(context, set->probes.rows, set->probes.cols, &difference)) return false;
    pca_copy_matrix(&set->product, -1, &difference);
    if (!pca_multiply(context, scatter, &set->probes, PCA_ADD, &difference)) return false;
    *error = 2 * pca_estimate_norm_bound(&difference) / sqrt((double)difference.rows);
    return true;
}

bool pca_verify_residuals(pca_context *context, const pca_spectrum *spectrum, const pca_probe_set *set, int64_t count,
                          bool *is_verified)
{
    PCA_ARENA_SCOPE(context);
    const pca_matrix *v = &spectrum->pairs.vectors;
    pca_matrix overlaps, residuals;
    double error = 0;
    if (!pca_allocate_matrix(context, v->cols, set->probes.cols, &overlaps) ||
        !pca_allocate_matrix(context, v->cols, set->probes.cols, &residuals) ||
        !pca_multiply(context, v, &set->probes, PCA_TRANSPOSE, &overlaps) ||
        !pca_multiply(context, v, &set->product, PCA_TRANSPOSE, &residuals) ||
        (v->cols < v->rows && !estimate_matrix_error(context, &spectrum->scatter, set, &error)))
        return false;
    *is_verified = error <= get_max_value_error(spectrum, v->cols - 1, count);
    for (int64_t i = 0; i < v->cols && *is_verified; i++) {
        const pca_matrix residual = pca_get_submatrix(&residuals, i, 0, 1, residuals.cols);
        pca_axpy(-spectrum->pairs.values[i], pca_get_row(&overlaps, i), residual.data, residual.cols);
        *is_verified = pca_estimate_norm_bound(&residual) <= get_max_residual(spectrum, i, count);
    }
    return true;
}

/* The larger the matrix, the cheaper the pass relative to forming it again, so a lower probability is enough. */
static bool is_likely_to_pass(const pca_spectrum *spectrum, int64_t first, int64_t count)
{
    for (int64_t i = first; i < count; i++)
        if (pca_predict_f32_error(spectrum->error_scales[i], spectrum->form->total_variance) >
            fmax((double)spectrum->problem->order / 100, 1) * get_max_residual(spectrum, i, count))
            return false;
    return true;
}

/* f32 errors are usually far below their a priori bound, which one pass can show. */
bool pca_verify_f32_residuals(pca_context *context, pca_spectrum *spectrum, int64_t first, int64_t count)
{
    count = pca_min(count, spectrum->rank);
    if (spectrum->compute_type != PCA_COMPUTE_F32 || !spectrum->scatter.data || spectrum->problem->order < MIN_ORDER ||
        !is_likely_to_pass(spectrum, first, count) || !pca_is_path_enabled(PCA_PATH_F32_RESIDUAL_CHECK))
        return true;
    pca_record_path(PCA_PATH_F32_RESIDUAL_CHECK);
    PCA_ARENA_SCOPE(context);
    pca_probe_set set;
    return pca_allocate_probe_set(context, spectrum->problem->order, 2 * PCA_PROBE_COUNT, &set) &&
           context->engine->apply_covariance(context, &spectrum->x, PCA_COMPUTE_F32, &set.probes, &set.product) &&
           pca_verify_residuals(context, spectrum, &set, count, &spectrum->is_verified);
}
