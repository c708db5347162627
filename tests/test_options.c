/* test_options.c: default options, enum names, null handles, and option validation. */
#include "api_wrappers.h"

#include <math.h>

#define SAMPLE MATRIX(3, 1, 2, 4, 3, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7)

static void null_options_select_defaults(void **)
{
    const pca_input x = get_input(&SAMPLE);
    pca_model *default_model = nullptr,
              *explicit_model = fit_view(OPTIONS(.count = 3, .has_ddof = true, .ddof = 1), &x);
    assert_equal(pca_fit(nullptr, &x, &default_model, nullptr), PCA_OK);
    assert_identical_models(default_model, explicit_model);
    assert_values(pca_model_mean(default_model), 1e-14, 5.2, 3.4, 5.4);
    assert_values(pca_model_scale(default_model), 0, 1, 1, 1);
    assert_equal(pca_model_whitens(default_model), 0);
    pca_model_free(default_model);
    pca_model_free(explicit_model);
}

static int64_t get_selected_count(const pca_options *options)
{
    const pca_input x = get_input(&SAMPLE);
    pca_model *model = nullptr;
    assert_ok(pca_fit(options, &x, &model, &last_error));
    const int64_t count = pca_model_n_components(model);
    pca_model_free(model);
    return count;
}

static void last_component_selection_takes_precedence(void **)
{
    pca_options *options = make_options(OPTIONS(.count = -5));
    pca_options_set_variance_fraction(options, 0.01);
    assert_equal(get_selected_count(options), 1);
    pca_options_set_components_mle(options);
    pca_options_set_components(options, 3);
    assert_equal(get_selected_count(options), 3);
    pca_options_set_components_mle(options);
    assert_that(get_selected_count(options) < 3);
    pca_options_set_variance_fraction(options, 1);
    assert_equal(get_selected_count(options), 3);
    pca_options_free(options);
}

static void success_does_not_write_error(void **)
{
    poison_last_error();
    const pca_error before = last_error;
    pca_model *model = fit_matrix(DEFAULT_OPTIONS, &SAMPLE);
    test_matrix scores = transform_matrix(model, &SAMPLE);
    assert_that(memcmp(&before, &last_error, sizeof before) == 0);
    free_matrix(&scores);
    pca_model_free(model);
}

/* Asserts that every call that takes `options` rejects them, and pca_fit() also with a null `error`. Frees
 * `options`. */
static void assert_options_rejected(pca_options *options, const char *keywords)
{
    const pca_input x = get_input(&SAMPLE), identity = get_input(&MATRIX(2, 1, 0, 0, 1));
    pca_stream *valid_stream = stream_matrix(DEFAULT_OPTIONS, &SAMPLE, 5), *stream = STALE_HANDLE;
    pca_model *model = STALE_HANDLE;
    assert_error(pca_fit(options, &x, &model, &last_error), PCA_ERR_ARGUMENT, keywords);
    assert_that(model == nullptr && last_error.row == -1 && last_error.col == -1);
    assert_equal(pca_fit(options, &x, &model, nullptr), PCA_ERR_ARGUMENT);
    assert_error(pca_estimate_cost(options, &x, nullptr, nullptr, nullptr, &last_error), PCA_ERR_ARGUMENT, keywords);
    assert_error(pca_fit_covariance(options, &identity, nullptr, 9, &model, &last_error), PCA_ERR_ARGUMENT, keywords);
    assert_error(pca_stream_fit(valid_stream, options, &model, &last_error), PCA_ERR_ARGUMENT, keywords);
    assert_error(pca_stream_new(options, 3, &stream, &last_error), PCA_ERR_ARGUMENT, keywords);
    assert_that(stream == nullptr);
    pca_stream_free(valid_stream);
    pca_options_free(options);
}

static void rejects_out_of_range_options(void **)
{
    const struct {
        fit_options options;
        const char *keywords;
    } cases[] = {
        {.options = {.count = -7}, .keywords = "component|-7"},
        {.options = {.fraction = 1.5}, .keywords = "fraction|1.5"},
        {.options = {.fraction = -0.25}, .keywords = "fraction|-0.25"},
        {.options = {.fraction = NAN}, .keywords = "fraction|nan"},
        {.options = {.backend = 17}, .keywords = "backend|17"},
        {.options = {.backend = -1}, .keywords = "backend|-1"},
        {.options = {.has_ddof = true, .ddof = -2}, .keywords = "ddof|-2"},
        {.options = {.has_ddof = true, .ddof = NAN}, .keywords = "ddof|nan"},
        {.options = {.has_ddof = true, .ddof = INFINITY}, .keywords = "ddof|inf"},
        {.options = {.tolerance = 1}, .keywords = "tolerance|1"},
        {.options = {.tolerance = -0.5}, .keywords = "tolerance|-0.5"},
        {.options = {.tolerance = NAN}, .keywords = "tolerance|nan"},
        {.options = {.threads = -3}, .keywords = "thread|-3"},
        {.options = {.memory_limit = -9}, .keywords = "memory|-9"},
    };
    for (int64_t i = 0; i < COUNT(cases); i++)
        assert_options_rejected(make_options(&cases[i].options), cases[i].keywords);
}

static void rejects_zero_count_fraction_and_tolerance(void **)
{
    pca_options *count = make_options(DEFAULT_OPTIONS), *fraction = make_options(DEFAULT_OPTIONS),
                *tolerance = make_options(DEFAULT_OPTIONS);
    pca_options_set_components(count, 0);
    pca_options_set_variance_fraction(fraction, 0);
    pca_options_set_tolerance(tolerance, 0);
    assert_options_rejected(count, "component|0");
    assert_options_rejected(fraction, "fraction|0");
    assert_options_rejected(tolerance, "tolerance|0");
}

static void converts_backends_to_and_from_names(void **)
{
    static const char *const names[][2] = {{"auto", "AUTO"}, {"eigen", "Eigen"}, {"svd", "SVD"}, {"krylov", "KRYLOV"}};
    pca_backend parsed_backend = -1;
    FOR_EACH_BACKEND (backend) {
        assert_string_equal(pca_backend_name(backend), names[backend][0]);
        for (int spelling = 0; spelling < 2; spelling++) {
            parsed_backend = -1;
            assert_ok(pca_backend_from_name(names[backend][spelling], &parsed_backend, &last_error));
            assert_equal(parsed_backend, backend);
        }
    }
    assert_string_equal(pca_backend_name(-1), "unknown");
    assert_string_equal(pca_backend_name(4), "unknown");
    assert_error(pca_backend_from_name("svd%s%n", &parsed_backend, &last_error), PCA_ERR_ARGUMENT, "svd%s%n|krylov");
    assert_error(pca_backend_from_name("two\nlines", &parsed_backend, &last_error), PCA_ERR_ARGUMENT, "two|lines");
    assert_error(pca_backend_from_name("", &parsed_backend, &last_error), PCA_ERR_ARGUMENT, "backend");
    assert_error(pca_backend_from_name(nullptr, &parsed_backend, &last_error), PCA_ERR_ARGUMENT, "name|null");
    assert_error(pca_backend_from_name("svd", nullptr, &last_error), PCA_ERR_ARGUMENT, "null");
}

static void returns_status_version_and_build_strings(void **)
{
    for (pca_status status = -1; status <= PCA_ERR_SINGULAR; status++) {
        assert_that(pca_status_string(status)[0] != '\0');
        for (pca_status other = -1; other < status; other++)
            assert_string_not_equal(pca_status_string(status), pca_status_string(other));
    }
    assert_string_equal(pca_status_string(INT32_MAX), pca_status_string(-1));
    assert_string_equal(pca_version(), PROJECT_VERSION);
    assert_that(strstr(pca_build_info(), "LAPACK") != nullptr && strchr(pca_build_info(), '\n') == nullptr);
}

static void setters_getters_and_destructors_accept_null(void **)
{
    pca_options_set_components(nullptr, 1);
    pca_options_set_variance_fraction(nullptr, 1);
    pca_options_set_components_mle(nullptr);
    pca_options_set_backend(nullptr, PCA_BACKEND_SVD);
    pca_options_set_center(nullptr, 0);
    pca_options_set_scale(nullptr, 1);
    pca_options_set_whiten(nullptr, 1);
    pca_options_set_ddof(nullptr, 0);
    pca_options_set_tolerance(nullptr, 0.1);
    pca_options_set_threads(nullptr, 1);
    pca_options_set_memory_limit(nullptr, 1);
    pca_options_set_progress(nullptr, nullptr, nullptr);
    pca_model_set_threads(nullptr, 1);
    pca_options_free(nullptr);
    pca_model_free(nullptr);
    pca_stream_free(nullptr);

    assert_that(pca_model_n_samples(nullptr) == 0 && pca_model_n_features(nullptr) == 0 &&
                pca_model_n_components(nullptr) == 0);
    assert_that(pca_model_backend(nullptr) == 0 && pca_model_whitens(nullptr) == 0 && pca_model_ddof(nullptr) == 0);
    assert_that(pca_model_total_variance(nullptr) == 0 && pca_model_noise_variance(nullptr) == 0);
    assert_that(pca_model_sum_of_weights(nullptr) == 0 && pca_model_singular_values(nullptr) == nullptr);
    assert_that(pca_model_components(nullptr) == nullptr && pca_model_mean(nullptr) == nullptr &&
                pca_model_scale(nullptr) == nullptr);
    assert_that(pca_model_explained_variance(nullptr) == nullptr &&
                pca_model_explained_variance_ratio(nullptr) == nullptr);
    assert_that(pca_stream_n_samples(nullptr) == 0 && pca_stream_n_features(nullptr) == 0);
}

#define assert_null_rejected(call) assert_error(call, PCA_ERR_ARGUMENT, "null")

static void rejects_null_arguments(void **)
{
    pca_error *error = &last_error;
    const pca_input x = get_input(&SAMPLE), square = get_input(&MATRIX(2, 1, 0, 0, 1));
    const pca_output output = get_output(&SAMPLE);
    pca_model *model = fit_view(DEFAULT_OPTIONS, &x), *new_model = nullptr;
    pca_stream *stream = stream_matrix(DEFAULT_OPTIONS, &SAMPLE, 5), *new_stream = nullptr;
    double values[5] = {1, 1};
    size_t size = 0;

    assert_null_rejected(pca_options_new(nullptr, error));
    assert_null_rejected(pca_fit(nullptr, nullptr, &new_model, error));
    assert_null_rejected(pca_fit(nullptr, &x, nullptr, error));
    assert_null_rejected(pca_estimate_cost(nullptr, nullptr, nullptr, nullptr, nullptr, error));
    for (int is_inverse = 0; is_inverse < 2; is_inverse++) {
        transform_fn *call = is_inverse ? pca_inverse_transform : pca_transform;
        assert_null_rejected(call(nullptr, &x, &output, error));
        assert_null_rejected(call(model, nullptr, &output, error));
        assert_null_rejected(call(model, &x, nullptr, error));
    }
    assert_null_rejected(pca_fit_covariance(nullptr, nullptr, nullptr, 9, &new_model, error));
    assert_null_rejected(pca_fit_covariance(nullptr, &square, nullptr, 9, nullptr, error));
    assert_null_rejected(pca_model_from_parts(nullptr, nullptr, values, 2, nullptr, nullptr, 9, &new_model, error));
    assert_null_rejected(pca_model_from_parts(nullptr, &square, nullptr, 2, nullptr, nullptr, 9, &new_model, error));
    assert_null_rejected(pca_model_from_parts(nullptr, &square, values, 2, nullptr, nullptr, 9, nullptr, error));
    assert_null_rejected(pca_model_truncate(nullptr, 1, &new_model, error));
    assert_null_rejected(pca_model_truncate(model, 1, nullptr, error));
    assert_null_rejected(pca_log_likelihood(nullptr, &x, values, error));
    assert_null_rejected(pca_log_likelihood(model, nullptr, values, error));
    assert_null_rejected(pca_log_likelihood(model, &x, nullptr, error));
    assert_null_rejected(pca_distances(nullptr, &x, values, nullptr, error));
    assert_null_rejected(pca_distances(model, nullptr, values, nullptr, error));
    assert_null_rejected(pca_distance_limits(nullptr, 1, 0.9, values, nullptr, error));
    assert_null_rejected(pca_stream_new(nullptr, 3, nullptr, error));
    assert_null_rejected(pca_stream_add(nullptr, &x, error));
    assert_null_rejected(pca_stream_add(stream, nullptr, error));
    assert_null_rejected(pca_stream_merge(nullptr, stream, error));
    assert_null_rejected(pca_stream_merge(stream, nullptr, error));
    assert_null_rejected(pca_stream_fit(nullptr, nullptr, &new_model, error));
    assert_null_rejected(pca_stream_fit(stream, nullptr, nullptr, error));
    assert_null_rejected(pca_model_save(nullptr, "unused", error));
    assert_null_rejected(pca_model_save(model, nullptr, error));
    assert_null_rejected(pca_model_load(nullptr, &new_model, error));
    assert_null_rejected(pca_model_load("unused", nullptr, error));
    assert_null_rejected(pca_model_to_bytes(nullptr, nullptr, 0, &size, error));
    assert_null_rejected(pca_model_to_bytes(model, nullptr, 0, nullptr, error));
    assert_null_rejected(pca_model_from_bytes(nullptr, 100, &new_model, error));
    assert_null_rejected(pca_model_from_bytes(values, sizeof values, nullptr, error));
    assert_null_rejected(pca_stream_to_bytes(nullptr, nullptr, 0, &size, error));
    assert_null_rejected(pca_stream_to_bytes(stream, nullptr, 0, nullptr, error));
    assert_null_rejected(pca_stream_from_bytes(nullptr, nullptr, 100, &new_stream, error));
    assert_null_rejected(pca_stream_from_bytes(nullptr, values, sizeof values, nullptr, error));
    pca_stream_free(stream);
    pca_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(null_options_select_defaults),
        cmocka_unit_test(last_component_selection_takes_precedence),
        cmocka_unit_test(success_does_not_write_error),
        cmocka_unit_test(rejects_out_of_range_options),
        cmocka_unit_test(rejects_zero_count_fraction_and_tolerance),
        cmocka_unit_test(converts_backends_to_and_from_names),
        cmocka_unit_test(returns_status_version_and_build_strings),
        cmocka_unit_test(setters_getters_and_destructors_accept_null),
        cmocka_unit_test(rejects_null_arguments),
    };
    return RUN_SUITE(tests);
}
