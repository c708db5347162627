/* test_f32_accuracy.c: f32 fits meet the tolerance on data that maximizes rounding errors. */
#include "property_test.h"

#include <math.h>
#include <stdlib.h>

/* Frees `x`. A `component_count` of 0 keeps every component. */
static void assert_f32_fit(test_matrix x, int64_t component_count)
{
    const fit_options options = {.count = component_count};
    round_matrix(&x, PCA_F32);
    typed_matrix matrix = make_typed_matrix(&x, PCA_F32, ROW_MAJOR);
    reference expected = compute_lapack_reference(&x, &options);
    pca_model *model = fit_view(&options, &matrix.view);
    assert_accuracy(model, &expected, &options, get_tolerance(&options, PCA_F32, false));
    pca_model_free(model);
    free_reference(&expected);
    free_typed_matrix(&matrix);
    free_matrix(&x);
}

static test_matrix make_spectrum_matrix(int64_t rows, int64_t cols, const double *singular_values, uint64_t seed)
{
    test_matrix x = make_zero_matrix(rows, cols);
    fill_spectrum(&x, singular_values, &(rng){seed});
    return x;
}

/* Power-law spectra whose tails range from above the a-priori error bound to below f32 resolution. Then rank RANK, plus
 * one singular value that ranges from below the absolute tolerance to above the f32 rounding error. */
static void meets_tolerance_near_error_bound_threshold(void **)
{
    constexpr int ROWS = 1500;
    constexpr int COLS = 160;
    constexpr int RANK = 30;
    double singular_values[COLS];
    for (uint64_t step = 0; step < 6; step++) {
        set_context("step %d", (int)step);
        for (int i = 0; i < COLS; i++) singular_values[i] = pow(i + 1, -0.75 - 0.2 * (double)step);
        assert_f32_fit(make_spectrum_matrix(ROWS, COLS, singular_values, step), 0);
        assert_f32_fit(make_spectrum_matrix(ROWS, COLS, singular_values, step), RANK);
        for (int i = RANK; i < COLS; i++) singular_values[i] = i == RANK ? 1e-6 * pow(4, (double)step) : 0;
        assert_f32_fit(make_spectrum_matrix(ROWS, COLS, singular_values, step), 0);
    }
}

/* Frees `x`. */
static test_matrix transpose_matrix(test_matrix x)
{
    test_matrix transposed = make_zero_matrix(x.cols, x.rows);
    for (int64_t i = 0; i < x.rows; i++)
        for (int64_t j = 0; j < x.cols; j++) get_row(&transposed, j)[i] = get_row(&x, i)[j];
    free_matrix(&x);
    return transposed;
}

static void assert_random_f32_fit(test_matrix x, double transpose_probability, rng *prng)
{
    const int64_t max_count = min_int(x.rows, x.cols);
    const int64_t counts[] = {max_count, max_count, 2, 3, random_between(prng, 1, max_count)};
    const int64_t count = RANDOM_CHOICE(prng, counts);
    assert_f32_fit(random_bernoulli(prng, transpose_probability) ? transpose_matrix(x) : x, count);
}

typedef struct repetition_spec {
    int64_t distinct_rows, cols, repeat_count;
    double power;          /* Before rotation, column j is multiplied by (j + 1)^power. */
    double dominant_scale; /* The scale of column 0. */
    double decades;        /* The other columns have scales from 10^-decades to 1. */
} repetition_spec;

/* Equal terms have equal rounding errors, which accumulate. A dominant column then lets tiny components be accepted. */
static test_matrix make_repeated_rows(repetition_spec spec, uint64_t seed)
{
    rng prng = {seed};
    test_matrix rows = make_gaussian_matrix(spec.distinct_rows, spec.cols, 1, seed);
    test_matrix x = make_zero_matrix(spec.distinct_rows * spec.repeat_count, spec.cols);
    for (int64_t i = 0; i < spec.distinct_rows * spec.cols; i++)
        rows.data[i] *= pow((double)(i % spec.cols + 1), spec.power);
    rotate_columns(&rows, &prng);
    for (int64_t j = 0; j < spec.cols; j++) {
        const double scale = j == 0 ? spec.dominant_scale : random_magnitude(&prng, -spec.decades, 0);
        for (int64_t i = 0; i < x.rows; i++) get_row(&x, i)[j] = scale * get_row(&rows, i / spec.repeat_count)[j];
    }
    free_matrix(&rows);
    return x;
}

static void fits_repeated_rows_with_dominant_column(uint64_t seed)
{
    rng prng = {~seed};
    repetition_spec spec = {.cols = (int64_t)random_magnitude(&prng, 1.2, 2.45)};
    spec.distinct_rows = random_between(&prng, spec.cols / 8, 5 * spec.cols / 4);
    spec.repeat_count = random_between(&prng, 7, min_int(400, 8 + 1000000 / (spec.distinct_rows * spec.cols)));
    spec.power = -1.3 * random_uniform(&prng);
    spec.dominant_scale = random_magnitude(&prng, 2, 3.8);
    spec.decades = 1.5 * random_uniform(&prng);
    set_context("seed %d: %d x %d, each row %d times", (int)seed, (int)spec.distinct_rows, (int)spec.cols,
                (int)spec.repeat_count);
    assert_random_f32_fit(make_repeated_rows(spec, seed), 0.4, &prng);
}

static void fits_repeated_columns_with_outlier_row(void **)
{
    const repetition_spec large = {
        .distinct_rows = 234, .cols = 296, .repeat_count = 7, .power = -0.77, .dominant_scale = 1500};
    repetition_spec small = {.distinct_rows = 60, .cols = 100, .repeat_count = 100, .power = -0.77};
    for (uint64_t seed = 1; seed <= 6; seed++) {
        set_context("seed %d", (int)seed);
        if (seed <= 2) assert_f32_fit(transpose_matrix(make_repeated_rows(large, seed)), 0);
        small.dominant_scale = pow(3, (double)seed);
        assert_f32_fit(transpose_matrix(make_repeated_rows(small, seed)), 0);
    }
}

/* PREFIX_ROWS equal rows far from the mean, then white noise. The rounding errors of the prefix split the equal
 * eigenvalues of the noise, by an amount that grows with their multiplicity. */
static void check_constant_prefix(uint64_t seed)
{
    constexpr int64_t PREFIX_ROWS = 256;
    rng prng = {seed};
    const int64_t cols = (int64_t)random_magnitude(&prng, 1.2, 2.5);
    const int64_t rows = PREFIX_ROWS * random_between(&prng, 4, 12);
    const double prefix_scale = random_magnitude(&prng, 0.4, 1.3);
    set_context("seed %d: %d x %d, constant rows of scale %.1f", (int)seed, (int)rows, (int)cols, prefix_scale);
    test_matrix x = make_zero_matrix(rows, cols), noise = slice_rows(&x, PREFIX_ROWS, rows - PREFIX_ROWS);
    double *singular_values = allocate(cols, sizeof *singular_values);
    for (int64_t j = 0; j < cols; j++) {
        singular_values[j] = sqrt((double)noise.rows);
        x.data[j] = prefix_scale * random_normal(&prng);
    }
    for (int64_t i = cols; i < PREFIX_ROWS * cols; i++) x.data[i] = x.data[i - cols];
    fill_spectrum(&noise, singular_values, &prng);
    free(singular_values);
    assert_random_f32_fit(x, 0.15, &prng);
}

static void fits_constant_rows_followed_by_white_noise(void **)
{
    /* These are just within the a-priori error bound, where the bound for an isolated eigenvalue is too small. */
    static const uint64_t worst_seeds[] = {556, 1109, 1379};
    for (int64_t i = 0; i < COUNT(worst_seeds); i++) check_constant_prefix(worst_seeds[i]);
    for_each_seed(check_constant_prefix, 12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(meets_tolerance_near_error_bound_threshold),
        seeded_test(fits_repeated_rows_with_dominant_column, 12),
        cmocka_unit_test(fits_repeated_columns_with_outlier_row),
        property_test(fits_constant_rows_followed_by_white_noise),
    };
    return RUN_SUITE(tests);
}
