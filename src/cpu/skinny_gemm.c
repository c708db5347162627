/* skinny_gemm.c: runs the skinny kernel on X in place or, if its type or strides do not match, on converted blocks. */
#include "cpu/skinny_gemm.h"

#include "base/parallel_reduce.h"
#include "base/tuning.h"
#include "cpu/gemm_output.h"

/* Bounds the rounding error: the kernel sums each lane of a row in its own precision. */
static constexpr int64_t MAX_INNER_SIZE = 8192;

typedef struct skinny_gemm {
    const pca_view *x;
    const pca_packed_operand *v;
    const pca_kernels *kernels;
    const pca_output *output;
    bool reads_columns, needs_conversion, needs_prefetch;
    int64_t staging_offset; /* in the scratch, after the converted block */
    atomic_bool *is_finite;
} skinny_gemm;

static double estimate_row_cycles(const pca_kernels *kernels, int64_t inner_size, int64_t cols)
{
    const int64_t padded_cols = cols < 3 ? cols : pca_round_up(cols, 4);
    const double vector_cycles = PCA_SKINNY_LOAD_CYCLES + PCA_SKINNY_FMA_CYCLES * (double)padded_cols;
    const double store_cycles =
        cols == padded_cols && cols <= 4 ? PCA_SKINNY_FAST_STORE_CYCLES : PCA_SKINNY_STORE_CYCLES;
    return (double)pca_ceil_div(inner_size, kernels->lanes) * vector_cycles + store_cycles * (double)padded_cols;
}

bool pca_prefers_skinny_gemm(const pca_kernels *kernels, int64_t inner_size, int64_t cols)
{
    const double gemm_cycles = PCA_NARROW_GEMM_ELEMENT_CYCLES * (double)inner_size + PCA_NARROW_GEMM_ROW_CYCLES;
    return cols < kernels->lanes && inner_size <= MAX_INNER_SIZE &&
           estimate_row_cycles(kernels, inner_size, cols) < gemm_cycles && pca_is_path_enabled(PCA_PATH_SKINNY_GEMM);
}

static void multiply_block(const void *state, const pca_pass_block *block)
{
    const skinny_gemm *gemm = state;
    pca_lines lines = pca_get_lines(gemm->x, block->first_row, block->rows, gemm->reads_columns);
    if (gemm->needs_conversion) gemm->kernels->convert(&lines, block->scratch);
    const pca_output slice = pca_slice_output(gemm->output, block->first_row, 0, block->rows, gemm->output->cols);
    pca_prefetch_range prefetch = {};
    if (gemm->needs_prefetch)
        prefetch = pca_get_prefetch_range(gemm->x, block->first_row + block->rows, 0, block->rows, gemm->x->input.cols);
    lines.center_hi = gemm->v->center_hi;
    const bool is_staged = pca_is_staged_type(slice.type), is_column_major = slice.row_stride == 1;
    const pca_output direct =
        is_staged ? pca_stage_output(&slice, is_column_major, (char *)block->scratch + gemm->staging_offset) : slice;
    if (!gemm->kernels->multiply_skinny(&lines, &gemm->v->panels, &direct, &prefetch) ||
        (is_staged && !gemm->kernels->narrow(direct.values, is_column_major, &slice)))
        *gemm->is_finite = false;
}

bool pca_run_skinny_gemm(pca_context *context, const pca_view *x, const pca_packed_operand *v,
                         const pca_kernels *kernels, const pca_output *output, bool *is_finite)
{
    pca_record_path(PCA_PATH_SKINNY_GEMM);
    const pca_input *input = &x->input;
    const int64_t row_bytes = input->cols * kernels->element_size;
    atomic_bool is_all_finite = true;
    skinny_gemm gemm = {x, v, kernels, output, .is_finite = &is_all_finite};
    /* Very short rows would leave most lanes empty. */
    gemm.reads_columns = !pca_is_row_major(x) || input->cols < kernels->lanes / (input->col_stride == 1 ? 4 : 1);
    gemm.needs_conversion = (gemm.reads_columns ? input->row_stride : input->col_stride) != 1 ||
                            input->type != pca_get_packed_type(kernels->compute_type);
    gemm.needs_prefetch = row_bytes <= PCA_SKINNY_MAX_PREFETCH_ROW_BYTES;

    const bool has_long_runs =
        gemm.reads_columns && (!gemm.needs_conversion || input->cols <= PCA_SKINNY_MAX_LONG_RUN_COLS);
    const int64_t row_multiple = has_long_runs ? PCA_SKINNY_COLUMN_RUN_BYTES / kernels->element_size : PCA_MAX_LANES;
    const int64_t block_rows = pca_round_up(pca_max(PCA_SKINNY_BLOCK_BYTES / row_bytes, 1), row_multiple);
    const double read_cycles = gemm.needs_conversion ? pca_estimate_pack_cycles(x)
                                                     : (double)kernels->element_size / PCA_SKINNY_READ_BYTES_PER_CYCLE;
    const int64_t max_rows = pca_min(block_rows, input->rows);
    gemm.staging_offset = gemm.needs_conversion ? max_rows * row_bytes : 0;
    const int64_t staging_bytes =
        pca_is_staged_type(output->type) ? max_rows * output->cols * kernels->element_size : 0;
    const pca_pass pass = {.rows = input->rows,
                           .block_rows = block_rows,
                           .scratch_bytes = gemm.staging_offset + staging_bytes,
                           .cycles_per_row = estimate_row_cycles(kernels, input->cols, output->cols) +
                                             (double)input->cols * read_cycles,
                           .process_block = multiply_block,
                           .state = &gemm};
    if (!pca_run_pass(context, &pass, nullptr)) return false;
    *is_finite = is_all_finite;
    return true;
}
