/* invariants.h: checks of the properties that every status, model and stream has, for any input. */
#pragma once

#include <pca/pca.h>

#define REQUIRE(condition) ((condition) ? (void)0 : abort_on_violation(#condition, __FILE__, __LINE__))
[[noreturn]] void abort_on_violation(const char *condition, const char *file, int line);

/* The `error` argument of every call whose status goes to check_status(). */
extern pca_error call_error;

/* Returns whether `status` is PCA_OK. Any other must be one that input can cause, with a one-line message. */
bool check_status(pca_status status);

typedef struct byte_buffer {
    unsigned char *data; /* For free(). */
    size_t size;
} byte_buffer;

byte_buffer serialize_model_bytes(const pca_model *model);
/* The result has size 0 if serializing `stream` would exceed its memory limit. */
byte_buffer serialize_stream_bytes(const pca_stream *stream);
bool are_buffers_equal(byte_buffer a, byte_buffer b);

/* Like check_status(). `model` is non-NULL if and only if `status` is PCA_OK; its fields are then in range, and it
 * survives a serialization round trip unchanged. */
bool check_model(pca_status status, const pca_model *model);

/* Like check_model(). In addition, `status` is not PCA_ERR_CONVERGENCE and the components are orthonormal. */
bool check_fitted_model(pca_status status, const pca_model *model);

/* Computes the scores of `x` and their inverse transform, as `type`, and the log-likelihoods and distances. The output
 * of each call that succeeds must be finite. */
void check_model_outputs(const pca_model *model, const pca_input *x, int32_t type);

/* Computes the T^2 and Q control limits. Each that succeeds must be finite and non-negative. */
void check_distance_limits(const pca_model *model, int64_t component_count, double confidence);
