/* gemm_driver.c: computes XV for a view X and a matrix V, and passes it to an epilogue one block of rows at a time. */
#include "cpu/gemm_driver.h"

#include "cpu/spmm.h"

/* A common multiple of the panel widths of all kernels. */
static constexpr int64_t PANEL_WIDTH_MULTIPLE = 48;

/* How the blocks of X are read. */
typedef enum gemm_variant : uint8_t { GEMM_SPARSE, GEMM_IN_PLACE, GEMM_PACKED, GEMM_PACKED_TRANSPOSED } gemm_variant;

typedef struct block_shape {
    int64_t rows, inner_size, cols; /* rows of X, columns of X, and columns of V */
} block_shape;

struct pca_gemm_plan {
    pca_view x;
    const pca_spmm *spmm; /* for a sparse X */
    const pca_kernels *kernels;
    const pca_epilogue *epilogue;
    int64_t inner_size, cols; /* the shape of V */
    pca_packed_operand v;     /* for a dense X */
    gemm_variant variant;
    block_shape block;
    int64_t operand_bytes;                             /* to pack V */
    int64_t scores_offset, packed_offset, spmm_offset; /* in a worker's scratch, which starts with the epilogue's */
    pca_pass pass;
};

void pca_pack_block(pca_gemm_block *block, int64_t col)
{
    if (block->packed_col == col) return;
    const pca_gemm_plan *plan = block->plan;
    const int64_t rows = block->scores.rows, cols = pca_min(plan->block.inner_size, plan->inner_size - col);
    block->packed_col = col;
    block->packed.rows = block->is_packed_transposed ? cols : rows;
    block->packed.cols = block->is_packed_transposed ? rows : cols;
    block->packed.width = pca_get_panel_width(plan->kernels, block->packed.cols);
    const bool is_last = col + cols == plan->inner_size;
    block->prefetch = pca_get_prefetch_range(&plan->x, block->row + (is_last ? rows : 0), is_last ? 0 : col + cols,
                                             rows, plan->block.inner_size);
    if (plan->variant == GEMM_IN_PLACE) {
        const pca_input *x = &plan->x.input;
        block->packed.data = (char *)x->values + (block->row * x->row_stride + col) * plan->kernels->element_size;
        block->packed.width = x->row_stride;
    } else if (plan->variant == GEMM_PACKED_TRANSPOSED) {
        const pca_view transposed = pca_transpose_view(plan->x);
        pca_pack_view(&transposed, plan->kernels, col, block->row, &block->packed);
    } else {
        pca_pack_view(&plan->x, plan->kernels, block->row, col, &block->packed);
    }
}

/* Returns the first half of `range`, and leaves the second half there for an epilogue that multiplies the same block.
 */
static pca_prefetch_range split_prefetch_range(pca_prefetch_range *range)
{
    pca_prefetch_range half = *range;
    if (range->count == 1) {
        half.bytes /= 2;
        range->start += half.bytes;
        range->bytes -= half.bytes;
    } else if (range->count > 1) {
        half.count /= 2;
        range->start += half.count * half.stride;
        range->count -= half.count;
    }
    return half;
}

static void multiply_dense_block(const pca_gemm_plan *plan, pca_gemm_block *block)
{
    const pca_epilogue *epilogue = plan->epilogue;
    const int64_t step = plan->block.inner_size, interleave = pca_get_interleave_count(plan->v.format, plan->kernels);
    const int first_flags = (plan->v.centering == PCA_CENTER_AFTER_PRODUCT ? PCA_BIAS : 0) |
                            (plan->v.format == PCA_OPERAND_K_INTERLEAVED ? PCA_K_INTERLEAVED : 0);
    for (int64_t col = 0; col < plan->inner_size; col += step) {
        pca_pack_block(block, col);
        const int64_t v_rows = pca_ceil_div(pca_min(step, plan->inner_size - col), interleave);
        const pca_panels v = pca_slice_panels(&plan->v.panels, plan->kernels, col, block->col * interleave, v_rows,
                                              block->scores.cols * interleave);
        const int flags = (block->is_packed_transposed ? PCA_TRANSPOSE : 0) | (col > 0 ? PCA_ADD : first_flags);
        const pca_prefetch_range prefetch =
            epilogue->reads_data && step == plan->inner_size ? split_prefetch_range(&block->prefetch) : block->prefetch;
        if (epilogue->multiply)
            epilogue->multiply(epilogue->state, block, &v, flags, col + step >= plan->inner_size);
        else
            plan->kernels->multiply(&block->packed, &v, flags, block->scores.data, block->scores.stride, &prefetch);
    }
}

static void multiply_block(const void *state, const pca_pass_block *task)
{
    const pca_gemm_plan *plan = state;
    char *scratch = task->scratch;
    const int64_t col = task->subtask * plan->block.cols, cols = pca_min(plan->block.cols, plan->cols - col);
    pca_gemm_block block = {
        .plan = plan,
        .kernels = plan->kernels,
        .row = task->first_row,
        .col = col,
        .inner_size = plan->inner_size,
        .scores = {(double *)(void *)(scratch + plan->scores_offset), task->rows, cols, pca_get_matrix_stride(cols)},
        .accumulator = task->accumulator,
        .scratch = scratch,
        .packed = {.data = scratch + plan->packed_offset},
        .packed_col = -1,
        .is_packed_transposed = plan->variant == GEMM_PACKED_TRANSPOSED,
        .centering = plan->v.centering};
    if (plan->variant == GEMM_SPARSE)
        pca_get_spmm_rows(plan->spmm, block.row, &block.scores, scratch + plan->spmm_offset);
    else
        multiply_dense_block(plan, &block);
    if (plan->epilogue->process_block) plan->epilogue->process_block(plan->epilogue->state, &block);
}

/* A block that stays in cache, and is read in contiguous runs of a few KiB in either storage order. */
static block_shape select_block_shape(const pca_gemm_plan *plan, bool is_in_place)
{
    const int64_t element_size = plan->kernels->element_size;
    const bool is_row_major = pca_is_row_major(&plan->x);
    const int64_t min_rows = !is_row_major ? PCA_GEMM_MIN_COLUMN_MAJOR_ROWS
                             : is_in_place ? PCA_GEMM_MIN_IN_PLACE_ROWS
                                           : PCA_GEMM_MIN_PACKED_ROWS;
    const int64_t size_factor = is_in_place                  ? PCA_GEMM_IN_PLACE_SIZE_FACTOR
                                : plan->epilogue->reads_data ? PCA_GEMM_REUSED_SIZE_FACTOR
                                                             : 1;
    int64_t max_inner_size = size_factor * PCA_GEMM_LARGE_BLOCK_BYTES / min_rows / element_size;
    if (plan->epilogue->multiply && plan->kernels->compute_type == PCA_COMPUTE_F32 &&
        plan->v.format != PCA_OPERAND_K_INTERLEAVED)
        max_inner_size = pca_min(max_inner_size, PCA_MAX_EPILOGUE_INNER_SIZE);

    block_shape block = {.inner_size = plan->inner_size, .cols = plan->cols};
    if (plan->inner_size > max_inner_size)
        block.inner_size = pca_balance_block_size(
            plan->inner_size, is_row_major ? max_inner_size : PCA_GEMM_COLUMN_MAJOR_INNER_SIZE, PANEL_WIDTH_MULTIPLE);
    if (plan->cols > PCA_GEMM_MAX_BLOCK_COLS && !plan->epilogue->needs_whole_rows && plan->variant != GEMM_SPARSE)
        block.cols = pca_balance_block_size(plan->cols, PCA_GEMM_MAX_BLOCK_COLS, PANEL_WIDTH_MULTIPLE);

    const int64_t row_bytes = block.inner_size * element_size + pca_pad_size(block.cols) * (int64_t)sizeof(double);
    const bool is_v_in_cache = plan->inner_size * block.cols * element_size <= PCA_GEMM_LARGE_BLOCK_BYTES;
    const int64_t bytes = is_row_major && is_v_in_cache ? PCA_GEMM_SMALL_BLOCK_BYTES : PCA_GEMM_LARGE_BLOCK_BYTES;
    block.rows = pca_clamp(bytes / row_bytes / PCA_MAX_LANES * PCA_MAX_LANES, min_rows, PCA_MAX_GEMM_BLOCK_ROWS);
    block.rows = pca_min(block.rows, pca_count_rows(&plan->x));
    return block;
}

static int64_t count_packed_block_bytes(const pca_gemm_plan *plan, block_shape block)
{
    if (plan->variant == GEMM_SPARSE && !plan->epilogue->modifies_data) return 0;
    const int64_t element_count = plan->variant == GEMM_PACKED_TRANSPOSED
                                      ? block.inner_size * pca_get_panel_width(plan->kernels, block.rows)
                                      : block.rows * pca_get_panel_width(plan->kernels, block.inner_size);
    return pca_round_up(element_count * plan->kernels->element_size, PCA_CACHE_LINE);
}

/* Reduces pass->block_rows until every worker can have the same number of blocks. */
static void balance_blocks(pca_context *context, pca_pass *pass)
{
    const int64_t worker_count = pca_count_workers(context, (double)pass->rows * pass->cycles_per_row);
    if (worker_count <= pass->subtask_count) return;
    const int64_t block_count = pca_round_up(pca_ceil_div(pass->rows, pass->block_rows), worker_count);
    pass->block_rows = pca_min(pass->block_rows, pca_round_up(pca_ceil_div(pass->rows, block_count), PCA_PAD));
}

static pca_pass make_dense_pass(const pca_gemm_plan *plan)
{
    const int64_t subtask_count = pca_ceil_div(plan->cols, plan->block.cols);
    const int64_t vector_cols = plan->kernels->lanes / pca_get_interleave_count(plan->v.format, plan->kernels);
    const double fma_cycles = (double)pca_round_up(plan->cols, vector_cols) / plan->kernels->fma_per_cycle;
    const double read_cycles = plan->variant == GEMM_IN_PLACE
                                   ? PCA_GEMM_EXPOSED_READ_FRACTION * pca_estimate_read_cycles(&plan->x)
                                   : pca_estimate_pack_cycles(&plan->x);
    const bool reads_twice = plan->epilogue->reads_data && plan->block.inner_size < plan->inner_size;
    const double element_cycles = (double)(subtask_count + reads_twice) * read_cycles + fma_cycles;
    return (pca_pass){.rows = pca_count_rows(&plan->x),
                      .subtask_count = subtask_count,
                      .cycles_per_row = PCA_GEMM_ROW_CYCLES + (double)plan->inner_size * element_cycles,
                      .flops_per_row = 2 * (double)plan->inner_size * (double)plan->cols};
}

/* Sets the block shape, scratch offsets and pass for plan->variant. GEMM_IN_PLACE reserves the buffer of GEMM_PACKED:
 * the choice between them depends on the values of X, and the estimated memory must not. */
static void plan_pass(pca_context *context, pca_gemm_plan *plan)
{
    const pca_epilogue *epilogue = plan->epilogue;
    const block_shape packed_block = select_block_shape(plan, false);
    plan->block = plan->variant == GEMM_IN_PLACE ? select_block_shape(plan, true) : packed_block;
    pca_pass *pass = &plan->pass;
    *pass = plan->variant == GEMM_SPARSE ? plan->spmm->pass : make_dense_pass(plan);
    if (pass->block_rows == 0) pass->block_rows = plan->block.rows;
    const int64_t score_row_bytes = (pca_pad_size(plan->block.cols) + PCA_PAD) * (int64_t)sizeof(double);
    plan->scores_offset = pca_round_up(epilogue->scratch_bytes, PCA_CACHE_LINE);
    plan->packed_offset = plan->scores_offset + pass->block_rows * score_row_bytes;
    plan->spmm_offset = plan->packed_offset + count_packed_block_bytes(plan, packed_block);
    pass->scratch_bytes += plan->spmm_offset;
    pass->accumulator_length = epilogue->accumulator_length;
    pass->cycles_per_row += epilogue->cycles;
    pass->flops_per_row += epilogue->flops;
    pass->process_block = multiply_block;
    balance_blocks(context, pass);
}

/* `packed_v` is V if the caller has packed it, or nullptr. `spmm` is read only if `x` is sparse. */
static pca_gemm_plan plan_gemm(pca_context *context, const pca_view *x, int64_t cols, pca_compute_type compute_type,
                               const pca_epilogue *epilogue, const pca_packed_operand *packed_v, const pca_spmm *spmm)
{
    const pca_kernels *kernels = pca_get_kernels(pca_is_sparse(x) ? PCA_COMPUTE_F64 : compute_type);
    pca_gemm_plan plan = {*x, spmm, kernels, epilogue, .inner_size = pca_count_cols(x), .cols = cols};
    const bool can_skip_packing = !epilogue->modifies_data && pca_can_skip_packing(x, kernels);
    if (packed_v) {
        plan.v = *packed_v;
    } else if (!pca_is_sparse(x)) {
        /* Deferred centering saves packing X, which pays if V is small. */
        plan.v.centering =
            pca_select_centering(x, can_skip_packing && x->input.rows >= PCA_GEMM_DEFERRAL_ROWS_PER_COL * cols);
        plan.operand_bytes = pca_count_operand_bytes(PCA_OPERAND_PANELS, kernels, plan.inner_size, cols);
    }
    if (plan.v.centering == PCA_CENTER_AFTER_PRODUCT) plan.x.standardization = (pca_standardization){};
    plan.variant = pca_is_sparse(x)                                        ? GEMM_SPARSE
                   : can_skip_packing && !plan.x.standardization.center_hi ? GEMM_IN_PLACE
                   : pca_is_row_major(x) || epilogue->modifies_data        ? GEMM_PACKED
                                                                           : GEMM_PACKED_TRANSPOSED;
    plan_pass(context, &plan);
    return plan;
}

bool pca_run_gemm(pca_context *context, const pca_view *x, const pca_view *v, pca_compute_type compute_type,
                  const pca_epilogue *epilogue, double *total)
{
    PCA_ARENA_SCOPE(context);
    pca_spmm spmm;
    if (pca_is_sparse(x) && !pca_open_spmm(context, x, v, &spmm)) return false;
    pca_gemm_plan plan = plan_gemm(context, x, pca_count_cols(v), compute_type, epilogue, v->packed, &spmm);
    if (plan.operand_bytes > 0) {
        void *memory = pca_allocate(context, plan.operand_bytes, 1);
        if (!memory || !pca_pack_operand(context, v, &x->standardization, plan.kernels, memory, &plan.v) ||
            !pca_add_f32_standardization(context, plan.kernels, &plan.x))
            return false;
    }
    if (plan.v.format == PCA_OPERAND_K_INTERLEAVED) pca_record_path(PCA_PATH_K_INTERLEAVED);
    if (plan.v.centering == PCA_CENTER_AFTER_PRODUCT) pca_record_path(PCA_PATH_DEFERRED_CENTERING);
    plan.pass.state = &plan;
    if (!pca_run_pass(context, &plan.pass, total)) return false;
    if (epilogue->finalize) epilogue->finalize(epilogue->state, plan.v.centering);
    return true;
}

pca_cost pca_estimate_gemm_cost(pca_context *context, const pca_view *x, int64_t cols, pca_compute_type compute_type,
                                const pca_epilogue *epilogue)
{
    const pca_spmm spmm = pca_is_sparse(x) ? pca_plan_spmm(x, cols) : (pca_spmm){};
    pca_gemm_plan plan = plan_gemm(context, x, cols, compute_type, epilogue, nullptr, &spmm);
    /* The standardization, which may not be known yet, can rule out GEMM_IN_PLACE. So that variant is charged its own
     * cycles per row, but the threads and memory of GEMM_PACKED. */
    double cycle_ratio = 1;
    if (plan.variant == GEMM_IN_PLACE) {
        const double in_place_cycles = plan.pass.cycles_per_row;
        plan.variant = GEMM_PACKED;
        plan_pass(context, &plan);
        cycle_ratio = in_place_cycles / plan.pass.cycles_per_row;
    }
    pca_cost cost = pca_estimate_pass_cost(context, &plan.pass);
    cost.cycles = cost.cycles * cycle_ratio + pca_count_matrix_elements(plan.inner_size, cols);
    if (plan.variant == GEMM_SPARSE) return pca_estimate_spmm_cost(context, &spmm, cost);
    cost.bytes += (double)plan.operand_bytes;
    return pca_add_live_elements(cost, pca_count_f32_standardization_elements(x, compute_type));
}
