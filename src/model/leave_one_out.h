/* leave_one_out.h: the distribution of a new Gaussian row's T^2 and Q, simulated from the sample's spectrum. */
#pragma once

#include "model/full_spectrum.h"

/* With k components, each distance has a control variate, which is its distribution if the components are exact. */
typedef enum pca_distance : uint8_t {
    PCA_DISTANCE_T2, /* in the metric of the scatter matrix; the control is chi^2(k) / chi^2(N + 1 - k) */
    PCA_DISTANCE_Q   /* over the first discarded variance; the control is the sum of (those variances) x chi^2(1) */
} pca_distance;

/* Replaces `*quantile`, a quantile of the control variate, by the same quantile of `distance` under the first
 * `component_count` components, which is less than spectrum->rank. The map is increasing and deterministic. */
[[nodiscard]] bool pca_correct_quantile(pca_context *context, const pca_full_spectrum *spectrum, pca_distance distance,
                                        int64_t component_count, double *quantile);
