/* norm_estimate.h: Hutchinson estimates of an operator's trace and Frobenius norm, from random probe vectors P. */
#pragma once

#include "linalg/matrix.h"

constexpr int64_t PCA_PROBE_COUNT = 8;

[[nodiscard]] static inline bool pca_make_probes(pca_context *context, int64_t order, int64_t probe_count,
                                                 pca_matrix *probes)
{
    if (!pca_allocate_matrix(context, order, probe_count, probes)) return false;
    pca_fill_random(probes, &(uint64_t){1});
    return true;
}

/* An estimated norm times this factor is below the true norm with a probability of about 1e-4. */
static inline double pca_get_probe_safety_factor(int64_t probe_count)
{
    return probe_count >= 2 * PCA_PROBE_COUNT ? 2.5 : 4;
}

/* Converts a sum over the probes, whose elements have variance 1/3, to a trace. */
static inline double pca_get_probe_weight(int64_t probe_count)
{
    return 3 / (double)probe_count;
}

/* trace(A'B), given `ap` = AP and `bp` = BP. */
static inline double pca_estimate_trace(const pca_matrix *ap, const pca_matrix *bp)
{
    return pca_get_probe_weight(ap->cols) * pca_dot(ap->data, bp->data, ap->rows * ap->stride);
}

/* A probabilistic upper bound on the Frobenius norm of A, given `ap` = AP. */
static inline double pca_estimate_norm_bound(const pca_matrix *ap)
{
    return pca_get_probe_safety_factor(ap->cols) * sqrt(pca_estimate_trace(ap, ap));
}
