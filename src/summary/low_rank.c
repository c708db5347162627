/* low_rank.c: stacks new rows below a low-rank factor, and truncates the stack.
 *
 * A truncation replaces the stack S by U'S, where U holds the eigenvectors of its Gram matrix, and drops the last rows.
 * Any orthogonal U preserves S'S, so the dropped rows measure the loss however inaccurate the eigenvectors are. */
#include "summary/low_rank.h"

#include "base/parallel_reduce.h"
#include "linalg/panels.h"
#include "summary/row_buffer.h"

/* A Gram matrix separates the eigenvalues above this fraction of its largest from the rest. */
constexpr double RESOLVED_FRACTION = 1e-8;

double pca_count_low_rank_elements(int64_t row_capacity, int64_t d)
{
    return pca_count_matrix_elements(row_capacity, d) + (PCA_MOMENT_ARRAYS + 1) * (double)pca_pad_size(d);
}

pca_summary pca_make_low_rank(double *zeros, int64_t max_rank, int64_t d)
{
    double *discarded = zeros + PCA_MOMENT_ARRAYS * pca_pad_size(d);
    return (pca_summary){PCA_SUMMARY_LOW_RANK,
                         pca_make_moments(zeros, d),
                         {discarded + pca_pad_size(d), 0, d, pca_get_matrix_stride(d)},
                         max_rank,
                         discarded};
}

void pca_copy_low_rank(const pca_summary *source, pca_summary *destination)
{
    const double element_count = pca_count_low_rank_elements(source->matrix.rows, source->moments.d);
    memcpy(destination->moments.mean_hi, source->moments.mean_hi, (size_t)element_count * sizeof(double));
    destination->moments.sample_count = source->moments.sample_count;
    destination->moments.weight_sum = source->moments.weight_sum;
    destination->matrix.rows = source->matrix.rows;
}

bool pca_clone_low_rank(pca_context *context, const pca_summary *summary, int64_t sample_count, int64_t factor_rows,
                        pca_summary *clone)
{
    const int64_t d = summary->moments.d, max_rank = summary->max_rank;
    const int64_t new_rows = pca_min(sample_count, pca_max(pca_count_truncation_rows(max_rank), factor_rows));
    const int64_t row_capacity =
        pca_count_factor_rows(max_rank, summary->moments.sample_count + sample_count) + new_rows + 1;
    double *zeros = pca_allocate_zeros(context, (int64_t)pca_count_low_rank_elements(row_capacity, d));
    if (!zeros) return false;
    *clone = pca_make_low_rank(zeros, max_rank, d);
    pca_copy_low_rank(summary, clone);
    return true;
}

/* The standard deviation of column `col` after the scaling that `criterion` selects. */
static double get_scaled_std_dev(pca_rank_criterion criterion, const pca_moments *moments, int64_t col)
{
    const pca_options *options = criterion.options;
    const double scale = options->scales.values ? options->scales.values[col]
                         : options->scale       ? pca_compute_column_rms(options, moments, col, criterion.has_f32_input)
                                                : 1;
    return scale > 0 ? fmin(moments->std_dev[col] / scale, DBL_MAX) : 0;
}

double pca_sum_discarded_variance(pca_rank_criterion criterion, const pca_summary *summary)
{
    const pca_moments *moments = &summary->moments;
    double sum = 0;
    for (int64_t j = 0; j < moments->d; j++) {
        const double std_dev = get_scaled_std_dev(criterion, moments, j);
        sum += summary->discarded[j] * std_dev * std_dev;
    }
    if (sum == 0 || pca_scales_by_rms(criterion.options)) return sum;
    const double degrees_of_freedom = moments->weight_sum - criterion.options->ddof;
    return degrees_of_freedom > 0 ? sum * (moments->weight_sum / degrees_of_freedom) : INFINITY;
}

/* A standardization that converts the factor to the units of `criterion`, in which the largest variance is near 1. */
[[nodiscard]] static bool allocate_metric(pca_context *context, pca_rank_criterion criterion,
                                          const pca_moments *moments, pca_standardization *metric)
{
    double *zeros = pca_allocate_zeros(context, 2 * moments->d), max_std_dev;
    if (!zeros) return false;
    double *factors = zeros + moments->d;
    for (int64_t j = 0; j < moments->d; j++) factors[j] = get_scaled_std_dev(criterion, moments, j);
    pca_find_min_max(factors, moments->d, &(double){}, &max_std_dev);
    const double normalization = 1 / pca_floor_power_of_two(max_std_dev);
    for (int64_t j = 0; j < moments->d; j++) factors[j] *= normalization;
    *metric = (pca_standardization){zeros, zeros, .inverse_scale = factors};
    return true;
}

/* S = U'S on a block of columns, for `state` = {S, U}. */
static void rotate_columns(const void *state, const pca_pass_block *block)
{
    const pca_matrix *stack = state, columns = pca_get_columns(stack, block->first_row, block->rows);
    const pca_matrix product = {block->scratch, stack->rows, block->rows, PCA_ROTATION_BLOCK_COLS};
    pca_multiply_serial(stack + 1, &columns, PCA_TRANSPOSE, &product);
    pca_copy_matrix(&product, 1, &columns);
}

static pca_pass make_rotation_pass(int64_t row_count, int64_t d, const pca_matrix *operands)
{
    return (pca_pass){.rows = pca_pad_size(d),
                      .block_rows = PCA_ROTATION_BLOCK_COLS,
                      .scratch_bytes = row_count * PCA_ROTATION_BLOCK_COLS * (int64_t)sizeof(double),
                      .cycles_per_row = (double)row_count * (1 + pca_count_fma_cycles((double)row_count)),
                      .process_block = rotate_columns,
                      .state = operands};
}

/* Rotates `rows` to their principal directions, in descending order of variance under `metric`. Sets `*largest` to
 * the first variance, and `*resolved_count` to the number of directions that were separated from the rest. */
[[nodiscard]] static bool rotate_rows(pca_context *context, const pca_standardization *metric, const pca_matrix *rows,
                                      double *largest, int64_t *resolved_count)
{
    PCA_ARENA_SCOPE(context);
    pca_view x = pca_transpose_view(pca_make_matrix_view(rows));
    x.standardization = *metric;
    pca_matrix gram;
    pca_eigenpairs pairs;
    if (!pca_allocate_result_matrix(context, rows->rows, &gram) ||
        !context->engine->compute_scatter(context, &x, (pca_arithmetic){.type = PCA_COMPUTE_F64}, &gram) ||
        !pca_solve_whole_spectrum(context, &gram, rows->rows, &pairs))
        return false;
    *largest = pairs.values[0];
    int64_t count = 1;
    while (count < rows->rows && pairs.values[count] > RESOLVED_FRACTION * *largest) count++;
    *resolved_count = count;
    const pca_pass pass = make_rotation_pass(rows->rows, rows->cols, (const pca_matrix[]){*rows, pairs.vectors});
    return pca_run_pass(context, &pass, nullptr);
}

/* Rows that are too weak for one Gram matrix to resolve are rotated again by their own. */
[[nodiscard]] static bool truncate_factor(pca_context *context, pca_rank_criterion criterion, pca_summary *summary)
{
    PCA_ARENA_SCOPE(context);
    pca_record_path(PCA_PATH_STREAM_TRUNCATION);
    pca_matrix *stack = &summary->matrix;
    const int64_t kept_count = pca_count_factor_rows(summary->max_rank, summary->moments.sample_count);
    /* If every direction of the centered rows is kept, the rest must be rounding errors in every column, including
     * those that `criterion` ignores. So the metric is then the identity. */
    const bool is_lossless = kept_count == summary->moments.sample_count - 1;
    pca_standardization metric = {};
    if (!is_lossless && !allocate_metric(context, criterion, &summary->moments, &metric)) return false;
    double largest = 1;
    for (int64_t first = 0, count;
         first < kept_count && stack->rows > kept_count && largest > DBL_EPSILON * DBL_EPSILON; first += count) {
        const pca_matrix rows = pca_get_submatrix(stack, first, 0, stack->rows - first, stack->cols);
        if (!rotate_rows(context, &metric, &rows, &largest, &count)) return false;
        largest *= RESOLVED_FRACTION;
    }
    for (int64_t i = kept_count; i < stack->rows && !is_lossless; i++) {
        const double *row = pca_get_row(stack, i);
        for (int64_t j = 0; j < stack->cols; j++) summary->discarded[j] += row[j] * row[j];
    }
    /* A merged summary of a lower rank can leave too few rows. */
    for (int64_t i = stack->rows; i < kept_count; i++)
        memset(pca_get_row(stack, i), 0, (size_t)stack->cols * sizeof(double));
    stack->rows = kept_count;
    return true;
}

/* Merges `other` into summary->moments and rescales the factor. Its difference of means goes below `new_row_count` rows
 * that the caller must fill, and the factor grows by all of those. */
[[nodiscard]] static bool merge_moments(pca_context *context, pca_summary *summary, const pca_moments *other,
                                        int64_t new_row_count, pca_merge_coefficients *coefficients)
{
    pca_matrix *factor = &summary->matrix;
    const int64_t d = factor->cols;
    double *arrays = pca_allocate(context, 2 * d, sizeof *arrays);
    if (!arrays) return false;
    *coefficients = (pca_merge_coefficients){arrays, arrays + d, pca_get_row(factor, factor->rows + new_row_count)};
    pca_merge_moments(&summary->moments, other, coefficients);
    summary->moments.sample_count += other->sample_count;
    summary->moments.weight_sum += other->weight_sum;
    const double *scale = coefficients->self_scale;
    for (int64_t i = 0; i < factor->rows; i++)
        for (int64_t j = 0; j < d; j++) pca_get_row(factor, i)[j] *= scale[j];
    for (int64_t j = 0; j < d; j++) summary->discarded[j] *= scale[j] * scale[j];
    factor->rows += new_row_count + 1;
    return true;
}

bool pca_merge_low_rank(pca_context *context, pca_rank_criterion criterion, pca_summary *clone,
                        const pca_summary *other)
{
    if (other->moments.sample_count == 0) return true;
    if (clone->moments.sample_count == 0 &&
        other->matrix.rows == pca_count_factor_rows(clone->max_rank, other->moments.sample_count)) {
        pca_copy_low_rank(other, clone);
        return true;
    }
    PCA_ARENA_SCOPE(context);
    const int64_t first_row = clone->matrix.rows, d = clone->moments.d;
    pca_merge_coefficients coefficients;
    if (!merge_moments(context, clone, &other->moments, other->matrix.rows, &coefficients)) return false;
    const double *scale = coefficients.other_scale;
    for (int64_t i = 0; i < other->matrix.rows; i++)
        for (int64_t j = 0; j < d; j++)
            pca_get_row(&clone->matrix, first_row + i)[j] = pca_get_row(&other->matrix, i)[j] * scale[j];
    for (int64_t j = 0; j < d; j++) clone->discarded[j] += other->discarded[j] * scale[j] * scale[j];
    return truncate_factor(context, criterion, clone);
}

typedef struct batch_state {
    pca_rank_criterion criterion;
    pca_summary *summary;
} batch_state;

/* `buffer` lies directly below the factor, so its rows are standardized in place. It moves if the factor grows. */
static bool add_buffered_rows(pca_context *context, void *state, pca_row_buffer *buffer)
{
    PCA_ARENA_SCOPE(context);
    const batch_state *batch = state;
    pca_summary *summary = batch->summary;
    const int64_t d = summary->moments.d;
    double *arrays = pca_allocate(context, PCA_MOMENT_ARRAYS * d, sizeof *arrays);
    if (!arrays) return false;
    pca_moments moments = pca_make_moments(arrays, d);
    pca_view view;
    pca_merge_coefficients coefficients;
    if (!pca_open_buffer_view(context, buffer, &view) ||
        !context->engine->compute_moments(context, &view, PCA_COMPUTE_F64, &moments) ||
        !merge_moments(context, summary, &moments, buffer->matrix.rows, &coefficients))
        return false;
    double *inverse_scale = coefficients.other_scale;
    for (int64_t j = 0; j < d; j++)
        inverse_scale[j] =
            moments.std_dev[j] > 0 && summary->moments.std_dev[j] > 0 ? 1 / summary->moments.std_dev[j] : 0;
    for (int64_t i = 0; i < buffer->matrix.rows; i++) {
        double *restrict row = pca_get_row(&buffer->matrix, i);
        const double root = sqrt(buffer->weights[i]) / sqrt(summary->moments.weight_sum);
        for (int64_t j = 0; j < d; j++)
            row[j] = ((row[j] - moments.mean_hi[j]) - moments.mean_lo[j]) * root * inverse_scale[j];
    }
    if (!truncate_factor(context, batch->criterion, summary)) return false;
    buffer->matrix = pca_get_submatrix(&summary->matrix, summary->matrix.rows, 0, 0, d);
    return true;
}

/* Equal blocks avoid a last truncation for only a few rows. */
static int64_t select_block_rows(int64_t max_rank, int64_t row_count)
{
    return pca_balance_block_size(row_count, pca_count_truncation_rows(max_rank), 1);
}

bool pca_add_low_rank_batch(pca_context *context, pca_rank_criterion criterion, pca_summary *clone,
                            const pca_view *batch)
{
    if (batch->sample_count == 0) return true;
    PCA_ARENA_SCOPE(context);
    const int64_t capacity = select_block_rows(clone->max_rank, batch->sample_count);
    pca_row_buffer buffer = {pca_get_submatrix(&clone->matrix, clone->matrix.rows, 0, 0, clone->moments.d),
                             pca_allocate(context, capacity, sizeof(double)), capacity};
    batch_state state = {criterion, clone};
    return buffer.weights && pca_append_rows(context, batch, &buffer, add_buffered_rows, &state) &&
           add_buffered_rows(context, &state, &buffer);
}

double pca_estimate_low_rank_cycles(pca_context *context, const pca_summary *summary, int64_t row_count)
{
    const int64_t block_rows = select_block_rows(summary->max_rank, row_count);
    const pca_matrix stack = {nullptr, summary->max_rank + block_rows + 1, summary->matrix.cols,
                              summary->matrix.stride};
    const pca_view x = pca_transpose_view(pca_make_matrix_view(&stack));
    const pca_pass pass = make_rotation_pass(stack.rows, stack.cols, nullptr);
    const double cycles = context->engine->estimate_cost(context, &x, PCA_COMPUTE_SCATTER, PCA_COMPUTE_F64, 0).cycles +
                          context->engine->estimate_eigen_cost(context, stack.rows, stack.rows).cycles +
                          pca_estimate_pass_cost(context, &pass).cycles;
    return cycles * (double)pca_ceil_div(row_count, block_rows);
}
