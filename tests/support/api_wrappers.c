/* api_wrappers.c: wraps the public API in assertions on the status and the output handle. */
#include "api_wrappers.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

pca_options *make_options(const fit_options *options)
{
    pca_options *result = NULL;
    assert_ok(pca_options_new(&result, &last_error));
    /* Only non-zero fields are set, so that the library's defaults are tested too. */
    if (options->backend != PCA_BACKEND_AUTO) pca_options_set_backend(result, options->backend);
    if (options->engine != PCA_ENGINE_AUTO) pca_options_set_engine(result, options->engine);
    if (options->count != 0) pca_options_set_components(result, options->count);
    if (options->fraction != 0) pca_options_set_variance_fraction(result, options->fraction);
    if (options->mle) pca_options_set_components_mle(result);
    if (options->uncentered) pca_options_set_center(result, 0);
    if (options->scale) pca_options_set_scale(result, 1);
    if (options->centers != NULL)
        assert_ok(pca_options_set_column_centers(result, options->centers, options->given_count, &last_error));
    if (options->scales != NULL)
        assert_ok(pca_options_set_column_scales(result, options->scales, options->given_count, &last_error));
    if (options->stream_rank != 0) pca_options_set_stream_rank(result, options->stream_rank);
    if (options->whiten) pca_options_set_whiten(result, 1);
    if (options->has_ddof) pca_options_set_ddof(result, options->ddof);
    if (options->tolerance != 0) pca_options_set_tolerance(result, options->tolerance);
    if (options->missing_policy != PCA_MISSING_ERROR) pca_options_set_missing_policy(result, options->missing_policy);
    if (options->has_missing_code) pca_options_set_missing_code(result, options->missing_code);
    if (options->max_iterations != 0) pca_options_set_max_iterations(result, options->max_iterations);
    if (options->threads != 0) pca_options_set_threads(result, options->threads);
    if (options->memory_limit != 0) pca_options_set_memory_limit(result, options->memory_limit);
    if (options->progress != NULL) pca_options_set_progress(result, options->progress, options->progress_user);
    return result;
}

static pca_status run_fit(const fit_options *options, const pca_input *x, pca_model **model)
{
    pca_options *api_options = make_options(options);
    const pca_status status = pca_fit(api_options, x, model, &last_error);
    pca_options_free(api_options);
    return status;
}

pca_model *fit_view(const fit_options *options, const pca_input *x)
{
    pca_model *model = NULL;
    assert_ok(run_fit(options, x, &model));
    return model;
}

pca_model *fit_matrix(const fit_options *options, const test_matrix *x)
{
    const pca_input view = get_input(x);
    return fit_view(options, &view);
}

pca_model *fit_typed(const fit_options *options, const test_matrix *x, int32_t type, layout matrix_layout)
{
    typed_matrix matrix = make_typed_matrix(x, type, matrix_layout);
    pca_model *model = fit_view(options, &matrix.view);
    free_typed_matrix(&matrix);
    return model;
}

pca_status discard_model(pca_status status, pca_model *model)
{
    assert_that(model != STALE_HANDLE);
    assert_that((model != NULL) == (status == PCA_OK));
    pca_model_free(model);
    return status;
}

pca_status try_fit(const fit_options *options, const pca_input *x)
{
    pca_model *model = STALE_HANDLE;
    const pca_status status = run_fit(options, x, &model);
    return discard_model(status, model);
}

test_matrix run_transform(transform_fn *transform, const pca_model *model, const pca_input *input, int32_t type,
                          layout matrix_layout)
{
    const int64_t cols = transform == pca_transform ? pca_model_n_components(model) : pca_model_n_features(model);
    typed_matrix result = make_typed_output(input->rows, cols, type, matrix_layout);
    const pca_output output = get_typed_output(&result);
    assert_ok(transform(model, input, &output, &last_error));
    return collect_output(&result);
}

test_matrix transform_matrix(const pca_model *model, const test_matrix *x)
{
    const pca_input view = get_input(x);
    return run_transform(pca_transform, model, &view, PCA_F64, ROW_MAJOR);
}

pca_stream *create_stream(const fit_options *options, int64_t cols)
{
    pca_options *api_options = make_options(options);
    pca_stream *stream = NULL;
    assert_ok(pca_stream_new(api_options, cols, &stream, &last_error));
    pca_options_free(api_options);
    return stream;
}

void add_rows(pca_stream *stream, const test_matrix *batch)
{
    const pca_input view = get_input(batch);
    assert_ok(pca_stream_add(stream, &view, &last_error));
}

pca_stream *stream_matrix(const fit_options *options, const test_matrix *x, int64_t batch_rows)
{
    pca_stream *stream = create_stream(options, x->cols);
    for (int64_t first_row = 0; first_row < x->rows; first_row += batch_rows) {
        const test_matrix batch = slice_rows(x, first_row, min_int(batch_rows, x->rows - first_row));
        add_rows(stream, &batch);
    }
    return stream;
}

pca_model *fit_stream(const pca_stream *stream, const fit_options *options)
{
    pca_options *api_options = options == NULL ? NULL : make_options(options);
    pca_model *model = NULL;
    assert_ok(pca_stream_fit(stream, api_options, &model, &last_error));
    pca_options_free(api_options);
    return model;
}

pca_status try_stream_fit(const pca_stream *stream, const fit_options *options)
{
    pca_options *api_options = make_options(options);
    pca_model *model = STALE_HANDLE;
    const pca_status status = pca_stream_fit(stream, api_options, &model, &last_error);
    pca_options_free(api_options);
    return discard_model(status, model);
}

static pca_status run_covariance_fit(const fit_options *options, const pca_input *covariance, const double *mean,
                                     int64_t rows, pca_model **model)
{
    pca_options *api_options = make_options(options);
    const pca_status status = pca_fit_covariance(api_options, covariance, mean, rows, model, &last_error);
    pca_options_free(api_options);
    return status;
}

pca_model *fit_covariance(const fit_options *options, const pca_input *covariance, const double *mean, int64_t rows)
{
    pca_model *model = NULL;
    assert_ok(run_covariance_fit(options, covariance, mean, rows, &model));
    return model;
}

pca_status try_covariance_fit(const fit_options *options, const pca_input *covariance, const double *mean, int64_t rows)
{
    pca_model *model = STALE_HANDLE;
    const pca_status status = run_covariance_fit(options, covariance, mean, rows, &model);
    return discard_model(status, model);
}

pca_model *truncate_model(const pca_model *model, int64_t component_count)
{
    pca_model *truncated = NULL;
    assert_ok(pca_model_truncate(model, component_count, &truncated, &last_error));
    return truncated;
}

byte_buffer serialize_model(const pca_model *model)
{
    byte_buffer serialized = {};
    assert_ok(pca_model_to_bytes(model, NULL, 0, &serialized.size, &last_error));
    serialized.data = allocate(1, serialized.size);
    assert_ok(pca_model_to_bytes(model, serialized.data, serialized.size, &serialized.size, &last_error));
    return serialized;
}

byte_buffer serialize_stream(const pca_stream *stream)
{
    byte_buffer serialized = {};
    assert_ok(pca_stream_to_bytes(stream, NULL, 0, &serialized.size, &last_error));
    serialized.data = allocate(1, serialized.size);
    assert_ok(pca_stream_to_bytes(stream, serialized.data, serialized.size, &serialized.size, &last_error));
    return serialized;
}

pca_model *reload_model(const pca_model *model)
{
    const byte_buffer serialized = serialize_model(model);
    pca_model *copy = NULL;
    assert_ok(pca_model_from_bytes(serialized.data, serialized.size, &copy, &last_error));
    free(serialized.data);
    return copy;
}

pca_stream *reload_stream(const fit_options *options, const pca_stream *stream)
{
    const byte_buffer serialized = serialize_stream(stream);
    pca_options *api_options = make_options(options);
    pca_stream *copy = NULL;
    assert_ok(pca_stream_from_bytes(api_options, serialized.data, serialized.size, &copy, &last_error));
    pca_options_free(api_options);
    free(serialized.data);
    return copy;
}

pca_status try_load_model(const void *data, size_t size)
{
    pca_model *model = STALE_HANDLE;
    const pca_status status = pca_model_from_bytes(data, size, &model, &last_error);
    return discard_model(status, model);
}

pca_status try_load_stream(const void *data, size_t size)
{
    pca_stream *stream = STALE_HANDLE;
    const pca_status status = pca_stream_from_bytes(NULL, data, size, &stream, &last_error);
    assert_that(stream != STALE_HANDLE && (stream != NULL) == (status == PCA_OK));
    pca_stream_free(stream);
    return status;
}

static void assert_same_bytes(const byte_buffer *actual, const byte_buffer *expected)
{
    assert_equal(actual->size, expected->size);
    assert_that(memcmp(actual->data, expected->data, actual->size) == 0);
}

void assert_identical_models(const pca_model *a, const pca_model *b)
{
    const int64_t d = pca_model_n_features(b), k = pca_model_n_components(b);
    assert_equal(pca_model_n_features(a), d);
    assert_equal(pca_model_n_components(a), k);
    assert_equal(pca_model_n_samples(a), pca_model_n_samples(b));
    assert_equal(pca_model_backend(a), pca_model_backend(b));
    assert_equal(pca_model_whitens(a), pca_model_whitens(b));
    assert_equal(pca_model_total_variance(a), pca_model_total_variance(b));
    assert_equal(pca_model_noise_variance(a), pca_model_noise_variance(b));
    assert_equal(pca_model_sum_of_weights(a), pca_model_sum_of_weights(b));
    assert_equal(pca_model_ddof(a), pca_model_ddof(b));
    assert_all_near(pca_model_components(a), pca_model_components(b), k * d, 0);
    assert_all_near(pca_model_mean(a), pca_model_mean(b), d, 0);
    assert_all_near(pca_model_scale(a), pca_model_scale(b), d, 0);
    assert_all_near(pca_model_explained_variance(a), pca_model_explained_variance(b), k, 0);
    assert_all_near(pca_model_explained_variance_ratio(a), pca_model_explained_variance_ratio(b), k, 0);
    assert_all_near(pca_model_singular_values(a), pca_model_singular_values(b), k, 0);

    const byte_buffer serialized_a = serialize_model(a), serialized_b = serialize_model(b);
    assert_same_bytes(&serialized_a, &serialized_b);
    free(serialized_a.data);
    free(serialized_b.data);
}

void assert_stream_bytes(const pca_stream *stream, const byte_buffer *expected)
{
    const byte_buffer serialized = serialize_stream(stream);
    assert_same_bytes(&serialized, expected);
    free(serialized.data);
}

byte_buffer read_file(const char *path)
{
    FILE *file = fopen(path, "rb");
    struct stat file_stat;
    if (file == NULL || fstat(fileno(file), &file_stat) != 0) FAIL("cannot read %s", path);
    const byte_buffer contents = {.data = allocate(file_stat.st_size, 1), .size = (size_t)file_stat.st_size};
    assert_equal(fread(contents.data, 1, contents.size, file), contents.size);
    assert_equal(fclose(file), 0);
    return contents;
}
