/* bulge_chasing.h: B = QTQ', where B has PCA_BANDWIDTH subdiagonals and T is tridiagonal. */
#pragma once

#include "linalg/matrix.h"

/* Reads B from `a` and `edge`, as pca_reduce_to_band() leaves it. Writes T[i][i] and T[i][i + 1], and Q to the
 * pca_count_chase_elements() of `reflectors`. */
[[nodiscard]] bool pca_chase_bulges(pca_context *context, const pca_matrix *a, const double *edge, double *diagonal,
                                    double *off_diagonal, double *reflectors);
int64_t pca_count_chase_elements(int64_t order);
pca_cost pca_estimate_chase_cost(pca_context *context, int64_t order);

/* vectors = Q vectors */
[[nodiscard]] bool pca_apply_chase_reflectors(pca_context *context, const double *reflectors,
                                              const pca_matrix *vectors);
pca_cost pca_estimate_chase_reflectors_cost(pca_context *context, int64_t order, int64_t vector_count);
