/* syrk.h: X'X of a view X: the scatter matrix of the data or, if the view is transposed, its Gram matrix. */
#pragma once

#include "cpu/pack_view.h"

typedef struct pca_syrk_request {
    pca_compute_type compute_type; /* PCA_COMPUTE_F64 for a sparse view */
    bool is_exact;                 /* with PCA_COMPUTE_I16: the elements are small integers times powers of two */
    bool sums_columns; /* also write the column sums of a dense view to the PCA_COLUMN_SUM_ROWS rows after X'X */
} pca_syrk_request;

/* Returns the rows that pca_compute_syrk() writes: X'X, then the column sums or the sparse centering terms. */
int64_t pca_count_syrk_rows(int64_t order);

/* Writes the lower triangle of the padded `scatter`, which has pca_count_syrk_rows() allocated rows. */
[[nodiscard]] bool pca_compute_syrk(pca_context *context, const pca_view *view, pca_syrk_request request,
                                    const pca_matrix *scatter);
pca_cost pca_estimate_syrk_cost(pca_context *context, const pca_view *view, pca_compute_type compute_type);
