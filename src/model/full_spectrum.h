/* full_spectrum.h: every nonzero eigenvalue of the sample that a model was fitted to. */
#pragma once

#include "model/model.h"

/* Standard deviations, because a ratio of two variances can underflow. */
typedef struct pca_full_spectrum {
    const double *std_devs; /* `rank` positive values, in descending order */
    int64_t rank, feature_count;
    double degrees_of_freedom; /* N: the sample size, less 1 if the mean was estimated; at least `rank` */
} pca_full_spectrum;

/* The sum of weights; or the row count if that is larger, since such weights are not frequencies. */
static inline double pca_get_sample_size(const pca_model *model)
{
    return fmax(model->weight_sum, (double)model->sample_count);
}

/* The eigenvalues that a truncated model lacks are estimated from their sum. `spectrum` points into `model` or into
 * memory that `context` owns. */
[[nodiscard]] bool pca_get_full_spectrum(pca_context *context, const pca_model *model, pca_full_spectrum *spectrum);
