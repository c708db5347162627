/* matrix_layout.h: the descriptor of a dense f64 matrix, and its address arithmetic. */
#pragma once

#include "base/types.h"

/* Row-major. A matrix is padded if zeros extend each row to a multiple of PCA_PAD, as after pca_allocate_matrix(). */
typedef struct pca_matrix {
    double *data;
    int64_t rows, cols, stride;
} pca_matrix;

/* Never a multiple of 1 KiB, which would map a column to a few cache sets. */
static inline int64_t pca_get_matrix_stride(int64_t cols)
{
    return pca_pad_size(cols) + (pca_pad_size(cols) % 128 == 0 ? PCA_PAD : 0);
}

static inline double pca_count_matrix_elements(int64_t rows, int64_t cols)
{
    return (double)rows * (double)pca_get_matrix_stride(cols);
}

static inline double *pca_get_row(const pca_matrix *m, int64_t row)
{
    return m->data + row * m->stride;
}

static inline pca_matrix pca_get_submatrix(const pca_matrix *m, int64_t row, int64_t col, int64_t rows, int64_t cols)
{
    return (pca_matrix){pca_get_row(m, row) + col, rows, cols, m->stride};
}

static inline pca_matrix pca_get_columns(const pca_matrix *m, int64_t col, int64_t cols)
{
    return pca_get_submatrix(m, 0, col, m->rows, cols);
}
