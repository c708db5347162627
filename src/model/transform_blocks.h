/* transform_blocks.h: maps the rows of a view that has a reader to scores, in one pass. */
#pragma once

#include "model/model.h"

/* As pca_compute_scores(). */
[[nodiscard]] bool pca_compute_block_scores(pca_context *context, const pca_model *model, pca_view x,
                                            const pca_output *scores);
