/* summary.h: the mergeable statistics of a set of rows that a fit needs, in O(d^2) elements or fewer.
 *
 * Invariant: `matrix` is the whole correlation matrix, an upper triangular R whose R'R is, or a low-rank factor as in
 * low_rank.h. A constant feature's correlations are zero. Units and weights stay in `moments`, so nothing can overflow.
 */
#pragma once

#include "base/options.h"
#include "engine/engine.h"

/* No merge of means and standard deviations up to this magnitude can overflow. */
constexpr double PCA_MAX_MOMENT = 0x1p1000;

typedef enum pca_summary_kind {
    PCA_SUMMARY_SCATTER = 1,
    PCA_SUMMARY_R_FACTOR = 2,
    PCA_SUMMARY_LOW_RANK = 3
} pca_summary_kind;

typedef struct pca_summary {
    pca_summary_kind kind;
    pca_moments moments;
    pca_matrix matrix;
    int64_t max_rank;  /* of a low-rank factor, or else 0 */
    double *discarded; /* with a low-rank factor: the fraction of each column's variance that it lacks */
} pca_summary;

/* Records that column `col` exceeds PCA_MAX_MOMENT, and returns false. */
bool pca_report_large_column(pca_context *context, int64_t col);

static inline double pca_get_mean_offset(const pca_moments *moments, int64_t col, double center)
{
    return (moments->mean_hi[col] - center) + moments->mean_lo[col];
}

/* The root mean square of column `col` about the center that `options` select. It is 0 if they would scale by a value
 * that is only rounding error: of f32 if any input was f32, f16 or bf16 (`has_f32_input`), and otherwise of f64. */
double pca_compute_column_rms(const pca_options *options, const pca_moments *moments, int64_t col, bool has_f32_input);

/* The functions below take the two d x d kinds, unless they say otherwise. */

/* An empty summary, in pca_count_summary_elements() `zeros` or in the context's arena. */
double pca_count_summary_elements(int64_t d);
pca_summary pca_make_summary(double *zeros, pca_summary_kind kind, int64_t d);
[[nodiscard]] bool pca_allocate_summary(pca_context *context, pca_summary_kind kind, int64_t d, pca_summary *summary);
[[nodiscard]] bool pca_allocate_uninitialized_summary(pca_context *context, pca_summary_kind kind, int64_t d,
                                                      pca_summary *summary);

/* Overwrites `summary` with that of the unstandardized `view`. Only a dense scatter matrix that takes one pass uses
 * `*arithmetic`; otherwise that is set to f64. */
[[nodiscard]] bool pca_summarize_view(pca_context *context, const pca_view *view, pca_arithmetic *arithmetic,
                                      pca_summary *summary);
pca_cost pca_estimate_summary_cost(pca_context *context, const pca_view *view, pca_summary_kind kind,
                                   pca_compute_type compute_type);

/* Those two for a view that has a reader. It takes one pass if the reader delivers rows. */
[[nodiscard]] bool pca_summarize_blocks(pca_context *context, const pca_view *view, pca_arithmetic arithmetic,
                                        pca_summary *summary);
pca_cost pca_estimate_block_summary_cost(pca_context *context, const pca_view *view, pca_summary_kind kind,
                                         pca_compute_type compute_type);

/* Adds the rows of `other`, of the same kind and width, to `summary`. Given `scratch`, it cannot fail. */
void *pca_allocate_merge_scratch(pca_context *context, const pca_summary *summary);
void pca_merge_summary(pca_summary *summary, const pca_summary *other, void *scratch);

/* Turns summary->matrix from correlations into the second moments of the columns times `inverse_scale`: about
 * `centers`, or about the mean if that is NULL. A low-rank factor gets the offset from `centers` in the row after its
 * last. */
[[nodiscard]] bool pca_rescale_summary(pca_context *context, const pca_summary *summary, const double *inverse_scale,
                                       const double *centers);
