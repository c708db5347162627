/* tolerance.h: the accuracy bounds of a fit, as docs/accuracy.md states them. */
#pragma once

#include "base/options.h"

#include <math.h>

constexpr int64_t PCA_VARIANCE_BINS = 56;

/* The positive column variances, binned by binary exponent in ascending order. Empty bins are omitted. */
typedef struct pca_variance_histogram {
    int64_t column_count, bin_count;
    struct {
        double min, sum;
    } bins[PCA_VARIANCE_BINS];
} pca_variance_histogram;

/* The error of sigma_i is at most relative * sigma_i + absolute * sigma_1. */
typedef struct pca_tolerance {
    double relative, absolute;
    const pca_variance_histogram *columns; /* if set, `absolute` multiplies m_i instead of sigma_1 */
    double loading_variance;               /* sum_j v_j^2 s_j^2 for the eigenvector v being tested, or 0 if unknown */
} pca_tolerance;

pca_tolerance pca_get_tolerance(const pca_options *options, int32_t element_type);

/* Bins the `column_count` variances (factors[j] * std_devs[j])^2, which must be below 4. */
void pca_fill_variance_histogram(const double *std_devs, const double *factors, int64_t column_count,
                                 pca_variance_histogram *histogram);

/* Below, `value` is an eigenvalue, and `largest` the first one. */
static inline double pca_get_max_residual(pca_tolerance tolerance, double value, double largest)
{
    return 2 * tolerance.relative * value + tolerance.absolute * largest;
}

double pca_get_max_std_dev_error(pca_tolerance tolerance, double value, double largest);

/* The largest residual norm that keeps an eigenpair within both of those bounds. */
double pca_get_max_pair_error(pca_tolerance tolerance, double value, double largest);

/* Whether sqrt(value) is within its bound when `value` is wrong by `error`. */
bool pca_meets_tolerance(pca_tolerance tolerance, double value, double largest, double error);
