/* finalize_moments.c: means and standard deviations from column sums. It is a kernel because wide data has many
 * columns. */
#include "kernels/simd.h"

#include <math.h>

bool KERNEL(finalize_moments)(const pca_column_sums *column_sums, const pca_shift_limits *limits, int64_t cols,
                              double *restrict mean_hi, double *restrict mean_lo, double *restrict std_dev)
{
    const pca_column_sums totals = *column_sums;
    const pca_shift_limits local_limits = *limits;
    const double inverse_weight = 1 / local_limits.scaled_weight_sum;
    int64_t failure_count = 0;
    for (int64_t j = 0; j < cols; j++) {
        const double mean_offset = totals.sums[j] * inverse_weight,
                     variance = totals.square_sums[j] * inverse_weight - mean_offset * mean_offset;
        const double scale = 1 / local_limits.inverse_scale[j];
        pca_two_sum(local_limits.shift[j], mean_offset * scale, &mean_hi[j], &mean_lo[j]);
        std_dev[j] = pca_flush_subnormal(sqrt(variance > 0 ? variance : 0) * scale);
        failure_count += pca_is_out_of_range(&local_limits, totals.abs_sums[j], totals.square_sums[j]) +
                         pca_is_off_center(&local_limits, totals.sums[j], totals.square_sums[j]);
    }
    return failure_count == 0;
}
