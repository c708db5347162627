/* import.h: builds a model from the caller's arrays. */
#pragma once

#include "model/model.h"

typedef struct pca_imported_arrays {
    const pca_view *components;
    const double *variance, *mean, *scale; /* `mean` and `scale` may be NULL */
    double total_variance;
} pca_imported_arrays;

/* Validates `arrays` and copies them to `model`, which is new, has their size, and has its other fields set. */
[[nodiscard]] bool pca_import_arrays(pca_context *context, const pca_imported_arrays *arrays, pca_model *model);

/* Records PCA_ERR_NOT_FINITE if the argument `name` holds a NaN or an infinity. `values` may be NULL. */
[[nodiscard]] bool pca_check_finite_array(pca_context *context, const double *values, int64_t count, const char *name);
