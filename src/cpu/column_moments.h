/* column_moments.h: the mean and standard deviation of each column, for data of any offset and magnitude.
 *
 * A sum of squares is accurate only about a shift near the mean, and avoids overflow and underflow only at a scale near
 * the standard deviation. Both are estimated from a sample of rows; the sums over all rows confirm or correct them. */
#pragma once

#include "cpu/column_sums.h"
#include "source/moments.h"

typedef struct pca_shift_estimate {
    pca_view view; /* standardized by `shift` and `inverse_scale` */
    double *shift, *inverse_scale;
    double max_shift_fraction; /* see pca_shift_limits */
} pca_shift_estimate;

/* Computes the moments of an unstandardized `view`. Fails if it has a NaN or an infinity. */
[[nodiscard]] bool pca_compute_moments(pca_context *context, const pca_view *view, pca_compute_type compute_type,
                                       pca_moments *moments);
pca_cost pca_estimate_moments_cost(pca_context *context, const pca_view *view);

/* The steps of pca_compute_moments() before and after the column sums, for a pass that computes those as a by-product.
 * pca_finalize_moments() returns false, leaving `moments` unspecified, if `estimate` was too inaccurate for
 * `compute_type`. pca_add_shift_cost() adds the cost of pca_estimate_shift() to `pass_cost`. */
[[nodiscard]] bool pca_estimate_shift(pca_context *context, const pca_view *view, pca_shift_estimate *estimate);
[[nodiscard]] bool pca_finalize_moments(const pca_shift_estimate *estimate, const pca_column_sums *sums,
                                        pca_compute_type compute_type, pca_moments *moments);
pca_cost pca_add_shift_cost(pca_context *context, const pca_view *view, pca_cost pass_cost);

/* Copies the unstandardized `view` to `standardized`, with centers and scales estimated from a sample of rows. Unless
 * `scales_columns` is set, all columns get the same scale. */
[[nodiscard]] bool pca_estimate_standardization(pca_context *context, const pca_view *view, bool scales_columns,
                                                pca_view *standardized);
