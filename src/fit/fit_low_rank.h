/* fit_low_rank.h: from a truncated stream to a model. */
#pragma once

#include "model/model.h"
#include "summary/stream.h"

/* Records an error if `options` select components that a stream of `max_rank` cannot have. */
[[nodiscard]] bool pca_check_low_rank_options(pca_context *context, const pca_options *options, int64_t max_rank);

/* The caller frees `*model`, even on failure. */
[[nodiscard]] bool pca_fit_low_rank_stream(pca_context *context, const pca_options *options, const pca_stream *stream,
                                           pca_model **model);
