/* process_state.h: the state of the host process that the library must not change. */
#pragma once

#include "harness.h"

/* Sets whether subnormal inputs and results are treated as zero, as under -ffast-math. Returns false on an
 * unsupported architecture. */
bool set_flush_to_zero(bool is_enabled);

typedef struct process_state {
    uint64_t floating_point_mode; /* The control bits of the calling thread: rounding, flush-to-zero and traps. */
    uint64_t blocked_signals;
    int64_t descriptor_count, blas_thread_count;
} process_state;

process_state get_process_state(void);
void assert_process_state(process_state expected);

/* Returns the number of threads in the process. A joined thread can stay listed briefly, so if `expected` is positive
 * this waits up to 5 s for that count. */
int64_t count_threads(int64_t expected);
