/* detect.h: decides whether a call must handle missing elements, and reports those that it does not allow. */
#pragma once

#include "source/view.h"

/* Returns `code` as the value that it has in elements of `type`, or NaN if no element can have it. Every other `code`
 * in this directory is such a value. */
double pca_convert_missing_code(double code, int32_t type);

typedef bool pca_attempt_fn(pca_context *context, const void *state);

/* Runs `attempt`, which fails with PCA_ERR_NOT_FINITE on NaN, unless `x` is known to have a missing element or only a
 * pass could exclude `code`. Sets `*is_done` if that succeeds. PCA_ERR_NOT_FINITE is discarded if NaN may be its cause.
 */
[[nodiscard]] bool pca_try_as_complete(pca_context *context, const pca_view *x, double code, pca_attempt_fn *attempt,
                                       const void *state, bool *is_done);

/* As pca_check_elements(), for a view that may have a reader. */
[[nodiscard]] bool pca_check_all_elements(pca_context *context, const pca_view *x, pca_element_rule rule);

/* Reports an element that equals the unconverted `code`, if there is a code. */
[[nodiscard]] bool pca_check_missing_code(pca_context *context, const pca_view *x, double code);

/* Applies PCA_MISSING_ERROR to `x`: as above, and later errors about NaN in `x` name the other policies. */
[[nodiscard]] bool pca_reject_missing(pca_context *context, pca_view *x, double code);
