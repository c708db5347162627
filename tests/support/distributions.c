/* distributions.c: fills a matrix with samples of one distribution. */
#include "distributions.h"

#include <math.h>
#include <stdlib.h>

const char *get_distribution_name(distribution data_distribution)
{
    static const char *const names[DISTRIBUTION_COUNT] = {
        "noise",          "factors",       "graded",           "flat",         "clustered", "repeated",
        "rank-deficient", "weakly spiked", "repeated leading", "large gap",    "dominated", "binary",
        "one-hot",        "counts",        "collinear",        "heavy-tailed", "few rows"};
    return names[data_distribution];
}

/* A butterfly of Givens rotations, with `stride` doubling in each stage, mixes all columns in O(d log d) per row. */
void rotate_columns(test_matrix *x, rng *prng)
{
    const int64_t d = x->cols;
    double *cosines = allocate(d, sizeof *cosines), *sines = allocate(d, sizeof *sines);
    for (int64_t stride = 1; stride < d; stride *= 2) {
        for (int64_t j = 0; j < d; j++) {
            const double angle = 2 * M_PI * random_uniform(prng);
            cosines[j] = cos(angle);
            sines[j] = sin(angle);
        }
        for (int64_t i = 0; i < x->rows; i++) {
            double *row = get_row(x, i);
            for (int64_t start = 0; start < d; start += 2 * stride) {
                for (int64_t j = start; j < min_int(start + stride, d - stride); j++) {
                    const double left = row[j], right = row[j + stride];
                    row[j] = cosines[j] * left - sines[j] * right;
                    row[j + stride] = sines[j] * left + cosines[j] * right;
                }
            }
        }
    }
    free(cosines);
    free(sines);
}

/* The left singular vectors are the DCT-II basis without its constant vector, with the rows permuted. */
void fill_spectrum(test_matrix *x, const double *singular_values, rng *prng)
{
    const int64_t n = x->rows, period = 4 * n;
    int64_t *row_index = random_permutation(prng, n), *col_index = random_permutation(prng, x->cols);
    double *cosines = allocate(period, sizeof *cosines);
    for (int64_t t = 0; t < period; t++) cosines[t] = sqrt(2 / (double)n) * cos(2 * M_PI * (double)t / (double)period);
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < min_int(n - 1, x->cols); j++)
            get_row(x, row_index[i])[col_index[j]] = singular_values[j] * cosines[(2 * i + 1) * (j + 1) % period];
    rotate_columns(x, prng);
    free(cosines);
    free(row_index);
    free(col_index);
}

static void fill_known_spectrum(test_matrix *x, distribution data_distribution, rng *prng)
{
    const int64_t count = min_int(x->rows - 1, x->cols);
    const int64_t group_size = random_between(prng, 1, min_int(count, 24));
    const double min_value = random_magnitude(prng, -16, -1), cluster_width = random_magnitude(prng, -12, -3);
    const double group_ratio = random_magnitude(prng, -0.7, -0.01);
    const double tail_scale = random_magnitude(prng, -7, -1);
    double *values = allocate(count, sizeof *values);
    for (int64_t i = 0; i < count; i++) {
        const int64_t group = i / group_size;
        const double group_value = pow(group_ratio, (double)min_int(group, 12));
        switch (data_distribution) {
        case GRADED: values[i] = pow(min_value, (double)i / (double)count); break;
        case CLUSTERED: values[i] = group_value * (1 + cluster_width * random_uniform(prng)); break;
        case REPEATED: values[i] = group_value; break;
        case RANK_DEFICIENT: values[i] = group == 0 ? random_magnitude(prng, -2, 0) : 0; break;
        case WEAKLY_SPIKED: values[i] = 1 + (group == 0 ? tail_scale * random_uniform(prng) : 0); break;
        case REPEATED_LEADING: values[i] = group == 0 ? 1 : 0.9 * pow(0.97, (double)(i - group_size)); break;
        case LARGE_GAP: values[i] = i == 0 ? 1 : 4 * i < 3 * count ? 0.002 + 0.001 * random_uniform(prng) : 0; break;
        case DOMINATED: values[i] = i == 0 ? 1 : tail_scale / sqrt((double)i); break;
        default: values[i] = 1; break;
        }
    }
    fill_spectrum(x, values, prng);
    free(values);
}

static void fill_independent(test_matrix *x, distribution data_distribution, rng *prng)
{
    const double rate = random_magnitude(prng, -2, -0.05), power = random_magnitude(prng, -0.5, 0.2);
    double *scales = allocate(x->cols, sizeof *scales);
    for (int64_t j = 0; j < x->cols; j++)
        scales[j] = data_distribution == FACTORS ? 30 * pow((double)j + 1, -power) + 0.5 : rate * random_uniform(prng);
    for (int64_t i = 0; i < x->rows; i++) {
        double *row = get_row(x, i);
        const double row_factor = 2 * random_uniform(prng); /* Correlates the columns. */
        for (int64_t j = 0; j < x->cols; j++) {
            switch (data_distribution) {
            case FACTORS: row[j] = scales[j] * random_normal(prng); break;
            case BINARY: row[j] = random_bernoulli(prng, row_factor * scales[j]); break;
            case COUNTS: row[j] = floor(-8 * row_factor * scales[j] * log(random_uniform(prng))); break;
            case HEAVY_TAILED: row[j] = tan(M_PI * random_uniform(prng)); break;
            default: row[j] = random_normal(prng); break;
            }
        }
    }
    if (data_distribution == FACTORS) rotate_columns(x, prng);
    free(scales);
}

/* A factor of m levels gives an eigenvalue of multiplicity m - 1. Unused columns stay zero. */
static void fill_one_hot(test_matrix *x, rng *prng)
{
    int64_t used_cols = 0, combination_count = 1;
    for (int factor = 0; factor < 3; factor++) {
        const int64_t max_levels = min_int(x->cols - used_cols, x->rows / combination_count);
        if (max_levels < 2) break;
        const int64_t level_count =
            factor == 0 ? random_between(prng, 2, min_int(max_levels / 3 + 2, min_int(max_levels, 24))) : max_levels;
        for (int64_t i = 0; i < x->rows; i++) get_row(x, i)[used_cols + i / combination_count % level_count] = 1;
        used_cols += level_count;
        combination_count *= level_count;
    }
    x->rows -= x->rows % combination_count;
}

static void fill_collinear(test_matrix *x, rng *prng)
{
    const int64_t distinct_count = random_between(prng, 1, min_int(x->cols, 40));
    const double noise = random_bernoulli(prng, 0.3) ? 0 : random_magnitude(prng, -10, -1);
    for (int64_t i = 0; i < x->rows; i++) {
        double *row = get_row(x, i);
        for (int64_t j = 0; j < x->cols; j++)
            row[j] = j < distinct_count ? random_normal(prng) : row[j % distinct_count] + noise * random_normal(prng);
    }
}

static void fill_few_rows(test_matrix *x, rng *prng)
{
    const int64_t distinct_count = random_between(prng, 1, 6);
    for (int64_t i = 0; i < x->rows; i++)
        for (int64_t j = 0; j < x->cols; j++)
            get_row(x, i)[j] = i < distinct_count ? random_normal(prng) : get_row(x, i % distinct_count)[j];
}

void fill_distribution(test_matrix *x, distribution data_distribution, rng *prng)
{
    if (data_distribution >= GRADED && data_distribution <= DOMINATED)
        fill_known_spectrum(x, data_distribution, prng);
    else if (data_distribution == ONE_HOT)
        fill_one_hot(x, prng);
    else if (data_distribution == COLLINEAR)
        fill_collinear(x, prng);
    else if (data_distribution == FEW_ROWS)
        fill_few_rows(x, prng);
    else
        fill_independent(x, data_distribution, prng);
}
