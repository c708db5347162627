/* packed_components.h: packs a model's components in the operand format that makes a transform fastest. */
#pragma once

#include "cpu/gemm_output.h"
#include "cpu/packed_operand.h"

/* The product of the standardized `x` with V = `components`' diag(`weights`). */
typedef struct pca_projection {
    const pca_view *x;
    pca_matrix components; /* k x d */
    const double *weights; /* k, or nullptr for ones */
    const pca_kernels *kernels;
    pca_io_order io_order;
} pca_projection;

typedef struct pca_packed_components {
    const pca_kernels *kernels;
    const float *f32_standardization; /* the `f32_arrays` of X; nullptr in f64, or if f32 cannot represent them */
    pca_packed_operand v;

    /* Short contiguous rows are read `rows_per_vector` at a time, as one long row. `reshaped` is block diagonal with
     * that many copies of V, so that it fills the microkernel's vectors. */
    int64_t rows_per_vector; /* 1 if `reshaped` is unused */
    pca_packed_operand reshaped;
} pca_packed_components;

/* Selects the formats in `packed`, and returns the size of the cache-line-aligned `memory` that packing needs. */
int64_t pca_plan_packed_components(const pca_projection *projection, pca_packed_components *packed);
[[nodiscard]] bool pca_pack_components(pca_context *context, const pca_projection *projection, char *memory,
                                       pca_packed_components *packed);

/* The largest such size, over all compute types and formats, that is at most `max_bytes`. */
int64_t pca_count_max_packed_bytes(int64_t d, int64_t k, int64_t max_bytes);
