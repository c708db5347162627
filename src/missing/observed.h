/* observed.h: what one pass finds out about the observed elements of a view. Rows of weight 0 are not read. */
#pragma once

#include "source/view.h"

typedef struct pca_observed {
    double *means, *weight_sums; /* by column; a mean is not finite if the column has an infinity, or overflows */
    double *missing_counts;      /* by row */
    int64_t empty_row_count;     /* the rows with no observed element */
    int64_t max_missing_count;   /* this and the next: of the other rows */
    double missing_count;
} pca_observed;

/* Allocates and computes `observed`. `x` is untransposed and unstandardized, and its weights sum to more than 0. */
[[nodiscard]] bool pca_scan_observed(pca_context *context, const pca_view *x, double code, pca_observed *observed);

/* Reports an infinity, or a column that overflows or has no observed element. */
[[nodiscard]] bool pca_check_observed(pca_context *context, const pca_view *x, const pca_observed *observed);

/* Gives the rows of `x` with no observed element a weight of 0. That overwrites observed->missing_counts. */
[[nodiscard]] bool pca_exclude_empty_rows(pca_context *context, const pca_observed *observed, pca_view *x);
