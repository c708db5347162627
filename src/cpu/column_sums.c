/* column_sums.c: the sums of x, |x| and x^2 over each column of a view. */
#include "cpu/column_sums.h"

#include "base/tuning.h"
#include "cpu/sparse_iterator.h"

typedef struct sums_plan {
    pca_pass pass;
    double workspace_elements; /* besides those of `pass` and the result */
    pca_view view;
    const pca_kernels *kernels;
    const pca_sparse_iterator *iterator; /* sparse views only */
    int64_t stride, block_cols;
} sums_plan;

pca_column_sums pca_make_column_sums(double *rows, int64_t stride, int64_t col)
{
    return (pca_column_sums){rows + col, rows + stride + col, rows + 2 * stride + col};
}

static void sum_dense_block(const void *state, const pca_pass_block *block)
{
    const sums_plan *plan = state;
    const int64_t col = block->subtask * plan->block_cols,
                  cols = pca_min(plan->block_cols, plan->view.input.cols - col);
    const pca_panels panels = pca_make_panels(block->scratch, plan->kernels, block->rows, cols);
    const pca_column_sums sums = pca_make_column_sums(block->accumulator, plan->stride, col);
    pca_pack_and_sum_columns(&plan->view, plan->kernels, block->first_row, col, &panels, &sums);
}

static inline void add_element(const pca_column_sums *sums, int64_t col, double value, double sqrt_weight)
{
    sums->sums[col] += value * sqrt_weight;
    sums->abs_sums[col] += fabs(value);
    sums->square_sums[col] += value * value;
}

static void sum_sparse_rows(const void *state, const pca_pass_block *block)
{
    const sums_plan *plan = state;
    const pca_column_sums sums = pca_make_column_sums(block->accumulator, plan->stride, 0);
    for (int64_t row = block->first_row; row < block->first_row + block->rows; row++) {
        pca_entries entries = pca_read_line(plan->iterator, row, block->scratch);
        const double sqrt_weight = entries.values[--entries.count];
        for (int64_t k = 0; k < entries.count; k++)
            add_element(&sums, entries.indices[k], entries.values[k], sqrt_weight);
    }
}

/* A column can have millions of entries, so it is summed in chunks to limit the rounding error. */
static void sum_sparse_columns(const void *state, const pca_pass_block *block)
{
    const sums_plan *plan = state;
    const pca_column_sums sums = pca_make_column_sums(block->accumulator, plan->stride, 0);
    const double *sqrt_weights = plan->iterator->center_vector.data;
    for (int64_t col = block->first_row; col < block->first_row + block->rows; col++) {
        const pca_entries entries = pca_read_line(plan->iterator, col, block->scratch);
        for (int64_t start = 0, count = entries.count - 1; start < count; start += PCA_MAX_INNER_SIZE) {
            double sum = 0, abs_sum = 0, square_sum = 0;
            const pca_column_sums chunk = {&sum, &abs_sum, &square_sum};
            for (int64_t k = start; k < pca_min(start + PCA_MAX_INNER_SIZE, count); k++)
                add_element(&chunk, 0, entries.values[k], sqrt_weights[entries.indices[k]]);
            sums.sums[col] += sum;
            sums.abs_sums[col] += abs_sum;
            sums.square_sums[col] += square_sum;
        }
    }
}

/* `iterator` is read only if `view` is sparse. */
static sums_plan plan_column_sums(const pca_view *view, const pca_sparse_iterator *iterator,
                                  pca_compute_type compute_type)
{
    const int64_t n = view->input.rows, d = view->input.cols, stride = pca_get_matrix_stride(d);
    sums_plan plan = {.view = *view, .kernels = pca_get_kernels(compute_type), .iterator = iterator, .stride = stride};
    if (pca_is_sparse(view)) {
        plan.pass = pca_make_line_pass(iterator, PCA_COLUMN_SUM_ROWS * stride, PCA_COLUMN_SUMS_SPARSE_CYCLES, 4);
        plan.pass.process_block = pca_is_row_major(view) ? sum_sparse_rows : sum_sparse_columns;
        plan.workspace_elements = pca_count_iterator_elements(iterator);
        return plan;
    }
    const bool is_row_major = pca_is_row_major(view);
    const int64_t max_cols =
        is_row_major ? PCA_COLUMN_SUMS_ROW_MAJOR_BLOCK_COLS : PCA_COLUMN_SUMS_COLUMN_MAJOR_BLOCK_COLS;
    plan.block_cols = pca_balance_block_size(d, max_cols, PCA_MAX_LANES);
    const int64_t cached_rows = PCA_COLUMN_SUMS_BLOCK_ELEMENTS / plan.block_cols / PCA_MAX_LANES * PCA_MAX_LANES;
    const int64_t rows =
        pca_min(n, is_row_major ? pca_clamp(cached_rows, PCA_MAX_LANES, PCA_MAX_INNER_SIZE) : PCA_MAX_INNER_SIZE);
    const double element_cycles = pca_estimate_pack_cycles(view) + PCA_COLUMN_SUMS_DENSE_CYCLES;
    plan.pass = (pca_pass){.rows = n,
                           .block_rows = rows,
                           .subtask_count = pca_ceil_div(d, plan.block_cols),
                           .accumulator_length = PCA_COLUMN_SUM_ROWS * stride,
                           .scratch_bytes = pca_count_panel_bytes(plan.kernels, rows, plan.block_cols),
                           .cycles_per_row = (double)pca_pad_size(d) * element_cycles,
                           .flops_per_row = 6 * (double)d,
                           .process_block = sum_dense_block};
    return plan;
}

bool pca_sum_columns(pca_context *context, const pca_view *view, pca_compute_type compute_type, pca_column_sums *sums)
{
    pca_matrix result;
    if (!pca_allocate_uninitialized_matrix(context, PCA_COLUMN_SUM_ROWS, view->input.cols, &result)) return false;
    *sums = pca_make_column_sums(result.data, result.stride, 0);
    PCA_ARENA_SCOPE(context);
    pca_sparse_iterator iterator = {};
    if (pca_is_sparse(view) && !pca_open_iterator(context, view, &iterator)) return false;
    sums_plan plan = plan_column_sums(view, &iterator, compute_type);
    if (!pca_is_sparse(view) && !pca_add_f32_standardization(context, plan.kernels, &plan.view)) return false;
    plan.pass.state = &plan;
    return pca_run_pass(context, &plan.pass, result.data);
}

pca_cost pca_estimate_column_sums_cost(pca_context *context, const pca_view *view)
{
    const pca_sparse_iterator iterator = pca_is_sparse(view) ? pca_make_iterator_shape(view) : (pca_sparse_iterator){};
    const sums_plan plan = plan_column_sums(view, &iterator, PCA_COMPUTE_F64);
    return pca_add_live_elements(pca_estimate_pass_cost(context, &plan.pass),
                                 (double)plan.pass.accumulator_length + plan.workspace_elements);
}
