/* minka_mle.h: the number of components with the most evidence under probabilistic PCA. */
#pragma once

#include "fit/spectrum.h"

/* `spectrum` must hold all d values. */
int64_t pca_select_rank_by_mle(const pca_spectrum *spectrum);
