/* cholesky.h: the Cholesky factorization, as LAPACK's dpotrf, but cancellable and without the BLAS's threads. */
#pragma once

#include "linalg/matrix.h"

/* Overwrites the finite, symmetric, padded matrix `a` with the upper triangular R of A = R'R. Clears
 * `*is_positive_definite`, leaving `a` unspecified, at the first pivot that is not positive. */
[[nodiscard]] bool pca_factor_cholesky(pca_context *context, const pca_matrix *a, bool *is_positive_definite);
