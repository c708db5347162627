/* residual_variance.c: total minus kept variance where that is accurate, and otherwise a pass over the data. */
#include "fit/residual_variance.h"

#include "fit/error_bounds.h"
#include "linalg/orthonormal.h"

constexpr double RELATIVE_TOLERANCE = 1e-3;

/* By columns, the residual variance must be at least this fraction of the variance that it is subtracted from. */
constexpr double MIN_REMAINING_FRACTION = 1e-4;

/* A bound on the error of pca_sum_discarded_values(). A Ritz value's error is about its squared residual over the gap.
 */
static double bound_subtraction_error(const pca_spectrum *spectrum)
{
    const double total = spectrum->form->total_variance, relative = fmin(spectrum->tolerance.relative, 1e-3);
    const bool is_iterative = spectrum->pairs.count < spectrum->problem->order;
    const double error = (PCA_F64_ERROR + (is_iterative ? 4 * relative * relative : 0)) * total;
    if (spectrum->compute_type == PCA_COMPUTE_F64) return error;
    const double f32_error =
        32 * (double)FLT_EPSILON * total +
        1.5 * PCA_F32_ERROR * sqrt(fmax(spectrum->form->max_column_variance, spectrum->max_error_scale) * total);
    const bool is_corrected = spectrum->compute_type == PCA_COMPUTE_I16 && !spectrum->problem->has_f32_bounds;
    return error + (is_corrected ? fmin(f32_error, 2 * spectrum->tolerance.relative * total) : f32_error);
}

/* trace(C), from moments in f64. */
[[nodiscard]] static bool compute_total_variance(pca_context *context, const pca_standard_form *form, double *total)
{
    const pca_standardization *standardization = &form->x.standardization;
    const int64_t d = form->problem->d;
    PCA_ARENA_SCOPE(context);
    double *arrays = pca_allocate_zeros(context, PCA_MOMENT_ARRAYS * d);
    if (!arrays) return false;
    pca_moments moments = pca_make_moments(arrays, d);
    if (!context->engine->compute_moments(context, &form->problem->data, PCA_COMPUTE_F64, &moments)) return false;
    *total = 0;
    for (int64_t j = 0; j < d; j++) {
        const double shift =
            (moments.mean_hi[j] - standardization->center_hi[j]) + (moments.mean_lo[j] - standardization->center_lo[j]);
        *total += pow(moments.std_dev[j] * form->inverse_scale[j], 2) + pow(shift * form->inverse_scale[j], 2);
    }
    return true;
}

/* After a reduced-precision solve, f64 arithmetic suffices: the trace of C on the discarded eigenvectors if they are
 * known and fewer, and otherwise the total minus its trace on the kept ones. */
[[nodiscard]] static bool compute_by_trace(pca_context *context, const pca_spectrum *spectrum, int64_t count,
                                           double *residual_variance)
{
    pca_record_path(PCA_PATH_RESIDUAL_BY_TRACE);
    const pca_matrix *vectors = &spectrum->pairs.vectors;
    if (vectors->cols == spectrum->problem->order && 2 * count > spectrum->problem->order) {
        const pca_matrix discarded = pca_get_columns(vectors, count, vectors->cols - count);
        return context->engine->compute_projected_trace(context, &spectrum->form->x, &discarded, residual_variance);
    }
    const pca_matrix kept = pca_get_columns(vectors, 0, count);
    double total, kept_variance;
    if (!compute_total_variance(context, spectrum->form, &total) ||
        !context->engine->compute_projected_trace(context, &spectrum->form->x, &kept, &kept_variance))
        return false;
    *residual_variance = total - kept_variance;
    return true;
}

/* The part of each column's variance that regression on the scores leaves: s_j^2 - sum_i (CV)_ji^2 / values[i]. */
static void subtract_explained(const pca_spectrum *spectrum, const pca_matrix *product, double *variances,
                               double *unexplained)
{
    for (int64_t j = 0; j < spectrum->problem->d; j++) {
        const double *row = pca_get_row(product, j);
        unexplained[j] = variances[j] = pow(spectrum->form->rms[j] * spectrum->form->inverse_scale[j], 2);
        for (int64_t i = 0; i < product->cols; i++) unexplained[j] -= row[i] * row[i] / spectrum->pairs.values[i];
    }
}

/* Overwrites `product`, which is CV, with an orthonormal basis of its columns. Without this power step, the errors of
 * the eigenvectors V would add to the residual. */
[[nodiscard]] static bool orthonormalize_columns(pca_context *context, const pca_matrix *product)
{
    return pca_orthonormalize_block(context, &(pca_basis){.vectors = pca_get_columns(product, 0, 0)}, product, false);
}

/* Sets column i of `axes` to the axis of the i-th largest variance, and clears that column in both arrays. */
static void select_largest_columns(const pca_matrix *axes, double *variances, double *unexplained)
{
    for (int64_t i = 0; i < axes->cols; i++) {
        int64_t largest = 0;
        for (int64_t j = 1; j < axes->rows; j++)
            if (variances[j] > variances[largest]) largest = j;
        pca_get_row(axes, largest)[i] = variances[largest] > 0;
        variances[largest] = unexplained[largest] = 0;
    }
}

/* Sparse rows have dense residuals. So only the largest-variance columns j are projected, as X (I - VV') e_j, and the
 * others' residuals are found by subtraction. Sets `*is_accurate` unless those cancel as well. */
[[nodiscard]] static bool compute_by_columns(pca_context *context, const pca_spectrum *spectrum,
                                             const pca_matrix *components, double *residual_variance, bool *is_accurate)
{
    pca_record_path(PCA_PATH_RESIDUAL_BY_COLUMNS);
    const int64_t d = spectrum->problem->d, count = components->rows;
    pca_view x = spectrum->form->x;
    x.is_transposed = false;
    pca_matrix v, product, axes, coefficients;
    double *variances = pca_allocate_zeros(context, 2 * d);
    if (!variances || !pca_allocate_matrix(context, d, count, &v) ||
        !pca_allocate_matrix(context, d, count, &product) ||
        !pca_allocate_matrix(context, d, pca_min(d, pca_pad_size(2 * count)), &axes) ||
        !pca_allocate_matrix(context, count, axes.cols, &coefficients))
        return false;
    double *unexplained = variances + d, remaining_variance = 0;
    pca_transpose_matrix(components, 1, &v);
    if (!context->engine->apply_covariance(context, &x, PCA_COMPUTE_F64, &v, &product)) return false;
    subtract_explained(spectrum, &product, variances, unexplained);
    select_largest_columns(&axes, variances, unexplained);
    if (!orthonormalize_columns(context, &product) ||
        !pca_project_out(context, &(pca_basis){.vectors = product}, &axes, &coefficients) ||
        !context->engine->compute_projected_trace(context, &x, &axes, residual_variance))
        return false;
    for (int64_t j = 0; j < d; j++) {
        *residual_variance += unexplained[j];
        remaining_variance += variances[j];
    }
    *is_accurate = *residual_variance >= MIN_REMAINING_FRACTION * remaining_variance;
    return true;
}

/* |X (I - VV')|^2, for the first `count` eigenvectors V. */
[[nodiscard]] static bool compute_by_rows(pca_context *context, const pca_spectrum *spectrum, int64_t count,
                                          double *residual_variance)
{
    pca_record_path(PCA_PATH_RESIDUAL_BY_ROWS);
    const pca_view x = pca_center_eagerly(spectrum->form->x);
    const pca_matrix kept = pca_get_columns(&spectrum->pairs.vectors, 0, count);
    pca_matrix product;
    return pca_allocate_matrix(context, kept.rows, count, &product) &&
           context->engine->apply_covariance(context, &x, PCA_COMPUTE_F64, &kept, &product) &&
           orthonormalize_columns(context, &product) &&
           context->engine->compute_residual_norm(context, &x, &product, residual_variance);
}

[[nodiscard]] static bool compute_from_data(pca_context *context, const pca_spectrum *spectrum,
                                            const pca_matrix *components, double *residual_variance)
{
    if (spectrum->compute_type != PCA_COMPUTE_F64)
        return compute_by_trace(context, spectrum, components->rows, residual_variance);
    const pca_input *x = &spectrum->form->x.input;
    const pca_allocation *mark = pca_get_arena_mark(context);
    bool is_accurate = false;
    if (x->format != PCA_DENSE && (double)x->rows * (double)x->cols > 8 * (double)(x->stored + x->cols) &&
        pca_is_path_enabled(PCA_PATH_RESIDUAL_BY_COLUMNS) &&
        !compute_by_columns(context, spectrum, components, residual_variance, &is_accurate))
        return false;
    pca_reset_arena(context, mark);
    return is_accurate || compute_by_rows(context, spectrum, components->rows, residual_variance);
}

bool pca_compute_residual_variance(pca_context *context, const pca_spectrum *spectrum, const pca_matrix *components,
                                   double *residual_variance)
{
    const int64_t count = components->rows;
    *residual_variance = pca_sum_discarded_values(spectrum, count);
    if (count >= spectrum->rank || pca_is_fully_refined(spectrum)) return true;
    const double error = bound_subtraction_error(spectrum);
    if (error <= RELATIVE_TOLERANCE * *residual_variance) return true;
    if (!pca_is_strict(spectrum->problem->options) || !pca_has_rows(spectrum)) {
        if (*residual_variance <= PCA_NULL_LEVEL * spectrum->form->total_variance) *residual_variance = 0;
        return true;
    }

    PCA_ARENA_SCOPE(context);
    const double null_total = (double)(spectrum->problem->d - count) * pca_get_null_threshold(spectrum, true);
    if (pca_get_eigenvalue(spectrum, count - 1) == 0 || *residual_variance + error <= null_total)
        *residual_variance = 0;
    else if (!compute_from_data(context, spectrum, components, residual_variance))
        return false;
    if (*residual_variance <= null_total) *residual_variance = 0;
    return true;
}
