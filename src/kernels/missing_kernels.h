/* missing_kernels.h: the interface of the kernels for incomplete rows and for cross-validation. */
#pragma once

#include "base/types.h"

/* In all of these, an element is missing if it is NaN or equals `code`. */

/* Replaces each missing element of the padded `values` by that of the padded `fills`. Both are in the packed type. */
typedef void pca_replace_missing_fn(void *values, int64_t length, double code, const void *fills);

typedef struct pca_masking {
    double code;
    const double *center_hi, *center_lo, *inverse_scale; /* not padded */
} pca_masking;

/* Replaces each element of the padded row `values` by its standardized value times `factor`, or by 0 if it is missing.
 * Sets bit j % 64 of mask[j / 64] if element j is missing, and returns the number of those. */
typedef int64_t pca_mask_missing_fn(double *values, int64_t length, const pca_masking *masking, double factor,
                                    uint64_t *mask);

/* Padded arrays over the observed elements x of each column: the sums of weight * (x - shift) and of the weights. While
 * a column's weight is 0 it has no shift, and its next observed element becomes that. */
typedef struct pca_observed_sums {
    double *shifts, *sums, *weights;
} pca_observed_sums;

constexpr int PCA_MAX_OBSERVED_ROWS = 64;

/* A row-major matrix of at most PCA_MAX_OBSERVED_ROWS rows, padded with zeros, and a weight for each row. */
typedef struct pca_weighted_rows {
    const double *values, *weights;
    int64_t rows, cols, stride;
} pca_weighted_rows;

/* Adds the rows of positive weight to `sums`, and the number of missing elements of each to `missing_counts`. */
typedef void pca_sum_observed_fn(const pca_weighted_rows *x, double code, const pca_observed_sums *sums,
                                 double *missing_counts);

/* The first `cols` columns of `count` rows of a padded, row-major matrix, whose rows are `stride` apart. */
typedef struct pca_row_selection {
    const int64_t *indices;
    int64_t count, cols, stride;
} pca_row_selection;

/* packed[i] = matrix[indices[i]], and matrix[indices[i]] += factor * packed[i]. `packed` has the same stride. */
typedef void pca_gather_rows_fn(const pca_row_selection *selection, const double *matrix, double *packed);
typedef void pca_scatter_rows_fn(const pca_row_selection *selection, double factor, const double *packed,
                                 double *matrix);

/* A symmetric positive definite system Ax = b, with no element of A above 1. The lower triangle of the first `order`
 * rows of `data` holds A, and the next row b. */
typedef struct pca_spd_system {
    double *data;
    int64_t order;
    double log_determinant;
} pca_spd_system;

/* Solves up to one system for each SIMD lane, and replaces b by x. With `inverts` it also replaces A by the zero-padded
 * matrix [inv(A) x]. With m the largest order, `stride` is pca_pad_size(m + 1), and the vector-aligned `workspace`
 * holds (m + 4) * (stride + 4) vectors. */
typedef void pca_solve_spd_batch_fn(pca_spd_system *systems, int64_t count, int64_t stride, bool inverts,
                                    void *workspace);

/* The models of 1 .. `count` components, as cross-validation predicts with them. Each matrix is row-major and padded
 * with zeros, with one row for each component. */
typedef struct pca_nested_models {
    int64_t count, cols, stride;
    const double *components;
    const double *inverse_precisions; /* row k - 1: the reciprocals of the diagonal of noise_variances[k - 1] * P */
    const double *inverse_variances, *noise_variances;
} pca_nested_models;

/* Adds to square_sums[(k - 1) * PCA_PAD ...], spread over PCA_PAD elements, the sum over j of ((P row)[j] / P[j][j])^2,
 * where P is the precision matrix of the model of k components. `row` is padded with zeros. */
typedef void pca_sum_prediction_errors_fn(const pca_nested_models *models, const double *row, const double *scores,
                                          double *square_sums);
