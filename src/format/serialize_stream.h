/* serialize_stream.h: converts a stream to and from bytes. */
#pragma once

#include "summary/stream.h"

size_t pca_get_serialized_stream_size(const pca_stream *stream);
[[nodiscard]] bool pca_serialize_stream(pca_context *context, const pca_stream *stream, void *buffer);

/* The caller frees `*result`, even on failure. */
[[nodiscard]] bool pca_deserialize_stream(pca_context *context, const pca_options *options, const void *bytes,
                                          size_t size, pca_stream **result);
