/* lanczos.h: the largest eigenpairs of a symmetric linear operator. */
#pragma once

#include "linalg/eigenpairs.h"

typedef struct pca_operator {
    int64_t order;
    int64_t block_width; /* the number of vectors in a block at which `apply` is most efficient */
    pca_cost cost;       /* of `apply` on one such block */
    bool (*apply)(pca_context *context, const void *state, const pca_matrix *block, const pca_matrix *product);
    const void *state;
} pca_operator;

/* The smallest block width that fills a SIMD vector and still detects a repeated eigenvalue. */
int64_t pca_get_min_block_width(pca_compute_type compute_type);

/* Ritz pair i < `count` has converged once its residual norm is at most relative * value[i] + absolute * value[0]. In a
 * cluster, the relative term is tightened until the residual norm also excludes a larger eigenvalue. */
typedef struct pca_stopping_criteria {
    int64_t eigenpair_count;
    double relative, absolute;
    double budget;          /* the cycles that another solver would take, or INFINITY */
    double undeflated_norm; /* if positive, `absolute` multiplies the geometric mean of this and value[0] */
    bool is_f32;            /* the operator's rounding errors may prevent it from resolving a cluster */
} pca_stopping_criteria;

typedef enum pca_lanczos_status : uint8_t {
    PCA_LANCZOS_RUNNING,
    PCA_LANCZOS_NEEDS_WIDER_BLOCK,
    /* pca_run_lanczos() ends with one of these. */
    PCA_LANCZOS_CONVERGED,
    PCA_LANCZOS_NEEDS_F64,
    PCA_LANCZOS_BUDGET_EXCEEDED
} pca_lanczos_status;

/* Allocates `pairs`. Any `*status` but PCA_LANCZOS_CONVERGED sets pairs->count to 0, and records no error. */
[[nodiscard]] bool pca_run_lanczos(pca_context *context, const pca_operator *op, const pca_stopping_criteria *criteria,
                                   pca_eigenpairs *pairs, pca_lanczos_status *status);

/* Assumes that eigenvalue i is proportional to 1 / i. */
pca_cost pca_estimate_lanczos_cost(pca_context *context, const pca_operator *op, const pca_stopping_criteria *criteria);
