/* moments.c: the mean and standard deviation of each column of a source. */
#include "source/moments.h"

#include "kernels/moments.h"

#include <math.h>
#include <string.h>

pca_moments pca_make_moments(double *memory, int64_t d)
{
    return (pca_moments){.d = d, .mean_hi = memory, .mean_lo = memory + d, .std_dev = memory + 2 * d};
}

pca_moments pca_slice_moments(const pca_moments *moments, int64_t first_col, int64_t count)
{
    return (pca_moments){count,
                         moments->sample_count,
                         moments->weight_sum,
                         moments->mean_hi + first_col,
                         moments->mean_lo + first_col,
                         moments->std_dev + first_col};
}

void pca_copy_moments(const pca_moments *source, const pca_moments *destination)
{
    const size_t bytes = (size_t)source->d * sizeof(double);
    memcpy(destination->mean_hi, source->mean_hi, bytes);
    memcpy(destination->mean_lo, source->mean_lo, bytes);
    memcpy(destination->std_dev, source->std_dev, bytes);
}

/* The pairwise update of Chan, Golub and LeVeque: the difference of the two means adds a rank-one term. */
void pca_merge_moments(const pca_moments *a, const pca_moments *b, const pca_merge_coefficients *coefficients)
{
    const double weight_sum = a->weight_sum + b->weight_sum;
    const double a_fraction = a->weight_sum / weight_sum, b_fraction = b->weight_sum / weight_sum;
    const double a_root = sqrt(a->weight_sum) / sqrt(weight_sum), b_root = sqrt(b->weight_sum) / sqrt(weight_sum);
    for (int64_t j = 0; j < a->d; j++) {
        const double difference = (b->mean_hi[j] - a->mean_hi[j]) + (b->mean_lo[j] - a->mean_lo[j]);
        const double a_term = a_root * a->std_dev[j], b_term = b_root * b->std_dev[j],
                     mean_term = a_root * b_root * difference;
        a->std_dev[j] = pca_combine_std_devs(hypot(a_term, b_term), mean_term);
        if (coefficients) {
            const double inverse_std_dev = a->std_dev[j] > 0 ? 1 / a->std_dev[j] : 0;
            coefficients->self_scale[j] = a_term * inverse_std_dev;
            coefficients->other_scale[j] = b_term * inverse_std_dev;
            coefficients->mean_difference[j] = mean_term * inverse_std_dev;
        }
        /* Starting from the mean of larger weight keeps the rounding error small relative to the standard deviation. */
        if (a_fraction >= b_fraction)
            pca_set_mean(a, j, a->mean_hi[j], a->mean_lo[j] + b_fraction * difference);
        else
            pca_set_mean(a, j, b->mean_hi[j], b->mean_lo[j] - a_fraction * difference);
    }
}

void pca_set_mean(const pca_moments *moments, int64_t col, double shift, double offset)
{
    pca_two_sum(shift, offset, &moments->mean_hi[col], &moments->mean_lo[col]);
}

double pca_floor_power_of_two(double magnitude)
{
    constexpr uint64_t EXPONENT_MASK = (uint64_t)0x7ff << 52;
    const double clamped = magnitude < 0x1p-1000 ? 0x1p-1000 : magnitude < 0x1p1000 ? magnitude : 0x1p1000;
    uint64_t bits;
    memcpy(&bits, &clamped, sizeof bits);
    bits &= EXPONENT_MASK;
    memcpy(&magnitude, &bits, sizeof bits);
    return magnitude;
}

double pca_combine_std_devs(double x, double y)
{
    return pca_flush_subnormal(hypot(x, y));
}
