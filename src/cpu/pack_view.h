/* pack_view.h: copies submatrices of a view into panels, applying its standardization and weights. */
#pragma once

#include "linalg/panels.h"
#include "source/view.h"

/* Whether the type and layout of `view` let `kernels` read its rows in place. Ignores its standardization. */
bool pca_can_skip_packing(const pca_view *view, const pca_kernels *kernels);

/* Writes 3 * d elements to `f32_arrays` and returns it, or returns NULL if a value is outside the safe f32 range. */
const float *pca_convert_standardization_to_f32(const pca_standardization *standardization, int64_t d,
                                                float *f32_arrays);

/* Allocates view->standardization.f32_arrays if `kernels` pack f32 and can standardize the view in that type. The count
 * is of f64 elements. */
[[nodiscard]] bool pca_add_f32_standardization(pca_context *context, const pca_kernels *kernels, pca_view *view);
double pca_count_f32_standardization_elements(const pca_view *view, pca_compute_type compute_type);

/* Returns `rows` whole rows of a dense, untransposed view, without its standardization. */
pca_lines pca_get_lines(const pca_view *view, int64_t row, int64_t rows, bool are_features);

/* Fills `panels` with the submatrix that starts at (row, col). A sparse `view` must be row-major, and packs as f64. */
void pca_pack_view(const pca_view *view, const pca_kernels *kernels, int64_t row, int64_t col,
                   const pca_panels *panels);

/* pca_pack_view() for a dense view. Unless `column_sums` is NULL, also adds the submatrix to it, in f64 if the view has
 * no f32_arrays. That requires at most PCA_MAX_INNER_SIZE samples and, for a transposed view, one f64 panel. */
void pca_pack_and_sum_columns(const pca_view *view, const pca_kernels *kernels, int64_t row, int64_t col,
                              const pca_panels *panels, const pca_column_sums *column_sums);

/* Returns the addresses of a submatrix, clipped to `view`. The range is empty for a sparse or small view. */
pca_prefetch_range pca_get_prefetch_range(const pca_view *view, int64_t row, int64_t col, int64_t rows, int64_t cols);

/* Cycles per element to read a dense view, and to read and pack any view. */
double pca_estimate_read_cycles(const pca_view *view);
double pca_estimate_pack_cycles(const pca_view *view);

/* Describes panels of the microkernel's width in `memory`, which holds pca_count_panel_bytes(). */
pca_panels pca_make_panels(void *memory, const pca_kernels *kernels, int64_t rows, int64_t cols);
int64_t pca_count_panel_bytes(const pca_kernels *kernels, int64_t rows, int64_t cols);

/* Returns the width of a single panel of `cols` columns. Never a multiple of 1 KiB, to avoid cache set conflicts. */
static inline int64_t pca_get_panel_width(const pca_kernels *kernels, int64_t cols)
{
    const int64_t line_elements = PCA_CACHE_LINE / kernels->element_size, width = pca_round_up(cols, line_elements);
    return width * kernels->element_size % PCA_KIB == 0 ? width + line_elements : width;
}

/* `col` must be a multiple of panels->width. */
static inline pca_panels pca_slice_panels(const pca_panels *panels, const pca_kernels *kernels, int64_t row,
                                          int64_t col, int64_t rows, int64_t cols)
{
    const int64_t offset = (col / panels->width * panels->stride + row * panels->width) * kernels->element_size;
    return (pca_panels){(char *)panels->data + offset, rows, cols, panels->width, .stride = panels->stride};
}

/* These pack all of an unweighted view, in parallel: into existing panels, into new panels, and into a new matrix. */
[[nodiscard]] bool pca_pack_whole_view(pca_context *context, const pca_view *view, const pca_kernels *kernels,
                                       const pca_panels *panels);
[[nodiscard]] bool pca_copy_to_panels(pca_context *context, const pca_view *view, const pca_kernels *kernels,
                                      pca_panels *panels);
[[nodiscard]] bool pca_copy_to_matrix(pca_context *context, const pca_view *view, pca_matrix *matrix);

/* Fills the rows of the padded `sample` with evenly spaced rows of the dense `view`. */
[[nodiscard]] bool pca_sample_rows(pca_context *context, const pca_view *view, const pca_matrix *sample);
