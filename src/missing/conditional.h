/* conditional.h: a probabilistic PCA model, prepared for conditioning on the observed elements of a row.
 *
 * The covariance is C = V diag(variances) V' + noise_variance (I - VV'). Its scaled precision matrix is
 *     Q = noise_variance inv(C) = I - UU',  where U = V diag(shrinkage), and shrinkage^2 = 1 - noise_variance /
 * variances. The missing elements m of a row r have the conditional covariance noise_variance inv(Q[m, m]), and the
 * conditional mean inv(I - U[m] U[m]') U[m] b = U[m] inv(I - U[m]' U[m]) b,  where b = U'r with zeros for r[m]. So a
 * row needs either a system in its missing elements, or a latent system of order k. */
#pragma once

#include "source/view.h"

/* A smaller noise variance, relative to the geometric mean of the column variances, would leave the systems of rows
 * with few observed elements too ill-conditioned. */
constexpr double PCA_NOISE_FLOOR = 1e-10;

/* Beyond this ratio of the largest variance to the noise variance, subtracting from I cancels too many digits. */
constexpr double PCA_MAX_DOWNDATE_RATIO = 1e8;

typedef struct pca_ppca {
    pca_matrix vectors;      /* V, d x k and padded */
    const double *variances; /* in descending order */
    double noise_variance;   /* positive; if k = d, any value up to the smallest variance */
} pca_ppca;

typedef enum pca_conditioning : uint8_t {
    PCA_CONDITION_BY_SMALLER_SYSTEM,
    PCA_CONDITION_BY_LATENT_SYSTEM,
    PCA_CONDITION_BY_PRECISION /* forms Q, and solves for the missing elements */
} pca_conditioning;

typedef struct pca_conditional_model {
    int64_t d, k;
    pca_conditioning conditioning;
    pca_standardization standardization; /* the caller sets this and the next two */
    double code;                         /* as pca_convert_missing_code() returns it */
    int64_t max_missing_count;           /* an upper bound for any row */

    pca_matrix precision;             /* Q, under PCA_CONDITION_BY_PRECISION; otherwise the fields below are set */
    pca_matrix loadings;              /* U, with the capacity for one more column, which is zero */
    double *shrinkage, *noise_ratios; /* the latter are noise_variance / variances */
    bool sums_observed;               /* the latent system is diag(noise_ratios) + U[observed]' U[observed] */
} pca_conditional_model;

[[nodiscard]] bool pca_prepare_conditional_model(pca_context *context, const pca_ppca *ppca,
                                                 pca_conditioning conditioning, pca_conditional_model *model);

/* The geometric mean of those of `count` variances that are not negligible beside the largest; 0 if all are 0. */
double pca_compute_typical_variance(const double *variances, int64_t count);

/* The estimated cycles to solve, or also to invert, the system of a row with `missing_count` missing elements. */
double pca_estimate_conditioning_cycles(pca_conditioning conditioning, int64_t d, int64_t k, double missing_count,
                                        bool inverts);
