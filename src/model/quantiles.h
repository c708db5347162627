/* quantiles.h: chi-square and F quantiles, for a `probability` in (0, 1). */
#pragma once

#include <stddef.h>

double pca_compute_chi_square_quantile(double probability, double degrees_of_freedom);
double pca_compute_f_quantile(double probability, double numerator_dof, double denominator_dof);

/* Sorts in ascending order, for sample quantiles. */
void pca_sort_doubles(double *values, size_t count);

/* A thread-safe lgamma(), which itself writes the global `signgam`. */
double pca_compute_log_gamma(double x);
