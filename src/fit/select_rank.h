/* select_rank.h: the number of components that the options keep. */
#pragma once

#include "fit/spectrum.h"

/* A result above the number of computed pairs is an extrapolation: more must be computed. */
int64_t pca_select_rank(const pca_spectrum *spectrum);

static inline int64_t pca_count_kept_components(const pca_spectrum *spectrum)
{
    return pca_min(pca_select_rank(spectrum), spectrum->pairs.vectors.cols);
}
