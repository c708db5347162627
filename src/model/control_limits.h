/* control_limits.h: control limits for new Gaussian rows under a model's first `count` components. */
#pragma once

#include "model/model.h"

[[nodiscard]] bool pca_compute_t2_limit(pca_context *context, const pca_model *model, int64_t count, double confidence,
                                        double *limit);
[[nodiscard]] bool pca_compute_q_limit(pca_context *context, const pca_model *model, int64_t count, double confidence,
                                       double *limit);
