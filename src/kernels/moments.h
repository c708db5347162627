/* moments.h: scalar arithmetic on one column's sums, shared by the kernel and its callers' fallback paths. */
#pragma once

#include <float.h>

/* Returns 0 for a subnormal `std_dev`, whose reciprocal could overflow. */
static inline double pca_flush_subnormal(double std_dev)
{
    return std_dev < DBL_MIN ? 0 : std_dev;
}

/* Knuth's TwoSum: *sum is the rounded a + b, and *sum + *error = a + b exactly. */
static inline void pca_two_sum(double a, double b, double *sum, double *error)
{
    const double rounded = a + b, rounded_b = rounded - a;
    *sum = rounded;
    *error = (a - (rounded - rounded_b)) + (b - rounded_b);
}

/* Acceptance limits for the sums of (x - shift) * inverse_scale. */
typedef struct pca_shift_limits {
    const double *shift, *inverse_scale; /* per column; `inverse_scale` holds powers of two */
    double scaled_weight_sum;
    double max_squares;        /* a sum of squares must lie between 1 / max_squares and max_squares */
    double max_shift_fraction; /* of a sum of squares, that may be due to the distance from `shift` to the mean */
} pca_shift_limits;

/* These two are branch-free, so that a loop over columns vectorizes. */
static inline bool pca_is_out_of_range(const pca_shift_limits *limits, double abs_sum, double squares)
{
    return (abs_sum != 0) & !((squares > 1 / limits->max_squares) & (squares < limits->max_squares));
}

static inline bool pca_is_off_center(const pca_shift_limits *limits, double sum, double squares)
{
    return sum * sum > limits->max_shift_fraction * limits->scaled_weight_sum * squares;
}
