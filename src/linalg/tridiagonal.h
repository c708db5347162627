/* tridiagonal.h: A = QTQ' by Householder reflectors, as LAPACK's dsytrd and dormtr. */
#pragma once

#include "linalg/eigenpairs.h"

typedef struct pca_tridiagonal {
    double *diagonal, *off_diagonal; /* T[i][i] and T[i][i + 1] */
    pca_matrix reflectors;    /* in its rows; their product, last row first, is Q or the first stage's factor of it */
    double *chase_reflectors; /* the second stage's factor, or NULL */
    int64_t null_count;       /* leading rows and columns of T that are 0, because that submatrix of A was negligible */
} pca_tridiagonal;

typedef enum pca_reduction_method : uint8_t { PCA_DIRECTLY, PCA_THROUGH_BAND } pca_reduction_method;

pca_reduction_method pca_select_reduction(pca_context *context, int64_t order, int64_t vector_count);

/* Reads the lower triangle of `a`, whose norm is 0 or within a few hundred powers of 2 of 1. pca_eigen_request
 * describes `noise`. */
[[nodiscard]] bool pca_tridiagonalize(pca_context *context, const pca_matrix *a, double noise,
                                      pca_reduction_method method, pca_tridiagonal *t);

/* vectors = Q vectors */
[[nodiscard]] bool pca_back_transform(pca_context *context, const pca_tridiagonal *t, const pca_matrix *vectors);

/* The cost of both calls by the selected method, with `solver_cost` between them while T is allocated. */
pca_cost pca_estimate_tridiagonalize_cost(pca_context *context, int64_t order, int64_t vector_count,
                                          pca_cost solver_cost);
