/* test_large.c: inputs large enough for threads, Lanczos and reduced precision, including ill-conditioned ones. */
#include "assert_transform.h"
#include "property_test.h"

constexpr int64_t SAMPLED_ROWS = 24;
constexpr int64_t MAX_LIGHT_ELEMENT_COUNT = 8000000;

/* Transforms the whole matrix, so that threads are used, and checks SAMPLED_ROWS evenly spaced rows. */
static void assert_sampled_scores(const test_case *test, const pca_model *model)
{
    const tolerance_spec tolerance = get_case_tolerance(test);
    const row_check check = {
        .model = model, .reference = &test->expected, .tolerance = tolerance.relative + tolerance.absolute};
    test_matrix scores = run_transform(pca_transform, model, &test->matrix.view, PCA_F64, ROW_MAJOR);
    for (int64_t sample = 0; sample < SAMPLED_ROWS; sample++) {
        const int64_t row = sample * (scores.rows - 1) / (SAMPLED_ROWS - 1);
        const test_matrix x_row = slice_rows(&test->x, row, 1), score_row = slice_rows(&scores, row, 1);
        assert_scores(&check, &x_row, &score_row);
    }
    free_matrix(&scores);
}

/* Fits twice with AUTO, to check repeatability, then with the backend of `spec`. */
static void check_case(case_spec spec)
{
    if (is_light_run() && spec.rows * spec.cols > MAX_LIGHT_ELEMENT_COUNT) return;
    test_case test = make_test_case(spec);
    pca_model *auto_model = fit_test_case(&test, PCA_BACKEND_AUTO);
    pca_model *repeated_model = fit_view(&test.spec.options, &test.matrix.view);
    assert_identical_models(auto_model, repeated_model);
    if (spec.weights == UNWEIGHTED) assert_sampled_scores(&test, auto_model);
    if (spec.options.backend != PCA_BACKEND_AUTO) {
        pca_model *backend_model = fit_test_case(&test, spec.options.backend);
        assert_agreement(auto_model, backend_model, &test.expected, get_case_tolerance(&test));
        pca_model_free(backend_model);
    }
    pca_model_free(auto_model);
    pca_model_free(repeated_model);
    free_test_case(&test);
}

enum { EIGEN = PCA_BACKEND_EIGEN, SVD = PCA_BACKEND_SVD, KRYLOV = PCA_BACKEND_KRYLOV };

#define DATA(n, d, element_type, data_distribution)                                                                    \
    .rows = (n), .cols = (d), .type = PCA_##element_type, .distribution = (data_distribution)

static const case_spec LISTED_SPECS[] = {
    /* Well-conditioned data, on which the reduced-precision result is accepted. */
    {DATA(12000, 700, F64, FACTORS), .offset = 1, .options = {.backend = EIGEN, .count = 12}},
    {DATA(12000, 700, F32, FACTORS), .offset = 1, .options = {.backend = EIGEN, .count = 20}},
    {DATA(6000, 400, F32, FACTORS), .options = {.backend = KRYLOV, .count = 60}},
    {DATA(6000, 300, U8, FACTORS), .layout = COL_MAJOR, .options = {.backend = SVD, .count = 30, .threads = 3}},
    {DATA(6001, 301, F64, FACTORS), .offset = 1e14, .weights = INTEGER_WEIGHTS, .options = {.count = 1, .threads = 64}},
    {DATA(200000, 9, F32, NOISE), .offset = 1e4, .order = DRIFTING, .options = {.backend = SVD}},

    /* Enough columns for int16 arithmetic to be tried, with correlated quantization errors. */
    {DATA(12000, 700, F32, ONE_HOT), .options = {.backend = EIGEN, .count = 12, .scale = true}},
    {DATA(12000, 700, F32, BINARY), .order = SORTED, .options = {.backend = EIGEN, .count = 8}},
    {DATA(12000, 700, F32, COLLINEAR), .options = {.backend = EIGEN, .count = 8}},
    {DATA(12000, 700, F64, BINARY), .column_decades = 60, .options = {.backend = EIGEN, .count = 12, .scale = true}},
    {DATA(12000, 700, F64, ONE_HOT), .options = {.backend = EIGEN, .count = 7, .scale = true}},
    {DATA(16000, 500, F64, NOISE), .options = {.count = 3}},
    {DATA(500, 16000, I8, FACTORS), .options = {.count = 4, .scale = true}},
    {DATA(8000, 400, F32, FACTORS), .options = {.fraction = 0.9}},
    {DATA(8000, 400, F32, BINARY), .options = {.fraction = 0.5}},

    /* Spectra and column scales that f32 cannot resolve. */
    {DATA(6000, 300, F32, ONE_HOT), .options = {.backend = KRYLOV, .count = 30}},
    {DATA(6000, 300, F32, COLLINEAR), .options = {.backend = EIGEN, .count = 60}},
    {DATA(6000, 300, F32, HEAVY_TAILED), .options = {.backend = EIGEN, .count = 40}},
    {DATA(6000, 300, F32, DOMINATED), .order = SORTED, .options = {.backend = KRYLOV, .count = 20}},
    {DATA(6000, 300, F32, FACTORS), .column_decades = 12, .order = OUTLIER_FIRST, .options = {.count = 40}},
    {DATA(6000, 300, F64, COLLINEAR), .order = DRIFTING, .options = {.backend = EIGEN, .count = 45}},
    {DATA(6000, 300, F64, CLUSTERED), .decades = 150, .options = {.backend = KRYLOV, .count = 12}},
    {DATA(6000, 300, F64, DOMINATED), .decades = -150, .options = {.backend = EIGEN, .count = 10}},
    {DATA(6000, 300, U8, FEW_ROWS), .options = {.backend = EIGEN, .count = 10}},

    /* All components, with trailing eigenvalues below the rounding error of the scatter matrix. */
    {DATA(6000, 300, F64, ONE_HOT), .options = {.backend = SVD}},
    {DATA(6000, 300, F64, GRADED), .options = {.backend = EIGEN, .whiten = true}},

    /* So few components that Lanczos uses a small block width. */
    {DATA(3001, 330, F32, BINARY), .layout = COL_MAJOR, .options = {.backend = KRYLOV, .count = 1, .tolerance = 2e-5}},
    {DATA(3001, 330, F32, ONE_HOT), .layout = DOUBLY_STRIDED,
     .options = {.backend = KRYLOV, .count = 3, .scale = true}},
    {DATA(1500, 301, F64, CLUSTERED), .offset = 1e12, .weights = REAL_WEIGHTS,
     .options = {.backend = KRYLOV, .count = 3}},
    {DATA(270, 4003, F32, FACTORS), .offset = 1e3, .options = {.backend = KRYLOV, .count = 2, .threads = 5}},

    {DATA(200, 8000, F64, FACTORS), .offset = 1e9, .options = {.backend = KRYLOV, .count = 20}},
    {DATA(200, 8000, F32, GRADED), .layout = COL_MAJOR, .options = {.backend = SVD, .count = 40}},
    {DATA(20000, 300, F32, COUNTS), .layout = CSR_32, .density = 0.2, .options = {.backend = KRYLOV, .count = 20}},
    {DATA(6000, 500, F64, NOISE), .layout = CSC_NON_CANONICAL, .density = 0.05, .has_large_mean_column = true,
     .options = {.backend = KRYLOV, .count = 8}},

    /* Half precision, whose few distinct values have correlated quantization errors. */
    {DATA(12000, 700, F16, FACTORS), .offset = 1, .options = {.backend = EIGEN, .count = 20}},
    {DATA(12000, 700, BF16, FACTORS), .offset = 10, .layout = COL_MAJOR, .options = {.backend = KRYLOV, .count = 12}},
};
static_assert((uint64_t)COUNT(LISTED_SPECS) < MIN_REDUCIBLE_SEED_COUNT, "a light run would omit the last specs");

static void listed_inputs(uint64_t seed)
{
    case_spec spec = LISTED_SPECS[seed % (uint64_t)COUNT(LISTED_SPECS)];
    spec.seed = seed;
    check_case(spec);
}

static void fits_random_medium_inputs(uint64_t seed)
{
    case_spec spec = sample_medium_case_spec(seed);
    if (spec.options.backend == PCA_BACKEND_AUTO) spec.options.backend = PCA_BACKEND_KRYLOV;
    check_case(spec);
}

static void fits_medium_inputs_in_mixed_units(uint64_t seed)
{
    check_case(add_mixed_units(sample_medium_case_spec(seed)));
}

static void fits_random_large_inputs(uint64_t seed)
{
    check_case(sample_large_case_spec(seed));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        seeded_test(listed_inputs, (uint64_t)COUNT(LISTED_SPECS)),
        seeded_test(fits_random_medium_inputs, 50),
        seeded_test(fits_medium_inputs_in_mixed_units, 25),
        seeded_test(fits_random_large_inputs, 3),
    };
    return RUN_SUITE(tests);
}
