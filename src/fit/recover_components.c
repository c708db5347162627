/* recover_components.c: component i of wide data is Xu, normalized, where u is eigenvector i of X'X.
 *
 * That magnifies an error along component j by sigma_j / sigma_i, so the weak components are reorthogonalized against
 * the accurate ones. The null components are any vectors that complete the orthonormal set. */
#include "fit/recover_components.h"

#include "fit/error_bounds.h"
#include "linalg/orthonormal.h"

static int64_t select_block_width(int64_t count)
{
    return pca_min(count, count >= 96 ? 3 * PCA_PAD : PCA_PAD);
}

static bool needs_reorthogonalization(const pca_spectrum *spectrum, int64_t index)
{
    const double value = pca_get_eigenvalue(spectrum, index), largest = spectrum->pairs.values[0];
    if (value == 0 || spectrum->compute_type == PCA_COMPUTE_I16) return true;
    const bool is_f32 = spectrum->compute_type == PCA_COMPUTE_F32;
    const double error = pca_bound_residual(spectrum, is_f32 ? index : 0) / (is_f32 ? 2.5 : 8);
    return error > fmin(spectrum->tolerance.relative, is_f32 ? 1e-4 : 1e-8) * value ||
           error * sqrt(largest / value) > pca_get_max_residual(spectrum->tolerance, value, largest) / 2;
}

/* Orthonormalizes rows `accurate_count` .. `end` - 1 of `m`, in order; those from `nonzero_count` on start as random
 * vectors. The accurate rows are not exactly orthogonal, so they are projected out twice. */
[[nodiscard]] static bool orthonormalize_rows(pca_context *context, const pca_matrix *m, int64_t accurate_count,
                                              int64_t nonzero_count, int64_t end)
{
    const pca_basis accurate = {pca_get_submatrix(m, 0, 0, accurate_count, m->cols), .is_transposed = true};
    pca_basis basis = accurate;
    for (int64_t row = accurate_count, count; row < end; row += count) {
        PCA_ARENA_SCOPE(context);
        const bool is_random = row >= nonzero_count;
        count = pca_min(select_block_width(m->rows), (is_random ? end : nonzero_count) - row);
        const pca_matrix rows = pca_get_submatrix(m, row, 0, count, m->cols);
        pca_matrix block, coefficients;
        if (!pca_allocate_matrix(context, m->cols, count, &block) ||
            !pca_allocate_matrix(context, accurate_count, count, &coefficients))
            return false;
        basis.vectors.rows = row;
        if (is_random)
            pca_fill_random(&block, &basis.random_state);
        else
            pca_transpose_matrix(&rows, 1, &block);
        /* Random vectors do not cancel, so their first projection needs only the accurate rows. */
        if (accurate_count > 0 && !(is_random ? pca_project_out(context, &accurate, &block, &coefficients)
                                              : pca_orthonormalize_block(context, &basis, &block, false)))
            return false;
        if (!pca_orthonormalize_block(context, &basis, &block, false)) return false;
        pca_transpose_matrix(&block, 1, &rows);
    }
    return true;
}

/* Finds the null components in the leading k x k block alone: a vector that is orthogonal to the nonzero components
 * there, and zero elsewhere, is orthogonal to their whole rows. */
[[nodiscard]] static bool complete_in_leading_block(pca_context *context, const pca_matrix *components,
                                                    int64_t nonzero_count)
{
    const int64_t k = components->rows, null_count = k - nonzero_count;
    pca_matrix block;
    if (!pca_allocate_matrix(context, k, k, &block)) return false;
    const pca_matrix nonzero_rows = pca_get_submatrix(&block, 0, 0, nonzero_count, k);
    const pca_matrix null_rows = pca_get_submatrix(&block, nonzero_count, 0, null_count, k);
    const pca_matrix destination = pca_get_submatrix(components, nonzero_count, 0, null_count, k);
    pca_copy_matrix(components, 1, &nonzero_rows);
    if (!orthonormalize_rows(context, &block, 0, nonzero_count, k)) return false;
    memset(destination.data, 0, (size_t)(null_count * destination.stride) * sizeof(double));
    pca_copy_matrix(&null_rows, 1, &destination);
    return true;
}

bool pca_recover_components(pca_context *context, const pca_spectrum *spectrum, const pca_matrix *components)
{
    const int64_t k = components->rows, d = components->cols;
    int64_t accurate_count = 0, nonzero_count = 0;
    while (accurate_count < k && !needs_reorthogonalization(spectrum, accurate_count)) accurate_count++;
    while (nonzero_count < k && pca_get_eigenvalue(spectrum, nonzero_count) > 0) nonzero_count++;

    const pca_matrix u = pca_get_columns(&spectrum->pairs.vectors, 0, nonzero_count);
    const pca_output output = pca_output_col_major(components->data, PCA_F64, d, nonzero_count);
    if (nonzero_count > 0 && !context->engine->project_rows(context, &spectrum->form->x, &u, &output)) return false;
    for (int64_t i = 0; i < accurate_count; i++) {
        const pca_matrix row = pca_get_submatrix(components, i, 0, 1, d);
        pca_copy_matrix(&row, 1 / sqrt(pca_dot(row.data, row.data, d)), &row);
    }
    /* One projection of every row costs less than two of most rows. */
    if (2 * accurate_count * accurate_count < nonzero_count * nonzero_count) accurate_count = 0;
    const bool uses_leading_block = (double)k * (double)k < 2 * (double)pca_pad_size(k - nonzero_count) * (double)d;
    return orthonormalize_rows(context, components, accurate_count, nonzero_count,
                               uses_leading_block ? nonzero_count : k) &&
           (!uses_leading_block || complete_in_leading_block(context, components, nonzero_count));
}

pca_cost pca_estimate_recovery_cost(pca_context *context, const pca_problem *problem, int64_t count)
{
    const pca_cost product_cost =
        pca_estimate_operation_cost(context, problem, PCA_PROJECT_ROWS, PCA_COMPUTE_F64, count);
    if (count < pca_min(pca_get_max_components(problem), PCA_PAD)) return product_cost;
    const int64_t width = select_block_width(count);
    const pca_cost projection_cost =
        pca_add_live_elements(pca_estimate_orthonormalize_cost(context, problem->d, count, width),
                              pca_count_matrix_elements(problem->d, width));
    return pca_sequence_costs(product_cost, pca_repeat_cost(projection_cost, 2));
}
