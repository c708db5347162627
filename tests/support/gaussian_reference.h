/* gaussian_reference.h: conditioning, EM and cross-validation by dense textbook formulas. NaN is a missing element. */
#pragma once

#include "api_wrappers.h"

/* The distribution of a row, whose standardized elements (x - mean) / scale have the d x d `covariance`. */
typedef struct gaussian {
    int64_t d;
    double *mean, *scale;
    test_matrix covariance;
} gaussian;

/* The mean and covariance are 0, and the scales are 1. */
gaussian make_gaussian(int64_t d);
/* The probabilistic PCA model of the first `count` components of `model`. */
gaussian make_model_gaussian(const pca_model *model, int64_t count);
void free_gaussian(gaussian *normal);

typedef struct conditioned_row {
    long double log_density;      /* of the observed elements */
    long double prediction_error; /* the sum of their squared leave-one-out errors, in standardized units */
} conditioned_row;

/* Writes the standardized row, with its conditional mean filled in, to `completed`. Adds `weight` times its conditional
 * covariance to `covariance_sum`, unless that is NULL. */
conditioned_row condition_row(const gaussian *normal, const double *row, double *completed, double weight,
                              const test_matrix *covariance_sum);

/* The weighted sum over the rows. */
long double compute_log_likelihood(const gaussian *normal, const test_matrix *x);

/* The weighted mean of each column's observed elements, for free(). */
double *compute_observed_means(const test_matrix *x);

/* A copy of `x` with `fills` in place of its missing elements. It has weights, which are 0 for the empty rows. */
test_matrix fill_columns(const test_matrix *x, const double *fills);

/* The maximum-likelihood model of `count` components by unaccelerated EM, with its covariance corrected for ddof. */
gaussian fit_dense_em(const test_matrix *x, const fit_options *options, int64_t count);

/* Asserts that `model` is the fit of `x`, stored as options->input_type, under options->missing_policy. Under EM that
 * means that one more step changes it by at most the tolerance. */
void assert_missing_fit(const pca_model *model, const test_matrix *x, const fit_options *options);

/* Asserts the options->count + 1 `errors` of a cross-validation, to a relative `tolerance`. */
void assert_cross_validation(const double *errors, const test_matrix *x, const fit_options *options, int64_t fold_count,
                             double tolerance);
