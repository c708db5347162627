/* residual_norm.h: squared norms of a view X and of its residual X - XVV', in f64. */
#pragma once

#include "cpu/gemm_driver.h"

/* `*norm` = |X - XVV'|^2 / scaled_weight_sum, summed from the residuals to avoid cancellation. */
[[nodiscard]] bool pca_compute_residual_norm(pca_context *context, const pca_view *x, const pca_matrix *v,
                                             double *norm);

/* For an epilogue with `modifies_data`: writes the squared norm of each row of X - XVV' to `sums`, and negates
 * block->scores. If `v_transposed` is nullptr, it writes those of X and leaves the scores unchanged. */
void pca_sum_row_squares(pca_gemm_block *block, const pca_panels *v_transposed, double *sums);

/* Its cycles per row, for a `d` x `k` V. */
double pca_estimate_residual_cycles(int64_t d, int64_t k);
