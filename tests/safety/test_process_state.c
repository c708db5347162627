/* test_process_state.c: every call case in a host that forks, has small stacks, or sets the floating-point mode. */
#include "child.h"
#include "fixture.h"
#include "process_state.h"
#include "property_test.h"

#include <fenv.h>
#include <float.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

static constexpr size_t STACK_BYTES = 128 << 10;
static constexpr size_t GUARD_BYTES = 4 << 20;
static constexpr unsigned char FILL_BYTE = 0xA5;

static fixture_set all_cases;

static void run_all_cases(void (*run)(call_invocation *), bool is_bit_identical)
{
    for (int64_t i = 0; i < get_call_case_count(); i++) {
        set_context("%s", CALL_CASES[i].name);
        call_invocation invocation = prepare_invocation(&all_cases.fixtures[i]);
        run(&invocation);
        if (is_bit_identical) assert_result_bytes(&invocation, &all_cases.expected[i]);
        if (!is_bit_identical && is_fit_call(CALL_CASES[i].call)) assert_accurate_result(&invocation);
        assert_equal(invocation.status, PCA_OK);
        free_invocation(&invocation);
    }
}

static void run_and_check_process_state(call_invocation *invocation)
{
    const process_state before = get_process_state();
    run_invocation(invocation);
    assert_process_state(before);
}

static void process_state_is_unchanged(void **)
{
    const int64_t thread_count = count_threads(0);
    run_all_cases(run_and_check_process_state, true);
    assert_equal(count_threads(thread_count), thread_count);
}

static void run_with_flush_to_zero(call_invocation *invocation)
{
    (void)set_flush_to_zero(true);
    run_and_check_process_state(invocation);
    (void)set_flush_to_zero(false);
}

/* The bounds do not cover elements or variances that are flushed to zero, so the data is scaled above them. */
static void check_flush_to_zero_accuracy(uint64_t seed)
{
    case_spec spec = sample_case_spec(seed);
    const int min_exponent = spec.type == PCA_F32 ? -15 : -130;
    if (spec.decades < min_exponent) spec.decades = min_exponent;
    spec.column_decades = (int)min_int(spec.column_decades, spec.decades - min_exponent);
    test_case generated = make_test_case(spec);
    (void)set_flush_to_zero(true);
    pca_model *model = NULL;
    pca_options *options = make_options(&generated.spec.options);
    const pca_status status = pca_fit(options, &generated.matrix.view, &model, &last_error);
    (void)set_flush_to_zero(false);
    assert_ok(status);
    assert_accuracy(model, &generated.expected, &generated.spec.options, get_case_tolerance(&generated));
    pca_options_free(options);
    pca_model_free(model);
    free_test_case(&generated);
}

static void accuracy_bounds_hold_under_flush_to_zero(void **)
{
    volatile double min_normal = DBL_MIN, half;
    if (!set_flush_to_zero(true)) skip();
    half = min_normal / 2;
    (void)set_flush_to_zero(false);
    assert_equal(half, 0);
    run_all_cases(run_with_flush_to_zero, false);
    for_each_seed(check_flush_to_zero_accuracy, 100);
}

static void run_rounding_upward(call_invocation *invocation)
{
    assert_equal(fesetround(FE_UPWARD), 0);
    run_and_check_process_state(invocation);
    assert_equal(fesetround(FE_TONEAREST), 0);
    assert_equal(invocation->status, PCA_OK);
}

static void rounding_mode_is_unchanged(void **)
{
    run_all_cases(run_rounding_upward, false);
}

static size_t max_stack_bytes;
static unsigned char *stack_top;

static void *record_stack_top_and_run(void *invocation)
{
    stack_top = __builtin_frame_address(0);
    run_invocation(invocation);
    return NULL;
}

/* The thread-local variables of the BLAS and the C library are allocated from the same STACK_BYTES. */
static void run_on_small_stack(call_invocation *invocation)
{
    unsigned char *guard = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_that(guard != MAP_FAILED && mprotect(guard + GUARD_BYTES, STACK_BYTES, PROT_READ | PROT_WRITE) == 0);
    unsigned char *stack = memset(guard + GUARD_BYTES, FILL_BYTE, STACK_BYTES), *lowest_used = stack;
    pthread_attr_t attributes;
    pthread_t thread;
    assert_that(pthread_attr_init(&attributes) == 0 && pthread_attr_setstack(&attributes, stack, STACK_BYTES) == 0);
    assert_that(pthread_create(&thread, &attributes, record_stack_top_and_run, invocation) == 0 &&
                pthread_join(thread, NULL) == 0);
    while (*lowest_used == FILL_BYTE) lowest_used++;
    if ((size_t)(stack_top - lowest_used) > max_stack_bytes) max_stack_bytes = (size_t)(stack_top - lowest_used);
    assert_that(pthread_attr_destroy(&attributes) == 0 && munmap(guard, GUARD_BYTES + STACK_BYTES) == 0);
}

static void calls_run_on_a_128_kib_stack(void **)
{
    run_all_cases(run_on_small_stack, true);
    print_message("  The maximum stack usage was %zu bytes\n", max_stack_bytes);
}

static void run_all_cases_and_fork(uint64_t fork_depth)
{
    run_all_cases(run_invocation, true);
    if (fork_depth > 1) assert_equal(run_in_child(run_all_cases_and_fork, fork_depth - 1), 0);
}

static void results_are_bit_identical_after_nested_forks(void **)
{
    assert_equal(run_in_child(run_all_cases_and_fork, 2), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(process_state_is_unchanged),
        property_test(accuracy_bounds_hold_under_flush_to_zero),
        cmocka_unit_test(rounding_mode_is_unchanged),
        cmocka_unit_test(calls_run_on_a_128_kib_stack),
        cmocka_unit_test(results_are_bit_identical_after_nested_forks),
    };
    all_cases = create_fixture_set(NULL);
    const int status = RUN_SUITE(tests);
    free_fixture_set(&all_cases);
    return status;
}
