/* moments.h: the mean and standard deviation of each column of a source. */
#pragma once

#include <stdint.h>

/* The mean is mean_hi + mean_lo, where `mean_hi` is the double nearest to it. `std_dev` is normalized by `weight_sum`,
 * with no ddof, and is exactly 0 for a constant column. */
typedef struct pca_moments {
    int64_t d, sample_count;
    double weight_sum;
    double *mean_hi, *mean_lo, *std_dev; /* contiguous, in this order */
} pca_moments;

constexpr int PCA_MOMENT_ARRAYS = 3;

/* `memory` holds PCA_MOMENT_ARRAYS * d elements. */
pca_moments pca_make_moments(double *memory, int64_t d);

/* Returns `count` columns from `first_col` on. Its three arrays are not contiguous. */
pca_moments pca_slice_moments(const pca_moments *moments, int64_t first_col, int64_t count);

/* Copies the three arrays, but not the counts. */
void pca_copy_moments(const pca_moments *source, const pca_moments *destination);

/* With A = diag(self_scale), B = diag(other_scale) and c = mean_difference, the correlation matrices M and N of two
 * sets of rows merge to AMA + BNB + cc'. */
typedef struct pca_merge_coefficients {
    double *self_scale, *other_scale, *mean_difference;
} pca_merge_coefficients;

/* Sets the arrays of `a` to those of both nonempty sets of rows, and leaves its counts. `coefficients` may be NULL. */
void pca_merge_moments(const pca_moments *a, const pca_moments *b, const pca_merge_coefficients *coefficients);

/* Sets the mean of column `col` to exactly shift + offset. */
void pca_set_mean(const pca_moments *moments, int64_t col, double shift, double offset);

/* Returns the largest power of two that is at most `magnitude`, clamped to [2^-1000, 2^1000]. */
double pca_floor_power_of_two(double magnitude);

/* Returns sqrt(x^2 + y^2), or 0 if that is subnormal, because its reciprocal could overflow. */
double pca_combine_std_devs(double x, double y);
