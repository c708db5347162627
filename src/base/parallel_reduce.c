/* parallel_reduce.c: schedules and runs a pass. A batch of blocks is reduced in parallel, and batches in a tree. */
#include "base/parallel_reduce.h"

#include "base/tuning.h"

/* The maximum number of terms in a partition's accumulator, and in an accumulator of a higher level. */
constexpr int64_t MAX_BLOCKS_PER_PARTITION = 256;
constexpr int64_t MAX_TERMS_PER_LEVEL = 64;

typedef struct schedule {
    pca_context *context;
    const pca_pass *pass;
    int64_t worker_count, subtask_count, partition_count, block_count, max_batch_blocks, slice_count;
    int64_t level_count;                        /* of the tree above the batches, including the caller's result */
    int64_t accumulator_stride, scratch_stride; /* in elements and in bytes; whole cache lines, against false sharing */
    char *scratch;
    double *accumulators; /* for partitions 1 and up, then one for each level */

    /* The current batch. */
    int64_t batch_first_block, batch_block_count, active_partition_count, merge_distance;
    double *batch_result; /* the accumulator of partition 0 */
} schedule;

/* The documented memory bound is 2 MiB for each thread; accumulators get most of what the scratch memory leaves. */
int64_t pca_count_max_partitions(const pca_pass *pass, int64_t worker_count)
{
    const int64_t budget_bytes =
        (int64_t)4 * PCA_MIB + worker_count * pca_max(3 * PCA_MIB / 2 - pass->scratch_bytes, PCA_MIB / 2);
    return 4 + budget_bytes / (pca_max(pass->accumulator_length, 1) * (int64_t)sizeof(double));
}

static double get_merge_cycles(const pca_pass *pass)
{
    return pass->merge ? pass->merge_cycles : (double)pass->accumulator_length;
}

/* Assumes that all subtasks take the same time. */
static double estimate_elapsed_cycles(const schedule *s, int64_t partition_count)
{
    const int64_t task_count = partition_count * s->subtask_count;
    const int64_t tasks_per_worker = pca_ceil_div(task_count, s->worker_count);
    return (double)s->pass->rows * s->pass->cycles_per_row * (double)tasks_per_worker / (double)task_count +
           PCA_PARTITION_COST_IN_MERGES * (double)partition_count * get_merge_cycles(s->pass) / (double)s->worker_count;
}

/* Several tasks for each worker balance the load, provided that the cost of merging them stays negligible. */
static int64_t select_partition_count(const schedule *s, double total_cycles)
{
    const double min_task_cycles = PCA_MIN_TASK_TO_MERGE_RATIO * get_merge_cycles(s->pass) + PCA_MIN_TASK_CYCLES;
    const double tasks_per_worker = total_cycles / min_task_cycles / (double)s->worker_count;
    const int64_t task_count = s->worker_count * (int64_t)fmax(1, fmin(tasks_per_worker, PCA_MAX_TASKS_PER_WORKER));
    const int64_t max_count = pca_min(s->block_count, pca_count_max_partitions(s->pass, s->worker_count));
    int64_t best_count = pca_min(pca_ceil_div(task_count, s->subtask_count), max_count);
    if (best_count > s->worker_count) best_count -= best_count % s->worker_count;
    for (int64_t count = pca_max(best_count - 1, 1), last = pca_min(best_count + 1, max_count); count <= last; count++)
        if (estimate_elapsed_cycles(s, count) < PCA_REPARTITION_TIME_RATIO * estimate_elapsed_cycles(s, best_count))
            best_count = count;
    return best_count;
}

static schedule plan_schedule(pca_context *context, const pca_pass *pass)
{
    const double total_cycles = (double)pass->rows * pass->cycles_per_row;
    schedule s = {.context = context,
                  .pass = pass,
                  .worker_count = pass->is_serial ? 1 : pca_count_workers(context, total_cycles),
                  .subtask_count = pca_max(pass->subtask_count, 1),
                  .block_count = pca_ceil_div(pass->rows, pass->block_rows),
                  .slice_count = pca_ceil_div(pass->accumulator_length, PCA_ACCUMULATOR_SLICE_LENGTH),
                  .accumulator_stride = pca_round_up(pass->accumulator_length, PCA_CACHE_LINE / sizeof(double)),
                  .scratch_stride = pca_round_up(pass->scratch_bytes, PCA_CACHE_LINE)};
    s.partition_count = s.worker_count > 1 ? select_partition_count(&s, total_cycles) : 1;
    s.worker_count = pca_min(s.worker_count, s.partition_count * s.subtask_count);
    s.max_batch_blocks = pass->accumulator_length > 0 ? s.partition_count * MAX_BLOCKS_PER_PARTITION : s.block_count;
    for (int64_t blocks = s.max_batch_blocks; blocks < s.block_count; blocks *= MAX_TERMS_PER_LEVEL) s.level_count++;
    return s;
}

static double *get_accumulator(const schedule *s, int64_t index)
{
    return index == 0 ? s->batch_result : s->accumulators + (index - 1) * s->accumulator_stride;
}

static void merge_accumulators(const schedule *s, double *restrict destination, const double *restrict source,
                               int64_t length, int64_t worker)
{
    if (s->pass->merge)
        s->pass->merge(s->pass->state, destination, source, s->scratch + worker * s->scratch_stride);
    else
        for (int64_t i = 0; i < length; i++) destination[i] += source[i];
}

static int64_t get_slice_length(const schedule *s, int64_t offset)
{
    return pca_min(PCA_ACCUMULATOR_SLICE_LENGTH, s->pass->accumulator_length - offset);
}

static void clear_slice(void *state, int64_t task, int64_t)
{
    const schedule *s = state;
    const int64_t offset = task % s->slice_count * PCA_ACCUMULATOR_SLICE_LENGTH;
    memset(get_accumulator(s, task / s->slice_count) + offset, 0, (size_t)get_slice_length(s, offset) * sizeof(double));
}

static void process_partition(void *state, int64_t task, int64_t worker)
{
    const schedule *s = state;
    const pca_pass *pass = s->pass;
    const int64_t partition = task % s->active_partition_count;
    const int64_t begin = s->batch_first_block + s->batch_block_count * partition / s->active_partition_count;
    const int64_t end = s->batch_first_block + s->batch_block_count * (partition + 1) / s->active_partition_count;
    pca_pass_block block = {.subtask = task / s->active_partition_count,
                            .accumulator = get_accumulator(s, partition),
                            .scratch = s->scratch + worker * s->scratch_stride};
    for (int64_t index = begin; index < end; index++) {
        block.first_row = index * pass->block_rows;
        block.rows = pca_min(pass->block_rows, pass->rows - block.first_row);
        const double elapsed_cycles =
            (double)block.rows * pass->cycles_per_row / (double)(s->subtask_count * s->worker_count);
        if (!pca_add_progress(s->context, worker, elapsed_cycles)) return;
        pass->process_block(pass->state, &block);
    }
}

static void merge_partition_pair(void *state, int64_t pair, int64_t worker)
{
    const schedule *s = state;
    const int64_t partition = 2 * pair * s->merge_distance;
    merge_accumulators(s, get_accumulator(s, partition), get_accumulator(s, partition + s->merge_distance),
                       s->pass->accumulator_length, worker);
}

/* Adds one slice of all partitions, in the same pairwise order as merge_partition_pair(). */
static void sum_slice(void *state, int64_t slice, int64_t worker)
{
    const schedule *s = state;
    const int64_t offset = slice * PCA_ACCUMULATOR_SLICE_LENGTH;
    for (int64_t distance = 1; distance < s->active_partition_count; distance *= 2)
        for (int64_t i = 0; i + distance < s->active_partition_count; i += 2 * distance)
            merge_accumulators(s, get_accumulator(s, i) + offset, get_accumulator(s, i + distance) + offset,
                               get_slice_length(s, offset), worker);
}

static void reduce_batch(schedule *s, int64_t first_block, int64_t block_count, double *result)
{
    pca_thread_pool **pool = &s->context->pool;
    s->batch_first_block = first_block;
    s->batch_block_count = block_count;
    s->batch_result = result;
    const int64_t active_count = s->active_partition_count = pca_clamp(block_count, 1, s->partition_count);
    const int64_t merge_workers = get_merge_cycles(s->pass) > PCA_MIN_PARALLEL_MERGE_CYCLES ? s->worker_count : 1;
    pca_run_tasks(pool, merge_workers, active_count * s->slice_count, clear_slice, s);
    pca_run_tasks(pool, s->worker_count, active_count * s->subtask_count, process_partition, s);
    if (!s->pass->merge) {
        if (active_count > 1) pca_run_tasks(pool, merge_workers, s->slice_count, sum_slice, s);
        return;
    }
    for (s->merge_distance = 1; s->merge_distance < active_count && !s->context->is_cancelled; s->merge_distance *= 2) {
        const int64_t pair_count = pca_ceil_div(active_count - s->merge_distance, 2 * s->merge_distance);
        pca_run_tasks(pool, merge_workers, pair_count, merge_partition_pair, s);
    }
}

/* Reduces `block_count` blocks into `result`, by merging at most MAX_TERMS_PER_LEVEL results of `level` - 1. */
static void reduce_level(schedule *s, int64_t level, int64_t first_block, int64_t block_count, double *result)
{
    if (level == 0) {
        reduce_batch(s, first_block, block_count, result);
        return;
    }
    int64_t max_term_blocks = s->max_batch_blocks;
    for (int64_t i = 1; i < level; i++) max_term_blocks *= MAX_TERMS_PER_LEVEL;
    const int64_t term_blocks = pca_balance_block_size(block_count, max_term_blocks, 1);
    double *term = get_accumulator(s, s->partition_count + level - 1);
    for (int64_t i = 0; i < block_count && !s->context->is_cancelled; i += term_blocks) {
        reduce_level(s, level - 1, first_block + i, pca_min(term_blocks, block_count - i), i == 0 ? result : term);
        if (i > 0) merge_accumulators(s, result, term, s->pass->accumulator_length, 0);
    }
}

static int64_t count_accumulator_elements(const schedule *s)
{
    return (s->partition_count - 1 + s->level_count) * s->accumulator_stride;
}

bool pca_run_pass(pca_context *context, const pca_pass *pass, double *result)
{
    PCA_ARENA_SCOPE(context);
    schedule s = plan_schedule(context, pass);
    const int64_t scratch_bytes = s.worker_count * s.scratch_stride;
    s.scratch = pca_allocate(context, scratch_bytes + count_accumulator_elements(&s) * (int64_t)sizeof(double), 1);
    if (!s.scratch) return false;
    s.accumulators = (double *)(s.scratch + scratch_bytes);
    if (pass->zero_scratch) memset(s.scratch, 0, (size_t)scratch_bytes);
    reduce_level(&s, s.level_count, 0, s.block_count, result);
    return context->status == PCA_OK;
}

pca_cost pca_estimate_pass_cost(pca_context *context, const pca_pass *pass)
{
    const schedule s = plan_schedule(context, pass);
    const double row_count = (double)pass->rows, batch_count = ceil((double)s.block_count / (double)s.max_batch_blocks);
    const double merge_count = batch_count * (double)s.partition_count - 1;
    return (pca_cost){
        .cycles = (row_count * pass->cycles_per_row + merge_count * get_merge_cycles(pass)) / (double)s.worker_count,
        .flops = row_count * pass->flops_per_row,
        .bytes = (double)(s.worker_count * s.scratch_stride) + (double)count_accumulator_elements(&s) * sizeof(double)};
}
