/* residual_estimate.h: verifies the eigenpairs of a rounded scatter matrix S against the exact one, C. */
#pragma once

#include "fit/spectrum.h"

typedef struct pca_probe_set {
    pca_matrix probes, product; /* P and CP */
} pca_probe_set;

/* Fills P, and leaves CP zero. */
[[nodiscard]] bool pca_allocate_probe_set(pca_context *context, int64_t order, int64_t probe_count, pca_probe_set *set);

/* Sets `*is_verified` if the first `count` pairs of `spectrum` meet its tolerance, and no other direction exceeds them
 * by more than that allows. */
[[nodiscard]] bool pca_verify_residuals(pca_context *context, const pca_spectrum *spectrum, const pca_probe_set *set,
                                        int64_t count, bool *is_verified);

/* The typical residual estimate in f32, for a component with this error scale. */
static inline double pca_predict_f32_error(double error_scale, double total_variance)
{
    return (double)FLT_EPSILON * sqrt(error_scale * total_variance);
}
