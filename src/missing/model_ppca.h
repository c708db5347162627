/* model_ppca.h: the probabilistic PCA model of a fitted model. */
#pragma once

#include "missing/conditional.h"
#include "model/model.h"

typedef struct pca_model_ppca {
    const pca_model *model;
    pca_matrix vectors;
    double unit;             /* the first standard deviation, or 1 if that is 0; the variances are relative to it */
    double typical_variance; /* of a column; see pca_compute_typical_variance() */
    double *variances;       /* the memory of the latest pca_get_leading_ppca() */
} pca_model_ppca;

[[nodiscard]] bool pca_open_model_ppca(pca_context *context, const pca_model *model, pca_model_ppca *source);

/* The model of the first `count` components, in which no variance is below `min_variance`. */
pca_ppca pca_get_leading_ppca(const pca_model_ppca *source, int64_t count, double min_variance);
