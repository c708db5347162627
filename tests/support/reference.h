/* reference.h: the reference PCA of a matrix, by textbook methods in long double. */
#pragma once

#include "api_wrappers.h"

typedef struct reference {
    int64_t n, d;
    int64_t value_count; /* min(n, d) */
    long double weight_sum;
    /* Per column. The mean is `mean_hi` + `mean_lo`: near 1e14, one long double has too few digits. */
    double *mean_hi;
    long double *mean_lo, *rms, *scale;
    long double *column_variances; /* After scaling. */
    long double total_variance;
    long double *std_devs; /* `value_count` elements, in descending order. */
    long double *factor;   /* Row-major `value_count` x `d` matrix F, with F'F equal to the covariance. */
} reference;

/* Accurate to get_absolute_tolerance(PCA_F64) / 100. Uses only the centering, scaling and ddof of `options`. */
reference compute_reference(const test_matrix *x, const fit_options *options);
/* For large `x`: centers in long double and factorizes by LAPACK. Accurate to get_absolute_tolerance(PCA_F64) / 8. */
reference compute_lapack_reference(const test_matrix *x, const fit_options *options);
void free_reference(reference *expected);

/* Returns |C v - variance v|, where C is the covariance. */
long double compute_reference_residual(const reference *expected, const double *v, double variance);
