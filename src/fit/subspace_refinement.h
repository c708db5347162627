/* subspace_refinement.h: recomputes, from the data, the trailing eigenpairs that squaring it left unverified. */
#pragma once

#include "fit/error_bounds.h"

constexpr int64_t PCA_REFINEMENT_MARGIN = 8;

/* The selected rank; plus PCA_REFINEMENT_MARGIN, if refining the kept pairs needs a wider gap below them. */
int64_t pca_count_needed_vectors(const pca_spectrum *spectrum);
