/* kernel_symbols.h: names and declares the kernels of one ISA (PCA_TARGET) and compute type (PCA_BITS). */
#pragma once

#include "kernels/kernels.h"

#define CONCATENATE(name, target, bits) pca_##name##_##target##_##bits
#define SYMBOL(name, target, bits) CONCATENATE(name, target, bits)
#define KERNEL(name) SYMBOL(name, PCA_TARGET, PCA_BITS)

/* The members of pca_kernels that both f32 and f64 have, besides `pack`, `sum_columns` and `multiply`. */
// clang-format off
#define FLOAT_KERNELS(X) \
    X(multiply_to_output) X(convert) X(multiply_skinny) X(compute_bias) X(interleave_k) X(spmm_gather) X(spmm_scatter) \
    X(replace_missing)
/* Those that only f64 has. */
#define F64_KERNELS(X) \
    X(unpack) X(sum_rows) X(finalize_moments) X(tpqrt) X(trsm) X(syr2_symv) X(bisect) X(apply_inverse_iteration) \
    X(compute_residuals) X(copy) X(dot) X(axpy) X(find_min_max) X(compute_weight_stats) X(compute_sqrt_weights) \
    X(load_entries) X(validate_indices) X(spmm_scatter_direct) X(spmm_gather_direct) \
    X(mask_missing) X(reflect) X(reflect_rows) X(sum_observed) X(gather_rows) X(scatter_rows) X(solve_spd_batch) \
    X(sum_prediction_errors)
// clang-format on

pca_pack_fn KERNEL(pack);
pca_sum_columns_fn KERNEL(sum_columns);
pca_multiply_fn KERNEL(multiply);
pca_quantize_fn KERNEL(quantize);
pca_narrow_fn KERNEL(narrow);
#define DECLARE_KERNEL(name) typeof(*(pca_kernels){}.name) KERNEL(name);
FLOAT_KERNELS(DECLARE_KERNEL)
F64_KERNELS(DECLARE_KERNEL)
