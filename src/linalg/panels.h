/* panels.h: the interface from a pca_matrix to the f64 kernels. */
#pragma once

#include "kernels/kernels.h"
#include "linalg/matrix_layout.h"

static inline pca_panels pca_make_matrix_panels(const pca_matrix *m)
{
    return (pca_panels){.data = m->data, .rows = m->rows, .cols = m->cols, .width = m->stride};
}

static inline double pca_count_fma_cycles(double fma_count)
{
    return fma_count / pca_get_kernels(PCA_COMPUTE_F64)->fma_per_cycle;
}
