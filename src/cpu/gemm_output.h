/* gemm_output.h: writes XV, for a view X and a matrix V, to an output of any type and strides. */
#pragma once

#include "cpu/pack_view.h"

/* The storage order of X and the output together, which determines the kernels that apply. */
typedef enum pca_io_order : uint8_t {
    PCA_IO_ROW_MAJOR,
    PCA_IO_COLUMN_MAJOR,
    PCA_IO_MIXED_ORDER, /* the orders differ, or the output has no unit stride */
    PCA_IO_MIXED_TYPE,  /* the output's type is not the compute type, nor staged in it */
    PCA_IO_SPARSE       /* X is sparse */
} pca_io_order;

pca_io_order pca_get_io_order(const pca_view *x, pca_compute_type compute_type, const pca_output *output);

/* The kernels write an f16 or bf16 output of an f32 product to an f32 buffer, and then `narrow` rounds that. */
static inline bool pca_is_staged_type(int32_t output_type)
{
    return pca_get_element_size(output_type) < (int64_t)sizeof(float);
}

/* Returns the f32 matrix in `buffer` that stands in for `output`. */
pca_output pca_stage_output(const pca_output *output, bool is_column_major, void *buffer);

/* Applies `affine` to XV, and sets `*is_finite` if every result is finite. A packed `v` may be k-interleaved only with
 * PCA_IO_ROW_MAJOR, and must not use PCA_CENTER_AFTER_PRODUCT with PCA_IO_COLUMN_MAJOR. */
[[nodiscard]] bool pca_project_to_output(pca_context *context, const pca_view *x, const pca_view *v,
                                         pca_compute_type compute_type, const pca_output_affine *affine,
                                         const pca_output *output, bool *is_finite);

/* The output is not known, so this assumes the slowest way of writing it. */
pca_cost pca_estimate_output_cost(pca_context *context, const pca_view *x, int64_t cols, pca_compute_type compute_type);
