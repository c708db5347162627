/* matrix.c: dense f64 matrices in working memory, and their basic operations.
 *
 * Products use the GEMM microkernel on the context's threads. A threaded BLAS's idle workers would compete for CPU. */
#include "linalg/matrix.h"

#include "base/parallel_reduce.h"
#include "linalg/blas.h"
#include "linalg/panels.h"
#include "linalg/splitmix.h"

bool pca_allocate_uninitialized_matrix(pca_context *context, int64_t rows, int64_t cols, pca_matrix *m)
{
    const int64_t stride = pca_get_matrix_stride(cols);
    *m = (pca_matrix){pca_allocate(context, rows, stride * (int64_t)sizeof(double)), rows, cols, stride};
    return m->data != nullptr;
}

bool pca_allocate_matrix(pca_context *context, int64_t rows, int64_t cols, pca_matrix *m)
{
    if (!pca_allocate_uninitialized_matrix(context, rows, cols, m)) return false;
    memset(m->data, 0, (size_t)(rows * m->stride) * sizeof(double));
    return true;
}

static void copy_elements(const pca_matrix *source, double factor, bool is_transposed, const pca_matrix *destination)
{
    const pca_panels input = pca_make_matrix_panels(source), output = pca_make_matrix_panels(destination);
    pca_get_kernels(PCA_COMPUTE_F64)->copy(&input, factor, is_transposed, &output);
}

void pca_copy_matrix(const pca_matrix *source, double factor, const pca_matrix *destination)
{
    copy_elements(source, factor, false, destination);
}

void pca_transpose_matrix(const pca_matrix *source, double factor, const pca_matrix *destination)
{
    copy_elements(source, factor, true, destination);
}

void pca_symmetrize_rows(const pca_matrix *m, double factor, int64_t first, int64_t end)
{
    for (int64_t row = first; row < end; row += PCA_SYMMETRIZE_ROWS) {
        const int64_t row_count = pca_min(PCA_SYMMETRIZE_ROWS, end - row);
        const pca_matrix lower = pca_get_submatrix(m, row, 0, row_count, row);
        const pca_matrix upper = pca_get_submatrix(m, 0, row, row, row_count);
        if (factor != 1) pca_copy_matrix(&lower, factor, &lower);
        pca_transpose_matrix(&lower, 1, &upper);
        for (int64_t i = row; i < row + row_count; i++)
            for (int64_t j = row; j <= i; j++) pca_get_row(m, j)[i] = pca_get_row(m, i)[j] *= factor;
    }
}

void pca_symmetrize(const pca_matrix *m, double factor)
{
    pca_symmetrize_rows(m, factor, 0, m->rows);
}

void pca_sum_column_squares(const pca_matrix *m, double *restrict sums)
{
    memset(sums, 0, (size_t)m->cols * sizeof *sums);
    for (int64_t i = 0; i < m->rows; i++)
        for (int64_t j = 0; j < m->cols; j++) sums[j] += pca_get_row(m, i)[j] * pca_get_row(m, i)[j];
}

void pca_scale_rows(const pca_matrix *m, double factor, const double *values, double power)
{
    for (int64_t i = 0; i < m->rows; i++) {
        const pca_matrix row = pca_get_submatrix(m, i, 0, 1, m->cols);
        pca_copy_matrix(&row, factor * pow(values[i], power), &row);
    }
}

void pca_fill_random(const pca_matrix *m, uint64_t *state)
{
    uint64_t local_state = *state;
    for (int64_t i = 0; i < m->rows; i++)
        for (int64_t j = 0; j < m->cols; j++)
            pca_get_row(m, i)[j] = (double)(int32_t)(pca_draw_random_bits(&local_state) >> 40) * 0x1p-23 - 1;
    *state = local_state;
}

void pca_multiply_serial(const pca_matrix *a, const pca_matrix *b, int flags, const pca_matrix *c)
{
    const pca_panels a_panels = pca_make_matrix_panels(a), b_panels = pca_make_matrix_panels(b);
    pca_get_kernels(PCA_COMPUTE_F64)->multiply(&a_panels, &b_panels, flags, c->data, c->stride, nullptr);
}

typedef struct gemm_operands {
    const pca_matrix *a, *b, *c;
    int flags;
} gemm_operands;

/* A block of the rows of a and c. */
static void multiply_row_block(const void *state, const pca_pass_block *block)
{
    const gemm_operands *gemm = state;
    const pca_matrix a = gemm->flags & PCA_TRANSPOSE
                             ? pca_get_submatrix(gemm->a, 0, block->first_row, gemm->b->rows, block->rows)
                             : pca_get_submatrix(gemm->a, block->first_row, 0, block->rows, gemm->b->rows);
    const pca_matrix c = pca_get_submatrix(gemm->c, block->first_row, 0, block->rows, gemm->b->cols);
    pca_multiply_serial(&a, gemm->b, gemm->flags, &c);
}

/* A block of the inner dimension, added to the accumulator. */
static void multiply_inner_block(const void *state, const pca_pass_block *block)
{
    const gemm_operands *gemm = state;
    const pca_matrix a = gemm->flags & PCA_TRANSPOSE
                             ? pca_get_submatrix(gemm->a, block->first_row, 0, block->rows, gemm->c->rows)
                             : pca_get_submatrix(gemm->a, 0, block->first_row, gemm->c->rows, block->rows);
    const pca_matrix b = pca_get_submatrix(gemm->b, block->first_row, 0, block->rows, gemm->b->cols);
    const pca_matrix c = {block->accumulator, gemm->c->rows, b.cols, gemm->c->stride};
    pca_multiply_serial(&a, &b, gemm->flags | PCA_ADD, &c);
}

/* Splits the inner dimension if it is much longer than `rows`, and otherwise the rows. */
static pca_pass make_multiply_pass(int64_t rows, int64_t inner_size, int64_t cols, int flags)
{
    const bool splits_inner = inner_size > 2 * rows && inner_size > PCA_MAX_INNER_SIZE && !(flags & PCA_ADD);
    const bool is_narrow = cols <= PCA_MULTIPLY_NARROW_COLS && !(flags & PCA_TRANSPOSE);
    const int64_t block_rows = is_narrow ? PCA_MULTIPLY_NARROW_ROWS : PCA_MULTIPLY_BLOCK_ROWS;
    const double length = (double)(splits_inner ? rows : inner_size);
    return (pca_pass){.rows = splits_inner ? inner_size : rows,
                      .block_rows = splits_inner ? PCA_MAX_INNER_SIZE / 2 : block_rows,
                      .accumulator_length = splits_inner ? rows * pca_get_matrix_stride(cols) : 0,
                      .cycles_per_row =
                          length * (PCA_MULTIPLY_LOAD_CYCLES + pca_count_fma_cycles((double)pca_pad_size(cols))),
                      .flops_per_row = 2 * length * (double)cols,
                      .process_block = splits_inner ? multiply_inner_block : multiply_row_block};
}

bool pca_multiply(pca_context *context, const pca_matrix *a, const pca_matrix *b, int flags, const pca_matrix *c)
{
    if (context->uses_cblas && pca_is_blas_size(pca_max(a->rows, a->stride))) {
        if (!(flags & PCA_ADD)) memset(c->data, 0, (size_t)(c->rows * c->stride) * sizeof(double));
        pca_call_dgemm(1, a, flags & PCA_TRANSPOSE, b, false, 1, c);
        return pca_add_progress(context, 0, pca_estimate_multiply_cost(context, c->rows, b->rows, b->cols).cycles);
    }
    pca_pass pass = make_multiply_pass(c->rows, b->rows, b->cols, flags);
    pass.state = &(gemm_operands){a, b, c, flags};
    return pca_run_pass(context, &pass, c->data);
}

pca_cost pca_estimate_multiply_cost(pca_context *context, int64_t rows, int64_t inner_size, int64_t cols)
{
    const pca_pass pass = make_multiply_pass(rows, inner_size, cols, 0);
    return pca_estimate_pass_cost(context, &pass);
}

double pca_dot(const double *x, const double *y, int64_t length)
{
    return pca_get_kernels(PCA_COMPUTE_F64)->dot(x, y, length);
}

void pca_axpy(double alpha, const double *x, double *y, int64_t length)
{
    pca_get_kernels(PCA_COMPUTE_F64)->axpy(alpha, x, y, length);
}

void pca_find_min_max(const double *x, int64_t length, double *min, double *max)
{
    pca_get_kernels(PCA_COMPUTE_F64)->find_min_max(x, length, min, max);
}
