/* orthonormal.c: block Gram-Schmidt with Cholesky QR, repeated until a sweep loses no accuracy to cancellation. */
#include "linalg/orthonormal.h"

#include "base/parallel_reduce.h"
#include "linalg/panels.h"

constexpr int MAX_SWEEPS = 12;

/* Fractions of a column's squared norm. */
constexpr double MIN_PIVOT = 1e-13;                    /* a smaller Cholesky pivot is rounding error */
constexpr double REORTHOGONALIZATION_THRESHOLD = 0.25; /* a sweep that leaves less is repeated */

bool pca_project_out(pca_context *context, const pca_basis *basis, const pca_matrix *block,
                     const pca_matrix *coefficients)
{
    const int flags = basis->is_transposed ? 0 : PCA_TRANSPOSE;
    if (!pca_multiply(context, &basis->vectors, block, flags, coefficients)) return false;
    pca_copy_matrix(coefficients, -1, coefficients);
    return pca_multiply(context, &basis->vectors, coefficients, (flags ^ PCA_TRANSPOSE) | PCA_ADD, block);
}

/* Overwrites the upper triangle of `gram` with its Cholesky factor R, with the reciprocals on the diagonal. A column
 * whose pivot is below MIN_PIVOT is amplified for the next sweep, and no later column depends on it. On entry,
 * remaining[j] is the squared norm projected out of column j; on exit, (pivot) / (original squared norm). */
static void factor_gram_matrix(const pca_matrix *gram, double *remaining)
{
    for (int64_t j = 0; j < gram->rows; j++) {
        double *restrict row = pca_get_row(gram, j);
        const double squared_norm = row[j];
        for (int64_t previous = 0; previous < j; previous++) {
            const double *previous_row = pca_get_row(gram, previous), multiplier = previous_row[j];
            for (int64_t i = j; i < gram->rows; i++) row[i] -= multiplier * previous_row[i];
        }
        const bool is_zero = !(squared_norm > 1e-280), is_dependent = is_zero || row[j] <= MIN_PIVOT * squared_norm;
        const double pivot = is_dependent ? MIN_PIVOT * squared_norm : row[j];
        remaining[j] = is_zero ? 0 : pivot / (squared_norm + remaining[j]);
        row[j] = is_zero ? 0 : 1 / sqrt(pivot);
        for (int64_t i = j + 1; i < gram->rows; i++) row[i] = is_dependent ? 0 : row[i] * row[j];
    }
}

/* X = X R^-1 for `state` = {X, R}. Substitution, unlike a product with the inverse, preserves the span of X. */
static void solve_triangular(const void *state, const pca_pass_block *block)
{
    const pca_matrix *x = state, *r = x + 1, rows = pca_get_submatrix(x, block->first_row, 0, block->rows, x->cols);
    const pca_panels panels = pca_make_matrix_panels(&rows);
    pca_get_kernels(PCA_COMPUTE_F64)->trsm(&panels, r->data, r->stride);
}

static pca_pass make_trsm_pass(int64_t row_count, int64_t width, const pca_matrix *operands)
{
    return (pca_pass){.rows = row_count,
                      .block_rows = PCA_TRSM_BLOCK_ROWS,
                      .cycles_per_row = (double)pca_pad_size(width) * (1 + pca_count_fma_cycles((double)width)),
                      .flops_per_row = (double)(width * width),
                      .process_block = solve_triangular,
                      .state = operands};
}

bool pca_orthonormalize_block(pca_context *context, pca_basis *basis, const pca_matrix *block, bool is_projected)
{
    PCA_ARENA_SCOPE(context);
    const int64_t width = block->cols, basis_size = basis->is_transposed ? basis->vectors.rows : basis->vectors.cols;
    pca_matrix coefficients, gram;
    double *remaining = pca_allocate_zeros(context, width);
    if (!remaining || !pca_allocate_matrix(context, basis_size, width, &coefficients) ||
        !pca_allocate_matrix(context, width, width, &gram))
        return false;
    const pca_pass trsm_pass = make_trsm_pass(block->rows, width, (const pca_matrix[]){*block, gram});

    for (int sweep = 0; sweep < MAX_SWEEPS; sweep++) {
        const bool needs_projection = !is_projected || sweep > 0;
        if (basis_size > 0 && needs_projection && !pca_project_out(context, basis, block, &coefficients)) return false;
        if (!pca_multiply(context, block, block, PCA_TRANSPOSE, &gram)) return false;
        pca_sum_column_squares(&coefficients, remaining);
        factor_gram_matrix(&gram, remaining);
        if (!pca_run_pass(context, &trsm_pass, nullptr)) return false;

        /* A column that cancels in every sweep is rounding error within the span of the basis. It cancels less if the
         * basis is not exactly orthonormal, so the threshold rises. */
        const double breakdown_threshold = sweep < 2 ? 0 : sweep < 5 ? 2 * MIN_PIVOT : 1e-6;
        bool is_converged = needs_projection;
        for (int64_t j = 0; j < width; j++) {
            const pca_matrix column = pca_get_columns(block, j, 1);
            if (remaining[j] <= breakdown_threshold) pca_fill_random(&column, &basis->random_state);
            is_converged = is_converged && remaining[j] >= REORTHOGONALIZATION_THRESHOLD;
        }
        if (is_converged) return true;
    }
    return PCA_FAIL(context, PCA_ERR_CONVERGENCE,
                    "%" PRId64 " vectors are not orthonormal after %d Gram-Schmidt sweeps", basis_size + width,
                    MAX_SWEEPS);
}

pca_cost pca_estimate_orthonormalize_cost(pca_context *context, int64_t row_count, int64_t basis_size, int64_t width)
{
    const pca_pass trsm_pass = make_trsm_pass(row_count, width, nullptr);
    pca_cost sweep = pca_estimate_multiply_cost(context, basis_size + width, row_count, width);
    sweep = pca_sequence_costs(sweep, pca_estimate_multiply_cost(context, row_count, basis_size, width));
    sweep = pca_sequence_costs(sweep, pca_estimate_pass_cost(context, &trsm_pass));
    return pca_add_live_elements(pca_repeat_cost(sweep, 2), pca_count_matrix_elements(basis_size + width + 1, width));
}
