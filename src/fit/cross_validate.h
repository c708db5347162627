/* cross_validate.h: the cross-validated prediction error of each number of components. */
#pragma once

#include "base/options.h"
#include "source/view.h"

/* `x` is in memory. Writes `max_count` + 1 elements to `mean_squared_errors`. */
[[nodiscard]] bool pca_cross_validate(pca_context *context, const pca_options *options, pca_view x, int64_t max_count,
                                      int64_t fold_count, double *mean_squared_errors);
