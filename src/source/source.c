/* source.c: selects the source of a view, and defines the source that reads memory in place. */
#include "source/source.h"

static bool process_whole_view(pca_context *context, const pca_view *view, pca_row_block_fn *process, const void *state)
{
    PCA_ARENA_SCOPE(context);
    return process(context, state, view, 0);
}

static pca_cost estimate_memory_cost(const pca_view *, pca_cost process_cost, double)
{
    return process_cost;
}

static pca_view make_memory_shape(const pca_view *view)
{
    return *view;
}

static const pca_row_source *select_source(const pca_view *view)
{
    static const pca_row_source memory_source = {process_whole_view, estimate_memory_cost, make_memory_shape};
    return pca_is_sparse(view) && !pca_is_row_major(view) ? &pca_sparse_transpose_source : &memory_source;
}

bool pca_for_each_row_block(pca_context *context, const pca_view *view, pca_row_block_fn *process, const void *state)
{
    return select_source(view)->for_each_block(context, view, process, state);
}

pca_cost pca_estimate_row_blocks_cost(const pca_view *view, pca_cost process_cost, double partial_result_elements)
{
    return select_source(view)->estimate_cost(view, process_cost, partial_result_elements);
}

pca_view pca_make_row_blocks_shape(const pca_view *view)
{
    return select_source(view)->make_shape(view);
}
