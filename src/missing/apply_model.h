/* apply_model.h: scores, distances and densities of rows, under the missing policy of a model. */
#pragma once

#include "model/diagnostics.h"

/* As pca_compute_scores(), for a view that may have a reader. */
[[nodiscard]] bool pca_score_with_policy(pca_context *context, const pca_model *model, pca_view x,
                                         const pca_output *scores);

/* As pca_compute_diagnostics(). `outputs` has either the density or distances. */
[[nodiscard]] bool pca_diagnose_with_policy(pca_context *context, const pca_model *model, pca_view x,
                                            const pca_diagnostic_outputs *outputs);
