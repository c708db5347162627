/* callback.c: calls a pca_source for each block, and validates the block on every pass. */
#include "source/callback.h"

#include "base/tuning.h"

#include <stdarg.h>
#include <stdio.h>

bool pca_check_source(pca_context *context, const pca_source *source)
{
    if (!pca_check_not_null(context, source, "source")) return false;
    if (!source->read_block) return PCA_FAIL(context, PCA_ERR_ARGUMENT, "source.read_block is NULL");
    if (source->block_axis != PCA_ROW_BLOCKS && source->block_axis != PCA_COLUMN_BLOCKS)
        return PCA_FAIL(context, PCA_ERR_ARGUMENT, "source.block_axis is %d, not PCA_ROW_BLOCKS or PCA_COLUMN_BLOCKS",
                        source->block_axis);
    if (source->reserved0 || source->reserved[0] || source->reserved[1] || source->reserved[2] || source->reserved[3])
        return PCA_FAIL(context, PCA_ERR_ARGUMENT, "source.reserved0 and source.reserved must be 0");
    /* The format is not known yet, and a sparse matrix has the weaker limit on its sizes. */
    const pca_input sizes = pca_input_csr(nullptr, PCA_F64, source->rows, source->cols, nullptr, nullptr, PCA_I64, 0);
    return pca_check_sizes(context, &sizes, "source");
}

static const char *get_axis_name(bool is_column)
{
    return is_column ? "column" : "row";
}

/* Records an error in the block that begins at `start`, and returns false. */
[[gnu::format(printf, 5, 6)]] static bool report_block_error(pca_context *context, const pca_callback_reader *reader,
                                                             int64_t start, pca_status status, const char *format, ...)
{
    const bool is_column = reader->reader.reads_columns;
    char cause[sizeof context->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return PCA_FAIL_AT(context, status, is_column ? -1 : start, is_column ? start : -1,
                       "the source's block at %s %" PRId64 " %s", get_axis_name(is_column), start, cause);
}

[[nodiscard]] static bool check_block_sizes(pca_context *context, const pca_callback_reader *reader, int64_t start,
                                            const pca_input *block)
{
    const pca_source *source = &reader->source;
    const bool is_column = reader->reader.reads_columns;
    const int64_t size = is_column ? block->cols : block->rows, end = is_column ? source->cols : source->rows;
    const int64_t length = is_column ? block->rows : block->cols,
                  whole_length = is_column ? source->rows : source->cols;
    if (size < 1)
        return report_block_error(context, reader, start, PCA_ERR_SHAPE, "has %" PRId64 " %ss, but needs at least 1",
                                  size, get_axis_name(is_column));
    if (size > end - start)
        return report_block_error(context, reader, start, PCA_ERR_SHAPE,
                                  "has %" PRId64 " %ss, but only %" PRId64 " of the source's %" PRId64 " remain", size,
                                  get_axis_name(is_column), end - start, end);
    return length == whole_length ||
           report_block_error(context, reader, start, PCA_ERR_SHAPE, "has %" PRId64 " %ss, but the source has %" PRId64,
                              length, get_axis_name(!is_column), whole_length);
}

[[nodiscard]] static bool check_block_fields(pca_context *context, const pca_callback_reader *reader, int64_t start,
                                             const pca_input *block)
{
    const pca_input *first = reader->first_block.input.rows > 0 ? &reader->first_block.input : block;
    if (block->type != first->type)
        return report_block_error(context, reader, start, PCA_ERR_ARGUMENT, "has type %d, but the first had type %d",
                                  block->type, first->type);
    if (block->format != first->format)
        return report_block_error(context, reader, start, PCA_ERR_ARGUMENT,
                                  "has format %d, but the first had format %d", block->format, first->format);
    return !block->weights ||
           report_block_error(context, reader, start, PCA_ERR_ARGUMENT, "has weights, which belong in source.weights");
}

/* Adds the block's position to the error that the validation of `block` recorded. */
static bool relocate_error(pca_context *context, const pca_callback_reader *reader, int64_t start)
{
    const pca_status status = context->status;
    if (!context->error || status == PCA_ERR_MEMORY || status == PCA_ERR_CANCELLED) return false;
    const pca_error cause = *context->error;
    const bool is_column = reader->reader.reads_columns;
    const int64_t index = is_column ? cause.col : cause.row;
    char position[64] = "";
    if (index >= 0) snprintf(position, sizeof position, " in %s %" PRId64, get_axis_name(is_column), start + index);
    context->status = PCA_OK;
    report_block_error(context, reader, start, status, "is invalid%s: %s", position, cause.message);
    context->error->row = is_column ? cause.row : start + pca_max(index, 0);
    context->error->col = is_column ? start + pca_max(index, 0) : cause.col;
    return false;
}

static bool read_block(pca_context *context, void *state, int64_t start, int64_t, pca_view *view)
{
    pca_callback_reader *reader = state;
    if (reader->holds_first_block) {
        reader->holds_first_block = false;
        *view = reader->first_block;
        return true;
    }
    pca_input block = {};
    const int result = reader->source.read_block(start, &block, reader->source.user);
    if (result != 0)
        return report_block_error(context, reader, start, PCA_ERR_IO, "could not be read: read_block returned %d",
                                  result);
    if (!check_block_sizes(context, reader, start, &block) || !check_block_fields(context, reader, start, &block))
        return false;
    return (pca_open_view(context, &block, "block", view) &&
            (!reader->scores || pca_check_disjoint(context, reader->scores, "scores", &block))) ||
           relocate_error(context, reader, start);
}

/* Extrapolates the first block to the whole matrix. */
static pca_input make_whole_shape(const pca_callback_reader *reader)
{
    const pca_input *block = &reader->first_block.input;
    const int64_t rows = reader->source.rows, cols = reader->source.cols;
    if (block->format == PCA_DENSE)
        return (pca_is_row_major(&reader->first_block) && block->cols > 1 ? pca_input_row_major : pca_input_col_major)(
            nullptr, block->type, rows, cols);
    const double stored =
        (double)block->stored * ((double)rows / (double)block->rows * (double)cols / (double)block->cols);
    pca_input shape = pca_input_csr(nullptr, block->type, rows, cols, nullptr, nullptr, block->index_type,
                                    (int64_t)fmin(stored, 0x1p52));
    shape.format = block->format;
    return shape;
}

bool pca_open_source(pca_context *context, const pca_source *source, const pca_output *scores,
                     pca_callback_reader *reader, pca_view *view)
{
    const bool reads_columns = source->block_axis == PCA_COLUMN_BLOCKS;
    *reader = (pca_callback_reader){
        {read_block, reader, .reads_columns = reads_columns, .is_external = true}, *source, .scores = scores};
    pca_input shape = pca_input_row_major(nullptr, PCA_F64, source->rows, source->cols);
    *view = pca_make_view(&shape, "source");
    if (source->rows == 0 || source->cols == 0) return true;
    if (!read_block(context, reader, 0, 1, &reader->first_block)) return false;
    shape = make_whole_shape(reader);
    if (!pca_check_sizes(context, &shape, "source")) return false;
    reader->holds_first_block = true;
    reader->reader.block_size = reads_columns ? reader->first_block.input.cols : reader->first_block.input.rows;
    reader->reader.pass_cycles = PCA_SOURCE_BYTE_CYCLES * pca_count_input_bytes(&shape);
    *view = pca_make_view(&shape, "source");
    view->reader = &reader->reader;
    return true;
}
