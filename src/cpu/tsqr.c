/* tsqr.c: the R factor of a view by tall-skinny QR, one block of rows at a time.
 *
 * Threads partition the rows, and their R factors are merged. Where those merges would cost too much, the threads
 * partition R instead, and each block passes through them in a pipeline. */
#include "cpu/tsqr.h"

#include "base/parallel_reduce.h"
#include "base/tuning.h"
#include "source/source.h"

/* Limits the rounding error of consecutive updates to one R factor, as the partitions of a pass do. */
constexpr int64_t MAX_PIPELINED_BLOCKS = 256;

typedef struct tsqr_state {
    const pca_view *view;
    const pca_matrix *r_factor; /* every accumulator has its sizes and stride */
} tsqr_state;

static int64_t count_tpqrt_work_bytes(int64_t order)
{
    return pca_pad_size(order) * 2 * PCA_PAD * (int64_t)sizeof(double);
}

int64_t pca_count_tsqr_scratch_bytes(int64_t order)
{
    return count_tpqrt_work_bytes(order) +
           pca_count_panel_bytes(pca_get_kernels(PCA_COMPUTE_F64), PCA_TSQR_BLOCK_ROWS, order);
}

/* Eliminates the columns in [first_col, end_col) of the block of `view` from `row` on. `scratch` holds the block. */
static void eliminate_columns(const pca_matrix *r, const pca_view *view, int64_t row, int64_t first_col,
                              int64_t end_col, void *scratch)
{
    const pca_kernels *kernels = pca_get_kernels(PCA_COMPUTE_F64);
    const pca_panels panels = pca_make_panels((char *)scratch + count_tpqrt_work_bytes(r->cols), kernels,
                                              pca_min(PCA_TSQR_BLOCK_ROWS, pca_count_rows(view) - row), r->cols);
    if (first_col == 0) pca_pack_view(view, kernels, row, 0, &panels);
    kernels->tpqrt(r->data, r->stride, &panels, first_col, end_col, scratch);
}

void pca_update_r_factor(const pca_matrix *r_factor, const pca_view *view, void *scratch)
{
    for (int64_t row = 0; row < pca_count_rows(view); row += PCA_TSQR_BLOCK_ROWS)
        eliminate_columns(r_factor, view, row, 0, r_factor->cols, scratch);
}

static pca_matrix get_accumulator(const tsqr_state *tsqr, double *data)
{
    return (pca_matrix){data, tsqr->r_factor->rows, tsqr->r_factor->cols, tsqr->r_factor->stride};
}

static void add_block(const void *state, const pca_pass_block *block)
{
    const tsqr_state *tsqr = state;
    const pca_matrix r = get_accumulator(tsqr, block->accumulator);
    eliminate_columns(&r, tsqr->view, block->first_row, 0, r.cols, block->scratch);
}

static void merge_r_factors(const void *state, double *destination, const double *source, void *scratch)
{
    const pca_matrix r = get_accumulator(state, destination);
    const pca_input input = pca_input_strided(source, PCA_F64, r.rows, r.cols, r.stride, 1);
    const pca_view view = pca_make_view(&input, "an R factor");
    pca_update_r_factor(&r, &view, scratch);
}

static pca_pass plan_tsqr(const pca_view *view)
{
    const int64_t order = pca_count_cols(view);
    const double padded = (double)pca_pad_size(order);
    const double cycles = padded * (padded / pca_get_kernels(PCA_COMPUTE_F64)->fma_per_cycle + PCA_TSQR_ELEMENT_CYCLES);
    return (pca_pass){.rows = pca_count_rows(view),
                      .block_rows = PCA_TSQR_BLOCK_ROWS,
                      .accumulator_length = pca_count_r_factor_rows(order) * pca_get_matrix_stride(order),
                      .scratch_bytes = pca_count_tsqr_scratch_bytes(order),
                      .cycles_per_row = cycles,
                      .flops_per_row = 2 * (double)order * (double)order,
                      .merge_cycles = cycles * (padded + PCA_TSQR_BLOCK_ROWS) / 3,
                      .process_block = add_block,
                      .merge = merge_r_factors};
}

typedef struct pipeline {
    const pca_view *view;
    pca_matrix r;
    int64_t stage_count, block_count, step;
    char *scratch; /* for each block in flight */
    int64_t scratch_stride;
} pipeline;

/* The stages cover equal areas of R. */
static int64_t get_first_col(const pipeline *state, int64_t stage)
{
    const int64_t order = state->r.cols, panel_width = pca_get_kernels(PCA_COMPUTE_F64)->nr;
    const double fraction = 1 - sqrt(1 - (double)stage / (double)state->stage_count);
    return stage == state->stage_count ? order : lround(fraction * (double)order / (double)panel_width) * panel_width;
}

static void run_stage(void *pipeline_state, int64_t stage, int64_t)
{
    const pipeline *state = pipeline_state;
    const int64_t block = state->step - stage;
    if (block < 0 || block >= state->block_count) return;
    eliminate_columns(&state->r, state->view, block * PCA_TSQR_BLOCK_ROWS, get_first_col(state, stage),
                      get_first_col(state, stage + 1),
                      state->scratch + block % state->stage_count * state->scratch_stride);
}

/* Returns 0 unless a pipeline is faster than `pass`. Each stage has at least one panel of columns. */
static int64_t count_stages(pca_context *context, const pca_pass *pass, int64_t order)
{
    const double total_cycles = (double)pass->rows * pass->cycles_per_row;
    const int64_t worker_count = pca_count_workers(context, total_cycles);
    const int64_t stage_count = pca_min(worker_count, order / PCA_MIN_QR_STAGE_COLS),
                  block_count = pca_ceil_div(pass->rows, pass->block_rows);
    if (stage_count < 2 || block_count > MAX_PIPELINED_BLOCKS || !pca_is_path_enabled(PCA_PATH_PIPELINED_QR)) return 0;
    const double pipelined_cycles =
        total_cycles / (double)block_count * (double)(block_count + stage_count - 1) / (double)stage_count;
    const double merged_cycles =
        total_cycles / (double)worker_count + ceil(log2((double)worker_count)) * pass->merge_cycles;
    return PCA_QR_PIPELINE_SLOWDOWN * pipelined_cycles < merged_cycles ? stage_count : 0;
}

[[nodiscard]] static bool run_pipeline(pca_context *context, const pca_pass *pass, pipeline state)
{
    pca_record_path(PCA_PATH_PIPELINED_QR);
    PCA_ARENA_SCOPE(context);
    state.block_count = pca_ceil_div(pass->rows, pass->block_rows);
    state.scratch_stride = pca_round_up(pass->scratch_bytes, PCA_CACHE_LINE);
    state.scratch = pca_allocate(context, state.stage_count, state.scratch_stride);
    if (!state.scratch) return false;
    memset(state.r.data, 0, (size_t)pass->accumulator_length * sizeof(double));
    const double step_cycles = (double)pass->block_rows * pass->cycles_per_row / (double)state.stage_count;
    for (; state.step < state.block_count + state.stage_count - 1; state.step++) {
        if (!pca_add_progress(context, 0, step_cycles)) return false;
        pca_run_tasks(&context->pool, state.stage_count, state.stage_count, run_stage, &state);
    }
    return true;
}

/* Writes the R factor of tsqr->view to the accumulator `result`. */
[[nodiscard]] static bool factor_view(pca_context *context, const tsqr_state *tsqr, double *result)
{
    pca_pass pass = plan_tsqr(tsqr->view);
    pass.state = tsqr;
    const int64_t stage_count = count_stages(context, &pass, tsqr->r_factor->cols);
    if (stage_count == 0) return pca_run_pass(context, &pass, result);
    return run_pipeline(context, &pass,
                        (pipeline){tsqr->view, get_accumulator(tsqr, result), .stage_count = stage_count});
}

static bool factor_row_block(pca_context *context, const void *state, const pca_view *row_block, int64_t first_row)
{
    const pca_matrix *r_factor = state;
    const tsqr_state tsqr = {row_block, r_factor};
    if (first_row == 0) return factor_view(context, &tsqr, r_factor->data);
    double *partial =
        pca_allocate(context, pca_count_r_factor_rows(r_factor->cols) * r_factor->stride, sizeof *partial);
    if (!partial || !factor_view(context, &tsqr, partial)) return false;
    void *scratch = pca_allocate(context, pca_count_tsqr_scratch_bytes(r_factor->cols), 1);
    if (scratch) merge_r_factors(&tsqr, r_factor->data, partial, scratch);
    return scratch != nullptr;
}

bool pca_compute_tsqr(pca_context *context, const pca_view *view, const pca_matrix *r_factor)
{
    pca_record_path(PCA_PATH_TSQR);
    if (!pca_for_each_row_block(context, view, factor_row_block, r_factor)) return false;
    pca_copy_matrix(r_factor, 1 / sqrt(view->scaled_weight_sum), r_factor);
    return true;
}

pca_cost pca_estimate_tsqr_cost(pca_context *context, const pca_view *view)
{
    const pca_pass pass = plan_tsqr(view);
    pca_cost cost = pca_estimate_pass_cost(context, &pass);
    /* A pipeline may have more workers than the pass, each with a block. */
    const int64_t stage_count = count_stages(context, &pass, pca_count_cols(view));
    cost.bytes = fmax(cost.bytes, (double)(stage_count * (pass.scratch_bytes + PCA_CACHE_LINE)));
    return pca_estimate_row_blocks_cost(view, cost, (double)pass.accumulator_length);
}
