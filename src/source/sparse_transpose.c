/* sparse_transpose.c: the source that converts between CSR and CSC by counting sort, one row block at a time. */
#include "base/parallel_reduce.h"
#include "base/tuning.h"
#include "kernels/element_access.h"
#include "source/source.h"

/* The number of stored elements in each range of 2^bin_shift minor indices. A row block is a run of whole bins. */
typedef struct index_histogram {
    const pca_input *x;
    int bin_shift;
    double counts[PCA_SPARSE_TRANSPOSE_BINS + 1]; /* the last counts the indices below their predecessor in a line */
} index_histogram;

/* The minor indices first .. first + count - 1, and the number of stored elements that have them. */
typedef struct index_range {
    int64_t first, count, stored_count;
} index_range;

static pca_view make_shape(const pca_view *view)
{
    pca_view shape = *view;
    shape.input.format = view->input.format == PCA_CSR ? PCA_CSC : PCA_CSR;
    return shape;
}

static int32_t select_index_type(const pca_input *x)
{
    return pca_get_major_size(x) <= INT32_MAX ? PCA_I32 : PCA_I64;
}

static double count_block_bytes(const pca_input *x, int64_t stored_count, int64_t row_count)
{
    return (double)stored_count * (double)(pca_get_element_size(x->type) + pca_get_element_size(select_index_type(x))) +
           (double)row_count * sizeof(int64_t);
}

/* Processing a block costs O(cols^2) however few rows it has, so the target is at least a cols x cols matrix. */
static double get_target_block_bytes(const pca_view *view)
{
    return fmax(PCA_SPARSE_TRANSPOSE_MIN_BLOCK_BYTES, sizeof(double) * pow((double)pca_count_cols(view), 2));
}

static void count_indices(const void *state, const pca_pass_block *block)
{
    const index_histogram *histogram = state;
    const pca_input x = *histogram->x;
    int64_t counts[PCA_SPARSE_TRANSPOSE_BINS] = {}, descent_count = 0;
    for (int64_t line = block->first_row; line < block->first_row + block->rows; line++)
        for (int64_t k = pca_get_line_start(&x, line), end = pca_get_line_start(&x, line + 1), previous = 0; k < end;
             k++) {
            const int64_t index = pca_get_index(&x, k);
            counts[index >> histogram->bin_shift]++;
            descent_count += index < previous;
            previous = index;
        }
    for (int64_t bin = 0; bin < PCA_SPARSE_TRANSPOSE_BINS; bin++) block->accumulator[bin] += (double)counts[bin];
    block->accumulator[PCA_SPARSE_TRANSPOSE_BINS] += (double)descent_count;
}

[[nodiscard]] static bool compute_histogram(pca_context *context, const pca_input *x, index_histogram *histogram)
{
    *histogram = (index_histogram){.x = x};
    while ((pca_get_minor_size(x) - 1) >> histogram->bin_shift >= PCA_SPARSE_TRANSPOSE_BINS) histogram->bin_shift++;
    const int64_t line_count = pca_get_major_size(x), line_length = 1 + x->stored / pca_max(line_count, 1);
    const pca_pass pass = {.rows = line_count,
                           .block_rows = pca_ceil_div(PCA_SPARSE_HISTOGRAM_BLOCK_INDICES, line_length),
                           .accumulator_length = PCA_SPARSE_TRANSPOSE_BINS + 1,
                           .cycles_per_row = PCA_SPARSE_HISTOGRAM_INDEX_CYCLES * (double)line_length,
                           .process_block = count_indices,
                           .state = histogram};
    return pca_run_pass(context, &pass, histogram->counts);
}

/* A pass increments counters[index - range.first] for each stored element whose index is in `range`. Unless `values` is
 * NULL, it also writes the element to `values`, and its major index to `indices`, at the counter's previous value. */
typedef struct counting_sort {
    const pca_input *x;
    bool is_sorted; /* the indices of every line are nondecreasing */
    index_range range;
    int64_t *counters;
    void *indices, *values;
} counting_sort;

static void sort_subrange(const void *state, const pca_pass_block *block)
{
    const counting_sort *sort = state;
    const pca_input x = *sort->x;
    const index_range range = {.first = sort->range.first + block->first_row, .count = block->rows};
    const bool is_sorted = sort->is_sorted, has_i32_indices = select_index_type(&x) == PCA_I32;
    int64_t *counters = sort->counters + block->first_row;
    void *indices = sort->indices, *values = sort->values;
    for (int64_t line = 0; line < pca_get_major_size(&x); line++) {
        const int64_t start = is_sorted ? pca_search_line(&x, line, range.first) : pca_get_line_start(&x, line);
        const int64_t end =
            is_sorted ? pca_search_line(&x, line, range.first + range.count) : pca_get_line_start(&x, line + 1);
        for (int64_t k = start; k < end; k++) {
            const int64_t index = pca_get_index(&x, k) - range.first;
            if (index < 0 || index >= range.count) continue;
            const int64_t position = counters[index]++;
            if (!values) continue;
            if (has_i32_indices)
                ((int32_t *)indices)[position] = (int32_t)line;
            else
                ((int64_t *)indices)[position] = line;
#define COPY_VALUE(element) ((element *)values)[position] = ((const element *)x.values)[k]
            PCA_FOR_TYPE(x.type, COPY_VALUE)
#undef COPY_VALUE
        }
    }
}

/* Each worker takes a part of the range. It searches every line for that part, or scans the line if it is unsorted. */
[[nodiscard]] static bool run_sort_pass(pca_context *context, const counting_sort *sort)
{
    const index_range range = sort->range;
    const double cycles = PCA_SPARSE_TRANSPOSE_ELEMENT_CYCLES / 2 * (double)range.stored_count;
    const int64_t max_part_count =
        range.stored_count / (1 + pca_get_major_size(sort->x) * PCA_SPARSE_ENTRIES_PER_SEARCH);
    const int64_t part_count = sort->is_sorted ? pca_clamp(max_part_count, 1, pca_count_workers(context, cycles)) : 1;
    const pca_pass pass = {.rows = range.count,
                           .block_rows = pca_ceil_div(range.count, part_count),
                           .cycles_per_row = (1 + cycles) / (double)range.count,
                           .process_block = sort_subrange,
                           .state = sort};
    return pca_run_pass(context, &pass, nullptr);
}

[[nodiscard]] static bool transpose_block(pca_context *context, const pca_view *view, bool is_sorted, index_range range,
                                          pca_view *row_block)
{
    const pca_input *x = &view->input;
    const int32_t index_type = select_index_type(x);
    int64_t *offsets = pca_allocate(context, range.count + 2, sizeof *offsets);
    void *indices = offsets ? pca_allocate(context, range.stored_count, pca_get_element_size(index_type)) : nullptr;
    void *values = indices ? pca_allocate(context, range.stored_count, pca_get_element_size(x->type)) : nullptr;
    if (!values) return false;

    *row_block = make_shape(view);
    row_block->pattern.max_line_length = 0;
    memset(offsets, 0, (size_t)(range.count + 2) * sizeof *offsets);
    if (!run_sort_pass(context, &(counting_sort){x, is_sorted, range, .counters = offsets + 2})) return false;
    for (int64_t i = 2; i < range.count + 2; i++) {
        row_block->pattern.max_line_length = pca_max(row_block->pattern.max_line_length, offsets[i]);
        offsets[i] += offsets[i - 1];
    }
    /* This advances offsets[i + 1] from the start of row i to its end. */
    if (!run_sort_pass(context, &(counting_sort){x, is_sorted, range, offsets + 1, indices, values})) return false;

    pca_input *block = &row_block->input;
    block->values = values;
    block->offsets = offsets;
    block->indices = indices;
    block->stored = range.stored_count;
    block->offset_type = PCA_I64;
    block->index_type = index_type;
    *(view->is_transposed ? &block->cols : &block->rows) = range.count;
    if (!view->is_transposed && block->weights) block->weights += range.first;
    if (view->is_transposed && view->standardization.center_hi) {
        row_block->standardization.center_hi += range.first;
        row_block->standardization.center_lo += range.first;
        row_block->standardization.inverse_scale += range.first;
    }
    return true;
}

static bool for_each_block(pca_context *context, const pca_view *view, pca_row_block_fn *process, const void *state)
{
    const pca_input *x = &view->input;
    index_histogram histogram;
    if (!compute_histogram(context, x, &histogram)) return false;
    const bool is_sorted = histogram.counts[PCA_SPARSE_TRANSPOSE_BINS] == 0;
    const int64_t row_count = pca_get_minor_size(x), bin_rows = (int64_t)1 << histogram.bin_shift;
    const double unsorted_bytes = count_block_bytes(x, x->stored, row_count) / PCA_SPARSE_TRANSPOSE_MAX_UNSORTED_BLOCKS;
    const double max_bytes = fmax(get_target_block_bytes(view), is_sorted ? 0 : unsorted_bytes);
    for (int64_t bin = 0; bin * bin_rows < row_count;) {
        index_range range = {.first = bin * bin_rows};
        do {
            range.stored_count += (int64_t)histogram.counts[bin++];
            range.count = pca_min(bin * bin_rows, row_count) - range.first;
        } while (bin * bin_rows < row_count && count_block_bytes(x, range.stored_count + (int64_t)histogram.counts[bin],
                                                                 range.count + bin_rows) <= max_bytes);
        if (range.first > 0) pca_record_path(PCA_PATH_SPARSE_ROW_BLOCKS);
        PCA_ARENA_SCOPE(context);
        pca_view row_block;
        if (!transpose_block(context, view, is_sorted, range, &row_block) ||
            !process(context, state, &row_block, range.first))
            return false;
    }
    return true;
}

static pca_cost estimate_cost(const pca_view *view, pca_cost process_cost, double partial_result_elements)
{
    const double total_bytes = count_block_bytes(&view->input, view->input.stored, pca_get_minor_size(&view->input));
    const double block_bytes = get_target_block_bytes(view);
    process_cost.cycles += PCA_SPARSE_TRANSPOSE_ELEMENT_CYCLES * (double)view->input.stored;
    process_cost.bytes += fmin(total_bytes, block_bytes);
    return pca_add_live_elements(process_cost, total_bytes > block_bytes ? partial_result_elements : 0);
}

const pca_row_source pca_sparse_transpose_source = {for_each_block, estimate_cost, make_shape};
