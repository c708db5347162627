/* refinement_steps.h: the steps of pca_refine_solution(). Each is defined in the file named beside it. */
#pragma once

#include "fit/error_bounds.h"

/* Verifies or recomputes pairs `first` .. `count` - 1, or does nothing where it does not apply or would cost more than
 * another attempt. Returns false only if it recorded an error in `context`. */
typedef bool pca_refinement_step(pca_context *context, pca_spectrum *spectrum, int64_t first, int64_t count);

pca_refinement_step pca_verify_numerical_rank; /* null_space.c */
pca_refinement_step pca_verify_f32_residuals;  /* residual_estimate.c */
pca_refinement_step pca_refine_by_cholesky;    /* cholesky_refinement.c */
pca_refinement_step pca_refine_trailing_pairs; /* subspace_refinement.c */
pca_refinement_step pca_refine_by_deflation;   /* deflation.c */
