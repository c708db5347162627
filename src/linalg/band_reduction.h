/* band_reduction.h: A = QBQ', where B has PCA_BANDWIDTH subdiagonals. Nearly all the work is matrix products. */
#pragma once

#include "linalg/matrix.h"

/* Works in place on the lower triangle of `a`. Row i ends with B's elements after column i - PCA_BANDWIDTH, and starts
 * with a reflector; `edge[i]` gets B's element in that column. `*null_count` and `noise` are as in tridiagonal.h. */
[[nodiscard]] bool pca_reduce_to_band(pca_context *context, const pca_matrix *a, double noise, double *edge,
                                      int64_t *null_count);
pca_cost pca_estimate_band_reduction_cost(pca_context *context, int64_t order);
