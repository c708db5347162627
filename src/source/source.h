/* source.h: the interface that delivers the rows of a view as row-major blocks.
 *
 * A dense view is one block, in any layout, because the packer transposes it. So is a row-major sparse view. */
#pragma once

#include "source/view.h"

/* `row_block` holds the view's rows from `first_row` on, with their weights and standardization. */
typedef bool pca_row_block_fn(pca_context *context, const void *state, const pca_view *row_block, int64_t first_row);

/* One way to read a view. The members implement the three functions below. */
typedef struct pca_row_source {
    bool (*for_each_block)(pca_context *context, const pca_view *view, pca_row_block_fn *process, const void *state);
    pca_cost (*estimate_cost)(const pca_view *view, pca_cost process_cost, double partial_result_elements);
    pca_view (*make_shape)(const pca_view *view);
} pca_row_source;

/* Converts a column-major sparse view between CSR and CSC, a few MiB at a time. */
extern const pca_row_source pca_sparse_transpose_source;

/* Calls `process` on each block, in row order, and frees what it allocates after each call. */
[[nodiscard]] bool pca_for_each_row_block(pca_context *context, const pca_view *view, pca_row_block_fn *process,
                                          const void *state);

/* Adds the cost of producing the blocks to `process_cost`, the cost of processing all of them. Each block after the
 * first needs `partial_result_elements` more f64 elements. */
pca_cost pca_estimate_row_blocks_cost(const pca_view *view, pca_cost process_cost, double partial_result_elements);

/* Returns a view with the sizes and format of the concatenated blocks, for cost estimates only. */
pca_view pca_make_row_blocks_shape(const pca_view *view);
