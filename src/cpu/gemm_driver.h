/* gemm_driver.h: computes XV for a view X and a matrix V, and passes it to an epilogue one block of rows at a time.
 *
 * Transforms, inverses, diagnostics, Krylov passes and the components of wide data differ only in their epilogues. */
#pragma once

#include "base/parallel_reduce.h"
#include "base/tuning.h"
#include "cpu/packed_operand.h"

/* The maximum rows in a block, unless X is sparse and column-major. */
constexpr int64_t PCA_MAX_GEMM_BLOCK_ROWS = PCA_MAX_INNER_SIZE;

/* The maximum row size of X for a k-interleaved V, which needs whole rows in one packed block. */
constexpr int64_t PCA_MAX_INTERLEAVED_ROW_BYTES = PCA_GEMM_LARGE_BLOCK_BYTES / PCA_GEMM_MIN_PACKED_ROWS;

/* The maximum f32 columns in a packed block for an epilogue's `multiply`, which may sum them all in f32. */
constexpr int64_t PCA_MAX_EPILOGUE_INNER_SIZE = 2048;

typedef struct pca_gemm_plan pca_gemm_plan;

typedef struct pca_gemm_block {
    const pca_gemm_plan *plan;
    const pca_kernels *kernels;
    int64_t row, col, inner_size; /* the first element of `scores` in XV, and the columns of X */
    pca_matrix scores;            /* padded; the epilogue may overwrite it */
    double *accumulator;          /* as in pca_pass_block */
    void *scratch;                /* the epilogue's `scratch_bytes` */

    pca_panels packed; /* the block's rows of X from column `packed_col`; see pca_pack_block() */
    int64_t packed_col;
    bool is_packed_transposed;
    pca_centering centering;     /* of `packed`; `scores` is always centered */
    pca_prefetch_range prefetch; /* the next block of X, for one multiplication of `packed` to prefetch */
} pca_gemm_block;

typedef struct pca_epilogue {
    /* Set one of these two. `multiply` replaces the driver's product of `packed` with its slice `v`; X must be dense.
     */
    void (*process_block)(const void *state, pca_gemm_block *block);
    void (*multiply)(const void *state, const pca_gemm_block *block, const pca_panels *v, int flags, bool is_last);
    void (*finalize)(const void *state, pca_centering centering); /* optional; runs once, after the reduction */
    const void *state;
    int64_t accumulator_length, scratch_bytes;
    double cycles, flops;  /* per row */
    bool needs_whole_rows; /* `scores` must have all columns of V */
    bool reads_data;       /* it multiplies `packed` too */
    bool modifies_data;    /* `packed` must be a centered, untransposed f64 copy; a sparse X must be row-major */
} pca_epilogue;

/* Sets block->packed to one cache-sized panel of the block's rows of X, from column `col`. Does nothing if it already
 * holds those, as it does after the product when whole rows fit in one panel. */
void pca_pack_block(pca_gemm_block *block, int64_t col);

/* Writes the sum of the epilogue's accumulators to `total`. A sparse `x` is always multiplied in f64. */
[[nodiscard]] bool pca_run_gemm(pca_context *context, const pca_view *x, const pca_view *v,
                                pca_compute_type compute_type, const pca_epilogue *epilogue, double *total);
pca_cost pca_estimate_gemm_cost(pca_context *context, const pca_view *x, int64_t cols, pca_compute_type compute_type,
                                const pca_epilogue *epilogue);
