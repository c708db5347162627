/* cblas.h: the CBLAS engine's product for transforms. */
#pragma once

#include "cpu/pack_view.h"

/* Whether the engine multiplies `x` itself. CBLAS has no sparse products, so the native engine takes the rest. */
bool pca_is_cblas_input(const pca_view *x);

/* Writes XV, or XV' if `transposes_v`, through `affine` to `output`. Sets `*is_finite` if every result is. */
[[nodiscard]] bool pca_project_by_dgemm(pca_context *context, const pca_view *x, const pca_matrix *v, bool transposes_v,
                                        const pca_output_affine *affine, const pca_output *output, bool *is_finite);
