/* observed.c: sums the observed elements of each column, and counts the missing ones of each row.
 *
 * The sums are taken about one of the column's elements, so that the mean of a constant column is exact. */
#include "missing/observed.h"

#include "base/parallel_reduce.h"
#include "cpu/pack_view.h"
#include "kernels/element_access.h"
#include "missing/detect.h"
#include "missing/filled_view.h"
#include "source/block_reader.h"
#include "source/moments.h"

constexpr int64_t SUM_ARRAYS = 3;

typedef struct scan_pass {
    double code;
    double weight_factor; /* a power of two that brings the sum of all weights below 1, so that no sum overflows */
    pca_observed_sums total;
    double *missing_counts;

    pca_view block; /* untransposed and unweighted */
    const double *weights;
    int64_t tile_cols;
} scan_pass;

static pca_observed_sums make_sums(double *memory, int64_t cols)
{
    return (pca_observed_sums){memory, memory + pca_pad_size(cols), memory + 2 * pca_pad_size(cols)};
}

static pca_observed_sums slice_sums(const pca_observed_sums *sums, int64_t col)
{
    return (pca_observed_sums){sums->shifts + col, sums->sums + col, sums->weights + col};
}

static void merge_column(const pca_observed_sums *total, int64_t col, double shift, double sum, double weight)
{
    if (weight == 0) return;
    if (total->weights[col] == 0) total->shifts[col] = shift;
    total->sums[col] += sum + (shift - total->shifts[col]) * weight;
    total->weights[col] += weight;
}

static void merge_sums(const pca_observed_sums *total, const pca_observed_sums *other, int64_t cols)
{
    for (int64_t j = 0; j < cols; j++) merge_column(total, j, other->shifts[j], other->sums[j], other->weights[j]);
}

static void merge_partitions(const void *state, double *destination, const double *source, void *)
{
    const int64_t cols = ((const scan_pass *)state)->block.input.cols;
    const pca_observed_sums total = make_sums(destination, cols), other = make_sums((double *)source, cols);
    merge_sums(&total, &other, cols);
}

/* A positive weight stays positive. */
static double get_weight(const scan_pass *pass, int64_t row)
{
    if (!pass->weights) return pass->weight_factor;
    return pass->weights[row] > 0 ? fmax(pass->weights[row] * pass->weight_factor, DBL_MIN) : 0;
}

static void scan_dense_rows(const void *state, const pca_pass_block *block)
{
    const scan_pass *pass = state;
    const pca_kernels *kernels = pca_get_kernels(PCA_COMPUTE_F64);
    const int64_t d = pass->block.input.cols, stride = pca_get_matrix_stride(pass->tile_cols);
    const pca_observed_sums sums = make_sums(block->accumulator, d);
    double weights[PCA_MAX_OBSERVED_ROWS];
    for (int64_t i = 0; i < block->rows; i++) weights[i] = get_weight(pass, block->first_row + i);
    for (int64_t col = 0; col < d; col += pass->tile_cols) {
        const pca_panels tile = {block->scratch, block->rows, pca_min(pass->tile_cols, d - col), .width = stride};
        const pca_observed_sums tile_sums = slice_sums(&sums, col);
        pca_pack_view(&pass->block, kernels, block->first_row, col, &tile);
        kernels->sum_observed(&(pca_weighted_rows){tile.data, weights, tile.rows, tile.cols, stride}, pass->code,
                              &tile_sums, pass->missing_counts + block->first_row);
    }
}

[[nodiscard]] static bool scan_dense_block(pca_context *context, scan_pass *state)
{
    const int64_t d = state->block.input.cols;
    const int64_t tile_rows = pca_is_row_major(&state->block)
                                  ? pca_clamp(PCA_FILL_TILE_ELEMENTS / d, PCA_MIN_TILE_ROWS, PCA_MAX_OBSERVED_ROWS)
                                  : PCA_MAX_OBSERVED_ROWS;
    state->tile_cols = pca_balance_block_size(d, PCA_FILL_TILE_ELEMENTS / tile_rows, PCA_PAD);
    const pca_pass pass = {
        .rows = state->block.input.rows,
        .block_rows = tile_rows,
        .accumulator_length = SUM_ARRAYS * pca_pad_size(d),
        .scratch_bytes = (int64_t)(pca_count_matrix_elements(tile_rows, state->tile_cols) * sizeof(double)),
        .cycles_per_row = (double)d * (pca_estimate_pack_cycles(&state->block) + PCA_FILL_ELEMENT_CYCLES),
        .merge_cycles = SUM_ARRAYS * (double)d,
        .process_block = scan_dense_rows,
        .merge = merge_partitions,
        .state = state};
    double *result = pca_allocate(context, pass.accumulator_length, sizeof *result);
    if (!result || !pca_run_pass(context, &pass, result)) return false;
    const pca_observed_sums sums = make_sums(result, d);
    merge_sums(&state->total, &sums, d);
    return true;
}

/* The implicit zeros have the weight that remains, so the sums are in extended precision. */
[[nodiscard]] static bool scan_sparse_block(pca_context *context, const scan_pass *pass)
{
    typedef struct column_sums {
        long double sum, missing_weight;
        int64_t missing_count;
    } column_sums;
    pca_view marked = pass->block;
    const bool has_duplicates = marked.pattern.is_non_canonical;
    if (has_duplicates && !pca_fill_view(context, &pass->block, pass->code, nullptr, &marked)) return false;
    const pca_input *x = &marked.input;
    column_sums *columns = pca_allocate(context, x->cols, sizeof *columns);
    if (!columns) return false;
    memset(columns, 0, (size_t)x->cols * sizeof *columns);
    for (int64_t line = 0; line < pca_get_major_size(x); line++)
        for (int64_t k = pca_get_line_start(x, line), end = pca_get_line_start(x, line + 1); k < end; k++) {
            const int64_t index = pca_get_index(x, k), row = x->format == PCA_CSR ? line : index;
            column_sums *column = &columns[x->format == PCA_CSR ? index : line];
            const double value = pca_get_value(x, k), weight = get_weight(pass, row);
            if (weight == 0) continue;
            if (isnan(value) || (value == pass->code && !has_duplicates)) {
                column->missing_weight += weight;
                column->missing_count++;
                pass->missing_counts[row]++;
            } else {
                column->sum += (long double)weight * value;
            }
        }
    long double weight_sum = 0;
    int64_t row_count = 0;
    for (int64_t i = 0; i < x->rows; i++) {
        weight_sum += get_weight(pass, i);
        row_count += get_weight(pass, i) > 0;
    }
    for (int64_t j = 0; j < x->cols; j++) {
        const long double weight = fmaxl(weight_sum - columns[j].missing_weight, LDBL_EPSILON * weight_sum);
        if (columns[j].missing_count < row_count)
            merge_column(&pass->total, j, (double)(columns[j].sum / weight), 0, (double)weight);
    }
    return pca_add_progress(context, 0, PCA_PACK_SPARSE_CYCLES * (double)x->stored);
}

/* A transposed `block` holds whole columns, from index `start` on. */
static bool scan_block(pca_context *context, const void *state, const pca_view *block, int64_t start)
{
    PCA_ARENA_SCOPE(context);
    scan_pass pass = *(const scan_pass *)state;
    pass.block = *block;
    pass.block.is_transposed = false;
    pass.block.input.weights = nullptr;
    pass.weights = block->input.weights;
    if (block->is_transposed)
        pass.total = slice_sums(&pass.total, start);
    else
        pass.missing_counts += start;
    return pca_is_sparse(block) ? scan_sparse_block(context, &pass) : scan_dense_block(context, &pass);
}

bool pca_scan_observed(pca_context *context, const pca_view *x, double code, pca_observed *observed)
{
    const int64_t n = x->input.rows, d = x->input.cols;
    double *memory = pca_allocate_zeros(context, SUM_ARRAYS * pca_pad_size(d) + n);
    if (!memory) return false;
    const scan_pass pass = {code, 0.5 / pca_floor_power_of_two(x->weight_sum), make_sums(memory, d),
                            .missing_counts = memory + SUM_ARRAYS * pca_pad_size(d)};
    const pca_view oriented = x->reader ? pca_orient_to_blocks(x) : *x;
    if (x->reader ? !pca_for_each_block(context, &oriented, (double)pca_count_cols(&oriented), scan_block, &pass)
                  : !scan_block(context, &pass, x, 0))
        return false;
    *observed = (pca_observed){pass.total.shifts, pass.total.weights, .missing_counts = pass.missing_counts};
    for (int64_t j = 0; j < d; j++) {
        if (pass.total.weights[j] > 0) observed->means[j] += pass.total.sums[j] / pass.total.weights[j];
        observed->weight_sums[j] /= pass.weight_factor;
    }
    for (int64_t i = 0; i < n; i++) {
        const int64_t count = (int64_t)pass.missing_counts[i];
        observed->empty_row_count += count == d;
        if (count == d) continue;
        observed->max_missing_count = pca_max(observed->max_missing_count, count);
        observed->missing_count += (double)count;
    }
    return true;
}

bool pca_check_observed(pca_context *context, const pca_view *x, const pca_observed *observed)
{
    for (int64_t j = 0; j < x->input.cols; j++)
        if (!isfinite(observed->means[j]))
            return pca_check_all_elements(context, x, (pca_element_rule){NAN, .allows_nan = true}) &&
                   pca_report_range_error(context, x, j);
    for (int64_t j = 0; j < x->input.cols; j++)
        if (!(observed->weight_sums[j] > 0))
            return PCA_FAIL_AT(context, PCA_ERR_SHAPE, -1, j,
                               "column %" PRId64 " of %s has no observed element%s: remove the column", j, x->name,
                               x->input.weights ? " of positive weight" : "");
    return true;
}

bool pca_exclude_empty_rows(pca_context *context, const pca_observed *observed, pca_view *x)
{
    if (observed->empty_row_count == 0) return true;
    double *weights = observed->missing_counts;
    for (int64_t i = 0; i < x->input.rows; i++)
        weights[i] = observed->missing_counts[i] == (double)x->input.cols ? 0
                     : x->input.weights                                   ? x->input.weights[i]
                                                                          : 1;
    return pca_set_weights(context, weights, x);
}
