/* jacobi.h: the eigenpairs of a symmetric matrix of order at most PCA_JACOBI_MAX_ORDER. */
#pragma once

#include "linalg/eigenpairs.h"

constexpr int PCA_JACOBI_MAX_ORDER = 4;

/* Reads the lower triangle of `a`. Returns false, with `pairs` unchanged, if the sum of its squares is outside
 * (2^-800, 2^800) or the sweeps do not converge. */
[[nodiscard]] bool pca_solve_by_jacobi(const pca_matrix *a, const pca_eigenpairs *pairs);
