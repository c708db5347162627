/* eigenpairs.h: the request and the result that all symmetric eigensolvers share. */
#pragma once

#include "linalg/matrix.h"

typedef struct pca_eigenpairs {
    int64_t count;
    double *values;     /* the `count` largest eigenvalues, in descending order */
    pca_matrix vectors; /* as columns, the eigenvectors of the first vectors.cols of them */
    double next_value;  /* an estimate of the largest eigenvalue that is not in `values`, if there is one */
} pca_eigenpairs;

typedef struct pca_eigen_request {
    /* A solver computes at least `values` eigenvalues, and all if the trace minus their sum would cancel. */
    int64_t value_count, vector_count;
    /* An unreduced submatrix whose row norms are about `noise` may be treated as zero. That adds at most `noise` to a
     * pair's error and residual norm, and 2 pca_get_noise_norm() more if its eigenvalue is below that norm. */
    double noise;
    /* If positive, `vector_count` is only an estimate. A solver may instead compute the vectors of the first values
     * that sum to this, and PCA_EXTRA_VECTOR_COUNT more. It needs every eigenvalue, and memory for every vector. */
    double explained_sum;
} pca_eigen_request;

constexpr int64_t PCA_EXTRA_VECTOR_COUNT = 2 * PCA_PAD;

/* The Frobenius norm of `order` rows that each have the norm `noise`. */
static inline double pca_get_noise_norm(double noise, int64_t order)
{
    return noise * sqrt((double)order);
}

/* Both arrays of `pairs` are zero-filled and padded. */
[[nodiscard]] bool pca_allocate_eigenpairs(pca_context *context, int64_t order, int64_t value_count,
                                           int64_t vector_count, pca_eigenpairs *pairs);
