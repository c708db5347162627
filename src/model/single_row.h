/* single_row.h: transforms one dense row on the stack, with no allocation, lock or thread. */
#pragma once

#include "base/tuning.h"
#include "model/model.h"

static inline bool pca_uses_single_row_path(const pca_view *x)
{
    return !pca_is_sparse(x) && x->input.rows <= PCA_MAX_SINGLE_ROW_COUNT && pca_is_path_enabled(PCA_PATH_SINGLE_ROW);
}

/* `x` has the standardization of `model`. Returns false if a score is not finite. */
[[nodiscard]] bool pca_transform_row(const pca_model *model, const pca_view *x, int64_t row, const pca_output *output);

/* Returns Hotelling's T^2 of row `row`, and writes its Q residual unless `q` is nullptr. */
double pca_compute_row_distances(const pca_model *model, const pca_view *x, int64_t row, double *q);

/* The terms of Hotelling's T^2 for `count` components from index `first`, whose scores start at `scores`. */
double pca_compute_t2(const pca_model *model, const double *scores, int64_t first, int64_t count);
