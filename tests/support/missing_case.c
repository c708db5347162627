/* missing_case.c: generates the data of the missing-value and cross-validation tests. */
#include "missing_case.h"

#include <math.h>

/* The data is scaled to this noise and offset, so that it fits every element type. */
constexpr double NOISE_STD_DEV = 4;
constexpr double UNSIGNED_OFFSET = 120;
constexpr double MISSING_CODE = 127;

test_matrix make_factor_matrix(int64_t rows, int64_t cols, int64_t rank, double noise_std_dev, uint64_t seed)
{
    rng prng = {seed};
    const test_matrix x = make_zero_matrix(rows, cols);
    for (int64_t i = 0; i < rows * cols; i++) x.data[i] = noise_std_dev * random_normal(&prng);
    double loadings[cols];
    for (int64_t factor = 0; factor < rank; factor++) {
        for (int64_t j = 0; j < cols; j++) loadings[j] = copysign(1 + random_uniform(&prng), random_normal(&prng)) / 2;
        for (int64_t i = 0; i < rows; i++) {
            const double score = random_normal(&prng) * (1 - 0.5 * (double)factor / (double)rank);
            for (int64_t j = 0; j < cols; j++) get_row(&x, i)[j] += score * loadings[j];
        }
    }
    return x;
}

void hide_elements(const test_matrix *x, missing_pattern pattern, double fraction, uint64_t seed)
{
    rng prng = {~seed};
    double first_mean = 0;
    for (int64_t i = 0; i < x->rows; i++) first_mean += get_row(x, i)[0] / (double)x->rows;
    for (int64_t i = 0; i < x->rows; i++) {
        double *row = get_row(x, i);
        const double bias = copysign(0.7 * fmin(fraction, 1 - fraction), row[0] - first_mean);
        const int64_t block_start = 8 * i / x->rows * x->cols / 8;
        for (int64_t j = 0; j < x->cols; j++) {
            const bool is_in_block = (double)((j + block_start) % x->cols) < fraction * (double)x->cols;
            if (pattern == MISSING_BLOCKS      ? is_in_block
                : pattern == MISSING_BY_COLUMN ? j > 0 && random_bernoulli(&prng, fraction + bias)
                                               : random_bernoulli(&prng, fraction))
                row[j] = NAN;
        }
    }
}

static void sample_options(missing_case *test, double offset, rng *prng)
{
    fit_options *options = &test->options;
    const int64_t d = test->x.cols;
    test->column_values = make_zero_matrix(2, d);
    for (int64_t j = 0; j < d; j++) {
        get_row(&test->column_values, 0)[j] = offset + random_normal(prng);
        get_row(&test->column_values, 1)[j] = 1 + random_uniform(prng) / 4;
    }
    options->given_count = d;
    options->uncentered = offset == 0 && random_bernoulli(prng, 0.2);
    if (!options->uncentered && random_bernoulli(prng, 0.15)) options->centers = get_row(&test->column_values, 0);
    options->scale = random_bernoulli(prng, 0.3);
    if (random_bernoulli(prng, 0.15)) options->scales = get_row(&test->column_values, 1);
    options->whiten = random_bernoulli(prng, 0.3);
    options->has_ddof = random_bernoulli(prng, 0.3);
    options->threads = (int)random_between(prng, 1, 3);
}

test_matrix make_incomplete_matrix(int64_t rows, int64_t cols, int64_t rank, double fraction)
{
    const test_matrix x = make_factor_matrix(rows, cols, rank, 0.3, 1);
    hide_elements(&x, MISSING_AT_RANDOM, fraction, 1);
    return x;
}

missing_case make_missing_case(int64_t rows, int64_t cols, int64_t rank, double fraction, pca_missing_policy policy,
                               rng *prng)
{
    const int32_t type = (int32_t)random_between(prng, PCA_F64, random_bernoulli(prng, 0.5) ? PCA_F32 : PCA_BF16);
    const bool has_code = is_integer(type) || random_bernoulli(prng, 0.3);
    missing_case test = {make_factor_matrix(rows, cols, rank, 0.25, random_bits(prng)),
                         .layout = (layout)random_between(prng, 0, LAYOUT_COUNT - 1),
                         .options = {.count = rank,
                                     .missing_policy = policy,
                                     .input_type = type,
                                     .has_missing_code = has_code,
                                     .missing_code = MISSING_CODE}};
    const double offset = get_element_traits(type)->min == 0 || random_bernoulli(prng, 0.3) ? UNSIGNED_OFFSET : 0;
    const double stored_offset = type == PCA_I8 ? 0 : offset;
    for (int64_t i = 0; i < rows * cols; i++) {
        test.x.data[i] = round_value(stored_offset + 4 * NOISE_STD_DEV * test.x.data[i], type);
        if (test.x.data[i] == MISSING_CODE) test.x.data[i]--;
    }
    sample_options(&test, stored_offset, prng);
    /* Beyond half of the columns, blocks would leave pairs of columns that are never observed together. */
    missing_pattern pattern = (missing_pattern)random_between(prng, 0, MISSING_PATTERN_COUNT - 1);
    if (pattern == MISSING_BLOCKS && fraction > 0.4) pattern = MISSING_AT_RANDOM;
    test.pattern = pattern;
    hide_elements(&test.x, pattern, fraction, random_bits(prng));
    for (int64_t j = 0, empty_row = random_between(prng, 0, 2 * rows); fraction > 0 && empty_row < rows && j < cols;
         j++)
        get_row(&test.x, empty_row)[j] = NAN;

    test.encoded = repeat_matrix(&test.x, 1, 0);
    for (int64_t i = 0; has_code && i < rows * cols; i++)
        if (isnan(test.x.data[i]) && (is_integer(type) || i % 2 == 0)) test.encoded.data[i] = MISSING_CODE;
    if (random_bernoulli(prng, 0.4)) test.encoded.weights = test.x.weights = allocate(rows, sizeof(double));
    for (int64_t i = 0; test.x.weights && i < rows; i++)
        test.x.weights[i] = random_bernoulli(prng, 0.1) ? 0 : 0.5 + 2 * random_uniform(prng);
    test.matrix = make_typed_matrix(&test.encoded, type, test.layout);
    set_context("%lld x %lld %s, %s, rank %lld, pattern %d, fraction %.2f, policy %d, code %d, weights %d, scale %d",
                (long long)rows, (long long)cols, get_element_traits(type)->name, get_layout_name(test.layout),
                (long long)rank, pattern, fraction, policy, has_code, test.x.weights != nullptr, test.options.scale);
    return test;
}

void free_missing_case(missing_case *test)
{
    test->encoded.weights = nullptr;
    free_matrix(&test->encoded);
    free_matrix(&test->x);
    free_matrix(&test->column_values);
    free_typed_matrix(&test->matrix);
}
