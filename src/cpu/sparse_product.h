/* sparse_product.h: L'V, L'LV and L'L, where the rows of L are the lines of a sparse view. */
#pragma once

#include "cpu/sparse_iterator.h"

/* Fills `operand` with [V; -center_vector' V]. With an iterator's center_vector, gathering the entries of a line from
 * `operand` gives that row of LV. */
[[nodiscard]] bool pca_fill_dense_operand(pca_context *context, const pca_matrix *center_vector, const pca_view *v,
                                          const pca_matrix *operand);

/* Returns the cycles for one entry to access a random row of a dense operand with `rows` rows. */
double pca_estimate_entry_cycles(int64_t rows, int64_t row_bytes);

/* Allocates `result` and computes L'V or, if `is_gram` is set, L'LV, in one pass. The cost includes `result`. */
[[nodiscard]] bool pca_multiply_sparse_transposed(pca_context *context, const pca_sparse_iterator *iterator,
                                                  const pca_view *v, bool is_gram, pca_compute_type compute_type,
                                                  pca_matrix *result);
pca_cost pca_estimate_sparse_transposed_cost(pca_context *context, const pca_sparse_iterator *iterator, int64_t cols,
                                             bool is_gram, pca_compute_type compute_type);

/* Writes the lower triangle of L'L to the padded `scatter`, which has PCA_COLUMN_SUM_ROWS extra rows. The plan is the
 * pass that this runs, without its state. */
[[nodiscard]] bool pca_compute_sparse_syrk(pca_context *context, const pca_view *view, const pca_matrix *scatter);
pca_pass pca_plan_sparse_syrk(const pca_sparse_iterator *iterator);
