/* assert_accuracy.h: asserts the documented error bounds on a fitted model. */
#pragma once

#include "reference.h"

typedef struct tolerance_spec {
    double relative;      /* Multiplies each component's own value (tau). */
    double absolute;      /* Multiplies the largest component's value (alpha). */
    bool bounds_std_devs; /* True for the stronger bound of AUTO and SVD; false for the bound on variances. */
} tolerance_spec;

double get_absolute_tolerance(int32_t type);
tolerance_spec get_tolerance(const fit_options *options, int32_t type, bool is_covariance);

/* Asserts the bounds on variances, residuals and orthonormality, and checks every other accessor, against
 * `expected`. */
void assert_accuracy(const pca_model *model, const reference *expected, const fit_options *options,
                     tolerance_spec tolerance);

/* Asserts that models `a` and `b` of the same data have equal variances, and equal components, signs included, wherever
 * the spectral gap determines them. `tolerance` is the looser of their two tolerances. */
void assert_agreement(const pca_model *a, const pca_model *b, const reference *expected, tolerance_spec tolerance);

/* Computes the reference for `x` and calls assert_accuracy() with the f64 tolerance. */
void assert_accurate_fit(const pca_model *model, const test_matrix *x, const fit_options *options);
