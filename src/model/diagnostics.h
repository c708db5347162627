/* diagnostics.h: Hotelling's T^2, the Q residual and the log density of rows under a model. */
#pragma once

#include "model/model.h"

/* Each is an array with one element per row, or nullptr. */
typedef struct pca_diagnostic_outputs {
    double *t2, *q, *log_density;
} pca_diagnostic_outputs;

/* `x` is validated, and has at least one row. */
[[nodiscard]] bool pca_compute_diagnostics(pca_context *context, const pca_model *model, pca_view x,
                                           const pca_diagnostic_outputs *outputs);

/* Fails with PCA_ERR_SINGULAR if the covariance matrix of `model` is singular. */
[[nodiscard]] bool pca_check_density(pca_context *context, const pca_model *model);
