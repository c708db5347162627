/* skinny_gemm.c: XV where V has fewer columns than a vector has lanes. Vectors run along the contiguous dimension of X,
 * which is centered as it is loaded. `width` columns of V are multiplied at a time. */
#include "base/tuning.h"
#include "kernels/simd.h"

constexpr int MAX_WIDTH = LANES < 4 ? LANES : 4;          /* columns of V that share a load of X */
constexpr int MAX_COLUMN_VECTORS = 8;                     /* vectors loaded together from a column of X */
constexpr int MAX_SUMS = PCA_VECTOR_BYTES == 64 ? 16 : 8; /* accumulators that fit in registers with a slice of V */
constexpr int MIN_SUMS = 8;                               /* accumulators that hide the latency of an addition */
constexpr int DOT_SUMS = 4;                               /* accumulators of compute_aligned_dot() */
constexpr int LONG_ROW_LENGTH = 16 * LANES;

typedef struct skinny_product {
    pca_lines x;
    const real *v, *biases; /* `v` is V', row-major */
    int64_t v_stride;
    pca_output output;
    uintptr_t next_prefetch, prefetch_step; /* an address, and its increment per load of X: 0 for no prefetch */
    vector nonfinite_accumulator;           /* zeros, until a result is not finite */
} skinny_product;

/* Stores lane i of `values` at (row + i / width, col + i % width). Lanes outside the output repeat other lanes. */
INLINE void store_results(skinny_product *p, vector values, int64_t row, int64_t col, int width)
{
    const pca_output *output = &p->output;
    const int64_t rows = pca_min(LANES / width, output->rows - row), cols = pca_min(width, output->cols - col);
    const int64_t offset = row * output->row_stride + col * output->col_stride;
    p->nonfinite_accumulator += values * 0;
    if (output->row_stride == width && cols == width && (width == 1 || output->col_stride == 1) &&
        rows * width == LANES) {
        store_vector((real *)output->values + offset, values);
        return;
    }
    real lanes[LANES];
    store_vector(lanes, values);
    if (output->col_stride == 1 && cols == width) {
        UNROLL for (int64_t i = 0; i < LANES / width; i++)
            if (i < rows)
                memcpy((real *)output->values + offset + i * output->row_stride, lanes + i * width,
                       (size_t)width * sizeof(real));
        return;
    }
    for (int64_t j = 0; j < cols; j++) {
        UNROLL for (int64_t i = 0; i < LANES / width; i++)
            if (i < rows)
                ((real *)output->values)[offset + i * output->row_stride + j * output->col_stride] =
                    lanes[i * width + j];
    }
}

/* Returns the bias of each lane, in the layout of store_results(). */
INLINE vector load_biases(const skinny_product *p, int64_t col, int width)
{
    real biases[LANES];
    UNROLL for (int i = 0; i < LANES; i++)
        biases[i] = p->biases[pca_min(col + i % width, p->output.cols - 1)];
    return load_vector(biases);
}

/* Lane i of the result is the sum of the lanes of v[i]. */
INLINE vector sum_each_vector(vector v[LANES])
{
    UNROLL for (int half = LANES / 2; half > 0; half /= 2) {
        UNROLL for (int i = 0; i < half; i++)
            v[i] = interleave_low(v[i], v[i + half]) + interleave_high(v[i], v[i + half]);
    }
    return v[0];
}

/* Features k .. k + length - 1, at most LANES: their centers, and their elements of each column of V. */
typedef struct operand_slice {
    int64_t k, length;
    vector center, v[MAX_WIDTH];
} operand_slice;

INLINE operand_slice load_slice(const skinny_product *p, const real *const *v, int width, bool has_center, int64_t k,
                                int64_t length)
{
    operand_slice slice = {k, length,
                           .center = has_center ? load_vector((const real *)p->x.center_hi + k) : (vector){}};
    UNROLL for (int j = 0; j < width; j++)
        slice.v[j] = load_vector(v[j] + k);
    return slice;
}

/* The rows of X that share each load of V. */
INLINE int count_tile_rows(int width)
{
    return (width == MAX_WIDTH || LANES < MIN_SUMS ? MAX_SUMS : LANES) / width;
}

INLINE void accumulate_slice(skinny_product *p, const operand_slice *slice, bool is_full, const real *x,
                             const int64_t *row_offsets, int width, vector sums[MAX_SUMS])
{
    UNROLL for (int i = 0; i < count_tile_rows(width); i++) {
        const real *source = x + row_offsets[i] + slice->k;
        const vector values = (is_full ? load_vector(source) : load_prefix(source, slice->length)) - slice->center;
        UNROLL for (int j = 0; j < width; j++)
            sums[i * width + j] += values * slice->v[j];
        if (width == 1) require_register(sums[i]);
        /* The hardware prefetcher tracks only a few streams. */
        if (is_full && count_tile_rows(width) >= 8) prefetch_address((uintptr_t)source + 6 * sizeof(vector));
    }
    if (p->prefetch_step == 0) return;
    UNROLL for (int i = 0; i < count_tile_rows(width); i++, p->next_prefetch += p->prefetch_step)
        prefetch_address(p->next_prefetch);
}

/* Computes columns col .. col + width - 1 from a row-major X. The last tile overlaps the previous one; if X has fewer
 * rows than a tile, its last row is repeated. */
INLINE void multiply_rows(skinny_product *p, int64_t col, int width, bool has_center)
{
    const int rows = count_tile_rows(width);
    const int64_t inner_size = p->x.length, tail_start = (inner_size - 1) / LANES * LANES;
    const real *v[MAX_WIDTH];
    int64_t row_offsets[MAX_SUMS];
    UNROLL for (int j = 0; j < width; j++)
        v[j] = p->v + pca_min(col + j, p->output.cols - 1) * p->v_stride;
    UNROLL for (int i = 0; i < rows; i++)
        row_offsets[i] = pca_min(i, p->x.count - 1) * p->x.stride;
    const vector biases = load_biases(p, col, width);
    for (int64_t tile_start = 0; tile_start < p->x.count; tile_start += rows) {
        const int64_t row = pca_max(pca_min(tile_start, p->x.count - rows), 0);
        const real *x = (const real *)p->x.values + row * p->x.stride;
        vector sums[MAX_SUMS];
        UNROLL for (int i = 0; i < MAX_SUMS; i++)
            sums[i] = (vector){};
        for (int64_t k = 0; k < tail_start; k += LANES) {
            const operand_slice slice = load_slice(p, v, width, has_center, k, LANES);
            accumulate_slice(p, &slice, true, x, row_offsets, width, sums);
        }
        const operand_slice tail = load_slice(p, v, width, has_center, tail_start, inner_size - tail_start);
        accumulate_slice(p, &tail, false, x, row_offsets, width, sums);
        UNROLL for (int64_t i = 0; i < rows; i += LANES / width)
            store_results(p, sum_each_vector(sums + i * width) + biases, row + i, col, width);
    }
}

INLINE const real *rewind_pointer(const real *values, int64_t shift)
{
    return (const real *)((uintptr_t)values - (uintptr_t)shift * sizeof(real)); // NOLINT(performance-no-int-to-ptr)
}

/* Returns the dot product of `row` and `column`, loading `row` in aligned vectors. The address of `row` then only
 * rotates the partial sums among the DOT_SUMS * LANES lanes. Adding halves is invariant under that rotation, so the
 * result does not depend on the address. */
INLINE real compute_aligned_dot(const real *row, const real *column, int64_t length)
{
    const int64_t shift = (int64_t)((uintptr_t)row / sizeof(real) % LANES), end = shift + length;
    const real *x = rewind_pointer(row, shift), *v = rewind_pointer(column, shift);
    vector sums[DOT_SUMS] = {[DOT_SUMS - 1] = load_lane_range(x, shift, LANES) * load_lane_range(v, shift, LANES)};
    int64_t k = LANES;
    for (; k + DOT_SUMS * LANES <= end; k += DOT_SUMS * LANES) {
        UNROLL for (int64_t i = 0; i < DOT_SUMS; i++) {
            sums[i] += load_vector(x + k + i * LANES) * load_vector(v + k + i * LANES);
            prefetch_address((uintptr_t)(x + k + i * LANES) + PCA_LONG_DOT_PREFETCH_BYTES);
        }
    }
    UNROLL for (int64_t i = 0; i < DOT_SUMS; i++, k += LANES)
        if (k < end)
            sums[i] += load_prefix(x + k, pca_min(end - k, LANES)) * load_prefix(v + k, pca_min(end - k, LANES));
    return sum_lanes((sums[0] + sums[2]) + (sums[1] + sums[3]));
}

[[gnu::noinline]] static void multiply_long_rows(skinny_product *restrict p, int64_t col)
{
    const pca_output output = p->output;
    for (int64_t row = 0; row < output.rows; row++) {
        const real result =
            compute_aligned_dot((const real *)p->x.values + row * p->x.stride, p->v + col * p->v_stride, p->x.length) +
            p->biases[col];
        ((real *)output.values)[row * output.row_stride + col * output.col_stride] = result;
        p->nonfinite_accumulator += splat_value(result) * 0;
    }
}

typedef vector column_tile_sums[MAX_WIDTH][MAX_COLUMN_VECTORS];

/* Sums at most PCA_MAX_INNER_SIZE features of a column-major X, from `first`, for `vector_count` vectors of rows. */
INLINE void sum_column_tile(const skinny_product *p, int64_t first, int64_t row, int64_t rows, int vector_count,
                            const real *const *v, int width, bool has_center, bool accumulates,
                            column_tile_sums results)
{
    const real *centers = p->x.center_hi;
    column_tile_sums sums = {};
    for (int64_t k = first; k < pca_min(first + PCA_MAX_INNER_SIZE, p->x.count); k++) {
        const real *x = (const real *)p->x.values + k * p->x.stride + row, center = has_center ? centers[k] : 0;
        real v_row[MAX_WIDTH];
        UNROLL for (int j = 0; j < width; j++)
            v_row[j] = v[j][k];
        UNROLL for (int64_t i = 0; i < vector_count; i++) {
            const vector values = load_partial(x + i * LANES, pca_min(LANES, rows - i * LANES)) - center;
            UNROLL for (int j = 0; j < width; j++)
                sums[j][i] += values * v_row[j];
            /* The loops that center do not spill, and the barrier would slow them by up to 10%. */
            UNROLL for (int j = 0; j < width; j++)
                if (!has_center) require_register(sums[j][i]);
            prefetch_address((uintptr_t)(x + i * LANES) + MAX_COLUMN_VECTORS * sizeof(vector));
        }
    }
    UNROLL for (int j = 0; j < width; j++) {
        UNROLL for (int i = 0; i < vector_count; i++)
            results[j][i] =
                mask_lanes(accumulates ? results[j][i] + sums[j][i] : sums[j][i], make_prefix_mask(rows - i * LANES));
    }
}

INLINE void multiply_column_tile(skinny_product *p, int64_t row, int64_t rows, int vector_count, int64_t col, int width,
                                 bool has_center)
{
    const real *v[MAX_WIDTH];
    UNROLL for (int j = 0; j < width; j++)
        v[j] = p->v + pca_min(col + j, p->output.cols - 1) * p->v_stride;
    column_tile_sums results;
    sum_column_tile(p, 0, row, rows, vector_count, v, width, has_center, false, results);
    for (int64_t first = PCA_MAX_INNER_SIZE; first < p->x.count; first += PCA_MAX_INNER_SIZE)
        sum_column_tile(p, first, row, rows, vector_count, v, width, has_center, true, results);
    for (int64_t j = 0; j < pca_min(width, p->output.cols - col); j++)
        for (int64_t i = 0; i < vector_count; i++)
            store_results(p, results[j][i] + p->biases[col + j], row + i * LANES, col + j, 1);
}

INLINE void multiply_columns(skinny_product *p, int64_t col, int width, bool has_center)
{
    const int vector_count = 2 * TILE_ROWS / width < MAX_COLUMN_VECTORS ? 2 * TILE_ROWS / width : MAX_COLUMN_VECTORS;
    const int64_t tile_rows = (int64_t)vector_count * LANES;
    int64_t row = 0;
    for (; row + tile_rows <= p->output.rows; row += tile_rows)
        multiply_column_tile(p, row, tile_rows, vector_count, col, width, has_center);
    for (; row < p->output.rows; row += LANES)
        multiply_column_tile(p, row, p->output.rows - row, 1, col, width, has_center);
}

/* Not inlined, so that each variant has every register and a stack frame of its own. */
#define DEFINE_MICROKERNEL(name, multiply, width)                                                                      \
    [[gnu::noinline]] static void name(skinny_product *restrict p, int64_t col)                                        \
    {                                                                                                                  \
        if (p->x.center_hi)                                                                                            \
            multiply(p, col, width, true);                                                                             \
        else                                                                                                           \
            multiply(p, col, width, false);                                                                            \
    }
DEFINE_MICROKERNEL(multiply_rows_by_1, multiply_rows, 1)
DEFINE_MICROKERNEL(multiply_rows_by_2, multiply_rows, 2)
DEFINE_MICROKERNEL(multiply_rows_by_max, multiply_rows, MAX_WIDTH)
DEFINE_MICROKERNEL(multiply_columns_by_1, multiply_columns, 1)
DEFINE_MICROKERNEL(multiply_columns_by_2, multiply_columns, 2)
DEFINE_MICROKERNEL(multiply_columns_by_max, multiply_columns, MAX_WIDTH)

bool KERNEL(multiply_skinny)(const pca_lines *x, const pca_panels *v, const pca_output *output,
                             const pca_prefetch_range *prefetch_range)
{
    const real *rows = v->data;
    skinny_product p = {*x, rows, rows + output->cols * v->width, v->width, *output, .next_prefetch = 0};
    if (prefetch_range->count == 1) {
        const int64_t load_count = x->count * pca_ceil_div(x->length, LANES) * pca_ceil_div(output->cols, MAX_WIDTH);
        p.next_prefetch = (uintptr_t)prefetch_range->start;
        p.prefetch_step = (uintptr_t)pca_min(pca_ceil_div(prefetch_range->bytes, load_count), PCA_CACHE_LINE);
    }
    const bool has_long_rows = !x->center_hi && x->length >= LONG_ROW_LENGTH;
    for (int64_t col = 0; col < output->cols; col += MAX_WIDTH) {
        if (output->cols - col == 1)
            (x->are_features ? multiply_columns_by_1
             : has_long_rows ? multiply_long_rows
                             : multiply_rows_by_1)(&p, col);
        else if (output->cols - col <= 2)
            (x->are_features ? multiply_columns_by_2 : multiply_rows_by_2)(&p, col);
        else
            (x->are_features ? multiply_columns_by_max : multiply_rows_by_max)(&p, col);
    }
    return sum_lanes(p.nonfinite_accumulator) == 0;
}
