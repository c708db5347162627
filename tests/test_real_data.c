/* test_real_data.c: default options on realistic data: mixed units, normalized weights, derived columns. */
#include "property_test.h"

#include <math.h>
#include <stdlib.h>

/* Fits `x`, stored as `type` in `input_layout`, and asserts every bound against the long-double reference. */
static pca_model *fit_and_verify(const test_matrix *x, fit_options options, int32_t type, layout input_layout)
{
    options.input_type = type;
    set_context("%s, %s, %s", get_element_traits(type)->name, get_layout_name(input_layout),
                pca_backend_name(options.backend));
    reference expected = compute_reference(x, &options);
    pca_model *model = fit_typed(&options, x, type, input_layout);
    assert_accuracy(model, &expected, &options, get_tolerance(&options, type, false));
    free_reference(&expected);
    return model;
}

/* Each of 30 equally likely levels has a variance near 1/30. */
static void resolves_one_hot_columns_with_dominant_column(void **)
{
    constexpr int64_t LEVEL_COUNT = 30;
    rng generator = {4};
    test_matrix x = make_zero_matrix(20000, 1 + LEVEL_COUNT);
    for (int64_t i = 0; i < x.rows; i++) {
        get_row(&x, i)[0] = exp(13 + 1.5 * random_normal(&generator));
        get_row(&x, i)[random_between(&generator, 1, LEVEL_COUNT)] = 1;
    }
    for (layout input_layout = DENSE_LAYOUT_COUNT; input_layout < LAYOUT_COUNT; input_layout++) {
        pca_model *model = fit_and_verify(&x, (fit_options){.count = 5}, PCA_F64, input_layout);
        for (int64_t i = 1; i < 5; i++) assert_near(pca_model_explained_variance(model)[i], 0.035, 0.003);
        pca_model_free(model);
    }
    free_matrix(&x);
}

/* d is too large for a d x d matrix. Level j < 4 has 400 - 60 j rows, and the others two each. Each level has equal
 * numbers of prices +1e7 and -1e7, so price is uncorrelated with the levels, whose second moments are their
 * frequencies. */
static void resolves_wide_sparse_matrix_with_dominant_column(void **)
{
    constexpr int64_t COLUMN_COUNT = 60000;
    constexpr int64_t ROW_COUNT = 1240 + 2 * (COLUMN_COUNT - 5);
    int32_t *offsets = allocate(ROW_COUNT + 1, sizeof *offsets), *indices = allocate(2 * ROW_COUNT, sizeof *indices);
    double *values = allocate(2 * ROW_COUNT, sizeof *values);
    for (int64_t level = 0, row = 0; level < COLUMN_COUNT - 1; level++)
        for (int64_t i = 0; i < (level < 4 ? 400 - 60 * level : 2); i++, row++) {
            values[2 * row] = i % 2 ? 1e7 : -1e7;
            values[2 * row + 1] = 1;
            indices[2 * row + 1] = (int32_t)level + 1;
            offsets[row + 1] = 2 * (int32_t)(row + 1);
        }
    const pca_input x =
        pca_input_csr(values, PCA_F64, ROW_COUNT, COLUMN_COUNT, offsets, indices, PCA_I32, 2 * ROW_COUNT);
    for (int64_t count = 1; count <= 4; count += 3) {
        pca_model *model = fit_view(OPTIONS(.count = count, .uncentered = true, .has_ddof = true), &x);
        double residual_variance = 1;
        for (int64_t i = 1; i < count; i++) {
            const double expected = (double)(460 - 60 * i) / ROW_COUNT;
            assert_near(pca_model_explained_variance(model)[i], expected, 1e-4 * expected);
            residual_variance -= expected;
        }
        assert_near(pca_model_noise_variance(model) * (double)(COLUMN_COUNT - count), residual_variance, 1e-3);
        pca_model_free(model);
    }
    free(values);
    free(indices);
    free(offsets);
}

static test_matrix make_timestamp_matrix(int64_t column_count, double start, double span)
{
    rng generator = {5};
    const test_matrix x = make_gaussian_matrix(20000, column_count, pow(0.3, 1 / (double)column_count), 5);
    for (int64_t i = 0; i < x.rows; i++) get_row(&x, i)[0] = start + span * random_uniform(&generator);
    return x;
}

static void resolves_unit_columns_with_f32_timestamps(void **)
{
    test_matrix x = make_timestamp_matrix(12, 1.6e9, 5 * 365 * 86400.0);
    round_matrix(&x, PCA_F32);
    for (int64_t count = 2; count <= 12; count += 5) {
        pca_model *model = fit_and_verify(&x, (fit_options){.count = count}, PCA_F32, ROW_MAJOR);
        assert_that(pca_model_explained_variance(model)[count - 1] > 0.09);
        pca_model_free(model);
    }
    free_matrix(&x);
}

static void assert_unit_noise_and_free(pca_model *model, const test_matrix *x)
{
    double log_density;
    const test_matrix first_row = slice_rows(x, 0, 1);
    const pca_input input = get_input(&first_row);
    assert_near(pca_model_noise_variance(model), 1, 0.03);
    assert_ok(pca_log_likelihood(model, &input, &log_density, &last_error));
    pca_model_free(model);
}

static void noise_variance_is_accurate_with_dominant_column(void **)
{
    rng generator = {6};
    test_matrix x = make_gaussian_matrix(5000, 10, 1, 6);
    for (int64_t i = 0; i < x.rows; i++) get_row(&x, i)[3] = 1.6e11 * random_uniform(&generator);
    const fit_options options = {.count = 1};
    for (layout input_layout = 0; input_layout < LAYOUT_COUNT; input_layout++)
        assert_unit_noise_and_free(fit_and_verify(&x, options, PCA_F64, input_layout), &x);
    pca_stream *stream = stream_matrix(&options, &x, 700);
    assert_unit_noise_and_free(fit_stream(stream, nullptr), &x);
    pca_stream_free(stream);
    free_matrix(&x);
}

/* The standard deviations are 1e10, 1 and 1, and the last two columns have correlation 0.6. */
static void resolves_covariance_in_mixed_units(void **)
{
    const pca_input covariance = get_input(&MATRIX(3, 1e20, 0, 0, 0, 1, 0.6, 0, 0.6, 1));
    pca_model *full_model = fit_covariance(DEFAULT_OPTIONS, &covariance, nullptr, 100),
              *truncated_model = fit_covariance(OPTIONS(.count = 1), &covariance, nullptr, 100);
    assert_values(pca_model_explained_variance(full_model) + 1, 1e-8, 1.6, 0.4);
    assert_near(pca_model_noise_variance(truncated_model), 1, 1e-8);
    pca_model_free(truncated_model);
    pca_model_free(full_model);
}

static void rejects_f32_normalized_weights_with_default_ddof(void **)
{
    for (uint64_t seed = 1; seed <= 100; seed++) {
        set_context("seed %d", (int)seed);
        rng generator = {seed};
        test_matrix x = make_gaussian_matrix(200, 4, 1, seed);
        x.weights = allocate(x.rows, sizeof *x.weights);
        float sum = 0;
        for (int64_t i = 0; i < x.rows; i++) sum += (float)(x.weights[i] = (float)random_uniform(&generator));
        for (int64_t i = 0; i < x.rows; i++) x.weights[i] = (float)x.weights[i] / sum;
        const pca_input input = get_input(&x);
        assert_error(try_fit(DEFAULT_OPTIONS, &input), PCA_ERR_SHAPE, "ddof 0");
        free_matrix(&x);
    }
}

static void assert_last_column_is_constant_and_free(pca_model *model)
{
    assert_equal(pca_model_scale(model)[3], 1);
    assert_near(pca_model_total_variance(model), 3, 1e-5);
    assert_equal(pca_model_explained_variance(model)[3], 0);
    pca_model_free(model);
}

/* The last column is the sum of three proportions, which is 1 up to rounding error. */
static void treats_sum_of_proportions_as_constant(void **)
{
    for (int32_t type = PCA_F64; type <= PCA_F32; type++) {
        test_matrix x = make_gaussian_matrix(500, 4, 1, 8);
        for (int64_t i = 0; i < x.rows; i++) {
            double *row = get_row(&x, i);
            const double sum = exp(row[0]) + exp(row[1]) + exp(row[2]);
            for (int64_t j = 0; j < 3; j++) row[j] = exp(row[j]) / sum;
            row[3] = type == PCA_F32 ? (float)row[0] + (float)row[1] + (float)row[2] : row[0] + row[1] + row[2];
        }
        round_matrix(&x, type);
        FOR_EACH_BACKEND (backend) {
            const fit_options options = {.backend = backend, .scale = true};
            assert_last_column_is_constant_and_free(fit_and_verify(&x, options, type, ROW_MAJOR));
            typed_matrix batch = make_typed_matrix(&x, type, ROW_MAJOR);
            pca_stream *stream = create_stream(&options, x.cols);
            assert_ok(pca_stream_add(stream, &batch.view, &last_error));
            pca_stream *reloaded = reload_stream(&options, stream);
            assert_last_column_is_constant_and_free(fit_stream(reloaded, nullptr));
            pca_stream_free(reloaded);
            pca_stream_free(stream);
            free_typed_matrix(&batch);
        }
        free_matrix(&x);
    }
}

static void mle_ignores_constant_column(void **)
{
    rng generator = {9};
    test_matrix x = make_gaussian_matrix(2000, 41, 1, 9), loadings = make_gaussian_matrix(3, 41, 1, 10);
    for (int64_t i = 0; i < x.rows; i++) {
        const double factors[] = {random_normal(&generator), random_normal(&generator), random_normal(&generator)};
        double *row = get_row(&x, i);
        for (int64_t j = 0; j < x.cols; j++) {
            row[j] *= 0.1;
            for (int64_t f = 0; f < 3; f++) row[j] += factors[f] * get_row(&loadings, f)[j];
        }
        row[17] = 5;
    }
    FOR_EACH_BACKEND (backend) {
        pca_model *model = fit_matrix(OPTIONS(.backend = backend, .mle = true), &x);
        assert_equal(pca_model_n_components(model), 3);
        pca_model_free(model);
    }
    free_matrix(&loadings);
    free_matrix(&x);
}

static void refined_fit_reports_eigen_backend(void **)
{
    test_matrix x = make_gaussian_matrix(2000, 30, 1, 11);
    for (int64_t i = 0; i < x.rows; i++) get_row(&x, i)[1] = get_row(&x, i)[0] + 1e-5 * get_row(&x, i)[1];
    pca_model *model = fit_and_verify(&x, (fit_options){}, PCA_F64, ROW_MAJOR);
    assert_equal(pca_model_backend(model), PCA_BACKEND_EIGEN);
    pca_model_free(model);
    free_matrix(&x);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(resolves_one_hot_columns_with_dominant_column),
        cmocka_unit_test(resolves_wide_sparse_matrix_with_dominant_column),
        cmocka_unit_test(resolves_unit_columns_with_f32_timestamps),
        cmocka_unit_test(noise_variance_is_accurate_with_dominant_column),
        cmocka_unit_test(resolves_covariance_in_mixed_units),
        cmocka_unit_test(rejects_f32_normalized_weights_with_default_ddof),
        cmocka_unit_test(treats_sum_of_proportions_as_constant),
        cmocka_unit_test(mle_ignores_constant_column),
        cmocka_unit_test(refined_fit_reports_eigen_backend),
    };
    return RUN_SUITE(tests);
}
