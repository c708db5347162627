/* em.h: the maximum-likelihood probabilistic PCA model of the observed elements. */
#pragma once

#include "base/options.h"
#include "missing/observed.h"

/* `x` has a missing element, and no empty row of positive weight. `filled` is `x` with observed->means filled in. The
 * caller frees `*model`, even on failure. */
typedef struct pca_em_input {
    const pca_view *x, *filled;
    double code;
    const pca_observed *observed;
} pca_em_input;

[[nodiscard]] bool pca_fit_by_em(pca_context *context, const pca_options *options, const pca_em_input *input,
                                 pca_model **model);
