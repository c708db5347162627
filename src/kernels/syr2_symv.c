/* syr2_symv.c: a symmetric rank-2 update fused with a matrix-vector product, for tridiagonalization. */
#include "kernels/simd.h"

constexpr int BLOCK_ROWS = 4; /* rows that share each load of `v`, `w` and `next` */

/* The elements of `v`, `w` and `next` at a block's rows, and the partial dot products of those rows with `next`. */
typedef struct row_block {
    double v[BLOCK_ROWS], w[BLOCK_ROWS], next[BLOCK_ROWS];
    vector dots[BLOCK_ROWS];
} row_block;

/* Updates LANES columns. A diagonal element has weight 1/2 in both `dots` and `product`; those right of it have 0. */
INLINE void update_columns(const pca_syr2_symv_operands *operands, double *a, int64_t stride, int64_t row, int rows,
                           int64_t col, bool is_on_diagonal, row_block *block)
{
    const vector v = load_vector(operands->v + col), w = load_vector(operands->w + col),
                 next = load_vector(operands->next + col);
    vector product = load_vector(operands->product + col);
    UNROLL for (int i = 0; i < rows; i++) {
        double *elements = a + (row + i) * stride + col;
        vector x = load_vector(elements) - block->v[i] * w - block->w[i] * v;
        store_vector(elements, x);
        const int64_t lane = row + i - col; /* of the diagonal element */
        if (is_on_diagonal) x = (mask_lanes(x, make_prefix_mask(lane)) + mask_lanes(x, make_prefix_mask(lane + 1))) / 2;
        block->dots[i] += x * next;
        product += x * block->next[i];
    }
    store_vector(operands->product + col, product);
}

INLINE void update_rows(const pca_syr2_symv_operands *operands, double *a, int64_t stride, int64_t row, int rows)
{
    row_block block = {};
    UNROLL for (int i = 0; i < rows; i++) {
        block.v[i] = operands->v[row + i];
        block.w[i] = operands->w[row + i];
        block.next[i] = operands->next[row + i];
    }
    int64_t col = 0;
    for (; col + LANES <= row; col += LANES) update_columns(operands, a, stride, row, rows, col, false, &block);
    for (; col < row + rows; col += LANES) update_columns(operands, a, stride, row, rows, col, true, &block);
    UNROLL for (int i = 0; i < rows; i++)
        operands->product[row + i] += sum_lanes(block.dots[i]);
}

void KERNEL(syr2_symv)(const pca_syr2_symv_operands *shared_operands, double *a, int64_t stride, int64_t first,
                       int64_t end)
{
    const pca_syr2_symv_operands operands = *shared_operands;
    const int64_t blocked_rows = (end - first) / BLOCK_ROWS * BLOCK_ROWS;
    for (int64_t offset = 0; offset < blocked_rows; offset += BLOCK_ROWS)
        update_rows(&operands, a, stride, first + (operands.is_reversed ? blocked_rows - BLOCK_ROWS - offset : offset),
                    BLOCK_ROWS);
    for (int64_t row = first + blocked_rows; row < end; row++) update_rows(&operands, a, stride, row, 1);
}
