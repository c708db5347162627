/* packed_components.c: packs a model's components in the operand format that makes a transform fastest. */
#include "model/packed_components.h"

#include "cpu/gemm_driver.h"
#include "cpu/skinny_gemm.h"

static int64_t count_standardization_bytes(const pca_kernels *kernels, int64_t d)
{
    return kernels->compute_type == PCA_COMPUTE_F64 ? 0 : pca_round_up(3 * d * kernels->element_size, PCA_CACHE_LINE);
}

/* The skinny kernel is faster than reshaping if k = 1, or if d is much larger than k. */
static int64_t select_rows_per_vector(const pca_kernels *kernels, int64_t d, int64_t k)
{
    return k >= 2 && d < PCA_RESHAPED_TRANSFORM_WIDTH_RATIO * k ? pca_max(kernels->lanes / k, 1) : 1;
}

static int64_t count_reshaped_bytes(const pca_kernels *kernels, int64_t d, int64_t k)
{
    const int64_t copy_count = select_rows_per_vector(kernels, d, k);
    return copy_count > 1 ? pca_count_operand_bytes(PCA_OPERAND_PANELS, kernels, copy_count * d, copy_count * k) : 0;
}

/* The memory holds the f32 standardization, `reshaped` and `v`, in that order. */
static int64_t count_packed_bytes(const pca_kernels *kernels, pca_operand_format format, int64_t d, int64_t k)
{
    return count_standardization_bytes(kernels, d) + count_reshaped_bytes(kernels, d, k) +
           pca_count_operand_bytes(format, kernels, d, k);
}

/* Interleaving leaves fewer lanes empty, but each tile then needs a horizontal sum. */
static double estimate_row_cycles(const pca_kernels *kernels, pca_operand_format format, int64_t d, int64_t k)
{
    const bool is_interleaved = format == PCA_OPERAND_K_INTERLEAVED;
    const int64_t interleave = pca_get_interleave_count(format, kernels);
    const double fma_cycles = (double)pca_ceil_div(k * interleave, kernels->lanes) *
                              (is_interleaved ? PCA_INTERLEAVED_FMA_CYCLES : PCA_MICROKERNEL_FMA_CYCLES);
    const double tile_cycles = (double)pca_ceil_div(k * interleave, kernels->nr) *
                               (is_interleaved ? PCA_INTERLEAVED_TILE_CYCLES : PCA_MICROKERNEL_TILE_CYCLES);
    return (double)pca_ceil_div(d, interleave) * (fma_cycles + PCA_MICROKERNEL_BROADCAST_CYCLES) + tile_cycles;
}

static bool prefers_interleaving(const pca_kernels *kernels, int64_t d, int64_t k)
{
    const int64_t row_bytes = d * kernels->element_size;
    return kernels->lanes * kernels->element_size > PCA_INTERLEAVE_BYTES && row_bytes >= PCA_INTERLEAVE_BYTES &&
           row_bytes <= PCA_MAX_INTERLEAVED_ROW_BYTES &&
           estimate_row_cycles(kernels, PCA_OPERAND_K_INTERLEAVED, d, k) <
               estimate_row_cycles(kernels, PCA_OPERAND_PANELS, d, k) &&
           pca_is_path_enabled(PCA_PATH_K_INTERLEAVED);
}

/* To center X before the product, the microkernel needs a packed copy, but the skinny kernel does not. */
static pca_operand_format select_format(const pca_projection *projection, pca_centering centering)
{
    const pca_kernels *kernels = projection->kernels;
    const int64_t d = projection->components.cols, k = projection->components.rows;
    const bool is_interleaved = projection->io_order == PCA_IO_ROW_MAJOR && prefers_interleaving(kernels, d, k);
    const pca_operand_format format = is_interleaved ? PCA_OPERAND_K_INTERLEAVED : PCA_OPERAND_PANELS;
    const bool fills_vectors = is_interleaved && k * pca_get_interleave_count(format, kernels) > kernels->lanes;
    if (projection->io_order != PCA_IO_MIXED_TYPE && pca_prefers_skinny_gemm(kernels, d, k) &&
        (centering == PCA_CENTER_AFTER_PRODUCT ? !fills_vectors : pca_has_safe_scale(projection->x)))
        return PCA_OPERAND_SKINNY;
    return format;
}

int64_t pca_plan_packed_components(const pca_projection *projection, pca_packed_components *packed)
{
    const int64_t d = projection->components.cols, k = projection->components.rows;
    *packed = (pca_packed_components){projection->kernels, .v = {.format = PCA_OPERAND_DENSE}, .rows_per_vector = 1};
    if (projection->io_order != PCA_IO_SPARSE) {
        packed->v.centering = pca_select_centering(projection->x, projection->io_order != PCA_IO_COLUMN_MAJOR);
        packed->v.format = select_format(projection, packed->v.centering);
        if (packed->v.centering == PCA_CENTER_AFTER_PRODUCT && projection->io_order == PCA_IO_ROW_MAJOR)
            packed->rows_per_vector = select_rows_per_vector(packed->kernels, d, k);
    }
    return count_packed_bytes(packed->kernels, packed->v.format, d, k);
}

int64_t pca_count_max_packed_bytes(int64_t d, int64_t k, int64_t max_bytes)
{
    int64_t largest = 0;
    for (pca_compute_type compute_type = PCA_COMPUTE_F32; compute_type <= PCA_COMPUTE_F64; compute_type++)
        for (pca_operand_format format = PCA_OPERAND_PANELS; format <= PCA_OPERAND_DENSE; format++) {
            const int64_t bytes = count_packed_bytes(pca_get_kernels(compute_type), format, d, k);
            if (bytes <= max_bytes) largest = pca_max(largest, bytes);
        }
    return largest;
}

[[nodiscard]] static bool pack_reshaped(pca_context *context, const pca_view *v,
                                        const pca_standardization *standardization, char *memory,
                                        pca_packed_components *packed)
{
    const int64_t d = pca_count_rows(v), k = pca_count_cols(v), copy_count = packed->rows_per_vector;
    pca_matrix v_matrix, block_diagonal;
    pca_standardization repeated;
    if (!pca_copy_to_matrix(context, v, &v_matrix) ||
        !pca_allocate_matrix(context, copy_count * d, copy_count * k, &block_diagonal) ||
        !pca_repeat_standardization(context, standardization, d, copy_count, &repeated))
        return false;
    for (int64_t i = 0; i < copy_count; i++) {
        const pca_matrix block = pca_get_submatrix(&block_diagonal, i * d, i * k, d, k);
        pca_copy_matrix(&v_matrix, 1, &block);
    }
    const pca_view operand = pca_make_matrix_view(&block_diagonal);
    packed->reshaped.centering = packed->v.centering;
    return pca_pack_operand(context, &operand, &repeated, packed->kernels, memory, &packed->reshaped);
}

[[nodiscard]] static bool apply_weights(pca_context *context, const pca_projection *projection, pca_matrix *weighted)
{
    const pca_matrix *components = &projection->components;
    *weighted = *components;
    if (!projection->weights) return true;
    if (!pca_allocate_uninitialized_matrix(context, components->rows, components->cols, weighted)) return false;
    for (int64_t i = 0; i < components->rows; i++) {
        const pca_matrix source = pca_get_submatrix(components, i, 0, 1, components->cols),
                         destination = pca_get_submatrix(weighted, i, 0, 1, components->cols);
        pca_copy_matrix(&source, projection->weights[i], &destination);
    }
    return true;
}

bool pca_pack_components(pca_context *context, const pca_projection *projection, char *memory,
                         pca_packed_components *packed)
{
    PCA_ARENA_SCOPE(context);
    const pca_kernels *kernels = packed->kernels;
    const pca_standardization *standardization = &projection->x->standardization;
    pca_matrix weighted;
    if (!apply_weights(context, projection, &weighted)) return false;
    const pca_view v = pca_transpose_view(pca_make_matrix_view(&weighted));
    const int64_t d = weighted.cols, k = weighted.rows;
    if (kernels->compute_type != PCA_COMPUTE_F64)
        packed->f32_standardization = pca_convert_standardization_to_f32(standardization, d, (float *)(void *)memory);
    memory += count_standardization_bytes(kernels, d);
    if (packed->rows_per_vector > 1 && !pack_reshaped(context, &v, standardization, memory, packed)) return false;
    memory += count_reshaped_bytes(kernels, d, k);
    return pca_pack_operand(context, &v, standardization, kernels, memory, &packed->v);
}
