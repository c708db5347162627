/* test_views.c: invalid views are rejected before their data is read, and unusual valid views are accepted. */
#include "assert_accuracy.h"

static const double ELEMENTS[] = {1, 2, 4, 3, 1, 5, 9, 2, 6, 5, 3, 5, 8};

/* Asserts that every call that reads rows rejects `x` with `status` and a message that contains `keywords`. */
static void assert_input_rejected(const pca_input *x, pca_status status, const char *keywords)
{
    const test_matrix training_rows = MATRIX(3, 1, 2, 4, 3, 1, 5, 9, 2, 6, 5, 3, 5);
    pca_model *model = fit_matrix(DEFAULT_OPTIONS, &training_rows);
    pca_stream *stream = create_stream(DEFAULT_OPTIONS, 3);
    double results[12];
    const pca_output output = pca_output_row_major(results, PCA_F64, 4, 3);
    FOR_EACH_BACKEND (backend) assert_error(try_fit(OPTIONS(.backend = backend), x), status, keywords);
    assert_error(pca_transform(model, x, &output, &last_error), status, keywords);
    assert_error(pca_inverse_transform(model, x, &output, &last_error), status, keywords);
    assert_error(pca_distances(model, x, results, nullptr, &last_error), status, keywords);
    assert_error(pca_log_likelihood(model, x, results, &last_error), status, keywords);
    assert_error(pca_stream_add(stream, x, &last_error), status, keywords);
    pca_stream_free(stream);
    pca_model_free(model);
}

#define assert_field_rejected(valid_input, field, value, keywords)                                                     \
    do {                                                                                                               \
        pca_input invalid_input = valid_input;                                                                         \
        invalid_input.field = value;                                                                                   \
        set_context("%s = %s", #field, #value);                                                                        \
        assert_input_rejected(&invalid_input, PCA_ERR_ARGUMENT, keywords);                                             \
    } while (0)

static void rejects_malformed_dense_inputs(void **)
{
    const pca_input dense = pca_input_row_major(ELEMENTS, PCA_F64, 4, 3);
    assert_field_rejected(dense, values, nullptr, "values|null");
    assert_field_rejected(dense, values, (const char *)ELEMENTS + 4, "align");
    assert_field_rejected(dense, rows, -4, "-4");
    assert_field_rejected(dense, cols, -3, "-3");
    assert_field_rejected(dense, type, 0, "type|0");
    assert_field_rejected(dense, type, 11, "type|11");
    assert_field_rejected(dense, format, 3, "format|3");
    assert_field_rejected(dense, row_stride, 0, "stride|0");
    assert_field_rejected(dense, col_stride, 0, "stride|0");
    assert_field_rejected(dense, offsets, ELEMENTS, "offsets");
    assert_field_rejected(dense, indices, ELEMENTS, "indices");
    assert_field_rejected(dense, stored, 12, "stored");
    assert_field_rejected(dense, offset_type, PCA_I32, "type");
    assert_field_rejected(dense, index_type, PCA_I32, "type");
    assert_field_rejected(dense, reserved[0], 1, "reserved");
    assert_field_rejected(dense, reserved[1], 1, "reserved");
}

static void rejects_sizes_beyond_address_space(void **)
{
    const int64_t strides[] = {INT64_MAX, INT64_MIN, INT64_MAX / 8, INT64_MIN / 16};
    for (int64_t i = 0; i < COUNT(strides); i++) {
        set_context("stride %lld", (long long)strides[i]);
        const pca_input large_row_stride = pca_input_strided(ELEMENTS, PCA_F64, 4, 3, strides[i], 1);
        const pca_input large_col_stride = pca_input_strided(ELEMENTS, PCA_F64, 4, 3, 1, strides[i]);
        assert_input_rejected(&large_row_stride, PCA_ERR_TOO_LARGE, "");
        assert_input_rejected(&large_col_stride, PCA_ERR_TOO_LARGE, "");
    }
    const pca_input sparse = pca_input_csr(ELEMENTS, PCA_F64, 4, 3, ELEMENTS, ELEMENTS, PCA_I64, INT64_MAX);
    assert_input_rejected(&sparse, PCA_ERR_TOO_LARGE, "stored");
    const struct {
        int64_t rows, cols;
    } sizes[] = {{.rows = INT64_MAX, .cols = 3},
                 {.rows = 3, .cols = INT64_MAX},
                 {.rows = INT64_C(1) << 32, .cols = INT64_C(1) << 32}};
    for (int64_t i = 0; i < COUNT(sizes); i++) {
        const pca_input oversized = pca_input_row_major(ELEMENTS, PCA_F64, sizes[i].rows, sizes[i].cols);
        FOR_EACH_BACKEND (backend)
            assert_error(try_fit(OPTIONS(.backend = backend), &oversized), PCA_ERR_TOO_LARGE, "");
    }
}

#define I32_ARRAY(...) ((const int32_t[]){__VA_ARGS__})
#define I64_ARRAY(...) ((const int64_t[]){__VA_ARGS__})

static void rejects_malformed_sparse_inputs(void **)
{
    const pca_input csr =
        pca_input_csr(ELEMENTS, PCA_F64, 4, 3, I32_ARRAY(0, 2, 3, 5, 6), I32_ARRAY(0, 2, 1, 0, 1, 2), PCA_I32, 6);
    assert_ok(try_fit(DEFAULT_OPTIONS, &csr));
    assert_field_rejected(csr, values, nullptr, "values|null");
    assert_field_rejected(csr, offsets, nullptr, "offsets|null");
    assert_field_rejected(csr, indices, nullptr, "indices|null");
    assert_field_rejected(csr, offsets, (const char *)csr.offsets + 1, "align");
    assert_field_rejected(csr, indices, (const char *)csr.indices + 2, "align");
    assert_field_rejected(csr, offset_type, PCA_I16, "type|5");
    assert_field_rejected(csr, index_type, 0, "type|0");
    assert_field_rejected(csr, row_stride, 3, "stride");
    assert_field_rejected(csr, col_stride, 1, "stride");
    assert_field_rejected(csr, stored, -6, "stored|-6");
    assert_field_rejected(csr, stored, 5, "stored|5|6");
    assert_field_rejected(csr, offsets, I32_ARRAY(1, 2, 3, 5, 6), "offset|0|1");
    assert_field_rejected(csr, offsets, I32_ARRAY(0, 4, 1, 5, 6), "offset|2|1");
    assert_field_rejected(csr, offsets, I32_ARRAY(0, 2, 3, 5, 5), "offset|5|6");
    assert_field_rejected(csr, offsets, I32_ARRAY(0, INT32_MAX, 3, 5, 6), "offset|2147483647");
    assert_field_rejected(csr, indices, I32_ARRAY(0, 2, 1, 0, 1, 3), "ind|5|3");
    assert_field_rejected(csr, indices, I32_ARRAY(0, 2, 1, 0, -1, 2), "ind|4|-1");

    const pca_input csc =
        pca_input_csc(ELEMENTS, PCA_F64, 4, 3, I64_ARRAY(0, 2, 4, 6), I64_ARRAY(0, 3, 1, 2, 0, 3), PCA_I64, 6);
    assert_ok(try_fit(DEFAULT_OPTIONS, &csc));
    assert_field_rejected(csc, offsets, I64_ARRAY(0, -2, 4, 6), "offset|1|-2");
    assert_field_rejected(csc, indices, I64_ARRAY(0, 3, 1, 2, 0, 4), "ind|5|4");
    assert_field_rejected(csc, indices, I64_ARRAY(0, 3, INT64_C(1) << 32, 2, 0, 3), "ind|2|4294967296");
}

static void rejects_malformed_and_overlapping_outputs(void **)
{
    double buffer[40] = {1, 2, 4, 3, 1, 5, 9, 2, 6, 5, 3, 5};
    double *input_end = buffer + 12;
    const pca_input x = pca_input_row_major(buffer, PCA_F64, 4, 3);
    pca_model *model = fit_view(DEFAULT_OPTIONS, &x);
    pca_output nonzero_reserved = pca_output_row_major(input_end, PCA_F64, 4, 3);
    nonzero_reserved.reserved = 1;
    const struct {
        pca_output output;
        const char *keywords;
    } cases[] = {
        {.output = pca_output_row_major(nullptr, PCA_F64, 4, 3), .keywords = "null"},
        {.output = pca_output_row_major((char *)input_end + 2, PCA_F32, 4, 3), .keywords = "align"},
        {.output = pca_output_row_major(input_end, PCA_I32, 4, 3), .keywords = "type|7"},
        {.output = nonzero_reserved, .keywords = "reserved"},
        {.output = pca_output_strided(input_end, PCA_F64, 4, 3, 0, 1), .keywords = "stride"},
        {.output = pca_output_strided(input_end, PCA_F64, 4, 3, 2, 1), .keywords = "overlap"},
        {.output = pca_output_strided(input_end, PCA_F64, 4, 3, 1, 3), .keywords = "overlap"},
        {.output = pca_output_strided(input_end + 2, PCA_F64, 4, 3, 1, -1), .keywords = "overlap"},
        {.output = pca_output_row_major(buffer, PCA_F64, 4, 3), .keywords = "overlap"},
        {.output = pca_output_row_major(input_end - 1, PCA_F64, 4, 3), .keywords = "overlap"},
        {.output = pca_output_row_major((float *)input_end - 1, PCA_F32, 4, 3), .keywords = "overlap"},
        {.output = pca_output_strided(input_end + 8, PCA_F64, 4, 3, -3, 1), .keywords = "overlap"},
    };
    for (int64_t i = 0; i < COUNT(cases); i++) {
        set_context("output %lld", (long long)i);
        assert_error(pca_transform(model, &x, &cases[i].output, &last_error), PCA_ERR_ARGUMENT, cases[i].keywords);
        assert_error(pca_inverse_transform(model, &x, &cases[i].output, &last_error), PCA_ERR_ARGUMENT,
                     cases[i].keywords);
    }
    assert_error(pca_distances(model, &x, input_end - 1, nullptr, &last_error), PCA_ERR_ARGUMENT, "overlap");
    assert_error(pca_distances(model, &x, input_end, input_end + 3, &last_error), PCA_ERR_ARGUMENT, "overlap");
    assert_error(pca_log_likelihood(model, &x, buffer, &last_error), PCA_ERR_ARGUMENT, "overlap");
    assert_all_near(buffer, ELEMENTS, 12, 0);

    const pca_output adjacent = pca_output_row_major(input_end, PCA_F64, 4, 3);
    assert_ok(pca_transform(model, &x, &adjacent, &last_error));
    pca_model_free(model);
}

static void rejects_output_overlapping_sparse_arrays(void **)
{
    int64_t offsets[] = {0, 1, 2}, indices[] = {0, 0};
    double values[] = {1, 3};
    void *arrays[] = {offsets, indices, values};
    const pca_input x = pca_input_csr(values, PCA_F64, 2, 1, offsets, indices, PCA_I64, 2);
    pca_model *model = fit_view(DEFAULT_OPTIONS, &x);
    for (int64_t i = 0; i < COUNT(arrays); i++) {
        const pca_output scores = pca_output_row_major(arrays[i], PCA_F64, 2, 1);
        assert_error(pca_transform(model, &x, &scores, &last_error), PCA_ERR_ARGUMENT, "overlap");
    }
    pca_model_free(model);
}

static void accepts_unusual_valid_inputs(void **)
{
    const struct {
        pca_input view;
        test_matrix expected;
    } cases[] = {
        /* A sliding window over a series, a stride of 0 along a dimension of size 1, and an empty sparse matrix. */
        {.view = pca_input_strided(ELEMENTS, PCA_F64, 4, 3, 1, 1),
         .expected = MATRIX(3, 1, 2, 4, 2, 4, 3, 4, 3, 1, 3, 1, 5)},
        {.view = pca_input_strided(ELEMENTS, PCA_F64, 3, 1, 2, 0), .expected = MATRIX(1, 1, 4, 1)},
        {.view = pca_input_csr(nullptr, PCA_F64, 2, 2, I32_ARRAY(0, 0, 0), nullptr, PCA_I32, 0),
         .expected = MATRIX(2, 0, 0, 0, 0)},
        /* The duplicates in column 0 sum to more than UINT8_MAX, and their count equals the row count. */
        {.view = pca_input_csc((const uint8_t[]){200, 200, 200, 7}, PCA_U8, 3, 2, I32_ARRAY(0, 3, 4),
                               I32_ARRAY(1, 1, 1, 2), PCA_I32, 4),
         .expected = MATRIX(2, 0, 0, 600, 0, 0, 7)},
    };
    for (int64_t i = 0; i < COUNT(cases); i++) {
        FOR_EACH_BACKEND (backend) {
            set_context("input %lld, %s", (long long)i, pca_backend_name(backend));
            const fit_options options = {.backend = backend, .scale = true};
            pca_model *model = fit_view(&options, &cases[i].view);
            assert_accurate_fit(model, &cases[i].expected, &options);
            pca_model_free(model);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rejects_malformed_dense_inputs),
        cmocka_unit_test(rejects_sizes_beyond_address_space),
        cmocka_unit_test(rejects_malformed_sparse_inputs),
        cmocka_unit_test(rejects_malformed_and_overlapping_outputs),
        cmocka_unit_test(rejects_output_overlapping_sparse_arrays),
        cmocka_unit_test(accepts_unusual_valid_inputs),
    };
    return RUN_SUITE(tests);
}
