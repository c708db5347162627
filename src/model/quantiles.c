/* quantiles.c: chi-square and F quantiles, by bisection on the incomplete gamma and beta functions.
 * The continued fractions are those of the NIST Digital Library of Mathematical Functions, 8.9.2 and 8.17.22. */
#include "model/quantiles.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

constexpr int MAX_TERMS = 1000000;
constexpr int BISECTION_STEPS = 64;

/* Both tail probabilities, so that the smaller one keeps its relative accuracy. */
typedef struct tails {
    double lower, upper;
} tails;

typedef tails distribution_fn(double x, double a, double b);
typedef double term_fn(int index, double x, double a, double b);

double pca_compute_log_gamma(double x)
{
    int sign;
    return lgamma_r(x, &sign);
}

/* Lentz's method for the continued fraction 1 / (1 + t1 / (1 + t2 / (1 + ...))). */
static double evaluate_fraction(term_fn *compute_term, double x, double a, double b)
{
    double value = 1, numerator_ratio = 1, denominator_ratio = 0, ratio = 0;
    for (int index = 1; index < MAX_TERMS; index++) {
        const double t = compute_term(index, x, a, b), previous_ratio = ratio;
        numerator_ratio = 1 + t / numerator_ratio + DBL_MIN;
        denominator_ratio = 1 / (1 + t * denominator_ratio + DBL_MIN);
        ratio = numerator_ratio * denominator_ratio;
        value *= ratio;
        if (fabs(ratio - 1) + fabs(previous_ratio - 1) < 4 * DBL_EPSILON) break;
    }
    return 1 / value;
}

static double compute_gamma_term(int index, double x, double a, double)
{
    const double m = floor(index / 2.0);
    return (index % 2 ? m + 1 - a : m) / x;
}

static tails compute_gamma_tails(double x, double a, double)
{
    const double prefactor = exp(a * log(x) - x - pca_compute_log_gamma(a));
    if (x > a + 1 + 2 * sqrt(a)) {
        const double upper = prefactor / x * evaluate_fraction(compute_gamma_term, x, a, 0);
        return (tails){1 - upper, upper};
    }
    double sum = 0, term = 1 / a;
    for (int index = 1; term > sum * DBL_EPSILON; index++) {
        sum += term;
        term *= x / (a + index);
    }
    return (tails){prefactor * sum, 1 - prefactor * sum};
}

static double compute_beta_term(int index, double x, double a, double b)
{
    const double m = floor(index / 2.0);
    return (index % 2 ? -(a + m) * (a + b + m) : m * (b - m)) * x / ((a + index - 1) * (a + index));
}

/* At the x for which x / (1 - x) = `odds`. */
static tails compute_beta_tails(double odds, double a, double b)
{
    const double log_beta = pca_compute_log_gamma(a) + pca_compute_log_gamma(b) - pca_compute_log_gamma(a + b);
    const double prefactor = exp(-a * log1p(1 / odds) - b * log1p(odds) - log_beta);
    if (odds < (a + 1) / (b + 1)) {
        const double lower = prefactor / a * evaluate_fraction(compute_beta_term, odds / (1 + odds), a, b);
        return (tails){lower, 1 - lower};
    }
    const double upper = prefactor / b * evaluate_fraction(compute_beta_term, 1 / (1 + odds), b, a);
    return (tails){1 - upper, upper};
}

/* Bisection on log x. */
static double find_quantile(distribution_fn *distribution, double probability, double a, double b)
{
    double low = 1e-300, high = 1e300;
    for (int step = 0; step < BISECTION_STEPS; step++) {
        const double middle = sqrt(low) * sqrt(high);
        const tails t = distribution(middle, a, b);
        const bool is_below = probability < 0.5 ? t.lower < probability : t.upper > 1 - probability;
        *(is_below ? &low : &high) = middle;
    }
    return high;
}

double pca_compute_chi_square_quantile(double probability, double degrees_of_freedom)
{
    return 2 * find_quantile(compute_gamma_tails, probability, degrees_of_freedom / 2, 0);
}

double pca_compute_f_quantile(double probability, double numerator_dof, double denominator_dof)
{
    /* Above this, the cancellation in log_beta exceeds the difference between F and its chi-square limit. */
    if (denominator_dof > 1e8) return pca_compute_chi_square_quantile(probability, numerator_dof) / numerator_dof;
    return find_quantile(compute_beta_tails, probability, numerator_dof / 2, denominator_dof / 2) * denominator_dof /
           numerator_dof;
}

static int compare_doubles(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void pca_sort_doubles(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_doubles);
}
