/* test_fit.c: fits of generated data meet the tolerance, agree across backends and layouts, and are repeatable. */
#include "property_test.h"

static void assert_backends_agree(case_spec spec)
{
    test_case test = make_test_case(spec);
    pca_model *auto_model = fit_test_case(&test, PCA_BACKEND_AUTO);
    for (pca_backend backend = PCA_BACKEND_EIGEN; backend <= PCA_BACKEND_KRYLOV; backend++) {
        pca_model *model = fit_test_case(&test, backend);
        assert_agreement(auto_model, model, &test.expected, get_case_tolerance(&test));
        pca_model_free(model);
    }
    pca_model_free(auto_model);
    free_test_case(&test);
}

static void backends_meet_tolerance_and_agree(uint64_t seed)
{
    assert_backends_agree(sample_case_spec(seed));
}

static void fits_dominant_and_near_constant_columns(uint64_t seed)
{
    assert_backends_agree(add_mixed_units(sample_case_spec(seed)));
}

static void fits_half_precision(uint64_t seed)
{
    assert_backends_agree(convert_to_half(seed % 3 ? sample_case_spec(seed) : add_mixed_units(sample_case_spec(seed))));
}

/* 5 x 6 with a loose tolerance, so that the last non-null component has an error along the first. */
static void null_component_of_wide_data_meets_tolerance(void **)
{
    backends_meet_tolerance_and_agree(1034196);
}

static void sparse_fit_matches_dense_fit(uint64_t seed)
{
    test_case test = make_test_case(sample_case_spec(seed));
    pca_model *first = fit_test_case(&test, test.spec.options.backend);
    const bool was_sparse = test.spec.layout >= DENSE_LAYOUT_COUNT;
    test.spec.layout = (layout)(was_sparse ? seed % DENSE_LAYOUT_COUNT
                                           : DENSE_LAYOUT_COUNT + seed % (LAYOUT_COUNT - DENSE_LAYOUT_COUNT));
    free_typed_matrix(&test.matrix);
    test.matrix = make_typed_matrix(&test.x, test.spec.type, test.spec.layout);
    pca_model *second = fit_test_case(&test, test.spec.options.backend);
    assert_agreement(first, second, &test.expected, get_case_tolerance(&test));
    pca_model_free(first);
    pca_model_free(second);
    free_test_case(&test);
}

/* The second fit reads a copy, at another address. */
static void fit_is_bitwise_repeatable_and_preserves_input(uint64_t seed)
{
    case_spec spec = sample_case_spec(seed);
    test_matrix x = generate_matrix(&spec);
    typed_matrix original = make_typed_matrix(&x, spec.type, spec.layout),
                 copy = make_typed_matrix(&x, spec.type, spec.layout);
    pca_model *first = fit_view(&spec.options, &original.view);
    assert_that(memcmp(original.values, copy.values, copy.byte_count) == 0);
    pca_model *second = fit_view(&spec.options, &copy.view);
    assert_identical_models(first, second);
    pca_model_free(first);
    pca_model_free(second);
    free_typed_matrix(&original);
    free_typed_matrix(&copy);
    free_matrix(&x);
}

static void assert_every_backend_fits(case_spec spec)
{
    test_case test = make_test_case(spec);
    FOR_EACH_BACKEND (backend) pca_model_free(fit_test_case(&test, backend));
    free_test_case(&test);
}

static void fits_every_small_shape(void **)
{
    for (int64_t rows = 2; rows <= 18; rows++)
        for (int64_t cols = 1; cols <= 18; cols++)
            assert_every_backend_fits((case_spec){.seed = (uint64_t)(rows * cols),
                                                  .rows = rows,
                                                  .cols = cols,
                                                  .type = (rows + cols) % 3 == 0 ? PCA_F32 : PCA_F64,
                                                  .offset = 100});
}

static void fits_every_type_and_layout(void **)
{
    for (int32_t type = PCA_F64; type <= PCA_BF16; type++) {
        for (layout matrix_layout = 0; matrix_layout < LAYOUT_COUNT; matrix_layout++) {
            case_spec spec = {
                .seed = matrix_layout, .rows = 70, .cols = 19, .type = type, .layout = matrix_layout, .density = 0.5};
            assert_every_backend_fits(spec);
            spec.rows = 11;
            spec.cols = 37;
            assert_every_backend_fits(spec);
        }
    }
}

/* Each factor's eigenvalue has a multiplicity above the Lanczos block width, and a smaller eigenvalue follows it. */
static void fits_one_hot_crossed_factors(void **)
{
    for (uint64_t seed = 1; seed <= 8; seed++)
        assert_every_backend_fits((case_spec){.seed = seed,
                                              .rows = 1500,
                                              .cols = 80,
                                              .type = seed % 4 == 0 ? PCA_F32 : PCA_F64,
                                              .distribution = ONE_HOT,
                                              .layout = seed % 2 == 0 ? CSR_32 : ROW_MAJOR,
                                              .options.count = 10 + 2 * (int64_t)seed});
}

/* The Krylov space never becomes invariant here, so only a wider block finds the remaining copies. */
static void finds_every_copy_of_repeated_eigenvalue(void **)
{
    for (uint64_t seed = 1; seed <= 6; seed++)
        assert_every_backend_fits((case_spec){.seed = seed,
                                              .rows = 320,
                                              .cols = 260,
                                              .type = PCA_F64,
                                              .distribution = REPEATED_LEADING,
                                              .options = {.count = 20, .tolerance = seed % 2 == 0 ? 0 : 1e-4}});
}

/* Rounding in the scatter matrix couples the null vectors to the low-variance components, inflating their variance. */
static void separates_null_from_small_eigenvalues(void **)
{
    for (uint64_t seed = 1; seed <= 4; seed++)
        assert_every_backend_fits((case_spec){
            .seed = seed, .rows = 1000, .cols = 30 * (int64_t)seed, .type = PCA_F64, .distribution = LARGE_GAP});
}

/* f32 rounding errors along the non-null eigenvectors are far above the residual tolerance of a null eigenpair. */
static void lanczos_converges_on_f32_null_space(void **)
{
    backends_meet_tolerance_and_agree(1026450);
    backends_meet_tolerance_and_agree(1032094);
}

static void fits_sparse_matrix_with_large_mean_column(void **)
{
    for (layout matrix_layout = DENSE_LAYOUT_COUNT; matrix_layout < LAYOUT_COUNT; matrix_layout++) {
        case_spec spec = {.rows = 600,
                          .cols = 40,
                          .type = PCA_F64,
                          .layout = matrix_layout,
                          .density = 0.05,
                          .has_large_mean_column = true};
        spec.options = (fit_options){.count = 6, .scale = matrix_layout % 2};
        assert_every_backend_fits(spec);
        spec.rows = 30;
        spec.cols = 300;
        assert_every_backend_fits(spec);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fits_every_small_shape),
        cmocka_unit_test(fits_every_type_and_layout),
        cmocka_unit_test(fits_one_hot_crossed_factors),
        cmocka_unit_test(finds_every_copy_of_repeated_eigenvalue),
        cmocka_unit_test(separates_null_from_small_eigenvalues),
        cmocka_unit_test(lanczos_converges_on_f32_null_space),
        cmocka_unit_test(fits_sparse_matrix_with_large_mean_column),
        seeded_test(backends_meet_tolerance_and_agree, 700),
        cmocka_unit_test(null_component_of_wide_data_meets_tolerance),
        seeded_test(fits_dominant_and_near_constant_columns, 400),
        seeded_test(fits_half_precision, 150),
        seeded_test(sparse_fit_matches_dense_fit, 200),
        seeded_test(fit_is_bitwise_repeatable_and_preserves_input, 200),
    };
    return RUN_SUITE(tests);
}
