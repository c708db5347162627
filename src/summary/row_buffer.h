/* row_buffer.h: rows that are kept as f64, with their weights, until they are summarized. */
#pragma once

#include "source/view.h"

/* Every weight is positive, and every element is at most PCA_MAX_MOMENT in magnitude. */
typedef struct pca_row_buffer {
    pca_matrix matrix; /* `rows` counts the buffered rows */
    double *weights;
    int64_t capacity;
} pca_row_buffer;

/* An empty buffer in pca_count_buffer_elements() `zeros`. */
double pca_count_buffer_elements(int64_t capacity, int64_t d);
pca_row_buffer pca_make_row_buffer(double *zeros, int64_t capacity, int64_t d);

/* Consumes the rows of a full buffer, and leaves `buffer` empty. */
typedef bool pca_flush_fn(pca_context *context, void *state, pca_row_buffer *buffer);

/* Appends the rows of `batch` that have a positive weight. `flush` may be NULL if they all fit. A failure can leave
 * some of them appended, but changes none of the earlier rows. */
[[nodiscard]] bool pca_append_rows(pca_context *context, const pca_view *batch, pca_row_buffer *buffer,
                                   pca_flush_fn *flush, void *state);

/* A view of the buffered rows, which is weighted unless every weight is 1. */
[[nodiscard]] bool pca_open_buffer_view(pca_context *context, const pca_row_buffer *buffer, pca_view *view);
