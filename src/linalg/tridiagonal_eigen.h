/* tridiagonal_eigen.h: the symmetric eigenproblem by tridiagonalization, on libpca's threads instead of the BLAS's. */
#pragma once

#include "linalg/tridiagonal.h"

/* `pairs` must be zero-filled and allocated for all eigenvalues, and `*is_solved` false. It stays false if `a` is zero
 * or not finite, or if no method converges. */
[[nodiscard]] bool pca_solve_by_tridiagonalization(pca_context *context, const pca_matrix *a, pca_eigen_request request,
                                                   pca_reduction_method method, pca_eigenpairs *pairs, bool *is_solved);
pca_cost pca_estimate_tridiagonal_solver_cost(pca_context *context, int64_t order, int64_t vector_count);
