/* filled_view.h: a view whose missing elements are replaced, by one value for each column. */
#pragma once

#include "source/view.h"

/* `x` is untransposed and unstandardized. `filled` has its weights, and lasts as long as the current arena scope. It is
 * f32 if `x` has a floating-point type of at most that precision, and otherwise f64. A dense `x` is filled one block at
 * a time by a reader. Of a sparse `x` in memory, the stored values are copied once. `fills` NULL means NaN. */
[[nodiscard]] bool pca_fill_view(pca_context *context, const pca_view *x, double code, const double *fills,
                                 pca_view *filled);

/* Packing makes implicit zeros equal to a `*code` of 0. In that case, replaces the code by NaN in both arguments. */
[[nodiscard]] bool pca_mark_stored_zeros(pca_context *context, pca_view *x, double *code);
