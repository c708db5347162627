/* test_serialization.c: models and streams round-trip bit for bit, and corrupt bytes are rejected. */
#include "property_test.h"

#include <stdlib.h>

static void assert_identical_outputs(const pca_model *a, const pca_model *b, const test_matrix *x)
{
    const pca_input view = get_input(x);
    test_matrix scores[] = {transform_matrix(a, x), transform_matrix(b, x)}, distances = make_zero_matrix(4, x->rows);
    assert_all_near(scores[0].data, scores[1].data, x->rows * scores[0].cols, 0);
    assert_ok(pca_distances(a, &view, get_row(&distances, 0), get_row(&distances, 1), &last_error));
    assert_ok(pca_distances(b, &view, get_row(&distances, 2), get_row(&distances, 3), &last_error));
    assert_all_near(get_row(&distances, 0), get_row(&distances, 2), 2 * x->rows, 0);
    free_matrix(&scores[0]);
    free_matrix(&scores[1]);
    free_matrix(&distances);
}

static void check_model_round_trip(uint64_t seed)
{
    case_spec spec = sample_case_spec(seed);
    test_matrix x = generate_matrix(&spec), weighted_rows = copy_weighted_rows(&x);
    pca_model *model = fit_typed(&spec.options, &x, spec.type, spec.layout), *loaded = reload_model(model);
    assert_identical_models(loaded, model);
    pca_model_set_threads(loaded, spec.options.threads);
    weighted_rows.rows = min_int(weighted_rows.rows, 50);
    assert_identical_outputs(loaded, model, &weighted_rows);
    pca_model_free(model);
    pca_model_free(loaded);
    free_matrix(&weighted_rows);
    free_matrix(&x);
}

static void model_round_trip_is_bit_exact(void **)
{
    for_each_seed(check_model_round_trip, 150);
}

static void check_stream_round_trip(uint64_t seed)
{
    case_spec spec = sample_case_spec(seed);
    spec.cols = min_int(spec.cols, 50);
    test_matrix x = generate_matrix(&spec);
    pca_stream *empty = create_stream(&spec.options, x.cols),
               *stream = stream_matrix(&spec.options, &x, 1 + (int64_t)(seed % 90));
    pca_stream *loaded = reload_stream(&spec.options, stream);
    const byte_buffer saved = serialize_stream(stream), saved_empty = serialize_stream(empty);
    assert_equal(saved.size, saved_empty.size);
    assert_stream_bytes(loaded, &saved);
    pca_model *expected = fit_stream(stream, nullptr), *actual = fit_stream(loaded, nullptr);
    assert_identical_models(actual, expected);
    pca_model_free(expected);
    pca_model_free(actual);
    free(saved.data);
    free(saved_empty.data);
    pca_stream_free(empty);
    pca_stream_free(stream);
    pca_stream_free(loaded);
    free_matrix(&x);
}

static void stream_round_trip_is_bit_exact(void **)
{
    for_each_seed(check_stream_round_trip, 150);
}

/* Loads the first `size` bytes of `saved`, zero-padded, from an odd address at the end of an allocation. */
static pca_status try_load_copy(load_fn *load, const byte_buffer *saved, size_t size)
{
    unsigned char *copy = allocate(1, size + 1);
    memcpy(copy + 1, saved->data, size < saved->size ? size : saved->size);
    const pca_status status = load(copy + 1, size);
    free(copy);
    return status;
}

/* Asserts that `load` accepts `saved`, and rejects every other length and single-byte change. Frees `saved.data`. */
static void assert_corruption_rejected(load_fn *load, byte_buffer saved)
{
    assert_ok(try_load_copy(load, &saved, saved.size));
    for (size_t size = 0; size < saved.size + 20; size++) {
        set_context("%zu bytes of %zu", size, saved.size);
        if (size != saved.size) assert_error(try_load_copy(load, &saved, size), PCA_ERR_FORMAT, "");
    }
    for (size_t index = 0; index < saved.size; index++) {
        set_context("byte %zu of %zu", index, saved.size);
        const unsigned char original = saved.data[index];
        for (unsigned flip_mask = 1; flip_mask < 256; flip_mask++) {
            saved.data[index] = (unsigned char)(original ^ flip_mask);
            assert_error(load(saved.data, saved.size), PCA_ERR_FORMAT, "");
        }
        saved.data[index] = original;
    }
    free(saved.data);
}

#define SAMPLE MATRIX(3, 1, 2, 4, 3, 1, 5, 9, 2, 6, 5, 3, 5)

static void rejects_every_truncation_and_byte_change(void **)
{
    pca_model *model = fit_matrix(OPTIONS(.count = 2, .scale = true), &SAMPLE);
    assert_corruption_rejected(try_load_model, serialize_model(model));
    pca_model_free(model);
    for (pca_backend backend = PCA_BACKEND_EIGEN; backend <= PCA_BACKEND_SVD; backend++) {
        pca_stream *stream = stream_matrix(OPTIONS(.backend = backend), &SAMPLE, 3);
        assert_corruption_rejected(try_load_stream, serialize_stream(stream));
        pca_stream_free(stream);
    }
}

static void rejects_wrong_content_type(void **)
{
    const char text[300] = "sepal length,sepal width\n5.1,3.5\n";
    pca_model *model = fit_matrix(DEFAULT_OPTIONS, &SAMPLE);
    pca_stream *stream = stream_matrix(DEFAULT_OPTIONS, &SAMPLE, 4);
    const byte_buffer model_bytes = serialize_model(model), stream_bytes = serialize_stream(stream);
    assert_error(try_load_model(text, sizeof text), PCA_ERR_FORMAT, "not");
    assert_error(try_load_stream(text, sizeof text), PCA_ERR_FORMAT, "not");
    assert_error(try_load_model(stream_bytes.data, stream_bytes.size), PCA_ERR_FORMAT, "stream");
    assert_error(try_load_stream(model_bytes.data, model_bytes.size), PCA_ERR_FORMAT, "model");
    free(model_bytes.data);
    free(stream_bytes.data);
    pca_model_free(model);
    pca_stream_free(stream);
}

static void short_buffer_fails_and_reports_required_size(void **)
{
    pca_model *model = fit_matrix(DEFAULT_OPTIONS, &SAMPLE);
    pca_stream *stream = stream_matrix(DEFAULT_OPTIONS, &SAMPLE, 4);
    for (int is_model = 0; is_model < 2; is_model++) {
        const byte_buffer saved = is_model ? serialize_model(model) : serialize_stream(stream);
        unsigned char *buffer = allocate(1, saved.size + 1);
        for (size_t capacity = saved.size - 1; capacity <= saved.size; capacity++) {
            size_t size = 0;
            const pca_status status = is_model ? pca_model_to_bytes(model, buffer + 1, capacity, &size, &last_error)
                                               : pca_stream_to_bytes(stream, buffer + 1, capacity, &size, &last_error);
            assert_equal(status, capacity < saved.size ? PCA_ERR_SHAPE : PCA_OK);
            assert_equal(size, saved.size);
        }
        assert_memory_equal(buffer + 1, saved.data, saved.size);
        free(buffer);
        free(saved.data);
    }
    pca_model_free(model);
    pca_stream_free(stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rejects_every_truncation_and_byte_change),
        cmocka_unit_test(rejects_wrong_content_type),
        cmocka_unit_test(short_buffer_fails_and_reports_required_size),
        property_test(model_round_trip_is_bit_exact),
        property_test(stream_round_trip_is_bit_exact),
    };
    return RUN_SUITE(tests);
}
