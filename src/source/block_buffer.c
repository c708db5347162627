/* block_buffer.c: concatenates dense and sparse blocks, in their own element type. */
#include "source/block_buffer.h"

#include "kernels/element_access.h"
#include "source/source.h"

static pca_input transpose_input(const pca_input *x, bool is_transposed)
{
    if (!is_transposed) return *x;
    pca_input transposed = *x;
    transposed.rows = x->cols;
    transposed.cols = x->rows;
    transposed.row_stride = x->col_stride;
    transposed.col_stride = x->row_stride;
    if (x->format != PCA_DENSE) transposed.format = x->format == PCA_CSR ? PCA_CSC : PCA_CSR;
    return transposed;
}

static int32_t select_index_type(const pca_view *shape)
{
    return pca_count_cols(shape) <= INT32_MAX ? PCA_I32 : PCA_I64;
}

double pca_count_block_buffer_bytes(const pca_view *shape, int64_t max_rows, int64_t max_stored)
{
    const double value_size = (double)pca_get_element_size(shape->input.type);
    if (!pca_is_sparse(shape)) return (double)max_rows * (double)pca_count_cols(shape) * value_size;
    return (double)max_stored * (value_size + (double)pca_get_element_size(select_index_type(shape))) +
           (double)(max_rows + 1) * sizeof(int64_t);
}

bool pca_allocate_block_buffer(pca_context *context, const pca_view *shape, int64_t max_rows, int64_t max_stored,
                               pca_block_buffer *buffer)
{
    const int32_t type = shape->input.type, index_type = select_index_type(shape);
    const int64_t cols = pca_count_cols(shape), value_size = pca_get_element_size(type);
    *buffer = (pca_block_buffer){.max_rows = max_rows, .max_stored = max_stored};
    if (!pca_is_sparse(shape)) {
        buffer->input = pca_input_row_major(pca_allocate(context, max_rows, cols * value_size), type, 0, cols);
        return buffer->input.values != nullptr;
    }
    int64_t *offsets = pca_allocate(context, max_rows + 1, sizeof *offsets);
    void *indices = offsets ? pca_allocate(context, max_stored, pca_get_element_size(index_type)) : nullptr;
    void *values = indices ? pca_allocate(context, max_stored, value_size) : nullptr;
    if (!values) return false;
    offsets[0] = 0;
    buffer->input = pca_input_csr(values, type, 0, cols, offsets, indices, index_type, 0);
    buffer->input.offset_type = PCA_I64;
    return true;
}

static char *get_element_address(const pca_input *x, int64_t row, int64_t col)
{
    return (char *)x->values + (row * x->row_stride + col * x->col_stride) * pca_get_element_size(x->type);
}

/* The rows of `destination` are contiguous, and it gives the size. */
static void copy_dense_rows(const pca_input *source, const pca_input *destination)
{
    const int64_t cols = destination->cols, step = source->col_stride;
    for (int64_t i = 0; i < destination->rows; i++) {
        const void *input = get_element_address(source, i, 0);
        void *output = get_element_address(destination, i, 0);
        if (step == 1) {
            memcpy(output, input, (size_t)(cols * pca_get_element_size(source->type)));
            continue;
        }
#define COPY_ROW(element)                                                                                              \
    for (int64_t j = 0; j < cols; j++) ((element *)output)[j] = ((const element *)input)[j * step]
        PCA_FOR_TYPE(source->type, COPY_ROW)
#undef COPY_ROW
    }
}

/* Duplicates add up in storage order, as they do everywhere else. */
static void densify_rows(const pca_input *source, int64_t first_col, const pca_input *destination)
{
    const bool is_csr = source->format == PCA_CSR;
    double *values = (double *)destination->values;
    memset(values, 0, (size_t)(destination->rows * destination->cols) * sizeof *values);
    for (int64_t line = is_csr ? 0 : first_col; line < (is_csr ? source->rows : first_col + destination->cols); line++)
        for (int64_t k = pca_get_line_start(source, line), end = pca_get_line_start(source, line + 1); k < end; k++) {
            const int64_t index = pca_get_index(source, k), col = (is_csr ? index : line) - first_col;
            if (col >= 0 && col < destination->cols)
                values[(is_csr ? line : index) * destination->cols + col] += pca_get_value(source, k);
        }
}

static void append_dense_rows(pca_block_buffer *buffer, const pca_view *block, int64_t first_col)
{
    pca_input *rows = &buffer->input, source = transpose_input(&block->input, block->is_transposed);
    /* The first block selects the storage order, so that the copies are of contiguous elements. */
    const bool is_column_major = !pca_is_sparse(block) && !pca_is_row_major(block) && source.rows >= PCA_PAD;
    if (rows->rows == 0) {
        rows->row_stride = is_column_major ? 1 : rows->cols;
        rows->col_stride = is_column_major ? buffer->max_rows : 1;
    }
    pca_input destination = *rows;
    destination.values = get_element_address(rows, rows->rows, 0);
    destination.rows = source.rows;
    rows->rows += source.rows;
    if (pca_is_sparse(block)) {
        densify_rows(&source, first_col, &destination);
        return;
    }
    source.values = get_element_address(&source, 0, first_col);
    source = transpose_input(&source, rows->col_stride != 1);
    destination = transpose_input(&destination, rows->col_stride != 1);
    copy_dense_rows(&source, &destination);
}

/* `state` points to the address of the buffer. */
static bool append_sparse_rows(pca_context *, const void *state, const pca_view *block, int64_t)
{
    pca_block_buffer *buffer = *(pca_block_buffer *const *)state;
    pca_input *rows = &buffer->input;
    const pca_input source = block->input;
    const int64_t start = rows->stored, value_size = pca_get_element_size(rows->type);
    for (int64_t line = 1; line <= pca_get_major_size(&source); line++)
        ((int64_t *)rows->offsets)[++rows->rows] = start + pca_get_line_start(&source, line);
    if (source.stored == 0) return true;
    memcpy((char *)rows->values + start * value_size, source.values, (size_t)(source.stored * value_size));
    void *indices = (void *)rows->indices;
#define COPY_INDICES(element)                                                                                          \
    for (int64_t k = 0; k < source.stored; k++) ((element *)indices)[start + k] = (element)pca_get_index(&source, k)
    PCA_FOR_INDEX_TYPE(rows->index_type, COPY_INDICES)
#undef COPY_INDICES
    rows->stored += source.stored;
    buffer->pattern.max_line_length = pca_max(buffer->pattern.max_line_length, block->pattern.max_line_length);
    buffer->pattern.is_non_canonical |= block->pattern.is_non_canonical;
    return true;
}

bool pca_buffer_rows(pca_context *context, pca_block_buffer *buffer, const pca_view *block, int64_t first_col)
{
    if (buffer->input.format != PCA_DENSE)
        return pca_for_each_row_block(context, block, append_sparse_rows, (const void *)&buffer);
    append_dense_rows(buffer, block, first_col);
    return true;
}

pca_view pca_take_rows(pca_block_buffer *buffer, bool is_transposed)
{
    const pca_input input = transpose_input(&buffer->input, is_transposed);
    pca_view rows = pca_make_view(&input, "a buffer");
    rows.pattern = buffer->pattern;
    buffer->input.rows = buffer->input.stored = 0;
    buffer->pattern = (pca_pattern){};
    return rows;
}
