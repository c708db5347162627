/* test_progress.c: progress increases to 1 on the calling thread, and a nonzero callback result cancels the call. */
#include "case_spec.h"

#include <pthread.h>
#include <stdlib.h>

typedef struct progress_monitor {
    pthread_t calling_thread;
    int64_t call_count, cancel_call_number; /* Calls are numbered from 1. */
    double last_fraction;
    bool has_invalid_fraction, has_wrong_thread;
} progress_monitor;

static int record_progress(double fraction, void *user)
{
    progress_monitor *monitor = user;
    monitor->has_invalid_fraction |= !(fraction >= monitor->last_fraction && fraction <= 1);
    monitor->has_wrong_thread |= !pthread_equal(pthread_self(), monitor->calling_thread);
    monitor->last_fraction = fraction;
    return ++monitor->call_count == monitor->cancel_call_number;
}

static fit_options attach_monitor(fit_options options, progress_monitor *monitor)
{
    options.progress = record_progress;
    options.progress_user = monitor;
    return options;
}

typedef pca_status operation_fn(const fit_options *options, const pca_input *x);

/* Returns the number of callback calls in an uncanceled run of `operation`. */
static int64_t assert_reports_and_cancels(operation_fn *operation, const fit_options *base_options, const pca_input *x)
{
    progress_monitor monitor = {.calling_thread = pthread_self()};
    const fit_options options = attach_monitor(*base_options, &monitor);
    assert_ok(operation(&options, x));
    assert_that(!monitor.has_invalid_fraction && !monitor.has_wrong_thread);
    assert_equal(monitor.last_fraction, 1);

    const int64_t call_count = monitor.call_count,
                  cancel_points[] = {1, call_count / 3 + 1, 2 * call_count / 3 + 1, call_count};
    for (int64_t s = 0; s < COUNT(cancel_points); s++) {
        monitor = (progress_monitor){.calling_thread = pthread_self(), .cancel_call_number = cancel_points[s]};
        const pca_status status = operation(&options, x);
        /* With threads, the number of calls may differ from run to run. */
        if (monitor.call_count < monitor.cancel_call_number) continue;
        assert_equal(status, PCA_ERR_CANCELLED);
        assert_equal(monitor.call_count, monitor.cancel_call_number);
    }
    monitor = (progress_monitor){.calling_thread = pthread_self(), .cancel_call_number = 1};
    assert_error(operation(&options, x), PCA_ERR_CANCELLED, "cancel");
    return call_count;
}

static void assert_on_every_backend(operation_fn *operation, case_spec spec, int64_t min_call_count)
{
    test_matrix x = generate_matrix(&spec);
    typed_matrix matrix = make_typed_matrix(&x, spec.type, spec.layout);
    FOR_EACH_BACKEND (backend) {
        spec.options.backend = backend;
        describe_case(&spec);
        assert_that(assert_reports_and_cancels(operation, &spec.options, &matrix.view) >= min_call_count);
    }
    free_typed_matrix(&matrix);
    free_matrix(&x);
}

static void fit_reports_and_cancels(void **)
{
    const case_spec cases[] = {
        {.rows = 5, .cols = 2, .type = PCA_F64},
        {.rows = 900, .cols = 40, .type = PCA_F32, .distribution = GRADED},
        {.rows = 900, .cols = 40, .type = PCA_F64, .distribution = COLLINEAR, .options.scale = true},
        {.rows = 30, .cols = 900, .type = PCA_F64, .distribution = GRADED, .options.fraction = 0.999},
        {.rows = 900, .cols = 60, .type = PCA_F64, .distribution = ONE_HOT, .layout = CSR_32, .options.count = 12},
        {.rows = 40, .cols = 500, .type = PCA_F32, .layout = CSC_64, .density = 0.1, .options.count = 3},
    };
    for (int64_t i = 0; i < COUNT(cases); i++) assert_on_every_backend(try_fit, cases[i], 1);
}

static void long_fit_reports_intermediate_progress(void **)
{
    const fit_options options = {.count = 2, .threads = 3};
    const case_spec cases[] = {
        {.rows = 60000, .cols = 24, .type = PCA_F64, .distribution = DOMINATED, .options = options},
        {.rows = 24, .cols = 40000, .type = PCA_F64, .distribution = DOMINATED, .options = options}};
    for (int64_t i = 0; i < COUNT(cases); i++) assert_on_every_backend(try_fit, cases[i], 4);
}

/* Adds `x` to a stream that already contains it, and asserts that a failure leaves the stream unchanged. */
static pca_status try_add_batch(const fit_options *options, const pca_input *x)
{
    pca_stream *unmonitored = create_stream(OPTIONS(.backend = options->backend), x->cols);
    assert_equal(pca_stream_add(unmonitored, x, nullptr), PCA_OK);
    pca_stream *stream = reload_stream(options, unmonitored);
    const byte_buffer before = serialize_stream(stream);
    const pca_status status = pca_stream_add(stream, x, &last_error);
    assert_equal(pca_stream_n_samples(stream), status == PCA_OK ? 2 * x->rows : x->rows);
    if (status != PCA_OK) assert_stream_bytes(stream, &before);
    free(before.data);
    pca_stream_free(stream);
    pca_stream_free(unmonitored);
    return status;
}

static pca_status try_add_and_fit(const fit_options *options, const pca_input *x)
{
    pca_stream *stream = create_stream(OPTIONS(.backend = options->backend), x->cols);
    assert_equal(pca_stream_add(stream, x, nullptr), PCA_OK);
    const pca_status status = try_stream_fit(stream, options);
    pca_stream_free(stream);
    return status;
}

static void stream_reports_and_cancels(void **)
{
    assert_on_every_backend(try_add_batch, (case_spec){.rows = 2, .cols = 5, .type = PCA_F64}, 1);
    assert_on_every_backend(try_add_batch,
                            (case_spec){.rows = 40000, .cols = 12, .type = PCA_F32, .options.threads = 3}, 2);
    assert_on_every_backend(try_add_batch, (case_spec){.rows = 3000, .cols = 9, .type = PCA_U8, .layout = CSC_32}, 1);
    assert_on_every_backend(try_add_and_fit, (case_spec){.rows = 300, .cols = 60, .type = PCA_F64, .options.count = 2},
                            1);
}

static pca_status try_fit_as_covariance(const fit_options *options, const pca_input *covariance)
{
    return try_covariance_fit(options, covariance, nullptr, 10);
}

static void covariance_fit_reports_and_cancels(void **)
{
    const pca_input covariance = get_input(&MATRIX(2, 2, 1, 1, 2));
    assert_reports_and_cancels(try_fit_as_covariance, DEFAULT_OPTIONS, &covariance);
}

static void callback_does_not_change_model(void **)
{
    test_matrix x = make_gaussian_matrix(20000, 30, 0.8, 1);
    FOR_EACH_BACKEND (backend) {
        progress_monitor monitor = {.calling_thread = pthread_self()};
        const fit_options base_options = {.backend = backend, .count = 3, .threads = 3},
                          options = attach_monitor(base_options, &monitor);
        pca_model *unmonitored = fit_matrix(&base_options, &x), *model = fit_matrix(&options, &x);
        assert_identical_models(model, unmonitored);

        const int64_t call_count = monitor.call_count;
        test_matrix scores = transform_matrix(model, &x);
        assert_equal(monitor.call_count, call_count);
        free_matrix(&scores);
        pca_model_free(unmonitored);
        pca_model_free(model);
    }
    free_matrix(&x);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fit_reports_and_cancels),        cmocka_unit_test(long_fit_reports_intermediate_progress),
        cmocka_unit_test(stream_reports_and_cancels),     cmocka_unit_test(covariance_fit_reports_and_cancels),
        cmocka_unit_test(callback_does_not_change_model),
    };
    return RUN_SUITE(tests);
}
