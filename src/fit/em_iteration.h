/* em_iteration.h: iterates EM to a maximum of the likelihood. */
#pragma once

#include "base/options.h"
#include "fit/em_step.h"

/* Replaces the initial `parameters` by the converged ones, or fails with PCA_ERR_CONVERGENCE. */
[[nodiscard]] bool pca_run_em(pca_context *context, const pca_options *options, const pca_em_problem *problem,
                              double *parameters);
