/* sturm.h: the eigenpairs of a symmetric tridiagonal matrix, by Sturm bisection and inverse iteration. */
#pragma once

#include "kernels/kernels.h"
#include "linalg/matrix.h"

/* Writes the eigenvalues with indices in [first, end), in descending order. `values` already holds the earlier ones. */
[[nodiscard]] bool pca_bisect_eigenvalues(pca_context *context, const pca_tridiagonal_view *t, int64_t first,
                                          int64_t end, double *values);

/* Writes the eigenvectors of the first vectors->cols `values` as columns. `values` is padded, and may hold 0 for later
 * eigenvalues below a large gap. Sets `*is_solved` if the residual norms and the inner products are within tolerance,
 * which a tight cluster can prevent. */
[[nodiscard]] bool pca_compute_tridiagonal_eigenvectors(pca_context *context, const pca_tridiagonal_view *t,
                                                        const double *values, const pca_matrix *vectors,
                                                        bool *is_solved);

/* The cost of both calls. */
pca_cost pca_estimate_sturm_cost(pca_context *context, int64_t order, int64_t vector_count);
