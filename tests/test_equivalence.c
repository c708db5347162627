/* test_equivalence.c: mathematically equivalent inputs give the same model. */
#include "assert_transform.h"
#include "property_test.h"

#include <stdlib.h>

static test_matrix repeat_by_weight(const test_matrix *x)
{
    test_matrix expanded = make_zero_matrix(4 * x->rows, x->cols);
    expanded.rows = 0;
    for (int64_t i = 0; i < x->rows; i++)
        for (int copy = 0; copy < (int)x->weights[i]; copy++)
            memcpy(get_row(&expanded, expanded.rows++), get_row(x, i), (size_t)x->cols * sizeof(double));
    return expanded;
}

static void integer_weights_match_repeated_rows(uint64_t seed)
{
    case_spec spec = sample_case_spec(seed);
    spec.weights = INTEGER_WEIGHTS;
    test_case test = make_test_case(spec);
    test_matrix expanded = repeat_by_weight(&test.x);
    pca_model *weighted = fit_test_case(&test, spec.options.backend);
    pca_model *repeated = fit_typed(&test.spec.options, &expanded, spec.type, spec.layout);
    assert_equal(pca_model_sum_of_weights(weighted), pca_model_n_samples(repeated));
    assert_agreement(weighted, repeated, &test.expected, get_case_tolerance(&test));
    pca_model_free(weighted);
    pca_model_free(repeated);
    free_matrix(&expanded);
    free_test_case(&test);
}

static void weight_scale_has_no_effect_with_zero_ddof(void **)
{
    static const double scales[] = {1e-200, 1e-30, 1e30, 1e200};
    test_matrix x = make_gaussian_matrix(40, 5, 0.5, 1);
    x.weights = allocate(x.rows, sizeof *x.weights);
    for (int64_t s = 0; s < COUNT(scales); s++) {
        for (int64_t i = 0; i < x.rows; i++) x.weights[i] = scales[s] * (double)(1 + i % 3);
        FOR_EACH_BACKEND (backend) {
            set_context("weights near %g, %s", scales[s], pca_backend_name(backend));
            const fit_options options = {.backend = backend, .has_ddof = true};
            pca_stream *stream = stream_matrix(&options, &x, 9);
            pca_model *model = fit_matrix(&options, &x), *streamed = fit_stream(stream, NULL);
            assert_accurate_fit(model, &x, &options);
            assert_accurate_fit(streamed, &x, &options);
            pca_model_free(model);
            pca_model_free(streamed);
            pca_stream_free(stream);
        }
    }
    free_matrix(&x);
}

static void integer_input_matches_f64_input(uint64_t seed)
{
    case_spec spec = sample_case_spec(seed);
    spec.type = PCA_I8 + (int32_t)(seed % 6);
    test_case test = make_test_case(spec);
    pca_model *integer_model = fit_test_case(&test, spec.options.backend);
    pca_model *f64_model = fit_typed(&test.spec.options, &test.x, PCA_F64, spec.layout);
    assert_agreement(integer_model, f64_model, &test.expected, get_case_tolerance(&test));
    pca_model_free(integer_model);
    pca_model_free(f64_model);
    free_test_case(&test);
}

/* Many minimum and maximum values of a type overflow any 32-bit sum of products. */
static void fits_extreme_integers_without_overflow(void **)
{
    test_matrix x = make_zero_matrix(70000, 3);
    for (int32_t type = PCA_I8; type <= PCA_I64; type++) {
        const element_traits *traits = get_element_traits(type);
        for (int64_t i = 0; i < x.rows; i++)
            for (int64_t j = 0; j < x.cols; j++) get_row(&x, i)[j] = i % (50 + j) == 0 ? traits->min : traits->max;
        const fit_options options = {.uncentered = type % 2 == 0, .threads = 1};
        set_context("%s", traits->name);
        pca_model *model = fit_typed(&options, &x, type, ROW_MAJOR);
        assert_accurate_fit(model, &x, &options);
        pca_model_free(model);
    }
    free_matrix(&x);
}

static void rounds_integers_above_2_53_to_nearest(void **)
{
    const int64_t base = INT64_C(1) << 53, elements[] = {base + 1, INT64_MAX, base + 3, INT64_MIN, base + 5, 0};
    const pca_input x = pca_input_row_major(elements, PCA_I64, 3, 2);
    const fit_options options = {.scale = true};
    pca_model *model = fit_view(&options, &x);
    assert_accurate_fit(model, &MATRIX(2, 0x1p53, 0x1p63, 0x1p53 + 4, -0x1p63, 0x1p53 + 4, 0), &options);
    pca_model_free(model);
}

static void truncation_matches_fit_with_same_count(uint64_t seed)
{
    test_case test = make_test_case(sample_case_spec(seed));
    pca_model *full_model = fit_view(&test.spec.options, &test.matrix.view);
    const int64_t count = 1 + (int64_t)(seed % (uint64_t)pca_model_n_components(full_model));
    pca_model *truncated = truncate_model(full_model, count);
    assert_all_near(pca_model_components(truncated), pca_model_components(full_model), count * test.x.cols, 0);
    pca_model_free(full_model);

    test.spec.options.count = count;
    test.spec.options.fraction = 0;
    const tolerance_spec tolerance = get_case_tolerance(&test);
    pca_model *fitted = fit_test_case(&test, test.spec.options.backend);
    assert_accuracy(truncated, &test.expected, &test.spec.options, tolerance);
    assert_agreement(truncated, fitted, &test.expected, tolerance);

    test_matrix x = copy_weighted_rows(&test.x);
    x.rows = min_int(x.rows, 5);
    test_matrix scores = transform_matrix(truncated, &x);
    const double precision = tolerance.relative + tolerance.absolute;
    assert_scores(&(row_check){.model = truncated, .reference = &test.expected, .tolerance = precision}, &x, &scores);
    free_matrix(&scores);
    free_matrix(&x);
    pca_model_free(truncated);
    pca_model_free(fitted);
    free_test_case(&test);
}

static void truncation_rejects_out_of_range_count(void **)
{
    pca_model *model = fit_matrix(OPTIONS(.count = 2), &MATRIX(3, 1, 2, 4, 3, 1, 5, 9, 2, 6)),
              *truncated = STALE_HANDLE;
    assert_error(pca_model_truncate(model, 3, &truncated, &last_error), PCA_ERR_SHAPE, "3|2");
    assert_that(truncated == NULL);
    assert_error(pca_model_truncate(model, 0, &truncated, &last_error), PCA_ERR_ARGUMENT, "0");
    truncated = truncate_model(model, 2);
    assert_identical_models(truncated, model);
    pca_model_free(truncated);
    pca_model_free(model);
}

/* Returns the covariance of the unscaled data, rounded to f64. */
static test_matrix compute_covariance(const reference *expected)
{
    const int64_t d = expected->d;
    const test_matrix covariance = make_zero_matrix(d, d);
    for (int64_t a = 0; a < d; a++) {
        for (int64_t b = 0; b <= a; b++) {
            long double sum = 0;
            for (int64_t i = 0; i < expected->value_count; i++)
                sum += expected->factor[i * d + a] * expected->factor[i * d + b];
            get_row(&covariance, a)[b] = get_row(&covariance, b)[a] =
                (double)(sum * expected->scale[a] * expected->scale[b]);
        }
    }
    return covariance;
}

static void covariance_fit_matches_data_fit(uint64_t seed)
{
    case_spec spec = sample_case_spec(seed);
    spec.cols = min_int(spec.cols, 70 + spec.cols % 70);
    spec.weights = UNWEIGHTED;
    spec.options.uncentered = false;
    /* Every entry of the covariance must be a normal double. */
    spec.decades = spec.decades * 9 / 10;
    spec.column_decades = spec.column_decades * 9 / 10;
    test_case test = make_test_case(spec);
    test_matrix covariance = compute_covariance(&test.expected);
    typed_matrix matrix = make_typed_matrix(&covariance, PCA_F64, (layout)(seed % LAYOUT_COUNT));
    pca_model *covariance_model =
        fit_covariance(&test.spec.options, &matrix.view, test.expected.mean_hi, test.expected.n);
    pca_model *data_model = fit_view(&test.spec.options, &test.matrix.view);
    /* SVD needs the rows, so a covariance fit treats it as AUTO. */
    if (test.spec.options.backend == PCA_BACKEND_SVD) test.spec.options.backend = PCA_BACKEND_AUTO;
    assert_accuracy(covariance_model, &test.expected, &test.spec.options,
                    get_tolerance(&test.spec.options, PCA_F64, true));
    assert_agreement(covariance_model, data_model, &test.expected, get_case_tolerance(&test));
    pca_model_free(covariance_model);
    pca_model_free(data_model);
    free_typed_matrix(&matrix);
    free_matrix(&covariance);
    free_test_case(&test);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(weight_scale_has_no_effect_with_zero_ddof),
        cmocka_unit_test(fits_extreme_integers_without_overflow),
        cmocka_unit_test(rounds_integers_above_2_53_to_nearest),
        cmocka_unit_test(truncation_rejects_out_of_range_count),
        seeded_test(integer_weights_match_repeated_rows, 150),
        seeded_test(integer_input_matches_f64_input, 150),
        seeded_test(truncation_matches_fit_with_same_count, 150),
        seeded_test(covariance_fit_matches_data_fit, 200),
    };
    return RUN_SUITE(tests);
}
