/* test_source.c: fits and transforms of a source meet the bounds of pca_fit() and pca_transform(), in few passes. */
#include "test_source.h"
#include "assert_transform.h"
#include "base/trace.h"
#include "property_test.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* The library would concatenate the blocks of a matrix as small as these, and then have nothing to merge. */
static bool concatenates_blocks = true;

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap defines this name
bool __wrap_pca_is_path_enabled(pca_path path);
bool __wrap_pca_is_path_enabled(pca_path path)
{
    return concatenates_blocks || path != PCA_PATH_CONCATENATED_BLOCKS;
}
// NOLINTEND(bugprone-reserved-identifier)

/* The library processes these blocks as they are, unless `is_concatenated`. */
static test_source *create_source(const test_matrix *x, int32_t type, layout block_layout, block_spec spec,
                                  bool is_concatenated)
{
    concatenates_blocks = is_concatenated;
    return create_test_source(x, type, block_layout, spec);
}

/* From about 200 blocks to one, of sizes that vary down to 1. */
static test_source *sample_source(const test_matrix *x, const case_spec *spec, int32_t axis)
{
    rng prng = {spec->seed + (uint64_t)axis};
    const double extent = (double)(axis == PCA_ROW_BLOCKS ? x->rows : x->cols);
    const int64_t max_size = (int64_t)ceil(extent * random_magnitude(&prng, -2, 0.3));
    return create_source(x, spec->type, spec->layout, (block_spec){axis, 1, max_size}, random_bernoulli(&prng, 0.3));
}

/* Whether the rounding errors of a matrix that is formed in f64 are far below every value that the model reports. */
static bool is_well_conditioned(const test_case *test, const pca_model *model)
{
    const int64_t k = pca_model_n_components(model);
    const long double *std_devs = test->expected.std_devs;
    return !has_f32_bounds(test->spec.type) && test->spec.options.tolerance == 0 &&
           std_devs[min_int(k, test->expected.value_count - 1)] > 0.02L * std_devs[0];
}

static void assert_pass_count(const test_case *test, const pca_model *model, const test_source *source)
{
    const pca_backend backend = test->spec.options.backend;
    const bool is_rows = source->source.block_axis == PCA_ROW_BLOCKS;
    const bool is_along_longer_side = is_rows ? test->x.rows >= test->x.cols : test->x.cols >= test->x.rows;
    const bool needs_no_refinement = backend == PCA_BACKEND_SVD ||
                                     (backend == PCA_BACKEND_EIGEN && !has_f32_bounds(test->spec.type)) ||
                                     (backend == PCA_BACKEND_AUTO && is_well_conditioned(test, model));
    /* The second pass over wide data computes the components, of which constant data has none. */
    if (is_along_longer_side && needs_no_refinement)
        assert_equal(source->pass_count, is_rows || pca_model_total_variance(model) == 0 ? 1 : 2);
    assert_equal(source->read_count, source->pass_count * source->block_count);
}

static void assert_source_matches_fit(test_case *test, pca_backend backend, test_source *source)
{
    pca_model *expected = fit_test_case(test, backend), *model = fit_source(&test->spec.options, source);
    assert_accuracy(model, &test->expected, &test->spec.options, get_case_tolerance(test));
    assert_agreement(expected, model, &test->expected, get_case_tolerance(test));
    assert_pass_count(test, model, source);
    pca_model_free(expected);
    pca_model_free(model);
}

static void assert_case_sources_match_fit(test_case *test, pca_backend first_backend, pca_backend last_backend)
{
    FOR_EACH_AXIS (axis) {
        test_source *source = sample_source(&test->x, &test->spec, axis);
        for (pca_backend backend = first_backend; backend <= last_backend; backend++)
            assert_source_matches_fit(test, backend, source);
        free_test_source(source);
    }
}

static void assert_sources_match_fit(case_spec spec, pca_backend first_backend, pca_backend last_backend)
{
    test_case test = make_test_case(spec);
    assert_case_sources_match_fit(&test, first_backend, last_backend);
    free_test_case(&test);
}

static void source_matches_fit_under_every_backend(uint64_t seed)
{
    assert_sources_match_fit(sample_case_spec(seed), PCA_BACKEND_AUTO, PCA_BACKEND_KRYLOV);
}

static void source_matches_fit_in_mixed_units(uint64_t seed)
{
    assert_sources_match_fit(add_mixed_units(sample_case_spec(seed)), PCA_BACKEND_AUTO, PCA_BACKEND_KRYLOV);
}

static void half_precision_source_matches_fit(uint64_t seed)
{
    assert_sources_match_fit(convert_to_half(sample_case_spec(seed)), PCA_BACKEND_AUTO, PCA_BACKEND_KRYLOV);
}

static void medium_source_matches_fit(uint64_t seed)
{
    const case_spec spec = sample_medium_case_spec(seed);
    assert_sources_match_fit(spec, spec.options.backend, spec.options.backend);
}

static void source_matches_fit_with_given_centers_and_scales(uint64_t seed)
{
    test_case test = make_test_case(sample_case_spec(seed));
    double *values = add_given_values(&test, &(rng){seed + 1});
    assert_case_sources_match_fit(&test, PCA_BACKEND_AUTO, PCA_BACKEND_KRYLOV);
    free(values);
    free_test_case(&test);
}

/* Each column is a block. Alone, column 0 would underflow after division by its scale. */
static void range_of_given_values_is_checked_on_the_whole_matrix(void **)
{
    test_source *source = create_source(&MATRIX(3, 1e-200, 3, 4, -1e-200, -3, -4), PCA_F64, ROW_MAJOR,
                                        (block_spec){PCA_COLUMN_BLOCKS, 1, 1}, false);
    FOR_EACH_BACKEND (backend) {
        fit_options options = {.backend = backend, .count = 1, .given_count = 3};
        const double first_scales[] = {1e200, 1e105};
        for (int i = 0; i < 2; i++) {
            options.scales = VALUES(first_scales[i], 1, 1);
            pca_model *model = fit_source(&options, source);
            assert_values(pca_model_explained_variance(model), 1e-13, 50);
            assert_values(pca_model_components(model), 1e-14, 0, 0.6, 0.8);
            pca_model_free(model);
        }
        options.scales = VALUES(1e200, 1e305, 1e305);
        assert_error(try_source_fit(&options, source), PCA_ERR_NOT_FINITE, "scales|underflows");
        options.scales = nullptr;
        options.centers = VALUES(0, 0, DBL_MAX);
        assert_error(try_source_fit(&options, source), PCA_ERR_NOT_FINITE, "column 2|center");
        assert_equal(last_error.col, 2);
    }
    free_test_source(source);
}

static void source_transform_is_accurate_in_one_pass(uint64_t seed)
{
    test_case test = make_test_case(sample_case_spec(seed));
    pca_model *model = fit_test_case(&test, test.spec.options.backend);
    const tolerance_spec tolerance = get_case_tolerance(&test);
    const row_check check = {model, &test.expected, tolerance.relative + tolerance.absolute};
    test_matrix x = copy_weighted_rows(&test.x);
    x.rows = min_int(x.rows, 300);
    FOR_EACH_AXIS (axis) {
        test_source *source = sample_source(&x, &test.spec, axis);
        const bool is_f32 = seed % 2 == 0 && pca_model_total_variance(model) < 1e50;
        test_matrix scores =
            transform_source(model, source, is_f32 ? PCA_F32 : PCA_F64, (layout)(seed % DENSE_LAYOUT_COUNT));
        if (is_f32)
            assert_f32_scores(model, &x, test.spec.type, &scores);
        else
            assert_scores(&check, &x, &scores);
        assert_equal(source->read_count, source->block_count);
        free_matrix(&scores);
        free_test_source(source);
    }
    free_matrix(&x);
    pca_model_free(model);
    free_test_case(&test);
}

static void source_selects_the_rank_of_fit_by_mle(void **)
{
    test_matrix x = make_gaussian_matrix(400, 12, 1, 1);
    for (int64_t i = 0; i < x.rows * x.cols; i++) x.data[i] *= i % x.cols < 3 ? 10 : 0.1;
    FOR_EACH_AXIS (axis) {
        test_source *source = create_source(&x, PCA_F64, ROW_MAJOR, (block_spec){axis, 1, 7}, false);
        pca_model *model = fit_source(OPTIONS(.mle = true), source);
        assert_equal(pca_model_n_components(model), 3);
        pca_model_free(model);
        free_test_source(source);
    }
    free_matrix(&x);
}

/* Equal terms round the same way, so their sum in one accumulator would exceed the bound. */
static void rounding_error_does_not_grow_with_the_block_count(void **)
{
    constexpr int64_t COPY_COUNT = 20000;
    const test_matrix pattern = MATRIX(2, 0.6, 0.8, -0.6, -0.8, 0.4, -0.3, -0.4, 0.3);
    test_matrix x = repeat_matrix(&pattern, COPY_COUNT, 0);
    test_source *source = create_source(&x, PCA_F64, ROW_MAJOR, (block_spec){PCA_ROW_BLOCKS, 4, 4}, false);
    FOR_EACH_BACKEND (backend) {
        pca_model *model = fit_source(OPTIONS(.backend = backend, .has_ddof = true), source);
        assert_values(pca_model_explained_variance(model), get_absolute_tolerance(PCA_F64) / 2, 0.5, 0.125);
        pca_model_free(model);
    }
    free_test_source(source);
    free_matrix(&x);
}

/* Fits `spec` from 8 blocks, checks the accuracy, and returns the number of passes. */
static int64_t count_passes(case_spec spec, int32_t axis, pca_backend expected_backend)
{
    test_case test = make_test_case(spec);
    describe_case(&test.spec);
    const int64_t size = (axis == PCA_ROW_BLOCKS ? spec.rows : spec.cols) / 8;
    test_source *source = create_source(&test.x, spec.type, spec.layout, (block_spec){axis, size, size}, true);
    pca_model *model = fit_source(&test.spec.options, source);
    assert_accuracy(model, &test.expected, &test.spec.options, get_case_tolerance(&test));
    assert_equal(pca_model_backend(model), expected_backend);
    const int64_t pass_count = source->pass_count;
    pca_model_free(model);
    free_test_source(source);
    free_test_case(&test);
    return pass_count;
}

/* For data in memory, the planner would select Lanczos or 16-bit arithmetic on these. */
static void auto_reads_tall_data_once_and_wide_data_twice(void **)
{
    for (int32_t type = PCA_F64; type <= PCA_I8; type++) {
        case_spec spec = {.rows = 1200, .cols = 320, .type = type, .distribution = FACTORS, .options.count = 2};
        assert_equal(count_passes(spec, PCA_ROW_BLOCKS, PCA_BACKEND_EIGEN), 1);
        spec.rows = 320;
        spec.cols = 1200;
        assert_equal(count_passes(spec, PCA_COLUMN_BLOCKS, PCA_BACKEND_EIGEN), 2);
    }
}

/* The matrix has 7.7 MB. */
static void fits_within_a_memory_limit_below_the_matrix_size(void **)
{
    for (int i = 0; i < 3; i++) {
        const case_spec spec = {.rows = i == 1 ? 160 : 6000,
                                .cols = i == 1 ? 6000 : 160,
                                .type = PCA_F64,
                                .distribution = FACTORS,
                                .layout = i == 2 ? CSC_32 : ROW_MAJOR,
                                .options = {.count = 2, .threads = 1, .memory_limit = 7 << 20}};
        test_case test = make_test_case(spec);
        FOR_EACH_AXIS (axis) {
            test_source *source = create_source(&test.x, PCA_F64, spec.layout, (block_spec){axis, 1, 20}, true);
            FOR_EACH_BACKEND (backend) {
                test.spec.options.backend = backend;
                describe_case(&test.spec);
                pca_model *model = fit_source(&test.spec.options, source);
                assert_accuracy(model, &test.expected, &test.spec.options, get_case_tolerance(&test));
                pca_model_free(model);
            }
            assert_error(try_source_fit(OPTIONS(.memory_limit = 10000), source), PCA_ERR_TOO_LARGE, "memory limit");
            assert_equal(source->read_count, 1);
            free_test_source(source);
        }
        free_test_case(&test);
    }
}

typedef struct progress_log {
    const test_source *source;
    double last_fraction, cancel_fraction;
    int64_t call_count, last_read_count;
} progress_log;

static int record_progress(double fraction, void *user)
{
    progress_log *log = user;
    assert_that(fraction >= log->last_fraction && fraction <= 1);
    log->last_fraction = fraction;
    log->last_read_count = log->source->read_count;
    log->call_count++;
    return fraction >= log->cancel_fraction;
}

static void reports_progress_and_stops_reading_when_cancelled(void **)
{
    test_matrix x = make_gaussian_matrix(4000, 100, 0.9, 1);
    FOR_EACH_AXIS (axis) {
        test_source *source = create_source(&x, PCA_F64, ROW_MAJOR, (block_spec){axis, 1, 3}, true);
        FOR_EACH_BACKEND (backend) {
            progress_log log = {source, .cancel_fraction = 2};
            const fit_options *options =
                OPTIONS(.backend = backend, .count = 3, .progress = record_progress, .progress_user = &log);
            pca_model_free(fit_source(options, source));
            assert_that(log.last_fraction == 1 && log.call_count > 20);
            log = (progress_log){source, .cancel_fraction = 0.02};
            assert_error(try_source_fit(options, source), PCA_ERR_CANCELLED, "cancelled");
            assert_equal(source->read_count, log.last_read_count);
            assert_that(source->read_count < source->block_count);
        }
        free_test_source(source);
    }
    free_matrix(&x);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        seeded_test(source_matches_fit_under_every_backend, 150),
        seeded_test(source_matches_fit_in_mixed_units, 60),
        seeded_test(half_precision_source_matches_fit, 40),
        seeded_test(medium_source_matches_fit, 4),
        seeded_test(source_matches_fit_with_given_centers_and_scales, 60),
        cmocka_unit_test(range_of_given_values_is_checked_on_the_whole_matrix),
        seeded_test(source_transform_is_accurate_in_one_pass, 150),
        cmocka_unit_test(source_selects_the_rank_of_fit_by_mle),
        cmocka_unit_test(rounding_error_does_not_grow_with_the_block_count),
        cmocka_unit_test(auto_reads_tall_data_once_and_wide_data_twice),
        cmocka_unit_test(fits_within_a_memory_limit_below_the_matrix_size),
        cmocka_unit_test(reports_progress_and_stops_reading_when_cancelled),
    };
    return RUN_SUITE(tests);
}
