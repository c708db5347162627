/* build_model.h: from an accepted spectrum to a model: components, units, null values and signs. */
#pragma once

#include "fit/spectrum.h"
#include "model/model.h"

/* The caller frees `*result`, even on failure. */
[[nodiscard]] bool pca_build_model(pca_context *context, const pca_spectrum *spectrum, pca_model **result);

/* Converts the variances and the residual variance of `model` from the units of `form`, and completes the model. */
[[nodiscard]] bool pca_convert_to_model_units(pca_context *context, const pca_standard_form *form, pca_model *model);

/* Includes the `count` eigenvectors that are held meanwhile. */
pca_cost pca_estimate_build_cost(pca_context *context, const pca_problem *problem, int64_t count);

/* A model of `count` components, with only the fields that `options` and `sizes` determine. */
pca_model *pca_create_model(pca_context *context, const pca_options *options, const pca_moments *sizes, int64_t count);
