/* thread_pool.h: runs tasks on the threads of one API call. */
#pragma once

#include <stdint.h>

constexpr int PCA_MAX_THREADS = 256;

typedef struct pca_thread_pool pca_thread_pool;
typedef void pca_task_fn(void *state, int64_t task, int64_t worker);

/* Calls `run` for each task in [0, task_count) on a worker in [0, worker_count), and waits for all of them. Worker 0 is
 * the calling thread, and `*pool` is initially NULL. If a thread cannot be started, the others run its tasks, so this
 * cannot fail. Any worker may run any task, so results must depend only on the task's index. */
void pca_run_tasks(pca_thread_pool **pool, int64_t worker_count, int64_t task_count, pca_task_fn *run, void *state);

/* Joins the threads and frees `pool`, which may be NULL. */
void pca_free_thread_pool(pca_thread_pool *pool);
