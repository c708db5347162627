/* spmm.c: products of one sparse row or column, loaded as pca_entries, with a dense matrix. */
#include "kernels/simd.h"

constexpr int MAX_ACCUMULATORS = 4; /* to hide the latency of an addition */

/* Rows of `dense` are processed in slices of up to three cache lines, which stay in registers. */
constexpr int CACHE_LINE_LENGTH = PCA_CACHE_LINE / sizeof(real);
constexpr int SLICE_LENGTH = 3 * CACHE_LINE_LENGTH;

/* `length` is that of the slice. Half a cache line is shorter than an AVX-512 vector. */
INLINE vector load_slice_vector(const real *source, [[maybe_unused]] int64_t length)
{
#if PCA_VECTOR_BYTES == 64
    if (length < LANES) return (vector)_mm512_zextps256_ps512(_mm256_loadu_ps((const float *)(const void *)source));
#endif
    return load_vector(source);
}

INLINE void store_slice_vector(real *destination, vector v, int64_t length)
{
    memcpy(destination, &v, (size_t)pca_min(length, LANES) * sizeof(real));
}

INLINE void add_scaled_row(vector *sums, double value, const real *row, int64_t length)
{
    UNROLL for (int64_t v = 0; v * LANES < length; v++)
        sums[v] += (real)value * load_slice_vector(row + v * LANES, length);
}

INLINE void gather_slice(const pca_entries *entries, const real *dense, int64_t width, real *row, int64_t length)
{
    const int64_t accumulator_count = length <= 2 * LANES ? MAX_ACCUMULATORS : length <= 6 * LANES ? 2 : 1;
    vector sums[MAX_ACCUMULATORS][SLICE_LENGTH / LANES] = {};
    int64_t entry = 0;
    for (; entry + accumulator_count <= entries->count; entry += accumulator_count) {
        UNROLL for (int64_t i = 0; i < accumulator_count; i++)
            add_scaled_row(sums[i], entries->values[entry + i], dense + entries->indices[entry + i] * width, length);
    }
    for (; entry < entries->count; entry++)
        add_scaled_row(sums[0], entries->values[entry], dense + entries->indices[entry] * width, length);
    UNROLL for (int64_t v = 0; v * LANES < length; v++)
        store_slice_vector(row + v * LANES, (sums[0][v] + sums[1][v]) + (sums[2][v] + sums[3][v]), length);
}

INLINE void scatter_slice(const pca_entries *line, const real *row, int64_t width, real *dense, int64_t length)
{
    const pca_entries entries = *line;
    vector slice[SLICE_LENGTH / LANES];
    UNROLL for (int64_t v = 0; v * LANES < length; v++)
        slice[v] = load_slice_vector(row + v * LANES, length);
    for (int64_t entry = 0; entry < entries.count; entry++) {
        real *destination = dense + entries.indices[entry] * width;
        const real value = (real)entries.values[entry];
        UNROLL for (int64_t v = 0; v * LANES < length; v++)
            store_slice_vector(destination + v * LANES,
                               load_slice_vector(destination + v * LANES, length) + value * slice[v], length);
    }
}

/* Calls `function` on each slice of `width` columns, with the slice's length as a compile-time constant. */
#define FOR_EACH_SLICE(function, entries, input, width, output)                                                        \
    for (int64_t col = 0; col < (width); col += SLICE_LENGTH) {                                                        \
        const real *source = (const real *)(input) + col;                                                              \
        real *destination = (real *)(output) + col;                                                                    \
        switch ((width) - col) {                                                                                       \
        case CACHE_LINE_LENGTH / 2:                                                                                    \
            function(entries, source, CACHE_LINE_LENGTH / 2, destination, CACHE_LINE_LENGTH / 2);                      \
            break;                                                                                                     \
        case CACHE_LINE_LENGTH: function(entries, source, width, destination, CACHE_LINE_LENGTH); break;               \
        case 2 * CACHE_LINE_LENGTH: function(entries, source, width, destination, 2 * CACHE_LINE_LENGTH); break;       \
        default: function(entries, source, width, destination, SLICE_LENGTH); break;                                   \
        }                                                                                                              \
    }

void KERNEL(spmm_gather)(const pca_entries *entries, const void *dense, int64_t width, void *row)
{
    FOR_EACH_SLICE(gather_slice, entries, dense, width, row)
}

void KERNEL(spmm_scatter)(const pca_entries *entries, const void *row, int64_t width, void *dense)
{
    FOR_EACH_SLICE(scatter_slice, entries, row, width, dense)
}
