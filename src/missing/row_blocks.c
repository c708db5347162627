/* row_blocks.c: combines a view's reader with the transposition of its sparse blocks. */
#include "missing/row_blocks.h"

typedef struct block_consumer {
    pca_row_block_fn *process;
    const void *state;
    int64_t first_row; /* of the reader's current block */
} block_consumer;

static bool process_row_major_block(pca_context *context, const void *state, const pca_view *block, int64_t first_row)
{
    const block_consumer *consumer = state;
    pca_view rows = *block;
    rows.first_sample += first_row;
    return consumer->process(context, consumer->state, &rows, consumer->first_row + first_row);
}

static bool process_block(pca_context *context, const void *state, const pca_view *block, int64_t first_row)
{
    block_consumer consumer = *(const block_consumer *)state;
    consumer.first_row = first_row;
    return pca_for_each_row_block(context, block, process_row_major_block, &consumer);
}

bool pca_for_each_whole_row_block(pca_context *context, const pca_view *x, double result_elements,
                                  pca_row_block_fn *process, const void *state)
{
    const block_consumer consumer = {process, .state = state};
    return x->reader ? pca_for_each_block(context, x, result_elements, process_block, &consumer)
                     : process_block(context, &consumer, x, 0);
}
