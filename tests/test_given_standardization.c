/* test_given_standardization.c: fits, sources, streams and covariance input with given centers and scales. */
#include "property_test.h"
#include "test_source.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* About the centers (1, -2) and divided by the scales (2, 0.5), these rows are (3, 1), (3, -1), (1, 1) and (1, -1).
 * Their sums of squares are 20 and 4, and their cross product is 0. */
#define SAMPLE MATRIX(2, 7, -1.5, 7, -2.5, 3, -1.5, 3, -2.5)
#define GIVEN .centers = VALUES(1, -2), .scales = VALUES(2, 0.5), .given_count = 2

static void assert_closed_form(pca_model *model)
{
    pca_model *loaded = reload_model(model);
    assert_values(pca_model_mean(loaded), 0, 1, -2);
    assert_values(pca_model_scale(loaded), 0, 2, 0.5);
    assert_values(pca_model_explained_variance(loaded), 1e-14, 20.0 / 3, 4.0 / 3);
    assert_near(pca_model_total_variance(loaded), 8, 1e-14);
    test_matrix scores = transform_matrix(loaded, &SAMPLE);
    assert_values(scores.data, 1e-14, 3, 1, 3, -1, 1, 1, 1, -1);
    free_matrix(&scores);
    pca_model_free(loaded);
    pca_model_free(model);
}

static void every_kind_of_input_matches_closed_form(void **)
{
    const pca_input covariance = get_input(&MATRIX(2, 16.0 / 3, 0, 0, 1.0 / 3));
    FOR_EACH_BACKEND (backend) {
        for (int flags = 0; flags < 4; flags++) {
            const fit_options options = {.backend = backend, .uncentered = flags & 1, .scale = flags & 2, GIVEN};
            set_context("%s, flags %d", pca_backend_name(backend), flags);
            assert_closed_form(fit_matrix(&options, &SAMPLE));
            assert_closed_form(fit_covariance(&options, &covariance, VALUES(5, -2), 4));
            FOR_EACH_AXIS (axis) {
                test_source *source = create_test_source(&SAMPLE, PCA_F64, ROW_MAJOR, (block_spec){axis, 1, 1});
                assert_closed_form(fit_source(&options, source));
                free_test_source(source);
            }
            /* The stream outlives the options that it was created with. */
            pca_stream *stream = stream_matrix(&options, &SAMPLE, 3), *loaded = reload_stream(&options, stream);
            assert_closed_form(fit_stream(stream, nullptr));
            assert_closed_form(fit_stream(loaded, nullptr));
            pca_stream_free(stream);
            pca_stream_free(loaded);
        }
    }
}

static void scaling_uses_rms_about_given_centers(void **)
{
    pca_model *model = fit_matrix(OPTIONS(.scale = true, .centers = VALUES(1, -2), .given_count = 2), &SAMPLE);
    assert_values(pca_model_scale(model), 1e-14, sqrt(80.0 / 3), sqrt(1.0 / 3));
    assert_values(pca_model_explained_variance(model), 1e-14, 1, 1);
    pca_model_free(model);
}

/* Centering on the mean would leave 2 rows only one direction. */
static void given_centers_keep_full_rank(void **)
{
    pca_model *model = fit_matrix(OPTIONS(.centers = VALUES(1, 1, 1), .given_count = 3), &MATRIX(3, 4, 1, 1, 1, 3, 1));
    assert_values(pca_model_explained_variance(model), 1e-14, 9, 4);
    pca_model_free(model);
}

/* Given scales have no sampling error, so dividing by them must not widen the limits. */
static void control_limits_equal_those_of_prescaled_data(void **)
{
    test_matrix x = make_gaussian_matrix(20, 4, 0.7, 1), multiplied = repeat_matrix(&x, 1, 0);
    for (int64_t i = 0; i < x.rows * x.cols; i++) multiplied.data[i] *= 4;
    pca_model *prescaled = fit_matrix(DEFAULT_OPTIONS, &x),
              *model = fit_matrix(OPTIONS(.scales = VALUES(4, 4, 4, 4), .given_count = 4), &multiplied),
              *loaded = reload_model(model);
    double expected[2], actual[2];
    assert_ok(pca_distance_limits(prescaled, 2, 0.99, expected, expected + 1, &last_error));
    assert_ok(pca_distance_limits(loaded, 2, 0.99, actual, actual + 1, &last_error));
    assert_all_near(actual, expected, 2, 1e-9);
    pca_model_free(prescaled);
    pca_model_free(model);
    pca_model_free(loaded);
    free_matrix(&multiplied);
    free_matrix(&x);
}

static void invalid_values_leave_options_unchanged(void **)
{
    pca_options *options = make_options(OPTIONS(GIVEN));
    assert_error(pca_options_set_column_centers(nullptr, VALUES(1), 1, &last_error), PCA_ERR_ARGUMENT, "options");
    assert_error(pca_options_set_column_scales(nullptr, VALUES(1), 1, &last_error), PCA_ERR_ARGUMENT, "options");
    assert_error(pca_options_set_column_centers(options, VALUES(1), 0, &last_error), PCA_ERR_ARGUMENT, "centers|0");
    assert_error(pca_options_set_column_scales(options, VALUES(1), -3, &last_error), PCA_ERR_ARGUMENT, "scales|-3");
    assert_error(pca_options_set_column_centers(options, VALUES(1, NAN), 2, &last_error), PCA_ERR_NOT_FINITE,
                 "centers[1]|NaN");
    assert_error(pca_options_set_column_scales(options, VALUES(INFINITY, 1), 2, &last_error), PCA_ERR_NOT_FINITE,
                 "scales[0]|infinite");
    assert_error(pca_options_set_column_scales(options, VALUES(1, 0), 2, &last_error), PCA_ERR_ARGUMENT,
                 "scales[1]|positive");
    assert_error(pca_options_set_column_scales(options, VALUES(-1, 1), 2, &last_error), PCA_ERR_ARGUMENT,
                 "scales[0]|-1");
    const pca_input x = get_input(&SAMPLE);
    pca_model *model = nullptr;
    assert_ok(pca_fit(options, &x, &model, &last_error));
    assert_closed_form(model);

    assert_ok(pca_options_set_column_centers(options, nullptr, 2, &last_error));
    assert_ok(pca_options_set_column_scales(options, nullptr, 0, &last_error));
    assert_ok(pca_fit(options, &x, &model, &last_error));
    assert_values(pca_model_explained_variance(model), 1e-14, 16.0 / 3, 1.0 / 3);
    pca_model_free(model);
    pca_options_free(options);
}

static void rejects_count_that_differs_from_width(void **)
{
    const pca_input x = get_input(&SAMPLE), covariance = get_input(&MATRIX(2, 1, 0, 0, 1));
    const fit_options centers = {.centers = VALUES(1, 2, 3), .given_count = 3},
                      scales = {.scales = VALUES(1), .given_count = 1};
    assert_error(try_fit(&centers, &x), PCA_ERR_SHAPE, "centers|3|2");
    assert_error(try_covariance_fit(&scales, &covariance, nullptr, 4), PCA_ERR_SHAPE, "scales|1|2");
    pca_stream *stream = stream_matrix(DEFAULT_OPTIONS, &SAMPLE, 4);
    assert_error(try_stream_fit(stream, &scales), PCA_ERR_SHAPE, "scales|1|2");
    pca_stream_free(stream);
}

static void rejects_overflow_and_underflow(void **)
{
    const pca_input huge = get_input(&MATRIX(1, 1e300, -1e300)), tiny = get_input(&MATRIX(1, 1e-300, -1e-300));
    FOR_EACH_BACKEND (backend) {
        assert_error(try_fit(OPTIONS(.backend = backend, .scales = VALUES(1e-300), .given_count = 1), &huge),
                     PCA_ERR_NOT_FINITE, "scales|overflows");
        assert_error(try_fit(OPTIONS(.backend = backend, .scales = VALUES(1e300), .given_count = 1), &tiny),
                     PCA_ERR_NOT_FINITE, "scales|underflows");
        assert_error(
            try_fit(OPTIONS(.backend = backend, .scale = true, .centers = VALUES(DBL_MAX), .given_count = 1), &huge),
            PCA_ERR_NOT_FINITE, "column 0|center");
    }
}

static void assert_accurate_fits(case_spec spec, bool includes_stream)
{
    rng generator = {spec.seed + 1};
    test_case test = make_test_case(spec);
    double *values = add_given_values(&test, &generator);
    pca_model_free(fit_test_case(&test, spec.options.backend));
    if (includes_stream) {
        fit_options options = test.spec.options;
        pca_stream *stream = create_stream(&options, test.x.cols);
        assert_ok(pca_stream_add(stream, &test.matrix.view, &last_error));
        pca_model *model = fit_stream(stream, nullptr);
        assert_accuracy(model, &test.expected, &options, get_tolerance(&options, PCA_F64, false));
        pca_model_free(model);
        pca_stream_free(stream);
    }
    free(values);
    free_test_case(&test);
}

static void random_fits_meet_bounds(uint64_t seed)
{
    const case_spec spec = sample_case_spec(seed);
    assert_accurate_fits(spec, spec.cols <= 140);
}

static void iterative_fits_meet_bounds(uint64_t seed)
{
    assert_accurate_fits(sample_medium_case_spec(seed), false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_input_matches_closed_form),
        cmocka_unit_test(scaling_uses_rms_about_given_centers),
        cmocka_unit_test(given_centers_keep_full_rank),
        cmocka_unit_test(control_limits_equal_those_of_prescaled_data),
        cmocka_unit_test(invalid_values_leave_options_unchanged),
        cmocka_unit_test(rejects_count_that_differs_from_width),
        cmocka_unit_test(rejects_overflow_and_underflow),
        seeded_test(random_fits_meet_bounds, 200),
        seeded_test(iterative_fits_meet_bounds, 20),
    };
    return RUN_SUITE(tests);
}
