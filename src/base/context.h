/* context.h: the state of one API call: its status, working memory, threads and progress.
 *
 * A function that takes a context returns false (or NULL) after recording an error in it. The context frees all working
 * memory when it ends, so a function that fails just returns; one that succeeds frees its temporaries. */
#pragma once

#include "base/arena.h"
#include "base/int_math.h"
#include "base/thread_pool.h"
#include "base/trace.h"

#include <inttypes.h>
#include <pca/pca.h>
#include <stdatomic.h>

typedef struct pca_allocation pca_allocation;
typedef struct pca_engine pca_engine;

/* Zero is the default for every field. */
typedef struct pca_context {
    pca_error *error;
    int64_t thread_count, memory_limit;
    pca_progress_fn progress;
    void *progress_user;
    double min_total_cycles; /* lower bound on the work of all passes, over which starting threads is amortized */

    const pca_engine *engine; /* set by the calls that fit or transform */
    bool uses_cblas;          /* pca_multiply() calls dgemm */

    pca_status status;
    pca_arena arena;
    pca_allocation *arena_top;
    int64_t allocated_bytes;
    pca_thread_pool *pool;
    double expected_cycles, next_report_cycles, reported_fraction;
    double stage_start_fraction, reserved_fraction; /* before and after the current stage; see progress_stage.h */
    _Atomic int64_t completed_cycles;
    atomic_bool is_cancelled;
} pca_context;

/* Frees the working memory and the threads of `context`, and returns its status. */
pca_status pca_end_context(pca_context *context);

/* Records an error, unless `context` already has one. `row` and `col` index the invalid element, or are -1. */
[[gnu::format(printf, 5, 6)]] void pca_set_error(pca_context *context, pca_status status, int64_t row, int64_t col,
                                                 const char *format, ...);
#define PCA_FAIL_AT(context, status, row, col, ...) (pca_set_error(context, status, row, col, __VA_ARGS__), false)
#define PCA_FAIL(context, status, ...) PCA_FAIL_AT(context, status, -1, -1, __VA_ARGS__)

[[nodiscard]] static inline bool pca_check_not_null(pca_context *context, const void *pointer, const char *name)
{
    return pointer || PCA_FAIL(context, PCA_ERR_ARGUMENT, "%s is NULL", name);
}

/* Allocate `count` elements of working memory, aligned to a cache line. pca_allocate() does not initialize them. */
[[nodiscard]] void *pca_allocate(pca_context *context, int64_t count, int64_t element_size);
[[nodiscard]] double *pca_allocate_zeros(pca_context *context, int64_t count);

static inline const pca_allocation *pca_get_arena_mark(const pca_context *context)
{
    return context->arena_top;
}

/* Frees everything allocated since pca_get_arena_mark() returned `mark`. */
void pca_reset_arena(pca_context *context, const pca_allocation *mark);

typedef struct pca_arena_scope {
    pca_context *context;
    const pca_allocation *mark;
} pca_arena_scope;

static inline void pca_close_arena_scope(const pca_arena_scope *scope)
{
    pca_reset_arena(scope->context, scope->mark);
}

/* Frees what is allocated after this declaration when the enclosing block ends. */
#define PCA_ARENA_SCOPE(context)                                                                                       \
    [[gnu::cleanup(pca_close_arena_scope), maybe_unused]] const pca_arena_scope arena_scope = {                        \
        context, pca_get_arena_mark(context)}

/* Allocates memory that outlives `context` and is freed by pca_free_handle(). It counts against the memory limit. */
[[nodiscard]] void *pca_allocate_result(pca_context *context, double bytes, bool is_zeroed);

/* Whether the allocated bytes plus `bytes` are within the memory limit. It records no error. */
[[nodiscard]] bool pca_is_within_memory_limit(pca_context *context, double bytes);

/* Records PCA_ERR_TOO_LARGE for a request of `bytes`, with `advice` at the end of the message, and returns false. */
bool pca_report_memory_error(pca_context *context, double bytes, const char *advice);

[[nodiscard]] static inline bool pca_check_memory_limit(pca_context *context, double bytes, const char *advice)
{
    return pca_is_within_memory_limit(context, bytes) || pca_report_memory_error(context, bytes, advice);
}

/* Returns the worker count that minimizes the elapsed time of work that takes `cycles` on one thread. */
int64_t pca_count_workers(pca_context *context, double cycles);

/* Sets the work against which progress is measured to the completed work plus `cycles`. */
void pca_set_remaining_cycles(pca_context *context, double cycles);

/* Adds `cycles` to the completed work; only `worker` 0 calls the callback. Returns false if the call is cancelled. */
[[nodiscard]] bool pca_add_progress(pca_context *context, int64_t worker, double cycles);

/* Reports a fraction of 1. The callback may still cancel, so results must be committed only after this returns true. */
[[nodiscard]] bool pca_complete_progress(pca_context *context);
