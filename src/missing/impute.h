/* impute.h: completes rows under a fitted model. */
#pragma once

#include "missing/conditional.h"
#include "missing/row_blocks.h"
#include "model/model.h"

typedef enum pca_imputation : uint8_t {
    PCA_IMPUTE_COLUMN_MEAN,
    PCA_IMPUTE_CONDITIONAL_MEAN,
    PCA_IMPUTE_FOR_DENSITY /* the conditional mean under the exact covariance, which must be nonsingular */
} pca_imputation;

static inline pca_imputation pca_get_imputation(const pca_model *model)
{
    return model->missing_policy == PCA_MISSING_MEAN ? PCA_IMPUTE_COLUMN_MEAN : PCA_IMPUTE_CONDITIONAL_MEAN;
}

/* `x` is validated and unweighted, and has at least one row. `code` is converted to its type. */
typedef struct pca_imputation_request {
    const pca_model *model;
    pca_view x;
    double code;
    pca_imputation imputation;
} pca_imputation_request;

[[nodiscard]] bool pca_impute_to_output(pca_context *context, const pca_imputation_request *request,
                                        const pca_output *completed);

typedef struct pca_completed_block {
    pca_view rows;
    int64_t first_row;
    bool *is_empty; /* by row: no element is observed */
    /* By row, under PCA_IMPUTE_FOR_DENSITY: the log density of the observed elements minus that of the completed row.
     */
    double *log_density_terms;
} pca_completed_block;

typedef bool pca_completed_block_fn(pca_context *context, const void *state, const pca_completed_block *block);

/* Calls `process` on consecutive blocks of the completed rows, which are dense and of `type`. */
[[nodiscard]] bool pca_for_each_completed_block(pca_context *context, const pca_imputation_request *request,
                                                int32_t type, pca_completed_block_fn *process, const void *state);
