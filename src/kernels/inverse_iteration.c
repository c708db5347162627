/* inverse_iteration.c: inverse iteration on a tridiagonal matrix, with one shift and one vector in each lane. */
#include "kernels/simd.h"

#include <math.h>

constexpr int ITERATION_COUNT = 3;

/* One row of the LU factorization of T - shift * I with partial pivoting, and of the iterate `x`. */
typedef struct lu_row {
    mask is_swapped;
    vector multiplier;
    vector inverse_pivot, next, after_next; /* of U: 1 / pivot, and the next two elements over the pivot */
    vector x;
} lu_row;

static_assert(sizeof(lu_row) <= PCA_ITERATION_BYTES, "PCA_ITERATION_BYTES must hold an lu_row");

static void factor_lu(const pca_tridiagonal_view *t, vector shifts, lu_row *lu)
{
    const vector zeros = {};
    vector current_diagonal = t->diagonal[0] - shifts, current_upper = splat_value(t->off_diagonal[0]);
    for (int64_t i = 0; i + 1 < t->order; i++) {
        const vector lower = splat_value(t->off_diagonal[i]), diagonal = t->diagonal[i + 1] - shifts;
        const vector upper = splat_value(t->off_diagonal[i + 1]);
        lu_row *row = &lu[i];
        row->is_swapped = abs_lanes(lower) > abs_lanes(current_diagonal);
        row->inverse_pivot = 1 / select_lanes(row->is_swapped, lower, current_diagonal);
        const vector eliminated = select_lanes(row->is_swapped, current_diagonal, lower);
        row->multiplier = eliminated * row->inverse_pivot;
        row->next = select_lanes(row->is_swapped, diagonal, current_upper) * row->inverse_pivot;
        row->after_next = select_lanes(row->is_swapped, upper, zeros) * row->inverse_pivot;
        current_diagonal = select_lanes(row->is_swapped, current_upper, diagonal) - eliminated * row->next;
        current_upper = select_lanes(row->is_swapped, zeros, upper) - eliminated * row->after_next;
    }
    lu[t->order - 1].inverse_pivot = 1 / select_lanes(abs_lanes(current_diagonal) > PCA_MIN_OFF_DIAGONAL,
                                                      current_diagonal, splat_value(PCA_MIN_OFF_DIAGONAL));
}

/* Overwrites `x` with inv(T - shift * I) x, and returns its squared norm. */
static vector solve_lu(lu_row *lu, int64_t size)
{
    vector carry = lu[0].x;
    for (lu_row *row = lu; row + 1 < lu + size; row++) {
        const vector pivot_rhs = select_lanes(row->is_swapped, row[1].x, carry);
        carry = select_lanes(row->is_swapped, carry, row[1].x) - row->multiplier * pivot_rhs;
        row->x = pivot_rhs * row->inverse_pivot;
    }
    vector next = lu[size - 1].x = carry * lu[size - 1].inverse_pivot, after_next = {}, squares = next * next;
    for (int64_t i = size - 2; i >= 0; i--) {
        lu_row *row = &lu[i];
        row->x = (row->x - row->after_next * after_next) - row->next * next;
        squares += row->x * row->x;
        after_next = next;
        next = row->x;
    }
    return squares;
}

void KERNEL(apply_inverse_iteration)(const pca_tridiagonal_view *t, const double *shifts, const pca_panels *vectors,
                                     void *workspace)
{
    lu_row *lu = workspace;
    for (int64_t col = 0; col < vectors->cols; col += LANES) {
        double *z = get_element(vectors, 0, col);
        for (int64_t i = 0; i < t->order; i++) lu[i].x = load_vector(z + i * vectors->width);
        factor_lu(t, load_vector(shifts + col), lu);
        vector scales;
        for (int iteration = 0; iteration < ITERATION_COUNT; iteration++) scales = solve_lu(lu, t->order);
        for (int lane = 0; lane < LANES; lane++) scales[lane] = col + lane < vectors->cols ? 1 / sqrt(scales[lane]) : 0;
        for (int64_t i = 0; i < t->order; i++) store_vector(z + i * vectors->width, lu[i].x * scales);
    }
}

/* Returns element `i` of (T - shift * I) z. */
INLINE vector multiply_shifted_row(const pca_tridiagonal_view *t, vector shifts, const double *z, int64_t width,
                                   int64_t i)
{
    vector row = (t->diagonal[i] - shifts) * load_vector(z + i * width);
    if (i > 0) row += t->off_diagonal[i - 1] * load_vector(z + (i - 1) * width);
    if (i + 1 < t->order) row += t->off_diagonal[i] * load_vector(z + (i + 1) * width);
    return row;
}

void KERNEL(compute_residuals)(const pca_tridiagonal_view *t, const double *values, const pca_panels *vectors,
                               double *rayleigh_corrections, double *residuals)
{
    const int64_t width = vectors->width;
    for (int64_t col = 0; col < vectors->cols; col += LANES) {
        const double *z = get_element(vectors, 0, col);
        const vector shifts = load_vector(values + col);
        vector correction = {}, squares = {};
        for (int64_t i = 0; i < t->order; i++) {
            const vector row = multiply_shifted_row(t, shifts, z, width, i);
            correction += row * load_vector(z + i * width);
            squares += row * row;
        }
        store_vector(rayleigh_corrections + col, correction);
        /* |Tz - (z'Tz)z|^2 = squares - correction^2, with a margin for the rounding of this difference. */
        squares -= (1 - 0x1p-40) * correction * correction;
        for (int lane = 0; lane < LANES; lane++) residuals[col + lane] = sqrt(fabs(squares[lane]));
    }
}
