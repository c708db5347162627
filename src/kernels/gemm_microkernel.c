/* gemm_microkernel.c: the register-blocked matrix product. Elements of A are broadcast, so it may have any strides;
 * rows of B are loaded as vectors.
 *
 * Under AVX2 the inner loop needs all 16 vector registers, so no other vector may be live across it. That includes a
 * constant zero, which GCC hoists out of the loop over tiles: the prologue and epilogue load their zeros instead. */
#include "base/tuning.h"
#include "kernels/simd.h"

constexpr int NARROW_TILE_ROWS = PCA_BITS == 16 ? TILE_ROWS : 8; /* one vector wide: enough to hide FMA latency */
constexpr int EDGE_TILE_ROWS = 4;                                /* at the bottom edge of C */
constexpr int WINOGRAD_ROWS = PCA_VECTOR_BYTES == 64 ? 6 : 3;    /* two rows of B are in registers at once */
constexpr int BLOCK_ROWS = PCA_MICROKERNEL_L2_BYTES / PCA_MAX_INNER_SIZE / (PCA_BITS / 8);

typedef struct tile {
    const real *a, *b;
    int64_t a_row_stride, a_k_stride, b_stride, inner_size;
    int64_t row, col, rows, cols; /* its first element in C, and the rows and columns of C from there on */
    int64_t last_group_offset;    /* in a row of A, under PCA_K_INTERLEAVED */
    int64_t tile_count;           /* vertically adjacent tiles to compute; above 1 only with `output` */
    const real *initial_sums;     /* of every row: the biases, or zeros */
    bool accumulates, is_narrow;
    uintptr_t next_prefetch, prefetch_step; /* an address, and its increment per iteration: 0 for no prefetch */

    double *c;
    int64_t c_stride;
    const double *a_scales, *b_scales;
    const int32_t *a_corrections, *b_corrections;
    const pca_output_tile *output; /* used instead of `c` unless NULL */
    vector *nonfinite_accumulator; /* zeros, until a result is not finite */
} tile;

/* ACCUMULATE writes f64 to `c`; the others write the packed type to `output`. */
typedef enum epilogue_kind : int { ACCUMULATE, STORE, STORE_INTERLEAVED } epilogue_kind;

typedef vector tile_sums[NARROW_TILE_ROWS][TILE_VECTORS];

INLINE vector broadcast_element(const real *element)
{
    real_bits bits;
    memcpy(&bits, element, sizeof bits);
    return PCA_BITS == 16 ? (vector)(bits + (mask){}) : splat_value(*element);
}

/* The AVX2 i16 microkernel needs a register for the product, so it reads the last vector of B from `b_address`. */
INLINE vector multiply_add_from_memory(vector a, [[maybe_unused]] vector b, [[maybe_unused]] const real *b_address,
                                       vector sum)
{
#if PCA_BITS == 16 && PCA_VECTOR_BYTES == 32
    vector product;
    __asm__("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0"
            : "+x"(sum), "=&x"(product)
            : "x"(a), "m"(*(const __m256i_u *)(const void *)b_address));
    return sum;
#else
    return multiply_add(a, b, sum);
#endif
}

INLINE void accumulate_tile(const tile *t, tile_sums sums, int row_count, int vector_count)
{
    const tile local = *t;
    UNROLL for (int row = 0; row < row_count; row++) {
        if (row >= local.rows) break;
        double *c = local.c + (local.row + row) * local.c_stride + local.col;
        UNROLL for (int v = 0; v < vector_count * F64_VECTORS; v++) {
            const int64_t col = v * F64_LANES;
            if (v % F64_VECTORS != 0 && col >= local.cols) break;
            f64_vector value = widen_to_f64(sums[row][v / F64_VECTORS], v % F64_VECTORS);
            if (PCA_BITS == 16)
                value *= load_f64_vector(local.b_scales + local.col + col) * local.a_scales[local.row + row];
            store_f64_vector(c + col, local.accumulates ? value + load_f64_vector(c + col) : value);
        }
    }
}

/* Writes `sums` to t->output. The sum of each column is split over `group_size` adjacent lanes. */
INLINE void store_tile(tile *t, tile_sums sums, int row_count, int vector_count, int group_size)
{
    const pca_output_tile output = *t->output;
    const int64_t rows = t->rows, col = t->col / group_size, cols = pca_min(t->cols, vector_count * LANES) / group_size;
    UNROLL for (int lanes_per_sum = group_size; lanes_per_sum > 1;
                lanes_per_sum /= 2, vector_count = (vector_count + 1) / 2) {
        UNROLL for (int row = 0; row < row_count; row++) {
            UNROLL for (int v = 0; v < vector_count; v += 2)
                sums[row][v / 2] = add_adjacent_lanes(sums[row][v], sums[row][v + (v + 1 < vector_count)]);
        }
    }
    const int64_t last_lanes = cols - (vector_count - 1) * LANES;
    real *destination = (real *)output.values + t->row * output.stride + col;
    UNROLL for (int row = 0; row < row_count; row++) {
        if (group_size > 1 || !t->accumulates || row >= rows) break;
        UNROLL for (int64_t v = 0; v < vector_count; v++)
            sums[row][v] +=
                load_partial(destination + row * output.stride + v * LANES, v + 1 < vector_count ? LANES : last_lanes);
    }
    UNROLL for (int64_t v = 0; v < vector_count; v++) {
        if (!output.scale) break;
        const vector scale = load_vector((const real *)output.scale + col + v * LANES),
                     center_lo = load_vector((const real *)output.center_lo + col + v * LANES);
        const vector center_hi = load_vector((const real *)output.center_hi + col + v * LANES);
        UNROLL for (int row = 0; row < row_count; row++)
            sums[row][v] = (sums[row][v] * scale + center_lo) + center_hi;
    }
    /* 0 * x is NaN if x is not finite, else zero. */
    vector nonfinite[2] = {*t->nonfinite_accumulator, *t->nonfinite_accumulator};
    UNROLL for (int row = 0; row < row_count; row++) {
        if (row >= rows) break;
        UNROLL for (int64_t v = 0; v < vector_count; v++) {
            nonfinite[row % 2] *= sums[row][v];
            store_partial(destination + row * output.stride + v * LANES, sums[row][v],
                          v + 1 < vector_count ? LANES : last_lanes);
        }
    }
    *t->nonfinite_accumulator = nonfinite[0] + nonfinite[1];
}

INLINE void prefetch_output_row(const tile *t, int64_t row, int vector_count, epilogue_kind epilogue)
{
    const int64_t group_size = epilogue == STORE_INTERLEAVED ? GROUP_SIZE : 1,
                  element_size = epilogue == ACCUMULATE ? sizeof(double) : sizeof(real);
    const char *start =
        epilogue == ACCUMULATE
            ? (const char *)(t->c + row * t->c_stride + t->col)
            : (const char *)((const real *)t->output->values + row * t->output->stride + t->col / group_size);
    UNROLL for (int64_t byte = 0; byte < vector_count * LANES / group_size * element_size; byte += PCA_CACHE_LINE)
        prefetch_address((uintptr_t)start + (uintptr_t)byte);
}

/* An interleaved B takes fewer iterations, so each prefetches two cache lines. */
INLINE void prefetch_next(uintptr_t next_prefetch, bool is_interleaved)
{
    prefetch_address(next_prefetch);
    if (is_interleaved) prefetch_address(next_prefetch + PCA_CACHE_LINE);
}

INLINE void add_outer_product(const real *const *a, int64_t a_offset, const real *b, int row_count, int vector_count,
                              bool is_interleaved, tile_sums sums)
{
    vector b_row[TILE_VECTORS];
    UNROLL for (int v = 0; v < vector_count; v++)
        b_row[v] = load_vector(b + v * LANES);
    UNROLL for (int row = 0; row < row_count; row++) {
        const vector a_element = is_interleaved ? load_group(a[row] + a_offset) : broadcast_element(a[row] + a_offset);
        UNROLL for (int v = 0; v < vector_count; v++)
            sums[row][v] = v == 2 ? multiply_add_from_memory(a_element, b_row[v], b + v * LANES, sums[row][v])
                                  : multiply_add(a_element, b_row[v], sums[row][v]);
        UNROLL for (int v = 0; v < vector_count; v++) {
            require_register(sums[row][v]);
            if (PCA_BITS != 16) require_register(b_row[v]);
        }
    }
}

INLINE void compute_tile(tile *t, int row_count, int vector_count, bool should_prefetch, epilogue_kind epilogue)
{
    const bool is_interleaved = epilogue == STORE_INTERLEAVED;
    tile_sums sums;
    const real *a[NARROW_TILE_ROWS], *b = t->b;
    const int64_t a_stride = is_interleaved ? GROUP_SIZE : t->a_k_stride, b_stride = t->b_stride;
    UNROLL for (int row = 0; row < row_count; row++) {
        /* Rows past the edge of A repeat the tile's first row, and are not stored. */
        const int64_t a_row = row < t->rows ? row : 0;
        a[row] = t->a + a_row * t->a_row_stride;
        UNROLL for (int v = 0; v < vector_count; v++)
            sums[row][v] = load_vector(t->initial_sums + v * LANES);
        if (should_prefetch || epilogue == ACCUMULATE) prefetch_output_row(t, t->row + a_row, vector_count, epilogue);
    }
    uintptr_t next_prefetch = t->next_prefetch;
    for (int64_t remaining = t->inner_size - is_interleaved, a_offset = 0; remaining > 0;
         remaining--, a_offset += a_stride, b += b_stride, next_prefetch += t->prefetch_step) {
        if (should_prefetch) prefetch_next(next_prefetch, is_interleaved);
        add_outer_product(a, a_offset, b, row_count, vector_count, is_interleaved, sums);
    }
    if (is_interleaved && should_prefetch) prefetch_next(next_prefetch, true);
    if (is_interleaved) add_outer_product(a, t->last_group_offset, b, row_count, vector_count, true, sums);
    if (epilogue == ACCUMULATE)
        accumulate_tile(t, sums, row_count, vector_count);
    else
        store_tile(t, sums, row_count, vector_count, is_interleaved ? GROUP_SIZE : 1);
}

/* Computes t->tile_count tiles in one call, since with a small `inner_size` a call costs as much as a tile. */
INLINE void compute_tile_column(tile *t, int row_count, int vector_count, bool should_prefetch, epilogue_kind epilogue)
{
    if (epilogue == ACCUMULATE) {
        compute_tile(t, row_count, vector_count, should_prefetch, epilogue);
        return;
    }
    tile local = *t;
    const pca_output_tile output = *t->output;
    local.output = &output;
    do {
        compute_tile(&local, row_count, vector_count, should_prefetch, epilogue);
        local.a += row_count * local.a_row_stride;
        local.row += row_count;
        local.next_prefetch += local.prefetch_step * (uintptr_t)local.inner_size;
    } while (--local.tile_count > 0);
}

INLINE void dispatch_tile_width(tile *t, int row_count, bool should_prefetch, epilogue_kind epilogue)
{
    if (TILE_ROWS < NARROW_TILE_ROWS && t->is_narrow)
        compute_tile_column(t, NARROW_TILE_ROWS, 1, should_prefetch, epilogue);
    else if (t->cols <= LANES)
        compute_tile_column(t, row_count, 1, should_prefetch, epilogue);
    else if (t->cols <= 2 * LANES)
        compute_tile_column(t, row_count, 2, should_prefetch, epilogue);
    else
        compute_tile_column(t, row_count, TILE_VECTORS, should_prefetch, epilogue);
}

/* Not inlined, so that the inner loop can use every register. */
#define DEFINE_MICROKERNEL(name, epilogue)                                                                             \
    [[gnu::noinline]] static void name(tile *t)                                                                        \
    {                                                                                                                  \
        if (TILE_ROWS > EDGE_TILE_ROWS && t->rows <= EDGE_TILE_ROWS)                                                   \
            dispatch_tile_width(t, EDGE_TILE_ROWS, true, epilogue);                                                    \
        else if (t->prefetch_step)                                                                                     \
            dispatch_tile_width(t, TILE_ROWS, true, epilogue);                                                         \
        else                                                                                                           \
            dispatch_tile_width(t, TILE_ROWS, false, epilogue);                                                        \
    }
DEFINE_MICROKERNEL(multiply_and_accumulate, ACCUMULATE)
DEFINE_MICROKERNEL(multiply_and_store, STORE)
DEFINE_MICROKERNEL(multiply_interleaved_and_store, STORE_INTERLEAVED)

/* Winograd's inner product (1968): ap + bq = (a + q)(b + p) - ab - pq. Each of the last two terms depends on one column
 * only, and is summed beforehand into `winograd_corrections`. That trades a multiplication for two additions. With as
 * many add units as multiply units, applying it to two rows in three saturates both. The 32-bit sums may wrap around;
 * the result is still exact. */
INLINE vector add_i16_lanes(vector a, vector b)
{
    typedef uint16_t u16_vector [[gnu::vector_size(PCA_VECTOR_BYTES)]];
    return (vector)((u16_vector)a + (u16_vector)b);
}

INLINE vector load_negated_corrections(const tile *t, int64_t row, int64_t col)
{
    typedef uint32_t u32_vector [[gnu::vector_size(PCA_VECTOR_BYTES)]];
    return (vector)(-(u32_vector)load_vector((const real *)(const void *)(t->b_corrections + col)) -
                    (uint32_t)t->a_corrections[row]);
}

INLINE void add_ordinary_product(const real *a, const real *b, int vector_count, tile_sums sums)
{
    vector b_row[TILE_VECTORS];
    UNROLL for (int64_t v = 0; v < vector_count; v++)
        b_row[v] = load_vector(b + v * LANES);
    UNROLL for (int row = 0; row < WINOGRAD_ROWS; row++) {
        const vector a_element = broadcast_element(a + row);
        UNROLL for (int v = 0; v < vector_count; v++)
            sums[row][v] = multiply_add(a_element, b_row[v], sums[row][v]);
        UNROLL for (int v = 0; v < vector_count; v++)
            require_register(sums[row][v]);
    }
}

INLINE void add_winograd_product(const real *a, const real *b, int vector_count, tile_sums sums)
{
    UNROLL for (int row = 0; row < WINOGRAD_ROWS; row++) {
        const vector first = broadcast_element(a + row), second = broadcast_element(a + TILE_COLS + row);
        UNROLL for (int64_t v = 0; v < vector_count; v++) {
            const vector left = add_i16_lanes(first, load_vector(b + TILE_COLS + v * LANES));
            sums[row][v] = multiply_add(left, add_i16_lanes(second, load_vector(b + v * LANES)), sums[row][v]);
            require_register(sums[row][v]);
        }
    }
}

INLINE void compute_winograd_tile(const tile *t, int vector_count)
{
    tile_sums sums;
    UNROLL for (int row = 0; row < WINOGRAD_ROWS; row++) {
        UNROLL for (int64_t v = 0; v < vector_count; v++)
            sums[row][v] = load_negated_corrections(t, t->row + row, t->col + v * LANES);
        prefetch_output_row(t, t->row + (row < t->rows ? row : 0), vector_count, ACCUMULATE);
    }
    const real *a = t->a, *b = t->b;
    const uintptr_t prefetch_step = 3 * t->prefetch_step;
    int64_t remaining = t->inner_size;
    for (uintptr_t next_prefetch = t->next_prefetch; remaining >= 3;
         remaining -= 3, a += 3 * TILE_COLS, b += 3 * TILE_COLS) {
        prefetch_address(next_prefetch);
        next_prefetch += prefetch_step;
        add_winograd_product(a, b, vector_count, sums);
        add_ordinary_product(a + 2 * TILE_COLS, b + 2 * TILE_COLS, vector_count, sums);
    }
    for (; remaining > 0; remaining--, a += TILE_COLS, b += TILE_COLS) add_ordinary_product(a, b, vector_count, sums);
    accumulate_tile(t, sums, WINOGRAD_ROWS, vector_count);
}

[[gnu::noinline]] static void multiply_by_winograd(const tile *t)
{
    if (t->cols <= LANES)
        compute_winograd_tile(t, 1);
    else if (t->cols <= 2 * LANES)
        compute_winograd_tile(t, 2);
    else
        compute_winograd_tile(t, TILE_VECTORS);
}

/* Distributes a prefetch range over the tiles. */
typedef struct prefetch_schedule {
    pca_prefetch_range remaining;
    int64_t offset, step; /* bytes already assigned from the first segment; bytes per iteration */
} prefetch_schedule;

static prefetch_schedule make_prefetch_schedule(const pca_prefetch_range *prefetch_range, int64_t iteration_count,
                                                int64_t max_cache_lines)
{
    if (!prefetch_range || prefetch_range->count == 0) return (prefetch_schedule){.step = 0};
    const int64_t step = pca_ceil_div(prefetch_range->count * prefetch_range->bytes, iteration_count);
    return (prefetch_schedule){
        *prefetch_range, 0,
        pca_clamp(step + step / 8, PCA_MICROKERNEL_MIN_PREFETCH_STEP, max_cache_lines * PCA_CACHE_LINE)};
}

INLINE void assign_prefetch(prefetch_schedule *schedule, tile *t)
{
    t->next_prefetch = (uintptr_t)t;
    t->prefetch_step = 0;
    if (schedule->remaining.count == 0) return;
    t->next_prefetch = (uintptr_t)schedule->remaining.start + (uintptr_t)schedule->offset;
    t->prefetch_step = (uintptr_t)schedule->step;
    schedule->offset += schedule->step * t->inner_size * t->tile_count;
    if (schedule->offset < schedule->remaining.bytes) return;
    t->prefetch_step -= (uintptr_t)((schedule->offset - schedule->remaining.bytes) / (t->inner_size * t->tile_count));
    schedule->offset = 0;
    if (--schedule->remaining.count > 0) schedule->remaining.start += schedule->remaining.stride;
}

static void compute_tiles(const pca_panels *a, const pca_panels *b, int flags, int64_t max_inner_size,
                          const pca_prefetch_range *prefetch_range, tile *t)
{
    alignas(vector) static const real zeros[TILE_COLS] = {};
    const bool is_transposed = flags & PCA_TRANSPOSE, is_lower = flags & PCA_LOWER;
    const bool uses_winograd =
        PCA_BITS == 16 && a->winograd_corrections && a->width == TILE_COLS && b->width == TILE_COLS;
    const int64_t rows = is_transposed ? a->cols : a->rows,
                  default_row_count = uses_winograd ? WINOGRAD_ROWS : TILE_ROWS;
    prefetch_schedule schedule =
        make_prefetch_schedule(prefetch_range,
                               1 + b->rows * rows / (b->cols <= LANES ? NARROW_TILE_ROWS : default_row_count) *
                                       pca_ceil_div(b->cols, TILE_COLS) / (is_lower ? 2 : 1),
                               flags & PCA_K_INTERLEAVED ? 2 : 1);
    t->a_row_stride = is_transposed ? 1 : a->width;
    t->a_k_stride = is_transposed ? a->width : 1;
    t->b_stride = b->width;
    for (int64_t start = 0; start < b->rows; start += max_inner_size) {
        t->inner_size = pca_min(max_inner_size, b->rows - start);
        t->accumulates = start > 0 || (flags & PCA_ADD);
        const bool has_bias = start == 0 && (flags & PCA_BIAS);
        for (int64_t block_start = 0; block_start < rows; block_start += BLOCK_ROWS) {
            const int64_t block_end = pca_min(block_start + BLOCK_ROWS, rows);
            for (t->col = 0; t->col < b->cols; t->col += TILE_COLS) {
                t->b = get_element(b, start, t->col);
                t->initial_sums = has_bias ? t->b - t->b_stride : zeros;
                t->is_narrow = !uses_winograd && b->cols - t->col <= LANES && (!is_transposed || a->cols <= a->width);
                const int64_t row_count = t->is_narrow ? NARROW_TILE_ROWS : default_row_count;
                for (t->row = is_lower ? pca_max(block_start, t->col) : block_start; t->row < block_end;
                     t->row += row_count * t->tile_count) {
                    t->a = is_transposed ? get_element(a, start, t->row)
                                         : (const real *)a->data + t->row * a->width + start;
                    t->rows = rows - t->row;
                    t->cols = (is_lower ? pca_min(b->cols, t->row + row_count) : b->cols) - t->col;
                    t->tile_count = t->output && !is_transposed && schedule.remaining.count <= 1
                                        ? pca_max((block_end - t->row) / row_count, 1)
                                        : 1;
                    assign_prefetch(&schedule, t);
                    if (uses_winograd)
                        multiply_by_winograd(t);
                    else if (PCA_BITS == 16 || !t->output)
                        multiply_and_accumulate(t);
                    else
                        (flags & PCA_K_INTERLEAVED ? multiply_interleaved_and_store : multiply_and_store)(t);
                }
            }
        }
    }
}

void KERNEL(multiply)(const pca_panels *a, const pca_panels *b, int flags, double *c, int64_t c_stride,
                      const pca_prefetch_range *prefetch_range)
{
    compute_tiles(a, b, flags, PCA_MAX_INNER_SIZE, prefetch_range,
                  &(tile){.c = c,
                          .c_stride = c_stride,
                          .a_scales = a->scales,
                          .b_scales = b->scales,
                          .a_corrections = a->winograd_corrections,
                          .b_corrections = b->winograd_corrections});
}

#if PCA_BITS != 16
bool KERNEL(multiply_to_output)(const pca_panels *a, const pca_panels *b, int flags, const pca_output_tile *output,
                                const pca_prefetch_range *prefetch_range)
{
    vector nonfinite_accumulator = {};
    tile t = {
        .output = output, .last_group_offset = a->cols - GROUP_SIZE, .nonfinite_accumulator = &nonfinite_accumulator};
    compute_tiles(a, b, flags, b->rows, prefetch_range, &t);
    return sum_lanes(nonfinite_accumulator) == 0;
}
#endif
