/* test_threads.c: concurrent calls from many host threads, for ThreadSanitizer. */
#include "fixture.h"

#include <pthread.h>
#include <stdlib.h>

static constexpr int MODEL_THREAD_COUNT = 16;
static constexpr int FIT_THREAD_COUNT = 4;

typedef struct caller_thread {
    pthread_t thread;
    pthread_barrier_t *barrier;
    call_invocation invocation;
} caller_thread;

static void *run_caller(void *argument)
{
    caller_thread *caller = argument;
    (void)pthread_barrier_wait(caller->barrier);
    (void)pca_build_info();
    run_invocation(&caller->invocation);
    return NULL;
}

static int ignore_progress(double, void *)
{
    return 0;
}

/* The threads share one fixture. Each result must be bit-identical to that of a serial call. */
static void run_concurrently(const api_call_case *call_case, int thread_count)
{
    call_fixture fixture = create_fixture(call_case, ignore_progress);
    pthread_barrier_t barrier;
    caller_thread callers[MODEL_THREAD_COUNT];
    assert_equal(pthread_barrier_init(&barrier, NULL, (unsigned)thread_count), 0);
    for (int i = 0; i < thread_count; i++)
        callers[i] = (caller_thread){.barrier = &barrier, .invocation = prepare_invocation(&fixture)};
    for (int i = 0; i < thread_count; i++)
        assert_equal(pthread_create(&callers[i].thread, NULL, run_caller, &callers[i]), 0);
    for (int i = 0; i < thread_count; i++) assert_equal(pthread_join(callers[i].thread, NULL), 0);
    assert_equal(pthread_barrier_destroy(&barrier), 0);

    const byte_buffer expected = compute_expected_bytes(&fixture);
    for (int i = 0; i < thread_count; i++) {
        assert_result_bytes(&callers[i].invocation, &expected);
        free_invocation(&callers[i].invocation);
    }
    free(expected.data);
    free_fixture(&fixture);
}

/* This runs first, so that the threads also race on the library's one-time initialization. */
static void concurrent_fits_and_streams_are_bit_identical(void **)
{
    const api_call_case first_use = {
        .name = "first use", .call = FIT, .spec = {.rows = 6000, .cols = 64, .type = PCA_F64}};
    run_concurrently(&first_use, FIT_THREAD_COUNT);
    for (int64_t i = 0; i < get_call_case_count(); i++)
        if (CALL_CASES[i].call < FROM_PARTS) run_concurrently(&CALL_CASES[i], FIT_THREAD_COUNT);
}

static void concurrent_calls_on_a_shared_model_are_bit_identical(void **)
{
    for (int64_t i = 0; i < get_call_case_count(); i++)
        if (CALL_CASES[i].call >= FROM_PARTS) run_concurrently(&CALL_CASES[i], MODEL_THREAD_COUNT);
}

static int cancel_at_threshold(double fraction, void *threshold)
{
    return fraction >= *(const double *)threshold;
}

static void threaded_fit_can_be_cancelled(void **)
{
    test_matrix x = make_gaussian_matrix(12000, 48, 0.8, 1);
    const pca_input view = get_input(&x);
    fit_options options = {.count = 2, .threads = 4, .progress = cancel_at_threshold};
    FOR_EACH_BACKEND (backend) {
        for (int tenths = 0; tenths < 10; tenths += 3) {
            options.backend = backend;
            options.progress_user = &(double){tenths / 10.0};
            assert_error(try_fit(&options, &view), PCA_ERR_CANCELLED, "cancel");
        }
    }
    free_matrix(&x);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(concurrent_fits_and_streams_are_bit_identical),
        cmocka_unit_test(concurrent_calls_on_a_shared_model_are_bit_identical),
        cmocka_unit_test(threaded_fit_can_be_cancelled),
    };
    return RUN_SUITE(tests);
}
