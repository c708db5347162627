/* skinny_gemm.h: writes XV to an output, where V has fewer columns than a vector has lanes. */
#pragma once

#include "cpu/packed_operand.h"

/* Whether this is faster than the GEMM microkernel for an `inner_size` x `cols` V. */
bool pca_prefers_skinny_gemm(const pca_kernels *kernels, int64_t inner_size, int64_t cols);

/* `x` is dense, unweighted and not transposed, and its standardization is packed into `v`. `output` has the element
 * type of `kernels`. Sets `*is_finite` if every result is finite. */
[[nodiscard]] bool pca_run_skinny_gemm(pca_context *context, const pca_view *x, const pca_packed_operand *v,
                                       const pca_kernels *kernels, const pca_output *output, bool *is_finite);
