/* blockwise.h: the engine for views that have a block reader. It runs another engine on each block.
 *
 * It passes any other view through. It does not sample a view that has a reader, nor fuse its moments: for one pass,
 * see pca_summarize_view(). */
#pragma once

#include "engine/engine.h"
#include "source/block_reduction.h"

/* Replaces context->engine by a blockwise engine around it, which lasts as long as the current arena scope. */
[[nodiscard]] bool pca_use_blockwise_engine(pca_context *context);

/* Merges the result of PCA_COMPUTE_R_FACTOR for other rows into `destination`, or adds that of any other `operation`.
 */
[[nodiscard]] bool pca_merge_results(pca_context *context, pca_operation operation, const pca_matrix *destination,
                                     const pca_matrix *source);

/* Allocates `scores` and computes XV in f64, in one pass, for a view whose reader delivers its columns. */
[[nodiscard]] bool pca_sum_column_block_scores(pca_context *context, const pca_view *x, const pca_matrix *v,
                                               pca_matrix *scores);
