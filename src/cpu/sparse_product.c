/* sparse_product.c: L'V, L'LV and L'L, where the rows of L are the lines of a sparse view. */
#include "cpu/sparse_product.h"

#include "base/tuning.h"
#include "cpu/column_sums.h"

/* Limits the rounding error of a sum that is accumulated in f32. */
constexpr int64_t MAX_F32_TERMS = 2048;

bool pca_fill_dense_operand(pca_context *context, const pca_matrix *center_vector, const pca_view *v,
                            const pca_matrix *operand)
{
    if (operand->cols < operand->stride)
        memset(operand->data, 0, (size_t)(operand->rows * operand->stride) * sizeof(double));
    const pca_matrix v_rows = pca_get_submatrix(operand, 0, 0, center_vector->rows, operand->cols);
    const pca_matrix bias = pca_get_submatrix(operand, center_vector->rows, 0, 1, operand->cols);
    const pca_panels panels = pca_make_matrix_panels(&v_rows);
    if (!pca_pack_whole_view(context, v, pca_get_kernels(PCA_COMPUTE_F64), &panels) ||
        !pca_multiply(context, center_vector, &v_rows, PCA_TRANSPOSE, &bias))
        return false;
    pca_copy_matrix(&bias, -1, &bias);
    return true;
}

/* Returns the level of memory, from 0 to 2, that holds `bytes`. */
static int find_memory_level(double bytes, const int64_t level_bytes[static 2])
{
    return (bytes >= (double)level_bytes[0]) + (bytes >= (double)level_bytes[1]);
}

double pca_estimate_entry_cycles(int64_t rows, int64_t row_bytes)
{
    const int level = find_memory_level((double)rows * (double)row_bytes, PCA_SPARSE_OPERAND_LEVEL_BYTES);
    return PCA_SPARSE_OPERAND_ACCESS_CYCLES[level] * (double)row_bytes / PCA_CACHE_LINE;
}

typedef struct product_plan {
    pca_pass pass;
    double workspace_elements; /* the result and the operand */

    const pca_sparse_iterator *iterator;
    const pca_kernels *kernels;
    bool is_gram, is_f32;
    int64_t result_stride;
    int64_t width, row_bytes; /* of a row in the compute type */
    int64_t f32_sums_bytes;   /* at the start of the scratch; one gathered row and one line follow */
    const char *operand;      /* V in the compute type; with `is_gram`, as from pca_fill_dense_operand() */
} product_plan;

static void flush_f32_sums(const product_plan *plan, const float *restrict sums, double *restrict accumulator)
{
    for (int64_t i = 0; i <= plan->iterator->minor_size; i++)
        for (int64_t j = 0; j < pca_min(plan->result_stride, plan->width); j++)
            accumulator[i * plan->result_stride + j] += sums[i * plan->width + j];
}

static void scatter_lines(const void *state, const pca_pass_block *block)
{
    const product_plan *plan = state;
    char *gathered = (char *)block->scratch + plan->f32_sums_bytes;
    void *sums = plan->is_f32 ? memset(block->scratch, 0, (size_t)plan->f32_sums_bytes) : block->accumulator;
    for (int64_t line = block->first_row; line < block->first_row + block->rows; line++) {
        const pca_entries entries = pca_read_line(plan->iterator, line, gathered + plan->row_bytes);
        if (plan->is_gram) plan->kernels->spmm_gather(&entries, plan->operand, plan->width, gathered);
        const char *row = plan->is_gram ? gathered : plan->operand + line * plan->row_bytes;
        plan->kernels->spmm_scatter(&entries, row, plan->width, sums);
    }
    if (plan->is_f32) flush_f32_sums(plan, sums, block->accumulator);
}

static product_plan plan_product(pca_context *context, const pca_sparse_iterator *iterator, int64_t cols, bool is_gram,
                                 pca_compute_type compute_type)
{
    const int64_t result_rows = iterator->minor_size + 1, stride = pca_get_matrix_stride(cols);
    product_plan plan = {
        .iterator = iterator, .kernels = pca_get_kernels(compute_type), .is_gram = is_gram, .result_stride = stride};
    plan.is_f32 = plan.kernels->compute_type == PCA_COMPUTE_F32;
    plan.width = plan.is_f32 && cols > PCA_PAD ? pca_round_up(cols, PCA_MAX_LANES) : stride;
    plan.row_bytes = plan.width * plan.kernels->element_size;
    plan.f32_sums_bytes = plan.is_f32 ? result_rows * plan.row_bytes : 0;

    /* A scatter reads and writes a row, and a gather reads one. */
    const double entry_cycles = (2 + is_gram) * pca_estimate_entry_cycles(iterator->minor_size, plan.row_bytes);
    plan.pass = pca_make_line_pass(iterator, result_rows * stride, entry_cycles, 2 * (1 + is_gram) * (double)cols);
    plan.pass.scratch_bytes += plan.f32_sums_bytes + plan.row_bytes;
    plan.pass.process_block = scatter_lines;
    const double result_elements = (double)plan.pass.accumulator_length;
    if (plan.is_f32) {
        const double block_rows = PCA_SPARSE_CYCLES_PER_FLUSHED_ELEMENT * result_elements / plan.pass.cycles_per_row;
        /* Each worker gets the same number of blocks, even if all the lines would fit in one. */
        const int64_t worker_count = pca_count_workers(context, (double)plan.pass.rows * plan.pass.cycles_per_row);
        plan.pass.block_rows =
            pca_balance_block_size(pca_ceil_div(pca_max(plan.pass.rows, 1), worker_count),
                                   pca_clamp((int64_t)block_rows, PCA_MAX_INNER_SIZE, MAX_F32_TERMS), 1);
        plan.pass.cycles_per_row += result_elements / (double)plan.pass.block_rows;
    }
    const double operand_rows = (double)(is_gram ? result_rows : iterator->major_size);
    plan.workspace_elements = result_elements + operand_rows * (double)(stride + (plan.is_f32 ? plan.width / 2 : 0));
    return plan;
}

typedef struct f32_conversion {
    const pca_matrix *source;
    pca_output destination;
} f32_conversion;

static void convert_rows(const void *state, const pca_pass_block *block)
{
    const f32_conversion *conversion = state;
    const pca_matrix *source = conversion->source;
    const pca_output rows = pca_slice_output(&conversion->destination, block->first_row, 0, block->rows, source->cols);
    if (rows.cols < rows.row_stride) memset(rows.values, 0, (size_t)(rows.rows * rows.row_stride) * sizeof(float));
    pca_get_kernels(PCA_COMPUTE_F64)
        ->unpack(pca_get_row(source, block->first_row), source->stride, &(pca_output_affine){}, &rows);
}

/* Returns a copy of `m` in f32, with its rows padded to `width` by zeros; or NULL on failure. */
static const void *convert_to_f32(pca_context *context, const pca_matrix *m, int64_t width)
{
    float *values = pca_allocate(context, m->rows * width, sizeof *values);
    const f32_conversion conversion = {m, pca_output_strided(values, PCA_F32, m->rows, m->cols, width, 1)};
    const pca_pass pass = {.rows = m->rows,
                           .block_rows = PCA_MAX_INNER_SIZE,
                           .cycles_per_row = (double)width,
                           .process_block = convert_rows,
                           .state = &conversion};
    return values && pca_run_pass(context, &pass, nullptr) ? values : nullptr;
}

[[nodiscard]] static bool run_product(pca_context *context, product_plan plan, const pca_view *v,
                                      const pca_matrix *result)
{
    PCA_ARENA_SCOPE(context);
    pca_matrix operand;
    if (plan.is_gram ? !pca_allocate_uninitialized_matrix(context, result->rows, result->cols, &operand) ||
                           !pca_fill_dense_operand(context, &plan.iterator->center_vector, v, &operand)
                     : !pca_copy_to_matrix(context, v, &operand))
        return false;
    plan.operand = plan.is_f32 ? convert_to_f32(context, &operand, plan.width) : (const void *)operand.data;
    if (!plan.operand) return false;
    plan.pass.state = &plan;
    return pca_run_pass(context, &plan.pass, result->data);
}

bool pca_multiply_sparse_transposed(pca_context *context, const pca_sparse_iterator *iterator, const pca_view *v,
                                    bool is_gram, pca_compute_type compute_type, pca_matrix *result)
{
    if (!pca_allocate_uninitialized_matrix(context, iterator->minor_size + 1, pca_count_cols(v), result) ||
        !run_product(context, plan_product(context, iterator, result->cols, is_gram, compute_type), v, result))
        return false;
    /* The coefficient entries accumulated in the extra row, so the centering is result -= center_vector * that row. */
    result->rows = iterator->minor_size;
    const pca_matrix extra_row = pca_get_submatrix(result, iterator->minor_size, 0, 1, result->cols);
    pca_copy_matrix(&extra_row, -1, &extra_row);
    return pca_multiply(context, &iterator->center_vector, &extra_row, PCA_ADD, result);
}

pca_cost pca_estimate_sparse_transposed_cost(pca_context *context, const pca_sparse_iterator *iterator, int64_t cols,
                                             bool is_gram, pca_compute_type compute_type)
{
    const product_plan plan = plan_product(context, iterator, cols, is_gram, compute_type);
    pca_cost cost = pca_estimate_pass_cost(context, &plan.pass);
    cost.cycles += PCA_SPARSE_WORKSPACE_CYCLES * plan.workspace_elements;
    return pca_add_live_elements(cost, plan.workspace_elements);
}

/* Accumulates an A for which A + A' is the sum of the outer products of the lines' entries: each pair of entries is
 * added to one triangle only, and each square is halved. */
static void add_outer_products(const void *state, const pca_pass_block *block)
{
    const pca_sparse_iterator *iterator = state;
    const int64_t stride = pca_get_matrix_stride(iterator->minor_size);
    for (int64_t line = block->first_row; line < block->first_row + block->rows; line++) {
        const pca_entries entries = pca_read_line(iterator, line, block->scratch);
        for (int64_t k = 0; k < entries.count; k++) {
            double *row = block->accumulator + entries.indices[k] * stride;
            const double value = entries.values[k];
            for (int64_t l = 0; l < k; l++) row[entries.indices[l]] += value * entries.values[l];
            /* There is no column minor_size, so the square of the coefficient goes to the start of the next row. */
            row[k + 1 < entries.count ? entries.indices[k] : stride] += value * value / 2;
        }
    }
}

pca_pass pca_plan_sparse_syrk(const pca_sparse_iterator *iterator)
{
    const int64_t length = (iterator->minor_size + PCA_COLUMN_SUM_ROWS) * pca_get_matrix_stride(iterator->minor_size);
    const double updates_per_entry = (pca_get_mean_line_length(iterator->view) + 1) / 2;
    const int level = find_memory_level((double)length * sizeof(double), PCA_SPARSE_SYRK_LEVEL_BYTES);
    const double entry_cycles = updates_per_entry * PCA_SPARSE_SYRK_UPDATE_CYCLES[level];
    pca_pass pass = pca_make_line_pass(iterator, length, entry_cycles, 2 * updates_per_entry);
    pass.process_block = add_outer_products;
    return pass;
}

bool pca_compute_sparse_syrk(pca_context *context, const pca_view *view, const pca_matrix *scatter)
{
    pca_record_path(PCA_PATH_SPARSE_SYRK);
    pca_sparse_iterator iterator;
    if (!pca_open_iterator(context, view, &iterator)) return false;
    pca_pass pass = pca_plan_sparse_syrk(&iterator);
    pass.state = &iterator;
    if (!pca_run_pass(context, &pass, scatter->data)) return false;

    /* With entries E and coefficients c: L'L = A + A' + center * (c'c * center - E'c)' - E'c * center'. */
    const double *center = iterator.center_vector.data, *cross_sums = pca_get_row(scatter, iterator.minor_size);
    const double coefficient_squares = 2 * cross_sums[scatter->stride];
    for (int64_t i = 0; i < iterator.minor_size; i++)
        for (int64_t j = 0; j <= i; j++) {
            double *element = pca_get_row(scatter, i) + j;
            *element += pca_get_row(scatter, j)[i];
            *element += center[i] * (coefficient_squares * center[j] - cross_sums[j]) - cross_sums[i] * center[j];
        }
    return true;
}
