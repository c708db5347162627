/* api_wrappers.h: one-call wrappers of the public API; all but the try_* functions assert PCA_OK. */
#pragma once

#include "typed_matrix.h"

/* The fields of a pca_options as a value. A zero field selects the library's default. */
typedef struct fit_options {
    pca_backend backend;
    pca_engine_kind engine;
    int64_t count;
    double fraction;
    bool mle, uncentered, scale, whiten;
    const double *centers, *scales; /* Each is NULL or has `given_count` elements. */
    int64_t given_count, stream_rank;
    bool has_ddof;
    double ddof;
    double tolerance;
    pca_missing_policy missing_policy;
    bool has_missing_code;
    double missing_code;
    int64_t max_iterations;
    int threads;
    int64_t memory_limit;
    pca_progress_fn progress;
    void *progress_user;

    /* Read only by the reference, to decide which near-constant columns count as constant. */
    int32_t input_type;
    bool scales_rounding_noise;
} fit_options;

#define OPTIONS(...) (&(fit_options){__VA_ARGS__})
#define DEFAULT_OPTIONS OPTIONS(.backend = PCA_BACKEND_AUTO)
#define FOR_EACH_BACKEND(backend)                                                                                      \
    for (pca_backend backend = PCA_BACKEND_AUTO; (backend) <= PCA_BACKEND_KRYLOV; (backend)++)

static inline double get_ddof(const fit_options *options)
{
    return options->has_ddof ? options->ddof : 1;
}

pca_options *make_options(const fit_options *options);

pca_model *fit_view(const fit_options *options, const pca_input *x);
pca_model *fit_matrix(const fit_options *options, const test_matrix *x);
pca_model *fit_typed(const fit_options *options, const test_matrix *x, int32_t type, layout matrix_layout);
/* Returns the status of pca_fit() and discards the model. */
pca_status try_fit(const fit_options *options, const pca_input *x);

/* An invalid non-NULL pointer, to initialize an output handle that the call under test must overwrite. */
#define STALE_HANDLE ((void *)&last_error)
/* Asserts that `model` is non-NULL if and only if `status` is PCA_OK, frees it, and returns `status`. */
pca_status discard_model(pca_status status, pca_model *model);

typedef pca_status transform_fn(const pca_model *, const pca_input *, const pca_output *, pca_error *);
/* Calls `transform` (pca_transform or pca_inverse_transform) with an output of `type` and `matrix_layout`. */
test_matrix run_transform(transform_fn *transform, const pca_model *model, const pca_input *input, int32_t type,
                          layout matrix_layout);
test_matrix transform_matrix(const pca_model *model, const test_matrix *x);

pca_stream *create_stream(const fit_options *options, int64_t cols);
void add_rows(pca_stream *stream, const test_matrix *batch);
/* Returns a stream of the rows of `x`, added in batches of `batch_rows`. */
pca_stream *stream_matrix(const fit_options *options, const test_matrix *x, int64_t batch_rows);
/* If `options` is NULL, uses the options of `stream`. */
pca_model *fit_stream(const pca_stream *stream, const fit_options *options);
pca_status try_stream_fit(const pca_stream *stream, const fit_options *options);

pca_model *fit_covariance(const fit_options *options, const pca_input *covariance, const double *mean, int64_t rows);
pca_status try_covariance_fit(const fit_options *options, const pca_input *covariance, const double *mean,
                              int64_t rows);
pca_model *truncate_model(const pca_model *model, int64_t component_count);

typedef struct byte_buffer {
    unsigned char *data; /* The caller frees it. */
    size_t size;
} byte_buffer;

byte_buffer read_file(const char *path);
byte_buffer serialize_model(const pca_model *model);
byte_buffer serialize_stream(const pca_stream *stream);
pca_model *reload_model(const pca_model *model);
pca_stream *reload_stream(const fit_options *options, const pca_stream *stream);

/* Returns the status of deserializing `data` and discards the model or stream. */
typedef pca_status load_fn(const void *data, size_t size);
load_fn try_load_model, try_load_stream;

/* Asserts that every accessor and the serialized bytes of `a` and `b` are bitwise equal. */
void assert_identical_models(const pca_model *a, const pca_model *b);
void assert_stream_bytes(const pca_stream *stream, const byte_buffer *expected);
