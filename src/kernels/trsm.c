/* trsm.c: solves XR = B for X by substitution, with R upper triangular. */
#include "kernels/simd.h"

constexpr int BLOCK_ROWS = 8; /* solved together, to hide the latency of each row's dependency chain */

INLINE void solve_rows(double *x, int64_t width, int64_t cols, int rows, const double *r, int64_t stride)
{
    for (int64_t col = 0; col < cols; col += LANES) {
        vector remainders[BLOCK_ROWS];
        UNROLL for (int i = 0; i < rows; i++)
            remainders[i] = load_vector(x + i * width + col);
        for (int64_t k = 0; k < col; k++) {
            UNROLL for (int i = 0; i < rows; i++)
                remainders[i] -= x[i * width + k] * load_vector(r + k * stride + col);
        }
        vector inverses = {};
        UNROLL for (int lane = 0; lane < LANES; lane++) {
            if (col + lane >= cols) break;
            const double *row = r + (col + lane) * stride + col;
            const vector multipliers = mask_lanes(load_vector(row) * row[lane], ~make_prefix_mask(lane + 1));
            UNROLL for (int i = 0; i < rows; i++)
                remainders[i] -= remainders[i][lane] * multipliers;
            inverses[lane] = row[lane];
        }
        UNROLL for (int i = 0; i < rows; i++)
            store_vector(x + i * width + col, remainders[i] * inverses);
    }
}

void KERNEL(trsm)(const pca_panels *x, const double *r, int64_t stride)
{
    int64_t row = 0;
    for (; row + BLOCK_ROWS <= x->rows; row += BLOCK_ROWS)
        solve_rows(get_element(x, row, 0), x->width, x->cols, BLOCK_ROWS, r, stride);
    for (; row < x->rows; row++) solve_rows(get_element(x, row, 0), x->width, x->cols, 1, r, stride);
}
