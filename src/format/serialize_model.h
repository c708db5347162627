/* serialize_model.h: converts a model to and from bytes. */
#pragma once

#include "model/model.h"

size_t pca_get_serialized_model_size(const pca_model *model);
void pca_serialize_model(const pca_model *model, void *buffer);

/* The caller frees `*result`, even on failure. */
[[nodiscard]] bool pca_deserialize_model(pca_context *context, const void *bytes, size_t size, pca_model **result);
