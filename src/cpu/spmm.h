/* spmm.h: XV for a sparse view X, one block of rows at a time. */
#pragma once

#include "cpu/sparse_iterator.h"

typedef enum pca_spmm_variant : uint8_t {
    PCA_SPMM_GATHER,            /* row-major X: the entries of each row gather from V */
    PCA_SPMM_GATHER_DIRECT,     /* the same, from the stored elements in place */
    PCA_SPMM_SCATTER_BY_BLOCKS, /* sorted, unweighted CSC: each column scatters its entries that are in the block */
    PCA_SPMM_SCATTER_DIRECT,    /* the same input, but pca_open_spmm() computes all of XV */
    PCA_SPMM_SCATTER            /* any column-major X; pca_open_spmm() computes all of XV */
} pca_spmm_variant;

typedef struct pca_spmm {
    pca_spmm_variant variant;
    pca_pass pass;
    pca_sparse_iterator iterator;
    int64_t cols;       /* of V */
    pca_matrix operand; /* see pca_fill_dense_operand() */
    pca_matrix product; /* XV, in the variants that compute all of it */
} pca_spmm;

/* Returns a plan from sizes only, for cost estimates. */
pca_spmm pca_plan_spmm(const pca_view *view, int64_t cols);
[[nodiscard]] bool pca_open_spmm(pca_context *context, const pca_view *view, const pca_view *v, pca_spmm *spmm);

/* Adds an upper bound on the cost of pca_open_spmm() to `pass_cost`. */
pca_cost pca_estimate_spmm_cost(pca_context *context, const pca_spmm *spmm, pca_cost pass_cost);

/* Fills `product` with the rows of XV from `first_row` on, or points it to them. `scratch` is that of the pass. */
void pca_get_spmm_rows(const pca_spmm *spmm, int64_t first_row, pca_matrix *product, void *scratch);
