/* residual_norm.c: squared norms of a view X and of its residual X - XVV', in f64. */
#include "cpu/residual_norm.h"

#include "source/source.h"

void pca_sum_row_squares(pca_gemm_block *block, const pca_panels *v_transposed, double *sums)
{
    const pca_kernels *kernels = block->kernels;
    if (v_transposed) pca_copy_matrix(&block->scores, -1, &block->scores);
    const pca_panels scores = pca_make_matrix_panels(&block->scores);
    memset(sums, 0, (size_t)scores.rows * sizeof *sums);
    for (int64_t col = 0; col < block->inner_size; col += block->packed.cols) {
        pca_pack_block(block, col);
        const pca_matrix x = {block->packed.data, block->packed.rows, block->packed.cols, block->packed.width};
        if (v_transposed) {
            const pca_panels slice = pca_slice_panels(v_transposed, kernels, 0, col, v_transposed->rows, x.cols);
            kernels->multiply(&scores, &slice, PCA_ADD, x.data, x.stride, &block->prefetch);
        }
        for (int64_t i = 0; i < x.rows; i++) sums[i] += kernels->dot(pca_get_row(&x, i), pca_get_row(&x, i), x.cols);
    }
}

double pca_estimate_residual_cycles(int64_t d, int64_t k)
{
    return (double)d * (PCA_RESIDUAL_SQUARE_CYCLES + (double)k / pca_get_kernels(PCA_COMPUTE_F64)->fma_per_cycle);
}

typedef struct residual_pass {
    pca_view v;
    pca_panels v_transposed;
    double *norm;
} residual_pass;

static void add_block_residuals(const void *state, pca_gemm_block *block)
{
    const residual_pass *pass = state;
    double squares[PCA_MAX_GEMM_BLOCK_ROWS];
    pca_sum_row_squares(block, &pass->v_transposed, squares);
    for (int64_t i = 0; i < block->scores.rows; i++) *block->accumulator += squares[i];
}

[[nodiscard]] static bool add_residuals(pca_context *context, const void *state, const pca_view *x, int64_t)
{
    const residual_pass *pass = state;
    const pca_epilogue epilogue = {.process_block = add_block_residuals,
                                   .state = pass,
                                   .accumulator_length = 1,
                                   .cycles =
                                       pca_estimate_residual_cycles(pass->v_transposed.cols, pass->v_transposed.rows),
                                   .needs_whole_rows = true,
                                   .reads_data = true,
                                   .modifies_data = true};
    double squares;
    if (!pca_run_gemm(context, x, &pass->v, PCA_COMPUTE_F64, &epilogue, &squares)) return false;
    *pass->norm += squares / x->scaled_weight_sum;
    return true;
}

bool pca_compute_residual_norm(pca_context *context, const pca_view *x, const pca_matrix *v, double *norm)
{
    PCA_ARENA_SCOPE(context);
    residual_pass pass = {.v = pca_make_matrix_view(v), .norm = norm};
    const pca_view v_transposed = pca_transpose_view(pass.v);
    *norm = 0;
    return pca_copy_to_panels(context, &v_transposed, pca_get_kernels(PCA_COMPUTE_F64), &pass.v_transposed) &&
           pca_for_each_row_block(context, x, add_residuals, &pass);
}
