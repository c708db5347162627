/* matrix.h: dense f64 matrices in working memory, and their basic operations. */
#pragma once

#include "base/context.h"
#include "base/cost.h"
#include "base/tuning.h"
#include "linalg/matrix_layout.h"

/* The first zero-fills `m`. After the second, the caller must write every element, including the padding. */
[[nodiscard]] bool pca_allocate_matrix(pca_context *context, int64_t rows, int64_t cols, pca_matrix *m);
[[nodiscard]] bool pca_allocate_uninitialized_matrix(pca_context *context, int64_t rows, int64_t cols, pca_matrix *m);

/* destination = factor * source, and destination = factor * source'. `destination` gives the size. */
void pca_copy_matrix(const pca_matrix *source, double factor, const pca_matrix *destination);
void pca_transpose_matrix(const pca_matrix *source, double factor, const pca_matrix *destination);

/* Multiplies the lower triangle by `factor` and copies it to the upper: for all rows, or for those in [first, end). */
void pca_symmetrize(const pca_matrix *m, double factor);
void pca_symmetrize_rows(const pca_matrix *m, double factor, int64_t first, int64_t end);

/* sums[j] = the sum over i of m[i][j]^2 */
void pca_sum_column_squares(const pca_matrix *m, double *sums);

/* The elements are uniform in [-1, 1), so of mean 0 and variance 1/3, and are exact in f32. */
void pca_fill_random(const pca_matrix *m, uint64_t *state);

/* Multiplies row i by factor * values[i] ^ power. */
void pca_scale_rows(const pca_matrix *m, double factor, const double *values, double power);

/* c = ab, modified by PCA_TRANSPOSE and PCA_ADD in `flags`. `b` and `c` are padded, and `c` is not a submatrix of a
 * wider matrix. The serial form runs on the calling thread, for use inside a pass. */
[[nodiscard]] bool pca_multiply(pca_context *context, const pca_matrix *a, const pca_matrix *b, int flags,
                                const pca_matrix *c);
void pca_multiply_serial(const pca_matrix *a, const pca_matrix *b, int flags, const pca_matrix *c);
pca_cost pca_estimate_multiply_cost(pca_context *context, int64_t rows, int64_t inner_size, int64_t cols);

/* Level-1 BLAS on `length` contiguous elements: x'y; y += alpha x; and the range of x's elements and 0. */
double pca_dot(const double *x, const double *y, int64_t length);
void pca_axpy(double alpha, const double *x, double *y, int64_t length);
void pca_find_min_max(const double *x, int64_t length, double *min, double *max);
