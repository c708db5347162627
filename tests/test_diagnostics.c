/* test_diagnostics.c: log-likelihood, T^2, Q and control limits, against closed forms, tables and simulation. */
#include "api_wrappers.h"
#include "distributions.h"

#include <math.h>
#include <stdlib.h>

constexpr int COLS = 6;

/* Returns the log density of N(0, `covariance`) at `centered_row`. Gaussian elimination overwrites both. */
static double compute_gaussian_log_density(double covariance[COLS][COLS], double centered_row[COLS])
{
    double sum = 0;
    for (int pivot = 0; pivot < COLS; pivot++) {
        const double variance = covariance[pivot][pivot];
        sum += log(2 * M_PI * variance) + centered_row[pivot] * centered_row[pivot] / variance;
        for (int row = pivot + 1; row < COLS; row++) {
            const double multiplier = covariance[row][pivot] / variance;
            centered_row[row] -= multiplier * centered_row[pivot];
            for (int col = pivot; col < COLS; col++) covariance[row][col] -= multiplier * covariance[pivot][col];
        }
    }
    return -sum / 2;
}

static double compute_expected_log_density(const pca_model *model, const double *row)
{
    const double *v = pca_model_components(model), *scale = pca_model_scale(model);
    const double noise_variance = pca_model_noise_variance(model);
    double covariance[COLS][COLS], centered_row[COLS];
    for (int a = 0; a < COLS; a++) {
        centered_row[a] = row[a] - pca_model_mean(model)[a];
        for (int b = 0; b < COLS; b++) {
            double element = a == b ? noise_variance : 0;
            for (int64_t c = 0; c < pca_model_n_components(model); c++)
                element +=
                    (pca_model_explained_variance(model)[c] - noise_variance) * v[c * COLS + a] * v[c * COLS + b];
            covariance[a][b] = element * scale[a] * scale[b];
        }
    }
    return compute_gaussian_log_density(covariance, centered_row);
}

static void log_likelihood_matches_gaussian_density(void **)
{
    test_matrix x = make_gaussian_matrix(30, COLS, 0.6, 1);
    const pca_input view = get_input(&x);
    double log_densities[30];
    for (int variant = 0; variant < 4 * COLS; variant++) {
        const fit_options options = {.count = 1 + variant / 4, .scale = variant & 1, .whiten = variant & 2};
        pca_model *model = fit_matrix(&options, &x);
        assert_ok(pca_log_likelihood(model, &view, log_densities, &last_error));
        for (int64_t i = 0; i < x.rows; i++)
            assert_near(log_densities[i], compute_expected_log_density(model, get_row(&x, i)), 1e-11);
        pca_model_free(model);
    }
    free_matrix(&x);
}

/* The data has rank 1, so k = 1 gives a noise variance of 0 and k >= 2 keeps a null component. */
static void singular_model_has_distances_but_no_log_likelihood(void **)
{
    const pca_input row = get_input(&MATRIX(3, 5, 4, 4));
    FOR_EACH_BACKEND (backend) {
        for (int64_t count = 1; count <= 3; count++) {
            set_context("%s, k %lld", pca_backend_name(backend), (long long)count);
            pca_model *model =
                fit_matrix(OPTIONS(.backend = backend, .count = count), &MATRIX(3, 1, 2, 2, 2, 4, 4, 3, 6, 6));
            double log_density = 0, t2 = 0, q = 0;
            assert_error(pca_log_likelihood(model, &row, &log_density, &last_error), PCA_ERR_SINGULAR, "variance");
            assert_ok(pca_distances(model, &row, &t2, nullptr, &last_error));
            assert_ok(pca_distances(model, &row, nullptr, &q, &last_error));
            assert_near(t2, 1.0 / 9, 1e-13);
            assert_near(q, 8, 1e-13);
            pca_model_free(model);
        }
    }
}

static pca_model *import_model(const test_matrix *components, const double *variances, double total, int64_t rows)
{
    const pca_input view = get_input(components);
    pca_model *model = nullptr;
    assert_ok(pca_model_from_parts(nullptr, &view, variances, total, nullptr, nullptr, rows, &model, &last_error));
    return model;
}

/* Each row is a linear combination of three exact components, plus `residual` times an orthogonal unit vector. Q
 * computed as |x|^2 - |scores|^2 would have no correct digit. */
static void assert_accurate_q(int32_t type, double residual, int64_t rows)
{
    test_matrix components = make_zero_matrix(3, 64), x = make_zero_matrix(rows, 64);
    for (int64_t j = 0; j < 64; j++) {
        for (int64_t c = 0; c < 3; c++) get_row(&components, c)[j] = get_hadamard_element(c + 1, j) / 8;
        for (int64_t i = 0; i < rows; i++)
            get_row(&x, i)[j] = (3 * get_hadamard_element(1, j) + (double)(i % 5) * get_hadamard_element(3, j) +
                                 residual * get_hadamard_element(9, j)) /
                                8;
    }
    pca_model *model = import_model(&components, VALUES(3, 2, 1), 7, 100);
    double *q = allocate(rows, sizeof *q);
    for (layout input_layout = 0; input_layout < LAYOUT_COUNT; input_layout++) {
        set_context("%lld rows, %s %s", (long long)rows, get_element_traits(type)->name, get_layout_name(input_layout));
        typed_matrix matrix = make_typed_matrix(&x, type, input_layout);
        assert_ok(pca_distances(model, &matrix.view, nullptr, q, &last_error));
        for (int64_t i = 0; i < rows; i++) assert_near(q[i] / (residual * residual), 1, 1e-5);
        free_typed_matrix(&matrix);
    }
    free(q);
    pca_model_free(model);
    free_matrix(&components);
    free_matrix(&x);
}

static void q_is_accurate_for_small_residuals(void **)
{
    for (int64_t rows = 1; rows <= 400; rows *= 20) {
        assert_accurate_q(PCA_F64, 0x1p-30, rows);
        assert_accurate_q(PCA_F32, 0x1p-18, rows);
    }
}

/* Returns a full-rank model with identity components: `leading_count` variances of 100, then `trailing_count` of
 * `trailing_variance`. */
static pca_model *make_two_level_model(int64_t leading_count, int64_t trailing_count, double trailing_variance,
                                       int64_t rows)
{
    const int64_t d = leading_count + trailing_count;
    test_matrix components = make_zero_matrix(d, d), variances = make_zero_matrix(1, d);
    for (int64_t c = 0; c < d; c++) {
        get_row(&components, c)[c] = 1;
        variances.data[c] = c < leading_count ? 100 : trailing_variance;
    }
    pca_model *model = import_model(&components, variances.data,
                                    100 * (double)leading_count + trailing_variance * (double)trailing_count, rows);
    free_matrix(&components);
    free_matrix(&variances);
    return model;
}

typedef struct quantile {
    double confidence;
    int64_t df, denominator_df; /* Degrees of freedom. */
    double value;               /* To three decimal places, as in statistical tables. */
} quantile;

/* With every component kept, a new row's T^2 is k (n^2 - 1) / (n (n - k)) times F(k, n - k). */
static void t2_limit_matches_f_quantiles(void **)
{
    static const quantile f_table[] = {{.confidence = 0.95, .df = 1, .denominator_df = 10, .value = 4.965},
                                       {.confidence = 0.95, .df = 2, .denominator_df = 10, .value = 4.103},
                                       {.confidence = 0.95, .df = 3, .denominator_df = 20, .value = 3.098},
                                       {.confidence = 0.99, .df = 5, .denominator_df = 30, .value = 3.699},
                                       {.confidence = 0.99, .df = 2, .denominator_df = 60, .value = 4.977},
                                       {.confidence = 0.95, .df = 10, .denominator_df = 120, .value = 1.910},
                                       {.confidence = 0.90, .df = 4, .denominator_df = 8, .value = 2.806},
                                       {.confidence = 0.99, .df = 1, .denominator_df = 1, .value = 4052.181},
                                       {.confidence = 0.999, .df = 3, .denominator_df = 10, .value = 12.553},
                                       {.confidence = 0.5, .df = 7, .denominator_df = 7, .value = 1},
                                       {.confidence = 0.95, .df = 1, .denominator_df = 4000000000, .value = 3.841}};
    for (int64_t i = 0; i < COUNT(f_table); i++) {
        const int64_t k = f_table[i].df, rows = k + f_table[i].denominator_df;
        const double n = (double)rows;
        pca_model *model = make_two_level_model(k, 0, 1, rows);
        double limit = 0;
        assert_ok(pca_distance_limits(model, k, f_table[i].confidence, &limit, nullptr, &last_error));
        assert_near(limit * n * (n - (double)k) / ((double)k * (n * n - 1)), f_table[i].value, 5e-4);
        pca_model_free(model);
    }
}

/* For large n and m discarded components of equal variance, Q is that variance times chi^2(m). */
static void q_limit_matches_chi_square_quantiles(void **)
{
    static const quantile chi_square[] = {
        {.confidence = 0.95, .df = 1, .value = 3.841},   {.confidence = 0.95, .df = 2, .value = 5.991},
        {.confidence = 0.99, .df = 5, .value = 15.086},  {.confidence = 0.95, .df = 10, .value = 18.307},
        {.confidence = 0.99, .df = 30, .value = 50.892}, {.confidence = 0.05, .df = 10, .value = 3.940},
        {.confidence = 0.999, .df = 4, .value = 18.467}, {.confidence = 0.5, .df = 3, .value = 2.366}};
    for (int64_t i = 0; i < COUNT(chi_square); i++) {
        const double trailing_variance = i % 2 == 0 ? 0.25 : 1e-3;
        pca_model *model = make_two_level_model(2, chi_square[i].df, trailing_variance, 1000000000);
        double limit = 0;
        assert_ok(pca_distance_limits(model, 2, chi_square[i].confidence, nullptr, &limit, &last_error));
        assert_near(limit / trailing_variance, chi_square[i].value, 5e-4);
        pca_model_free(model);
    }
}

/* With two degrees of freedom, both quantiles have closed forms at every confidence. The fit is uncentered, so with
 * every component kept T^2 is k (n - 1) / (n - k + 1) times F(k, n - k + 1). The weights give Q a large n. */
static void limits_are_accurate_at_extreme_confidences_and_scales(void **)
{
    static const double confidences[] = {1e-9, 0.3, 1 - 0x1p-20, 1 - 0x1p-40}, scales[] = {1e-150, 1, 1e150};
    const test_matrix rows = MATRIX(4, 9, 0, 0, 0, 0, 7, 0, 0, 0, 0, 2, 0, 0, 0, 0, 2);
    for (int64_t s = 0; s < COUNT(scales); s++) {
        test_matrix x = repeat_matrix(&rows, 3, 0);
        for (int64_t i = 0; i < x.rows * x.cols; i++) x.data[i] *= scales[s];
        test_matrix leading_columns = make_zero_matrix(x.rows, 2);
        for (int64_t i = 0; i < x.rows; i++) memcpy(get_row(&leading_columns, i), get_row(&x, i), 2 * sizeof(double));
        test_matrix weighted = slice_rows(&x, 0, 4);
        weighted.weights = (double[]){1e12, 1e12, 1e12, 1e12};
        pca_model *full_model = fit_matrix(OPTIONS(.uncentered = true), &leading_columns),
                  *model = fit_matrix(OPTIONS(.uncentered = true), &weighted);
        for (int64_t c = 0; c < COUNT(confidences); c++) {
            set_context("scale %g, confidence %.15g", scales[s], confidences[c]);
            const double exponent = -log1p(-confidences[c]), trailing_variance = scales[s] * scales[s];
            double t2 = 0, q = 0;
            assert_ok(pca_distance_limits(full_model, 2, confidences[c], &t2, nullptr, &last_error));
            assert_ok(pca_distance_limits(model, 2, confidences[c], nullptr, &q, &last_error));
            assert_near(t2 / (11 * expm1(2 * exponent / 11)), 1, 1e-8);
            assert_near(q / trailing_variance, 2 * exponent, 1e-8 * (1 + exponent));
        }
        pca_model_free(full_model);
        free_matrix(&leading_columns);
        pca_model_free(model);
        free_matrix(&x);
    }
}

/* The standard deviation along direction j is `decay`^j, times `step` if j <= `count`. Direction `count` is the first
 * that the model discards. */
static void assert_false_alarm_rates(double decay, double step, int64_t count)
{
    constexpr int64_t TRAIN_ROWS = 20000;
    constexpr int64_t TEST_ROWS = 60000;
    test_matrix x = make_gaussian_matrix(TRAIN_ROWS + TEST_ROWS, 24, decay, 3);
    test_matrix distances = make_zero_matrix(2, TEST_ROWS);
    for (int64_t i = 0; i < x.rows; i++)
        for (int64_t j = 0; j <= count; j++) get_row(&x, i)[j] *= step;
    rotate_columns(&x, &(rng){7});
    const test_matrix training_rows = slice_rows(&x, 0, TRAIN_ROWS), test_rows = slice_rows(&x, TRAIN_ROWS, TEST_ROWS);
    const pca_input view = get_input(&test_rows);
    pca_model *full_model = fit_matrix(DEFAULT_OPTIONS, &training_rows), *model = truncate_model(full_model, count);
    double limits[2];
    assert_ok(pca_distance_limits(full_model, count, 0.99, &limits[0], &limits[1], &last_error));
    assert_ok(pca_distances(model, &view, get_row(&distances, 0), get_row(&distances, 1), &last_error));
    for (int statistic = 0; statistic < 2; statistic++) {
        set_context("%s, decay %g, step %g", statistic == 0 ? "T2" : "Q", decay, step);
        double alarm_count = 0;
        for (int64_t i = 0; i < TEST_ROWS; i++) alarm_count += get_row(&distances, statistic)[i] > limits[statistic];
        assert_that(alarm_count >= 0.007 * TEST_ROWS && alarm_count <= 0.014 * TEST_ROWS);
    }
    pca_model_free(full_model);
    pca_model_free(model);
    free_matrix(&distances);
    free_matrix(&x);
}

static void false_alarm_rate_matches_confidence(void **)
{
    assert_false_alarm_rates(1, 1, 3);
    assert_false_alarm_rates(0.9, 1, 8);
    assert_false_alarm_rates(0.5, 1, 4);
    /* One large variance among many small ones: Jackson and Mudholkar's h0 is negative. */
    assert_false_alarm_rates(1, 3, 2);
}

static void limits_reject_invalid_arguments(void **)
{
    test_matrix x = make_gaussian_matrix(20, 5, 0.7, 1);
    pca_model *model = fit_matrix(DEFAULT_OPTIONS, &x), *truncated_model = truncate_model(model, 3);
    double t2 = 0, q = -1;
    assert_error(pca_distance_limits(truncated_model, 2, 0.9, &t2, &q, &last_error), PCA_ERR_UNSUPPORTED, "component");
    assert_error(pca_distance_limits(truncated_model, 4, 0.9, &t2, nullptr, &last_error), PCA_ERR_SHAPE, "4|3");
    assert_error(pca_distance_limits(model, 0, 0.9, &t2, &q, &last_error), PCA_ERR_ARGUMENT, "0");
    static const double confidences[] = {0, 1, 99, -0.5, NAN};
    for (int64_t c = 0; c < COUNT(confidences); c++)
        assert_error(pca_distance_limits(model, 2, confidences[c], &t2, &q, &last_error), PCA_ERR_ARGUMENT,
                     "confidence");

    assert_ok(pca_distance_limits(model, 5, 0.9, nullptr, &q, &last_error));
    assert_equal(q, 0);
    pca_model_free(model);
    pca_model_free(truncated_model);
    free_matrix(&x);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(log_likelihood_matches_gaussian_density),
        cmocka_unit_test(singular_model_has_distances_but_no_log_likelihood),
        cmocka_unit_test(q_is_accurate_for_small_residuals),
        cmocka_unit_test(t2_limit_matches_f_quantiles),
        cmocka_unit_test(q_limit_matches_chi_square_quantiles),
        cmocka_unit_test(limits_are_accurate_at_extreme_confidences_and_scales),
        cmocka_unit_test(false_alarm_rate_matches_confidence),
        cmocka_unit_test(limits_reject_invalid_arguments),
    };
    return RUN_SUITE(tests);
}
