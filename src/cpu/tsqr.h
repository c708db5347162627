/* tsqr.h: the R factor of a view X by tall-skinny QR. R'R = X'X, without squaring the condition number. */
#pragma once

#include "cpu/pack_view.h"

/* Returns the rows to allocate for a padded, upper triangular R of `order` columns. The extra rows are zero. */
static inline int64_t pca_count_r_factor_rows(int64_t order)
{
    return pca_pad_size(order);
}

/* Overwrites `r_factor` with R / sqrt(view->scaled_weight_sum). */
[[nodiscard]] bool pca_compute_tsqr(pca_context *context, const pca_view *view, const pca_matrix *r_factor);
pca_cost pca_estimate_tsqr_cost(pca_context *context, const pca_view *view);

/* Replaces `r_factor` by the R factor of [r_factor; view], on the calling thread. */
void pca_update_r_factor(const pca_matrix *r_factor, const pca_view *view, void *scratch);
int64_t pca_count_tsqr_scratch_bytes(int64_t order);
