/* test_faults.c: in every call case, fails each allocation, thread start, progress report and LAPACK call in turn.
 *
 * With PCA_TEST_EVERY_FAULT set, every injection point is tested. Otherwise a call with more than MAX_EXHAUSTIVE_POINTS
 * is tested only at the first point of each new call stack, and at its last point. */
#include "fault_injection.h"
#include "fixture.h"
#include "lapack_faults.h"
#include "trace.h"

#include <stdlib.h>

static constexpr int64_t MAX_EXHAUSTIVE_POINTS = 8;

static fixture_set all_cases;
static path_set paths_under_faults;

typedef struct fault_sweep {
    fault_kind kind;
    int64_t fault_count; /* Consecutive faults in each invocation. */
    pca_status error;    /* The status of a failed call, or PCA_OK if every call must recover. */
    bool can_recover;
    int64_t case_count, failure_count, recovery_count;
} fault_sweep;

static void check_injection_point(fault_sweep *sweep, const call_fixture *fixture, int64_t point,
                                  const byte_buffer *expected)
{
    set_context("%s, injection point %lld", fixture->call_case.name, (long long)point);
    const resource_counts before = get_resource_counts();
    call_invocation invocation = prepare_invocation(fixture);
    start_trace(0);
    arm_faults(sweep->kind, point, sweep->fault_count);
    run_invocation(&invocation);
    const int64_t point_count = disarm_faults();
    const path_set paths = get_traced_paths();
    if (point_count >= point) paths_under_faults |= paths;
    if (invocation.status != PCA_OK) {
        assert_clean_failure(&invocation, sweep->error);
        if (sweep->kind != FAULT_LAPACK && !(paths & PATH(SMALLER_PLAN))) assert_equal(point_count, point);
        sweep->failure_count++;
        /* The stream is unchanged, so a retry must give the expected bytes. */
        if (invocation.stream != NULL) {
            run_invocation(&invocation);
            assert_result_bytes(&invocation, expected);
        }
    } else if (point_count >= point) { /* With threads, the number of progress reports varies between runs. */
        assert_that(sweep->can_recover);
        sweep->recovery_count++;
        assert_equal(invocation.error.message[0], '\0');
        if (sweep->kind == FAULT_LAPACK || paths & PATH(SMALLER_PLAN))
            assert_accurate_result(&invocation);
        else
            assert_result_bytes(&invocation, expected);
    }
    free_invocation(&invocation);
    assert_resource_counts(before);
}

static void sweep_call_case(fault_sweep *sweep, const call_fixture *fixture, const byte_buffer *expected)
{
    set_context("%s", fixture->call_case.name);
    call_invocation dry_run = prepare_invocation(fixture);
    start_dry_run(sweep->kind);
    run_invocation(&dry_run);
    const int64_t point_count = disarm_faults();
    if (is_fit_call(fixture->call_case.call)) assert_accurate_result(&dry_run);
    free_invocation(&dry_run);

    const bool is_exhaustive = point_count <= MAX_EXHAUSTIVE_POINTS || getenv("PCA_TEST_EVERY_FAULT") != NULL;
    for (int64_t point = 1; point <= point_count; point++)
        if (is_exhaustive || point == point_count || has_new_call_stack(point))
            check_injection_point(sweep, fixture, point, expected);
    sweep->case_count += point_count > 0;
}

/* Covers the cases of each call up to `last_call`. */
static void run_sweep(fault_sweep sweep, api_call last_call)
{
    clear_call_stacks();
    for (int64_t i = 0; i < get_call_case_count(); i++)
        if (CALL_CASES[i].call <= last_call) sweep_call_case(&sweep, &all_cases.fixtures[i], &all_cases.expected[i]);
    print_message("  %lld cases: %lld invocations failed cleanly, %lld recovered\n", (long long)sweep.case_count,
                  (long long)sweep.failure_count, (long long)sweep.recovery_count);
    set_context("%s", "");
    assert_that(sweep.can_recover == (sweep.recovery_count > 0) &&
                (sweep.error != PCA_OK) == (sweep.failure_count > 0));
}

/* A call recovers by running without its thread pool or, under AUTO, by selecting a smaller plan. */
static void allocation_faults_fail_cleanly_or_recover(void **)
{
    run_sweep((fault_sweep){.kind = FAULT_ALLOCATION, .fault_count = 1, .error = PCA_ERR_MEMORY, .can_recover = true},
              OPTIONS_NEW);
}

static void thread_start_faults_do_not_change_results(void **)
{
    run_sweep((fault_sweep){.kind = FAULT_THREAD_START, .fault_count = 1, .can_recover = true}, OPTIONS_NEW);
    run_sweep((fault_sweep){.kind = FAULT_THREAD_START, .fault_count = UNLIMITED_FAULTS, .can_recover = true},
              OPTIONS_NEW);
}

static void cancellation_at_any_progress_report_fails_cleanly(void **)
{
    run_sweep((fault_sweep){.kind = FAULT_PROGRESS, .fault_count = 1, .error = PCA_ERR_CANCELLED}, STREAM_ADD);
}

static void lapack_faults_fail_cleanly_or_recover(void **)
{
    run_sweep((fault_sweep){.kind = FAULT_LAPACK, .fault_count = 1, .can_recover = true}, STREAM_FIT);
    run_sweep((fault_sweep){.kind = FAULT_LAPACK, .fault_count = 2, .error = PCA_ERR_CONVERGENCE, .can_recover = true},
              STREAM_FIT);
    run_sweep((fault_sweep){.kind = FAULT_LAPACK, .fault_count = UNLIMITED_FAULTS, .error = PCA_ERR_CONVERGENCE},
              STREAM_FIT);
    assert_equal(report_failed_lapack_routines(), LAPACK_ROUTINE_COUNT);
}

static void every_path_is_reached_under_a_fault(void **)
{
    if (!are_paths_predictable()) skip();
    set_context("%s", "all cases");
    assert_paths_taken(paths_under_faults, PATH(COUNT) - 1);
}

static void check_single_row(const pca_model *model, const pca_input *row, double *results)
{
    const pca_output scores = pca_output_row_major(results, PCA_F32, 1, pca_model_n_components(model));
    for (fault_kind kind = FAULT_ALLOCATION; kind <= FAULT_LOCK; kind++) {
        arm_faults(kind, 1, UNLIMITED_FAULTS);
        const pca_status statuses[] = {pca_transform(model, row, &scores, NULL),
                                       pca_log_likelihood(model, row, results, NULL),
                                       pca_distances(model, row, results, results + 1, NULL)};
        assert_equal(disarm_faults(), 0);
        for (int64_t i = 0; i < COUNT(statuses); i++) assert_equal(statuses[i], PCA_OK);
    }
}

static void single_dense_row_uses_no_allocation_lock_or_thread(void **)
{
    static const int64_t column_counts[] = {3, 100, 40000};
    for (int64_t i = 0; i < COUNT(column_counts); i++) {
        test_matrix x = make_gaussian_matrix(6, column_counts[i], 1, 1);
        pca_model *model = fit_matrix(OPTIONS(.count = 2, .whiten = true, .scale = true, .threads = 4), &x);
        round_matrix(&x, PCA_U8);
        const test_matrix first_row = slice_rows(&x, 0, 1);
        for (int32_t type = PCA_F64; type <= PCA_BF16; type++)
            for (layout matrix_layout = 0; matrix_layout < DENSE_LAYOUT_COUNT; matrix_layout++) {
                set_context("%lld columns of %s, %s", (long long)x.cols, get_element_traits(type)->name,
                            get_layout_name(matrix_layout));
                typed_matrix row = make_typed_matrix(&first_row, type, matrix_layout);
                check_single_row(model, &row.view, (double[2]){});
                free_typed_matrix(&row);
            }
        pca_model_free(model);
        free_matrix(&x);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(allocation_faults_fail_cleanly_or_recover),
        cmocka_unit_test(thread_start_faults_do_not_change_results),
        cmocka_unit_test(cancellation_at_any_progress_report_fails_cleanly),
        cmocka_unit_test(lapack_faults_fail_cleanly_or_recover),
        cmocka_unit_test(every_path_is_reached_under_a_fault),
        cmocka_unit_test(single_dense_row_uses_no_allocation_lock_or_thread),
    };
    all_cases = create_fixture_set(cancel_on_fault);
    const int status = RUN_SUITE(tests);
    free_fixture_set(&all_cases);
    return status;
}
