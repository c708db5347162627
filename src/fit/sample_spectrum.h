/* sample_spectrum.h: the spectrum of a few evenly spaced rows of a dense X, as a cheap prediction of the whole's. */
#pragma once

#include "fit/plan.h"
#include "fit/standard_form.h"

/* The variances share an arbitrary unit. The many weak directions add about `smallest` to each eigenvalue. */
typedef struct pca_sample_spectrum {
    bool is_finite;
    bool has_no_gap; /* `last_kept` is within the range of pure noise */
    double largest, last_kept, smallest;
    double total_variance, residual_variance;
    double tail_variance;       /* the mean variance of a weak direction */
    int64_t low_variance_count; /* the columns whose variance, in every discarded direction, f32 would not resolve */
    int64_t weak_column_count;  /* the columns whose variance is not far above `tail_variance` */
} pca_sample_spectrum;

/* Samples enough rows for `leading_count` eigenvalues, in a fit of `eigenpair_count`. For wide data it first completes
 * `form`, in `compute_type`. */
[[nodiscard]] bool pca_compute_sample_spectrum(pca_context *context, pca_standard_form *form,
                                               pca_compute_type compute_type, int64_t eigenpair_count,
                                               int64_t leading_count, pca_sample_spectrum *sample);
pca_cost pca_estimate_sample_cost(pca_context *context, const pca_problem *problem, int64_t leading_count);

/* Looks for a gap below eigenvalue `count` that the usual sample is too small to show, in as many rows as a small part
 * of `budget` cycles allows. Call it only after pca_compute_sample_spectrum(), which completes a wide `form`. */
[[nodiscard]] bool pca_search_for_gap(pca_context *context, const pca_standard_form *form, int64_t count, double budget,
                                      bool *has_gap);

/* Whether `last_kept` or `residual_variance`, in the sample's unit, is too small for f32 but not null. */
bool pca_requires_f64(const pca_problem *problem, int64_t eigenpair_count, const pca_sample_spectrum *sample,
                      double last_kept, double residual_variance);

/* Sets `*outcome` if the large scatter matrix of `plan` is unlikely to be accurate enough. */
[[nodiscard]] bool pca_predict_scatter_outcome(pca_context *context, pca_standard_form *form, const pca_plan *plan,
                                               pca_outcome *outcome);
