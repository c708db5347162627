/* gemm_output.c: writes XV to an output, directly from the microkernel if possible, or else through a block of f64. */
#include "cpu/gemm_output.h"

#include "cpu/gemm_driver.h"

/* A direct store sums the products of the packed blocks in the compute type, so their number is limited. */
static constexpr int64_t MAX_DIRECT_INNER_SIZE = 16 * PCA_MAX_EPILOGUE_INNER_SIZE;

/* OUTPUT_DIRECT_TRANSPOSED computes V'X', whose rows are the columns of a column-major output. */
typedef enum output_variant : uint8_t { OUTPUT_UNPACK, OUTPUT_DIRECT, OUTPUT_DIRECT_TRANSPOSED } output_variant;

typedef struct output_writer {
    output_variant variant;
    const pca_output_affine *affine;
    const pca_output *output;
    const char *scale, *center_lo, *center_hi; /* `affine` in the compute type, for OUTPUT_DIRECT; or nullptr */
    atomic_bool *is_finite;
} output_writer;

/* The type that the microkernel would store for `output`. */
static int32_t get_direct_type(const pca_output *output)
{
    return pca_is_staged_type(output->type) && pca_is_path_enabled(PCA_PATH_STAGED_OUTPUT) ? PCA_F32 : output->type;
}

pca_output pca_stage_output(const pca_output *output, bool is_column_major, void *buffer)
{
    pca_record_path(PCA_PATH_STAGED_OUTPUT);
    return (is_column_major ? pca_output_col_major : pca_output_row_major)(buffer, PCA_F32, output->rows, output->cols);
}

static pca_output slice_block_output(const output_writer *writer, const pca_gemm_block *block)
{
    return pca_slice_output(writer->output, block->row, block->col, block->scores.rows, block->scores.cols);
}

static void unpack_block(const void *state, pca_gemm_block *block)
{
    const output_writer *writer = state;
    pca_output_affine affine = *writer->affine;
    if (affine.scale) affine.scale += block->col;
    if (affine.center_lo) affine.center_lo += block->col;
    if (affine.center_hi) affine.center_hi += block->col;
    const pca_output slice = slice_block_output(writer, block);
    if (!pca_get_kernels(PCA_COMPUTE_F64)->unpack(block->scores.data, block->scores.stride, &affine, &slice))
        *writer->is_finite = false;
}

static void store_product(const void *state, const pca_gemm_block *block, const pca_panels *v, int flags, bool is_last)
{
    const output_writer *writer = state;
    const bool is_transposed = writer->variant == OUTPUT_DIRECT_TRANSPOSED;
    const pca_output slice = slice_block_output(writer, block);
    const int64_t offset = block->col * block->kernels->element_size;
    const bool is_staged = pca_is_staged_type(slice.type);
    const pca_output direct = is_staged ? pca_stage_output(&slice, is_transposed, block->scores.data) : slice;
    pca_output_tile tile = {direct.values, .stride = is_transposed ? direct.col_stride : direct.row_stride};
    if (writer->scale && is_last)
        tile = (pca_output_tile){tile.values, tile.stride, writer->scale + offset, writer->center_lo + offset,
                                 writer->center_hi + offset};
    const pca_panels *left = is_transposed ? v : &block->packed, *right = is_transposed ? &block->packed : v;
    if (!block->kernels->multiply_to_output(left, right, flags, &tile, &block->prefetch)) *writer->is_finite = false;
    if (is_staged && is_last && !block->kernels->narrow(direct.values, is_transposed, &slice))
        *writer->is_finite = false;
}

[[nodiscard]] static bool convert_affine(pca_context *context, output_writer *writer)
{
    const pca_output_affine *affine = writer->affine;
    if (!affine->scale && !affine->center_hi) return true;
    const int64_t length = pca_round_up(writer->output->cols, PCA_MAX_LANES);
    void *arrays = pca_allocate_zeros(context, 3 * length);
    if (!arrays) return false;
    for (int64_t j = 0; j < writer->output->cols; j++) {
        const double scale = affine->scale ? affine->scale[j] : 1,
                     center_lo = affine->center_hi ? affine->center_lo[j] : 0,
                     center_hi = affine->center_hi ? affine->center_hi[j] : 0;
        if (pca_is_exact_in_f32(writer->output->type)) {
            float *column = (float *)arrays + j;
            column[0] = (float)scale;
            column[2 * length] = (float)center_hi;
            column[length] = (float)((center_hi - column[2 * length]) + center_lo);
        } else {
            double *column = (double *)arrays + j;
            column[0] = scale;
            column[length] = center_lo;
            column[2 * length] = center_hi;
        }
    }
    const int64_t array_bytes = length * pca_get_element_size(get_direct_type(writer->output));
    writer->scale = arrays;
    writer->center_lo = writer->scale + array_bytes;
    writer->center_hi = writer->center_lo + array_bytes;
    return true;
}

static bool has_contiguous_rows(const pca_output *output)
{
    return output->col_stride == 1 || output->cols == 1;
}

pca_io_order pca_get_io_order(const pca_view *x, pca_compute_type compute_type, const pca_output *output)
{
    if (pca_is_sparse(x)) return PCA_IO_SPARSE;
    if (get_direct_type(output) != pca_get_packed_type(compute_type)) return PCA_IO_MIXED_TYPE;
    if (pca_is_row_major(x)) return has_contiguous_rows(output) ? PCA_IO_ROW_MAJOR : PCA_IO_MIXED_ORDER;
    return output->row_stride == 1 ? PCA_IO_COLUMN_MAJOR : PCA_IO_MIXED_ORDER;
}

static output_variant select_variant(const pca_view *x, pca_compute_type compute_type, const pca_output_affine *affine,
                                     const pca_output *output)
{
    const pca_io_order io_order = pca_get_io_order(x, compute_type, output);
    if (io_order > PCA_IO_MIXED_ORDER || pca_count_cols(x) > MAX_DIRECT_INNER_SIZE) return OUTPUT_UNPACK;
    if (io_order == PCA_IO_COLUMN_MAJOR && !affine->scale && !affine->center_hi) return OUTPUT_DIRECT_TRANSPOSED;
    if (affine->scale && pca_is_exact_in_f32(output->type))
        for (int64_t j = 0; j < output->cols; j++)
            if (affine->scale[j] != 0 && !isnormal((float)affine->scale[j])) return OUTPUT_UNPACK;
    return has_contiguous_rows(output) ? OUTPUT_DIRECT : OUTPUT_UNPACK;
}

static pca_epilogue make_epilogue(output_variant variant, int64_t cols, const output_writer *writer)
{
    if (variant != OUTPUT_UNPACK)
        return (pca_epilogue){
            .multiply = store_product, .state = writer, .cycles = PCA_DIRECT_STORE_CYCLES * (double)cols};
    const double cycles = PCA_UNPACK_ROW_CYCLES + PCA_UNPACK_CYCLES * (double)cols;
    return (pca_epilogue){.process_block = unpack_block, .state = writer, .cycles = cycles};
}

bool pca_project_to_output(pca_context *context, const pca_view *x, const pca_view *v, pca_compute_type compute_type,
                           const pca_output_affine *affine, const pca_output *output, bool *is_finite)
{
    PCA_ARENA_SCOPE(context);
    atomic_bool is_all_finite = true;
    output_writer writer = {select_variant(x, compute_type, affine, output), affine, output,
                            .is_finite = &is_all_finite};
    if (writer.variant == OUTPUT_DIRECT && !convert_affine(context, &writer)) return false;
    const pca_epilogue epilogue = make_epilogue(writer.variant, output->cols, &writer);
    if (!pca_run_gemm(context, x, v, compute_type, &epilogue, nullptr)) return false;
    *is_finite = is_all_finite;
    return true;
}

pca_cost pca_estimate_output_cost(pca_context *context, const pca_view *x, int64_t cols, pca_compute_type compute_type)
{
    const pca_epilogue epilogue = make_epilogue(OUTPUT_UNPACK, cols, nullptr);
    return pca_estimate_gemm_cost(context, x, cols, compute_type, &epilogue);
}
