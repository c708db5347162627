/* test_tls.c: worker threads start, and get a full stack, in a host with TLS_KIB KiB of static thread-local storage. */
#include "api_wrappers.h"
#include "fault_injection.h"

#include <pthread.h>
#include <stdatomic.h>

static constexpr int64_t MIN_STACK_BYTES = 512 << 10;

static thread_local volatile char host_storage[TLS_KIB << 10];

static void *(*worker_routine)(void *);
static _Atomic int64_t free_stack_bytes;

static void *measure_stack_and_run(void *argument)
{
    pthread_attr_t attributes;
    void *stack_bottom = NULL;
    size_t stack_bytes = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return NULL;
    pthread_attr_getstack(&attributes, &stack_bottom, &stack_bytes);
    pthread_attr_destroy(&attributes);
    free_stack_bytes = (char *)__builtin_frame_address(0) - (char *)stack_bottom;
    return worker_routine(argument);
}

WRAP(int, pthread_create,
     (pthread_t * thread, const pthread_attr_t *attributes, void *(*routine)(void *), void *argument))
{
    worker_routine = routine;
    return real_pthread_create(thread, attributes, measure_stack_and_run, argument);
}

static void worker_stack_is_not_consumed_by_static_tls(void **)
{
    host_storage[0] = 1;
    test_matrix x = make_gaussian_matrix(20000, 64, 0.9, 1);
    pca_model_free(fit_matrix(OPTIONS(.threads = 2), &x));
    free_matrix(&x);
    if (free_stack_bytes < MIN_STACK_BYTES) FAIL("the worker had %lld bytes of stack", (long long)free_stack_bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(worker_stack_is_not_consumed_by_static_tls)};
    return RUN_SUITE(tests);
}
