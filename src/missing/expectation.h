/* expectation.h: the E-step of EM, in which only the missing elements are latent.
 *
 * S is the expected second moment of the standardized rows: the weighted mean of rr' + Cov(r), where r is a row with
 * its conditional mean filled in, and Cov(r) its conditional covariance. */
#pragma once

#include "missing/conditional.h"

typedef struct pca_expectation {
    pca_matrix scatter;   /* S; only under PCA_CONDITION_BY_PRECISION */
    pca_matrix projected; /* H = V'SV */
    pca_matrix cross;     /* F = SV - VH */
    double *mean;         /* of the completed rows; padded */
    double residual;      /* trace(S) - trace(H) */
    /* Minus twice the log-likelihood of the observed elements, per unit of weight, up to a constant. */
    double deviance;
} pca_expectation;

typedef struct pca_incomplete_data {
    pca_view x; /* weighted but not standardized; every row of positive weight has an observed element */
    double code;
    int64_t max_missing_count;
    double mean_missing_count; /* of a row, for cost estimates */
    pca_standardization standardization;
} pca_incomplete_data;

/* Allocates and computes `result`, in one pass over row blocks. */
[[nodiscard]] bool pca_compute_expectation(pca_context *context, const pca_incomplete_data *data, const pca_ppca *ppca,
                                           pca_conditioning conditioning, pca_expectation *result);

/* The cycles of that pass for each row, on one core. */
double pca_estimate_expectation_cycles(const pca_incomplete_data *data, int64_t k, pca_conditioning conditioning);
