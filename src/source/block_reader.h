/* block_reader.h: views whose elements are not in memory, and are read one block at a time.
 *
 * Such a view has a `reader`. Its `input` has the weights, sizes, type and format of the whole matrix, the strides of a
 * typical block and an estimate of `stored`, but no data. Only the functions below and the blockwise engine read it. */
#pragma once

#include "source/source.h"

struct pca_block_reader {
    /* Sets block->input and block->pattern to a validated block of one or more whole rows, or columns, from index
     * `start` on. It has no weights, and lasts until the next call; so does any memory that this allocates from the
     * arena. A pass runs in order from `start` = 0. Any size is correct, but a block below `preferred_size` may be
     * copied. */
    bool (*read)(pca_context *context, void *state, int64_t start, int64_t preferred_size, pca_view *block);
    void *state;
    bool reads_columns;
    bool is_external;   /* a pass is I/O, so the planner makes few of them */
    int64_t block_size; /* the rows or columns in a typical block */
    double pass_cycles; /* to read every block once */
    double block_bytes; /* that `read` allocates */
};

/* Whether the reader's blocks are whole rows of `view`, after any transposition. */
static inline bool pca_reads_rows(const pca_view *view)
{
    return view->reader->reads_columns == view->is_transposed;
}

/* Returns `view`, transposed if necessary so that the reader's blocks are its rows. */
static inline pca_view pca_orient_to_blocks(const pca_view *view)
{
    return pca_reads_rows(view) ? *view : pca_transpose_view(*view);
}

/* Calls `process` on consecutive row blocks of a `view` that has a reader, and frees what it allocates after each call.
 * A block is in memory, and has its slice of the weights and the standardization, but the weight sums of all of `view`.
 *
 * `result_elements` is the size of what `process` initializes or merges for each block: small blocks are concatenated
 * until that cost is amortized. This takes one pass if pca_reads_rows(), and otherwise one pass for each row block.
 * If `process` reports a non-finite element, the error is that of the first one in the whole matrix. */
[[nodiscard]] bool pca_for_each_block(pca_context *context, const pca_view *view, double result_elements,
                                      pca_row_block_fn *process, const void *state);

/* Gives a block its own sample count and weight sums, as its moments need. */
[[nodiscard]] bool pca_detach_weights(pca_context *context, pca_view *block);

/* How pca_for_each_block() divides a view. */
typedef struct pca_block_plan {
    pca_view shape;      /* of a typical block, for cost estimates only */
    double block_count;  /* of that shape */
    int64_t buffer_rows; /* the capacity of the buffer that blocks are copied to */
    int64_t buffer_stored;
    pca_cost cost; /* of reading and copying */
} pca_block_plan;

pca_block_plan pca_plan_blocks(const pca_context *context, const pca_view *view, double result_elements);

/* The cost of pca_for_each_block(), where `block_cost` is that of `process` on plan->shape. */
pca_cost pca_estimate_blocks_cost(const pca_block_plan *plan, pca_cost block_cost);
