/* summarize_blocks.c: summarizes a view that has a reader, by merging the summaries of its row blocks. */
#include "source/block_reduction.h"
#include "summary/summary.h"

static bool summarize_block(pca_context *context, const void *state, const pca_view *block, int64_t, void *term)
{
    pca_summary *summary = term;
    pca_arithmetic arithmetic = *(const pca_arithmetic *)state;
    pca_view rows = *block;
    summary->moments.sample_count = 0;
    summary->moments.weight_sum = 0;
    return pca_detach_weights(context, &rows) &&
           (rows.sample_count == 0 || pca_summarize_view(context, &rows, &arithmetic, summary));
}

static bool merge_summaries(pca_context *context, const void *, void *destination, void *source)
{
    void *scratch = pca_allocate_merge_scratch(context, destination);
    if (scratch) pca_merge_summary(destination, source, scratch);
    return scratch != nullptr;
}

bool pca_summarize_blocks(pca_context *context, const pca_view *view, pca_arithmetic arithmetic, pca_summary *summary)
{
    PCA_ARENA_SCOPE(context);
    const int64_t d = view->input.cols;
    pca_summary group, block;
    const pca_block_reduction reduction = {
        {summary, &group, &block}, pca_count_summary_elements(d), summarize_block, merge_summaries, &arithmetic};
    return pca_allocate_uninitialized_summary(context, summary->kind, d, &group) &&
           pca_allocate_uninitialized_summary(context, summary->kind, d, &block) &&
           pca_reduce_blocks(context, view, &reduction) && pca_check_moments(context, view, &summary->moments);
}

pca_cost pca_estimate_block_summary_cost(pca_context *context, const pca_view *view, pca_summary_kind kind,
                                         pca_compute_type compute_type)
{
    const double element_count = pca_count_summary_elements(view->input.cols);
    const pca_block_plan plan = pca_plan_blocks(context, view, element_count);
    return pca_estimate_reduction_cost(&plan, pca_estimate_summary_cost(context, &plan.shape, kind, compute_type),
                                       element_count);
}
