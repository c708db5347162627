/* block_buffer.h: a buffer that concatenates the rows of several views. */
#pragma once

#include "source/view.h"

typedef struct pca_block_buffer {
    pca_input input; /* the rows appended so far: dense or CSR */
    pca_pattern pattern;
    int64_t max_rows, max_stored;
} pca_block_buffer;

/* Both take the type, the column count and the choice of dense or sparse from `shape`. */
[[nodiscard]] bool pca_allocate_block_buffer(pca_context *context, const pca_view *shape, int64_t max_rows,
                                             int64_t max_stored, pca_block_buffer *buffer);
double pca_count_block_buffer_bytes(const pca_view *shape, int64_t max_rows, int64_t max_stored);

/* Appends the stored elements of `block`, which must fit, from its column `first_col` on. A sparse buffer takes whole
 * sparse rows. A dense buffer takes its own type, or any sparse block if that type is f64. */
[[nodiscard]] bool pca_buffer_rows(pca_context *context, pca_block_buffer *buffer, const pca_view *block,
                                   int64_t first_col);

/* Returns the buffer's rows as a view whose input is transposed if `is_transposed`, and empties the buffer. */
pca_view pca_take_rows(pca_block_buffer *buffer, bool is_transposed);
