/* test_published.c: classic data sets against the values that R's prcomp prints. */
#include "api_wrappers.h"

#include <math.h>

/* Half a unit in the last printed decimal place. */
constexpr double TOLERANCE_8_DIGITS = 5e-9;
constexpr double TOLERANCE_7_DIGITS = 5e-8;

static void assert_std_devs(const pca_model *model, const double expected[4])
{
    for (int64_t i = 0; i < 4; i++)
        assert_near(sqrt(pca_model_explained_variance(model)[i]), expected[i], TOLERANCE_7_DIGITS);
}

static void matches_prcomp_on_iris(void **)
{
    test_matrix x = load_matrix("tests/data/iris.csv", 150, 4);
    FOR_EACH_BACKEND (backend) {
        set_context("%s", pca_backend_name(backend));
        pca_model *model = fit_matrix(OPTIONS(.backend = backend), &x);
        assert_values(pca_model_explained_variance(model), TOLERANCE_8_DIGITS, 4.22824171, 0.24267075, 0.07820950,
                      0.02383509);
        assert_values(pca_model_components(model), TOLERANCE_8_DIGITS, 0.36138659, -0.08452251, 0.85667061, 0.35828920);
        pca_model_free(model);

        model = fit_matrix(OPTIONS(.backend = backend, .uncentered = true, .scale = true), &x);
        assert_std_devs(model, VALUES(1.9352439, 0.4910665, 0.1080531, 0.0448236));
        pca_model_free(model);
    }
    free_matrix(&x);
}

/* R's signs are arbitrary; the expected values follow libpca's sign convention. */
static void matches_prcomp_on_us_arrests(void **)
{
    test_matrix x = load_matrix("tests/data/usarrests.csv", 50, 4);
    FOR_EACH_BACKEND (backend) {
        set_context("%s", pca_backend_name(backend));
        pca_model *model = fit_matrix(OPTIONS(.backend = backend, .scale = true), &x);
        assert_std_devs(model, VALUES(1.5748783, 0.9948694, 0.5971291, 0.4164494));
        assert_values(pca_model_components(model), TOLERANCE_7_DIGITS, 0.5358995, 0.5831836, 0.2781909, 0.5434321);
        test_matrix scores = transform_matrix(model, &x);
        assert_values(scores.data, TOLERANCE_7_DIGITS, 0.9756604, -1.1220012, -0.4398037, -0.1546966);
        free_matrix(&scores);
        pca_model_free(model);
    }
    free_matrix(&x);
}

static void matches_prcomp_on_wine(void **)
{
    test_matrix x = load_matrix("examples/data/wine.csv", 178, 13);
    FOR_EACH_BACKEND (backend) {
        set_context("%s", pca_backend_name(backend));
        pca_model *model = fit_matrix(OPTIONS(.backend = backend, .scale = true, .count = 4), &x);
        assert_values(pca_model_explained_variance(model), TOLERANCE_8_DIGITS, 4.70585025, 2.49697373, 1.44607197,
                      0.91897392);
        assert_near(pca_model_total_variance(model), 13, 1e-12);
        pca_model_free(model);
    }
    free_matrix(&x);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(matches_prcomp_on_iris),
                                       cmocka_unit_test(matches_prcomp_on_us_arrests),
                                       cmocka_unit_test(matches_prcomp_on_wine)};
    return RUN_SUITE(tests);
}
