/* test_truncated_stream.c: a stream of limited rank has exact moments, and variances within its reported bound. */
#include "random_stream.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* Its variances are 50 and 12.5, along (0.6, 0.8) and (0.8, -0.6). */
#define SAMPLE MATRIX(2, 6, 8, -6, -8, 4, -3, -4, 3, 0, 0)

static void matches_closed_form(void **)
{
    FOR_EACH_BACKEND (backend) {
        for (int64_t batch_rows = 1; batch_rows <= 5; batch_rows++) {
            pca_stream *stream = stream_matrix(OPTIONS(.backend = backend, .stream_rank = 1), &SAMPLE, batch_rows);
            pca_model *model = fit_stream(stream, nullptr);
            assert_near(pca_stream_get_discarded_variance(stream), 12.5, 1e-13);
            assert_equal(pca_model_n_components(model), 1);
            assert_values(pca_model_explained_variance(model), 1e-13, 50);
            assert_values(pca_model_explained_variance_ratio(model), 1e-15, 0.8);
            assert_values(pca_model_components(model), 1e-15, 0.6, 0.8);
            assert_near(pca_model_noise_variance(model), 12.5, 1e-13);
            pca_model_free(model);
            pca_stream_free(stream);
        }
    }
}

static void discards_nothing_while_rank_suffices(void **)
{
    test_matrix x = make_gaussian_matrix(6, 9, 0.5, 1);
    assert_equal(pca_stream_get_discarded_variance(nullptr), 0);
    for (int64_t rank = 6; rank <= 10; rank++) {
        const fit_options options = {.stream_rank = rank};
        pca_stream *stream = stream_matrix(&options, &x, 2), *empty = create_stream(&options, x.cols);
        pca_model *model = fit_stream(stream, nullptr);
        assert_equal(pca_stream_get_discarded_variance(stream), 0);
        assert_equal(pca_stream_get_discarded_variance(empty), 0);
        assert_accurate_fit(model, &x, &options);
        pca_model_free(model);
        pca_stream_free(stream);
        pca_stream_free(empty);
    }
    free_matrix(&x);
}

/* The standard deviations span 12 decades, which one Gram matrix cannot resolve. */
static void low_rank_data_meets_bounds_of_exact_stream(void **)
{
    constexpr int64_t RANK = 7;
    test_matrix factors = make_gaussian_matrix(20000, RANK, 0.01, 1), x = make_zero_matrix(factors.rows, 32);
    for (int64_t i = 0; i < x.rows; i++)
        for (int64_t j = 0; j < x.cols; j++)
            for (int64_t f = 0; f < RANK; f++)
                get_row(&x, i)[j] += get_row(&factors, i)[f] * get_hadamard_element(f, j);
    const fit_options options = {.stream_rank = RANK + 1, .count = RANK + 1};
    reference expected = compute_reference(&x, &options);
    for (int64_t batch_rows = 1; batch_rows <= x.rows; batch_rows *= 100) {
        pca_stream *stream = stream_matrix(&options, &x, batch_rows);
        pca_model *model = fit_stream(stream, nullptr);
        assert_accuracy(model, &expected, &options, get_tolerance(&options, PCA_F64, false));
        assert_that(pca_stream_get_discarded_variance(stream) < 1e-25 * pca_model_total_variance(model));
        pca_model_free(model);
        pca_stream_free(stream);
    }
    free_reference(&expected);
    free_matrix(&factors);
    free_matrix(&x);
}

/* Column 0 has by far the largest variance, but after scaling the equal columns 1 and 2 lead. */
static void truncates_in_units_of_its_options(void **)
{
    const test_matrix x = MATRIX(3, 100, 1, 1, -100, 1, 1, 100, -1, -1, -100, -1, -1);
    const fit_options scaled[] = {{.stream_rank = 1, .scale = true},
                                  {.stream_rank = 1, .has_ddof = true, .scales = VALUES(100, 1, 1), .given_count = 3}};
    for (int64_t i = 0; i < COUNT(scaled); i++) {
        pca_stream *stream = stream_matrix(&scaled[i], &x, 4);
        pca_model *model = fit_stream(stream, nullptr);
        assert_values(pca_model_explained_variance(model), 1e-14, 2);
        assert_near(pca_stream_get_discarded_variance(stream), 1, 1e-14);
        pca_model_free(model);
        pca_stream_free(stream);
    }
}

/* Column 1 is negligible in the units of the stream's options, but the rank suffices for both directions. */
static void sufficient_rank_keeps_a_column_of_negligible_variance(void **)
{
    const test_matrix x = MATRIX(3, 1, 1e-200, 0, -1, 1e-200, 0, 0, -2e-200, 0);
    pca_stream *stream = stream_matrix(OPTIONS(.stream_rank = 2), &x, 3);
    pca_model *model = fit_stream(stream, OPTIONS(.scale = true));
    assert_values(pca_model_explained_variance(model), 1e-14, 1, 1);
    pca_model_free(model);
    pca_stream_free(stream);
}

static void merges_streams_of_different_ranks(void **)
{
    const test_matrix x = MATRIX(4, 6, 8, 0, 0, -6, -8, 0, 0, 4, -3, 0, 0, -4, 3, 0, 0);
    for (int64_t rank = 1; rank <= 3; rank += 2) {
        pca_stream *stream = create_stream(OPTIONS(.stream_rank = rank), x.cols),
                   *other = stream_matrix(OPTIONS(.stream_rank = 4 - rank), &x, 4);
        assert_ok(pca_stream_merge(stream, other, &last_error));
        pca_model *model = fit_stream(stream, nullptr);
        assert_equal(pca_model_n_components(model), rank);
        assert_values(pca_model_explained_variance(model), get_absolute_tolerance(PCA_F64) * 200 / 3, 200.0 / 3);
        assert_near(pca_stream_get_discarded_variance(stream), 50.0 / 3, 1e-13);
        pca_model_free(model);
        pca_stream_free(stream);
        pca_stream_free(other);
    }
}

static void fraction_is_of_total_variance(void **)
{
    test_matrix x = make_zero_matrix(8, 4);
    for (int64_t i = 0; i < x.rows; i++)
        for (int64_t j = 0; j < x.cols; j++) get_row(&x, i)[j] = sqrt(4 - (double)j) * get_hadamard_element(i, j + 1);
    /* The ratios are 0.4, 0.3, 0.2 and 0.1. */
    pca_stream *stream = stream_matrix(OPTIONS(.stream_rank = 3), &x, 8);
    static const double fractions[] = {0.39, 0.42, 0.9};
    for (int64_t i = 0; i < COUNT(fractions); i++) {
        pca_model *model = fit_stream(stream, OPTIONS(.fraction = fractions[i]));
        assert_equal(pca_model_n_components(model), i + 1);
        pca_model_free(model);
    }
    assert_error(try_stream_fit(stream, OPTIONS(.fraction = 0.95)), PCA_ERR_UNSUPPORTED, "0.95|0.9|stream rank");
    pca_stream_free(stream);
    free_matrix(&x);
}

static pca_status try_create_stream(const fit_options *options)
{
    pca_options *api_options = make_options(options);
    pca_stream *stream = STALE_HANDLE;
    const pca_status status = pca_stream_new(api_options, 2, &stream, &last_error);
    assert_that((stream != nullptr) == (status == PCA_OK));
    pca_stream_free(stream);
    pca_options_free(api_options);
    return status;
}

static void rejects_what_it_cannot_give(void **)
{
    assert_error(try_create_stream(OPTIONS(.stream_rank = -1)), PCA_ERR_ARGUMENT, "stream rank|-1");
    assert_error(try_create_stream(OPTIONS(.stream_rank = 1, .count = 2)), PCA_ERR_UNSUPPORTED,
                 "2 components|rank is 1");
    assert_error(try_create_stream(OPTIONS(.stream_rank = 1, .scales = VALUES(1), .given_count = 1)), PCA_ERR_SHAPE,
                 "scales");
    pca_stream *stream = stream_matrix(OPTIONS(.stream_rank = 1), &SAMPLE, 5),
               *exact = stream_matrix(DEFAULT_OPTIONS, &SAMPLE, 5);
    assert_error(try_stream_fit(stream, OPTIONS(.count = 2)), PCA_ERR_UNSUPPORTED, "2 components|rank is 1");
    assert_error(try_stream_fit(stream, OPTIONS(.mle = true)), PCA_ERR_UNSUPPORTED, "MLE");
    assert_error(pca_stream_merge(exact, stream, &last_error), PCA_ERR_ARGUMENT, "truncated");
    assert_error(pca_stream_merge(stream, exact, &last_error), PCA_ERR_ARGUMENT, "truncated");
    pca_stream_free(stream);
    pca_stream_free(exact);
}

/* The rows alone would take 160 MB. Row i is (i mod 2) times a vector of ones. */
static void memory_is_independent_of_batch_size(void **)
{
    constexpr int64_t ROW_COUNT = 1000;
    constexpr int64_t COL_COUNT = 20000;
    unsigned char *values = allocate(ROW_COUNT, COL_COUNT);
    for (int64_t i = 1; i < ROW_COUNT; i += 2) memset(values + i * COL_COUNT, 1, COL_COUNT);
    const pca_input x = pca_input_row_major(values, PCA_U8, ROW_COUNT, COL_COUNT);
    pca_stream *stream =
        create_stream(OPTIONS(.stream_rank = 2, .has_ddof = true, .memory_limit = 16 << 20), COL_COUNT);
    assert_ok(pca_stream_add(stream, &x, &last_error));
    pca_model *model = fit_stream(stream, nullptr);
    assert_values(pca_model_explained_variance(model), 1e-8, COL_COUNT / 4.0, 0);
    pca_model_free(model);
    pca_stream_free(stream);
    free(values);
}

static void assert_exact_moments(const pca_model *model, const reference *expected, const fit_options *options)
{
    assert_equal(pca_model_n_samples(model), expected->n);
    assert_near(pca_model_total_variance(model), expected->total_variance,
                1e-10 * expected->total_variance + DBL_TRUE_MIN);
    for (int64_t j = 0; j < expected->d; j++) {
        const long double max_error = 1e-10 * expected->rms[j];
        assert_near(pca_model_mean(model)[j], expected->mean_hi[j] + expected->mean_lo[j],
                    max_error + DBL_EPSILON * fabs(expected->mean_hi[j]));
        assert_near(pca_model_scale(model)[j], expected->scale[j], options->scale ? max_error : 0);
    }
}

/* Truncation only removes variance: at most `discarded` from each component, and exactly that from their sum. */
static void assert_within_discarded(const pca_model *model, const reference *expected, double discarded,
                                    tolerance_spec tolerance)
{
    const int64_t k = pca_model_n_components(model), d = expected->d;
    const long double largest = expected->std_devs[0] * expected->std_devs[0];
    long double sum = (long double)pca_model_noise_variance(model) * (d - k);
    for (int64_t i = 0; i < k; i++) {
        const double variance = pca_model_explained_variance(model)[i];
        const long double exact = expected->std_devs[i] * expected->std_devs[i];
        const long double rounding = 2 * tolerance.relative * exact + tolerance.absolute * largest + DBL_TRUE_MIN;
        assert_near(exact - variance, discarded / 2.0L, discarded / 2.0L + rounding);
        assert_near(compute_reference_residual(expected, pca_model_components(model) + i * d, variance), 0,
                    discarded + rounding);
        sum += variance;
    }
    assert_near(sum, expected->total_variance,
                (1e-8 + 2 * tolerance.relative) * expected->total_variance + d * DBL_TRUE_MIN);
}

static void random_streams_stay_within_reported_bound(uint64_t seed)
{
    rng generator = {seed + 1};
    case_spec spec = seed % 3 == 0 ? add_mixed_units(sample_case_spec(seed)) : sample_case_spec(seed);
    spec.cols = 2 + spec.cols % 120;
    spec.rows = min_int(spec.rows, 600);
    test_case test = make_test_case(spec);
    fit_options options = test.spec.options;
    options.stream_rank = (int64_t)random_magnitude(&generator, 0, log10((double)test.x.cols));
    options.count = 0;
    options.fraction = 0;
    options.mle = false;
    pca_stream *stream = build_random_stream(&test, &options, &generator), *loaded = reload_stream(&options, stream);
    pca_model *model = fit_stream(stream, nullptr), *loaded_model = fit_stream(loaded, nullptr);
    const double discarded = pca_stream_get_discarded_variance(stream);
    assert_equal(pca_stream_get_discarded_variance(loaded), discarded);
    assert_identical_models(loaded_model, model);
    assert_equal(pca_model_n_components(model), min_int(options.stream_rank, test.expected.n));
    assert_exact_moments(model, &test.expected, &options);
    assert_within_discarded(model, &test.expected, discarded, get_tolerance(&options, PCA_F64, false));

    /* The bound is not loose: it is at most the variance that the model leaves. */
    const double residual_variance =
        pca_model_noise_variance(model) * (double)(test.x.cols - pca_model_n_components(model));
    assert_that(discarded <= residual_variance + 1e-12 * pca_model_total_variance(model) + 1e3 * DBL_TRUE_MIN);
    pca_model_free(model);
    pca_model_free(loaded_model);
    pca_stream_free(stream);
    pca_stream_free(loaded);
    free_test_case(&test);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matches_closed_form),
        cmocka_unit_test(discards_nothing_while_rank_suffices),
        cmocka_unit_test(low_rank_data_meets_bounds_of_exact_stream),
        cmocka_unit_test(truncates_in_units_of_its_options),
        cmocka_unit_test(sufficient_rank_keeps_a_column_of_negligible_variance),
        cmocka_unit_test(merges_streams_of_different_ranks),
        cmocka_unit_test(fraction_is_of_total_variance),
        cmocka_unit_test(rejects_what_it_cannot_give),
        cmocka_unit_test(memory_is_independent_of_batch_size),
        seeded_test(random_streams_stay_within_reported_bound, 200),
    };
    return RUN_SUITE(tests);
}
