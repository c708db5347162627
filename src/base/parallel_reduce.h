/* parallel_reduce.h: a deterministic, multithreaded pass over blocks of rows, with an optional reduction.
 *
 * The rows are split into partitions, each with its own accumulator, and the work on a block may be split into subtasks
 * that write to disjoint memory. A task is one subtask of one partition. Accumulators are merged in a fixed order, and
 * each sums at most a few hundred terms before it is merged into the next level, so rounding errors are O(log rows). */
#pragma once

#include "base/context.h"
#include "base/cost.h"

typedef struct pca_pass_block {
    int64_t first_row, rows, subtask; /* the first row, the row count and the subtask's index */
    double *accumulator;              /* private to the partition */
    void *scratch;                    /* private to the worker */
} pca_pass_block;

typedef struct pca_pass {
    int64_t rows, block_rows;   /* the last block may have fewer than `block_rows` rows */
    int64_t subtask_count;      /* 0 means 1 */
    int64_t accumulator_length; /* in elements; 0 for a pass with no reduction */
    int64_t scratch_bytes;      /* for each worker */
    bool zero_scratch;          /* the scratch memory is zeroed once, before the first block */
    bool is_serial;             /* `process_block` runs on the calling thread, as it must if it calls a threaded BLAS */
    double cycles_per_row, flops_per_row; /* for one row on one core, summed over the subtasks */
    double merge_cycles;                  /* for one call of `merge` */
    void (*process_block)(const void *state, const pca_pass_block *block);
    void (*merge)(const void *state, double *destination, const double *source, void *scratch); /* NULL adds */
    const void *state;
} pca_pass;

/* Overwrites the first pass->accumulator_length elements of `result` with the reduction. */
[[nodiscard]] bool pca_run_pass(pca_context *context, const pca_pass *pass, double *result);

/* The estimated bytes exclude the caller's `result`. */
pca_cost pca_estimate_pass_cost(pca_context *context, const pca_pass *pass);

/* Returns how many accumulators fit in the memory budget of `worker_count` workers. */
int64_t pca_count_max_partitions(const pca_pass *pass, int64_t worker_count);
