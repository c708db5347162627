/* test_half.c: f16 and bf16 as input and output. The fit, stream and source suites have their own property tests. */
#include "assert_transform.h"
#include "property_test.h"
#include "test_source.h"

#include <math.h>
#include <stdio.h>
#include <sys/mman.h>

/* A 5 x 2 tile with sums of squares 2e6 and 5e5 along (0.6, 0.8) and (0.8, -0.6), repeated 40,000 x 50 times. The
 * memory limit is a fifth of the file. */
static void fits_read_only_memory_map_in_place(void **)
{
    constexpr int64_t ROWS = 200000;
    constexpr int64_t COLS = 100;
    constexpr size_t FILE_BYTES = ROWS * COLS * sizeof(uint16_t);
    static const double tile[5][2] = {{600, 800}, {-600, -800}, {400, -300}, {-400, 300}, {0, 0}};
    for (int32_t type = PCA_F16; type <= PCA_BF16; type++) {
        set_context("%s", get_element_traits(type)->name);
        uint16_t rows[5 * COLS];
        for (int64_t i = 0; i < COUNT(rows); i++) write_element(rows, type, i, tile[i / COLS][i % 2]);
        FILE *file = tmpfile();
        assert_that(file != nullptr);
        for (int64_t row = 0; row < ROWS; row += 5) assert_equal(fwrite(rows, sizeof rows, 1, file), 1);
        assert_equal(fflush(file), 0);
        void *values = mmap(nullptr, FILE_BYTES, PROT_READ, MAP_SHARED, fileno(file), 0);
        assert_that(values != MAP_FAILED);

        const pca_input x = pca_input_row_major(values, type, ROWS, COLS);
        pca_model *model = fit_view(OPTIONS(.count = 2, .threads = 2, .memory_limit = FILE_BYTES / 5), &x);
        const double variance = 4e12 / (ROWS - 1);
        assert_near(pca_model_explained_variance(model)[0], variance, 2e-4 * variance);
        assert_near(pca_model_explained_variance(model)[1], variance / 4, 2e-4 * variance / 4);
        assert_values(pca_model_components(model), 1e-4, 0.6 / sqrt(50), 0.8 / sqrt(50));
        pca_model_free(model);
        assert_equal(munmap(values, FILE_BYTES), 0);
        assert_equal(fclose(file), 0);
    }
}

/* The input of a call: `source` if it is set, and otherwise `view`. */
typedef struct transform_call {
    transform_fn *transform;
    const pca_model *model;
    const pca_input *view;
    test_source *source;
} transform_call;

static pca_status try_transform(const transform_call *call, const typed_matrix *result)
{
    const pca_output output = get_typed_output(result);
    return call->source ? pca_transform_source(call->model, &call->source->source, &output, &last_error)
                        : call->transform(call->model, call->view, &output, &last_error);
}

/* Asserts that `call` writes `f32_result` rounded to each 16-bit type, or reports that it overflows. */
static void assert_rounded_outputs(const transform_call *call, const test_matrix *f32_result, layout output_layout)
{
    const int64_t count = f32_result->rows * f32_result->cols;
    for (int32_t type = PCA_F16; type <= PCA_BF16; type++) {
        typed_matrix output = make_typed_output(f32_result->rows, f32_result->cols, type, output_layout);
        bool overflows = false;
        for (int64_t i = 0; i < count; i++) overflows |= isinf(round_value(f32_result->data[i], type));
        if (overflows) {
            assert_error(try_transform(call, &output), PCA_ERR_NOT_FINITE, "overflows|float16");
            free_typed_matrix(&output);
            continue;
        }
        assert_ok(try_transform(call, &output));
        test_matrix actual = collect_output(&output);
        for (int64_t i = 0; i < count; i++) {
            const double expected = f32_result->data[i];
            assert_near(actual.data[i], expected, (get_ulp(expected, type) + get_ulp(expected, PCA_F32)) / 2);
        }
        free_matrix(&actual);
    }
}

/* `x` holds the values of `view`. */
static void assert_transforms(const pca_model *model, const test_matrix *x, const pca_input *view, layout output_layout)
{
    test_matrix scores = run_transform(pca_transform, model, view, PCA_F32, output_layout);
    assert_f32_scores(model, x, has_f32_bounds(view->type) ? PCA_F32 : view->type, &scores);
    assert_rounded_outputs(&(transform_call){pca_transform, model, .view = view}, &scores, output_layout);

    round_matrix(&scores, PCA_BF16);
    typed_matrix score_input = make_typed_matrix(&scores, PCA_BF16, output_layout);
    test_matrix rows = run_transform(pca_inverse_transform, model, &score_input.view, PCA_F32, output_layout);
    assert_inverse(&(row_check){.model = model, .tolerance = get_absolute_tolerance(PCA_F32)}, &scores, &rows, PCA_F32);
    assert_rounded_outputs(&(transform_call){pca_inverse_transform, model, .view = &score_input.view}, &rows,
                           output_layout);
    free_matrix(&rows);
    free_typed_matrix(&score_input);
    free_matrix(&scores);
}

static void transforms_round_to_nearest(uint64_t seed)
{
    test_case test = make_test_case(convert_to_half(sample_case_spec(seed)));
    pca_model *model = fit_view(&test.spec.options, &test.matrix.view);
    test_matrix x = copy_weighted_rows(&test.x);
    x.rows = min_int(x.rows, seed % 8 == 0 ? 1 : 100);
    const int32_t type = seed % 5 == 0 ? PCA_F64 : test.spec.type;
    const layout output_layout = (layout)(seed % DENSE_LAYOUT_COUNT);
    typed_matrix rows = make_typed_matrix(&x, type, test.spec.layout);
    assert_transforms(model, &x, &rows.view, output_layout);

    const block_spec blocks = {seed % 2 ? PCA_ROW_BLOCKS : PCA_COLUMN_BLOCKS, 1, 40};
    test_source *source = create_test_source(&x, type, test.spec.layout, blocks);
    test_matrix scores = transform_source(model, source, PCA_F32, output_layout);
    assert_f32_scores(model, &x, type == PCA_F64 ? PCA_F64 : PCA_F32, &scores);
    assert_rounded_outputs(&(transform_call){.model = model, .source = source}, &scores, output_layout);

    free_matrix(&scores);
    free_test_source(source);
    free_typed_matrix(&rows);
    free_matrix(&x);
    pca_model_free(model);
    free_test_case(&test);
}

/* In order: reshaped rows, the skinny kernel, k-interleaved components, several blocks of each dimension, threads. */
static void every_product_variant_rounds_its_output(void **)
{
    static const struct {
        int64_t rows, cols, count;
    } shapes[] = {{607, 3, 2}, {300, 70, 2}, {200, 100, 10}, {21, 4500, 16}, {3001, 40, 17}};
    for (int64_t s = 0; s < COUNT(shapes); s++)
        for (int variant = 0; variant < 4; variant++) {
            case_spec spec = {.rows = shapes[s].rows,
                              .cols = shapes[s].cols,
                              .type = (s + variant) % 2 ? PCA_F16 : PCA_BF16,
                              .distribution = NOISE,
                              .options = {.count = shapes[s].count, .scale = variant % 2, .threads = 3}};
            test_matrix x = generate_matrix(&spec);
            typed_matrix input = make_typed_matrix(&x, spec.type, variant / 2 ? COL_MAJOR : ROW_MAJOR);
            pca_model *model = fit_view(&spec.options, &input.view);
            assert_transforms(model, &x, &input.view, variant % 2 ? COL_MAJOR : ROW_MAJOR);
            pca_model_free(model);
            free_typed_matrix(&input);
            free_matrix(&x);
        }
}

static pca_status try_import(const test_matrix *components, int32_t type, const double *variances, pca_model **model)
{
    typed_matrix matrix = make_typed_matrix(components, type, ROW_MAJOR);
    const pca_status status =
        pca_model_from_parts(nullptr, &matrix.view, variances, 100, nullptr, nullptr, 300, model, &last_error);
    free_typed_matrix(&matrix);
    return status;
}

/* The model is the identity, so a score is its input. The rounding of 1 + epsilon / 2 + 2^-40 would be 1 by way of
 * f32. */
static void f64_results_are_rounded_once(void **)
{
    pca_model *model = nullptr;
    assert_ok(try_import(&MATRIX(1, 1), PCA_F64, VALUES(100), &model));
    for (int32_t type = PCA_F16; type <= PCA_BF16; type++) {
        const double epsilon = get_element_traits(type)->epsilon, max = get_element_traits(type)->max;
        const double limit = max + get_ulp(max, type) / 2;
        test_matrix x = MATRIX(1, 1 + epsilon / 2, 1 + epsilon / 2 + 0x1p-40, 1 + 1.5 * epsilon, nextafter(-limit, 0));
        const pca_input view = get_input(&x);
        test_matrix scores = run_transform(pca_transform, model, &view, type, ROW_MAJOR);
        assert_values(scores.data, 0, 1, 1 + epsilon, 1 + 2 * epsilon, -max);
        free_matrix(&scores);

        x.data[3] = -limit;
        const pca_output output = pca_output_row_major((uint16_t[4]){}, type, 4, 1);
        assert_error(pca_transform(model, &view, &output, &last_error), PCA_ERR_NOT_FINITE,
                     type == PCA_F16 ? "overflows a float16" : "overflows a bfloat16");
    }
    pca_model_free(model);
}

static void imports_components_orthonormal_to_their_precision(void **)
{
    test_matrix x = make_gaussian_matrix(300, 12, 0.9, 1), components = make_zero_matrix(8, 12);
    pca_model *fitted = fit_matrix(OPTIONS(.count = 8), &x), *model = nullptr;
    const double *variances = pca_model_explained_variance(fitted);
    for (int32_t type = PCA_F16; type <= PCA_BF16; type++) {
        set_context("%s", get_element_traits(type)->name);
        for (int64_t i = 0; i < 8 * 12; i++) components.data[i] = round_value(pca_model_components(fitted)[i], type);
        assert_ok(try_import(&components, type, variances, &model));
        assert_all_near(pca_model_components(model), components.data, 8 * 12, 0);
        pca_model_free(model);
        assert_error(try_import(&components, PCA_F32, variances, &model), PCA_ERR_ARGUMENT, "orthonormal");
        const double overlap = 2 * get_element_traits(type)->epsilon;
        assert_error(try_import(&MATRIX(2, 1, 0, overlap, 1), type, variances, &model), PCA_ERR_ARGUMENT,
                     "orthonormal");
    }
    pca_model_free(fitted);
    free_matrix(&components);
    free_matrix(&x);
}

static void decomposes_covariance(void **)
{
    for (int32_t type = PCA_F16; type <= PCA_BF16; type++) {
        typed_matrix matrix = make_typed_matrix(&MATRIX(2, 26, 18, 18, 36.5), type, COL_MAJOR);
        pca_model *model = fit_covariance(DEFAULT_OPTIONS, &matrix.view, nullptr, 5);
        assert_values(pca_model_explained_variance(model), 1e-5, 50, 12.5);
        assert_values(pca_model_components(model), 1e-5, 0.6, 0.8, 0.8, -0.6);
        pca_model_free(model);
        free_typed_matrix(&matrix);
    }
}

static void assert_scales(const test_matrix *values, int32_t type, const double *expected_scales)
{
    const fit_options options = {.scale = true, .has_ddof = true};
    typed_matrix x = make_typed_matrix(values, type, ROW_MAJOR);
    pca_stream *stream = create_stream(&options, values->cols);
    assert_ok(pca_stream_add(stream, &x.view, &last_error));
    pca_stream *loaded = reload_stream(&options, stream);
    pca_model *models[] = {fit_view(&options, &x.view), fit_stream(stream, nullptr), fit_stream(loaded, nullptr)};
    for (int64_t i = 0; i < COUNT(models); i++) {
        for (int64_t j = 0; j < values->cols; j++)
            assert_near(pca_model_scale(models[i])[j], expected_scales[j], 1e-4 * expected_scales[j]);
        pca_model_free(models[i]);
    }
    pca_stream_free(loaded);
    pca_stream_free(stream);
    free_typed_matrix(&x);
}

/* The spacing of bf16 at 37 is 0.25. */
static void scales_columns_that_vary_by_one_ulp(void **)
{
    for (int32_t type = PCA_F16; type <= PCA_BF16; type++) {
        set_context("%s", get_element_traits(type)->name);
        const double ulp = get_ulp(37, type);
        assert_scales(&MATRIX(3, 36.5, 37 - ulp, 37, 37.5, 37 + ulp, 37), type, VALUES(0.5, ulp, 1));
    }
}

/* The columns have mean 1.5, and standard deviations of 4 and 5 units in the last place. */
static void saved_stream_keeps_the_f32_constant_column_threshold(void **)
{
    constexpr double ULP = 0x1p-23;
    assert_scales(&MATRIX(2, 1.5 - 4 * ULP, 1.5 - 5 * ULP, 1.5 + 4 * ULP, 1.5 + 5 * ULP), PCA_F32, VALUES(1, 5 * ULP));
}

static void medium_fit_meets_tolerance(uint64_t seed)
{
    test_case test = make_test_case(convert_to_half(sample_medium_case_spec(seed)));
    pca_model_free(fit_test_case(&test, test.spec.options.backend));
    free_test_case(&test);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fits_read_only_memory_map_in_place),
        seeded_test(medium_fit_meets_tolerance, 4),
        seeded_test(transforms_round_to_nearest, 150),
        cmocka_unit_test(every_product_variant_rounds_its_output),
        cmocka_unit_test(f64_results_are_rounded_once),
        cmocka_unit_test(imports_components_orthonormal_to_their_precision),
        cmocka_unit_test(decomposes_covariance),
        cmocka_unit_test(scales_columns_that_vary_by_one_ulp),
        cmocka_unit_test(saved_stream_keeps_the_f32_constant_column_threshold),
    };
    return RUN_SUITE(tests);
}
