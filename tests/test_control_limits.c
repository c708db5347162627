/* test_control_limits.c: the false-alarm rates of pca_distance_limits() on small samples, and its invariances. */
#include "property_test.h"

#include <math.h>

enum : uint8_t { T2, Q, DISTANCE_COUNT };

typedef enum spectrum_shape : uint8_t { ISOTROPIC, POWER_LAW, SPIKED, SPECTRUM_SHAPE_COUNT } spectrum_shape;

/* A simulation on Gaussian samples of `n` x `d`, with limits for `k` components. A nonzero `options.count` tests only
 * the T^2 limit, from a truncated model. */
typedef struct simulation {
    int64_t n, d, k;
    spectrum_shape shape;
    fit_options options;
    bool normalizes_weights; /* The weights are uniform in (0.5, 1.5), divided by their sum. */
    int fit_count;
    double confidence;
    uint64_t seed;
} simulation;

static double get_population_variance(spectrum_shape shape, int64_t index)
{
    if (shape == POWER_LAW) return pow((double)index + 1, -1.5);
    return shape == SPIKED && index < 3 ? 40 / ((double)index + 1) : 1;
}

/* The population's components are the same random directions for every `seed`. */
static test_matrix generate_rows(int64_t rows, int64_t cols, spectrum_shape shape, uint64_t seed)
{
    test_matrix x = make_gaussian_matrix(rows, cols, 1, seed);
    for (int64_t j = 0; j < cols; j++) {
        const double std_dev = sqrt(get_population_variance(shape, j));
        for (int64_t i = 0; i < rows; i++) get_row(&x, i)[j] *= std_dev;
    }
    rotate_columns(&x, &(rng){1});
    return x;
}

static pca_model *fit_sample(const simulation *spec, uint64_t seed)
{
    test_matrix x = generate_rows(spec->n, spec->d, spec->shape, seed);
    if (spec->normalizes_weights) {
        rng generator = {~seed};
        x.weights = allocate(x.rows, sizeof *x.weights);
        double sum = 0;
        for (int64_t i = 0; i < x.rows; i++) sum += x.weights[i] = 0.5 + random_uniform(&generator);
        for (int64_t i = 0; i < x.rows; i++) x.weights[i] /= sum;
    }
    pca_model *model = fit_matrix(&spec->options, &x);
    free_matrix(&x);
    return model;
}

/* Fits one sample, and adds the fraction of `new_row_count` new rows that exceed each limit to `rates`. */
static void add_false_alarm_rates(const simulation *spec, int64_t new_row_count, rng *generator, double *rates)
{
    pca_model *full_model = fit_sample(spec, random_bits(generator)), *model = truncate_model(full_model, spec->k);
    test_matrix new_rows = generate_rows(new_row_count, spec->d, spec->shape, random_bits(generator));
    test_matrix distances = make_zero_matrix(DISTANCE_COUNT, new_row_count);
    const pca_input view = get_input(&new_rows);
    double limits[DISTANCE_COUNT] = {};
    double *q_limit = spec->options.count == 0 ? &limits[Q] : nullptr;
    assert_ok(pca_distance_limits(full_model, spec->k, spec->confidence, &limits[T2], q_limit, &last_error));
    assert_ok(pca_distances(model, &view, get_row(&distances, T2), get_row(&distances, Q), &last_error));
    for (int distance = 0; distance < DISTANCE_COUNT; distance++)
        for (int64_t row = 0; row < new_row_count; row++)
            rates[distance] += (get_row(&distances, distance)[row] > limits[distance]) / (double)new_row_count;
    free_matrix(&distances);
    free_matrix(&new_rows);
    pca_model_free(model);
    pca_model_free(full_model);
}

static bool is_in_range(double ratio)
{
    return ratio >= 0.4 && ratio <= 3;
}

/* Asserts that the mean rate over fits is 0.4 to 3 times 1 - `spec.confidence`. The rates of single fits are skewed, so
 * while the mean is out of range, more batches of `spec.fit_count` fits are added to it. */
static void assert_false_alarm_rates(simulation spec)
{
    constexpr int max_batch_count = 20;
    const double nominal_rate = 1 - spec.confidence;
    double sums[DISTANCE_COUNT] = {};
    rng generator = {spec.seed};
    for (int batch_count = 1; batch_count <= max_batch_count; batch_count++) {
        for (int i = 0; i < spec.fit_count; i++)
            add_false_alarm_rates(&spec, (int64_t)(100 / nominal_rate / spec.fit_count), &generator, sums);
        const double expected_sum = nominal_rate * batch_count * spec.fit_count;
        set_context(
            "%lld x %lld, k %lld, spectrum %d, confidence %g: T2 and Q have %.3g and %.3g times the nominal rate",
            (long long)spec.n, (long long)spec.d, (long long)spec.k, spec.shape, spec.confidence,
            sums[T2] / expected_sum, sums[Q] / expected_sum);
        if (is_in_range(sums[T2] / expected_sum) && (spec.options.count > 0 || is_in_range(sums[Q] / expected_sum)))
            return;
    }
    FAIL("a false-alarm rate is out of range after %d fits", max_batch_count * spec.fit_count);
}

static void limits_are_calibrated_with_many_components(void **)
{
    static const simulation cases[] = {
        {.n = 1000, .d = 500, .k = 100, .shape = POWER_LAW, .fit_count = 3, .confidence = 0.99},
        {.n = 200, .d = 50, .k = 20, .shape = POWER_LAW, .options.scale = true, .fit_count = 8, .confidence = 0.99},
        {.n = 60, .d = 700, .k = 30, .shape = POWER_LAW, .options.scale = true, .fit_count = 8, .confidence = 0.99}};
    for (int64_t i = 0; i < COUNT(cases); i++) assert_false_alarm_rates(cases[i]);
}

static void limits_are_calibrated_at_other_confidences(void **)
{
    static const simulation cases[] = {
        {.n = 40, .d = 80, .k = 10, .shape = ISOTROPIC, .fit_count = 10, .confidence = 0.95},
        {.n = 50, .d = 12, .k = 5, .shape = POWER_LAW, .fit_count = 20, .confidence = 0.999}};
    for (int64_t i = 0; i < COUNT(cases); i++) assert_false_alarm_rates(cases[i]);
}

static void limits_are_calibrated_with_normalized_weights(void **)
{
    simulation spec = {.n = 100, .d = 50, .k = 15, .shape = POWER_LAW, .fit_count = 10, .confidence = 0.99};
    spec.normalizes_weights = spec.options.has_ddof = true;
    assert_false_alarm_rates(spec);
}

/* The discarded variances are those of white noise, which is what a truncated model assumes. */
static void t2_limit_is_calibrated_for_truncated_model(void **)
{
    static const simulation cases[] = {
        {.n = 60, .d = 300, .k = 12, .shape = ISOTROPIC, .options.count = 12, .fit_count = 10, .confidence = 0.99},
        {.n = 100, .d = 50, .k = 25, .shape = ISOTROPIC, .options.count = 25, .fit_count = 10, .confidence = 0.99},
        {.n = 50, .d = 100, .k = 3, .shape = SPIKED, .options.count = 3, .fit_count = 10, .confidence = 0.99},
        {.n = 80, .d = 40, .k = 8, .shape = SPIKED, .options.count = 10, .fit_count = 10, .confidence = 0.99}};
    for (int64_t i = 0; i < COUNT(cases); i++) assert_false_alarm_rates(cases[i]);
}

static void check_false_alarm_rates(uint64_t seed)
{
    static const simulation sizes[] = {{.n = 20, .d = 200}, {.n = 30, .d = 100}, {.n = 40, .d = 40}, {.n = 60, .d = 30},
                                       {.n = 30, .d = 8},   {.n = 150, .d = 15}, {.n = 500, .d = 5}};
    rng generator = {seed};
    simulation spec = sizes[seed % COUNT(sizes)];
    spec.fit_count = 15;
    spec.confidence = 0.99;
    const int64_t max_count = min_int(spec.n, spec.d) * 3 / 4;
    spec.k = random_between(&generator, 1, random_bernoulli(&generator, 0.4) ? 3 : max_count);
    spec.shape = (spectrum_shape)random_between(&generator, 0, SPECTRUM_SHAPE_COUNT - 1);
    spec.options.scale = random_bernoulli(&generator, 0.5);
    spec.options.uncentered = random_bernoulli(&generator, 0.2);
    spec.options.has_ddof = random_bernoulli(&generator, 0.2);
    spec.seed = random_bits(&generator);
    assert_false_alarm_rates(spec);
}

static void limits_are_calibrated_for_every_aspect_ratio(void **)
{
    for_each_seed(check_false_alarm_rates, 14);
}

/* Asserts that the limits of `model` are `t2_factor` and `q_factor` times `expected`, then frees `model`. */
static void assert_limits_and_free(pca_model *model, int64_t count, const double *expected, double t2_factor,
                                   double q_factor)
{
    double t2 = 0, q = 0;
    assert_ok(pca_distance_limits(model, count, 0.99, &t2, &q, &last_error));
    assert_near(t2 / t2_factor / expected[T2], 1, 1e-6);
    assert_near(q / q_factor / expected[Q], 1, 1e-6);
    pca_model_free(model);
}

static pca_model *import_model(const pca_model *model, const double *variances, int64_t rows)
{
    const pca_input components = pca_input_row_major(pca_model_components(model), PCA_F64,
                                                     pca_model_n_components(model), pca_model_n_features(model));
    double total_variance = 0;
    for (int64_t i = 0; i < components.rows; i++) total_variance += variances[i];
    pca_model *imported = nullptr;
    assert_ok(pca_model_from_parts(nullptr, &components, variances, total_variance, nullptr, nullptr, rows, &imported,
                                   &last_error));
    return imported;
}

static void assert_invariances(int64_t rows, int64_t cols, int64_t count)
{
    set_context("%lld x %lld", (long long)rows, (long long)cols);
    test_matrix x = generate_rows(rows, cols, POWER_LAW, 1), variances = make_zero_matrix(1, min_int(rows, cols));
    pca_model *model = fit_matrix(DEFAULT_OPTIONS, &x);
    double expected[DISTANCE_COUNT];
    assert_ok(pca_distance_limits(model, count, 0.99, &expected[T2], &expected[Q], &last_error));

    assert_limits_and_free(reload_model(model), count, expected, 1, 1);
    assert_limits_and_free(fit_matrix(OPTIONS(.whiten = true), &x), count, expected, 1, 1);
    /* T^2 is proportional to n - ddof, and Q does not depend on it. */
    const double n = (double)rows;
    assert_limits_and_free(fit_matrix(OPTIONS(.has_ddof = true, .ddof = 4.5), &x), count, expected, (n - 4.5) / (n - 1),
                           1);
    /* Other libraries report a null variance as a rounding error. */
    for (int64_t i = 0; i < variances.cols; i++) variances.data[i] = pca_model_explained_variance(model)[i] + 1e-30;
    assert_limits_and_free(import_model(model, variances.data, rows), count, expected, 1, 1);
    static const double factors[] = {1e-150, 1e300};
    double global_scale = 1;
    for (int64_t step = 0; step < COUNT(factors); step++) {
        for (int64_t i = 0; i < rows * cols; i++) x.data[i] *= factors[step];
        global_scale *= factors[step];
        assert_limits_and_free(fit_matrix(DEFAULT_OPTIONS, &x), count, expected, 1, global_scale * global_scale);
    }
    pca_model_free(model);
    free_matrix(&variances);
    free_matrix(&x);
}

static void limits_are_invariant_to_representation(void **)
{
    assert_invariances(30, 8, 3);
    assert_invariances(20, 50, 6);
}

static void limits_are_invariant_to_frequency_weights_and_zero_columns(void **)
{
    test_matrix x = generate_rows(20, 6, POWER_LAW, 2), repeated = repeat_matrix(&x, 3, 0),
                padded = make_zero_matrix(60, 8);
    pca_model *model = fit_matrix(DEFAULT_OPTIONS, &repeated);
    double expected[DISTANCE_COUNT];
    assert_ok(pca_distance_limits(model, 2, 0.99, &expected[T2], &expected[Q], &last_error));
    x.weights = allocate(x.rows, sizeof *x.weights);
    for (int64_t i = 0; i < x.rows; i++) x.weights[i] = 3;
    assert_limits_and_free(fit_matrix(DEFAULT_OPTIONS, &x), 2, expected, 1, 1);
    for (int64_t i = 0; i < 60; i++) memcpy(get_row(&padded, i), get_row(&repeated, i), 6 * sizeof(double));
    assert_limits_and_free(fit_matrix(DEFAULT_OPTIONS, &padded), 2, expected, 1, 1);
    pca_model_free(model);
    free_matrix(&padded);
    free_matrix(&repeated);
    free_matrix(&x);
}

/* The 99% quantiles of chi^2(2) and chi^2(4) are 9.2103 and 13.2767. */
static void limits_converge_to_chi_square_with_tied_variances(void **)
{
    static const double spectra[][6] = {{9, 4, 1, 1, 1, 1}, {1, 1, 1, 1, 1, 1}, {5, 1 + 1e-9, 1, 1, 1, 1}};
    test_matrix covariance = make_zero_matrix(6, 6);
    const pca_input view = get_input(&covariance);
    for (int64_t i = 0; i < COUNT(spectra); i++)
        for (int64_t rows = 100; rows <= 1000000000000; rows *= 10) {
            set_context("spectrum %lld, %lld rows", (long long)i, (long long)rows);
            for (int j = 0; j < 6; j++) get_row(&covariance, j)[j] = spectra[i][j];
            pca_model *model = fit_covariance(DEFAULT_OPTIONS, &view, nullptr, rows);
            double t2 = 0, q = 0;
            assert_ok(pca_distance_limits(model, 2, 0.99, &t2, &q, &last_error));
            assert_near(t2 / 9.2103, 1, 1e-5 + 20 / (double)rows);
            assert_near(q / 13.2767, 1, 1e-5 + 20 / (double)rows);
            pca_model_free(model);
        }
    free_matrix(&covariance);
}

static void limits_increase_with_confidence(void **)
{
    static const double confidences[] = {1e-9, 0.01, 0.3, 0.5, 0.9, 0.95, 0.99, 0.999, 1 - 1e-9};
    test_matrix x = generate_rows(12, 30, SPIKED, 3);
    pca_model *model = fit_matrix(DEFAULT_OPTIONS, &x);
    for (int64_t count = 1; count <= 10; count += 9) {
        double previous_t2 = 0, previous_q = 0;
        for (int64_t i = 0; i < COUNT(confidences); i++) {
            double t2 = 0, q = 0;
            assert_ok(pca_distance_limits(model, count, confidences[i], &t2, &q, &last_error));
            assert_that(t2 > previous_t2 && q > previous_q);
            previous_t2 = t2;
            previous_q = q;
        }
    }
    pca_model_free(model);
    free_matrix(&x);
}

static void rejects_count_that_spans_wide_sample(void **)
{
    for (int64_t cols = 10; cols <= 30; cols += 20) {
        test_matrix x = generate_rows(10, cols, ISOTROPIC, 4);
        pca_model *model = fit_matrix(DEFAULT_OPTIONS, &x), *spanning_model = fit_matrix(OPTIONS(.count = 9), &x);
        double limit = 0;
        assert_error(pca_distance_limits(model, 9, 0.99, nullptr, &limit, &last_error), PCA_ERR_SHAPE, "count|rank");
        assert_error(pca_distance_limits(model, 10, 0.99, &limit, nullptr, &last_error), PCA_ERR_SHAPE, "10|9");
        assert_error(pca_distance_limits(spanning_model, 9, 0.99, &limit, nullptr, &last_error), PCA_ERR_SHAPE, "rank");
        assert_ok(pca_distance_limits(spanning_model, 8, 0.99, &limit, nullptr, &last_error));
        pca_model_free(spanning_model);
        pca_model_free(model);
        free_matrix(&x);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(limits_are_calibrated_with_many_components),
        cmocka_unit_test(limits_are_calibrated_at_other_confidences),
        cmocka_unit_test(limits_are_calibrated_with_normalized_weights),
        cmocka_unit_test(t2_limit_is_calibrated_for_truncated_model),
        property_test(limits_are_calibrated_for_every_aspect_ratio),
        cmocka_unit_test(limits_are_invariant_to_representation),
        cmocka_unit_test(limits_are_invariant_to_frequency_weights_and_zero_columns),
        cmocka_unit_test(limits_converge_to_chi_square_with_tied_variances),
        cmocka_unit_test(limits_increase_with_confidence),
        cmocka_unit_test(rejects_count_that_spans_wide_sample),
    };
    return RUN_SUITE(tests);
}
