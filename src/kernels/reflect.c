/* reflect.c: applies Householder reflectors of PCA_BANDWIDTH elements, from the left and from the right. */
#include "kernels/simd.h"

/* Two sets of dot products, two broadcasts and one row element fill AVX2's 16 registers. */
constexpr int SLICE_VECTORS = 6;
static_assert(PCA_BANDWIDTH % (SLICE_VECTORS * LANES) == 0);

constexpr int GROUP_ROWS = 4;

typedef vector slice[SLICE_VECTORS];

INLINE void add_row(double factor, const double *row, slice dots)
{
    UNROLL for (int64_t j = 0; j < SLICE_VECTORS; j++)
        dots[j] += factor * load_vector(row + j * LANES);
}

/* row -= factor * dots, then next_dots += next_factor * row. */
INLINE void update_row(double factor, const slice dots, double *row, double next_factor, slice next_dots)
{
    UNROLL for (int64_t j = 0; j < SLICE_VECTORS; j++) {
        const vector x = load_vector(row + j * LANES) - factor * dots[j];
        store_vector(row + j * LANES, x);
        next_dots[j] += next_factor * x;
    }
}

/* The update by one reflector also forms the dot products of the next, so each row is loaded once for both. */
static void reflect_slice(const double *v, int64_t count, double *z, int64_t stride)
{
    slice dots = {};
    for (int64_t i = 0; i < PCA_BANDWIDTH; i++) add_row(v[i], z + i * stride, dots);
    for (; count > 0; count--, v += PCA_BANDWIDTH, z += stride) {
        const double *next = count > 1 ? v + PCA_BANDWIDTH : v;
        slice next_dots = {};
        update_row(v[0], dots, z, 0, next_dots);
        for (int64_t i = 1; i < PCA_BANDWIDTH; i++) update_row(v[i], dots, z + i * stride, next[i - 1], next_dots);
        if (count > 1) add_row(next[PCA_BANDWIDTH - 1], z + PCA_BANDWIDTH * stride, next_dots);
        UNROLL for (int j = 0; j < SLICE_VECTORS; j++)
            dots[j] = next_dots[j];
    }
}

void KERNEL(reflect)(const double *reflectors, int64_t count, double *z, int64_t stride)
{
    for (int64_t col = 0; col < PCA_BANDWIDTH; col += SLICE_VECTORS * LANES)
        reflect_slice(reflectors, count, z + col, stride);
}

/* Several rows at a time hide the latency of their dot products. */
INLINE void reflect_row_group(const double *v, int row_count, double *z, int64_t stride)
{
    vector sums[GROUP_ROWS] = {};
    UNROLL for (int64_t j = 0; j < PCA_BANDWIDTH; j += LANES) {
        UNROLL for (int i = 0; i < row_count; i++)
            sums[i] += load_vector(v + j) * load_vector(z + i * stride + j);
    }
    UNROLL for (int i = 0; i < row_count; i++)
        sums[i] = splat_value(sum_lanes(sums[i]));
    UNROLL for (int64_t j = 0; j < PCA_BANDWIDTH; j += LANES) {
        const vector factors = load_vector(v + j);
        UNROLL for (int i = 0; i < row_count; i++)
            store_vector(z + i * stride + j, load_vector(z + i * stride + j) - sums[i] * factors);
    }
}

void KERNEL(reflect_rows)(const double *reflector, int64_t count, double *z, int64_t stride)
{
    for (; count >= GROUP_ROWS; count -= GROUP_ROWS, z += GROUP_ROWS * stride)
        reflect_row_group(reflector, GROUP_ROWS, z, stride);
    for (; count > 0; count--, z += stride) reflect_row_group(reflector, 1, z, stride);
}
