/* blas.h: the CBLAS and LAPACK routines of the CBLAS engine, on row-major matrices that need not be padded. */
#pragma once

#include "base/context.h"
#include "linalg/matrix_layout.h"

#include <limits.h>

/* The BLAS takes sizes and strides as int. */
static inline bool pca_is_blas_size(int64_t size)
{
    return size <= INT_MAX / 2;
}

/* c = alpha op(a) op(b) + beta c, where op() transposes its argument if the flag is set. */
void pca_call_dgemm(double alpha, const pca_matrix *a, bool transposes_a, const pca_matrix *b, bool transposes_b,
                    double beta, const pca_matrix *c);

/* The lower triangle of c += a'a. */
void pca_call_dsyrk(const pca_matrix *a, const pca_matrix *c);

/* Replaces the upper triangular `r` by the R factor of `r` stacked on `rows`, which it destroys. */
void pca_call_dtplqt(const pca_matrix *r, const pca_matrix *rows, double *workspace);
int64_t pca_count_dtplqt_elements(int64_t order);

/* As pca_factor_cholesky(). */
[[nodiscard]] bool pca_factor_by_dpotrf(pca_context *context, const pca_matrix *a, bool *is_positive_definite);
