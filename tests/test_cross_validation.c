/* test_cross_validation.c: pca_cross_validate_components() against leave-one-element-out conditioning. */
#include "gaussian_reference.h"
#include "missing_case.h"
#include "property_test.h"

#include <math.h>

constexpr int64_t MAX_COUNT = 12;

static pca_status try_validation(const fit_options *options, const pca_input *x, int64_t max_count, int32_t fold_count,
                                 double *errors)
{
    pca_options *api_options = make_options(options);
    const pca_status status = pca_cross_validate_components(api_options, x, max_count, fold_count, errors, &last_error);
    pca_options_free(api_options);
    return status;
}

/* Fold 0 is (1, 3), whose training mean is 5, and fold 1 is (2, 8), whose training mean is 2. */
static void no_components_predict_the_training_mean(void **)
{
    const pca_input x = get_input(&MATRIX(1, 1, 2, 3, 8));
    double errors[2];
    for (int64_t max_count = 0; max_count <= 1; max_count++) {
        assert_ok(try_validation(DEFAULT_OPTIONS, &x, max_count, 2, errors));
        assert_all_near(errors, VALUES(14, 14), max_count + 1, 1e-11);
    }
}

static void errors_match_dense_conditioning(uint64_t seed)
{
    rng prng = {seed};
    const pca_missing_policy policy = (pca_missing_policy)(seed % 3);
    const bool is_wide = random_bernoulli(&prng, 0.25), is_complete = policy == PCA_MISSING_ERROR || seed % 5 == 0;
    const int64_t rows = is_wide ? 32 : random_between(&prng, 90, 200),
                  cols = is_wide ? 36 : random_between(&prng, 5, 13);
    missing_case test = make_missing_case(rows, cols, 3, is_complete ? 0 : 0.15, policy, &prng);
    if (!is_wide && random_bernoulli(&prng, 0.3)) test.options.count = policy == PCA_MISSING_EM ? 2 : cols;
    const int32_t fold_count = (int32_t)random_between(&prng, 3, 7);
    double errors[cols + 1];
    assert_ok(try_validation(&test.options, &test.matrix.view, test.options.count, fold_count, errors));
    const double tolerance = has_f32_bounds(test.options.input_type) ? 1e-3 : policy == PCA_MISSING_EM ? 1e-5 : 1e-6;
    assert_cross_validation(errors, &test.x, &test.options, fold_count, tolerance);
    free_missing_case(&test);
}

static void minimum_is_at_the_true_rank(void **)
{
    static const struct {
        int64_t rows, cols, rank;
        pca_missing_policy policy;
    } cases[] = {{2000, 30, 5, PCA_MISSING_ERROR},
                 {60, 400, 4, PCA_MISSING_ERROR},
                 {400, 30, 3, PCA_MISSING_EM},
                 {60, 150, 3, PCA_MISSING_EM}};
    for (int64_t i = 0; i < COUNT(cases); i++) {
        set_context("case %lld", (long long)i);
        test_matrix x = make_factor_matrix(cases[i].rows, cases[i].cols, cases[i].rank, 0.5, 1);
        if (cases[i].policy == PCA_MISSING_EM) hide_elements(&x, MISSING_AT_RANDOM, 0.1, 1);
        const pca_input input = get_input(&x);
        double errors[MAX_COUNT + 1];
        assert_ok(try_validation(OPTIONS(.missing_policy = cases[i].policy), &input, 2 * cases[i].rank, 5, errors));
        for (int64_t k = 0; k <= 2 * cases[i].rank; k++) assert_that(errors[k] >= errors[cases[i].rank]);
        free_matrix(&x);
    }
}

/* A scatter matrix cannot resolve this noise, and the offset is far larger than the data. */
static void tiny_noise_is_resolved(void **)
{
    test_matrix centered = make_factor_matrix(2000, 20, 3, 1e-5, 1), x = repeat_matrix(&centered, 1, 1e6);
    const pca_input input = get_input(&x);
    double errors[5];
    assert_ok(try_validation(DEFAULT_OPTIONS, &input, 4, 5, errors));
    assert_that(errors[2] > 0.1 && errors[3] > 1e-10 && errors[3] < 1.4e-10 && errors[4] < 1.4e-10);
    free_matrix(&x);
    free_matrix(&centered);
}

static void invalid_arguments_are_errors(void **)
{
    test_matrix x = make_factor_matrix(10, 12, 2, 0.5, 1);
    const pca_input input = get_input(&x);
    double errors[MAX_COUNT + 1];
    assert_error(try_validation(DEFAULT_OPTIONS, &input, -1, 5, errors), PCA_ERR_ARGUMENT, "max_components is -1");
    assert_error(try_validation(DEFAULT_OPTIONS, &input, 9, 5, errors), PCA_ERR_SHAPE, "max_components is 9|at most 8");
    assert_error(try_validation(DEFAULT_OPTIONS, &input, INT64_MAX, 5, errors), PCA_ERR_SHAPE, "at most 8");
    assert_error(try_validation(DEFAULT_OPTIONS, &input, 2, 1, errors), PCA_ERR_ARGUMENT, "fold_count is 1");
    assert_error(try_validation(DEFAULT_OPTIONS, &input, 2, 11, errors), PCA_ERR_SHAPE, "fold_count is 11|10 rows");
    assert_error(try_validation(DEFAULT_OPTIONS, &input, 2, 5, nullptr), PCA_ERR_ARGUMENT, "mean_squared_errors");
    assert_error(try_validation(DEFAULT_OPTIONS, &input, 2, 5, x.data), PCA_ERR_ARGUMENT, "overlap");
    assert_error(try_validation(DEFAULT_OPTIONS, nullptr, 2, 5, errors), PCA_ERR_ARGUMENT, "x is NULL");
    assert_ok(try_validation(OPTIONS(.count = 1000), &input, 2, 10, errors));
    free_matrix(&x);
}

static void invalid_elements_have_their_indices_in_the_whole_matrix(void **)
{
    test_matrix x = make_factor_matrix(500, 4, 2, 0.5, 1);
    const pca_input input = get_input(&x);
    double errors[3];
    for (int64_t row = 250; row <= 251; row++) {
        get_row(&x, row)[3] = NAN;
        assert_error(try_validation(DEFAULT_OPTIONS, &input, 2, 5, errors), PCA_ERR_NOT_FINITE, "NaN|PCA_MISSING_EM");
        assert_that(last_error.row == row && last_error.col == 3);
        get_row(&x, row)[3] = INFINITY;
        assert_error(try_validation(OPTIONS(.missing_policy = PCA_MISSING_EM), &input, 2, 5, errors),
                     PCA_ERR_NOT_FINITE, "infinity");
        assert_that(last_error.row == row && last_error.col == 3);
        get_row(&x, row)[3] = 0;
    }
    for (int64_t i = 0; i < x.rows; i++)
        if (i % 5 != 2) get_row(&x, i)[1] = NAN;
    assert_error(try_validation(OPTIONS(.missing_policy = PCA_MISSING_MEAN), &input, 2, 5, errors), PCA_ERR_SHAPE,
                 "fold 2|column 1");
    free_matrix(&x);
}

/* `user` holds the latest fraction, which becomes NaN if it ever decreases or follows 1. */
static int track_fraction(double fraction, void *user)
{
    double *latest = user;
    *latest = fraction >= *latest && *latest < 1 ? fraction : NAN;
    return 0;
}

static void progress_rises_to_one(void **)
{
    test_matrix x = make_factor_matrix(3000, 40, 3, 0.5, 1);
    const pca_input input = get_input(&x);
    for (pca_missing_policy policy = PCA_MISSING_ERROR; policy <= PCA_MISSING_EM; policy++) {
        double fraction = 0, errors[4];
        assert_ok(
            try_validation(OPTIONS(.missing_policy = policy, .progress = track_fraction, .progress_user = &fraction),
                           &input, 3, 4, errors));
        assert_equal(fraction, 1);
        hide_elements(&x, MISSING_AT_RANDOM, 0.1, (uint64_t)policy);
    }
    free_matrix(&x);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_components_predict_the_training_mean),
        seeded_test(errors_match_dense_conditioning, 90),
        cmocka_unit_test(minimum_is_at_the_true_rank),
        cmocka_unit_test(tiny_noise_is_resolved),
        cmocka_unit_test(invalid_arguments_are_errors),
        cmocka_unit_test(invalid_elements_have_their_indices_in_the_whole_matrix),
        cmocka_unit_test(progress_rises_to_one),
    };
    return RUN_SUITE(tests);
}
