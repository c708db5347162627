/* test_predictions.c: the cheap predictions select the solver that suits the spectrum, and the fit stays accurate. */
#include "property_test.h"
#include "trace.h"

#include <math.h>

/* Frees `x`. */
static void assert_fit_paths(test_matrix x, int32_t type, const fit_options *options, path_set taken, path_set avoided)
{
    round_matrix(&x, type);
    typed_matrix matrix = make_typed_matrix(&x, type, ROW_MAJOR);
    start_trace(0);
    pca_model *model = fit_view(options, &matrix.view);
    const path_set paths = get_traced_paths();
    reference expected = compute_lapack_reference(&x, options);
    assert_accuracy(model, &expected, options, get_tolerance(options, type, false));
    assert_paths_taken(paths, taken);
    assert_that(!(paths & avoided));
    free_reference(&expected);
    pca_model_free(model);
    free_typed_matrix(&matrix);
    free_matrix(&x);
}

/* A variance of 9 stands out from unit noise in 900 columns only in samples of well over 900 / 8^2 rows. */
static void weak_component_is_found_by_lanczos(void **)
{
    if (!are_paths_predictable()) skip();
    const test_matrix x = make_gaussian_matrix(2500, 900, 1, 1);
    for (int64_t i = 0; i < x.rows; i++) get_row(&x, i)[5] *= 3;
    assert_fit_paths(x, PCA_F64, OPTIONS(.count = 1), PATH(GAP_SEARCH) | PATH(KRYLOV), PATH(KRYLOV_TO_EIGEN));
}

static void noise_is_not_given_to_lanczos(void **)
{
    if (!are_paths_predictable()) skip();
    assert_fit_paths(make_gaussian_matrix(2500, 900, 1, 2), PCA_F64, OPTIONS(.count = 1), PATH(GAP_SEARCH),
                     PATH(KRYLOV));
}

/* Some of these rows are in the larger sample, but not in the small one. */
static void gap_search_leaves_nonfinite_elements_to_the_fit(void **)
{
    if (!are_paths_predictable()) skip();
    test_matrix x = make_gaussian_matrix(2500, 900, 1, 2);
    const pca_input input = get_input(&x);
    int64_t search_count = 0;
    for (int64_t row = 1000; row < 1120; row += 3) {
        get_row(&x, row)[7] = row % 2 ? NAN : INFINITY;
        start_trace(0);
        assert_error(try_fit(OPTIONS(.count = 1), &input), PCA_ERR_NOT_FINITE, "column 7");
        assert_equal(last_error.row, row);
        search_count += !!(get_traced_paths() & PATH(GAP_SEARCH));
        get_row(&x, row)[7] = 0;
    }
    assert_that(search_count > 0);
    free_matrix(&x);
}

/* The discarded variance is 0.8^80 of the total, far below the rounding errors of f32. */
static void steep_f32_data_is_multiplied_once(void **)
{
    if (!are_paths_predictable()) skip();
    assert_fit_paths(make_gaussian_matrix(10000, 120, 0.8, 3), PCA_F32, OPTIONS(.count = 40), PATH(SCATTER_MATRIX),
                     PATH(F32_FIT));
}

static void large_f32_source_is_not_sampled(void **)
{
    test_matrix x = make_gaussian_matrix(10000, 120, 0.99, 5);
    round_matrix(&x, PCA_F32);
    const fit_options options = {.count = 4};
    test_source *source = create_test_source(&x, PCA_F32, ROW_MAJOR, (block_spec){PCA_ROW_BLOCKS, 1000, 1000});
    pca_model *model = fit_source(&options, source);
    reference expected = compute_lapack_reference(&x, &options);
    assert_accuracy(model, &expected, &options, get_tolerance(&options, PCA_F32, false));
    free_reference(&expected);
    pca_model_free(model);
    free_test_source(source);
    free_matrix(&x);
}

static void fraction_of_a_flat_spectrum_is_solved_directly(void **)
{
    if (!are_paths_predictable()) skip();
    assert_fit_paths(make_gaussian_matrix(1500, 600, 0.995, 4), PCA_F64,
                     OPTIONS(.backend = PCA_BACKEND_EIGEN, .fraction = 0.9), PATH(TRIDIAGONAL),
                     PATH(LANCZOS_ON_MATRIX) | PATH(LANCZOS_RESTART));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(weak_component_is_found_by_lanczos),
        cmocka_unit_test(noise_is_not_given_to_lanczos),
        cmocka_unit_test(gap_search_leaves_nonfinite_elements_to_the_fit),
        cmocka_unit_test(steep_f32_data_is_multiplied_once),
        cmocka_unit_test(large_f32_source_is_not_sampled),
        cmocka_unit_test(fraction_of_a_flat_spectrum_is_solved_directly),
    };
    return RUN_SUITE(tests);
}
