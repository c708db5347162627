/* tpqrt.c: Householder QR of an upper triangle R stacked on rows X, as LAPACK's dtpqrt.
 *
 * Columns are factored in blocks of LANES. The reflector that zeroes column c of X is I - tau[c] * uu', where u is
 * head[c] in row c of R, and column c of X below. The order is left-looking: all earlier blocks are applied to a panel
 * while it is in cache. */
#include "kernels/simd.h"

#include <math.h>

/* Columns are scaled to about 1, so one with a smaller squared norm is rounding error, and its reflector would not be
 * orthogonal in floating point. */
constexpr double MIN_SQUARED_NORM = 0x1p-800;

typedef struct reflector_block {
    double head[LANES], tau[LANES];
    double gram[LANES][LANES]; /* gram[c][e], e < c: the dot product of the vectors u of reflectors c and e */
} reflector_block;

/* Returns the dot products of column `c` of `x` with each of its first LANES columns. */
INLINE vector compute_column_dots(const double *x, int64_t rows, int64_t width, int c)
{
    vector sums[8] = {};
    int64_t row = 0;
    for (; row + 8 <= rows; row += 8) {
        UNROLL for (int i = 0; i < 8; i++)
            sums[i] += x[(row + i) * width + c] * load_vector(x + (row + i) * width);
    }
    for (; row < rows; row++) sums[0] += x[row * width + c] * load_vector(x + row * width);
    return ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]));
}

/* Factors `cols` columns of `x`, which become the vectors u of `block`. `r` points to their diagonal block of R. */
static void factor_block(double *r, int64_t stride, double *x, int64_t rows, int64_t width, int64_t cols,
                         reflector_block *block)
{
    *block = (reflector_block){};
    for (int c = 0; c < cols; c++, r += stride) {
        const vector dots = compute_column_dots(x, rows, width, c);
        store_vector(block->gram[c], dots);
        const double squared_norm = block->gram[c][c], diagonal = r[c];
        if (!(squared_norm > MIN_SQUARED_NORM)) continue;
        const double norm = -copysign(sqrt(diagonal * diagonal + squared_norm), diagonal);
        block->head[c] = diagonal - norm;
        block->tau[c] = -1 / (norm * block->head[c]);
        const vector w = mask_lanes(block->tau[c] * (block->head[c] * load_vector(r) + dots), ~make_prefix_mask(c + 1));
        store_vector(r, load_vector(r) - block->head[c] * w);
        r[c] = norm;
        if (c + 1 == cols) break;
        for (int64_t row = 0; row < rows; row++)
            store_vector(x + row * width, load_vector(x + row * width) - x[row * width + c] * w);
    }
}

/* Applies `block`, with vectors `u`, to `vector_count` vectors of later columns: `r` in R, and `x` in X. */
INLINE void apply_reflectors(const reflector_block *block, const double *u, double *r, int64_t stride, double *x,
                             int64_t rows, int64_t width, int64_t vector_count)
{
    vector w[LANES][TILE_VECTORS], x_row[TILE_VECTORS];
    UNROLL for (int c = 0; c < LANES; c++) {
        UNROLL for (int64_t v = 0; v < vector_count; v++) {
            w[c][v] = (vector){};
            __builtin_prefetch(r + c * stride + v * LANES, 1);
        }
    }
    for (int64_t offset = 0; offset < rows * width; offset += width) {
        UNROLL for (int64_t v = 0; v < vector_count; v++)
            x_row[v] = load_vector(x + offset + v * LANES);
        UNROLL for (int c = 0; c < LANES; c++) {
            UNROLL for (int64_t v = 0; v < vector_count; v++)
                w[c][v] += u[offset + c] * x_row[v];
            UNROLL for (int64_t v = 0; v < vector_count; v++)
                require_register(w[c][v]);
        }
    }
    UNROLL for (int c = 0; c < LANES; c++) {
        UNROLL for (int64_t v = 0; v < vector_count; v++) {
            double *r_row = r + c * stride + v * LANES;
            UNROLL for (int e = 0; e < c; e++)
                w[c][v] -= block->gram[c][e] * w[e][v];
            w[c][v] = block->tau[c] * (block->head[c] * load_vector(r_row) + w[c][v]);
            store_vector(r_row, load_vector(r_row) - block->head[c] * w[c][v]);
        }
    }
    for (int64_t offset = 0; offset < rows * width; offset += width) {
        UNROLL for (int64_t v = 0; v < vector_count; v++)
            x_row[v] = load_vector(x + offset + v * LANES);
        UNROLL for (int c = 0; c < LANES; c++) {
            UNROLL for (int64_t v = 0; v < vector_count; v++)
                x_row[v] -= u[offset + c] * w[c][v];
        }
        UNROLL for (int64_t v = 0; v < vector_count; v++)
            store_vector(x + offset + v * LANES, x_row[v]);
    }
}

/* Applies `block`, which starts at column `block_col`, to columns col .. end - 1 of one panel. */
static void update_panel(const reflector_block *block, double *r, int64_t stride, const pca_panels *panels,
                         int64_t block_col, int64_t col, int64_t end)
{
    if (col >= end || sum_lanes(load_vector(block->tau)) == 0)
        return; /* tau = 0 is the identity, as for leading zero columns */
    const double *u = get_element(panels, 0, block_col);
    double *x = get_element(panels, 0, col), *r_block = r + block_col * stride + col;
    if (end - col <= LANES)
        apply_reflectors(block, u, r_block, stride, x, panels->rows, panels->width, 1);
    else if (end - col <= (int64_t)2 * LANES)
        apply_reflectors(block, u, r_block, stride, x, panels->rows, panels->width, 2);
    else
        apply_reflectors(block, u, r_block, stride, x, panels->rows, panels->width, TILE_VECTORS);
}

void KERNEL(tpqrt)(double *r, int64_t stride, const pca_panels *panels, int64_t first_col, int64_t end_col,
                   double *workspace)
{
    reflector_block *blocks = (reflector_block *)workspace;
    for (int64_t first = first_col; first < panels->cols; first += TILE_COLS) {
        const int64_t end = pca_min(first + TILE_COLS, panels->cols);
        for (int64_t block_col = first_col; block_col < pca_min(end, end_col); block_col += LANES) {
            reflector_block *block = &blocks[block_col / LANES];
            if (block_col >= first)
                factor_block(r + block_col * stride + block_col, stride, get_element(panels, 0, block_col),
                             panels->rows, panels->width, pca_min(LANES, end - block_col), block);
            update_panel(block, r, stride, panels, block_col, pca_max(first, block_col + LANES), end);
        }
    }
}
