/* covariance_input.h: the summary of a covariance matrix that the caller supplies. */
#pragma once

#include "summary/summary.h"

typedef struct pca_covariance_input {
    const pca_view *matrix;                        /* square and finite */
    const double *mean;                            /* finite, or NULL for zeros */
    double ddof_factor;                            /* (n - ddof) / n, since a summary's variances divide by n */
    double relative_tolerance, absolute_tolerance; /* for asymmetry */
} pca_covariance_input;

/* Allocates `summary`. An asymmetric matrix, or one whose diagonal shows that it is indefinite, is an error. */
[[nodiscard]] bool pca_summarize_covariance(pca_context *context, const pca_covariance_input *input,
                                            pca_summary *summary);
