/* file.h: reads and replaces whole files, and reports errors in a context. */
#pragma once

#include "base/context.h"

/* Replaces the file at `path`, or the one that it links to, atomically and durably, and keeps its metadata. */
[[nodiscard]] bool pca_replace_file(pca_context *context, const char *path, const void *bytes, size_t size);

/* Validates a file from its first `header_size` bytes and `file_size`, before memory is allocated for it. */
typedef bool pca_file_check_fn(pca_context *context, const unsigned char *header, size_t header_size, size_t file_size);

/* Reads the regular file at `path` into the working memory of `context`. */
[[nodiscard]] bool pca_read_file(pca_context *context, const char *path, pca_file_check_fn *check_header,
                                 const void **bytes, size_t *size);
