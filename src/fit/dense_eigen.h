/* dense_eigen.h: the eigenpairs of a formed matrix C, by Lanczos or by a direct method. */
#pragma once

#include "fit/spectrum.h"
#include "linalg/lanczos.h"

/* Computes at least `count` pairs of the whole symmetric `scatter`, and more until `spectrum` has all that its rank
 * selection needs. Under the KRYLOV backend, the outcome may be PCA_NOT_CONVERGED. */
[[nodiscard]] bool pca_solve_scatter(pca_context *context, const pca_matrix *scatter, int64_t count,
                                     pca_spectrum *spectrum);
pca_cost pca_estimate_scatter_solver_cost(pca_context *context, const pca_problem *problem, int64_t count);

/* Criteria for `count` pairs that leave half of the tolerance to rounding errors. */
pca_stopping_criteria pca_get_stopping_criteria(const pca_problem *problem, int64_t count, double budget);
