/* test_mle.c: selection of the component count by Minka's evidence. */
#include "property_test.h"

#include <math.h>

/* The logarithm of equation 30 in Minka, "Automatic choice of dimensionality for PCA" (2000), term by term. */
static long double compute_log_evidence(const reference *expected, int64_t k)
{
    const int64_t d = expected->d;
    const long double n = expected->weight_sum, *sigma = expected->std_devs;
    const long double parameter_count = (long double)(k * (2 * d - k - 1)) / 2;
    long double noise = 0, sum = 0;
    for (int64_t j = k; j < d; j++) noise += sigma[j] * sigma[j] / (d - k);
    for (int64_t i = 0; i < k; i++) {
        const long double lambda_i = sigma[i] * sigma[i], half_dimension = (long double)(d - i) / 2;
        sum += lgammal(half_dimension) - half_dimension * logl(M_PI) - logl(2) - n / 2 * logl(lambda_i);
        for (int64_t j = i + 1; j < d; j++) {
            const long double lambda_j = sigma[j] * sigma[j];
            sum -= logl(n * (lambda_i - lambda_j) * (1 / (j < k ? lambda_j : noise) - 1 / lambda_i)) / 2;
        }
    }
    return sum - n * (d - k) / 2 * logl(noise) + (parameter_count + k) / 2 * logl(2 * M_PI) - k * logl(n) / 2;
}

/* NOISE and FACTORS have no repeated or zero eigenvalues, so the formula applies unmodified. */
static void selected_rank_maximizes_evidence(uint64_t seed)
{
    rng prng = {seed};
    case_spec spec = sample_case_spec(seed);
    const int64_t d = random_between(&prng, 2, 30), n = 3 * d + random_between(&prng, 10, 300);
    test_case test = make_test_case((case_spec){
        .seed = seed,
        .rows = n,
        .cols = d,
        .type = PCA_F64,
        .distribution = seed % 4 == 0 ? NOISE : FACTORS,
        .layout = spec.layout,
        .weights = seed % 3 == 0 ? INTEGER_WEIGHTS : UNWEIGHTED,
        .decades = spec.decades,
        .options = {.mle = true, .scale = spec.options.scale},
    });
    pca_model *model = fit_test_case(&test, spec.options.backend);
    const int64_t selected_k = pca_model_n_components(model);
    assert_that(selected_k < d);
    const long double max_evidence = compute_log_evidence(&test.expected, selected_k);
    for (int64_t k = 1; k < d; k++)
        if (compute_log_evidence(&test.expected, k) > max_evidence + 1e-4)
            FAIL("k = %lld has more evidence than %lld", (long long)k, (long long)selected_k);
    pca_model_free(model);
    free_test_case(&test);
}

/* `rank` distinct singular values descending from 10; all others equal `noise_level`. */
static void assert_finds_rank(int64_t rank, double noise_level)
{
    constexpr int64_t ROWS = 500;
    constexpr int64_t COLS = 40;
    rng prng = {(uint64_t)rank};
    double singular_values[COLS];
    for (int64_t i = 0; i < COLS; i++) singular_values[i] = i < rank ? 10 - 0.1 * (double)i : noise_level;
    test_matrix x = make_zero_matrix(ROWS, COLS);
    fill_spectrum(&x, singular_values, &prng);
    FOR_EACH_BACKEND (backend) {
        set_context("rank %lld, noise level %g, %s", (long long)rank, noise_level, pca_backend_name(backend));
        const fit_options options = {.backend = backend, .mle = true};
        pca_stream *stream = stream_matrix(&options, &x, 77);
        pca_model *models[3] = {fit_matrix(&options, &x), fit_typed(&options, &x, PCA_F64, CSC_32),
                                fit_stream(stream, NULL)};
        for (int64_t m = 0; m < 3; m++) {
            assert_equal(pca_model_n_components(models[m]), rank);
            pca_model_free(models[m]);
        }
        pca_stream_free(stream);
    }
    free_matrix(&x);
}

static void finds_known_rank(void **)
{
    static const int64_t ranks[] = {1, 7, 39};
    for (int64_t r = 0; r < COUNT(ranks); r++) {
        assert_finds_rank(ranks[r], 0);
        assert_finds_rank(ranks[r], 1);
    }
}

static void selects_one_component_for_one_column(void **)
{
    pca_model *model = fit_matrix(OPTIONS(.mle = true), &MATRIX(1, 1, 2, 4));
    assert_equal(pca_model_n_components(model), 1);
    pca_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_known_rank),
        cmocka_unit_test(selects_one_component_for_one_column),
        seeded_test(selected_rank_maximizes_evidence, 150),
    };
    return RUN_SUITE(tests);
}
