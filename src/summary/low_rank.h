/* low_rank.h: a summary that keeps only the leading directions of its rows, in O(max_rank * d) elements.
 *
 * Its moments are exact. Its matrix is a factor B for which P - B'B is positive semidefinite, with the diagonal
 * `discarded`, where P is the correlation matrix. Under any scaling of the columns, the trace of that difference bounds
 * the error of each eigenvalue. */
#pragma once

#include "summary/summary.h"

/* What decides which directions are the leading ones: they have the most variance in the units of a fit. */
typedef struct pca_rank_criterion {
    const pca_options *options;
    bool has_f32_input; /* as for pca_compute_column_rms() */
} pca_rank_criterion;

/* The rows of the factor of `sample_count` centered rows. */
static inline int64_t pca_count_factor_rows(int64_t max_rank, int64_t sample_count)
{
    return pca_clamp(sample_count - 1, 0, max_rank);
}

/* The most rows that are added between two truncations. */
static inline int64_t pca_count_truncation_rows(int64_t max_rank)
{
    return pca_max(max_rank, PCA_MIN_TRUNCATION_ROWS);
}

/* An empty summary with space for `row_capacity` rows, in pca_count_low_rank_elements() `zeros`. */
double pca_count_low_rank_elements(int64_t row_capacity, int64_t d);
pca_summary pca_make_low_rank(double *zeros, int64_t max_rank, int64_t d);

/* `destination` has the width of `source`, and space for its rows. */
void pca_copy_low_rank(const pca_summary *source, pca_summary *destination);

/* A copy of `summary` in the context's arena, with space to add `sample_count` rows, and for one more row. Those
 * come in batches, or as a factor of `factor_rows` rows. */
[[nodiscard]] bool pca_clone_low_rank(pca_context *context, const pca_summary *summary, int64_t sample_count,
                                      int64_t factor_rows, pca_summary *clone);

/* These add rows to a clone, and truncate it. A failure leaves the clone invalid. */
[[nodiscard]] bool pca_add_low_rank_batch(pca_context *context, pca_rank_criterion criterion, pca_summary *clone,
                                          const pca_view *batch);
[[nodiscard]] bool pca_merge_low_rank(pca_context *context, pca_rank_criterion criterion, pca_summary *clone,
                                      const pca_summary *other);

/* The cycles of adding `row_count` rows. */
double pca_estimate_low_rank_cycles(pca_context *context, const pca_summary *summary, int64_t row_count);

/* The trace of what `summary` lacks, in the units of a model that is fitted with criterion.options. */
double pca_sum_discarded_variance(pca_rank_criterion criterion, const pca_summary *summary);
