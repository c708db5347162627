/* refinement.h: verifies or recomputes the eigenpairs that the a priori error bounds do not cover. */
#pragma once

#include "fit/spectrum.h"

/* Applies the refinement steps, cheapest first, until the kept pairs of `spectrum` meet its tolerance, and sets
 * `*is_verified` if they do. A step may set spectrum->outcome, which ends the refinement. */
[[nodiscard]] bool pca_refine_solution(pca_context *context, pca_spectrum *spectrum, bool *is_verified);
