/* column_sums.c: sums of x, |x| and x^2 over the samples of packed panels. */
#include "kernels/simd.h"

INLINE void add_to_totals(double *totals, vector sums, int64_t cols)
{
    UNROLL for (int half = 0; half < F64_VECTORS; half++) {
        double *destination = totals + (int64_t)half * F64_LANES;
        if ((int64_t)half * F64_LANES < cols)
            store_f64_vector(destination, load_f64_vector(destination) + widen_to_f64(sums, half));
    }
}

void KERNEL(sum_columns)(const pca_panels *panels, const double *sqrt_weights, const pca_column_sums *column_sums)
{
    const int64_t rows = panels->rows, width = panels->width;
    for (int64_t col = 0; col < panels->cols; col += LANES) {
        const real *x = get_element(panels, 0, col);
        vector sums = {}, abs_sums = {}, squares = {};
        int64_t row = 0;
        /* Pairwise over four rows: shorter dependency chains are both faster and more accurate. */
        for (; row + 4 <= rows; row += 4, x += 4 * width) {
            const vector a = load_vector(x), b = load_vector(x + width), c = load_vector(x + 2 * width),
                         d = load_vector(x + 3 * width);
            if (sqrt_weights)
                sums += (a * (real)sqrt_weights[row] + b * (real)sqrt_weights[row + 1]) +
                        (c * (real)sqrt_weights[row + 2] + d * (real)sqrt_weights[row + 3]);
            else
                sums += (a + b) + (c + d);
            abs_sums += (abs_lanes(a) + abs_lanes(b)) + (abs_lanes(c) + abs_lanes(d));
            squares += (a * a + b * b) + (c * c + d * d);
        }
        for (; row < rows; row++, x += width) {
            const vector a = load_vector(x);
            sums += sqrt_weights ? a * (real)sqrt_weights[row] : a;
            abs_sums += abs_lanes(a);
            squares += a * a;
        }
        add_to_totals(column_sums->sums + col, sums, panels->cols - col);
        add_to_totals(column_sums->abs_sums + col, abs_sums, panels->cols - col);
        add_to_totals(column_sums->square_sums + col, squares, panels->cols - col);
    }
}

#if PCA_BITS == 64
void KERNEL(sum_rows)(const pca_panels *panel, const double *sqrt_weights, const pca_column_sums *column_sums)
{
    for (int64_t row = 0; row < panel->rows; row++) {
        const double *x = get_element(panel, row, 0);
        vector sums = {}, abs_sums = {}, squares = {};
        for (int64_t col = 0; col < panel->cols; col += LANES) {
            const vector a = load_vector(x + col);
            sums += sqrt_weights ? a * load_partial(sqrt_weights + col, pca_min(LANES, panel->cols - col)) : a;
            abs_sums += abs_lanes(a);
            squares += a * a;
        }
        column_sums->sums[row] += sum_lanes(sums);
        column_sums->abs_sums[row] += sum_lanes(abs_sums);
        column_sums->square_sums[row] += sum_lanes(squares);
    }
}
#endif
