/* residual_variance.h: the variance outside the kept components, from which the noise variance follows. */
#pragma once

#include "fit/spectrum.h"

/* `components` holds the kept components as rows. Under AUTO and SVD, `*residual_variance` has a relative error of at
 * most 1e-3, or is within the null threshold in each dimension. It is in X's units. */
[[nodiscard]] bool pca_compute_residual_variance(pca_context *context, const pca_spectrum *spectrum,
                                                 const pca_matrix *components, double *residual_variance);
