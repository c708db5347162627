/* row_buffer.c: validates the rows of a batch, and copies them to a buffer. */
#include "summary/row_buffer.h"

#include "cpu/pack_view.h"
#include "source/source.h"
#include "summary/summary.h"

double pca_count_buffer_elements(int64_t capacity, int64_t d)
{
    return pca_count_matrix_elements(capacity, d) + (double)pca_pad_size(capacity);
}

pca_row_buffer pca_make_row_buffer(double *zeros, int64_t capacity, int64_t d)
{
    return (pca_row_buffer){{zeros + pca_pad_size(capacity), 0, d, pca_get_matrix_stride(d)}, zeros, capacity};
}

typedef struct append_state {
    const pca_view *batch;
    pca_row_buffer *buffer;
    pca_flush_fn *flush;
    void *flush_state;
} append_state;

/* `rows` is a copy of some rows of `batch`. */
[[nodiscard]] static bool check_range(pca_context *context, const pca_view *batch, const pca_matrix *rows)
{
    if (isfinite(pca_dot(rows->data, rows->data, rows->rows * rows->stride))) return true;
    for (int64_t i = 0; i < rows->rows; i++)
        for (int64_t j = 0; j < rows->cols; j++)
            if (!(fabs(pca_get_row(rows, i)[j]) <= PCA_MAX_MOMENT))
                return pca_check_finite(context, batch) && pca_report_large_column(context, j);
    return true;
}

/* Copies each run of consecutive rows of positive weight. */
static bool append_row_block(pca_context *context, const void *state, const pca_view *row_block, int64_t first_row)
{
    const append_state *append = state;
    pca_row_buffer *buffer = append->buffer;
    const double *weights = append->batch->input.weights ? append->batch->input.weights + first_row : nullptr;
    const int64_t end = pca_count_rows(row_block);
    for (int64_t row = 0, count; row < end; row += pca_max(count, 1)) {
        count = 0;
        if (weights && weights[row] == 0) continue;
        if (buffer->matrix.rows == buffer->capacity && !append->flush(context, append->flush_state, buffer))
            return false;
        const int64_t start = buffer->matrix.rows, max_count = pca_min(end - row, buffer->capacity - start);
        for (; count < max_count && (!weights || weights[row + count] > 0); count++)
            buffer->weights[start + count] = weights ? weights[row + count] : 1;
        const pca_matrix rows = pca_get_submatrix(&buffer->matrix, start, 0, count, buffer->matrix.cols);
        const pca_panels panels = pca_make_matrix_panels(&rows);
        pca_pack_view(row_block, pca_get_kernels(PCA_COMPUTE_F64), row, 0, &panels);
        if (!check_range(context, append->batch, &rows)) return false;
        buffer->matrix.rows += count;
    }
    return true;
}

bool pca_append_rows(pca_context *context, const pca_view *batch, pca_row_buffer *buffer, pca_flush_fn *flush,
                     void *state)
{
    pca_view unweighted = *batch;
    unweighted.input.weights = nullptr;
    return pca_for_each_row_block(context, &unweighted, append_row_block, &(append_state){batch, buffer, flush, state});
}

bool pca_open_buffer_view(pca_context *context, const pca_row_buffer *buffer, pca_view *view)
{
    *view = pca_make_matrix_view(&buffer->matrix);
    bool is_weighted = false;
    for (int64_t i = 0; i < buffer->matrix.rows; i++) is_weighted |= buffer->weights[i] != 1;
    return pca_set_weights(context, is_weighted ? buffer->weights : nullptr, view);
}
