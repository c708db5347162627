/* test_stream.c: any batching and merge order is as accurate as one fit, and a failure leaves the stream unchanged. */
#include "random_stream.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

constexpr int64_t MAX_COLS = 140;

static void assert_streams_match_fit(case_spec spec)
{
    rng generator = {spec.seed + 1};
    test_case test = make_test_case(spec);
    const fit_options *options = &test.spec.options;
    /* In half of the cases, the streams are created with different options from those of the fit. */
    const bool uses_stream_options = random_bernoulli(&generator, 0.5);
    const fit_options other_options = {
        .backend = options->backend, .uncentered = !options->uncentered, .scale = !options->scale};
    pca_stream *stream = build_random_stream(&test, uses_stream_options ? options : &other_options, &generator);
    pca_model *streamed = fit_stream(stream, uses_stream_options ? nullptr : options),
              *in_memory = fit_view(options, &test.matrix.view);
    /* A stream computes in f64 for every input type. */
    assert_accuracy(streamed, &test.expected, options, get_tolerance(options, PCA_F64, false));
    assert_agreement(streamed, in_memory, &test.expected, get_case_tolerance(&test));
    pca_model_free(streamed);
    pca_model_free(in_memory);
    pca_stream_free(stream);
    free_test_case(&test);
}

static void check_random_batches(uint64_t seed)
{
    case_spec spec = seed % 3 == 0 ? add_mixed_units(sample_case_spec(seed)) : sample_case_spec(seed);
    spec.cols = min_int(spec.cols, MAX_COLS / 2 + spec.cols % (MAX_COLS / 2));
    assert_streams_match_fit(spec);
}

/* The seed gives an 89 x 90 REPEATED_LEADING case under KRYLOV with tolerance 1e-12, where restarts never converge. */
static void converges_on_repeated_leading_eigenvalue(void **)
{
    check_random_batches(1041883);
}

static void random_batches_and_merges_match_fit(void **)
{
    for_each_seed(check_random_batches, 400);
}

static void half_precision_streams_match_fit(uint64_t seed)
{
    case_spec spec = convert_to_half(seed % 3 == 0 ? add_mixed_units(sample_case_spec(seed)) : sample_case_spec(seed));
    spec.cols = min_int(spec.cols, MAX_COLS / 2);
    assert_streams_match_fit(spec);
}

/* Above 256 columns a stream keeps its rows until they are as many, and above 4,096 it also saves them. */
static void wide_streams_match_fit(uint64_t seed)
{
    case_spec spec = seed % 3 == 0 ? add_mixed_units(sample_case_spec(seed)) : sample_case_spec(seed);
    spec.rows = seed % 8 == 0 ? 250 + spec.rows % 50 : 2 + spec.rows % 24;
    spec.cols = (seed % 2 == 0 ? 257 : 4097) + spec.cols % 20;
    spec.options.mle = false;
    assert_streams_match_fit(spec);
}

/* Noise is held as a correlation matrix, until rows along one direction make that ill conditioned. The last column
 * starts constant. */
static void is_accurate_when_conditioning_changes(uint64_t seed)
{
    rng generator = {seed};
    const int64_t cols = 2 + (int64_t)(seed % 7), batch_rows = 1100;
    test_matrix x = make_gaussian_matrix(6 * batch_rows, cols, 1, seed);
    const double magnitude = pow(10, (double)(seed % 20) / 2);
    for (int64_t i = 0; i < x.rows; i++) {
        const int64_t batch = i / batch_rows;
        const double common = batch == 3 ? (seed % 2 ? magnitude : magnitude * random_bernoulli(&generator, 0.5)) : 0;
        for (int64_t j = 0; j < cols; j++) get_row(&x, i)[j] += common;
        if (batch < 2) get_row(&x, i)[cols - 1] = 5;
    }
    pca_stream *stream = stream_matrix(DEFAULT_OPTIONS, &x, batch_rows);
    const fit_options options = {.tolerance = 1e-13};
    pca_model *model = fit_stream(stream, &options);
    assert_accurate_fit(model, &x, &options);
    pca_model_free(model);
    pca_stream_free(stream);
    free_matrix(&x);
}

static void four_rows_of_160000_columns_need_megabytes(void **)
{
    constexpr int64_t COL_COUNT = 160000;
    test_matrix x = make_zero_matrix(4, COL_COUNT);
    for (int64_t i = 0; i < x.rows; i++)
        for (int64_t j = 0; j < x.cols; j++) get_row(&x, i)[j] = (double)i;
    FOR_EACH_BACKEND (backend) {
        const fit_options options = {.backend = backend, .count = 1, .memory_limit = 64 << 20};
        const test_matrix first_rows = slice_rows(&x, 0, 3), last_row = slice_rows(&x, 3, 1);
        pca_stream *stream = stream_matrix(&options, &first_rows, 1), *loaded = reload_stream(&options, stream),
                   *other = stream_matrix(&options, &last_row, 1);
        assert_ok(pca_stream_merge(loaded, other, &last_error));
        pca_model *model = fit_stream(loaded, nullptr);
        assert_values(pca_model_explained_variance(model), 1e-7, COL_COUNT * 5.0 / 3);
        assert_near(pca_model_components(model)[COL_COUNT - 1], 1.0 / 400, 1e-14);
        assert_equal(pca_stream_get_discarded_variance(loaded), 0);
        pca_model_free(model);
        pca_stream_free(stream);
        pca_stream_free(loaded);
        pca_stream_free(other);
    }
    free_matrix(&x);
}

/* A row of 1,000 columns takes 8 kB, so the limit holds about 130 of them, and no d x d matrix. */
static void wide_stream_at_memory_limit_keeps_its_rows(void **)
{
    test_matrix x = make_gaussian_matrix(200, 1000, 0.99, 1);
    pca_stream *stream = create_stream(OPTIONS(.memory_limit = 1 << 20), x.cols);
    pca_status status = PCA_OK;
    pca_input row;
    for (int64_t i = 0; i < x.rows && status == PCA_OK; i++) {
        row = pca_input_row_major(get_row(&x, i), PCA_F64, 1, x.cols);
        status = pca_stream_add(stream, &row, nullptr);
    }
    assert_error(pca_stream_add(stream, &row, &last_error), PCA_ERR_TOO_LARGE, "limit|stream rank");
    const test_matrix added_rows = slice_rows(&x, 0, pca_stream_n_samples(stream));
    assert_that(added_rows.rows >= 60);
    pca_stream *loaded = reload_stream(DEFAULT_OPTIONS, stream);
    pca_model *model = fit_stream(loaded, nullptr);
    assert_accurate_fit(model, &added_rows, DEFAULT_OPTIONS);
    pca_model_free(model);
    pca_stream_free(loaded);
    pca_stream_free(stream);
    free_matrix(&x);
}

static void saved_size_up_to_4096_columns_depends_on_width_alone(void **)
{
    test_matrix x = make_gaussian_matrix(2, 4096, 1, 1);
    pca_stream *stream = stream_matrix(DEFAULT_OPTIONS, &x, 1);
    size_t size = 0;
    assert_ok(pca_stream_to_bytes(stream, nullptr, 0, &size, &last_error));
    assert_equal(size, 28 + 8 * (4 + 3 * 4096 + 2048 * 4097));
    pca_stream_free(stream);
    free_matrix(&x);
}

static void is_accurate_with_drifting_or_large_mean(void **)
{
    for (uint64_t seed = 0; seed < 24; seed++)
        assert_streams_match_fit((case_spec){.seed = seed,
                                             .rows = 3000,
                                             .cols = 7,
                                             .type = PCA_F64,
                                             .distribution = GRADED,
                                             .order = seed % 3 == 0 ? AS_GENERATED : DRIFTING,
                                             .offset = seed % 3 == 1 ? 0 : 1e14,
                                             .options.backend = (pca_backend)(seed % 4)});
}

/* With 270 columns, AUTO first tries the eigenpairs of R^T R, and must detect when they miss the tolerance. */
static void is_accurate_with_many_columns(void **)
{
    static const distribution distributions[] = {FACTORS, GRADED, GRADED, GRADED};
    for (int64_t i = 0; i < COUNT(distributions); i++)
        assert_streams_match_fit((case_spec){.seed = (uint64_t)i,
                                             .rows = 400,
                                             .cols = 270,
                                             .type = PCA_F64,
                                             .distribution = distributions[i],
                                             .options.count = i == 0 ? 10 : 0});
}

/* The sums of earlier batches must stay accurate when a column grows or shrinks by a factor of 1e300. */
static void is_accurate_when_scale_changes_between_batches(void **)
{
    for (int is_increasing = 0; is_increasing < 2; is_increasing++) {
        test_matrix x = make_gaussian_matrix(1800, 3, 1, 1);
        for (int64_t i = 0; i < x.rows; i++) {
            const int64_t batch_index = i / 600;
            get_row(&x, i)[0] *= pow(1e150, (double)(is_increasing ? batch_index - 1 : 1 - batch_index));
            get_row(&x, i)[1] *= batch_index == 0 ? 0 : 1e-150;
        }
        FOR_EACH_BACKEND (backend) {
            set_context("%s, %s", is_increasing ? "increasing" : "decreasing", pca_backend_name(backend));
            const fit_options options = {.backend = backend, .scale = true};
            pca_stream *stream = stream_matrix(&options, &x, 600);
            pca_model *model = fit_stream(stream, nullptr);
            assert_accurate_fit(model, &x, &options);
            pca_model_free(model);
            pca_stream_free(stream);
        }
        free_matrix(&x);
    }
}

static void intermediate_fits_leave_stream_unchanged(void **)
{
    test_matrix x = make_gaussian_matrix(700, 6, 0.5, 1);
    FOR_EACH_BACKEND (backend) {
        pca_stream *stream = create_stream(OPTIONS(.backend = backend), 6);
        for (int64_t rows = 1; rows <= x.rows; rows++) {
            const test_matrix row = slice_rows(&x, rows - 1, 1), added_rows = slice_rows(&x, 0, rows);
            add_rows(stream, &row);
            if (rows == 1 || (rows > 8 && rows % 85 != 0)) continue;
            set_context("%s after %lld rows", pca_backend_name(backend), (long long)rows);
            const fit_options options = {.backend = backend, .uncentered = rows % 3 == 0, .scale = rows % 2};
            const byte_buffer before = serialize_stream(stream);
            pca_model *model = fit_stream(stream, &options);
            assert_accurate_fit(model, &added_rows, &options);
            assert_stream_bytes(stream, &before);
            free(before.data);
            pca_model_free(model);
        }
        pca_stream_free(stream);
    }
    free_matrix(&x);
}

static void supports_every_backend_except_svd_of_scatter(void **)
{
    test_matrix x = make_gaussian_matrix(50, 8, 0.5, 1);
    FOR_EACH_BACKEND (stream_backend) {
        const bool is_scatter = stream_backend == PCA_BACKEND_EIGEN || stream_backend == PCA_BACKEND_KRYLOV;
        pca_stream *original = stream_matrix(OPTIONS(.backend = stream_backend), &x, 20);
        pca_stream *stream = reload_stream(DEFAULT_OPTIONS, original);
        FOR_EACH_BACKEND (backend) {
            set_context("created with %s, fitted with %s", pca_backend_name(stream_backend), pca_backend_name(backend));
            const fit_options options = {.backend = backend, .count = 3};
            if (is_scatter && backend == PCA_BACKEND_SVD) {
                assert_error(try_stream_fit(stream, &options), PCA_ERR_UNSUPPORTED, "svd");
                continue;
            }
            pca_model *model = fit_stream(stream, &options);
            assert_accurate_fit(model, &x, &options);
            pca_model_free(model);
        }
        pca_stream_free(stream);
        pca_stream_free(original);
    }
    free_matrix(&x);
}

static void assert_invalid_batches_rejected(pca_stream *stream, test_matrix *batch, layout input_layout)
{
    double *last_element = &get_row(batch, batch->rows - 1)[batch->cols - 1];
    *last_element = NAN;
    typed_matrix matrix = make_typed_matrix(batch, PCA_F64, input_layout);
    assert_error(pca_stream_add(stream, &matrix.view, &last_error), PCA_ERR_NOT_FINITE, "nan");
    assert_equal(last_error.row, batch->rows - 1);
    assert_equal(last_error.col, batch->cols - 1);
    free_typed_matrix(&matrix);
    *last_element = 1;

    pca_input view = get_input(batch);
    double *weights = allocate(batch->rows, sizeof *weights);
    weights[0] = 1;
    weights[batch->rows - 1] = -1;
    view.weights = weights;
    assert_error(pca_stream_add(stream, &view, &last_error), PCA_ERR_ARGUMENT, "weight");
    view.weights = nullptr;
    view.cols--;
    assert_error(pca_stream_add(stream, &view, &last_error), PCA_ERR_SHAPE, batch->cols == 5 ? "4|5" : "299|300");
    free(weights);
}

/* `control` receives only valid batches. Adding more rows to both streams exposes any corrupted state that is not
 * serialized. */
static void assert_rejection_changes_nothing(test_matrix x, int64_t stream_rank, pca_backend last_backend)
{
    const int64_t batch_sizes[] = {1, 7, 300, x.rows}, initial_sizes[] = {0, 3, min_int(x.rows, 1001)};
    for (pca_backend backend = PCA_BACKEND_AUTO; backend <= last_backend; backend++) {
        for (int64_t i = 0; i < COUNT(batch_sizes) * COUNT(initial_sizes); i++) {
            const test_matrix initial_rows = slice_rows(&x, 0, initial_sizes[i % COUNT(initial_sizes)]),
                              extra_rows = slice_rows(&x, 9, 40);
            test_matrix batch =
                slice_rows(&x, x.rows - batch_sizes[i / COUNT(initial_sizes)], batch_sizes[i / COUNT(initial_sizes)]);
            set_context("%s, %lld rows added to %lld", pca_backend_name(backend), (long long)batch.rows,
                        (long long)initial_rows.rows);
            const fit_options options = {.backend = backend, .stream_rank = stream_rank, .threads = 3};
            pca_stream *stream = stream_matrix(&options, &initial_rows, 500),
                       *control = stream_matrix(&options, &initial_rows, 500);
            assert_invalid_batches_rejected(stream, &batch, (layout)((i + backend) % LAYOUT_COUNT));
            for (int repetition = 0; repetition < 2; repetition++) {
                const byte_buffer expected = serialize_stream(control);
                assert_stream_bytes(stream, &expected);
                free(expected.data);
                add_rows(stream, &extra_rows);
                add_rows(control, &extra_rows);
            }
            pca_stream_free(stream);
            pca_stream_free(control);
        }
    }
    free_matrix(&x);
}

static void rejected_batch_leaves_stream_unchanged(void **)
{
    assert_rejection_changes_nothing(make_gaussian_matrix(30000, 5, 0.9, 1), 0, PCA_BACKEND_KRYLOV);
    assert_rejection_changes_nothing(make_gaussian_matrix(310, 300, 0.99, 1), 0, PCA_BACKEND_AUTO);
    assert_rejection_changes_nothing(make_gaussian_matrix(2000, 5, 0.9, 1), 2, PCA_BACKEND_EIGEN);
}

static void empty_input_leaves_stream_unchanged(void **)
{
    FOR_EACH_BACKEND (backend) {
        const fit_options options = {.backend = backend};
        pca_stream *stream = stream_matrix(&options, &MATRIX(2, 1, 2, 3, 5, 8, 13), 2),
                   *empty = create_stream(&options, 2);
        const byte_buffer before = serialize_stream(stream);
        add_rows(stream, &(test_matrix){.rows = 0, .cols = 2});
        add_rows(stream, &(test_matrix){.rows = 1, .cols = 2, .data = (double[]){NAN, 1}, .weights = (double[]){0}});
        assert_ok(pca_stream_merge(stream, empty, &last_error));
        assert_stream_bytes(stream, &before);
        free(before.data);
        pca_stream_free(stream);
        pca_stream_free(empty);
    }
}

static void rejects_invalid_shapes_and_merges(void **)
{
    const test_matrix x = MATRIX(3, 1, 2, 4, 3, 1, 5);
    pca_stream *stream = create_stream(DEFAULT_OPTIONS, 3), *wider = create_stream(DEFAULT_OPTIONS, 7),
               *invalid = STALE_HANDLE;
    pca_stream *scatter = stream_matrix(OPTIONS(.backend = PCA_BACKEND_EIGEN), &x, 2);
    assert_error(pca_stream_new(nullptr, 0, &invalid, &last_error), PCA_ERR_SHAPE, "0");
    assert_that(invalid == nullptr);
    assert_error(try_stream_fit(stream, DEFAULT_OPTIONS), PCA_ERR_SHAPE, "row");
    add_rows(stream, &(test_matrix){.rows = 1, .cols = 3, .data = x.data});
    assert_error(try_stream_fit(stream, DEFAULT_OPTIONS), PCA_ERR_SHAPE, "row");
    add_rows(stream, &x);
    assert_error(try_stream_fit(stream, OPTIONS(.count = 4)), PCA_ERR_SHAPE, "4|3");
    assert_error(try_stream_fit(scatter, OPTIONS(.count = 3)), PCA_ERR_SHAPE, "3|2");
    assert_error(try_stream_fit(scatter, OPTIONS(.mle = true)), PCA_ERR_SHAPE, "2|3");

    const byte_buffer before = serialize_stream(stream);
    assert_error(pca_stream_merge(stream, stream, &last_error), PCA_ERR_ARGUMENT, "itself");
    assert_error(pca_stream_merge(stream, scatter, &last_error), PCA_ERR_ARGUMENT, "scatter");
    assert_error(pca_stream_merge(stream, wider, &last_error), PCA_ERR_SHAPE, "3|7");
    assert_stream_bytes(stream, &before);
    free(before.data);
    pca_stream_free(stream);
    pca_stream_free(wider);
    pca_stream_free(scatter);
}

/* Either pca_stream_add() or the following fit may report the overflow; no model may contain an infinity. */
static void rejects_variance_overflow(void **)
{
    const pca_input overflowing = get_input(&MATRIX(2, DBL_MAX, 1, -DBL_MAX, 2, DBL_MAX, 4));
    FOR_EACH_BACKEND (backend) {
        const fit_options options = {.backend = backend};
        pca_stream *stream = stream_matrix(&options, &MATRIX(2, 1, 2, 3, 5), 2);
        const pca_status add_status = pca_stream_add(stream, &overflowing, &last_error);
        assert_that(add_status == PCA_OK || add_status == PCA_ERR_NOT_FINITE);
        assert_equal(try_stream_fit(stream, &options), add_status == PCA_OK ? PCA_ERR_NOT_FINITE : PCA_OK);
        pca_stream_free(stream);
    }
}

/* Each merge with a copy doubles the rows, until the row count or the weight sum overflows with status `expected`. */
static void assert_doubling_fails_with(pca_status expected, double weight)
{
    const test_matrix x = {.rows = 2, .cols = 1, .data = (double[]){1, 3}, .weights = (double[]){weight, weight}};
    pca_stream *stream = stream_matrix(DEFAULT_OPTIONS, &x, 2);
    pca_status status = PCA_OK;
    for (int merge_count = 0; merge_count < 64 && status == PCA_OK; merge_count++) {
        pca_stream *copy = reload_stream(DEFAULT_OPTIONS, stream);
        status = pca_stream_merge(stream, copy, &last_error);
        pca_stream_free(copy);
    }
    assert_equal(status, expected);
    pca_model *model = fit_stream(stream, nullptr);
    assert_values(pca_model_explained_variance(model), 1e-13, 1);
    pca_model_free(model);
    pca_stream_free(stream);
}

static void rejects_row_count_and_weight_sum_overflow(void **)
{
    assert_doubling_fails_with(PCA_ERR_TOO_LARGE, 1);
    assert_doubling_fails_with(PCA_ERR_NOT_FINITE, 1e305);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(is_accurate_with_drifting_or_large_mean),
        cmocka_unit_test(is_accurate_with_many_columns),
        cmocka_unit_test(is_accurate_when_scale_changes_between_batches),
        seeded_test(is_accurate_when_conditioning_changes, 60),
        cmocka_unit_test(intermediate_fits_leave_stream_unchanged),
        cmocka_unit_test(supports_every_backend_except_svd_of_scatter),
        cmocka_unit_test(rejected_batch_leaves_stream_unchanged),
        cmocka_unit_test(empty_input_leaves_stream_unchanged),
        cmocka_unit_test(rejects_invalid_shapes_and_merges),
        cmocka_unit_test(rejects_variance_overflow),
        cmocka_unit_test(rejects_row_count_and_weight_sum_overflow),
        cmocka_unit_test(four_rows_of_160000_columns_need_megabytes),
        cmocka_unit_test(wide_stream_at_memory_limit_keeps_its_rows),
        cmocka_unit_test(saved_size_up_to_4096_columns_depends_on_width_alone),
        property_test(random_batches_and_merges_match_fit),
        seeded_test(half_precision_streams_match_fit, 60),
        seeded_test(wide_streams_match_fit, 24),
        cmocka_unit_test(converges_on_repeated_leading_eigenvalue),
    };
    return RUN_SUITE(tests);
}
