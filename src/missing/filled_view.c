/* filled_view.c: the block reader that packs a block of another view, and replaces its missing elements. */
#include "missing/filled_view.h"

#include "base/parallel_reduce.h"
#include "cpu/pack_view.h"
#include "kernels/element_access.h"
#include "source/block_reader.h"

typedef struct filled_reader {
    pca_block_reader reader;
    pca_view x;
    double code;
    const pca_kernels *kernels;
    void *fills; /* in the packed type, and padded from any column on */

    pca_view inner_block; /* all of `x` or, if it has a reader, the block that was read last */
    int64_t inner_start;
} filled_reader;

static int32_t get_filled_type(const filled_reader *filled)
{
    return pca_get_packed_type(filled->kernels->compute_type);
}

static void store_value(const filled_reader *filled, void *values, int64_t index, double value)
{
    if (get_filled_type(filled) == PCA_F32)
        ((float *)values)[index] = (float)value;
    else
        ((double *)values)[index] = value;
}

/* An element is the sum of its duplicate entries. The first of them receives it, and the others 0. `sums` and
 * `is_pending` are zero on entry and on return, and NULL if there are no duplicates. */
static void fill_sparse_line(const filled_reader *filled, const pca_input *x, int64_t line, int64_t first_col,
                             double *sums, bool *is_pending, void *values)
{
    const pca_input fills = {filled->fills, .type = get_filled_type(filled)};
    const int64_t start = pca_get_line_start(x, line), end = pca_get_line_start(x, line + 1);
    for (int64_t k = start; sums && k < end; k++) {
        sums[pca_get_index(x, k)] += pca_get_value(x, k);
        is_pending[pca_get_index(x, k)] = true;
    }
    for (int64_t k = start; k < end; k++) {
        const int64_t index = pca_get_index(x, k);
        double value = sums ? sums[index] : pca_get_value(x, k);
        if ((isnan(value) || value == filled->code) && (!sums || is_pending[index]))
            value = pca_get_value(&fills, first_col + (x->format == PCA_CSR ? index : line));
        store_value(filled, values, k, value);
        if (!sums) continue;
        sums[index] = 0;
        is_pending[index] = false;
    }
}

/* Replaces the values of `block` by a filled copy. */
[[nodiscard]] static bool fill_sparse_block(pca_context *context, const filled_reader *filled, int64_t first_col,
                                            pca_view *block)
{
    const pca_input x = block->input;
    void *values = pca_allocate(context, x.stored, filled->kernels->element_size);
    if (!values) return false;
    block->input.values = values;
    block->input.type = get_filled_type(filled);
    PCA_ARENA_SCOPE(context);
    const int64_t length = pca_get_minor_size(&x);
    double *sums = nullptr;
    if (block->pattern.is_non_canonical) {
        sums = pca_allocate_zeros(context, length + pca_ceil_div(length, sizeof(double)));
        if (!sums) return false;
    }
    for (int64_t line = 0; line < pca_get_major_size(&x); line++)
        fill_sparse_line(filled, &x, line, first_col, sums, sums ? (bool *)(sums + length) : nullptr, values);
    return true;
}

typedef struct fill_pass {
    const filled_reader *filled;
    pca_view x; /* unweighted */
    int64_t first_row, first_col;
    const void *fills;
    pca_panels block;
} fill_pass;

static void fill_rows(const void *state, const pca_pass_block *block)
{
    const fill_pass *pass = state;
    const pca_kernels *kernels = pass->filled->kernels;
    const pca_panels rows = pca_slice_panels(&pass->block, kernels, block->first_row, 0, block->rows, pass->block.cols);
    pca_pack_view(&pass->x, kernels, pass->first_row + block->first_row, pass->first_col, &rows);
    for (int64_t i = 0; i < rows.rows; i++)
        kernels->replace_missing((char *)rows.data + i * rows.width * kernels->element_size, rows.cols,
                                 pass->filled->code, pass->fills);
}

static double estimate_fill_cycles(const pca_view *x)
{
    return pca_estimate_pack_cycles(x) + PCA_FILL_ELEMENT_CYCLES;
}

/* Fills `size` rows or columns of the dense inner block, from index `start` of the whole matrix on. */
[[nodiscard]] static bool fill_dense_block(pca_context *context, const filled_reader *filled, int64_t start,
                                           int64_t size, pca_view *block)
{
    const pca_kernels *kernels = filled->kernels;
    const bool is_column = filled->reader.reads_columns;
    const int64_t rows = is_column ? filled->x.input.rows : size, cols = is_column ? size : filled->x.input.cols;
    const int64_t stride = pca_round_up(cols, kernels->lanes), offset = start - filled->inner_start;
    const fill_pass state = {
        filled,
        filled->inner_block,
        is_column ? 0 : offset,
        is_column ? offset : 0,
        (const char *)filled->fills + (is_column ? start : 0) * kernels->element_size,
        {pca_allocate(context, rows * stride, kernels->element_size), rows, cols, .width = stride}};
    const pca_input input = pca_input_strided(state.block.data, get_filled_type(filled), rows, cols, stride, 1);
    *block = pca_make_view(&input, filled->x.name);
    const pca_pass pass = {.rows = rows,
                           .block_rows = pca_round_up(PCA_FILL_TILE_ELEMENTS / stride + 1, kernels->lanes),
                           .cycles_per_row = (double)stride * estimate_fill_cycles(&filled->x),
                           .process_block = fill_rows,
                           .state = &state};
    return state.block.data && pca_run_pass(context, &pass, nullptr);
}

/* A block of a callback may be much larger once it is converted, so it is delivered in parts. */
static bool read_block(pca_context *context, void *state, int64_t start, int64_t preferred_size, pca_view *block)
{
    filled_reader *filled = state;
    const pca_block_reader *inner = filled->x.reader;
    const bool is_column = filled->reader.reads_columns;
    const int64_t *inner_size = is_column ? &filled->inner_block.input.cols : &filled->inner_block.input.rows;
    if (inner && (start == 0 || start == filled->inner_start + *inner_size)) {
        if (!inner->read(context, inner->state, start, preferred_size, &filled->inner_block)) return false;
        filled->inner_start = start;
    }
    if (pca_is_sparse(&filled->x)) {
        *block = filled->inner_block;
        return fill_sparse_block(context, filled, is_column ? start : 0, block);
    }
    const int64_t size = pca_max(filled->reader.block_size, preferred_size);
    return fill_dense_block(context, filled, start, pca_min(size, filled->inner_start + *inner_size - start), block);
}

static pca_block_reader describe_reader(pca_context *context, filled_reader *filled)
{
    const pca_input *x = &filled->x.input;
    pca_block_reader reader = filled->x.reader ? *filled->x.reader
                                               : (pca_block_reader){.reads_columns = x->rows < x->cols,
                                                                    .block_size = pca_max(x->rows, x->cols)};
    reader.read = read_block;
    reader.state = filled;
    const double element_count = pca_is_sparse(&filled->x) ? (double)x->stored : (double)x->rows * (double)x->cols;
    const double line_bytes =
        element_count * (double)filled->kernels->element_size / (double)(reader.reads_columns ? x->cols : x->rows);
    const double max_bytes = context->memory_limit > 0
                                 ? fmin(PCA_FILLED_BLOCK_BYTES, PCA_MAX_BUFFER_FRACTION * (double)context->memory_limit)
                                 : PCA_FILLED_BLOCK_BYTES;
    if (!pca_is_sparse(&filled->x))
        reader.block_size = pca_min(reader.block_size, (int64_t)ceil(max_bytes / line_bytes));
    reader.block_bytes += (double)reader.block_size * line_bytes;
    const double cycles = element_count * estimate_fill_cycles(&filled->x);
    reader.pass_cycles += cycles / (double)pca_count_workers(context, cycles);
    return reader;
}

bool pca_fill_view(pca_context *context, const pca_view *x, double code, const double *fills, pca_view *filled)
{
    const bool is_f32 = pca_has_f32_bounds(x->input.type);
    const pca_kernels *kernels = pca_get_kernels(is_f32 ? PCA_COMPUTE_F32 : PCA_COMPUTE_F64);
    const int64_t d = x->input.cols;
    filled_reader *reader = pca_allocate(context, 1, sizeof *reader);
    if (!reader) return false;
    *reader = (filled_reader){.x = *x, .code = code, .kernels = kernels, .inner_block = *x};
    reader->inner_block.input.weights = nullptr;
    reader->fills = pca_allocate(context, d + kernels->lanes, kernels->element_size);
    if (!reader->fills) return false;
    for (int64_t j = 0; j < d + kernels->lanes; j++)
        store_value(reader, reader->fills, j, fills && j < d ? fills[j] : NAN);
    *filled = *x;
    if (pca_is_sparse(x) && !x->reader) return fill_sparse_block(context, reader, 0, filled);
    reader->reader = describe_reader(context, reader);
    filled->reader = &reader->reader;
    if (!pca_is_sparse(x)) filled->input = pca_input_row_major(nullptr, PCA_F64, x->input.rows, d);
    filled->input.type = get_filled_type(reader);
    filled->input.weights = x->input.weights;
    return true;
}

bool pca_mark_stored_zeros(pca_context *context, pca_view *x, double *code)
{
    if (!pca_is_sparse(x) || *code != 0) return true;
    const pca_view unmarked = *x;
    *code = NAN;
    return pca_fill_view(context, &unmarked, 0, nullptr, x);
}
