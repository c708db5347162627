/* block_reduction.c: merges blocks into groups, and groups into the result. The first group is the result itself. */
#include "source/block_reduction.h"

#include "base/tuning.h"

enum : uint8_t { RESULT, GROUP, BLOCK };

constexpr int64_t MIN_GROUP_SIZE = 32;

typedef struct reduction_state {
    const pca_block_reduction *reduction;
    int64_t row_count;
    int64_t group_index, group_size;
} reduction_state;

/* `state` points to the address of the reduction_state. */
static bool add_block(pca_context *context, const void *state, const pca_view *block, int64_t first_row)
{
    reduction_state *s = *(reduction_state *const *)state;
    const pca_block_reduction *reduction = s->reduction;
    void *group = reduction->terms[s->group_index == 0 ? RESULT : GROUP];
    void *term = s->group_size++ == 0 ? group : reduction->terms[BLOCK];
    if (!reduction->compute(context, reduction->state, block, first_row, term) ||
        (term != group && !reduction->merge(context, reduction->state, group, term)))
        return false;
    if (s->group_size < MIN_GROUP_SIZE + s->group_index && first_row + pca_count_rows(block) < s->row_count)
        return true;
    s->group_size = 0;
    return s->group_index++ == 0 || reduction->merge(context, reduction->state, reduction->terms[RESULT], group);
}

bool pca_reduce_blocks(pca_context *context, const pca_view *view, const pca_block_reduction *reduction)
{
    reduction_state *state = &(reduction_state){reduction, .row_count = pca_count_rows(view)};
    return pca_for_each_block(context, view, reduction->term_elements, add_block, (const void *)&state);
}

pca_cost pca_estimate_reduction_cost(const pca_block_plan *plan, pca_cost block_cost, double term_elements)
{
    block_cost.cycles += PCA_BLOCK_MERGE_CYCLES * term_elements;
    return pca_add_live_elements(pca_estimate_blocks_cost(plan, block_cost), (PCA_REDUCTION_TERMS - 1) * term_elements);
}
