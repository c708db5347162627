/* column_sums.h: the sums of x, |x| and x^2 over each column of a view. */
#pragma once

#include "cpu/pack_view.h"

constexpr int PCA_COLUMN_SUM_ROWS = 3;

/* Returns the sums that are stored in the PCA_COLUMN_SUM_ROWS rows at `rows`, from column `col` on. */
pca_column_sums pca_make_column_sums(double *rows, int64_t stride, int64_t col);

/* Allocates `sums` in the arena. `view` is not transposed and, if it is sparse, has no implicitly centered column. */
[[nodiscard]] bool pca_sum_columns(pca_context *context, const pca_view *view, pca_compute_type compute_type,
                                   pca_column_sums *sums);
pca_cost pca_estimate_column_sums_cost(pca_context *context, const pca_view *view);
