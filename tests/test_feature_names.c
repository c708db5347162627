/* test_feature_names.c: a model copies its feature names, and keeps them when it is saved or truncated. */
#include "api_wrappers.h"

#include <stdio.h>
#include <stdlib.h>

#define SAMPLE MATRIX(3, 1, 2, 4, 3, 1, 5, 9, 2, 6, 5, 3, 5)

static const char *const NAMES[] = {"height", "", "gr\xc3\xb6\xc3\x9f\x65\n\xff"};

static pca_model *fit_named_model(void)
{
    pca_model *model = fit_matrix(DEFAULT_OPTIONS, &SAMPLE);
    assert_ok(pca_model_set_feature_names(model, NAMES, COUNT(NAMES), &last_error));
    return model;
}

static void assert_names(const pca_model *model, const char *const *expected)
{
    const int64_t d = pca_model_n_features(model);
    for (int64_t j = 0; j < d; j++) assert_string_equal(pca_model_get_feature_name(model, j), expected[j]);
    assert_null(pca_model_get_feature_name(model, -1));
    assert_null(pca_model_get_feature_name(model, d));
}

static void copies_replaces_and_clears_names(void **)
{
    pca_model *model = fit_matrix(DEFAULT_OPTIONS, &SAMPLE), *unnamed = reload_model(model);
    assert_null(pca_model_get_feature_name(model, 0));
    assert_null(pca_model_get_feature_name(nullptr, 0));

    char name[] = "a";
    assert_ok(pca_model_set_feature_names(model, (const char *[]){name, "b", name}, 3, &last_error));
    name[0] = 'z';
    assert_names(model, (const char *[]){"a", "b", "a"});

    const char *own_names[] = {pca_model_get_feature_name(model, 1), pca_model_get_feature_name(model, 0), "c"};
    assert_ok(pca_model_set_feature_names(model, own_names, 3, &last_error));
    assert_names(model, (const char *[]){"b", "a", "c"});

    assert_ok(pca_model_set_feature_names(model, nullptr, 0, &last_error));
    assert_null(pca_model_get_feature_name(model, 0));
    assert_identical_models(model, unnamed);
    pca_model_free(model);
    pca_model_free(unnamed);
}

static void invalid_names_leave_model_unchanged(void **)
{
    pca_model *model = fit_named_model();
    assert_error(pca_model_set_feature_names(nullptr, NAMES, 3, &last_error), PCA_ERR_ARGUMENT, "model|NULL");
    assert_error(pca_model_set_feature_names(model, NAMES, 2, &last_error), PCA_ERR_SHAPE, "names|2|3");
    assert_error(pca_model_set_feature_names(model, NAMES, -1, &last_error), PCA_ERR_SHAPE, "names|-1|3");
    assert_error(pca_model_set_feature_names(model, (const char *[]){"a", nullptr, "c"}, 3, &last_error),
                 PCA_ERR_ARGUMENT, "names[1]|NULL");
    assert_equal(last_error.col, 1);
    assert_names(model, NAMES);
    pca_model_free(model);
}

static void truncated_model_owns_a_copy_of_names(void **)
{
    pca_model *model = fit_named_model(), *truncated = truncate_model(model, 1);
    pca_model_free(model);
    assert_names(truncated, NAMES);
    pca_model_free(truncated);
}

/* The lengths of the first name cover every amount of padding. */
static void names_of_any_bytes_round_trip(void **)
{
    char every_byte[256] = {};
    for (int i = 1; i < 256; i++) every_byte[i - 1] = (char)i;
    pca_model *model = fit_matrix(DEFAULT_OPTIONS, &SAMPLE);
    for (int start = 0; start <= 8; start++) {
        const char *names[] = {every_byte + start, "x", ""};
        assert_ok(pca_model_set_feature_names(model, names, 3, &last_error));
        pca_model *loaded = reload_model(model);
        assert_names(loaded, names);
        assert_identical_models(loaded, model);
        pca_model_free(loaded);
    }
    pca_model_free(model);
}

static void many_names_round_trip(void **)
{
    constexpr int COL_COUNT = 200000;
    char (*text)[16] = allocate(COL_COUNT, sizeof *text);
    const char **names = (const char **)allocate(COL_COUNT, sizeof *names);
    for (int j = 0; j < COL_COUNT; j++) {
        (void)snprintf(text[j], sizeof *text, "rs%d", j);
        names[j] = text[j];
    }
    test_matrix x = make_gaussian_matrix(2, COL_COUNT, 1, 1);
    pca_model *model = fit_matrix(OPTIONS(.count = 1), &x);
    assert_ok(pca_model_set_feature_names(model, names, COL_COUNT, &last_error));
    pca_model *loaded = reload_model(model);
    assert_names(loaded, names);
    pca_model_free(loaded);
    pca_model_free(model);
    free_matrix(&x);
    free((void *)names);
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_replaces_and_clears_names),
        cmocka_unit_test(invalid_names_leave_model_unchanged),
        cmocka_unit_test(truncated_model_owns_a_copy_of_names),
        cmocka_unit_test(names_of_any_bytes_round_trip),
        cmocka_unit_test(many_names_round_trip),
    };
    return RUN_SUITE(tests);
}
