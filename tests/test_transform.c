/* test_transform.c: scores, inverse transforms and diagnostics against their definitions. */
#include "assert_transform.h"
#include "property_test.h"

#include <float.h>
#include <math.h>

constexpr int64_t MAX_ROWS = 300;

/* The numbers of rows, features and components. */
typedef struct problem_shape {
    int64_t n, d, k;
} problem_shape;

/* With every component kept, the round-trip error lies only along directions whose variance is below the tolerance. */
static void assert_round_trip_accuracy(const test_case *test, const row_check *check, const test_matrix *x,
                                       const test_matrix *reconstructed)
{
    const reference *expected = &test->expected;
    if (pca_model_n_components(check->model) < expected->value_count) return;
    const bool is_lossless = expected->value_count == expected->d && !test->spec.options.whiten;
    if (!is_lossless && test->spec.weights != UNWEIGHTED) return;
    const tolerance_spec tolerance = get_case_tolerance(test);
    const double resolution = tolerance.bounds_std_devs ? 2 * tolerance.absolute : sqrt(2 * tolerance.absolute);
    double max_loss = resolution * (double)expected->std_devs[0] * sqrt((double)(expected->n * expected->value_count));
    /* The rounding noise of a column that scaling treats as constant is also lost. */
    for (int64_t j = 0; j < expected->d; j++)
        if (expected->column_variances[j] == 0) max_loss += (double)expected->rms[j] * sqrt((double)expected->n);
    assert_round_trip(check, x, reconstructed, is_lossless ? 0 : max_loss);
}

static void check_fitted_model(uint64_t seed)
{
    test_case test = make_test_case(sample_case_spec(seed));
    pca_model *model = fit_view(&test.spec.options, &test.matrix.view);
    const tolerance_spec tolerance = get_case_tolerance(&test);
    const row_check check = {model, &test.expected, tolerance.relative + tolerance.absolute};

    test_matrix x = copy_weighted_rows(&test.x);
    x.rows = min_int(x.rows, seed % 4 == 0 ? 1 : MAX_ROWS);
    typed_matrix rows = make_typed_matrix(&x, test.spec.type, test.spec.layout);
    test_matrix scores = run_transform(pca_transform, model, &rows.view, PCA_F64, (layout)(seed % DENSE_LAYOUT_COUNT));
    assert_scores(&check, &x, &scores);
    assert_diagnostics(&check, &x, &rows.view);
    /* A null component may lie along a constant column, whose rounding noise is not scaled. */
    double max_score = 0;
    for (int64_t i = 0; i < scores.rows * scores.cols; i++) max_score = fmax(max_score, fabs(scores.data[i]));
    if (pca_model_total_variance(model) < 1e50 && max_score < FLT_MAX) {
        test_matrix f32_scores =
            run_transform(pca_transform, model, &rows.view, PCA_F32, (layout)(seed / 4 % DENSE_LAYOUT_COUNT));
        assert_f32_scores(model, &x, rows.view.type, &f32_scores);
        free_matrix(&f32_scores);
    }

    const pca_input score_view = get_input(&scores);
    test_matrix reconstructed =
        run_transform(pca_inverse_transform, model, &score_view, PCA_F64, (layout)(seed / 8 % DENSE_LAYOUT_COUNT));
    assert_inverse(&check, &scores, &reconstructed, PCA_F64);
    assert_round_trip_accuracy(&test, &check, &x, &reconstructed);

    free_matrix(&reconstructed);
    free_matrix(&scores);
    free_typed_matrix(&rows);
    free_matrix(&x);
    pca_model_free(model);
    free_test_case(&test);
}

static void transforms_training_rows_accurately(void **)
{
    for_each_seed(check_fitted_model, 400);
}

/* Returns an imported model with a mean near `center`. pca_model_mean() is exact, so the error bounds need to cover
 * only the rounding of the transform. */
static pca_model *make_model(double center, int64_t d, int64_t k, const fit_options *options)
{
    rng generator = {(uint64_t)d};
    test_matrix components = make_zero_matrix(k, d), vectors = make_zero_matrix(3, d);
    double *variances = get_row(&vectors, 0), *mean = get_row(&vectors, 1), *scale = get_row(&vectors, 2);
    for (int64_t c = 0; c < k; c++) get_row(&components, c)[c] = 1;
    rotate_columns(&components, &generator);
    for (int64_t j = 0; j < d; j++) {
        variances[j] = 100 / ((double)j + 1);
        mean[j] = center + random_uniform(&generator);
        scale[j] = 0.5 + random_uniform(&generator);
    }
    const pca_input view = get_input(&components);
    pca_options *options_handle = make_options(options);
    pca_model *model = nullptr;
    assert_ok(pca_model_from_parts(options_handle, &view, variances, 1000, mean, options->scale ? scale : nullptr, 5000,
                                   &model, &last_error));
    pca_options_free(options_handle);
    free_matrix(&components);
    free_matrix(&vectors);
    return model;
}

/* Returns elements within about 30 of `center`. If `center` is 0, a third of them are 0. */
static test_matrix make_rows(double center, int64_t rows, int64_t cols, int32_t type)
{
    test_matrix x = make_gaussian_matrix(rows, cols, 1, (uint64_t)(rows + type));
    for (int64_t i = 0; i < rows * cols; i++) x.data[i] = center == 0 && i % 3 == 0 ? 0 : center + 10 * x.data[i];
    round_matrix(&x, type);
    return x;
}

static void assert_transform(const pca_model *model, transform_fn *call, const test_matrix *x,
                             const typed_matrix *input, int32_t output_type, layout output_layout)
{
    const int32_t input_type = input->view.type;
    const row_check check = {model, nullptr, get_absolute_tolerance(input_type == PCA_F32 ? PCA_F32 : output_type)};
    test_matrix result = run_transform(call, model, &input->view, output_type, output_layout);
    if (call == pca_transform)
        assert_scores(&check, x, &result);
    else
        assert_inverse(&check, x, &result, output_type);
    free_matrix(&result);
}

/* Checks every input layout with both output types, and with every output layout if `checks_all_outputs` is set. */
static void assert_layout_pairs(const pca_model *model, transform_fn *call, const test_matrix *x, int32_t type,
                                bool checks_all_outputs)
{
    for (layout input_layout = 0; input_layout < LAYOUT_COUNT; input_layout++) {
        typed_matrix input = make_typed_matrix(x, type, input_layout);
        for (int variant = 0; variant < 2 * DENSE_LAYOUT_COUNT; variant++) {
            const layout output_layout = (layout)(variant / 2);
            const int32_t output_type = variant % 2 == 0 ? PCA_F64 : PCA_F32;
            if (!checks_all_outputs && output_layout != (input_layout + type) % DENSE_LAYOUT_COUNT) continue;
            set_context("%s of %lld x %lld %s %s, to %s %s; the mean is near %g",
                        call == pca_transform ? "transform" : "inverse", (long long)x->rows, (long long)x->cols,
                        get_element_traits(type)->name, get_layout_name(input_layout),
                        get_element_traits(output_type)->name, get_layout_name(output_layout),
                        pca_model_mean(model)[0]);
            assert_transform(model, call, x, &input, output_type, output_layout);
        }
        if (call == pca_transform)
            assert_diagnostics(&(row_check){model, nullptr, get_absolute_tolerance(type)}, x, &input.view);
        free_typed_matrix(&input);
    }
}

static void supports_every_type_and_layout_pair(void **)
{
    static const double large_centers[] = {[PCA_F64] = 1e14,   [PCA_F32] = 1e6,   [PCA_I8] = -90,   [PCA_U8] = 220,
                                           [PCA_I16] = -32000, [PCA_U16] = 65000, [PCA_I32] = -2e9, [PCA_I64] = 1e15,
                                           [PCA_F16] = 4000,   [PCA_BF16] = -500};
    static const int64_t row_counts[] = {1, 3, 70};
    for (int32_t type = PCA_F64; type <= PCA_BF16; type++) {
        for (int has_large_center = 0; has_large_center < 2; has_large_center++) {
            const double center = has_large_center ? large_centers[type] : 0;
            pca_model *model =
                make_model(center, 21, 5, OPTIONS(.scale = has_large_center, .whiten = type % 2 == has_large_center));
            for (int64_t r = 0; r < COUNT(row_counts); r++) {
                test_matrix x = make_rows(center, row_counts[r], 21, type),
                            scores = make_rows(0, row_counts[r], 5, type);
                assert_layout_pairs(model, pca_transform, &x, type, x.rows < 10);
                assert_layout_pairs(model, pca_inverse_transform, &scores, type, x.rows < 10);
                free_matrix(&x);
                free_matrix(&scores);
            }
            pca_model_free(model);
        }
    }
}

static void assert_shape_results(int64_t rows, int64_t d, int64_t k, int32_t type, int threads)
{
    set_context("%lld x %lld %s, k %lld, %d threads", (long long)rows, (long long)d, get_element_traits(type)->name,
                (long long)k, threads);
    const double center = k % 2 == 0 ? 0 : 1e5;
    pca_model *model = make_model(center, d, k, DEFAULT_OPTIONS);
    pca_model_set_threads(model, threads);
    test_matrix x = make_rows(center, rows, d, type), scores = make_rows(0, rows, k, type);
    typed_matrix x_input = make_typed_matrix(&x, type, ROW_MAJOR),
                 score_input = make_typed_matrix(&scores, type, ROW_MAJOR);
    assert_transform(model, pca_transform, &x, &x_input, type, ROW_MAJOR);
    assert_transform(model, pca_inverse_transform, &scores, &score_input, type, ROW_MAJOR);
    assert_diagnostics(&(row_check){model, nullptr, get_absolute_tolerance(type)}, &x, &x_input.view);
    free_typed_matrix(&x_input);
    free_typed_matrix(&score_input);
    free_matrix(&x);
    free_matrix(&scores);
    pca_model_free(model);
}

static void supports_small_and_large_row_counts(void **)
{
    static const problem_shape shapes[] = {
        {.n = 1, .d = 1, .k = 1},      {.n = 1, .d = 5000, .k = 3},    {.n = 1, .d = 600, .k = 600},
        {.n = 2, .d = 1100, .k = 70},  {.n = 13, .d = 300, .k = 257},  {.n = 257, .d = 513, .k = 34},
        {.n = 30011, .d = 16, .k = 4}, {.n = 2100, .d = 2000, .k = 2}, {.n = 4099, .d = 130, .k = 17}};
    for (int64_t s = 0; s < COUNT(shapes); s++) {
        assert_shape_results(shapes[s].n, shapes[s].d, shapes[s].k, PCA_F64, 64);
        assert_shape_results(shapes[s].n, shapes[s].d, shapes[s].k, PCA_F32, 3);
    }
}

static void supports_few_components_in_every_layout(void **)
{
    static const problem_shape shapes[] = {{.n = 150, .d = 2, .k = 1},  {.n = 40, .d = 3, .k = 2},
                                           {.n = 9, .d = 40, .k = 3},   {.n = 135, .d = 70, .k = 4},
                                           {.n = 6, .d = 2100, .k = 1}, {.n = 20, .d = 300, .k = 7}};
    static const int32_t types[] = {PCA_F64, PCA_F32, PCA_U8};
    for (int64_t s = 0; s < COUNT(shapes); s++)
        for (int64_t t = 0; t < COUNT(types); t++) {
            const double center = types[t] == PCA_U8 ? 128 : s % 2 == 0 ? 1e6 : 0;
            pca_model *model =
                make_model(center, shapes[s].d, shapes[s].k, OPTIONS(.scale = s % 3 == 0, .whiten = s % 3 == 1));
            test_matrix x = make_rows(center, shapes[s].n, shapes[s].d, types[t]);
            assert_layout_pairs(model, pca_transform, &x, types[t], false);
            free_matrix(&x);
            pca_model_free(model);
        }
}

/* The row count is prime, so reshaping several rows into one vector always leaves a remainder. */
static void supports_many_rows_with_few_columns(void **)
{
    static const problem_shape shapes[] = {{.d = 2, .k = 2},  {.d = 7, .k = 2}, {.d = 5, .k = 3},
                                           {.d = 15, .k = 4}, {.d = 5, .k = 5}, {.d = 21, .k = 8}};
    static const int32_t types[] = {PCA_F64, PCA_F32, PCA_I16};
    for (int64_t s = 0; s < COUNT(shapes); s++)
        for (int64_t t = 0; t < COUNT(types); t++) {
            pca_model *model =
                make_model(0, shapes[s].d, shapes[s].k, OPTIONS(.scale = s % 3 == 0, .whiten = s % 2 == 1));
            test_matrix x = make_rows(0, 607, shapes[s].d, types[t]);
            for (layout input_layout = ROW_MAJOR; input_layout < DENSE_LAYOUT_COUNT; input_layout++) {
                set_context("d %lld, k %lld, %s %s", (long long)x.cols, (long long)shapes[s].k,
                            get_element_traits(types[t])->name, get_layout_name(input_layout));
                typed_matrix input = make_typed_matrix(&x, types[t], input_layout);
                assert_transform(model, pca_transform, &x, &input, PCA_F64, ROW_MAJOR);
                assert_transform(model, pca_transform, &x, &input, PCA_F32, ROW_MAJOR);
                free_typed_matrix(&input);
            }
            free_matrix(&x);
            pca_model_free(model);
        }
}

/* With a large `center`, every sparse column is densified. */
static void supports_csc_spanning_many_blocks(void **)
{
    static const int64_t counts[] = {1, 2, 3, 11};
    for (int64_t c = 0; c < 2 * COUNT(counts); c++) {
        const double center = c % 2 == 0 ? 0 : 1e5;
        pca_model *model = make_model(center, 12, counts[c / 2], OPTIONS(.scale = c % 3 == 0, .whiten = c % 3 == 1));
        test_matrix x = make_rows(center, 140001 / counts[c / 2], 12, PCA_F32);
        for (layout input_layout = CSC_32; input_layout < LAYOUT_COUNT; input_layout++) {
            set_context("k %lld, %s, the mean is near %g", (long long)counts[c / 2], get_layout_name(input_layout),
                        center);
            typed_matrix input = make_typed_matrix(&x, input_layout == CSC_32 ? PCA_F32 : PCA_F64, input_layout);
            assert_transform(model, pca_transform, &x, &input, input.view.type,
                             input_layout == CSC_32 ? ROW_MAJOR : COL_MAJOR);
            free_typed_matrix(&input);
        }
        free_matrix(&x);
        pca_model_free(model);
    }
}

/* A model caches its packed components in the precision of its first call, if `memory_limit` allows. */
static void scores_do_not_depend_on_earlier_calls(void **)
{
    for (int64_t k = 2; k <= 40; k += 19)
        for (int32_t type = PCA_F64; type <= PCA_F32; type++) {
            const double center = k == 21 ? 1e4 : 0;
            pca_model *models[] = {make_model(center, 90, k, DEFAULT_OPTIONS),
                                   make_model(center, 90, k, DEFAULT_OPTIONS),
                                   make_model(center, 90, k, OPTIONS(.memory_limit = 256000))};
            test_matrix x = make_rows(center, 50, 90, PCA_F32);
            typed_matrix input = make_typed_matrix(&x, PCA_F32, ROW_MAJOR);
            test_matrix expected = run_transform(pca_transform, models[0], &input.view, type, ROW_MAJOR);
            test_matrix other_precision =
                run_transform(pca_transform, models[1], &input.view, type == PCA_F64 ? PCA_F32 : PCA_F64, ROW_MAJOR);
            assert_scores(&(row_check){models[0], nullptr, get_absolute_tolerance(type)}, &x, &expected);
            for (int64_t m = 0; m < 3; m++) {
                set_context("k %lld, %s, model %lld", (long long)k, get_element_traits(type)->name, (long long)m);
                test_matrix actual = run_transform(pca_transform, models[m], &input.view, type, ROW_MAJOR);
                assert_all_near(actual.data, expected.data, expected.rows * expected.cols, 0);
                free_matrix(&actual);
                pca_model_free(models[m]);
            }
            free_matrix(&other_precision);
            free_matrix(&expected);
            free_typed_matrix(&input);
            free_matrix(&x);
        }
}

static void scores_do_not_depend_on_alignment(void **)
{
    constexpr int64_t ROWS = 9;
    constexpr int64_t COLS = 731;
    constexpr size_t SHIFT_COUNT = 16;
    pca_model *model = make_model(0, COLS, 1, DEFAULT_OPTIONS);
    test_matrix x = make_rows(0, ROWS, COLS, PCA_F32);
    static double buffer[ROWS * COLS + SHIFT_COUNT];
    for (int32_t type = PCA_F64; type <= PCA_F32; type++) {
        typed_matrix input = make_typed_matrix(&x, type, ROW_MAJOR);
        const size_t element_size = get_element_traits(type)->size;
        test_matrix expected = run_transform(pca_transform, model, &input.view, type, ROW_MAJOR);
        assert_scores(&(row_check){model, nullptr, get_absolute_tolerance(type)}, &x, &expected);
        for (size_t shift = 0; shift < SHIFT_COUNT; shift++) {
            set_context("%s, shifted by %zu elements", get_element_traits(type)->name, shift);
            const pca_input shifted = pca_input_row_major(
                memcpy((char *)buffer + shift * element_size, input.view.values, element_size * ROWS * COLS), type,
                ROWS, COLS);
            test_matrix actual = run_transform(pca_transform, model, &shifted, type, ROW_MAJOR);
            assert_all_near(actual.data, expected.data, ROWS, 0);
            free_matrix(&actual);
        }
        free_matrix(&expected);
        free_typed_matrix(&input);
    }
    free_matrix(&x);
    pca_model_free(model);
}

/* Each model is used with one layout, so that its second call finds the packed components in the cache. */
static void supports_partial_simd_vectors(void **)
{
    static const problem_shape shapes[] = {{.d = 41, .k = 5},   {.d = 203, .k = 10}, {.d = 203, .k = 17},
                                           {.d = 402, .k = 36}, {.d = 2303, .k = 9}, {.d = 4700, .k = 6},
                                           {.d = 900, .k = 484}};
    static const layout layouts[] = {ROW_MAJOR, COL_MAJOR, CSR_32, CSC_32};
    for (int64_t s = 0; s < COUNT(shapes); s++)
        for (int64_t variant = 0; variant < 2 * COUNT(layouts); variant++) {
            const int32_t type = variant % 2 == 0 ? PCA_F64 : PCA_F32;
            const layout input_layout = layouts[variant / 2];
            const double center = (s + variant) % 3 == 0 ? 1e4 : 0;
            if (shapes[s].k > 100 && input_layout != ROW_MAJOR) continue;
            set_context("d %lld, k %lld, %s %s", (long long)shapes[s].d, (long long)shapes[s].k,
                        get_element_traits(type)->name, get_layout_name(input_layout));
            pca_model *model =
                make_model(center, shapes[s].d, shapes[s].k, OPTIONS(.scale = s % 3 == 0, .whiten = s % 2 == 0));
            test_matrix x = make_rows(center, 21, shapes[s].d, type);
            typed_matrix input = make_typed_matrix(&x, type, input_layout);
            for (int repetition = 0; repetition < 2; repetition++)
                assert_transform(model, pca_transform, &x, &input, type,
                                 input_layout == COL_MAJOR ? input_layout : ROW_MAJOR);
            free_typed_matrix(&input);
            free_matrix(&x);
            pca_model_free(model);
        }
}

static void accumulates_long_rows_across_blocks(void **)
{
    static const problem_shape shapes[] = {{.d = 2100, .k = 16}, {.d = 6500, .k = 32}, {.d = 810, .k = 800}};
    for (int64_t s = 0; s < 2 * COUNT(shapes); s++) {
        const int64_t d = shapes[s / 2].d, k = shapes[s / 2].k;
        const bool is_inverse = k > 100;
        const int32_t type = is_inverse ? PCA_F64 : PCA_F32;
        const double center = s % 2 == 0 ? 0 : 1e4;
        if (is_inverse && center == 0) continue;
        pca_model *model = make_model(center, d, k, OPTIONS(.scale = s % 2));
        test_matrix x = make_rows(is_inverse ? 0 : center, 11, is_inverse ? k : d, type);
        for (int layout_pair = 0; layout_pair < 4; layout_pair++) {
            set_context("d %lld, k %lld, layouts %d, the mean is near %g", (long long)d, (long long)k, layout_pair,
                        center);
            typed_matrix input = make_typed_matrix(&x, type, layout_pair / 2 ? COL_MAJOR : ROW_MAJOR);
            assert_transform(model, is_inverse ? pca_inverse_transform : pca_transform, &x, &input, type,
                             layout_pair % 2 ? COL_MAJOR : ROW_MAJOR);
            free_typed_matrix(&input);
        }
        free_matrix(&x);
        pca_model_free(model);
    }
}

static void empty_input_succeeds_without_writing(void **)
{
    pca_model *model = make_model(0, 3, 2, DEFAULT_OPTIONS);
    double sentinels[] = {7, 7, 7};
    const int32_t offsets[] = {0, 0, 0, 0};
    const pca_input empty_inputs[] = {pca_input_row_major(nullptr, PCA_F64, 0, 3),
                                      pca_input_col_major(nullptr, PCA_F32, 0, 3),
                                      pca_input_csr(nullptr, PCA_F64, 0, 3, offsets, nullptr, PCA_I32, 0),
                                      pca_input_csc(nullptr, PCA_F64, 0, 3, offsets, nullptr, PCA_I32, 0)};
    for (int64_t i = 0; i < COUNT(empty_inputs); i++) {
        set_context("empty view %lld", (long long)i);
        const pca_output scores = pca_output_col_major(i == 0 ? nullptr : sentinels, PCA_F64, 0, 2);
        assert_ok(pca_transform(model, &empty_inputs[i], &scores, &last_error));
        assert_ok(pca_distances(model, &empty_inputs[i], sentinels, sentinels + 1, &last_error));
        assert_ok(pca_log_likelihood(model, &empty_inputs[i], sentinels, &last_error));
    }
    const pca_input empty_scores = pca_input_row_major(nullptr, PCA_F64, 0, 2);
    const pca_output x = pca_output_row_major(sentinels, PCA_F64, 0, 3);
    assert_ok(pca_inverse_transform(model, &empty_scores, &x, &last_error));
    assert_values(sentinels, 0, 7, 7, 7);
    pca_model_free(model);
}

static void ignores_weights(void **)
{
    pca_model *model = make_model(0, 4, 2, DEFAULT_OPTIONS);
    test_matrix x = MATRIX(4, 1, 2, 3, 4, 5, 6, 7, 8, 9, 8, 7, 6);
    x.weights = (double[]){0, -1, NAN};
    const row_check check = {model, nullptr, get_absolute_tolerance(PCA_F64)};
    const pca_input view = get_input(&x);
    test_matrix scores = transform_matrix(model, &x);
    assert_scores(&check, &x, &scores);
    assert_diagnostics(&check, &x, &view);
    free_matrix(&scores);
    pca_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(supports_every_type_and_layout_pair),
        cmocka_unit_test(supports_small_and_large_row_counts),
        cmocka_unit_test(empty_input_succeeds_without_writing),
        cmocka_unit_test(ignores_weights),
        cmocka_unit_test(supports_few_components_in_every_layout),
        cmocka_unit_test(scores_do_not_depend_on_earlier_calls),
        cmocka_unit_test(scores_do_not_depend_on_alignment),
        cmocka_unit_test(supports_partial_simd_vectors),
        cmocka_unit_test(accumulates_long_rows_across_blocks),
        cmocka_unit_test(supports_many_rows_with_few_columns),
        cmocka_unit_test(supports_csc_spanning_many_blocks),
        property_test(transforms_training_rows_accurately),
    };
    return RUN_SUITE(tests);
}
