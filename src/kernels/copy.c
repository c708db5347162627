/* copy.c: scaled copies and transposes of f64 matrices. Adding 0.0 turns -0 into 0. */
#include "kernels/simd.h"

static void copy_rows(const pca_panels source, double factor, const pca_panels destination)
{
    const int64_t tail_start = destination.cols / LANES * LANES, tail_length = destination.cols - tail_start;
    for (int64_t row = 0; row < destination.rows; row++) {
        const double *input = (const double *)source.data + row * source.width;
        double *output = (double *)destination.data + row * destination.width;
        for (int64_t col = 0; col < tail_start; col += LANES)
            store_vector(output + col, factor * load_vector(input + col) + 0.0);
        if (tail_length > 0)
            store_partial(output + tail_start, factor * load_prefix(input + tail_start, tail_length) + 0.0,
                          tail_length);
    }
}

INLINE void transpose_tile(const double *source, int64_t source_stride, double factor, double *destination,
                           int64_t destination_stride, int64_t rows, int64_t cols)
{
    vector v[LANES];
    UNROLL for (int64_t i = 0; i < LANES; i++)
        v[i] = factor * load_partial(source + (i < cols ? i : 0) * source_stride, rows) + 0.0;
    transpose_vectors(v);
    UNROLL for (int64_t i = 0; i < LANES; i++)
        if (i < rows) store_partial(destination + i * destination_stride, v[i], cols);
}

static void copy_transposed(const pca_panels source, double factor, const pca_panels destination)
{
    constexpr int BLOCK_ROWS = 64; /* of `source`, whose pages and cache lines stay cached */
    for (int64_t first = 0; first < destination.cols; first += BLOCK_ROWS)
        for (int64_t row = 0; row < destination.rows; row += LANES)
            for (int64_t col = first; col < pca_min(first + BLOCK_ROWS, destination.cols); col += LANES) {
                const double *input = (const double *)source.data + col * source.width + row;
                double *output = (double *)destination.data + row * destination.width + col;
                if (row + LANES <= destination.rows && col + LANES <= destination.cols)
                    transpose_tile(input, source.width, factor, output, destination.width, LANES, LANES);
                else
                    transpose_tile(input, source.width, factor, output, destination.width,
                                   pca_min(LANES, destination.rows - row), pca_min(LANES, destination.cols - col));
            }
}

void KERNEL(copy)(const pca_panels *source, double factor, bool is_transposed, const pca_panels *destination)
{
    (is_transposed ? copy_transposed : copy_rows)(*source, factor, *destination);
}
