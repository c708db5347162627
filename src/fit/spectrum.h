/* spectrum.h: the eigenpairs that a solver computed, and what is known about their accuracy. */
#pragma once

#include "fit/plan.h"
#include "fit/standard_form.h"

/* A value is null below this fraction of the largest variance or, once refined, of the largest standard deviation. */
constexpr double PCA_NULL_LEVEL = 128 * DBL_EPSILON;

/* Below f64, the residual variance must be this fraction of the total to exceed its rounding errors. */
constexpr double PCA_MIN_RESIDUAL_FRACTION = 1e-4;

typedef struct pca_spectrum {
    pca_outcome outcome; /* unless it is PCA_ACCEPTED, the pairs are not valid */
    pca_backend backend;
    double budget; /* as in pca_plan */

    /* Set by pca_init_spectrum(). */
    const pca_problem *problem;
    const pca_standard_form *form;
    pca_tolerance tolerance;
    pca_view x;   /* what refinement reads: X, or a triangular factor with the same C; empty if there is neither */
    int64_t rank; /* an upper bound: later values are 0 */
    pca_compute_type compute_type;

    pca_eigenpairs pairs;
    pca_matrix scatter;    /* the matrix that was solved, if one was formed */
    bool is_verified;      /* the tolerance was verified a posteriori, so the a priori error bounds do not apply */
    int64_t refined_count; /* the leading values whose error is relative to sigma_1 sigma_i, not to sigma_1^2 */

    /* Only below f64. */
    double trace;                          /* of the matrix that was solved, or else the total variance */
    double max_error_scale, *error_scales; /* the variance that f32 rounding errors are relative to, by component */
    double *loading_variances;             /* by eigenvector; see pca_tolerance */
    double ignored_noise;                  /* the `noise` of the pca_eigen_request */
} pca_spectrum;

/* Ties `spectrum` to a completed `form`. */
void pca_init_spectrum(pca_spectrum *spectrum, const pca_standard_form *form, pca_compute_type compute_type);

static inline bool pca_has_rows(const pca_spectrum *spectrum)
{
    return spectrum->x.input.cols > 0;
}

static inline bool pca_is_fully_refined(const pca_spectrum *spectrum)
{
    return spectrum->refined_count == spectrum->problem->order;
}

/* A copy of `x` whose rows are centered before they are multiplied, so that small products do not cancel. */
static inline pca_view pca_center_eagerly(pca_view x)
{
    x.standardization.max_deferred_center_norm = 0;
    return x;
}

/* The largest variance that is reported as 0. */
double pca_get_null_threshold(const pca_spectrum *spectrum, bool is_refined);

/* Eigenvalue `index`, or 0 if it is null. */
double pca_get_eigenvalue(const pca_spectrum *spectrum, int64_t index);

/* The variance outside the first `count` components, from the eigenvalues alone. It may have cancelled. */
double pca_sum_discarded_values(const pca_spectrum *spectrum, int64_t count);
