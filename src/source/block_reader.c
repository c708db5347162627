/* block_reader.c: turns a reader's blocks, of any size and along either axis, into row blocks of an efficient size. */
#include "source/block_reader.h"

#include "base/tuning.h"
#include "source/block_buffer.h"

/* Returns the rows of `view` from `first_row` on, whose elements are those of `data`. */
static pca_view attach_block(const pca_view *view, const pca_view *data, int64_t first_row)
{
    pca_view block = *view;
    block.reader = nullptr;
    block.input = data->input;
    block.pattern = data->pattern;
    block.input.weights = view->input.weights;
    *(view->is_transposed ? &block.first_feature : &block.first_sample) += first_row;
    if (!view->is_transposed && block.input.weights) block.input.weights += first_row;
    if (view->is_transposed && view->standardization.center_hi) {
        block.standardization.center_hi += first_row;
        block.standardization.center_lo += first_row;
        block.standardization.inverse_scale += first_row;
        block.standardization.max_deferred_center_norm *= sqrt((double)block.input.cols / (double)view->input.cols);
    }
    return block;
}

/* `view` is oriented to its blocks. */
[[nodiscard]] static bool read_block(pca_context *context, const pca_view *view, int64_t first_row,
                                     int64_t preferred_rows, pca_view *block)
{
    const pca_block_reader *reader = view->reader;
    pca_view data;
    if (!reader->read(context, reader->state, first_row, preferred_rows, &data)) return false;
    *block = attach_block(view, &data, first_row);
    return pca_add_progress(context, 0,
                            reader->pass_cycles * (double)pca_count_rows(block) / (double)pca_count_rows(view));
}

bool pca_detach_weights(pca_context *context, pca_view *block)
{
    block->sample_count = block->input.rows;
    block->weight_sum = block->scaled_weight_sum = (double)block->input.rows;
    return pca_set_weights(context, block->input.weights, block);
}

static double get_density(const pca_view *view)
{
    return (double)view->input.stored / ((double)view->input.rows * (double)view->input.cols);
}

/* Returns the shape of `row_count` rows of `view`. */
static pca_view make_block_shape(const pca_view *view, int64_t row_count)
{
    pca_view shape = *view;
    shape.reader = nullptr;
    *(view->is_transposed ? &shape.input.cols : &shape.input.rows) = row_count;
    shape.input.stored = (int64_t)(get_density(view) * (double)row_count * (double)pca_count_cols(view));
    return shape;
}

/* Limits a buffer of `bytes` to a fraction of the memory limit. */
static double limit_buffer_bytes(const pca_context *context, double bytes)
{
    return context->memory_limit > 0 ? fmin(bytes, PCA_MAX_BUFFER_FRACTION * (double)context->memory_limit) : bytes;
}

/* A block that would fill half of the buffer is not copied. */
static pca_block_plan plan_concatenation(const pca_context *context, const pca_view *view, double result_elements)
{
    const int64_t rows = pca_count_rows(view), cols = pca_count_cols(view);
    const double element_size = (double)pca_get_element_size(view->input.type) + pca_is_sparse(view) * sizeof(int64_t);
    const double preferred_elements = fmax(PCA_BUFFER_ELEMENTS_PER_RESULT * result_elements, PCA_MIN_BUFFER_ELEMENTS);
    const double bytes = limit_buffer_bytes(context, fmin(preferred_elements * element_size, PCA_MAX_BUFFER_BYTES));
    const int64_t element_count = (int64_t)fmin(bytes / element_size, (double)rows * (double)cols);
    pca_block_plan plan = {.buffer_rows = pca_min(element_count / (pca_is_sparse(view) ? 2 : cols), rows),
                           .buffer_stored = pca_is_sparse(view) ? element_count : 0};
    const double stored_rows = pca_is_sparse(view) ? (double)element_count / fmax(get_density(view) * (double)cols, 1)
                                                   : (double)plan.buffer_rows;
    const int64_t buffered_rows = pca_min((int64_t)stored_rows, plan.buffer_rows),
                  block_rows = view->reader->block_size;
    plan.shape = make_block_shape(view, 2 * block_rows > buffered_rows ? block_rows : buffered_rows);
    plan.cost = (pca_cost){.cycles = view->reader->pass_cycles,
                           .bytes = pca_count_block_buffer_bytes(view, plan.buffer_rows, plan.buffer_stored)};
    return plan;
}

/* Each pass fills a dense buffer with the same rows of every block, so a larger buffer takes fewer passes. */
static pca_block_plan plan_transposition(const pca_context *context, const pca_view *view)
{
    const int32_t type = pca_is_sparse(view) ? PCA_F64 : view->input.type;
    const double rows = (double)pca_count_rows(view), cols = (double)pca_count_cols(view);
    const double row_bytes = cols * (double)pca_get_element_size(type);
    const double preferred_bytes = fmin(fmax(rows * row_bytes / PCA_TRANSPOSITION_PASSES, PCA_MIN_TRANSPOSITION_BYTES),
                                        PCA_MAX_TRANSPOSITION_BYTES);
    const int64_t max_rows = (int64_t)ceil(limit_buffer_bytes(context, preferred_bytes) / row_bytes);
    pca_block_plan plan = {.buffer_rows = pca_balance_block_size(pca_count_rows(view), max_rows, 1)};
    plan.shape = make_block_shape(view, plan.buffer_rows);
    plan.shape.input = pca_input_row_major(nullptr, type, plan.shape.input.rows, plan.shape.input.cols);
    plan.shape.input.weights = view->input.weights;
    plan.cost = (pca_cost){.cycles = ceil(rows / (double)plan.buffer_rows) * view->reader->pass_cycles + rows * cols,
                           .bytes = (double)plan.buffer_rows * row_bytes};
    return plan;
}

pca_block_plan pca_plan_blocks(const pca_context *context, const pca_view *view, double result_elements)
{
    pca_block_plan plan =
        pca_reads_rows(view) ? plan_concatenation(context, view, result_elements) : plan_transposition(context, view);
    plan.block_count = (double)pca_count_rows(view) / (double)pca_count_rows(&plan.shape);
    plan.cost.bytes += view->reader->block_bytes;
    return plan;
}

pca_cost pca_estimate_blocks_cost(const pca_block_plan *plan, pca_cost block_cost)
{
    pca_cost cost = pca_repeat_cost(block_cost, plan->block_count);
    cost.cycles += plan->cost.cycles;
    cost.bytes += plan->cost.bytes;
    return cost;
}

typedef struct block_pass {
    const pca_view *view;
    pca_row_block_fn *process;
    const void *state;
    pca_block_buffer buffer;
    pca_view pending; /* the last block that was read, if it is in neither the buffer nor the result */
    int64_t next_row; /* the first that has not been read */
} block_pass;

/* Column blocks are not read in the order in which errors are reported, so a later one may have an earlier row. */
static void find_first_nonfinite(pca_context *context, const pca_view *block)
{
    pca_error error;
    pca_context check = {.error = &error};
    if (!pca_check_finite(&check, block) && error.row < context->error->row) *context->error = error;
}

/* Corrects the position of a non-finite element, by checking the blocks that `pass` has not processed. */
static void refine_error_position(pca_context *context, const block_pass *pass)
{
    pca_error *error = context->error;
    if (context->status != PCA_ERR_NOT_FINITE || !error || !pass->view->is_transposed) return;
    if (pass->pending.input.rows > 0) find_first_nonfinite(context, &pass->pending);
    const pca_view view = pca_orient_to_blocks(pass->view);
    context->status = PCA_OK;
    for (int64_t start = pass->next_row; start < pca_count_rows(&view) && error->row > 0;) {
        PCA_ARENA_SCOPE(context);
        pca_view block;
        if (!read_block(context, &view, start, 1, &block)) return;
        find_first_nonfinite(context, &block);
        start += pca_count_rows(&block);
    }
    context->status = PCA_ERR_NOT_FINITE;
}

/* Processes the buffer's rows, which end at `end_row`. */
[[nodiscard]] static bool flush_buffer(pca_context *context, block_pass *pass, int64_t end_row)
{
    const int64_t first_row = end_row - pass->buffer.input.rows;
    if (first_row == end_row) return true;
    pca_record_path(PCA_PATH_CONCATENATED_BLOCKS);
    PCA_ARENA_SCOPE(context);
    const pca_view data = pca_take_rows(&pass->buffer, pass->view->is_transposed);
    const pca_view block = attach_block(pass->view, &data, first_row);
    return pass->process(context, pass->state, &block, first_row);
}

[[nodiscard]] static bool advance_pass(pca_context *context, block_pass *pass)
{
    const pca_block_buffer *buffer = &pass->buffer;
    const int64_t first_row = pass->next_row;
    if (!read_block(context, pass->view, first_row, buffer->max_rows / 2 + 1, &pass->pending)) return false;
    const pca_view block = pass->pending;
    const int64_t rows = pca_count_rows(&block), stored = block.input.stored;
    const bool is_last = first_row + rows == pca_count_rows(pass->view);
    const bool is_copied = 2 * rows <= buffer->max_rows && 2 * stored <= buffer->max_stored &&
                           !(is_last && buffer->input.rows == 0) && pca_is_path_enabled(PCA_PATH_CONCATENATED_BLOCKS);
    const bool fits =
        buffer->input.rows + rows <= buffer->max_rows && buffer->input.stored + stored <= buffer->max_stored;
    pass->next_row += rows;
    if (!(is_copied && fits) && !flush_buffer(context, pass, first_row)) return false;
    pass->pending = (pca_view){};
    if (!is_copied) return pass->process(context, pass->state, &block, first_row);
    return pca_buffer_rows(context, &pass->buffer, &block, 0) &&
           (!is_last || flush_buffer(context, pass, pass->next_row));
}

[[nodiscard]] static bool concatenate_blocks(pca_context *context, const pca_block_plan *plan, block_pass *pass)
{
    if (!pca_allocate_block_buffer(context, pass->view, plan->buffer_rows, plan->buffer_stored, &pass->buffer))
        return false;
    for (const pca_allocation *mark = pca_get_arena_mark(context); pass->next_row < pca_count_rows(pass->view);
         pca_reset_arena(context, mark))
        if (!advance_pass(context, pass)) return false;
    return true;
}

/* Fills `buffer` with the columns of every block from `first_col` on. */
[[nodiscard]] static bool copy_columns(pca_context *context, const pca_view *view, int64_t first_col,
                                       pca_block_buffer *buffer)
{
    while (buffer->input.rows < pca_count_rows(view)) {
        PCA_ARENA_SCOPE(context);
        pca_view block;
        if (!read_block(context, view, buffer->input.rows, 1, &block) ||
            !pca_buffer_rows(context, buffer, &block, first_col))
            return false;
    }
    return true;
}

[[nodiscard]] static bool transpose_blocks(pca_context *context, const pca_block_plan *plan, block_pass *pass)
{
    pca_record_path(PCA_PATH_TRANSPOSED_BLOCKS);
    const pca_view view = pca_orient_to_blocks(pass->view), shape = pca_transpose_view(plan->shape);
    if (!pca_allocate_block_buffer(context, &shape, pca_count_rows(&view), 0, &pass->buffer)) return false;
    for (int64_t first_row = 0; first_row < pca_count_rows(pass->view); first_row += plan->buffer_rows) {
        PCA_ARENA_SCOPE(context);
        pass->buffer.input.cols = pca_min(plan->buffer_rows, pca_count_rows(pass->view) - first_row);
        if (!copy_columns(context, &view, first_row, &pass->buffer)) return false;
        const pca_view data = pca_take_rows(&pass->buffer, view.is_transposed);
        const pca_view block = attach_block(pass->view, &data, first_row);
        if (!pass->process(context, pass->state, &block, first_row)) return false;
    }
    return true;
}

bool pca_for_each_block(pca_context *context, const pca_view *view, double result_elements, pca_row_block_fn *process,
                        const void *state)
{
    PCA_ARENA_SCOPE(context);
    const pca_block_plan plan = pca_plan_blocks(context, view, result_elements);
    block_pass pass = {view, process, .state = state};
    if ((pca_reads_rows(view) ? concatenate_blocks : transpose_blocks)(context, &plan, &pass)) return true;
    refine_error_position(context, &pass);
    return false;
}
