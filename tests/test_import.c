/* test_import.c: pca_fit_covariance() and pca_model_from_parts(). */
#include "api_wrappers.h"

#include <math.h>

constexpr double TOLERANCE = 1e-12;

/* The eigenvalues are 50 and 12.5, with eigenvectors (0.6, 0.8) and (0.8, -0.6). */
#define COVARIANCE MATRIX(2, 26, 18, 18, 36.5)

static void decomposes_known_covariance(void **)
{
    for (int32_t type = PCA_F64; type <= PCA_F32; type++) {
        typed_matrix matrix = make_typed_matrix(&COVARIANCE, type, COL_MAJOR);
        const double bound = type == PCA_F64 ? TOLERANCE : 1e-5;
        pca_model *model = fit_covariance(DEFAULT_OPTIONS, &matrix.view, nullptr, 5);
        assert_values(pca_model_explained_variance(model), bound, 50, 12.5);
        assert_values(pca_model_singular_values(model), bound, sqrt(200), sqrt(50));
        assert_values(pca_model_components(model), bound, 0.6, 0.8, 0.8, -0.6);
        assert_values(pca_model_mean(model), 0, 0, 0);
        pca_model_free(model);

        const double correlation = 18 / sqrt(26 * 36.5);
        model = fit_covariance(OPTIONS(.scale = true), &matrix.view, VALUES(7, -2), 5);
        assert_values(pca_model_explained_variance(model), bound, 1 + correlation, 1 - correlation);
        assert_values(pca_model_scale(model), bound, sqrt(26), sqrt(36.5));
        assert_values(pca_model_mean(model), 0, 7, -2);
        pca_model_free(model);
        free_typed_matrix(&matrix);
    }
}

static pca_status try_covariance_matrix(const fit_options *options, const test_matrix *covariance)
{
    const pca_input view = get_input(covariance);
    return try_covariance_fit(options, &view, nullptr, 10);
}

static void rejects_invalid_covariance_matrices(void **)
{
    assert_error(try_covariance_matrix(DEFAULT_OPTIONS, &MATRIX(3, 1, 0, 0, 0, 1, 0)), PCA_ERR_SHAPE, "2|3");
    assert_error(try_covariance_matrix(DEFAULT_OPTIONS, &MATRIX(2, 2, 1, 0, 2)), PCA_ERR_ARGUMENT, "symmetric");
    assert_error(try_covariance_matrix(DEFAULT_OPTIONS, &MATRIX(2, 2, 1, 1 + 1e-6, 2)), PCA_ERR_ARGUMENT, "symmetric");
    assert_error(try_covariance_matrix(DEFAULT_OPTIONS, &MATRIX(2, 2e-200, 1e-200, 0, 2e-200)), PCA_ERR_ARGUMENT,
                 "symmetric");
    assert_ok(try_covariance_matrix(DEFAULT_OPTIONS, &MATRIX(2, 2, 1, 1 + 1e-10, 2)));
    assert_ok(try_covariance_matrix(OPTIONS(.tolerance = 1e-4), &MATRIX(2, 2, 1, 1 + 1e-6, 2)));

    assert_error(try_covariance_matrix(OPTIONS(.count = 1), &MATRIX(2, 2, 0, 0, -3)), PCA_ERR_ARGUMENT, "-3");
    assert_that(last_error.row == 1 && last_error.col == 1);
    assert_error(try_covariance_matrix(DEFAULT_OPTIONS, &MATRIX(2, 1, 2, 2, 1)), PCA_ERR_ARGUMENT, "eigenvalue");
    assert_error(try_covariance_matrix(DEFAULT_OPTIONS, &MATRIX(2, 0, 1, 1, 1)), PCA_ERR_ARGUMENT, "eigenvalue");
    assert_ok(try_covariance_matrix(DEFAULT_OPTIONS, &MATRIX(2, 1, 1 + 0x1p-52, 1 + 0x1p-52, 1)));
    assert_error(try_covariance_matrix(DEFAULT_OPTIONS, &MATRIX(2, 1, 0, NAN, 1)), PCA_ERR_NOT_FINITE, "nan");
    assert_that(last_error.row == 1 && last_error.col == 0);
}

static void covariance_fit_rejects_invalid_arguments(void **)
{
    const pca_input view = get_input(&COVARIANCE);
    assert_error(try_covariance_fit(DEFAULT_OPTIONS, &view, VALUES(0, INFINITY), 5), PCA_ERR_NOT_FINITE, "mean");
    assert_error(try_covariance_fit(DEFAULT_OPTIONS, &view, nullptr, 1), PCA_ERR_SHAPE, "1");
    assert_error(try_covariance_fit(OPTIONS(.count = 3), &view, nullptr, 5), PCA_ERR_SHAPE, "3|2");
}

typedef struct model_parts {
    double components[2][3], variances[2], total_variance, mean[3], scale[3];
    int64_t rows;
} model_parts;

/* The first component has the opposite sign to the one that a fit would return. */
static const model_parts VALID_PARTS = {.components = {{-0.6, -0.8, 0}, {0.8, -0.6, 0}},
                                        .variances = {16, 4},
                                        .total_variance = 21,
                                        .mean = {1, 2, 3},
                                        .scale = {1, 2, 4},
                                        .rows = 10};

static pca_status try_import(const fit_options *options, const model_parts *parts, pca_model **model)
{
    const pca_input components = pca_input_row_major(parts->components, PCA_F64, 2, 3);
    pca_options *options_handle = make_options(options);
    const pca_status status = pca_model_from_parts(options_handle, &components, parts->variances, parts->total_variance,
                                                   parts->mean, parts->scale, parts->rows, model, &last_error);
    pca_options_free(options_handle);
    return status;
}

static void imported_model_preserves_its_parts(void **)
{
    pca_model *imported = nullptr;
    assert_ok(try_import(OPTIONS(.whiten = true, .has_ddof = true), &VALID_PARTS, &imported));
    pca_model *model = reload_model(imported);
    assert_identical_models(model, imported);
    assert_equal(pca_model_backend(model), PCA_BACKEND_AUTO);
    assert_equal(pca_model_n_samples(model), 10);
    assert_values(pca_model_components(model), 0, -0.6, -0.8, 0, 0.8, -0.6, 0);
    assert_values(pca_model_explained_variance_ratio(model), TOLERANCE, 16.0 / 21, 4.0 / 21);
    assert_values(pca_model_singular_values(model), TOLERANCE, sqrt(160), sqrt(40));
    assert_near(pca_model_noise_variance(model), 1, TOLERANCE);

    /* The standardized row is (3, 4, 2): a score of -5 on the first component, and a residual of norm 2. */
    const test_matrix row = MATRIX(3, 4, 10, 11);
    const pca_input view = get_input(&row);
    test_matrix scores = transform_matrix(model, &row);
    double t2 = 0, q = 0, log_density = 0;
    assert_ok(pca_distances(model, &view, &t2, &q, &last_error));
    assert_ok(pca_log_likelihood(model, &view, &log_density, &last_error));
    assert_values(scores.data, TOLERANCE, -1.25, 0);
    assert_near(t2, 25.0 / 16, TOLERANCE);
    assert_near(q, 4, TOLERANCE);
    assert_near(log_density, -(3 * log(2 * M_PI) + log(16 * 4) + 25.0 / 16 + 4) / 2 - log(8), TOLERANCE);
    free_matrix(&scores);
    pca_model_free(model);
    pca_model_free(imported);
}

static void accepts_f32_precision_components_in_every_layout(void **)
{
    test_matrix x = make_gaussian_matrix(300, 100, 0.95, 1), components = make_zero_matrix(20, 100);
    pca_model *fitted = fit_matrix(OPTIONS(.count = 20), &x);
    memcpy(components.data, pca_model_components(fitted), sizeof(double) * 20 * 100);
    round_matrix(&components, PCA_F32);
    for (layout input_layout = 0; input_layout < LAYOUT_COUNT; input_layout++) {
        set_context("%s", get_layout_name(input_layout));
        typed_matrix matrix = make_typed_matrix(&components, input_layout % 2 == 0 ? PCA_F32 : PCA_F64, input_layout);
        pca_model *model = nullptr;
        assert_ok(pca_model_from_parts(nullptr, &matrix.view, pca_model_explained_variance(fitted),
                                       pca_model_total_variance(fitted), nullptr, nullptr, 300, &model, &last_error));
        assert_all_near(pca_model_components(model), components.data, 20 * 100, 0);
        assert_near(pca_model_noise_variance(model), pca_model_noise_variance(fitted), TOLERANCE);
        assert_that(pca_model_mean(model)[99] == 0 && pca_model_scale(model)[99] == 1);
        pca_model_free(model);
        free_typed_matrix(&matrix);
    }
    pca_model_free(fitted);
    free_matrix(&components);
    free_matrix(&x);
}

#define assert_field_rejected(field, value, status, keywords)                                                          \
    do {                                                                                                               \
        model_parts invalid_parts = VALID_PARTS;                                                                       \
        pca_model *model = STALE_HANDLE;                                                                               \
        invalid_parts.field = value;                                                                                   \
        assert_error(try_import(DEFAULT_OPTIONS, &invalid_parts, &model), status, keywords);                           \
        assert_that(model == nullptr);                                                                                 \
    } while (0)

static void rejects_invalid_parts(void **)
{
    assert_field_rejected(components[0][2], 0.1, PCA_ERR_ARGUMENT, "orthonormal");
    assert_field_rejected(components[1][1], 0.6, PCA_ERR_ARGUMENT, "orthonormal");
    assert_field_rejected(components[1][0], 1e200, PCA_ERR_ARGUMENT, "orthonormal");
    assert_field_rejected(components[1][2], NAN, PCA_ERR_NOT_FINITE, "nan");
    assert_that(last_error.row == 1 && last_error.col == 2);
    assert_field_rejected(variances[0], 3, PCA_ERR_ARGUMENT, "variance");
    assert_field_rejected(variances[1], -1, PCA_ERR_ARGUMENT, "variance|-1");
    assert_field_rejected(variances[0], INFINITY, PCA_ERR_NOT_FINITE, "variance");
    assert_field_rejected(total_variance, 19, PCA_ERR_ARGUMENT, "total|19");
    assert_field_rejected(total_variance, NAN, PCA_ERR_NOT_FINITE, "total");
    assert_field_rejected(mean[2], NAN, PCA_ERR_NOT_FINITE, "mean");
    assert_field_rejected(scale[1], 0, PCA_ERR_ARGUMENT, "scale");
    assert_field_rejected(scale[1], -2, PCA_ERR_ARGUMENT, "scale|-2");
    assert_field_rejected(scale[1], INFINITY, PCA_ERR_NOT_FINITE, "scale");
    assert_field_rejected(rows, 1, PCA_ERR_SHAPE, "1");

    const pca_input overcomplete_components = pca_input_row_major(VALID_PARTS.components, PCA_F64, 3, 2);
    pca_model *model = nullptr;
    assert_error(pca_model_from_parts(nullptr, &overcomplete_components, VALUES(3, 2, 1), 6, nullptr, nullptr, 10,
                                      &model, &last_error),
                 PCA_ERR_SHAPE, "3|2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decomposes_known_covariance),
        cmocka_unit_test(rejects_invalid_covariance_matrices),
        cmocka_unit_test(covariance_fit_rejects_invalid_arguments),
        cmocka_unit_test(imported_model_preserves_its_parts),
        cmocka_unit_test(accepts_f32_precision_components_in_every_layout),
        cmocka_unit_test(rejects_invalid_parts),
    };
    return RUN_SUITE(tests);
}
