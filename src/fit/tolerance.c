/* tolerance.c: the accuracy bounds of a fit. */
#include "fit/tolerance.h"

#include "base/types.h"

#include <string.h>

constexpr double F64_ABSOLUTE = 256 * DBL_EPSILON;

pca_tolerance pca_get_tolerance(const pca_options *options, int32_t element_type)
{
    pca_tolerance tolerance = pca_has_f32_bounds(element_type)
                                  ? (pca_tolerance){.relative = 1e-4, .absolute = 32 * (double)FLT_EPSILON}
                                  : (pca_tolerance){.relative = PCA_F64_TOLERANCE, .absolute = F64_ABSOLUTE};
    if (options->has_tolerance) tolerance.relative = options->tolerance;
    return tolerance;
}

/* The last bin holds [2, 4), and the first every variance too small for the others. */
static int64_t find_bin(double variance)
{
    uint64_t bits;
    memcpy(&bits, &variance, sizeof bits);
    return pca_clamp((int64_t)(bits >> (DBL_MANT_DIG - 1)) - DBL_MAX_EXP, 1 - PCA_VARIANCE_BINS, 0) +
           PCA_VARIANCE_BINS - 1;
}

void pca_fill_variance_histogram(const double *std_devs, const double *factors, int64_t column_count,
                                 pca_variance_histogram *histogram)
{
    *histogram = (pca_variance_histogram){.column_count = column_count};
    for (int64_t j = 0; j < column_count; j++) {
        const double variance = (factors[j] * std_devs[j]) * (factors[j] * std_devs[j]);
        auto bin = &histogram->bins[find_bin(variance)];
        if (variance > 0 && (bin->sum == 0 || variance < bin->min)) bin->min = variance;
        bin->sum += variance;
    }
    for (int64_t i = 0; i < PCA_VARIANCE_BINS; i++)
        if (histogram->bins[i].sum > 0) histogram->bins[histogram->bin_count++] = histogram->bins[i];
}

/* A lower bound on sum_j v_j^2 s_j^2 for any unit eigenvector v of eigenvalue `value`, s_j^2 being the column
 * variances. Since value * v_j^2 <= s_j^2, the minimum fills the smallest columns first. */
static double bound_loading_variance(const pca_variance_histogram *columns, double value)
{
    if (value <= columns->bins[0].sum) return columns->bins[0].min;
    double remaining = value, weighted_sum = 0;
    for (int64_t i = 0; i < columns->bin_count && remaining > 0; i++) {
        weighted_sum += fmin(remaining, columns->bins[i].sum) * columns->bins[i].min;
        remaining -= columns->bins[i].sum;
    }
    return weighted_sum / value;
}

/* The term of the bound on a standard deviation that is not relative. A computed eigenpair counts only as far as its
 * `value` exceeds its `error`. */
static double bound_absolute_error(pca_tolerance tolerance, double value, double largest, double error)
{
    if (!tolerance.columns) return tolerance.absolute * sqrt(largest);
    const double loading_variance = fmax(bound_loading_variance(tolerance.columns, value - error),
                                         value > 4 * error ? tolerance.loading_variance : 0);
    const double m_squared = (double)tolerance.columns->column_count * loading_variance;
    return tolerance.absolute * sqrt(fmin(m_squared, largest)) + F64_ABSOLUTE * sqrt(largest);
}

double pca_get_max_std_dev_error(pca_tolerance tolerance, double value, double largest)
{
    return tolerance.relative * sqrt(value) + bound_absolute_error(tolerance, value, largest, 0);
}

double pca_get_max_pair_error(pca_tolerance tolerance, double value, double largest)
{
    const double max_residual = pca_get_max_residual(tolerance, value, largest), std_dev = sqrt(value);
    const double max_error = fmin(max_residual, 2 * std_dev * pca_get_max_std_dev_error(tolerance, value, largest));
    return fmin(max_error,
                2 * std_dev *
                    (tolerance.relative * std_dev + bound_absolute_error(tolerance, value, largest, max_error)));
}

bool pca_meets_tolerance(pca_tolerance tolerance, double value, double largest, double error)
{
    value = fmax(value, 0);
    const double std_dev = sqrt(value),
                 std_dev_error = fmax(std_dev - sqrt(fmax(value - error, 0)), sqrt(value + error) - std_dev);
    return std_dev_error <= tolerance.relative * std_dev + bound_absolute_error(tolerance, value, largest, error);
}
