/* em_step.h: one step of EM for probabilistic PCA, from a vector of parameters.
 *
 * The covariance is LL' + noise_variance I. Unlike eigenvectors, the d x k matrix L depends smoothly on the iteration
 * where eigenvalues cross, and every L is a valid model, so parameter vectors can be extrapolated. */
#pragma once

#include "linalg/lbfgs.h"
#include "missing/expectation.h"

typedef struct pca_em_problem {
    pca_incomplete_data data; /* standardized about the initial mean */
    int64_t d, k;             /* if k = d, the noise variance stays at `noise_floor` */
    bool estimates_mean;
    pca_conditioning conditioning;
    double typical_variance, noise_floor;
    const double *observed_fractions; /* by column, of the weight */
} pca_em_problem;

/* The parts of a parameter vector, or of a gradient or step. */
typedef struct pca_em_parameters {
    pca_matrix loadings;
    double *mean;
    double *log_noise_std_dev;
} pca_em_parameters;

int64_t pca_count_em_parameters(const pca_em_problem *problem);
pca_em_parameters pca_split_em_parameters(const pca_em_problem *problem, double *vector);

/* L = ppca.vectors diag(singular_values) rotation. */
typedef struct pca_em_model {
    pca_ppca ppca;
    double *singular_values;
    pca_matrix rotation;
} pca_em_model;

[[nodiscard]] bool pca_decompose_em_parameters(pca_context *context, const pca_em_problem *problem,
                                               const pca_em_parameters *parameters, pca_em_model *model);

/* Whether `variance` cannot be told from 0. */
static inline bool pca_is_at_noise_floor(const pca_em_problem *problem, double variance)
{
    return variance <= 2 * problem->noise_floor;
}

typedef struct pca_em_iterate {
    pca_lbfgs_point point; /* the parameters; the gradient of the log-likelihood; and EM's step */
    double deviance;
    double change;         /* the largest relative change that the step makes to Sv, the noise variance or the mean */
    double rounding_error; /* the change that rounding errors alone could cause */
    bool is_singular;      /* some variance is at the floor */
} pca_em_iterate;

/* Computes the other fields from iterate->point.position, in one pass. */
[[nodiscard]] bool pca_evaluate_em_iterate(pca_context *context, const pca_em_problem *problem,
                                           pca_em_iterate *iterate);
