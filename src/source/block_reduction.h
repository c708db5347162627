/* block_reduction.h: merges the results of all the row blocks of a view that has a reader. */
#pragma once

#include "source/block_reader.h"

constexpr int PCA_REDUCTION_TERMS = 3;

typedef struct pca_block_reduction {
    void *terms[PCA_REDUCTION_TERMS]; /* the result, and two more of the same type as workspace */
    double term_elements;             /* the `result_elements` of pca_for_each_block() */
    bool (*compute)(pca_context *context, const void *state, const pca_view *block, int64_t first_row, void *term);
    bool (*merge)(pca_context *context, const void *state, void *destination, void *source); /* may change `source` */
    const void *state;
} pca_block_reduction;

/* Merges in two levels, so that the rounding error of N blocks is that of about sqrt(N) merges. */
[[nodiscard]] bool pca_reduce_blocks(pca_context *context, const pca_view *view, const pca_block_reduction *reduction);

/* The cost of that, where `block_cost` is that of `compute` on plan->shape. It includes the workspace terms. */
pca_cost pca_estimate_reduction_cost(const pca_block_plan *plan, pca_cost block_cost, double term_elements);
