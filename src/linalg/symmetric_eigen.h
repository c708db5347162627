/* symmetric_eigen.h: the leading eigenpairs of a dense symmetric matrix. */
#pragma once

#include "linalg/eigenpairs.h"
#include "linalg/lapack_drivers.h"

/* Allocates `pairs`, and computes them from the lower triangle of `a`. */
[[nodiscard]] bool pca_solve_symmetric_eigen(pca_context *context, const pca_matrix *a, pca_eigen_request request,
                                             pca_eigenpairs *pairs);

/* Includes the result's bytes, and is infeasible wherever pca_estimate_dsyevd_cost() is. */
pca_cost pca_estimate_symmetric_eigen_cost(pca_context *context, int64_t order, int64_t vector_count);
