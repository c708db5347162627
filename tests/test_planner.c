/* test_planner.c: pca_estimate_cost(), automatic backend selection, and the memory limit. */
#include "property_test.h"

typedef struct cost_estimate {
    pca_backend backend;
    double flops;
    int64_t bytes;
} cost_estimate;

static pca_status try_estimate(const fit_options *options, const pca_input *x, cost_estimate *cost)
{
    pca_options *options_handle = make_options(options);
    const pca_status status =
        pca_estimate_cost(options_handle, x, &cost->backend, &cost->flops, &cost->bytes, &last_error);
    pca_options_free(options_handle);
    return status;
}

static cost_estimate estimate_cost(const fit_options *options, const pca_input *x)
{
    cost_estimate cost = {};
    assert_ok(try_estimate(options, x, &cost));
    assert_that(cost.backend > PCA_BACKEND_AUTO && cost.backend <= PCA_BACKEND_KRYLOV && cost.flops > 0);
    if (options->backend != PCA_BACKEND_AUTO) assert_equal(cost.backend, options->backend);
    return cost;
}

/* The view has a shape but no data. `threads` and `memory_limit` are fixed so that all machines give one result. */
static cost_estimate estimate_shape(pca_backend backend, int64_t rows, int64_t cols, int64_t count)
{
    set_context("%s, %lld x %lld, k %lld", pca_backend_name(backend), (long long)rows, (long long)cols,
                (long long)count);
    const pca_input x = pca_input_row_major(nullptr, PCA_F64, rows, cols);
    return estimate_cost(OPTIONS(.backend = backend, .count = count, .threads = 2, .memory_limit = INT64_C(1) << 40),
                         &x);
}

static void auto_selects_backend_by_shape(void **)
{
    assert_equal(estimate_shape(PCA_BACKEND_AUTO, 1000000, 50, 50).backend, PCA_BACKEND_EIGEN);
    assert_equal(estimate_shape(PCA_BACKEND_AUTO, 50, 1000000, 40).backend, PCA_BACKEND_EIGEN);
    assert_equal(estimate_shape(PCA_BACKEND_AUTO, 40000, 20000, 2).backend, PCA_BACKEND_KRYLOV);
    const pca_input sparse = pca_input_csr(nullptr, PCA_F32, 1000000, 30000, nullptr, nullptr, PCA_I32, 200000000);
    const cost_estimate cost =
        estimate_cost(OPTIONS(.count = 50, .threads = 2, .memory_limit = INT64_C(1) << 40), &sparse);
    assert_equal(cost.backend, PCA_BACKEND_KRYLOV);
    assert_that(cost.bytes < INT64_C(1000000) * 30000 / 8);
    assert_equal(pca_estimate_cost(nullptr, &(pca_input){.rows = 9, .cols = 1, .type = PCA_U8, .row_stride = 1},
                                   nullptr, nullptr, nullptr, nullptr),
                 PCA_OK);
}

static void flops_match_backend_complexity(void **)
{
    const double n = 1e7, d = 200;
    const double eigen_flops = estimate_shape(PCA_BACKEND_EIGEN, 10000000, 200, 200).flops;
    assert_near(eigen_flops / (n * d * d), 1.25, 0.75);
    assert_near(estimate_shape(PCA_BACKEND_SVD, 10000000, 200, 200).flops / (n * d * d), 2.25, 0.75);
    assert_near(estimate_shape(PCA_BACKEND_EIGEN, 20000000, 200, 200).flops / eigen_flops, 2, 0.1);
    assert_near(estimate_shape(PCA_BACKEND_EIGEN, 10000000, 400, 400).flops / eigen_flops, 4, 0.4);
    assert_near(estimate_shape(PCA_BACKEND_KRYLOV, 2000000, 20000, 5).flops /
                    estimate_shape(PCA_BACKEND_KRYLOV, 1000000, 20000, 5).flops,
                2, 0.3);
}

/* The bound, excluding the model: 16 MiB, 2 MiB per thread, and 8 min(n, d)^2 f64 elements, or 10 (k + 16)(n + d) under
 * KRYLOV. */
static void bytes_are_between_model_size_and_memory_bound(void **)
{
    static const struct {
        int64_t n, d, k;
    } shapes[] = {{.n = 150, .d = 4, .k = 2},       {.n = 2000000, .d = 16, .k = 4}, {.n = 60000, .d = 784, .k = 50},
                  {.n = 50000, .d = 200, .k = 200}, {.n = 500, .d = 50000, .k = 20}, {.n = 10000, .d = 4000, .k = 20},
                  {.n = 3, .d = 70000, .k = 1}};
    for (int64_t s = 0; s < COUNT(shapes); s++) {
        const int64_t n = shapes[s].n, d = shapes[s].d, k = shapes[s].k, order = min_int(n, d);
        FOR_EACH_BACKEND (backend) {
            const cost_estimate cost = estimate_shape(backend, n, d, k);
            const int64_t element_count =
                cost.backend == PCA_BACKEND_KRYLOV ? 10 * (k + 16) * (n + d) : 8 * order * order;
            assert_that(cost.bytes >= 8 * (k + 2) * d);
            assert_that(cost.bytes <= 8 * ((k + 4) * d + element_count) + (20 << 20));
        }
    }
}

static void rejects_oversized_fit_before_reading_data(void **)
{
    const double element = 1;
    const pca_input over_limit = pca_input_row_major(&element, PCA_F64, 20000, 20000);
    const pca_input over_default_limit = pca_input_row_major(&element, PCA_F64, 3000000, 3000000);
    cost_estimate cost;
    FOR_EACH_BACKEND (backend) {
        set_context("%s", pca_backend_name(backend));
        const fit_options options = {.backend = backend, .memory_limit = 1 << 20};
        assert_error(try_fit(&options, &over_limit), PCA_ERR_TOO_LARGE, "limit");
        assert_error(try_estimate(&options, &over_limit, &cost), PCA_ERR_TOO_LARGE, "limit");
        assert_error(try_fit(OPTIONS(.backend = backend), &over_default_limit), PCA_ERR_TOO_LARGE, "");
    }
    const pca_input over_lapack_limit = pca_input_row_major(&element, PCA_F64, 40000, 40000);
    for (pca_backend backend = PCA_BACKEND_EIGEN; backend <= PCA_BACKEND_SVD; backend++)
        assert_error(try_fit(OPTIONS(.backend = backend, .memory_limit = INT64_MAX), &over_lapack_limit),
                     PCA_ERR_TOO_LARGE, "LAPACK");
}

static void auto_selects_backend_within_memory_limit(void **)
{
    const pca_input x = pca_input_row_major(nullptr, PCA_F64, 100000, 3000);
    fit_options options = {.backend = PCA_BACKEND_KRYLOV, .count = 100, .threads = 1};
    options.memory_limit = estimate_cost(&options, &x).bytes;
    options.backend = PCA_BACKEND_AUTO;
    assert_that(estimate_cost(&options, &x).bytes <= options.memory_limit);
}

/* The estimate bounds the memory of a fit that neither retries nor increases k. */
static void check_fit_within_estimate(uint64_t seed)
{
    case_spec spec = sample_case_spec(seed);
    spec.distribution = NOISE;
    spec.options.fraction = 0;
    if (spec.options.backend == PCA_BACKEND_AUTO) spec.options.backend = PCA_BACKEND_SVD;
    test_case test = make_test_case(spec);
    const cost_estimate cost = estimate_cost(&test.spec.options, &test.matrix.view);
    test.spec.options.memory_limit = cost.bytes;
    pca_model_free(fit_test_case(&test, spec.options.backend));
    test.spec.options.memory_limit = 8;
    assert_error(try_fit(&test.spec.options, &test.matrix.view), PCA_ERR_TOO_LARGE, "limit");
    free_test_case(&test);
}

static void fit_succeeds_within_estimated_bytes(void **)
{
    for_each_seed(check_fit_within_estimate, 150);
}

/* `memory_limit` may exclude the only accurate solver. AUTO must then fail rather than return an inaccurate model. */
static void check_accuracy_under_limit(uint64_t seed)
{
    rng generator = {seed};
    case_spec spec = sample_case_spec(seed);
    spec.options.backend = PCA_BACKEND_AUTO;
    test_case test = make_test_case(spec);
    const double estimated_bytes = (double)estimate_cost(&test.spec.options, &test.matrix.view).bytes;
    test.spec.options.memory_limit = (int64_t)(estimated_bytes * random_magnitude(&generator, -0.2, 0.3));
    if (try_fit(&test.spec.options, &test.matrix.view) == PCA_OK)
        pca_model_free(fit_test_case(&test, PCA_BACKEND_AUTO));
    else
        assert_error(try_fit(&test.spec.options, &test.matrix.view), PCA_ERR_TOO_LARGE, "limit");
    free_test_case(&test);
}

static void memory_limit_does_not_reduce_accuracy(void **)
{
    for_each_seed(check_accuracy_under_limit, 150);
}

static void rejects_stream_over_memory_limit(void **)
{
    FOR_EACH_BACKEND (backend) {
        pca_options *options = make_options(OPTIONS(.backend = backend, .memory_limit = 1 << 20));
        pca_stream *stream = STALE_HANDLE;
        assert_error(pca_stream_new(options, 256, &stream, &last_error), PCA_ERR_TOO_LARGE, "limit");
        assert_that(stream == nullptr);
        assert_error(pca_stream_new(nullptr, INT64_MAX, &stream, &last_error), PCA_ERR_TOO_LARGE, "");
        pca_options_free(options);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(auto_selects_backend_by_shape),
        cmocka_unit_test(flops_match_backend_complexity),
        cmocka_unit_test(bytes_are_between_model_size_and_memory_bound),
        cmocka_unit_test(rejects_oversized_fit_before_reading_data),
        cmocka_unit_test(auto_selects_backend_within_memory_limit),
        cmocka_unit_test(rejects_stream_over_memory_limit),
        property_test(fit_succeeds_within_estimated_bytes),
        property_test(memory_limit_does_not_reduce_accuracy),
    };
    return RUN_SUITE(tests);
}
