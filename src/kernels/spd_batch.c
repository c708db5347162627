/* spd_batch.c: solves and inverts small symmetric positive definite matrices, one in each SIMD lane.
 *
 * A system of a lower order is extended by the identity. Row i of the workspace holds row i of the Cholesky factor L,
 * with the reciprocal on the diagonal, and from BLOCK_ROWS columns further on, row i of X = inv(L)'. */
#include "kernels/simd.h"

#include <math.h>

constexpr int BLOCK_ROWS = 4; /* dot products that are summed together, to hide the latency of an addition */

/* A smaller pivot, relative to its diagonal element or to 0, is rounding error. */
constexpr double MIN_RELATIVE_PIVOT = 4 * DBL_EPSILON;
constexpr double MIN_PIVOT = 0x1p-200;

typedef struct batch {
    pca_spd_system *systems;
    int64_t count, stride;
    int64_t order; /* the largest */
    vector *workspace;
    int64_t workspace_stride;
} batch;

INLINE vector *get_workspace_row(const batch *b, int64_t row)
{
    return b->workspace + row * b->workspace_stride;
}

/* Row b->order is the right-hand side. */
INLINE vector load_system_vector(const batch *b, int lane, int64_t row, int64_t col)
{
    const int64_t order = lane < b->count ? b->systems[lane].order : 0;
    if (row < order) return load_vector(b->systems[lane].data + row * b->stride + col);
    if (row < b->order) return mask_lanes(splat_value(1), get_lane_indices() == row - col);
    if (col >= order) return (vector){};
    return mask_lanes(load_vector(b->systems[lane].data + order * b->stride + col), make_prefix_mask(order - col));
}

static void load_systems(const batch *b)
{
    for (int64_t row = 0; row <= b->order; row++)
        for (int64_t col = 0; col <= row; col += LANES) {
            vector block[LANES];
            UNROLL for (int lane = 0; lane < LANES; lane++)
                block[lane] = load_system_vector(b, lane, row, col);
            transpose_vectors(block);
            UNROLL for (int i = 0; i < LANES; i++)
                get_workspace_row(b, row)[col + i] = block[i];
        }
    memset(get_workspace_row(b, b->order + 1), 0, (size_t)((BLOCK_ROWS - 1) * b->workspace_stride) * sizeof(vector));
}

/* sums[i] = the dot product of `other` with the row `i` rows after `rows`, over columns first .. end - 1. */
INLINE void compute_dots(const batch *b, const vector *rows, const vector *other, int64_t first, int64_t end,
                         vector sums[BLOCK_ROWS])
{
    const int64_t stride = b->workspace_stride;
    UNROLL for (int i = 0; i < BLOCK_ROWS; i++)
        sums[i] = (vector){};
    for (int64_t col = first; col < end; col++) {
        UNROLL for (int i = 0; i < BLOCK_ROWS; i++)
            sums[i] += rows[i * stride + col] * other[col];
    }
}

/* Multiplies `product` by `pivot`, and moves it to the log determinants before it can underflow. */
INLINE vector accumulate_determinant(const batch *b, vector product, vector pivot, bool is_last)
{
    product *= pivot;
    for (int lane = 0; lane < b->count; lane++)
        if (is_last || product[lane] < 0x1p-800) {
            b->systems[lane].log_determinant += log(product[lane]);
            product[lane] = 1;
        }
    return product;
}

/* Also replaces the right-hand side by its product with inv(L). */
static void factor_systems(const batch *b)
{
    vector determinant = splat_value(1), sums[BLOCK_ROWS];
    for (int64_t j = 0; j < b->order; j++) {
        vector *pivot_row = get_workspace_row(b, j);
        const vector min_pivot = max_lanes(pivot_row[j] * MIN_RELATIVE_PIVOT, splat_value(MIN_PIVOT));
        vector inverse = {};
        for (int64_t row = j; row <= b->order; row += BLOCK_ROWS) {
            compute_dots(b, get_workspace_row(b, row), pivot_row, 0, j, sums);
            if (row == j) {
                const vector pivot = max_lanes(pivot_row[j] - sums[0], min_pivot);
                UNROLL for (int lane = 0; lane < LANES; lane++)
                    inverse[lane] = sqrt(pivot[lane]);
                inverse = 1 / inverse;
                determinant = accumulate_determinant(b, determinant, pivot, j == b->order - 1);
            }
            UNROLL for (int i = 0; i < BLOCK_ROWS; i++)
                get_workspace_row(b, row + i)[j] = (get_workspace_row(b, row + i)[j] - sums[i]) * inverse;
        }
        pivot_row[j] = inverse;
    }
}

static void substitute_backward(const batch *b)
{
    vector *solution = get_workspace_row(b, b->order);
    for (int64_t j = b->order - 1; j >= 0; j--) {
        const vector *row = get_workspace_row(b, j), value = solution[j] *= row[j];
        for (int64_t i = 0; i < j; i++) solution[i] -= value * row[i];
    }
}

/* Solves X L' = I. Each block of rows gets zeros below the diagonal, so that its dot products have one range. */
static void invert_factor(const batch *b)
{
    vector sums[BLOCK_ROWS];
    for (int64_t row = 0; row < b->order; row += BLOCK_ROWS)
        for (int64_t j = row; j < b->order; j++) {
            const vector *factor_row = get_workspace_row(b, j), inverse = factor_row[j];
            compute_dots(b, get_workspace_row(b, row) + BLOCK_ROWS, factor_row, row, j, sums);
            UNROLL for (int i = 0; i < BLOCK_ROWS; i++)
                get_workspace_row(b, row + i)[BLOCK_ROWS + j] = row + i == j ? inverse : -sums[i] * inverse;
        }
}

/* Replaces L by the lower triangle of inv(A) = XX'. */
static void multiply_inverse_factors(const batch *b)
{
    vector sums[BLOCK_ROWS];
    for (int64_t row = 0; row < b->order; row += BLOCK_ROWS)
        for (int64_t j = row; j < b->order; j++) {
            vector *result = get_workspace_row(b, j);
            compute_dots(b, get_workspace_row(b, row) + BLOCK_ROWS, result + BLOCK_ROWS, j, b->order, sums);
            UNROLL for (int i = 0; i < BLOCK_ROWS; i++)
                result[row + i] = sums[i];
        }
}

/* Stores row `row` of the symmetric matrix whose lower triangle is in the workspace; row b->order is the solution. */
INLINE void store_row(const batch *b, int64_t row)
{
    for (int64_t col = 0; col <= b->order; col += LANES) {
        vector block[LANES];
        UNROLL for (int i = 0; i < LANES; i++)
            block[i] =
                col + i < b->order ? get_workspace_row(b, pca_max(row, col + i))[pca_min(row, col + i)] : (vector){};
        transpose_vectors(block);
        UNROLL for (int lane = 0; lane < LANES; lane++) {
            const int64_t order = lane < b->count ? b->systems[lane].order : -1;
            if (row < order || (row == b->order && order >= 0))
                store_vector(b->systems[lane].data + pca_min(row, order) * b->stride + col, block[lane]);
        }
    }
}

void KERNEL(solve_spd_batch)(pca_spd_system *systems, int64_t count, int64_t stride, bool inverts, void *workspace)
{
    batch b = {systems, count, stride, .workspace = workspace};
    for (int64_t i = 0; i < count; i++) {
        b.order = pca_max(b.order, systems[i].order);
        systems[i].log_determinant = 0;
    }
    /* An odd stride maps a column to all cache sets. */
    b.workspace_stride = (pca_max(b.order + BLOCK_ROWS, pca_round_up(b.order + 1, LANES))) | 1;
    load_systems(&b);
    factor_systems(&b);
    substitute_backward(&b);
    store_row(&b, b.order);
    if (!inverts) return;
    invert_factor(&b);
    multiply_inverse_factors(&b);
    for (int64_t row = 0; row < b.order; row++) store_row(&b, row);
    for (int64_t i = 0; i < count; i++)
        for (int64_t row = 0, order = systems[i].order; row < order; row++)
            systems[i].data[row * stride + order] = systems[i].data[order * stride + row];
}
