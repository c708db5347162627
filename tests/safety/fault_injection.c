/* fault_injection.c: counts injection points, and mocks the allocation, thread and lock functions. */
#include "fault_injection.h"

#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

static constexpr int MAX_STACK_DEPTH = 64;
static constexpr int MAX_STACKS = 8192;

static _Atomic fault_kind armed_kind;
static int64_t first_failing_point, failing_point_count;
static _Atomic int64_t point_count, heap_blocks, mapped_bytes, map_count, threads;

static struct {
    uint64_t hash;
    int64_t point; /* The injection point of the latest dry run that first had this stack, or 0. */
} stacks[MAX_STACKS];
static int stack_count;

void arm_faults(fault_kind kind, int64_t first_point, int64_t fault_count)
{
    first_failing_point = first_point;
    failing_point_count = fault_count;
    point_count = 0;
    armed_kind = kind;
}

void start_dry_run(fault_kind kind)
{
    for (int i = 0; i < stack_count; i++) stacks[i].point = 0;
    arm_faults(kind, 1, 0);
}

void clear_call_stacks(void)
{
    stack_count = 0;
}

static void record_call_stack(int64_t point)
{
    void *frames[MAX_STACK_DEPTH];
    uint64_t hash = 0;
    for (int depth = backtrace(frames, MAX_STACK_DEPTH); depth > 0; depth--)
        hash = hash * 1000003 + (uintptr_t)frames[depth - 1];
    for (int i = 0; i < stack_count; i++)
        if (stacks[i].hash == hash) return;
    assert_that(stack_count < MAX_STACKS);
    stacks[stack_count].hash = hash;
    stacks[stack_count++].point = point;
}

bool has_new_call_stack(int64_t point)
{
    for (int i = 0; i < stack_count; i++)
        if (stacks[i].point == point) return true;
    return false;
}

int64_t disarm_faults(void)
{
    armed_kind = FAULT_NONE;
    return point_count;
}

bool inject_fault(fault_kind kind)
{
    if (kind != armed_kind) return false;
    const int64_t point = ++point_count;
    if (failing_point_count == 0) record_call_stack(point);
    return point >= first_failing_point && point - first_failing_point < failing_point_count;
}

int cancel_on_fault(double, void *)
{
    return inject_fault(FAULT_PROGRESS);
}

resource_counts get_resource_counts(void)
{
    const int descriptor = dup(STDERR_FILENO);
    assert_equal(close(descriptor), 0);
    return (resource_counts){heap_blocks, mapped_bytes, threads, descriptor};
}

void assert_resource_counts(resource_counts expected)
{
    const resource_counts actual = get_resource_counts();
    assert_equal(actual.heap_blocks, expected.heap_blocks);
    assert_equal(actual.mapped_bytes, expected.mapped_bytes);
    assert_equal(actual.threads, expected.threads);
    assert_equal(actual.first_free_descriptor, expected.first_free_descriptor);
}

int64_t get_map_count(void)
{
    return map_count;
}

static void *count_heap_block(void *block)
{
    if (block != NULL) heap_blocks++;
    return block;
}

WRAP(void *, malloc, (size_t size))
{
    return inject_fault(FAULT_ALLOCATION) ? NULL : count_heap_block(real_malloc(size));
}

WRAP(void *, calloc, (size_t count, size_t size))
{
    return inject_fault(FAULT_ALLOCATION) ? NULL : count_heap_block(real_calloc(count, size));
}

WRAP(void, free, (void *block))
{
    if (block != NULL) heap_blocks--;
    real_free(block);
}

WRAP(void *, realloc, (void *block, size_t size))
{
    if (inject_fault(FAULT_ALLOCATION)) return NULL;
    return block == NULL ? count_heap_block(real_realloc(NULL, size)) : real_realloc(block, size);
}

WRAP(void *, mmap64, (void *address, size_t size, int protection, int flags, int descriptor, off_t offset))
{
    errno = ENOMEM;
    if (inject_fault(FAULT_ALLOCATION)) return MAP_FAILED;
    void *mapping = real_mmap64(address, size, protection, flags, descriptor, offset);
    if (mapping == MAP_FAILED) return mapping;
    mapped_bytes += (int64_t)size;
    map_count++;
    return mapping;
}

WRAP(int, munmap, (void *address, size_t size))
{
    const int result = real_munmap(address, size);
    if (result == 0) mapped_bytes -= (int64_t)size;
    return result;
}

/* The library's allocators serve most requests without a system call, and recover when one fails. Making the
 * allocators themselves fail reaches the error path of each caller. */
WRAP(void *, pca_arena_push, (void *arena, int64_t size, int64_t max_spare_bytes))
{
    return inject_fault(FAULT_ALLOCATION) ? NULL : real_pca_arena_push(arena, size, max_spare_bytes);
}

WRAP(void *, pca_allocate_handle, (int64_t size, bool is_zeroed))
{
    return inject_fault(FAULT_ALLOCATION) ? NULL : real_pca_allocate_handle(size, is_zeroed);
}

WRAP(int, pthread_attr_init, (pthread_attr_t * attributes))
{
    return inject_fault(FAULT_THREAD_START) ? ENOMEM : real_pthread_attr_init(attributes);
}

WRAP(int, pthread_create,
     (pthread_t * thread, const pthread_attr_t *attributes, void *(*routine)(void *), void *argument))
{
    const int error =
        inject_fault(FAULT_THREAD_START) ? EAGAIN : real_pthread_create(thread, attributes, routine, argument);
    if (error == 0) threads++;
    return error;
}

WRAP(int, pthread_join, (pthread_t thread, void **result))
{
    threads--;
    return real_pthread_join(thread, result);
}

WRAP(int, pthread_tryjoin_np, (pthread_t thread, void **result))
{
    const int error = real_pthread_tryjoin_np(thread, result);
    if (error == 0) threads--;
    return error;
}

/* Lock operations are counted but never fail. */
WRAP(int, pthread_mutex_lock, (pthread_mutex_t * mutex))
{
    (void)inject_fault(FAULT_LOCK);
    return real_pthread_mutex_lock(mutex);
}

WRAP(int, pthread_once, (pthread_once_t * once, void (*routine)(void)))
{
    (void)inject_fault(FAULT_LOCK);
    return real_pthread_once(once, routine);
}
