/* fault_injection.h: makes selected calls from the library fail, through mocks installed with the linker's --wrap. */
#pragma once

#include "harness.h"

/* Defines the mock of `name`. Its body can call the original as real_NAME(). */
#define WRAP(type, name, parameters)                                                                                   \
    type real_##name parameters __asm__("__real_" #name);                                                              \
    type wrapped_##name parameters __asm__("__wrap_" #name);                                                           \
    type wrapped_##name parameters

typedef enum fault_kind : uint8_t {
    FAULT_NONE,
    FAULT_ALLOCATION,
    FAULT_THREAD_START,
    FAULT_LOCK,
    FAULT_PROGRESS,
    FAULT_LAPACK,
    FAULT_FILE_IO
} fault_kind;

static constexpr int64_t UNLIMITED_FAULTS = INT64_MAX / 2;

/* Each call to inject_fault(kind) is an injection point, numbered from 1. This makes `fault_count` consecutive points
 * fail, starting at `first_point`. */
void arm_faults(fault_kind kind, int64_t first_point, int64_t fault_count);

/* Counts injection points without failing any, and records their call stacks. */
void start_dry_run(fault_kind kind);
void clear_call_stacks(void);
/* Whether `point` of the latest dry run was the first with its call stack since clear_call_stacks(). */
bool has_new_call_stack(int64_t point);

/* Returns the number of injection points since arm_faults() or start_dry_run(). */
int64_t disarm_faults(void);

/* Counts an injection point, and returns whether the calling mock must fail. */
bool inject_fault(fault_kind kind);

/* A progress callback that is a FAULT_PROGRESS injection point. */
int cancel_on_fault(double fraction, void *user);

/* The live resources of the test program and the library together. */
typedef struct resource_counts {
    int64_t heap_blocks, mapped_bytes, threads;
    int first_free_descriptor;
} resource_counts;

resource_counts get_resource_counts(void);
void assert_resource_counts(resource_counts expected);

/* The number of successful calls to mmap so far. */
int64_t get_map_count(void);
