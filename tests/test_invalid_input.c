/* test_invalid_input.c: non-finite elements, invalid weights and shapes, and results that overflow. */
#include "api_wrappers.h"
#include "random.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#define assert_error_position(expected_row, expected_col)                                                              \
    (assert_equal(last_error.row, expected_row), assert_equal(last_error.col, expected_col))

/* Asserts that fit, transform, distances and log-likelihood all report the element of `x` at (`row`, `col`). */
static void assert_element_reported(const pca_model *model, const fit_options *options, const pca_input *x, int64_t row,
                                    int64_t col)
{
    char keywords[64];
    (void)snprintf(keywords, sizeof keywords, "row %lld|column %lld", (long long)row, (long long)col);
    test_matrix results = make_zero_matrix(x->rows, pca_model_n_components(model));
    const pca_output scores = get_output(&results);
    assert_error(try_fit(options, x), PCA_ERR_NOT_FINITE, keywords);
    assert_error_position(row, col);
    assert_error(pca_transform(model, x, &scores, &last_error), PCA_ERR_NOT_FINITE, keywords);
    assert_error_position(row, col);
    assert_error(pca_distances(model, x, results.data, nullptr, &last_error), PCA_ERR_NOT_FINITE, keywords);
    assert_error_position(row, col);
    assert_error(pca_log_likelihood(model, x, results.data, &last_error), PCA_ERR_NOT_FINITE, keywords);
    assert_error_position(row, col);
    free_matrix(&results);
}

/* Sets one element to a non-finite value, and a second that is later in row-major order but earlier in column-major
 * order. The error must report the first. */
static void assert_first_nonfinite_reported(int64_t rows, int64_t cols, layout first_layout, int layout_step)
{
    static const double nonfinite_values[] = {NAN, INFINITY, -INFINITY};
    static const int32_t types[] = {PCA_F64, PCA_F64, PCA_F32, PCA_F32, PCA_F16, PCA_BF16};
    rng generator = {(uint64_t)rows};
    test_matrix x = make_gaussian_matrix(rows, cols, 1, 1);
    round_matrix(&x, PCA_F16);
    round_matrix(&x, PCA_BF16);
    pca_model *model = fit_matrix(OPTIONS(.count = 1, .threads = 4), &x);
    for (layout input_layout = first_layout; input_layout < LAYOUT_COUNT; input_layout += layout_step) {
        FOR_EACH_BACKEND (backend) {
            const int64_t last_index = rows * cols - 1;
            const int64_t index =
                (input_layout + backend) % 4 == 0 ? last_index : random_between(&generator, 0, last_index);
            const int64_t row = index / cols, later_index = row + 1 < rows ? (rows - 1) * cols : index;
            const int32_t type = RANDOM_CHOICE(&generator, types);
            const fit_options options = {.backend = backend, .count = 2, .scale = index % 2, .threads = 4};
            x.data[later_index] = NAN;
            x.data[index] = RANDOM_CHOICE(&generator, nonfinite_values);
            set_context("%g in %lld x %lld %s %s, %s", x.data[index], (long long)rows, (long long)cols,
                        get_element_traits(type)->name, get_layout_name(input_layout), pca_backend_name(backend));
            typed_matrix matrix = make_typed_matrix(&x, type, input_layout);
            assert_element_reported(model, &options, &matrix.view, row, index % cols);
            free_typed_matrix(&matrix);
            x.data[index] = x.data[later_index] = 1;
        }
    }
    pca_model_free(model);
    free_matrix(&x);
}

static void reports_first_nonfinite_element(void **)
{
    assert_first_nonfinite_reported(9, 4, ROW_MAJOR, 1);
    assert_first_nonfinite_reported(5, 70, ROW_MAJOR, 1);
    assert_first_nonfinite_reported(700, 33, ROW_MAJOR, 1);
    assert_first_nonfinite_reported(2500, 300, ROW_MAJOR, CSC_32);
    assert_first_nonfinite_reported(40, 6000, COL_MAJOR, CSR_32 - COL_MAJOR);
}

/* Column 1 is constant, so it has a zero loading on the first component, and whitening zeroes the null component. */
static void reports_nonfinite_element_with_zero_loading(void **)
{
    for (int64_t count = 1; count <= 2; count++) {
        pca_model *model = fit_matrix(OPTIONS(.count = count, .whiten = true), &MATRIX(2, 1, 5, 2, 5, 4, 5));
        for (int64_t rows = 1; rows <= 2; rows++) {
            double elements[4];
            const pca_input x = pca_input_row_major(VALUES(1, INFINITY, 2, 5), PCA_F64, rows, 2);
            const pca_output scores = pca_output_row_major(elements, PCA_F64, rows, count);
            assert_error(pca_transform(model, &x, &scores, &last_error), PCA_ERR_NOT_FINITE, "inf");
            assert_error_position(0, 1);
            if (count == 1) continue;
            assert_error(pca_inverse_transform(model, &x, &scores, &last_error), PCA_ERR_NOT_FINITE, "inf");
            assert_error_position(0, 1);
        }
        pca_model_free(model);
    }
}

static void ignores_nonfinite_elements_in_zero_weight_rows(void **)
{
    test_matrix x = MATRIX(2, NAN, 1, 2, 3, 4, 1, 7, NAN);
    x.weights = (double[]){0, 1, 1, 1};
    const pca_input view = get_input(&x);
    FOR_EACH_BACKEND (backend) {
        assert_error(try_fit(OPTIONS(.backend = backend), &view), PCA_ERR_NOT_FINITE, "nan");
        assert_error_position(3, 1);
    }
}

static void rejects_invalid_weights(void **)
{
    test_matrix x = MATRIX(2, 1, 2, 3, 5, 8, 13);
    x.weights = (double[]){1, 1, -2.5};
    const pca_input view = get_input(&x);
    assert_error(try_fit(DEFAULT_OPTIONS, &view), PCA_ERR_ARGUMENT, "weight|-2.5");
    assert_error_position(2, -1);
    x.weights[1] = NAN;
    assert_error(try_fit(DEFAULT_OPTIONS, &view), PCA_ERR_NOT_FINITE, "weight|nan");
    assert_error_position(1, -1);
    x.weights[0] = INFINITY;
    assert_error(try_fit(DEFAULT_OPTIONS, &view), PCA_ERR_NOT_FINITE, "weight|inf");
    assert_error_position(0, -1);

    pca_input misaligned = view;
    misaligned.weights = (const double *)((const char *)x.data + 1);
    assert_error(try_fit(DEFAULT_OPTIONS, &misaligned), PCA_ERR_ARGUMENT, "weights|align");
    memcpy(x.weights, VALUES(DBL_MAX, DBL_MAX, DBL_MAX), 3 * sizeof(double));
    assert_error(try_fit(DEFAULT_OPTIONS, &view), PCA_ERR_NOT_FINITE, "weight");
    memcpy(x.weights, VALUES(0, 0, 0), 3 * sizeof(double));
    assert_error(try_fit(OPTIONS(.has_ddof = true), &view), PCA_ERR_SHAPE, "weight");
    memcpy(x.weights, VALUES(0.1, 0.2, 0.7 + 1e-10), 3 * sizeof(double));
    assert_error(try_fit(DEFAULT_OPTIONS, &view), PCA_ERR_SHAPE, "ddof|0");
    assert_ok(try_fit(OPTIONS(.has_ddof = true), &view));
    memcpy(x.weights, VALUES(0, 5, 0), 3 * sizeof(double));
    assert_error(try_fit(OPTIONS(.count = 2), &view), PCA_ERR_SHAPE, "2|1");
}

static void rejects_invalid_shapes(void **)
{
    test_matrix x = make_gaussian_matrix(7, 9, 1, 1);
    FOR_EACH_BACKEND (backend) {
        set_context("%s", pca_backend_name(backend));
        const fit_options *options = OPTIONS(.backend = backend);
        pca_input view = get_input(&x);
        assert_error(try_fit(OPTIONS(.backend = backend, .count = 8), &view), PCA_ERR_SHAPE, "8|7");
        assert_error(try_fit(OPTIONS(.backend = backend, .count = INT64_MAX), &view), PCA_ERR_SHAPE, "7");
        assert_error(try_fit(OPTIONS(.backend = backend, .mle = true), &view), PCA_ERR_SHAPE, "7|9");
        assert_error(try_fit(OPTIONS(.backend = backend, .has_ddof = true, .ddof = 7), &view), PCA_ERR_SHAPE, "ddof|7");
        view.cols = 4;
        assert_error(try_fit(OPTIONS(.backend = backend, .count = 5), &view), PCA_ERR_SHAPE, "5|4");
        view.rows = 1;
        assert_error(try_fit(options, &view), PCA_ERR_SHAPE, "row|1");
        view.rows = 0;
        assert_error(try_fit(options, &view), PCA_ERR_SHAPE, "row");
        view.rows = 7;
        view.cols = 0;
        assert_error(try_fit(options, &view), PCA_ERR_SHAPE, "col");
    }
    free_matrix(&x);
}

static void rejects_shapes_that_mismatch_model(void **)
{
    test_matrix x = make_gaussian_matrix(11, 7, 1, 1), results = make_zero_matrix(11, 7);
    pca_model *model = fit_matrix(OPTIONS(.count = 3), &x);
    const struct {
        transform_fn *call;
        int64_t input_cols, output_rows, output_cols;
        const char *keywords;
    } cases[] = {
        {.call = pca_transform, .input_cols = 6, .output_rows = 11, .output_cols = 3, .keywords = "6|7"},
        {.call = pca_transform, .input_cols = 7, .output_rows = 10, .output_cols = 3, .keywords = "10|11"},
        {.call = pca_transform, .input_cols = 7, .output_rows = 11, .output_cols = 4, .keywords = "4|3"},
        {.call = pca_inverse_transform, .input_cols = 4, .output_rows = 11, .output_cols = 7, .keywords = "4|3"},
        {.call = pca_inverse_transform, .input_cols = 3, .output_rows = 9, .output_cols = 7, .keywords = "9|11"},
        {.call = pca_inverse_transform, .input_cols = 3, .output_rows = 11, .output_cols = 6, .keywords = "6|7"},
    };
    for (int64_t i = 0; i < COUNT(cases); i++) {
        const pca_input input = pca_input_row_major(x.data, PCA_F64, 11, cases[i].input_cols);
        const pca_output output =
            pca_output_row_major(results.data, PCA_F64, cases[i].output_rows, cases[i].output_cols);
        assert_error(cases[i].call(model, &input, &output, &last_error), PCA_ERR_SHAPE, cases[i].keywords);
    }
    const pca_input mismatched = pca_input_row_major(x.data, PCA_F64, 11, 6);
    assert_error(pca_distances(model, &mismatched, results.data, nullptr, &last_error), PCA_ERR_SHAPE, "6|7");
    assert_error(pca_log_likelihood(model, &mismatched, results.data, &last_error), PCA_ERR_SHAPE, "6|7");
    pca_model_free(model);
    free_matrix(&x);
    free_matrix(&results);
}

/* Such input must not reach LAPACK, which may not terminate on infinite values. */
static void rejects_variances_that_overflow_f64(void **)
{
    const test_matrix inputs[] = {MATRIX(2, 1e200, 1, -1e200, 2, 3, 4), MATRIX(2, DBL_MAX, 1, -DBL_MAX, 2, DBL_MAX, 4),
                                  MATRIX(3, DBL_MAX, 1, 2, -DBL_MAX, 4, 8)};
    for (int64_t i = 0; i < COUNT(inputs); i++) {
        FOR_EACH_BACKEND (backend) {
            set_context("input %lld, %s", (long long)i, pca_backend_name(backend));
            const pca_input view = get_input(&inputs[i]);
            assert_error(try_fit(OPTIONS(.backend = backend), &view), PCA_ERR_NOT_FINITE, "");
        }
    }
}

static void rejects_outputs_that_overflow_f32(void **)
{
    pca_model *model = fit_matrix(DEFAULT_OPTIONS, &MATRIX(1, 1, 2, 3));
    for (int64_t rows = 1; rows <= 2; rows++) {
        float elements[2];
        const pca_input input = pca_input_row_major(VALUES(1e100, 1), PCA_F64, rows, 1);
        const pca_output output = pca_output_row_major(elements, PCA_F32, rows, 1);
        assert_error(pca_transform(model, &input, &output, &last_error), PCA_ERR_NOT_FINITE, "");
        assert_error(pca_inverse_transform(model, &input, &output, &last_error), PCA_ERR_NOT_FINITE, "");
    }
    pca_model_free(model);
}

/* Squares and differences of the elements overflow f32, but every result is finite in f64. */
static void accepts_maximum_f32_elements(void **)
{
    const double max_f32 = FLT_MAX;
    test_matrix x = repeat_matrix(&MATRIX(2, max_f32, 0, -max_f32, 0, 0, max_f32 / 2, 0, -max_f32 / 2), 100, 0);
    FOR_EACH_BACKEND (backend) {
        set_context("%s", pca_backend_name(backend));
        pca_model *model = fit_typed(OPTIONS(.backend = backend, .has_ddof = true), &x, PCA_F32, ROW_MAJOR);
        assert_values(pca_model_explained_variance(model), 1e-5 * max_f32 * max_f32, max_f32 * max_f32 / 2,
                      max_f32 * max_f32 / 8);
        pca_model_free(model);
    }
    free_matrix(&x);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reports_first_nonfinite_element),
        cmocka_unit_test(reports_nonfinite_element_with_zero_loading),
        cmocka_unit_test(ignores_nonfinite_elements_in_zero_weight_rows),
        cmocka_unit_test(rejects_invalid_weights),
        cmocka_unit_test(rejects_invalid_shapes),
        cmocka_unit_test(rejects_shapes_that_mismatch_model),
        cmocka_unit_test(rejects_variances_that_overflow_f64),
        cmocka_unit_test(rejects_outputs_that_overflow_f32),
        cmocka_unit_test(accepts_maximum_f32_elements),
    };
    return RUN_SUITE(tests);
}
