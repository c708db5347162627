/* test_closed_form.c: small inputs with exact results; each reproduces a defect reported in another PCA library. */
#include "api_wrappers.h"

#include <math.h>

/* The mean is 0, and the explained variances are 50 and 12.5. */
#define SAMPLE MATRIX(2, 6, 8, -6, -8, 4, -3, -4, 3, 0, 0)
static const double SAMPLE_COMPONENTS[] = {0.6, 0.8, 0.8, -0.6};
constexpr double TOLERANCE = 1e-12;

/* How a matrix is fitted. Every test runs under each `backend` and `input_mode`, and may change `type` from f64. */
typedef struct fit_config {
    pca_backend backend;
    int32_t type;
    enum : uint8_t { DENSE, SPARSE, STREAMED, RELOADED, INPUT_MODE_COUNT } input_mode;
} fit_config;

static pca_model *fit_model(fit_config config, fit_options *options, const test_matrix *x)
{
    options->backend = config.backend;
    if (config.input_mode == STREAMED) {
        pca_stream *stream = stream_matrix(options, x, 1);
        pca_model *model = fit_stream(stream, nullptr);
        pca_stream_free(stream);
        return model;
    }
    pca_model *model = fit_typed(options, x, config.type, config.input_mode == SPARSE ? CSR_32 : ROW_MAJOR);
    if (config.input_mode != RELOADED) return model;
    pca_model *copy = reload_model(model);
    pca_model_free(model);
    return copy;
}

static void is_accurate_with_large_mean(fit_config config)
{
    for (config.type = PCA_F64; config.type <= PCA_F32; config.type++) {
        const double offset = config.type == PCA_F64 ? 1e9 : 1e5, bound = config.type == PCA_F64 ? TOLERANCE : 1e-5;
        test_matrix x = repeat_matrix(&SAMPLE, 4, offset);
        pca_model *model = fit_model(config, DEFAULT_OPTIONS, &x);
        assert_values(pca_model_explained_variance(model), 40 * bound, 800.0 / 19, 200.0 / 19);
        assert_all_near(pca_model_components(model), SAMPLE_COMPONENTS, 4, bound);
        assert_values(pca_model_mean(model), 0, offset, offset);
        pca_model_free(model);
        free_matrix(&x);
    }
}

static void resolves_small_nonzero_component(fit_config config)
{
    if (config.backend == PCA_BACKEND_EIGEN || config.backend == PCA_BACKEND_KRYLOV || config.input_mode == SPARSE)
        return;
    const double delta = 0x1p-30, score = sqrt(1.9);
    test_matrix x = repeat_matrix(&MATRIX(2, 3, 4, -3, -4, 4 * delta, -3 * delta, -4 * delta, 3 * delta), 5, 0);
    pca_model *model = fit_model(config, OPTIONS(.whiten = true), &x);
    assert_near(pca_model_explained_variance(model)[0], 250.0 / 19, 10 * TOLERANCE);
    assert_near(pca_model_explained_variance(model)[1] * 0x1p60, 250.0 / 19, 1e-5);
    test_matrix scores = transform_matrix(model, &x);
    assert_values(scores.data, 1e-5, score, 0, -score, 0, 0, score, 0, -score);
    free_matrix(&scores);
    pca_model_free(model);
    free_matrix(&x);
}

static void whitens_null_components_to_zero(fit_config config)
{
    pca_model *model = fit_model(config, OPTIONS(.whiten = true), &MATRIX(3, 1, 2, 2, 2, 4, 4, 3, 6, 6));
    assert_near(pca_model_explained_variance(model)[0], 9, TOLERANCE);
    assert_values(pca_model_explained_variance(model) + 1, 0, 0, 0);
    test_matrix scores = transform_matrix(model, &MATRIX(3, 1, 2, 2, 2, 4, 4, 3, 6, 6, 4, 3, 4));
    assert_values(scores.data, TOLERANCE, -1, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0);
    free_matrix(&scores);
    pca_model_free(model);
}

static void tied_signs_do_not_depend_on_row_order(fit_config config)
{
    const test_matrix rows = MATRIX(2, 3, -3, -3, 3, 1, 1, -1, -1);
    int permutation_count = 0;
    for (int encoded_rows = 0; encoded_rows < 256; encoded_rows++) {
        double elements[4][2];
        int row_mask = 0;
        for (int i = 0; i < 4; i++) {
            const int row = (encoded_rows >> (2 * i)) & 3;
            memcpy(elements[i], get_row(&rows, row), sizeof elements[i]);
            row_mask |= 1 << row;
        }
        if (row_mask != 15) continue;
        pca_model *model =
            fit_model(config, OPTIONS(.count = 1), &(test_matrix){.rows = 4, .cols = 2, .data = (double *)elements});
        assert_values(pca_model_explained_variance(model), TOLERANCE, 12);
        assert_values(pca_model_components(model), TOLERANCE, M_SQRT1_2, -M_SQRT1_2);
        pca_model_free(model);
        permutation_count++;
    }
    assert_equal(permutation_count, 24);
}

/* The first element has the smaller magnitude, so it sets the sign only if it is within 1e-4 of the larger. */
static void applies_sign_tie_tolerance(fit_config config)
{
    for (int is_tie = 0; is_tie < 2; is_tie++) {
        const double first = is_tie ? 1 - 0.9e-4 : 1 - 1.1e-4;
        pca_model *model = fit_model(config, OPTIONS(.count = 1), &MATRIX(2, first, -1, -first, 1));
        assert_equal(pca_model_components(model)[0] > 0, is_tie);
        pca_model_free(model);
    }
}

static void selects_count_at_fraction_boundary(fit_config config)
{
    static const struct {
        double fraction;
        int64_t expected_count;
    } cases[] = {{.fraction = 1e-300, .expected_count = 1},
                 {.fraction = 0.79, .expected_count = 1},
                 {.fraction = 0.8, .expected_count = 1},
                 {.fraction = 0.81, .expected_count = 2},
                 {.fraction = 1, .expected_count = 2}};
    for (int64_t i = 0; i < COUNT(cases); i++) {
        pca_model *model = fit_model(config, OPTIONS(.fraction = cases[i].fraction), &SAMPLE);
        assert_equal(pca_model_n_components(model), cases[i].expected_count);
        assert_values(pca_model_explained_variance_ratio(model), TOLERANCE, 0.8);
        assert_near(pca_model_noise_variance(model), cases[i].expected_count == 1 ? 12.5 : 0, TOLERANCE);
        pca_model_free(model);
    }
}

static void combines_batches_with_different_means(fit_config config)
{
    if (config.input_mode != STREAMED) return;
    pca_stream *stream = stream_matrix(OPTIONS(.backend = config.backend), &MATRIX(2, 0, 1, 0, -1, 100, 1, 100, -1), 2);
    pca_model *model = fit_stream(stream, nullptr);
    assert_values(pca_model_explained_variance(model), 1e3 * TOLERANCE, 10000.0 / 3, 4.0 / 3);
    const double *ratios = pca_model_explained_variance_ratio(model);
    assert_near(ratios[0] + ratios[1], 1, TOLERANCE);
    pca_model_free(model);
    pca_stream_free(stream);
}

/* With STREAMED, each batch has fewer rows than `count`. */
static void matches_exact_decomposition(fit_config config)
{
    pca_model *model = fit_model(config, OPTIONS(.count = 2), &SAMPLE);
    assert_values(pca_model_explained_variance(model), TOLERANCE, 50, 12.5);
    assert_values(pca_model_singular_values(model), TOLERANCE, sqrt(200), sqrt(50));
    assert_all_near(pca_model_components(model), SAMPLE_COMPONENTS, 4, TOLERANCE);
    test_matrix scores = transform_matrix(model, &SAMPLE);
    assert_values(scores.data, TOLERANCE, 10, 0, -10, 0, 0, 5, 0, -5, 0, 0);
    free_matrix(&scores);
    pca_model_free(model);
}

static void assert_mle_count(fit_config config, const double axis_lengths[4], int64_t expected_count)
{
    test_matrix x = make_zero_matrix(8, 4);
    /* The axes are rotated, because MLE excludes constant columns. */
    for (int64_t i = 0; i < x.rows; i++)
        for (int64_t j = 0; j < x.cols; j++)
            get_row(&x, i)[j] = (i % 2 == 0 ? 1 : -1) * axis_lengths[i / 2] * get_hadamard_element(i / 2, j) / 2;
    pca_model *model = fit_model(config, OPTIONS(.mle = true), &x);
    assert_equal(pca_model_n_components(model), expected_count);
    pca_model_free(model);
    free_matrix(&x);
}

static void mle_handles_tied_and_zero_variances(fit_config config)
{
    assert_mle_count(config, VALUES(10, 10, 0, 0), 2);
    assert_mle_count(config, VALUES(10, 1, 1, 1), 1);
    assert_mle_count(config, VALUES(10, 10, 1, 1), 2);
    assert_mle_count(config, VALUES(10, 3, 1, 0), 3);
    assert_mle_count(config, VALUES(3, 3, 3, 3), 1);
    assert_mle_count(config, VALUES(0, 0, 0, 0), 1);
}

static void whitening_does_not_change_log_likelihood(fit_config config)
{
    pca_model *model = fit_model(config, OPTIONS(.whiten = true), &SAMPLE);
    const pca_input rows = get_input(&MATRIX(2, 0, 0, 6, 8));
    double log_densities[2];
    assert_ok(pca_log_likelihood(model, &rows, log_densities, &last_error));
    assert_values(log_densities, TOLERANCE, -log(50 * M_PI), -log(50 * M_PI) - 1);
    pca_model_free(model);
}

static void t2_uses_weighted_variances(fit_config config)
{
    test_matrix x = MATRIX(2, 0, 0, 4, 0, 0, 4);
    x.weights = (double[]){2, 1, 1};
    pca_model *model = fit_model(config, DEFAULT_OPTIONS, &x);
    assert_values(pca_model_explained_variance(model), TOLERANCE, 16.0 / 3, 8.0 / 3);
    const pca_input rows = get_input(&x);
    double t2[3];
    assert_ok(pca_distances(model, &rows, t2, nullptr, &last_error));
    assert_values(t2, TOLERANCE, 0.75, 2.25, 2.25);
    pca_model_free(model);
}

static void does_not_scale_constant_column(fit_config config)
{
    pca_model *model = fit_model(config, OPTIONS(.scale = true), &MATRIX(2, 1, 0.1, 2, 0.1, 3, 0.1));
    assert_near(pca_model_scale(model)[0], 1, TOLERANCE);
    assert_near(pca_model_explained_variance(model)[0], 1, TOLERANCE);
    assert_equal(pca_model_scale(model)[1], 1);
    assert_equal(pca_model_explained_variance(model)[1], 0);
    pca_model_free(model);
}

static void assert_orthonormal(const pca_model *model)
{
    const int64_t k = pca_model_n_components(model), d = pca_model_n_features(model);
    const double *components = pca_model_components(model);
    for (int64_t a = 0; a < k; a++) {
        for (int64_t b = 0; b <= a; b++) {
            double dot = 0;
            for (int64_t j = 0; j < d; j++) dot += components[a * d + j] * components[b * d + j];
            assert_near(dot, a == b, TOLERANCE);
        }
    }
}

static void constant_data_has_zero_variances_and_scores(fit_config config)
{
    const double constants[] = {7, 0.1, 0, -1e300};
    for (int64_t i = 0; i < 2 * COUNT(constants); i++) {
        test_matrix x = repeat_matrix(&MATRIX(2, 0, 0), 3, constants[i / 2]);
        pca_model *model = fit_model(config, OPTIONS(.scale = i % 2, .whiten = i % 2), &x);
        assert_values(pca_model_explained_variance(model), 0, 0, 0);
        assert_values(pca_model_explained_variance_ratio(model), 0, 0, 0);
        assert_orthonormal(model);
        test_matrix scores = transform_matrix(model, &x);
        assert_values(scores.data, 0, 0, 0, 0, 0, 0, 0);
        free_matrix(&scores);
        pca_model_free(model);
        free_matrix(&x);
    }
}

static void fits_wide_matrix_within_memory_limit(fit_config config)
{
    if (config.input_mode == STREAMED) return;
    test_matrix x = make_zero_matrix(3, 70000);
    for (int64_t i = 0; i < x.rows; i++)
        for (int64_t j = 0; j < x.cols; j++) get_row(&x, i)[j] = (double)i - 1;
    pca_model *model = fit_model(config, OPTIONS(.count = 1, .threads = 2, .memory_limit = 24 << 20), &x);
    assert_values(pca_model_explained_variance(model), 70000 * TOLERANCE, 70000);
    assert_near(pca_model_components(model)[69999], 1 / sqrt(70000), TOLERANCE);
    pca_model_free(model);
    free_matrix(&x);
}

static void components_beyond_rank_are_orthonormal(fit_config config)
{
    pca_model *model = fit_model(config, OPTIONS(.count = 3), &MATRIX(4, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2));
    assert_near(pca_model_explained_variance(model)[0], 4, TOLERANCE);
    assert_values(pca_model_explained_variance(model) + 1, 0, 0, 0);
    assert_orthonormal(model);
    pca_model_free(model);
}

/* The covariance is I - 11'/15, on which LAPACK's subset eigensolvers return no pair and report success. */
static void resolves_repeated_leading_eigenvalue(fit_config config)
{
    test_matrix x = make_zero_matrix(15, 15);
    for (int64_t i = 0; i < x.rows; i++) get_row(&x, i)[i] = sqrt(14);
    pca_model *model = fit_model(config, OPTIONS(.count = 1), &x);
    assert_values(pca_model_explained_variance(model), TOLERANCE, 1);
    assert_orthonormal(model);
    pca_model_free(model);
    free_matrix(&x);
}

static void fits_single_row_with_zero_ddof(fit_config config)
{
    pca_model *model = fit_model(config, OPTIONS(.uncentered = true, .has_ddof = true), &MATRIX(2, -3, -4));
    assert_equal(pca_model_n_components(model), 1);
    assert_values(pca_model_explained_variance(model), TOLERANCE, 25);
    assert_values(pca_model_components(model), TOLERANCE, 0.6, 0.8);
    pca_model_free(model);
}

typedef void check_fn(fit_config);

static void run_all_configs(void **state)
{
    static const char *const mode_names[INPUT_MODE_COUNT] = {"dense", "sparse", "streamed", "saved and loaded"};
    check_fn *check = *(check_fn **)*state;
    FOR_EACH_BACKEND (backend) {
        fit_config config = {.backend = backend, .type = PCA_F64};
        for (config.input_mode = DENSE; config.input_mode < INPUT_MODE_COUNT; config.input_mode++) {
            set_context("%s, %s", pca_backend_name(backend), mode_names[config.input_mode]);
            check(config);
        }
    }
}

/* clang-format off */
#define CLOSED_FORM_TEST(check) {.name = #check, .test_func = run_all_configs, .initial_state = (check_fn *[]){check}}
/* clang-format on */

int main(void)
{
    const struct CMUnitTest tests[] = {
        CLOSED_FORM_TEST(matches_exact_decomposition),
        CLOSED_FORM_TEST(is_accurate_with_large_mean),
        CLOSED_FORM_TEST(resolves_small_nonzero_component),
        CLOSED_FORM_TEST(whitens_null_components_to_zero),
        CLOSED_FORM_TEST(tied_signs_do_not_depend_on_row_order),
        CLOSED_FORM_TEST(applies_sign_tie_tolerance),
        CLOSED_FORM_TEST(selects_count_at_fraction_boundary),
        CLOSED_FORM_TEST(combines_batches_with_different_means),
        CLOSED_FORM_TEST(mle_handles_tied_and_zero_variances),
        CLOSED_FORM_TEST(whitening_does_not_change_log_likelihood),
        CLOSED_FORM_TEST(t2_uses_weighted_variances),
        CLOSED_FORM_TEST(does_not_scale_constant_column),
        CLOSED_FORM_TEST(constant_data_has_zero_variances_and_scores),
        CLOSED_FORM_TEST(fits_wide_matrix_within_memory_limit),
        CLOSED_FORM_TEST(components_beyond_rank_are_orthonormal),
        CLOSED_FORM_TEST(resolves_repeated_leading_eigenvalue),
        CLOSED_FORM_TEST(fits_single_row_with_zero_ddof),
    };
    return RUN_SUITE(tests);
}
