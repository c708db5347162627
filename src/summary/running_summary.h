/* running_summary.h: the d x d summary of a growing set of rows.
 *
 * Terms merge into `lower`, and that periodically into `upper`, so that rounding errors do not accumulate over millions
 * of merges.
 *
 * An R factor may be held as a correlation matrix, which takes a third of the time to update, while that is well
 * conditioned. Each element is rounded relative to its own two columns, so every eigenvalue then has a small relative
 * error (Demmel and Veselic, 1992), and the Cholesky factor is as accurate as the tolerance requires. */
#pragma once

#include "summary/summary.h"

typedef struct pca_running_summary {
    pca_summary_kind kind; /* of the result; `upper` and `lower` share either that or PCA_SUMMARY_SCATTER */
    pca_summary upper, lower;
    int64_t merge_count, lower_merge_count;
    double tolerance;      /* the relative error allowed in a standard deviation, or 0 never to replace the R factor */
    double min_eigenvalue; /* a lower bound for the correlation matrix that replaces it, without constant columns */
    int64_t retry_count;   /* the rows from which to try replacing it */
} pca_running_summary;

/* An addition of rows that can no longer fail. Its memory is in the context's arena. */
typedef struct pca_summary_update {
    pca_summary term;
    bool is_total; /* `term` includes the earlier rows, and is of another kind than theirs */
    double min_eigenvalue;
    int64_t retry_count;
    void *scratch;
} pca_summary_update;

/* An empty summary, in 2 * pca_count_summary_elements() `zeros`. */
pca_running_summary pca_make_running_summary(double *zeros, pca_summary_kind kind, int64_t d, double tolerance);

/* Prepare the addition of the unstandardized `rows`, or of a summary of running->kind. */
[[nodiscard]] bool pca_prepare_rows_update(pca_context *context, const pca_running_summary *running,
                                           const pca_view *rows, pca_summary_update *update);
[[nodiscard]] bool pca_prepare_summary_update(pca_context *context, const pca_running_summary *running,
                                              const pca_summary *summary, pca_summary_update *update);

void pca_apply_update(pca_running_summary *running, const pca_summary_update *update);

/* Allocates the summary, of running->kind, of its rows and `extra_rows`. Applying those first changes no bit of it. */
[[nodiscard]] bool pca_compute_total_summary(pca_context *context, const pca_running_summary *running,
                                             const pca_view *extra_rows, pca_summary *total);
