/* spmm_direct.c: sparse-dense products that read the stored entries in place. This is faster than load_entries and
 * spmm.c when each entry is used only once. */
#include "kernels/element_access.h"
#include "kernels/simd.h"

constexpr int SLICE_LENGTH = 3 * PCA_PAD; /* elements of a dense row that stay in registers */

#define SCALED_VALUE(element, entry) (factor * (double)PCA_READ_ELEMENT(element, x.values, entry))

/* A partial vector is loaded completely before it is stored, so that the compiler can use a shorter vector type. */
INLINE void add_scaled_slice(double *destination, double value, const vector *slice, int length)
{
    UNROLL for (int64_t v = 0; v < length / LANES; v++)
        store_vector(destination + v * LANES, load_vector(destination + v * LANES) + value * slice[v]);
    double sums[LANES];
    UNROLL for (int j = 0; j < length % LANES; j++)
        sums[j] = destination[j] + value * slice[0][j];
    UNROLL for (int j = 0; j < length % LANES; j++)
        destination[j] = sums[j];
}

INLINE void scatter_slice(const pca_entry_range range, const double *row, int length, int64_t width, double *dense)
{
    const pca_input x = *range.x;
    const double factor = range.factor;
    vector slice[SLICE_LENGTH / LANES];
    UNROLL for (int64_t v = 0; v * LANES < length; v++)
        slice[v] = load_vector(row + v * LANES);
#define SCATTER(element)                                                                                               \
    for (int64_t entry = range.start; entry < range.end; entry++)                                                      \
    add_scaled_slice(dense + (pca_get_index(&x, entry) - range.index_offset) * width, SCALED_VALUE(element, entry),    \
                     slice, length)
    PCA_FOR_TYPE(x.type, SCATTER)
#undef SCATTER
}

void KERNEL(spmm_scatter_direct)(const pca_entry_range *range, const double *row, int64_t width, double *dense)
{
    for (int64_t col = 0; col < width; col += SLICE_LENGTH) {
        switch (width - col) {
        case 1: scatter_slice(*range, row, 1, 1, dense); break;
        case 2: scatter_slice(*range, row, 2, 2, dense); break;
        case 4: scatter_slice(*range, row, 4, 4, dense); break;
        case PCA_PAD: scatter_slice(*range, row + col, PCA_PAD, width, dense + col); break;
        case 2 * PCA_PAD: scatter_slice(*range, row + col, 2 * PCA_PAD, width, dense + col); break;
        default: scatter_slice(*range, row + col, SLICE_LENGTH, width, dense + col); break;
        }
    }
}

constexpr int ACCUMULATOR_COUNT = 2; /* to hide the latency of an addition */

/* Columns gathered at a time. Their accumulators must fit in the registers: under SSE2, 16 of two lanes each. */
#if defined(__x86_64__) && PCA_VECTOR_BYTES == 16
constexpr int GATHER_COLS = PCA_PAD;
#else
constexpr int GATHER_COLS = SLICE_LENGTH;
#endif

INLINE void add_scaled_row(vector *sums, double value, const double *row, int vector_count)
{
    UNROLL for (int64_t v = 0; v < vector_count; v++)
        sums[v] += value * load_vector(row + v * LANES);
}

INLINE void gather_slice(const pca_input x, int64_t first_line, double factor, const pca_panels dense,
                         const pca_panels product, int64_t col, int vector_count)
{
    const double *source = (const double *)dense.data + col, *bias_row = source + (dense.rows - 1) * dense.width;
#define GATHER(element)                                                                                                \
    for (int64_t i = 0, entry = pca_get_line_start(&x, first_line); i < product.rows; i++) {                           \
        const int64_t end = pca_get_line_start(&x, first_line + i + 1);                                                \
        vector sums[ACCUMULATOR_COUNT][GATHER_COLS / LANES] = {};                                                      \
        for (; entry + ACCUMULATOR_COUNT <= end; entry += ACCUMULATOR_COUNT) {                                         \
            UNROLL for (int j = 0; j < ACCUMULATOR_COUNT; j++)                                                         \
                add_scaled_row(sums[j], SCALED_VALUE(element, entry + j),                                              \
                               source + pca_get_index(&x, entry + j) * dense.width, vector_count);                     \
        }                                                                                                              \
        for (; entry < end; entry++)                                                                                   \
            add_scaled_row(sums[0], SCALED_VALUE(element, entry), source + pca_get_index(&x, entry) * dense.width,     \
                           vector_count);                                                                              \
        UNROLL for (int64_t v = 0; v < pca_max(vector_count, PCA_PAD / LANES); v++)                                    \
            store_vector((double *)product.data + i * product.width + col + v * LANES,                                 \
                         (sums[0][v] + sums[1][v]) + load_vector(bias_row + v * LANES));                               \
    }
    PCA_FOR_TYPE(x.type, GATHER)
#undef GATHER
}

void KERNEL(spmm_gather_direct)(const pca_input *x, int64_t first_line, double factor, const pca_panels *dense,
                                const pca_panels *product)
{
    for (int64_t col = 0; col < product->cols; col += GATHER_COLS)
        if (product->cols - col <= LANES)
            gather_slice(*x, first_line, factor, *dense, *product, col, 1);
        else if (GATHER_COLS == PCA_PAD || product->cols - col <= PCA_PAD)
            gather_slice(*x, first_line, factor, *dense, *product, col, PCA_PAD / LANES);
        else if (product->cols - col <= 2 * PCA_PAD)
            gather_slice(*x, first_line, factor, *dense, *product, col, 2 * PCA_PAD / LANES);
        else
            gather_slice(*x, first_line, factor, *dense, *product, col, GATHER_COLS / LANES);
}
