/* lapack_drivers.h: dense eigenvalue and singular value decompositions by LAPACK. */
#pragma once

#include "linalg/eigenpairs.h"

/* Allocates `pairs`, and computes all eigenvalues and request.vectors eigenvectors from the lower triangle of `a`. */
[[nodiscard]] bool pca_solve_by_dsyevd(pca_context *context, const pca_matrix *a, pca_eigen_request request,
                                       pca_eigenpairs *pairs);

/* The same into `pairs` that the caller has allocated for all eigenvalues. */
[[nodiscard]] bool pca_run_dsyevd(pca_context *context, const pca_matrix *a, pca_eigenpairs *pairs);

/* Allocates `pairs`, and computes all eigenvalues and `vector_count` eigenvectors of R'R by the SVD of square `r`. */
[[nodiscard]] bool pca_compute_svd(pca_context *context, const pca_matrix *r, int64_t vector_count,
                                   pca_eigenpairs *pairs);

/* These include the result's bytes, and are infeasible if the workspace length overflows LAPACK's 32-bit integers. */
pca_cost pca_estimate_dsyevd_cost(pca_context *, int64_t order, int64_t vector_count);
pca_cost pca_estimate_svd_cost(int64_t order, int64_t vector_count);

/* Records PCA_ERR_TOO_LARGE for such an `order`, and returns false. */
[[nodiscard]] bool pca_report_lapack_size_error(pca_context *context, int64_t order);
