/* fit.h: from each kind of input to a model. The caller frees `*model`, even on failure. */
#pragma once

#include "fit/plan.h"
#include "summary/stream.h"

[[nodiscard]] bool pca_fit_rows(pca_context *context, const pca_options *options, const pca_view *data,
                                pca_model **model);
/* `stream` is exact. */
[[nodiscard]] bool pca_fit_stream(pca_context *context, const pca_options *options, const pca_stream *stream,
                                  pca_model **model);
/* Overwrites the matrix of the PCA_SUMMARY_SCATTER `summary`. */
[[nodiscard]] bool pca_fit_scatter_summary(pca_context *context, const pca_options *options, const pca_summary *summary,
                                           bool has_f32_input, pca_model **model);
[[nodiscard]] bool pca_fit_covariance_view(pca_context *context, const pca_options *options, const pca_view *covariance,
                                           const double *mean, int64_t sample_count, pca_model **model);

/* The first plan of pca_fit_rows(). Reads no data. */
[[nodiscard]] bool pca_plan_fit(pca_context *context, const pca_options *options, const pca_view *data, pca_plan *plan);
