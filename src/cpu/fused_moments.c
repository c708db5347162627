/* fused_moments.c: computes X'X and the column sums about an estimated shift, then corrects them for the mean. */
#include "cpu/fused_moments.h"

#include "base/parallel_reduce.h"
#include "cpu/column_moments.h"

typedef struct correlation_state {
    const pca_matrix *matrix;
    const double *sums, *inverse_std_devs; /* of the shifted and scaled columns */
    double weight_sum;
} correlation_state;

/* Replaces S[i][j] by (S[i][j] - sums[i] * sums[j] / weight_sum) / (weight_sum * std_dev[i] * std_dev[j]). */
static void convert_to_correlations(const void *state, const pca_pass_block *block)
{
    const correlation_state *c = state;
    for (int64_t i = block->first_row; i < block->first_row + block->rows; i++) {
        double *restrict row = pca_get_row(c->matrix, i);
        const double mean = c->sums[i] / c->weight_sum, scale = c->inverse_std_devs[i] / c->weight_sum;
        for (int64_t j = 0; j <= i; j++) row[j] = (row[j] - mean * c->sums[j]) * scale * c->inverse_std_devs[j];
    }
    pca_symmetrize_rows(c->matrix, 1, block->first_row, block->first_row + block->rows);
}

bool pca_compute_fused_moments(pca_context *context, const pca_view *view, pca_syrk_request request,
                               pca_moments *moments, const pca_matrix *correlations, bool *is_accurate)
{
    pca_shift_estimate estimate;
    request.sums_columns = true;
    if (!pca_estimate_shift(context, view, &estimate) ||
        !pca_compute_syrk(context, &estimate.view, request, correlations))
        return false;
    const pca_column_sums sums =
        pca_make_column_sums(pca_get_row(correlations, correlations->rows), correlations->stride, 0);
    *is_accurate = pca_finalize_moments(&estimate, &sums, request.compute_type, moments);
    if (!*is_accurate) return true;

    double *inverse_std_devs = estimate.inverse_scale; /* overwritten in place */
    for (int64_t j = 0; j < correlations->cols; j++) {
        const double std_dev = moments->std_dev[j] * estimate.inverse_scale[j];
        inverse_std_devs[j] = std_dev > 0 ? 1 / std_dev : 0;
    }
    const correlation_state state = {correlations, sums.sums, inverse_std_devs, view->scaled_weight_sum};
    const pca_pass pass = {.rows = correlations->rows,
                           .block_rows = PCA_SYMMETRIZE_ROWS,
                           .cycles_per_row = (double)correlations->cols,
                           .process_block = convert_to_correlations,
                           .state = &state};
    return pca_run_pass(context, &pass, nullptr);
}

pca_cost pca_estimate_fused_moments_cost(pca_context *context, const pca_view *view, pca_compute_type compute_type)
{
    return pca_add_shift_cost(context, view, pca_estimate_syrk_cost(context, view, compute_type));
}
