/* test_edge_cases.c: code paths that only unusual sizes, spectra or timings reach. */
#include "assert_accuracy.h"
#include "assert_transform.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

/* Scores are computed 1024 at a time for a single row, and a few hundred at a time for a block of rows. */
static void transform_handles_more_components_than_one_block(void **)
{
    constexpr int64_t D = 2048;
    constexpr int64_t K = 1030;
    test_matrix components = make_zero_matrix(K, D), x = make_gaussian_matrix(6, D, 1, 1);
    double variances[K];
    for (int64_t i = 0; i < K; i++) {
        variances[i] = (double)(2 * K - i);
        for (int64_t j = 0; j < D; j++) get_row(&components, i)[j] = get_hadamard_element(i, j) / sqrt(D);
    }
    const pca_input components_input = get_input(&components);
    pca_options *options = make_options(OPTIONS(.whiten = true));
    pca_model *model = NULL;
    assert_ok(pca_model_from_parts(options, &components_input, variances, 2.0 * K * K, NULL, NULL, 2 * D, &model,
                                   &last_error));
    const row_check check = {model, NULL, 1e-13};
    for (int64_t row_count = 1; row_count <= x.rows; row_count += x.rows - 1) {
        const test_matrix rows = slice_rows(&x, 0, row_count);
        const pca_input view = get_input(&rows);
        test_matrix scores = transform_matrix(model, &rows);
        assert_scores(&check, &rows, &scores);
        assert_diagnostics(&check, &rows, &view);
        free_matrix(&scores);
    }
    pca_model_free(model);
    pca_options_free(options);
    free_matrix(&components);
    free_matrix(&x);
}

/* The eigenvalues 1 - (j / D)^8 cluster at the largest one, which is the worst case for Lanczos. */
static void krylov_reports_non_convergence_and_auto_falls_back(void **)
{
    constexpr int64_t D = 400;
    test_matrix diagonal = make_zero_matrix(D, D);
    for (int64_t j = 0; j < D; j++) get_row(&diagonal, j)[j] = 1 - pow((double)j / D, 8);
    typed_matrix matrix = make_typed_matrix(&diagonal, PCA_F64, CSR_32);
    fit_options options = {.backend = PCA_BACKEND_KRYLOV, .count = 1, .uncentered = true, .tolerance = 1e-14};
    assert_error(try_fit(&options, &matrix.view), PCA_ERR_CONVERGENCE, "Lanczos|EIGEN");
    assert_error(try_covariance_fit(&options, &matrix.view, NULL, D), PCA_ERR_CONVERGENCE, "Lanczos|EIGEN");

    options.backend = PCA_BACKEND_AUTO;
    pca_model *data_model = fit_view(&options, &matrix.view);
    pca_model *covariance_model = fit_covariance(&options, &matrix.view, NULL, D);
    assert_near(pca_model_explained_variance(data_model)[0] * (D - 1), 1, 2e-14 + get_absolute_tolerance(PCA_F64));
    assert_near(pca_model_explained_variance(covariance_model)[0], 1, 2e-14 + get_absolute_tolerance(PCA_F64));
    pca_model_free(data_model);
    pca_model_free(covariance_model);
    free_typed_matrix(&matrix);
    free_matrix(&diagonal);
}

/* The input and output are f32, but the model's mean, scale or variance is too close to the limits of f32 for the
 * transform to compute in f32. */
static void f32_transform_is_accurate_at_extreme_magnitudes(void **)
{
    static const double magnitudes[] = {0x1p110, 0x1p-110};
    for (int64_t m = 0; m < COUNT(magnitudes); m++)
        for (int offset = 0; offset <= 16; offset += 8) {
            test_matrix x = make_gaussian_matrix(150, 37, 1, 1);
            for (int64_t i = 0; i < x.rows * x.cols; i++) x.data[i] = (x.data[i] + offset) * magnitudes[m];
            round_matrix(&x, PCA_F32);
            pca_model *model = fit_matrix(OPTIONS(.count = 5, .scale = offset < 16, .uncentered = offset == 0), &x);
            for (layout matrix_layout = 0; matrix_layout < DENSE_LAYOUT_COUNT; matrix_layout++) {
                set_context("magnitude %g, offset %d, %s", magnitudes[m], offset, get_layout_name(matrix_layout));
                typed_matrix rows = make_typed_matrix(&x, PCA_F32, matrix_layout);
                test_matrix scores = run_transform(pca_transform, model, &rows.view, PCA_F32, matrix_layout);
                assert_scores(&(row_check){model, NULL, get_absolute_tolerance(PCA_F32)}, &x, &scores);
                free_matrix(&scores);
                free_typed_matrix(&rows);
            }
            pca_model_free(model);
            free_matrix(&x);
        }
}

/* With W - ddof near 0, the standard deviation overflows f64 although the RMS about the mean does not. */
static void overflowing_scale_is_an_error(void **)
{
    const pca_input x = get_input(&MATRIX(1, -1e307, 1e307));
    assert_error(try_fit(OPTIONS(.scale = true, .has_ddof = true, .ddof = 2 - 1e-3), &x), PCA_ERR_NOT_FINITE,
                 "overflows");
}

static void uncommon_invalid_arguments_are_errors(void **)
{
    test_matrix x = make_gaussian_matrix(8, 2, 1, 1);
    const pca_input view = get_input(&x);
    pca_model *model = fit_matrix(DEFAULT_OPTIONS, &x);
    double t2[8];
    assert_error(pca_distances(model, &view, t2, x.data, &last_error), PCA_ERR_ARGUMENT, "q_residual|overlaps");
    assert_error(pca_distances(model, &view, x.data, t2, &last_error), PCA_ERR_ARGUMENT, "hotelling_t2|overlaps");
    x.data[5] = 1e200;
    assert_error(pca_distances(model, &view, t2, NULL, &last_error), PCA_ERR_NOT_FINITE, "overflows");

    pca_stream *stream = STALE_HANDLE;
    assert_error(pca_stream_new(NULL, -1, &stream, &last_error), PCA_ERR_ARGUMENT, "n_features|-1");
    assert_error(pca_stream_new(NULL, 0, &stream, &last_error), PCA_ERR_SHAPE, "n_features");
    /* The limit covers the matrices, but not their padding. */
    pca_options *options = make_options(OPTIONS(.memory_limit = 200));
    assert_error(pca_stream_new(options, 2, &stream, &last_error), PCA_ERR_TOO_LARGE, "200");
    pca_options_free(options);

    /* `path` is shorter than PATH_MAX, but the path of a temporary file in the same directory is not. */
    char path[PATH_MAX] = {};
    for (int i = 0; i < PATH_MAX - 6; i += 2) memcpy(path + i, "x/", 3);
    path[strlen(path)] = 'm';
    assert_error(pca_model_save(model, path, &last_error), PCA_ERR_IO, strerror(ENAMETOOLONG));
    pca_model_free(model);
    free_matrix(&x);
}

/* After 256 merges, a stream merges its lower summary into the upper one at increasing intervals. */
static void stream_is_accurate_after_1000_merges(void **)
{
    test_matrix x = make_gaussian_matrix(3000, 4, 0.5, 1);
    pca_stream *merged = create_stream(DEFAULT_OPTIONS, x.cols);
    for (int64_t row = 0; row < x.rows; row += 3) {
        const test_matrix rows = slice_rows(&x, row, 3);
        pca_stream *batch_stream = stream_matrix(DEFAULT_OPTIONS, &rows, rows.rows);
        assert_ok(pca_stream_merge(merged, batch_stream, &last_error));
        pca_stream_free(batch_stream);
    }
    pca_model *model = fit_stream(merged, NULL);
    assert_accurate_fit(model, &x, DEFAULT_OPTIONS);
    pca_model_free(model);
    pca_stream_free(merged);
    free_matrix(&x);
}

/* Three high-variance columns and 257 of equal variance. At this width, AUTO tries the scatter matrix R^T R first. */
static void mle_finds_the_rank_of_a_wide_stream(void **)
{
    test_matrix x = make_zero_matrix(512, 260);
    for (int64_t i = 0; i < x.rows; i++)
        for (int64_t j = 0; j < x.cols; j++)
            get_row(&x, i)[j] = get_hadamard_element(i, j + 1) * (j < 3 ? 40 - 10 * (double)j : 1);
    pca_stream *stream = stream_matrix(OPTIONS(.mle = true), &x, x.rows);
    pca_model *model = fit_stream(stream, NULL);
    assert_equal(pca_model_n_components(model), 3);
    pca_model_free(model);
    pca_stream_free(stream);
    free_matrix(&x);
}

static void constant_data_has_zero_control_limits(void **)
{
    pca_model *model = fit_matrix(DEFAULT_OPTIONS, &MATRIX(2, 7, 7, 7, 7, 7, 7));
    double limits[] = {NAN, NAN};
    assert_ok(pca_distance_limits(model, 1, 0.99, &limits[0], &limits[1], &last_error));
    assert_values(limits, 0, 0, 0);
    pca_model_free(model);
}

static int slow_callback(double fraction, void *last_fraction)
{
    if (fraction < *(double *)last_fraction + 0.1) return 0;
    *(double *)last_fraction = fraction;
    return nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
}

static void blocked_workers_resume_after_a_slow_callback(void **)
{
    test_matrix x = make_gaussian_matrix(8000, 48, 0.8, 1);
    fit_options options = {.backend = PCA_BACKEND_KRYLOV, .count = 2, .threads = 3};
    pca_model *expected = fit_matrix(&options, &x);
    options.progress = slow_callback;
    options.progress_user = &(double){};
    pca_model *actual = fit_matrix(&options, &x);
    assert_identical_models(actual, expected);
    pca_model_free(expected);
    pca_model_free(actual);
    free_matrix(&x);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(transform_handles_more_components_than_one_block),
        cmocka_unit_test(krylov_reports_non_convergence_and_auto_falls_back),
        cmocka_unit_test(f32_transform_is_accurate_at_extreme_magnitudes),
        cmocka_unit_test(overflowing_scale_is_an_error),
        cmocka_unit_test(uncommon_invalid_arguments_are_errors),
        cmocka_unit_test(stream_is_accurate_after_1000_merges),
        cmocka_unit_test(mle_finds_the_rank_of_a_wide_stream),
        cmocka_unit_test(constant_data_has_zero_control_limits),
        cmocka_unit_test(blocked_workers_resume_after_a_slow_callback),
    };
    return RUN_SUITE(tests);
}
