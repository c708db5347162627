/* syrk.c: X'X of a view X.
 *
 * Each block of PCA_MAX_INNER_SIZE rows is packed, then multiplied while it is in cache. Threads partition the rows if
 * X'X is small, and X'X itself if it is large, so that a large result is not replicated for each thread. */
#include "cpu/syrk.h"

#include "base/tuning.h"
#include "cpu/column_sums.h"
#include "cpu/sparse_product.h"
#include "source/source.h"

typedef enum syrk_variant : uint8_t { SYRK_BLOCKED, SYRK_BY_DOT, SYRK_SPARSE } syrk_variant;

typedef struct syrk_plan {
    syrk_variant variant;
    pca_pass pass;
    double workspace_elements; /* besides those of `pass` */

    pca_view view;
    const pca_kernels *kernels;
    pca_syrk_request request;
    int64_t order, stride; /* of X'X */

    /* SYRK_BLOCKED only. A subtask multiplies one column block of X by another. */
    int64_t block_cols, block_count, block_bytes;
    bool uses_winograd;  /* the microkernel replaces some multiplications by additions */
    bool fuses_diagonal; /* the diagonal blocks of X'X have no subtasks of their own */
} syrk_plan;

int64_t pca_count_syrk_rows(int64_t order)
{
    return order + PCA_COLUMN_SUM_ROWS;
}

/* A quantized column block starts with two arrays of this length: the scales and the Winograd corrections. */
static int64_t count_scales(const syrk_plan *plan)
{
    return plan->kernels->quantize ? pca_round_up(plan->block_cols, 2 * plan->kernels->nr) : 0;
}

static int64_t count_header_bytes(const syrk_plan *plan)
{
    return count_scales(plan) * (int64_t)(sizeof(double) + sizeof(int32_t));
}

static int64_t count_block_pairs(const syrk_plan *plan)
{
    return plan->block_count * (plan->block_count - 1) / 2;
}

/* Adds A'B to block (i, j) of X'X, and prefetches the next rows of the column block `prefetch_index`. */
static void multiply_panels(const syrk_plan *plan, const pca_pass_block *block, const pca_panels *a, int64_t i,
                            const pca_panels *b, int64_t j, int64_t prefetch_index)
{
    const pca_prefetch_range prefetch = pca_get_prefetch_range(
        &plan->view, block->first_row + block->rows, prefetch_index * plan->block_cols, block->rows, plan->block_cols);
    plan->kernels->multiply(a, b, PCA_TRANSPOSE | PCA_ADD | (i == j ? PCA_LOWER : 0),
                            block->accumulator + (i * plan->stride + j) * plan->block_cols, plan->stride, &prefetch);
}

/* Packs the column block `index` into `memory`. If `owns_diagonal` is set, also accumulates its diagonal block of X'X
 * and any requested column sums. */
static pca_panels load_column_block(const syrk_plan *plan, const pca_pass_block *block, int64_t index, void *memory,
                                    bool owns_diagonal)
{
    const int64_t col = index * plan->block_cols, cols = pca_min(plan->block_cols, plan->order - col);
    pca_panels panels = pca_make_panels((char *)memory + count_header_bytes(plan), plan->kernels, block->rows, cols);
    const pca_column_sums sums =
        pca_make_column_sums(block->accumulator + plan->order * plan->stride, plan->stride, col);
    if (owns_diagonal && plan->request.sums_columns)
        pca_pack_and_sum_columns(&plan->view, plan->kernels, block->first_row, col, &panels, &sums);
    else
        pca_pack_view(&plan->view, plan->kernels, block->first_row, col, &panels);
    panels.scales = memory;
    if (plan->uses_winograd) panels.winograd_corrections = (int32_t *)(void *)(panels.scales + count_scales(plan));
    if (plan->kernels->quantize) plan->kernels->quantize(&panels, plan->request.is_exact);
    if (owns_diagonal) multiply_panels(plan, block, &panels, index, &panels, index, index);
    return panels;
}

/* Subtasks enumerate the pairs (i, j) of column blocks by increasing (j - i) mod block_count. Diagonal block i is
 * either fused with the pair (i, i + 1) or a half-sized subtask at the end. In both cases the larger subtasks come
 * first, which balances the load. */
static void multiply_column_blocks(const void *state, const pca_pass_block *block)
{
    const syrk_plan *plan = state;
    const int64_t count = plan->block_count, i = block->subtask % count, j = (i + 1 + block->subtask / count) % count;
    const bool is_pair = block->subtask < count_block_pairs(plan);
    const pca_panels a =
        load_column_block(plan, block, i, block->scratch, !is_pair || (plan->fuses_diagonal && block->subtask < count));
    if (!is_pair) return;
    const pca_panels b = load_column_block(plan, block, j, (char *)block->scratch + plan->block_bytes,
                                           plan->fuses_diagonal && count == 2);
    multiply_panels(plan, block, i > j ? &a : &b, pca_max(i, j), i > j ? &b : &a, pca_min(i, j), j);
}

/* Packs the columns as rows and takes their dot products: a few columns would leave most microkernel lanes unused. */
static void multiply_by_dot(const void *state, const pca_pass_block *block)
{
    const syrk_plan *plan = state;
    const pca_view transposed = pca_transpose_view(plan->view);
    const pca_matrix columns = {block->scratch, plan->order, block->rows, pca_get_matrix_stride(block->rows)};
    const pca_panels panel = pca_make_matrix_panels(&columns);
    const pca_column_sums sums = pca_make_column_sums(block->accumulator + plan->order * plan->stride, plan->stride, 0);
    pca_pack_and_sum_columns(&transposed, plan->kernels, 0, block->first_row, &panel,
                             plan->request.sums_columns ? &sums : nullptr);
    for (int64_t i = 0; i < plan->order; i++)
        for (int64_t j = 0; j <= i; j++)
            block->accumulator[i * plan->stride + j] +=
                plan->kernels->dot(pca_get_row(&columns, i), pca_get_row(&columns, j), block->rows);
}

/* Row-major input is excluded: transposing it costs more than the dot products save. */
static bool should_use_dot(const pca_view *view, const pca_kernels *kernels)
{
    const int64_t max_cols = kernels->lanes <= 4 ? PCA_SYRK_MAX_DOT_COLS_4_LANES : PCA_SYRK_MAX_DOT_COLS_8_LANES;
    return kernels->compute_type == PCA_COMPUTE_F64 && !pca_is_sparse(view) && !view->is_transposed &&
           !pca_is_row_major(view) && view->input.cols <= max_cols && pca_is_path_enabled(PCA_PATH_SYRK_BY_DOT);
}

/* Splits the columns into near-equal blocks of about `max_cols` at most, rounded up to `multiple`. */
static void split_columns(syrk_plan *plan, int64_t max_cols, int64_t multiple)
{
    plan->block_cols =
        max_cols >= plan->order ? plan->order : pca_balance_block_size(plan->order, max_cols, pca_pad_size(multiple));
    plan->block_count = pca_ceil_div(plan->order, plan->block_cols);
    const int64_t panel_bytes = pca_count_panel_bytes(plan->kernels, plan->pass.block_rows, plan->block_cols);
    const int64_t pair_count = count_block_pairs(plan);
    plan->block_bytes = pca_round_up(count_header_bytes(plan) + panel_bytes, PCA_CACHE_LINE);
    plan->pass.subtask_count = plan->fuses_diagonal ? pca_max(pair_count, 1) : pair_count + plan->block_count;
    plan->pass.scratch_bytes = plan->block_bytes * pca_min(plan->block_count, 2);
}

/* Whether nearly every worker gets a full-sized task. */
static bool has_enough_tasks(const syrk_plan *plan, int64_t worker_count)
{
    const pca_pass *pass = &plan->pass;
    const int64_t partition_count =
        pca_clamp(pca_ceil_div(pass->rows, pass->block_rows) / 4, 1, pca_count_max_partitions(pass, worker_count));
    return plan->fuses_diagonal ? 10 * partition_count * pass->subtask_count >= 9 * worker_count
                                : partition_count * plan->block_count * plan->block_count >= 2 * (worker_count - 1);
}

static void plan_column_blocks(pca_context *context, syrk_plan *plan)
{
    const pca_kernels *kernels = plan->kernels;
    plan->uses_winograd = kernels->quantize && plan->order >= 2 * kernels->nr && pca_has_separate_add_units();
    const double speedup = kernels->lanes > 8 ? PCA_SYRK_WINOGRAD_SPEEDUP_16_LANES : PCA_SYRK_WINOGRAD_SPEEDUP_8_LANES;
    const double fma_per_cycle = kernels->fma_per_cycle * (plan->uses_winograd ? speedup : 1);
    const double padded_cols = (double)pca_round_up(plan->order, kernels->lanes);
    plan->pass.process_block = multiply_column_blocks;
    plan->pass.cycles_per_row = padded_cols * (double)(plan->order + kernels->lanes) / 2 / fma_per_cycle;

    const int64_t worker_count = pca_count_workers(context, (double)plan->pass.rows * plan->pass.cycles_per_row);
    /* Fusing packs each column once less, but needs more partitions, whose accumulators must be merged. */
    plan->fuses_diagonal = plan->pass.rows >= PCA_SYRK_MIN_FUSED_ASPECT_RATIO * plan->order;
    const bool packs_two_f64_blocks = plan->order > PCA_SYRK_MAX_BLOCK_COLS && kernels->compute_type == PCA_COMPUTE_F64;
    split_columns(plan, PCA_SYRK_MAX_BLOCK_COLS / (packs_two_f64_blocks ? 2 : 1), kernels->nr);
    /* With few tasks per worker, equal block widths matter more than whole panels. */
    const int64_t min_block_cols = PCA_SYRK_MIN_BLOCK_PANELS * kernels->nr;
    for (int64_t count = plan->block_count + 1;
         !has_enough_tasks(plan, worker_count) && plan->block_cols > min_block_cols; count++)
        split_columns(plan, pca_ceil_div(plan->order, count), kernels->lanes);

    const int64_t packs_per_column = plan->fuses_diagonal ? pca_max(plan->block_count - 1, 1) : plan->block_count;
    const double extra_cycles = kernels->quantize ? PCA_SYRK_QUANTIZE_CYCLES : PCA_SYRK_PACK_CYCLES;
    plan->pass.cycles_per_row +=
        padded_cols * (double)packs_per_column * (pca_estimate_pack_cycles(&plan->view) + extra_cycles);
}

/* `view` is one row block of a source, or the shape of all of them. */
static syrk_plan plan_syrk(pca_context *context, const pca_view *view, pca_syrk_request request)
{
    const int64_t rows = pca_count_rows(view), order = pca_count_cols(view), stride = pca_get_matrix_stride(order);
    syrk_plan plan = {.variant = SYRK_BLOCKED,
                      .pass = {.rows = rows,
                               .block_rows = pca_balance_block_size(rows, PCA_MAX_INNER_SIZE, 1),
                               .accumulator_length = pca_count_syrk_rows(order) * stride,
                               .flops_per_row = (double)order * (double)order},
                      .view = *view,
                      .kernels = pca_get_kernels(request.compute_type),
                      .request = request,
                      .order = order,
                      .stride = stride};
    if (should_use_dot(view, plan.kernels)) {
        plan.variant = SYRK_BY_DOT;
        plan.pass.process_block = multiply_by_dot;
        plan.pass.scratch_bytes = order * pca_get_matrix_stride(plan.pass.block_rows) * (int64_t)sizeof(double);
        plan.pass.cycles_per_row =
            (double)order * ((double)order / PCA_SYRK_DOT_ELEMENTS_PER_CYCLE + pca_estimate_pack_cycles(view));
        return plan;
    }
    plan_column_blocks(context, &plan);
    if (!pca_is_sparse(view) || !pca_is_path_enabled(PCA_PATH_SPARSE_SYRK)) return plan;
    /* Above some density, the microkernel is faster on the densified rows. */
    const pca_sparse_iterator iterator = pca_make_iterator_shape(view);
    const pca_pass sparse_pass = pca_plan_sparse_syrk(&iterator);
    if (sparse_pass.cycles_per_row >= plan.pass.cycles_per_row) return plan;
    return (syrk_plan){SYRK_SPARSE, sparse_pass, .workspace_elements = pca_count_iterator_elements(&iterator)};
}

[[nodiscard]] static bool run_syrk(pca_context *context, const pca_view *view, pca_syrk_request request,
                                   const pca_matrix *scatter)
{
    syrk_plan plan = plan_syrk(context, view, request);
    if (plan.variant == SYRK_SPARSE) return pca_compute_sparse_syrk(context, view, scatter);
    if (plan.variant == SYRK_BY_DOT) pca_record_path(PCA_PATH_SYRK_BY_DOT);
    /* Integer input has the f64 accuracy bound, which f32 column sums meet only if they are exact. */
    const bool is_integer = pca_get_element_traits(view->input.type)->epsilon == 0;
    const bool needs_f64_sums = request.sums_columns && is_integer && !request.is_exact;
    if (!needs_f64_sums && !pca_add_f32_standardization(context, plan.kernels, &plan.view)) return false;
    plan.pass.state = &plan;
    return pca_run_pass(context, &plan.pass, scatter->data);
}

/* Adds the lower triangle of the diagonal block of `partial` that starts at `first_col`, and its column sums, to
 * `scatter`. */
static void add_diagonal_block(const pca_matrix *partial, int64_t first_col, const pca_matrix *scatter)
{
    const int64_t order = scatter->cols;
    for (int64_t i = 0; i < pca_count_syrk_rows(order); i++) {
        const double *row = pca_get_row(partial, i < order ? first_col + i : partial->cols + i - order) + first_col;
        for (int64_t j = 0; j < pca_min(i + 1, order); j++) pca_get_row(scatter, i)[j] += row[j];
    }
}

/* Returns how many contiguous rows, each much shorter than a SIMD vector, to read as one row. */
static int64_t count_rows_per_vector(const pca_view *view, pca_compute_type compute_type)
{
    const bool can_reshape = pca_can_reshape_rows(view) && view->input.rows >= PCA_SYRK_MIN_RESHAPED_ROWS &&
                             pca_is_path_enabled(PCA_PATH_SYRK_RESHAPED);
    return can_reshape ? pca_max(pca_get_kernels(compute_type)->lanes / view->input.cols, 1) : 1;
}

/* X'X is the sum of the diagonal blocks of the reshaped view's product, plus the product of the remaining rows. */
[[nodiscard]] static bool run_reshaped_syrk(pca_context *context, const pca_view *view, int64_t rows_per_vector,
                                            pca_syrk_request request, const pca_matrix *scatter)
{
    const int64_t d = view->input.cols, order = rows_per_vector * d;
    pca_record_path(PCA_PATH_SYRK_RESHAPED);
    pca_view reshaped = pca_reshape_rows(view, rows_per_vector);
    reshaped.input.rows--; /* so that `remainder` is never empty */
    const pca_view remainder = pca_skip_rows(view, reshaped.input.rows * rows_per_vector);
    pca_matrix partial;
    if (!pca_repeat_standardization(context, &view->standardization, d, rows_per_vector, &reshaped.standardization) ||
        !pca_allocate_uninitialized_matrix(context, pca_count_syrk_rows(order), order, &partial) ||
        !run_syrk(context, &reshaped, request, &partial) || !run_syrk(context, &remainder, request, scatter))
        return false;
    for (int64_t col = 0; col < order; col += d) add_diagonal_block(&partial, col, scatter);
    return true;
}

typedef struct syrk_arguments {
    pca_syrk_request request;
    const pca_matrix *scatter;
} syrk_arguments;

static bool accumulate_row_block(pca_context *context, const void *state, const pca_view *row_block, int64_t first_row)
{
    const pca_syrk_request request = ((const syrk_arguments *)state)->request;
    const pca_matrix *scatter = ((const syrk_arguments *)state)->scatter;
    const int64_t rows_per_vector = count_rows_per_vector(row_block, request.compute_type);
    pca_matrix partial = *scatter;
    if (first_row > 0 && !pca_allocate_matrix(context, pca_count_syrk_rows(scatter->cols), scatter->cols, &partial))
        return false;
    if (rows_per_vector > 1 ? !run_reshaped_syrk(context, row_block, rows_per_vector, request, &partial)
                            : !run_syrk(context, row_block, request, &partial))
        return false;
    if (first_row > 0) add_diagonal_block(&partial, 0, scatter);
    return true;
}

bool pca_compute_syrk(pca_context *context, const pca_view *view, pca_syrk_request request, const pca_matrix *scatter)
{
    return pca_for_each_row_block(context, view, accumulate_row_block, &(syrk_arguments){request, scatter});
}

pca_cost pca_estimate_syrk_cost(pca_context *context, const pca_view *view, pca_compute_type compute_type)
{
    const pca_view shape = pca_make_row_blocks_shape(view);
    const pca_view reshaped = pca_reshape_rows(&shape, count_rows_per_vector(&shape, compute_type));
    const syrk_plan plan = plan_syrk(context, &reshaped, (pca_syrk_request){.compute_type = compute_type});
    pca_cost cost = pca_estimate_pass_cost(context, &plan.pass);
    cost.cycles += PCA_SYRK_RESULT_CYCLES * (double)plan.pass.accumulator_length;
    cost = pca_add_live_elements(cost,
                                 plan.workspace_elements + pca_count_f32_standardization_elements(view, compute_type));
    return pca_estimate_row_blocks_cost(view, cost, (double)plan.pass.accumulator_length);
}
