/* recover_components.h: the components of wide data, from the eigenvectors of its Gram matrix. */
#pragma once

#include "fit/spectrum.h"

/* Fills the rows of `components`. */
[[nodiscard]] bool pca_recover_components(pca_context *context, const pca_spectrum *spectrum,
                                          const pca_matrix *components);
pca_cost pca_estimate_recovery_cost(pca_context *context, const pca_problem *problem, int64_t count);
