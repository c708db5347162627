/* test_engine.c: engine selection, and the CBLAS engine as a cross-check of the native one. */
#include "assert_transform.h"
#include "property_test.h"

#include <stdlib.h>

static void engines_agree(uint64_t seed)
{
    const case_spec spec = sample_case_spec(seed);
    test_case test = make_test_case(seed % 4 == 0 ? add_mixed_units(spec) : spec);
    FOR_EACH_BACKEND (backend) {
        test.spec.options.engine = PCA_ENGINE_NATIVE;
        pca_model *native = fit_test_case(&test, backend);
        test.spec.options.engine = PCA_ENGINE_CBLAS;
        pca_model *cblas = fit_test_case(&test, backend);
        assert_agreement(native, cblas, &test.expected, get_case_tolerance(&test));
        pca_model_free(native);
        pca_model_free(cblas);
    }
    free_test_case(&test);
}

/* More blocks than one accumulator takes, so that the partial R factors and sums are merged. */
static void cblas_engine_merges_many_blocks(void **)
{
    test_matrix x = make_gaussian_matrix(300000, 5, 0.1, 1);
    FOR_EACH_BACKEND (backend) {
        const fit_options options = {.backend = backend, .engine = PCA_ENGINE_CBLAS, .count = 4};
        pca_model *model = fit_matrix(&options, &x);
        assert_accurate_fit(model, &x, &options);
        pca_model_free(model);
    }
    free_matrix(&x);
}

static bool have_equal_components(const pca_model *a, const pca_model *b)
{
    const size_t count = (size_t)(pca_model_n_components(a) * pca_model_n_features(a));
    for (size_t i = 0; i < count; i++)
        if (pca_model_components(a)[i] != pca_model_components(b)[i]) return false;
    return true;
}

/* The engines round differently, so equal bits show which one ran. */
static void environment_selects_only_the_auto_engine(void **)
{
    test_matrix x = make_gaussian_matrix(400, 30, 0.9, 2);
    pca_model *native = fit_matrix(OPTIONS(.engine = PCA_ENGINE_NATIVE), &x);
    pca_model *cblas = fit_matrix(OPTIONS(.engine = PCA_ENGINE_CBLAS), &x);
    assert_that(!have_equal_components(native, cblas));
    const struct {
        const char *variable;
        pca_engine_kind option;
        const pca_model *expected;
    } cases[] = {
        {.variable = "cblas", .expected = cblas},
        {.variable = "CBLAS", .expected = cblas},
        {.variable = "native", .expected = native},
        {.variable = "", .expected = native},
        {.variable = "cblas", .option = PCA_ENGINE_NATIVE, .expected = native},
        {.variable = "gpu", .option = PCA_ENGINE_CBLAS, .expected = cblas},
    };
    for (int64_t i = 0; i < COUNT(cases); i++) {
        set_context("PCA_ENGINE=%s, option %d", cases[i].variable, cases[i].option);
        assert_equal(setenv("PCA_ENGINE", cases[i].variable, 1), 0);
        pca_model *model = fit_matrix(OPTIONS(.engine = cases[i].option), &x);
        assert_that(have_equal_components(model, cases[i].expected));
        pca_model_free(model);
    }
    assert_equal(unsetenv("PCA_ENGINE"), 0);
    pca_model_free(native);
    pca_model_free(cblas);
    free_matrix(&x);
}

static void rejects_an_unknown_engine(void **)
{
    test_matrix x = make_gaussian_matrix(20, 3, 0.9, 3);
    const pca_input input = get_input(&x);
    assert_error(try_fit(OPTIONS(.engine = 3), &input), PCA_ERR_ARGUMENT, "engine is 3");
    assert_error(try_fit(OPTIONS(.engine = -1), &input), PCA_ERR_ARGUMENT, "engine is -1");

    pca_model *inherits_auto = fit_matrix(DEFAULT_OPTIONS, &x);
    pca_model *inherits_cblas = fit_matrix(OPTIONS(.engine = PCA_ENGINE_CBLAS), &x);
    test_matrix scores = make_zero_matrix(20, 3);
    const pca_output output = get_output(&scores);
    assert_equal(setenv("PCA_ENGINE", "gpu", 1), 0);
    assert_error(try_fit(DEFAULT_OPTIONS, &input), PCA_ERR_ARGUMENT, "PCA_ENGINE|gpu|cblas");
    assert_error(pca_transform(inherits_auto, &input, &output, &last_error), PCA_ERR_ARGUMENT, "PCA_ENGINE|gpu");
    assert_ok(pca_transform(inherits_cblas, &input, &output, &last_error));
    assert_equal(unsetenv("PCA_ENGINE"), 0);
    pca_model_free(inherits_auto);
    pca_model_free(inherits_cblas);
    free_matrix(&scores);
    free_matrix(&x);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        seeded_test(engines_agree, 150),
        cmocka_unit_test(cblas_engine_merges_many_blocks),
        cmocka_unit_test(environment_selects_only_the_auto_engine),
        cmocka_unit_test(rejects_an_unknown_engine),
    };
    return RUN_SUITE(tests);
}
