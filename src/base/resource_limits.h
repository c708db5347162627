/* resource_limits.h: reads the CPU and memory limits of this process. */
#pragma once

#include <stdint.h>

/* Returns the CPU count that the affinity mask and cgroup quota allow, capped by PCA_NUM_THREADS or OMP_NUM_THREADS. */
int64_t pca_get_thread_limit(void);

/* Returns the minimum of the physical memory and the cgroup's memory limit, in bytes. */
int64_t pca_get_memory_limit(void);
