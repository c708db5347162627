/* test_format.c: the committed files of each version load, and invalid fields under a valid checksum are rejected. */
#include "assert_accuracy.h"

#include <math.h>
#include <stdlib.h>
#include <zlib.h>

static const char MODEL_PATH[] = "tests/data/model-v1.pca";
static const char NAMED_MODEL_PATH[] = "tests/data/model-v2.pca";
static const char SCATTER_PATH[] = "tests/data/scatter-v1.pca";
static const char ROWS_PATH[] = "tests/data/rows-v2.pca";
static const char TRUNCATED_PATH[] = "tests/data/truncated-v2.pca";
static const char R_FACTOR_PATH[] = "tests/data/triangle-v1.pca";

/* The committed files were saved from the first three of these rows. */
static test_matrix make_large_mean_matrix(void)
{
    test_matrix x = repeat_matrix(&MATRIX(2, 0, 0, 4, 0, 0, 4, 12, 8), 1, 0x1p54);
    x.weights = allocate(4, sizeof *x.weights);
    memcpy(x.weights, VALUES(2, 1, 1, 3), 4 * sizeof *x.weights);
    return x;
}

/* Frees `actual.data`. */
static void assert_saved_as(byte_buffer actual, const char *path)
{
    const byte_buffer expected = read_file(path);
    assert_equal(actual.size, expected.size);
    assert_memory_equal(actual.data, expected.data, expected.size);
    free(expected.data);
    free(actual.data);
}

static void loads_version_1_model(void **)
{
    test_matrix x = make_large_mean_matrix();
    const test_matrix saved_rows = slice_rows(&x, 0, 3);
    pca_model *model = nullptr;
    assert_ok(pca_model_load(MODEL_PATH, &model, &last_error));
    assert_accurate_fit(
        model, &saved_rows,
        OPTIONS(.backend = PCA_BACKEND_SVD, .count = 1, .scale = true, .whiten = true, .scales_rounding_noise = true));

    test_matrix scores = transform_matrix(model, &saved_rows);
    const pca_input view = get_input(&saved_rows);
    double q[3];
    assert_ok(pca_distances(model, &view, nullptr, q, &last_error));
    assert_values(scores.data, 1e-14, 0, sqrt(1.5), -sqrt(1.5));
    assert_values(q, 1e-14, 0.5, 0.5, 0.5);
    assert_null(pca_model_get_feature_name(model, 0));
    assert_equal(pca_model_get_missing_policy(model), PCA_MISSING_ERROR);
    assert_that(isnan(pca_model_get_missing_code(model)));
    assert_saved_as(serialize_model(model), MODEL_PATH);
    free_matrix(&scores);
    pca_model_free(model);
    free_matrix(&x);
}

static void loads_version_2_model(void **)
{
    test_matrix x = make_large_mean_matrix();
    const test_matrix saved_rows = slice_rows(&x, 0, 3);
    pca_model *model = nullptr;
    assert_ok(pca_model_load(NAMED_MODEL_PATH, &model, &last_error));
    assert_accurate_fit(model, &saved_rows,
                        OPTIONS(.backend = PCA_BACKEND_SVD, .count = 1, .scales = VALUES(2, 2), .whiten = true));
    assert_string_equal(pca_model_get_feature_name(model, 0), "width");
    assert_string_equal(pca_model_get_feature_name(model, 1), "H\xc3\xb6he");
    assert_equal(pca_model_get_missing_policy(model), PCA_MISSING_MEAN);
    assert_equal(pca_model_get_missing_code(model), -200);
    pca_model *truncated = truncate_model(model, 1);
    assert_saved_as(serialize_model(truncated), NAMED_MODEL_PATH);
    pca_model_free(truncated);
    pca_model_free(model);
    free_matrix(&x);
}

static void assert_stream_resumes(const char *path, pca_backend backend)
{
    set_context("%s", path);
    test_matrix x = make_large_mean_matrix();
    const test_matrix saved_rows = slice_rows(&x, 0, 3), last_row = slice_rows(&x, 3, 1);
    const fit_options options = {.backend = backend};
    const byte_buffer file = read_file(path);
    pca_stream *stream = nullptr, *last_row_stream = stream_matrix(&options, &last_row, 1);
    assert_ok(pca_stream_from_bytes(nullptr, file.data, file.size, &stream, &last_error));
    pca_model *saved_model = fit_stream(stream, &options);
    assert_accurate_fit(saved_model, &saved_rows, &options);
    assert_ok(pca_stream_merge(stream, last_row_stream, &last_error));
    pca_model *merged_model = fit_stream(stream, &options);
    assert_accurate_fit(merged_model, &x, &options);

    pca_model_free(saved_model);
    pca_model_free(merged_model);
    pca_stream_free(stream);
    pca_stream_free(last_row_stream);
    free(file.data);
    free_matrix(&x);
}

static void loads_version_1_streams(void **)
{
    assert_stream_resumes(SCATTER_PATH, PCA_BACKEND_EIGEN);
    assert_stream_resumes(R_FACTOR_PATH, PCA_BACKEND_SVD);
}

static pca_stream *load_stream(const char *path)
{
    const byte_buffer file = read_file(path);
    pca_stream *stream = nullptr;
    assert_ok(pca_stream_from_bytes(nullptr, file.data, file.size, &stream, &last_error));
    free(file.data);
    return stream;
}

static void loads_version_2_streams(void **)
{
    assert_stream_resumes(ROWS_PATH, PCA_BACKEND_SVD);
    pca_stream *stream = load_stream(TRUNCATED_PATH);
    pca_model *model = fit_stream(stream, nullptr);
    assert_equal(pca_model_n_samples(model), 5);
    assert_values(pca_model_mean(model), 0, 1, 2);
    assert_values(pca_model_explained_variance(model), 1e-13, 50);
    assert_values(pca_model_components(model), 1e-15, 0.6, 0.8);
    assert_near(pca_model_total_variance(model), 62.5, 1e-13);
    assert_near(pca_stream_get_discarded_variance(stream), 12.5, 1e-13);
    assert_saved_as(serialize_stream(stream), TRUNCATED_PATH);
    pca_model_free(model);
    pca_stream_free(stream);
}

static void write_little_endian(unsigned char *destination, uint64_t value, int size)
{
    for (int i = 0; i < size; i++) destination[i] = (unsigned char)(value >> (8 * i));
}

/* Loads the file at `path` with the 8-byte word at `word_index` set to `value`, and with its checksum recomputed. */
static pca_status try_load_modified(const char *path, int word_index, uint64_t value)
{
    set_context("%s, word %d set to %#llx", path, word_index, (unsigned long long)value);
    const byte_buffer file = read_file(path);
    write_little_endian(file.data + 8 * word_index, value, 8);
    write_little_endian(file.data + file.size - 4, crc32(0, file.data, (unsigned)file.size - 4), 4);
    const pca_status status =
        (path == MODEL_PATH || path == NAMED_MODEL_PATH ? try_load_model : try_load_stream)(file.data, file.size);
    free(file.data);
    return status;
}

static uint64_t get_bits(double value)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Indices of the 8-byte words in the header, a model and a stream; see docs/format.md. */
enum { VERSION = 1, LENGTH, SAMPLES, FEATURES };
enum { COMPONENTS = 5, BACKEND, FLAGS, WEIGHT_SUM, DDOF, TOTAL_VARIANCE, RESIDUAL_VARIANCE, SCALE = 16, VARIANCE = 18 };
enum { KIND = 5, STREAM_WEIGHT_SUM, STD_DEV = 11 };
enum { FIRST_WEIGHT = 6, FIRST_ELEMENT = 9, LAST_ELEMENT = 14 };
enum { MAX_RANK = 6, DISCARDED = 14, LAST_FACTOR_WORD = 17 };
enum { MISSING_POLICY = 22, MISSING_CODE, NAME_BYTES, NAMES };
enum { LAST_MODEL_WORD = 21, LAST_STREAM_WORD = 15 };

static void reports_newer_version(void **)
{
    assert_ok(try_load_modified(MODEL_PATH, VERSION, UINT64_C(1) << 32 | 1));
    assert_error(try_load_modified(MODEL_PATH, VERSION, UINT64_C(1) << 32 | 200), PCA_ERR_FORMAT, "version|200|newer");
    assert_error(try_load_modified(SCATTER_PATH, VERSION, UINT64_C(2) << 32 | 200), PCA_ERR_FORMAT,
                 "version|200|newer");
}

static void assert_words_rejected(const char *path, int first_index, int last_index, uint64_t value)
{
    for (int word_index = first_index; word_index <= last_index; word_index++)
        assert_error(try_load_modified(path, word_index, value), PCA_ERR_FORMAT, "");
}

static void rejects_sizes_inconsistent_with_length(void **)
{
    static const uint64_t sizes[] = {0, 7, UINT64_C(1) << 30, UINT64_C(1) << 61, INT64_MAX, UINT64_MAX};
    for (int64_t s = 0; s < COUNT(sizes); s++) {
        assert_words_rejected(MODEL_PATH, LENGTH, LENGTH, sizes[s]);
        assert_words_rejected(MODEL_PATH, FEATURES, COMPONENTS, sizes[s]);
        assert_words_rejected(R_FACTOR_PATH, FEATURES, KIND, sizes[s]);
    }
}

static void rejects_out_of_range_values(void **)
{
    static const double nonfinite_values[] = {NAN, INFINITY, -INFINITY};
    for (int64_t i = 0; i < COUNT(nonfinite_values); i++) {
        const uint64_t bits = get_bits(nonfinite_values[i]);
        assert_words_rejected(MODEL_PATH, WEIGHT_SUM, LAST_MODEL_WORD, bits);
        assert_words_rejected(SCATTER_PATH, STREAM_WEIGHT_SUM, LAST_STREAM_WORD, bits);
        assert_words_rejected(R_FACTOR_PATH, STREAM_WEIGHT_SUM, LAST_STREAM_WORD, bits);
    }
    assert_words_rejected(MODEL_PATH, SAMPLES, SAMPLES, 0);
    assert_words_rejected(MODEL_PATH, BACKEND, FLAGS, 64);
    assert_words_rejected(MODEL_PATH, WEIGHT_SUM, RESIDUAL_VARIANCE, get_bits(-1));
    assert_words_rejected(MODEL_PATH, SCALE, VARIANCE + 1, get_bits(-1));
    assert_words_rejected(MODEL_PATH, SCALE, SCALE + 1, get_bits(0));
    assert_words_rejected(R_FACTOR_PATH, SAMPLES, SAMPLES, UINT64_MAX);
    assert_words_rejected(R_FACTOR_PATH, STREAM_WEIGHT_SUM, STREAM_WEIGHT_SUM, get_bits(0));
    assert_words_rejected(R_FACTOR_PATH, STD_DEV, STD_DEV + 1, get_bits(-1));
}

static void rejects_invalid_version_2_model(void **)
{
    assert_words_rejected(MODEL_PATH, VERSION, VERSION, UINT64_C(1) << 32 | 2);
    assert_words_rejected(MODEL_PATH, FLAGS, FLAGS, 4);
    assert_words_rejected(NAMED_MODEL_PATH, VERSION, VERSION, UINT64_C(1) << 32 | 1);
    assert_words_rejected(NAMED_MODEL_PATH, FLAGS, FLAGS, 8);
    assert_error(try_load_modified(NAMED_MODEL_PATH, MISSING_POLICY, 3), PCA_ERR_FORMAT, "policy 3");
    static const uint64_t byte_counts[] = {0, 6, 11, 13, 17, INT64_MAX, UINT64_MAX};
    for (int64_t i = 0; i < COUNT(byte_counts); i++)
        assert_error(try_load_modified(NAMED_MODEL_PATH, NAME_BYTES, byte_counts[i]), PCA_ERR_FORMAT, "names");
    /* Too many terminators; too few, or nonzero padding; and the last name not terminated. */
    assert_words_rejected(NAMED_MODEL_PATH, NAMES, NAMES + 1, 0);
    assert_words_rejected(NAMED_MODEL_PATH, NAMES, NAMES + 1, UINT64_MAX);
    assert_words_rejected(NAMED_MODEL_PATH, NAMES + 1, NAMES + 1, 0x61006161);
}

static void rejects_invalid_version_2_streams(void **)
{
    static const uint64_t sizes[] = {0, 7, UINT64_C(1) << 30, UINT64_C(1) << 61, INT64_MAX, UINT64_MAX};
    for (int64_t s = 0; s < COUNT(sizes); s++) {
        assert_words_rejected(ROWS_PATH, SAMPLES, KIND, sizes[s]);
        assert_words_rejected(TRUNCATED_PATH, FEATURES, MAX_RANK, sizes[s]);
    }
    assert_words_rejected(ROWS_PATH, VERSION, VERSION, UINT64_C(2) << 32 | 1);
    assert_words_rejected(ROWS_PATH, KIND, KIND, UINT64_C(4) << 32 | 5);
    assert_words_rejected(ROWS_PATH, FIRST_WEIGHT, FIRST_ELEMENT - 1, get_bits(0));
    assert_words_rejected(ROWS_PATH, FIRST_WEIGHT, LAST_ELEMENT, get_bits(NAN));
    assert_words_rejected(ROWS_PATH, FIRST_WEIGHT, LAST_ELEMENT, get_bits(1e308));
    assert_words_rejected(TRUNCATED_PATH, VERSION, VERSION, UINT64_C(2) << 32 | 1);
    assert_words_rejected(TRUNCATED_PATH, MAX_RANK, MAX_RANK, 2);
    assert_words_rejected(TRUNCATED_PATH, MAX_RANK + 1, LAST_FACTOR_WORD, get_bits(NAN));
    assert_words_rejected(TRUNCATED_PATH, DISCARDED, DISCARDED + 1, get_bits(-0.5));
    assert_words_rejected(TRUNCATED_PATH, DISCARDED, LAST_FACTOR_WORD, get_bits(2));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loads_version_1_model),
        cmocka_unit_test(loads_version_1_streams),
        cmocka_unit_test(reports_newer_version),
        cmocka_unit_test(rejects_sizes_inconsistent_with_length),
        cmocka_unit_test(rejects_out_of_range_values),
        cmocka_unit_test(loads_version_2_model),
        cmocka_unit_test(rejects_invalid_version_2_model),
        cmocka_unit_test(loads_version_2_streams),
        cmocka_unit_test(rejects_invalid_version_2_streams),
    };
    return RUN_SUITE(tests);
}
