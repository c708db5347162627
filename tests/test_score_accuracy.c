/* test_score_accuracy.c: f32 scores of low-variance components in ill-conditioned data. */
#include "assert_transform.h"
#include "property_test.h"

#include <math.h>

/* Checks the f32 scores of all of `x`, and of its first row alone, for each pair of layouts. */
static void assert_accurate_scores(const pca_model *model, const test_matrix *x, int32_t type)
{
    static const struct {
        layout input, output;
    } layouts[] = {{.input = ROW_MAJOR, .output = ROW_MAJOR},
                   {.input = COL_MAJOR, .output = COL_MAJOR},
                   {.input = COL_MAJOR, .output = ROW_MAJOR},
                   {.input = ROW_MAJOR, .output = COL_MAJOR},
                   {.input = DOUBLY_STRIDED, .output = DOUBLY_STRIDED},
                   {.input = CSR_32, .output = ROW_MAJOR},
                   {.input = CSC_32, .output = COL_MAJOR}};
    for (int64_t i = 0; i < 2 * COUNT(layouts); i++) {
        const test_matrix rows = slice_rows(x, 0, i % 2 == 0 ? x->rows : 1);
        const layout input_layout = layouts[i / 2].input, output_layout = layouts[i / 2].output;
        set_context("%lld x %lld %s %s to %s, k %lld", (long long)rows.rows, (long long)rows.cols,
                    get_element_traits(type)->name, get_layout_name(input_layout), get_layout_name(output_layout),
                    (long long)pca_model_n_components(model));
        typed_matrix input = make_typed_matrix(&rows, type, input_layout);
        test_matrix scores = run_transform(pca_transform, model, &input.view, PCA_F32, output_layout);
        assert_f32_scores(model, &rows, type, &scores);
        free_matrix(&scores);
        free_typed_matrix(&input);
    }
}

/* Each element is `mean`, plus a half-sine factor of scale `factor`, plus Gaussian noise of scale `noise`. */
static test_matrix generate_spectra(int64_t rows, int64_t cols, double mean, double factor, double noise,
                                    rng *generator)
{
    test_matrix x = make_zero_matrix(rows, cols);
    for (int64_t i = 0; i < rows; i++) {
        const double amplitude = factor * random_normal(generator);
        for (int64_t j = 0; j < cols; j++)
            get_row(&x, i)[j] =
                mean + amplitude * sin(M_PI * ((double)j + 0.5) / (double)cols) + noise * random_normal(generator);
    }
    return x;
}

static void low_variance_scores_have_three_correct_digits(void **)
{
    test_matrix x = generate_spectra(20000, 200, 1, 0.3, 1e-4, &(rng){1});
    round_matrix(&x, PCA_F32);
    pca_model *model = fit_typed(OPTIONS(.count = 16), &x, PCA_F32, ROW_MAJOR);
    const test_matrix rows = slice_rows(&x, 0, 1000);
    assert_accurate_scores(model, &rows, PCA_F32);
    pca_model_free(model);
    free_matrix(&x);
}

/* The means of columns j > 0 are small relative to the standard deviation of column 0, but not to their own. */
static void centering_is_accurate_with_dominant_column(void **)
{
    for (int32_t type = PCA_F64; type <= PCA_F32; type++) {
        const double mean = type == PCA_F64 ? 4e12 : 1e4;
        test_matrix x = make_gaussian_matrix(600, 400, 1, 1), components = make_zero_matrix(20, 400);
        double variances[20], means[400] = {};
        for (int64_t c = 0; c < components.rows; c++) {
            variances[c] = c == 0 ? 100 * mean * mean : 1;
            for (int64_t j = 1; j <= 256; j++)
                get_row(&components, c)[j] = c == 0 ? 0 : get_hadamard_element(8 * c, j - 1) / 16;
        }
        components.data[0] = 1;
        for (int64_t j = 1; j < x.cols; j++) means[j] = mean * (1 + 1 / (double)j);
        for (int64_t i = 0; i < x.rows * x.cols; i++)
            x.data[i] = i % x.cols == 0 ? 10 * mean * x.data[i] : means[i % x.cols] + x.data[i];
        round_matrix(&x, type);
        const pca_input view = get_input(&components);
        pca_model *model = nullptr;
        assert_ok(pca_model_from_parts(nullptr, &view, variances, variances[0] + 399, means, nullptr, 5000, &model,
                                       &last_error));
        assert_accurate_scores(model, &x, type);
        pca_model_free(model);
        free_matrix(&components);
        free_matrix(&x);
    }
}

/* The magnitudes straddle the thresholds between deferred centering, explicit centering and f64. */
static test_matrix generate_ill_conditioned(int64_t rows, int64_t cols, int32_t type, rng *generator)
{
    const double range = is_integer(type) ? (get_element_traits(type)->max - get_element_traits(type)->min) / 12 : 1;
    const double factor = range * random_magnitude(generator, -1, 0);
    const double noise =
        is_integer(type) ? random_magnitude(generator, -1, 1) : factor * random_magnitude(generator, -5, 0);
    const double mean = is_integer(type)                   ? get_element_traits(type)->min + 6 * range
                        : random_bernoulli(generator, 0.3) ? 0
                                                           : factor * random_magnitude(generator, -1, 3);
    test_matrix x = generate_spectra(rows, cols, mean, factor, noise, generator);
    const bool has_alternating_signs = !is_integer(type) && random_bernoulli(generator, 0.3);
    const int64_t large_column =
        !is_integer(type) && random_bernoulli(generator, 0.4) ? random_between(generator, 0, cols - 1) : -1;
    const double column_scale = random_magnitude(generator, 3, 12);
    for (int64_t i = 0; i < rows; i++) {
        double *row = get_row(&x, i);
        for (int64_t j = 1; has_alternating_signs && j < cols; j += 2) row[j] = -row[j];
        if (large_column >= 0) row[large_column] = column_scale * (mean + factor * random_normal(generator));
    }
    round_matrix(&x, type);
    return x;
}

static void assert_accurate_inverse(const pca_model *model, const test_matrix *x)
{
    test_matrix scores = transform_matrix(model, x);
    round_matrix(&scores, PCA_F32);
    for (layout input_layout = ROW_MAJOR; input_layout <= COL_MAJOR; input_layout++) {
        set_context("inverse of %lld x %lld %s", (long long)scores.rows, (long long)scores.cols,
                    get_layout_name(input_layout));
        typed_matrix input = make_typed_matrix(&scores, PCA_F32, input_layout);
        test_matrix rows = run_transform(pca_inverse_transform, model, &input.view, PCA_F32, input_layout);
        assert_f32_inverse(model, &scores, &rows);
        free_matrix(&rows);
        free_typed_matrix(&input);
    }
    free_matrix(&scores);
}

static void check_ill_conditioned(uint64_t seed)
{
    /* These shapes select the reshaped-row, skinny, k-interleaved and general GEMM kernels. */
    static const struct shape {
        int64_t d, k;
    } shapes[] = {{.d = 5, .k = 3},   {.d = 7, .k = 2},   {.d = 12, .k = 12},  {.d = 40, .k = 3},
                  {.d = 300, .k = 2}, {.d = 70, .k = 10}, {.d = 130, .k = 17}, {.d = 64, .k = 48}};
    static const int32_t types[] = {PCA_F32, PCA_F32, PCA_F32, PCA_F32, PCA_F64, PCA_U8, PCA_I16, PCA_U16};
    rng generator = {seed};
    const struct shape shape = RANDOM_CHOICE(&generator, shapes);
    const int32_t type = RANDOM_CHOICE(&generator, types);
    test_matrix x = generate_ill_conditioned(523, shape.d, type, &generator);
    fit_options options = {.count = shape.k};
    options.scale = random_bernoulli(&generator, 0.25);
    options.whiten = random_bernoulli(&generator, 0.25);
    options.uncentered = random_bernoulli(&generator, 0.1);
    pca_model *model = fit_matrix(&options, &x);
    assert_accurate_scores(model, &x, type);
    const test_matrix rows = slice_rows(&x, 0, 50);
    assert_accurate_inverse(model, &rows);
    pca_model_free(model);
    free_matrix(&x);
}

static void transforms_are_accurate_on_ill_conditioned_data(void **)
{
    for_each_seed(check_ill_conditioned, 150);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(low_variance_scores_have_three_correct_digits),
        cmocka_unit_test(centering_is_accurate_with_dominant_column),
        property_test(transforms_are_accurate_on_ill_conditioned_data),
    };
    return RUN_SUITE(tests);
}
