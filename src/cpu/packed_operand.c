/* packed_operand.c: packs the V of a product XV for the kernels, and selects where X is centered. */
#include "cpu/packed_operand.h"

#include "cpu/sparse_product.h"

pca_view pca_make_operand_view(const pca_packed_operand *operand, int64_t inner_size, int64_t cols)
{
    pca_view view = pca_make_matrix_view(&(pca_matrix){operand->panels.data, inner_size, cols, operand->panels.width});
    view.packed = operand;
    return view;
}

bool pca_has_safe_scale(const pca_view *x)
{
    const double *inverse_scale = x->standardization.inverse_scale;
    for (int64_t j = 0; j < x->input.cols; j++)
        if (!(inverse_scale[j] > PCA_MIN_SAFE_SCALE && inverse_scale[j] < PCA_MAX_SAFE_SCALE)) return false;
    return true;
}

pca_centering pca_select_centering(const pca_view *x, bool prefers_deferral)
{
    const double max_norm = x->standardization.max_deferred_center_norm;
    if (!prefers_deferral || !(max_norm > 0) || !pca_has_safe_scale(x) ||
        !pca_is_path_enabled(PCA_PATH_DEFERRED_CENTERING))
        return PCA_CENTER_DURING_PACKING;
    double squared_norm = 0;
    for (int64_t j = 0; j < x->input.cols; j++)
        squared_norm += pow(x->standardization.center_hi[j] * x->standardization.inverse_scale[j], 2);
    return sqrt(squared_norm) <= max_norm ? PCA_CENTER_AFTER_PRODUCT : PCA_CENTER_DURING_PACKING;
}

int64_t pca_count_operand_bytes(pca_operand_format format, const pca_kernels *kernels, int64_t inner_size, int64_t cols)
{
    const int64_t interleave = pca_get_interleave_count(format, kernels);
    switch (format) {
    case PCA_OPERAND_SKINNY:
        return ((cols + 1) * pca_round_up(inner_size, kernels->lanes) + kernels->lanes) * kernels->element_size;
    case PCA_OPERAND_DENSE: return (inner_size + 1) * pca_get_matrix_stride(cols) * (int64_t)sizeof(double);
    default: return pca_count_panel_bytes(kernels, pca_ceil_div(inner_size, interleave) + 1, cols * interleave);
    }
}

/* Panels for `v` in `memory`. The bias row precedes their first row. */
static pca_panels make_operand_panels(void *memory, pca_operand_format format, const pca_kernels *kernels,
                                      const pca_view *v)
{
    const int64_t interleave = pca_get_interleave_count(format, kernels),
                  rows = pca_ceil_div(pca_count_rows(v), interleave);
    const pca_panels storage = pca_make_panels(memory, kernels, rows + 1, pca_count_cols(v) * interleave);
    return pca_slice_panels(&storage, kernels, 1, 0, rows, storage.cols);
}

static void pack_row(const pca_kernels *kernels, const double *values, int64_t length, const pca_panels *panels,
                     int64_t row)
{
    kernels->pack(&(pca_lines){values, PCA_F64, 1, length, length, .step = 1}, false, panels, row, 0);
}

/* The rows of `memory` are `center_hi`, each column of SV, and the biases. The biases cover whatever the kernel does
 * not subtract from X: the whole center, or the small remainder after `center_hi` is rounded to the kernel's type. */
[[nodiscard]] static bool pack_skinny(pca_context *context, const pca_view *v,
                                      const pca_standardization *standardization, const pca_kernels *kernels,
                                      void *memory, pca_packed_operand *operand)
{
    const pca_view transposed = pca_transpose_view(*v);
    pca_matrix columns;
    if (!pca_copy_to_matrix(context, &transposed, &columns)) return false;
    const pca_panels storage = {memory, columns.rows + 2, columns.cols,
                                .width = pca_round_up(columns.cols, kernels->lanes)};
    operand->panels = pca_slice_panels(&storage, kernels, 1, 0, storage.rows - 1, storage.cols);
    operand->center_hi = operand->centering == PCA_CENTER_DURING_PACKING ? memory : nullptr;
    pack_row(kernels, standardization->center_hi, columns.cols, &storage, 0);
    double biases[PCA_MAX_LANES] = {};
    for (int64_t i = 0; i < columns.rows; i++) {
        double *column = pca_get_row(&columns, i);
        for (int64_t j = 0; j < columns.cols; j++) {
            const double center = standardization->center_hi[j],
                         rounded = kernels->compute_type == PCA_COMPUTE_F64 ? center : (float)center;
            column[j] *= standardization->inverse_scale[j];
            biases[i] -= ((center - (operand->center_hi ? rounded : 0)) + standardization->center_lo[j]) * column[j];
        }
        pack_row(kernels, column, columns.cols, &operand->panels, i);
    }
    pack_row(kernels, biases, columns.rows, &operand->panels, columns.rows);
    return true;
}

[[nodiscard]] static bool pack_panels(pca_context *context, const pca_view *v,
                                      const pca_standardization *standardization, const pca_kernels *kernels,
                                      void *memory, pca_packed_operand *operand)
{
    const bool is_interleaved = operand->format == PCA_OPERAND_K_INTERLEAVED;
    const int64_t bytes = pca_count_operand_bytes(PCA_OPERAND_PANELS, kernels, pca_count_rows(v), pca_count_cols(v));
    void *buffer = is_interleaved ? pca_allocate_zeros(context, bytes / (int64_t)sizeof(double)) : memory;
    if (!buffer) return false;
    const pca_panels panels = make_operand_panels(buffer, PCA_OPERAND_PANELS, kernels, v);
    if (!pca_pack_whole_view(context, v, kernels, &panels)) return false;
    if (operand->centering == PCA_CENTER_AFTER_PRODUCT)
        kernels->compute_bias(&panels, standardization->center_hi, standardization->inverse_scale);
    operand->panels = make_operand_panels(memory, operand->format, kernels, v);
    if (is_interleaved) kernels->interleave_k(&panels, &operand->panels);
    return true;
}

[[nodiscard]] static bool pack_dense(pca_context *context, const pca_view *v,
                                     const pca_standardization *standardization, void *memory,
                                     pca_packed_operand *operand)
{
    const int64_t inner_size = pca_count_rows(v), cols = pca_count_cols(v);
    const pca_matrix centers = {pca_allocate(context, inner_size, sizeof(double)), inner_size, 1, 1};
    const pca_matrix matrix = {memory, inner_size + 1, cols, pca_get_matrix_stride(cols)};
    if (!centers.data) return false;
    for (int64_t j = 0; j < inner_size; j++)
        centers.data[j] = pca_is_densified(standardization, j) ? 0 : pca_get_scaled_center(standardization, j);
    operand->panels = pca_make_matrix_panels(&matrix);
    return pca_fill_dense_operand(context, &centers, v, &matrix);
}

bool pca_pack_operand(pca_context *context, const pca_view *v, const pca_standardization *standardization,
                      const pca_kernels *kernels, void *memory, pca_packed_operand *operand)
{
    PCA_ARENA_SCOPE(context);
    switch (operand->format) {
    case PCA_OPERAND_SKINNY: return pack_skinny(context, v, standardization, kernels, memory, operand);
    case PCA_OPERAND_DENSE: return pack_dense(context, v, standardization, memory, operand);
    default: return pack_panels(context, v, standardization, kernels, memory, operand);
    }
}
