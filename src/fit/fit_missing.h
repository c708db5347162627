/* fit_missing.h: fits rows under the missing policy of the options. */
#pragma once

#include "base/options.h"
#include "source/view.h"

/* As pca_fit_rows(). */
[[nodiscard]] bool pca_fit_with_policy(pca_context *context, const pca_options *options, pca_view x, pca_model **model);
