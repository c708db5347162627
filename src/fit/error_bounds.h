/* error_bounds.h: a priori bounds on the rounding errors of a spectrum. */
#pragma once

#include "fit/spectrum.h"

/* Sets the error scales of a spectrum below f64, from the variances of X's columns, which are `stride` apart. */
[[nodiscard]] bool pca_compute_error_scales(pca_context *context, const double *variances, int64_t stride,
                                            pca_spectrum *spectrum);

/* Bounds on the error of eigenvalue `index`, and on the residual norm of its pair. */
double pca_bound_value_error(const pca_spectrum *spectrum, int64_t index);
double pca_bound_residual(const pca_spectrum *spectrum, int64_t index);

/* spectrum->tolerance, with the loading variance of eigenvector `index` where that is known. */
pca_tolerance pca_get_pair_tolerance(const pca_spectrum *spectrum, int64_t index);

/* Whether the bounds put eigenvalue `index` within the tolerance. */
bool pca_is_value_verified(const pca_spectrum *spectrum, int64_t index);

/* The first of `count` pairs that the bounds do not put within the tolerance, or `count`. */
int64_t pca_find_first_unverified(const pca_spectrum *spectrum, int64_t count);
