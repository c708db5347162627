/* transform.h: maps rows to scores, and back. Every view and output is validated, and has at least one row. */
#pragma once

#include "model/model.h"

[[nodiscard]] bool pca_compute_scores(pca_context *context, const pca_model *model, pca_view x,
                                      const pca_output *scores);
[[nodiscard]] bool pca_reconstruct_rows(pca_context *context, const pca_model *model, pca_view scores,
                                        const pca_output *x);

/* Sets PCA_ERR_NOT_FINITE for the first non-finite element of `input` or, if it has none, for overflow. Returns false.
 */
[[nodiscard]] bool pca_report_nonfinite_result(pca_context *context, const pca_view *input, int32_t result_type);
[[nodiscard]] bool pca_report_overflow(pca_context *context, const pca_view *input, int32_t result_type);
