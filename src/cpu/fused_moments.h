/* fused_moments.h: the column moments and the correlation matrix of a dense view, from one pass. */
#pragma once

#include "cpu/syrk.h"
#include "source/moments.h"

/* `view` has no standardization, and `correlations` has pca_count_syrk_rows() allocated rows. Clears `*is_accurate`,
 * leaving both results unspecified, if the shift that was estimated from a sample of rows is too far from the mean. */
[[nodiscard]] bool pca_compute_fused_moments(pca_context *context, const pca_view *view, pca_syrk_request request,
                                             pca_moments *moments, const pca_matrix *correlations, bool *is_accurate);
pca_cost pca_estimate_fused_moments_cost(pca_context *context, const pca_view *view, pca_compute_type compute_type);
