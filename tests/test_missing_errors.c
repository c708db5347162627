/* test_missing_errors.c: the errors, progress reports and memory limit of calls on incomplete data. */
#include "missing_case.h"
#include "property_test.h"

#include <math.h>
#include <stdlib.h>

static pca_status try_matrix_fit(const fit_options *options, const test_matrix *x)
{
    const pca_input input = get_input(x);
    return try_fit(options, &input);
}

static void default_policy_names_the_others(void **)
{
    assert_error(try_matrix_fit(DEFAULT_OPTIONS, &MATRIX(2, 1, 2, 3, NAN, 5, 7)), PCA_ERR_NOT_FINITE,
                 "NaN|row 1, column 1|PCA_MISSING_MEAN|PCA_MISSING_EM");
    assert_error(
        try_matrix_fit(OPTIONS(.has_missing_code = true, .missing_code = -200), &MATRIX(2, 1, 2, 3, 4, -200, 7)),
        PCA_ERR_NOT_FINITE, "missing code|row 2, column 0|PCA_MISSING_MEAN");
}

static void infinity_and_empty_columns_are_errors(void **)
{
    test_matrix weighted = MATRIX(2, 1, NAN, 2, 5, 4, NAN, 3, NAN);
    weighted.weights = (double[]){1, 0, 1, 1};
    const test_matrix infinite = MATRIX(2, 1, NAN, 2, 3, 4, INFINITY, 3, 1);
    FOR_EACH_POLICY (policy) {
        const fit_options options = {.count = 1, .missing_policy = policy};
        assert_error(try_matrix_fit(&options, &MATRIX(3, 1, NAN, 2, 3, NAN, 5, 4, NAN, 1)), PCA_ERR_SHAPE,
                     "column 1|no observed element");
        assert_equal(last_error.col, 1);
        assert_error(try_matrix_fit(&options, &weighted), PCA_ERR_SHAPE, "column 1|positive weight");
        assert_error(try_matrix_fit(&options, &infinite), PCA_ERR_NOT_FINITE, "infinity|row 2, column 1");
        pca_model *model = fit_matrix(&options, &MATRIX(2, 1, 2, 2, 3, 4, 1));
        const pca_input input = get_input(&infinite);
        const pca_output output = pca_output_row_major((double[8]){}, PCA_F64, 4, 2);
        assert_error(pca_impute_missing(model, &input, &output, &last_error), PCA_ERR_NOT_FINITE, "row 2, column 1");
        assert_error(pca_log_likelihood(model, &input, output.values, &last_error), PCA_ERR_NOT_FINITE, "infinity");
        pca_model_free(model);
    }
}

static void invalid_options_and_outputs_are_errors(void **)
{
    const test_matrix x = MATRIX(2, 1, 2, 3, 5, 4, 1);
    assert_error(try_matrix_fit(OPTIONS(.missing_policy = 3), &x), PCA_ERR_ARGUMENT, "missing policy is 3");
    assert_error(try_matrix_fit(EM_OPTIONS(.max_iterations = -1), &x), PCA_ERR_ARGUMENT, "max_iterations is -1");
    assert_error(try_matrix_fit(EM_OPTIONS(.has_missing_code = true, .missing_code = INFINITY), &x), PCA_ERR_ARGUMENT,
                 "missing code is inf");
    pca_model *model = fit_matrix(EM_OPTIONS(.count = 1), &x);
    const pca_input input = get_input(&x);
    const pca_output narrow = pca_output_row_major((double[3]){}, PCA_F64, 3, 1), aliased = get_output(&x);
    assert_error(pca_impute_missing(model, &input, &narrow, &last_error), PCA_ERR_SHAPE, "completed");
    assert_error(pca_impute_missing(model, &input, &aliased, &last_error), PCA_ERR_ARGUMENT, "overlap");
    assert_error(pca_impute_missing(nullptr, &input, &narrow, &last_error), PCA_ERR_ARGUMENT, "model");
    pca_model_free(model);
}

static void em_says_what_to_change(void **)
{
    test_matrix wide = make_incomplete_matrix(10, 30, 2, 0.1), tall = make_incomplete_matrix(100, 10, 2, 0.4);
    assert_error(try_matrix_fit(EM_OPTIONS(), &wide), PCA_ERR_SHAPE, "count of at most 8|PCA_MISSING_MEAN");
    assert_error(try_matrix_fit(EM_OPTIONS(.fraction = 0.9), &wide), PCA_ERR_SHAPE, "count of at most 8");
    assert_error(try_matrix_fit(EM_OPTIONS(.count = 9), &wide), PCA_ERR_SHAPE, "count of at most 8");
    assert_error(try_matrix_fit(EM_OPTIONS(.count = 2, .max_iterations = 2), &tall), PCA_ERR_CONVERGENCE,
                 "2 iterations|fewer components|max_iterations");
    free_matrix(&tall);
    free_matrix(&wide);
}

static void streams_reject_missing_values(void **)
{
    const test_matrix x = MATRIX(2, 1, 2, 3, 5, -200, 1);
    pca_stream *stream = stream_matrix(DEFAULT_OPTIONS, &x, 3), *other = STALE_HANDLE;
    byte_buffer bytes = serialize_stream(stream);
    FOR_EACH_POLICY (policy) {
        pca_options *options = make_options(OPTIONS(.missing_policy = policy));
        assert_error(pca_stream_new(options, 2, &other, &last_error), PCA_ERR_UNSUPPORTED, "stream|pca_fit_source");
        assert_error(pca_stream_from_bytes(options, bytes.data, bytes.size, &other, &last_error), PCA_ERR_UNSUPPORTED,
                     "stream");
        assert_error(try_stream_fit(stream, OPTIONS(.missing_policy = policy)), PCA_ERR_UNSUPPORTED, "stream");
        pca_options_free(options);
    }
    other = create_stream(OPTIONS(.has_missing_code = true, .missing_code = -200), 2);
    const pca_input batch = get_input(&x);
    assert_error(pca_stream_add(other, &batch, &last_error), PCA_ERR_NOT_FINITE, "missing code|row 2, column 0");
    assert_equal(pca_stream_n_samples(other), 0);
    free(bytes.data);
    pca_stream_free(other);
    pca_stream_free(stream);
}

typedef struct progress_log {
    double fraction, cancel_fraction;
    int report_count;
    bool has_decreased;
} progress_log;

static int record_progress(double fraction, void *user)
{
    progress_log *log = user;
    log->has_decreased |= fraction < log->fraction || log->fraction == 1;
    log->fraction = fraction;
    log->report_count++;
    return fraction > log->cancel_fraction;
}

static void em_reports_progress_and_can_be_cancelled(void **)
{
    test_matrix x = make_incomplete_matrix(4000, 40, 5, 0.4);
    progress_log log = {.cancel_fraction = 2};
    const fit_options *options = EM_OPTIONS(.count = 5, .progress = record_progress, .progress_user = &log);
    assert_ok(try_matrix_fit(options, &x));
    assert_that(log.fraction == 1 && log.report_count > 5 && !log.has_decreased);
    log = (progress_log){.cancel_fraction = 0.5};
    assert_error(try_matrix_fit(options, &x), PCA_ERR_CANCELLED, "cancel");
    assert_that(log.fraction < 0.9);
    free_matrix(&x);
}

static void fit_needs_less_memory_than_a_copy(void **)
{
    test_matrix x = make_incomplete_matrix(20000, 50, 3, 0.1);
    const int64_t limit = x.rows * x.cols * (int64_t)sizeof(double) / 3;
    FOR_EACH_POLICY (policy)
        assert_ok(
            try_matrix_fit(OPTIONS(.count = 3, .missing_policy = policy, .memory_limit = limit, .threads = 2), &x));
    free_matrix(&x);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(default_policy_names_the_others),
        cmocka_unit_test(infinity_and_empty_columns_are_errors),
        cmocka_unit_test(invalid_options_and_outputs_are_errors),
        cmocka_unit_test(em_says_what_to_change),
        cmocka_unit_test(streams_reject_missing_values),
        cmocka_unit_test(em_reports_progress_and_can_be_cancelled),
        cmocka_unit_test(fit_needs_less_memory_than_a_copy),
    };
    return RUN_SUITE(tests);
}
