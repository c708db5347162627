/* reflectors.h: Householder reflectors I - vv' that are stored as rows, for reductions from the last row up. */
#pragma once

#include "linalg/eigenpairs.h"

/* Overwrites `x` with v, where |v|^2 is 2 or 0 and (I - vv') x = beta e_last. Returns beta. */
double pca_make_reflector(double *x, int64_t length);

/* row = row (I - vv') */
static inline void pca_reflect_row(const double *v, double *row, int64_t length)
{
    pca_axpy(-pca_dot(v, row, length), v, row, length);
}

/* The compact WY form (Schreiber and Van Loan, 1989): the product of the reflectors in the rows of V, last row first,
 * is I + V'MV. Writes the lower triangular M to the zero matrix `factor`. */
void pca_compute_wy_factor(const pca_matrix *v, const pca_matrix *factor);

/* Multiplies `vectors` by that product, where row i of `reflectors` has `min_length` + i elements. It overwrites some
 * elements after those. */
[[nodiscard]] bool pca_apply_reflectors(pca_context *context, const pca_matrix *reflectors, int64_t min_length,
                                        const pca_matrix *vectors);
pca_cost pca_estimate_reflectors_cost(pca_context *context, int64_t order, int64_t vector_count);

/* What a reduction has left: the lower triangle of a leading submatrix, and the rows that couple it to the rest. */
typedef struct pca_remainder {
    int64_t order;
    double border_norm;
    double max_diagonal; /* among the finished rows */
} pca_remainder;

/* Whether the remainder of `a` is only rounding error, or `noise` as in pca_eigen_request. */
bool pca_is_remainder_negligible(const pca_matrix *a, pca_remainder remainder, double noise);
