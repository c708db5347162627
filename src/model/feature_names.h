/* feature_names.h: the names of a model's columns. */
#pragma once

#include "model/model.h"

/* One allocation: the struct, then `text`, which holds the d NUL-terminated names one after another. */
struct pca_feature_names {
    const char *text;
    int64_t text_bytes;
    const char *names[];
};

/* Both replace the names of `model` by a copy, or leave them unchanged on failure. The source may be those names. */
[[nodiscard]] bool pca_set_feature_names(pca_context *context, pca_model *model, const char *const *names);
[[nodiscard]] bool pca_set_feature_name_text(pca_context *context, pca_model *model, const char *text,
                                             int64_t text_bytes);

void pca_clear_feature_names(pca_model *model);
