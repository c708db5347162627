/* subspace_coupling.h: the coupling U'CV that rounding leaves between the `first` leading eigenvectors U, whose
 * eigenvalues are L, and trailing vectors V. It adds (U'CV)' inv(L) (U'CV) to V'CV: the coupling error. */
#pragma once

#include "fit/spectrum.h"

typedef struct pca_coupling {
    pca_matrix product, projected; /* CV and U'CV */
} pca_coupling;

/* The a priori bound on the coupling error. */
double pca_bound_coupling_error(const pca_spectrum *spectrum, int64_t first);

/* Each function below takes one f64 pass over spectrum->x. */
[[nodiscard]] bool pca_compute_coupling(pca_context *context, const pca_spectrum *spectrum, int64_t first,
                                        const pca_matrix *v, pca_coupling *coupling);

/* The first-order correction V -= U inv(L) U'CV. */
[[nodiscard]] bool pca_decouple_subspace(pca_context *context, const pca_spectrum *spectrum, int64_t first,
                                         const pca_matrix *v);

/* A probabilistic bound on the coupling error. */
[[nodiscard]] bool pca_estimate_coupling_error(pca_context *context, const pca_spectrum *spectrum, int64_t first,
                                               const pca_matrix *v, double *error);
