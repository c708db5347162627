/* allocate.h: creates models, each in one allocation that the caller frees with pca_free_handle(). */
#pragma once

#include "model/model.h"

double pca_count_model_bytes(const pca_context *context, int64_t d, int64_t k);

/* Sets `d`, `k` and no missing code, leaves `components` uninitialized, and zero-fills the other fields and arrays. */
[[nodiscard]] pca_model *pca_allocate_model(pca_context *context, int64_t d, int64_t k);

/* A copy of `model` that is truncated to `count` components. It may be non-NULL after a failure. */
[[nodiscard]] pca_model *pca_copy_leading_components(pca_context *context, const pca_model *model, int64_t count);
