/* child.h: runs part of a test in a forked process, which can be killed or given resource limits. */
#pragma once

#include "harness.h"

/* Returns 0 if check(argument) passed, 1 if an assertion failed, or -N if signal N terminated the child. */
[[nodiscard]] int run_in_child(void (*check)(uint64_t), uint64_t argument);
