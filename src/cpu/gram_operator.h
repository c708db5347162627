/* gram_operator.h: products with the covariance matrix C = X'X / scaled_weight_sum of a view X, without forming C. */
#pragma once

#include "cpu/pack_view.h"

/* `product` = CV. */
[[nodiscard]] bool pca_apply_gram_operator(pca_context *context, const pca_view *x, pca_compute_type compute_type,
                                           const pca_matrix *v, const pca_matrix *product);
pca_cost pca_estimate_gram_operator_cost(pca_context *context, const pca_view *x, pca_compute_type compute_type,
                                         int64_t cols);

/* `*trace` = tr(V'CV), in f64, at half the cost of CV. */
[[nodiscard]] bool pca_compute_projected_trace(pca_context *context, const pca_view *x, const pca_matrix *v,
                                               double *trace);

/* `covariance` = V'CV, in f64. */
[[nodiscard]] bool pca_compute_projected_covariance(pca_context *context, const pca_view *x, const pca_matrix *v,
                                                    const pca_matrix *covariance);
