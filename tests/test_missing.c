/* test_missing.c: fits of incomplete data, and the use of a model on incomplete rows. */
#include "gaussian_reference.h"
#include "missing_case.h"
#include "property_test.h"
#include "test_source.h"

#include <math.h>
#include <stdlib.h>

static test_matrix impute_view(const pca_model *model, const pca_input *x, layout output_layout)
{
    typed_matrix completed = make_typed_output(x->rows, x->cols, PCA_F64, output_layout);
    const pca_output output = get_typed_output(&completed);
    assert_ok(pca_impute_missing(model, x, &output, &last_error));
    return collect_output(&completed);
}

static test_matrix impute_matrix(const pca_model *model, const test_matrix *x)
{
    const pca_input input = get_input(x);
    return impute_view(model, &input, ROW_MAJOR);
}

static void assert_equal_variances(const pca_model *actual, const pca_model *expected, double tolerance)
{
    assert_equal(pca_model_n_components(actual), pca_model_n_components(expected));
    for (int64_t i = 0; i < pca_model_n_components(expected); i++) {
        const double variance = pca_model_explained_variance(expected)[i];
        assert_near(pca_model_explained_variance(actual)[i], variance, tolerance * variance);
    }
    assert_near(pca_model_noise_variance(actual), pca_model_noise_variance(expected),
                tolerance * pca_model_noise_variance(expected));
}

/* ---- Known results ---- */

static void rank_one_rows_are_completed_exactly(void **)
{
    const test_matrix x = MATRIX(3, NAN, 2, 2, 2, NAN, 4, 3, 6, NAN, NAN, 8, 8, 5, NAN, 10, 6, 12, NAN);
    pca_model *model = fit_matrix(EM_OPTIONS(.count = 1), &x);
    assert_values(pca_model_components(model), 1e-8, 1.0 / 3, 2.0 / 3, 2.0 / 3);
    assert_values(pca_model_explained_variance(model), 1e-7, 31.5);
    assert_equal(pca_model_noise_variance(model), 0);
    test_matrix completed = impute_matrix(model, &x);
    assert_values(completed.data, 1e-7, 1, 2, 2, 2, 4, 4, 3, 6, 6, 4, 8, 8, 5, 10, 10, 6, 12, 12);
    free_matrix(&completed);
    pca_model_free(model);
}

/* The expected values are from a direct maximization of the likelihood. */
static void airquality_has_its_maximum_likelihood_estimates(void **)
{
    test_matrix x = load_matrix("tests/data/airquality.csv", 153, 4);
    pca_model *model = fit_matrix(EM_OPTIONS(.scale = true), &x);
    assert_equal(pca_model_n_samples(model), 153);
    assert_values(pca_model_mean(model), 1e-5, 41.871173, 184.846806, 9.957516, 77.882353);
    assert_values(pca_model_explained_variance(model), 1e-6, 2.243876, 0.955978, 0.491669, 0.278307);
    test_matrix completed = impute_matrix(model, &x);
    assert_values(get_row(&completed, 4), 1e-5, -11.467574, 127.776609, 14.3, 56);
    free_matrix(&completed);
    pca_model_free(model);
    free_matrix(&x);
}

/* Anderson (1957): if only y is ever missing, its estimates follow from its regression on x in the complete rows. Here
 * that is y = 0.5 + 0.8 x with a residual variance of 0.45, and all six x have mean 3.5 and variance 35 / 12. */
static void monotone_pattern_has_its_closed_form(void **)
{
    const test_matrix x = MATRIX(2, 1, 1, 2, 3, 3, 2, 4, 4, 5, NAN, 6, NAN);
    pca_model *model = fit_matrix(EM_OPTIONS(.has_ddof = true, .tolerance = 1e-10), &x);
    gaussian normal = make_model_gaussian(model, 2);
    const double variance = 35.0 / 12;
    assert_values(normal.mean, 1e-8, 3.5, 3.3);
    assert_values(normal.covariance.data, 1e-8, variance, 0.8 * variance, 0.8 * variance, 0.45 + 0.64 * variance);
    free_gaussian(&normal);
    pca_model_free(model);
}

/* ---- Properties ---- */

/* The likelihood of a full covariance can be unbounded, unless there are more complete rows than columns. */
static bool determines_covariance(const missing_case *test)
{
    int64_t complete_count = 0;
    for (int64_t i = 0; i < test->x.rows; i++) {
        bool is_complete = get_weight(&test->x, i) > 0;
        for (int64_t j = 0; j < test->x.cols; j++) is_complete = is_complete && !isnan(get_row(&test->x, i)[j]);
        complete_count += is_complete;
    }
    return complete_count > test->x.cols;
}

/* Tall or wide. The more elements are missing, the more rows and columns determine the model. */
static missing_case sample_missing_case(rng *prng, pca_missing_policy policy)
{
    const bool is_wide = random_bernoulli(prng, 0.2), is_full = !is_wide && random_bernoulli(prng, 0.2);
    const double max_fraction = is_wide || is_full ? 0.3 : 0.8;
    const double fraction =
        RANDOM_CHOICE(prng, ((double[]){0.01, 0.1, max_fraction, max_fraction * random_uniform(prng)}));
    const int64_t cols =
        is_wide ? random_between(prng, 40, 70) : random_between(prng, 6, 14) + (int64_t)(25 * fraction);
    const int64_t rows = is_wide ? random_between(prng, 25, 38) : random_between(prng, 150, 250);
    missing_case test =
        make_missing_case(rows, cols, random_between(prng, 1, fraction > 0.4 ? 2 : 4), fraction, policy, prng);
    if (is_full && determines_covariance(&test)) test.options.count = cols - random_between(prng, 0, 1);
    return test;
}

static pca_model *fit_case(const missing_case *test, rng *prng)
{
    if (random_bernoulli(prng, 0.6)) return fit_view(&test->options, &test->matrix.view);
    const block_spec blocks = {(int32_t)random_between(prng, PCA_ROW_BLOCKS, PCA_COLUMN_BLOCKS), 1, 60};
    test_source *source = create_test_source(&test->encoded, test->options.input_type, test->layout, blocks);
    pca_model *model = fit_source(&test->options, source);
    free_test_source(source);
    return model;
}

static void check_fit(uint64_t seed, pca_missing_policy policy)
{
    rng prng = {seed};
    missing_case test = sample_missing_case(&prng, policy);
    if (policy == PCA_MISSING_MEAN) test.options.backend = (pca_backend)random_between(&prng, 0, PCA_BACKEND_KRYLOV);
    pca_model *model = fit_case(&test, &prng);
    assert_missing_fit(model, &test.x, &test.options);
    pca_model_free(model);
    free_missing_case(&test);
}

static void mean_policy_fits_the_filled_matrix(uint64_t seed)
{
    check_fit(seed, PCA_MISSING_MEAN);
}

static void em_reaches_a_fixed_point_of_the_dense_step(uint64_t seed)
{
    check_fit(seed, PCA_MISSING_EM);
}

/* With 80% of the elements missing, a lengthened step from a converged point leaves the tolerance. */
static void sparsely_observed_fits_end_within_the_tolerance(void **)
{
    check_fit(1000714, PCA_MISSING_EM);
    check_fit(1001166, PCA_MISSING_EM);
}

static void em_matches_dense_em(uint64_t seed)
{
    rng prng = {seed};
    const int64_t cols = random_between(&prng, 5, 9);
    missing_case test = make_missing_case(100, cols, 2, 0.3 * random_uniform(&prng), PCA_MISSING_EM, &prng);
    if (seed % 2 == 0 && determines_covariance(&test)) test.options.count = cols;
    test.options.tolerance = 1e-9;
    pca_model *model = fit_case(&test, &prng);
    gaussian actual = make_model_gaussian(model, test.options.count);
    gaussian expected = fit_dense_em(&test.x, &test.options, test.options.count);
    assert_all_near(actual.mean, expected.mean, cols, 1e-5);
    assert_all_near(actual.covariance.data, expected.covariance.data, cols * cols,
                    1e-6 * *pca_model_explained_variance(model));
    free_gaussian(&expected);
    free_gaussian(&actual);
    pca_model_free(model);
    free_missing_case(&test);
}

typedef struct row_results {
    test_matrix completed, scores;
    double score_tolerance;
    test_matrix diagnostics; /* the rows are T^2, Q and the log density */
} row_results;

static row_results apply_model(const pca_model *model, const missing_case *test, const pca_input *x, rng *prng)
{
    const layout output_layout = (layout)random_between(prng, 0, DENSE_LAYOUT_COUNT - 1);
    row_results results = {impute_view(model, x, output_layout), .diagnostics = make_zero_matrix(3, x->rows)};
    /* The means may be rounded to f32 when they are filled in. */
    results.score_tolerance = has_f32_bounds(x->type) && test->options.missing_policy == PCA_MISSING_MEAN ? 1e-5 : 1e-9;
    const test_matrix *diagnostics = &results.diagnostics;
    assert_ok(pca_distances(model, x, get_row(diagnostics, 0), get_row(diagnostics, 1), &last_error));
    assert_ok(pca_log_likelihood(model, x, get_row(diagnostics, 2), &last_error));
    if (random_bernoulli(prng, 0.6)) {
        results.scores = run_transform(pca_transform, model, x, PCA_F64, output_layout);
        return results;
    }
    const test_matrix rows = slice_rows(&test->encoded, 0, x->rows);
    const block_spec blocks = {(int32_t)random_between(prng, PCA_ROW_BLOCKS, PCA_COLUMN_BLOCKS), 1, 20};
    test_source *source = create_test_source(&rows, x->type, test->layout, blocks);
    results.scores = transform_source(model, source, PCA_F64, output_layout);
    free_test_source(source);
    return results;
}

static void assert_row_results(const pca_model *model, const gaussian *normal, const double *row,
                               const row_results *results, int64_t index)
{
    const int64_t d = normal->d;
    const double *variances = pca_model_explained_variance(model), bound = 1e-9 * sqrt(variances[0]);
    double completed[d], t2 = 0, q = 0;
    assert_near(get_row(&results->diagnostics, 2)[index], condition_row(normal, row, completed, 0, nullptr).log_density,
                1e-8);
    for (int64_t j = 0; j < d; j++) {
        if (isnan(row[j]) && pca_model_get_missing_policy(model) == PCA_MISSING_MEAN) completed[j] = 0;
        const double actual = get_row(&results->completed, index)[j];
        assert_near((actual - normal->mean[j]) / normal->scale[j], completed[j], bound);
        if (!isnan(row[j])) assert_equal(actual, row[j]);
        q += completed[j] * completed[j];
    }
    for (int64_t i = 0; i < results->scores.cols; i++) {
        double score = 0;
        for (int64_t j = 0; j < d; j++) score += completed[j] * pca_model_components(model)[i * d + j];
        const double unit = pca_model_whitens(model) ? sqrt(variances[i]) : 1;
        assert_near(get_row(&results->scores, index)[i] * unit, score, results->score_tolerance * sqrt(variances[0]));
        t2 += score * score / variances[i];
        q -= score * score;
    }
    assert_near(get_row(&results->diagnostics, 0)[index], t2, 1e-8 * t2);
    assert_near(get_row(&results->diagnostics, 1)[index], q, 1e-9 * variances[0]);
}

/* The model is reloaded, so its policy and code must have been saved. */
static void incomplete_rows_are_conditioned_on_their_observed_elements(uint64_t seed)
{
    rng prng = {seed};
    missing_case test = sample_missing_case(&prng, seed % 3 == 0 ? PCA_MISSING_MEAN : PCA_MISSING_EM);
    pca_model *fitted = fit_view(&test.options, &test.matrix.view), *model = reload_model(fitted);
    const int64_t row_count = RANDOM_CHOICE(&prng, ((int64_t[]){1, 3, 25, min_int(110, test.x.rows)}));
    const test_matrix rows = slice_rows(&test.encoded, 0, row_count);
    typed_matrix matrix = make_typed_matrix(&rows, test.options.input_type, test.layout);
    row_results results = apply_model(model, &test, &matrix.view, &prng);
    gaussian normal = make_model_gaussian(model, pca_model_n_components(model));
    for (int64_t i = 0; i < row_count; i++) assert_row_results(model, &normal, get_row(&test.x, i), &results, i);
    free_gaussian(&normal);
    free_matrix(&results.diagnostics);
    free_matrix(&results.scores);
    free_matrix(&results.completed);
    free_typed_matrix(&matrix);
    pca_model_free(model);
    pca_model_free(fitted);
    free_missing_case(&test);
}

/* ---- Special inputs ---- */

static void complete_data_gets_the_ordinary_fit_in_the_same_passes(void **)
{
    test_matrix x = make_factor_matrix(300, 10, 3, 0.3, 1);
    test_source *source = create_test_source(&x, PCA_F64, ROW_MAJOR, (block_spec){PCA_ROW_BLOCKS, 50, 50});
    pca_model *expected = fit_source(OPTIONS(.count = 3), source);
    const int64_t pass_count = source->pass_count;
    FOR_EACH_POLICY (policy) {
        pca_model *model = fit_source(OPTIONS(.count = 3, .missing_policy = policy), source);
        assert_equal(source->pass_count, pass_count);
        assert_equal_variances(model, expected, 0);
        pca_model_free(model);
    }
    pca_model_free(expected);
    free_test_source(source);
    free_matrix(&x);
}

/* The sample of the elements that precedes a fit is unlikely to contain it. */
static void single_missing_element_is_found(void **)
{
    test_matrix x = make_factor_matrix(3000, 6, 2, 0.3, 1);
    get_row(&x, 2999)[5] = NAN;
    FOR_EACH_POLICY (policy) {
        const fit_options options = {.count = 2, .missing_policy = policy, .input_type = PCA_F64};
        pca_model *model = fit_matrix(&options, &x);
        assert_missing_fit(model, &x, &options);
        test_matrix scores = transform_matrix(model, &x), completed = impute_matrix(model, &x);
        test_matrix expected = transform_matrix(model, &completed);
        assert_all_near(scores.data, expected.data, scores.rows * scores.cols, 1e-12);
        free_matrix(&expected);
        free_matrix(&completed);
        free_matrix(&scores);
        pca_model_free(model);
    }
    free_matrix(&x);
}

/* The elements are multiples of 2^-8, so every offset and factor is exact. */
static void offsets_and_units_do_not_change_the_fit(void **)
{
    test_matrix x = make_incomplete_matrix(200, 8, 2, 0.2);
    for (int64_t i = 0; i < x.rows * x.cols; i++) x.data[i] = rint(256 * x.data[i]) / 256;
    FOR_EACH_POLICY (policy)
        for (int64_t count = 2; count <= x.cols; count += 6) {
            fit_options options = {.count = count, .missing_policy = policy, .scale = count == 2};
            pca_model *expected = fit_matrix(&options, &x);
            test_matrix shifted = repeat_matrix(&x, 1, 0x1p30);
            for (int64_t i = 0; options.scale && i < x.rows * x.cols; i++)
                shifted.data[i] = ldexp(shifted.data[i], 120 * (int)(i % x.cols - 4));
            pca_model *model = fit_matrix(&options, &shifted);
            assert_equal_variances(model, expected, 1e-6);
            pca_model_free(model);
            pca_model_free(expected);
            free_matrix(&shifted);
        }
    free_matrix(&x);
}

static void empty_row_has_no_weight_and_scores_zero(void **)
{
    test_matrix x = make_incomplete_matrix(60, 5, 2, 0.1);
    for (int64_t j = 0; j < x.cols; j++) x.data[j] = NAN;
    const test_matrix other_rows = slice_rows(&x, 1, x.rows - 1);
    FOR_EACH_POLICY (policy) {
        const fit_options options = {.count = 2, .missing_policy = policy};
        pca_model *model = fit_matrix(&options, &x), *expected = fit_matrix(&options, &other_rows);
        assert_equal(pca_model_n_samples(model), other_rows.rows);
        assert_equal_variances(model, expected, 1e-9);
        test_matrix scores = transform_matrix(model, &x), completed = impute_matrix(model, &x);
        assert_values(scores.data, 0, 0, 0);
        assert_all_near(completed.data, pca_model_mean(model), x.cols, 1e-15);
        free_matrix(&completed);
        free_matrix(&scores);
        pca_model_free(expected);
        pca_model_free(model);
    }
    free_matrix(&x);
}

static void constant_column_is_completed_with_its_value(void **)
{
    test_matrix x = make_incomplete_matrix(100, 6, 2, 0.2);
    for (int64_t i = 0; i < x.rows; i++) get_row(&x, i)[3] = i % 4 == 0 ? NAN : 0.1;
    FOR_EACH_POLICY (policy)
        for (int64_t count = 2; count <= x.cols; count += 4) {
            pca_model *model = fit_matrix(OPTIONS(.count = count, .scale = true, .missing_policy = policy), &x);
            assert_equal(pca_model_scale(model)[3], 1);
            test_matrix completed = impute_matrix(model, &x);
            for (int64_t i = 0; i < x.rows; i++) assert_near(get_row(&completed, i)[3], 0.1, 1e-9);
            free_matrix(&completed);
            pca_model_free(model);
        }
    free_matrix(&x);
}

static void data_of_exact_rank_is_recovered(void **)
{
    static const int64_t shapes[][2] = {{200, 20}, {40, 150}};
    for (int64_t i = 0; i < COUNT(shapes); i++) {
        test_matrix expected = make_factor_matrix(shapes[i][0], shapes[i][1], 3, 0, 1);
        test_matrix x = repeat_matrix(&expected, 1, 0);
        hide_elements(&x, MISSING_AT_RANDOM, 0.3, 1);
        for (int64_t count = 3; count <= 4; count++) {
            set_context("%lld rows, %lld components", (long long)x.rows, (long long)count);
            pca_model *model = fit_matrix(EM_OPTIONS(.count = count), &x);
            test_matrix completed = impute_matrix(model, &x);
            assert_all_near(completed.data, expected.data, x.rows * x.cols, 1e-6);
            free_matrix(&completed);
            pca_model_free(model);
        }
        free_matrix(&x);
        free_matrix(&expected);
    }
}

static void variance_fraction_and_mle_select_from_the_full_fit(void **)
{
    test_matrix x = make_incomplete_matrix(400, 10, 3, 0.2);
    pca_model *full = fit_matrix(EM_OPTIONS(), &x), *expected = truncate_model(full, 3);
    const double *ratios = pca_model_explained_variance_ratio(full), fraction = ratios[0] + ratios[1] + ratios[2] / 2;
    for (int uses_mle = 0; uses_mle <= 1; uses_mle++) {
        pca_model *model = fit_matrix(EM_OPTIONS(.mle = uses_mle, .fraction = uses_mle ? 0 : fraction), &x);
        assert_equal_variances(model, expected, 1e-9);
        pca_model_free(model);
    }
    assert_equal(pca_model_get_missing_policy(expected), PCA_MISSING_EM);
    pca_model_free(expected);
    pca_model_free(full);
    free_matrix(&x);
}

/* With a code of 0, the stored zero in row 0 is missing, and the implicit one in row 3 is observed. */
static void implicit_zeros_are_observed(void **)
{
    const double values[] = {1, 0, 2, 3, 4, 5, 7, 3, 1};
    const int32_t offsets[] = {0, 2, 4, 6, 7, 9}, indices[] = {0, 1, 0, 1, 0, 1, 0, 0, 1};
    const pca_input sparse = pca_input_csr(values, PCA_F64, 5, 2, offsets, indices, PCA_I32, COUNT(values));
    const test_matrix x = MATRIX(2, 1, NAN, 2, 3, 4, 5, 7, 0, 3, 1);
    FOR_EACH_POLICY (policy) {
        const fit_options options = {.missing_policy = policy, .has_missing_code = true, .input_type = PCA_F64};
        pca_model *model = fit_view(&options, &sparse);
        assert_missing_fit(model, &x, &options);
        test_matrix completed = impute_view(model, &sparse, ROW_MAJOR);
        assert_that(get_row(&completed, 0)[1] > 2 && get_row(&completed, 3)[1] == 0);
        free_matrix(&completed);
        pca_model_free(model);
    }
}

static void code_is_converted_to_the_element_type(void **)
{
    const float floats[] = {1, -99.9F, 3, 5};
    const uint8_t bytes[] = {1, 255, 3, 5};
    const pca_input inputs[] = {pca_input_row_major(floats, PCA_F32, 4, 1), pca_input_row_major(bytes, PCA_U8, 4, 1)};
    const struct {
        int input;
        double code, mean;
    } cases[] = {{0, -99.9, 3}, {1, 255, 3}, {1, -1, 66}, {1, 255.5, 66}};
    for (int64_t i = 0; i < COUNT(cases); i++) {
        pca_model *model = fit_view(
            OPTIONS(.missing_policy = PCA_MISSING_MEAN, .has_missing_code = true, .missing_code = cases[i].code),
            &inputs[cases[i].input]);
        assert_values(pca_model_mean(model), 1e-6, cases[i].mean);
        assert_equal(pca_model_get_missing_code(model), cases[i].code);
        pca_model_free(model);
    }
}

/* The covariance is [2 1; 1 2], so the regression coefficient is 1 / 2. */
static void model_without_a_policy_imputes_but_does_not_transform(void **)
{
    const test_matrix covariance = MATRIX(2, 2, 1, 1, 2), x = MATRIX(2, 14, NAN, NAN, 18);
    const pca_input covariance_input = get_input(&covariance), input = get_input(&x);
    pca_model *model = fit_covariance(DEFAULT_OPTIONS, &covariance_input, VALUES(10, 20), 100);
    test_matrix completed = impute_matrix(model, &x);
    assert_values(completed.data, 1e-12, 14, 22, 9, 18);
    const pca_output scores = get_output(&completed);
    assert_error(pca_transform(model, &input, &scores, &last_error), PCA_ERR_NOT_FINITE, "NaN|PCA_MISSING_EM");
    free_matrix(&completed);
    pca_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rank_one_rows_are_completed_exactly),
        cmocka_unit_test(airquality_has_its_maximum_likelihood_estimates),
        cmocka_unit_test(monotone_pattern_has_its_closed_form),
        seeded_test(mean_policy_fits_the_filled_matrix, 150),
        seeded_test(em_reaches_a_fixed_point_of_the_dense_step, 120),
        cmocka_unit_test(sparsely_observed_fits_end_within_the_tolerance),
        seeded_test(em_matches_dense_em, 20),
        seeded_test(incomplete_rows_are_conditioned_on_their_observed_elements, 120),
        cmocka_unit_test(complete_data_gets_the_ordinary_fit_in_the_same_passes),
        cmocka_unit_test(single_missing_element_is_found),
        cmocka_unit_test(offsets_and_units_do_not_change_the_fit),
        cmocka_unit_test(empty_row_has_no_weight_and_scores_zero),
        cmocka_unit_test(constant_column_is_completed_with_its_value),
        cmocka_unit_test(data_of_exact_rank_is_recovered),
        cmocka_unit_test(variance_fraction_and_mle_select_from_the_full_fit),
        cmocka_unit_test(implicit_zeros_are_observed),
        cmocka_unit_test(code_is_converted_to_the_element_type),
        cmocka_unit_test(model_without_a_policy_imputes_but_does_not_transform),
    };
    return RUN_SUITE(tests);
}
