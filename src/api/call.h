/* call.h: what the exported calls share. Each checks its arguments, initializes a context and calls the layer below. */
#pragma once

#include "base/memory.h"
#include "base/options.h"

/* Returns `options`, or the defaults if it is NULL. */
const pca_options *pca_resolve_options(const pca_options *options);

/* Both initialize `context` from `options` and validate them. Only fits and pca_stream_add() report progress. */
[[nodiscard]] bool pca_init_context(pca_context *context, const pca_options *options, pca_error *error);
[[nodiscard]] bool pca_init_context_without_progress(pca_context *context, const pca_options *options,
                                                     pca_error *error);

/* Ends `context` and returns `handle`, which is one allocation. If the call failed, frees it and returns NULL. */
static inline void *pca_return_handle(pca_context *context, void *handle)
{
    if (pca_end_context(context) == PCA_OK) return handle;
    pca_free_handle(handle);
    return nullptr;
}

/* Ends `context` and stores the handle in `*result`, unless `result` is NULL. Evaluates to the status. */
#define PCA_RETURN_HANDLE(context, handle, result)                                                                     \
    ((result) ? (void)(*(result) = pca_return_handle(context, handle)) : (void)pca_end_context(context),               \
     (context)->status)

/* For the to_bytes calls: stores `needed` in `*size`, and returns whether to write `buffer`. */
static inline bool pca_check_buffer_size(pca_context *context, size_t needed, const void *buffer, size_t capacity,
                                         size_t *size)
{
    if (!pca_check_not_null(context, size, "size")) return false;
    *size = needed;
    return buffer &&
           (capacity >= needed || PCA_FAIL(context, PCA_ERR_SHAPE,
                                           "the buffer's capacity is %zu bytes, but %zu are needed", capacity, needed));
}
