/* test_paths.c: each call case takes the code paths that it lists, and each fast path agrees with the general path. */
#include "property_test.h"
#include "trace.h"

#include <math.h>
#include <stdlib.h>

#define ADD_PATH(name) | PATH(name)
static constexpr path_set FAST_PATHS = 0 PCA_FAST_PATHS(ADD_PATH);

/* An invocation with its own fixture, so that it uses no packed components cached by another. */
typedef struct traced_call {
    call_fixture *fixture;
    call_invocation invocation;
    path_set paths;
} traced_call;

static traced_call run_traced(const api_call_case *call_case, path_set disabled_paths)
{
    start_trace(0);
    traced_call result = {.fixture = allocate(1, sizeof(call_fixture))};
    *result.fixture = create_fixture(call_case, NULL);
    result.invocation = prepare_invocation(result.fixture);
    start_trace(disabled_paths);
    run_invocation(&result.invocation);
    result.paths = get_traced_paths();
    start_trace(0);
    assert_equal(result.invocation.status, PCA_OK);
    return result;
}

static void free_traced_call(traced_call *result)
{
    free_invocation(&result->invocation);
    free_fixture(result->fixture);
    free(result->fixture);
}

static void assert_models_agree(const pca_model *fast, const pca_model *general, const call_fixture *fixture)
{
    const case_spec *spec = &fixture->call_case.spec;
    reference expected = compute_lapack_reference(&fixture->x, &spec->options);
    assert_agreement(fast, general, &expected, get_tolerance(&spec->options, spec->type, false));
    free_reference(&expected);
}

/* The output of a transform has the element type of the input; that of any other call is f64. */
static void assert_outputs_agree(const call_invocation *fast, const call_invocation *general)
{
    const api_call_case *call_case = &fast->fixture->call_case;
    const int32_t type = call_case->call <= INVERSE_TRANSFORM ? call_case->spec.type : PCA_F64;
    const element_traits *traits = get_element_traits(type);
    double max_magnitude = 0, max_difference = 0;
    for (int64_t i = 0; i < (int64_t)(fast->output.size / traits->size); i++) {
        const double a = read_element(fast->output.data, type, i), b = read_element(general->output.data, type, i);
        assert_that(isfinite(a) && isfinite(b));
        max_magnitude = fmax(max_magnitude, fabs(b));
        max_difference = fmax(max_difference, fabs(a - b));
    }
    assert_that(max_magnitude > 0);
    assert_near(max_difference, 0, (is_half(type) ? traits->epsilon : type == PCA_F32 ? 1e-5 : 1e-12) * max_magnitude);
}

static void assert_results_agree(const call_invocation *fast, const call_invocation *general)
{
    const api_call call = fast->fixture->call_case.call;
    if (is_fit_call(call)) {
        assert_accurate_result(fast);
        assert_accurate_result(general);
        if (fast->fixture->call_case.missing_fraction == 0)
            assert_models_agree(fast->new_model, general->new_model, fast->fixture);
    } else if (call == STREAM_ADD || call == STREAM_MERGE) {
        pca_model *fast_model = fit_stream(fast->stream, NULL), *general_model = fit_stream(general->stream, NULL);
        assert_all_near(pca_model_explained_variance(fast_model), pca_model_explained_variance(general_model),
                        pca_model_n_components(fast_model), 1e-12 * pca_model_total_variance(fast_model));
        pca_model_free(general_model);
        pca_model_free(fast_model);
    } else {
        assert_outputs_agree(fast, general);
    }
}

static void check_call_case(uint64_t index)
{
    const api_call_case *call_case = &CALL_CASES[index];
    traced_call fast = run_traced(call_case, 0);
    if (are_paths_predictable()) assert_paths_taken(fast.paths, call_case->paths);
    assert_equal(!!(fast.paths & PATH(DGESDD)),
                 is_fit_call(call_case->call) && call_case->spec.options.backend == PCA_BACKEND_SVD);
    for (int path = 0; path < PCA_PATH_COUNT; path++) {
        if (!((call_case->paths & fast.paths & FAST_PATHS) >> path & 1)) continue;
        traced_call general = run_traced(call_case, (path_set)1 << path);
        set_context("%s, without %s", call_case->name, get_path_name((pca_path)path));
        assert_that(!(general.paths >> path & 1));
        assert_results_agree(&fast.invocation, &general.invocation);
        free_traced_call(&general);
    }
    free_traced_call(&fast);
}

static void each_case_takes_its_paths_and_matches_the_general_path(void **)
{
    int failure_count = 0;
    for (int64_t i = 0; i < get_call_case_count(); i++) failure_count += !run_check(check_call_case, (uint64_t)i);
    assert_equal(failure_count, 0);
}

/* Only a failed allocation leads to a smaller plan. */
static void every_path_has_a_call_case(void **)
{
    if (!are_paths_predictable()) skip();
    path_set listed_paths = PATH(SMALLER_PLAN);
    for (int64_t i = 0; i < get_call_case_count(); i++) listed_paths |= CALL_CASES[i].paths;
    assert_paths_taken(listed_paths, PATH(COUNT) - 1);
}

/* dgesdd starts the BLAS's threads whatever the thread option says, and cannot be cancelled. */
static void check_dgesdd_is_not_called(uint64_t seed)
{
    case_spec spec = seed % 2 ? add_mixed_units(sample_case_spec(seed)) : sample_case_spec(seed);
    spec.options.backend = PCA_BACKEND_AUTO;
    test_matrix x = generate_matrix(&spec);
    typed_matrix matrix = make_typed_matrix(&x, spec.type, spec.layout);
    start_trace(0);
    pca_model_free(fit_view(&spec.options, &matrix.view));
    if (x.cols <= 140) {
        pca_stream *stream = stream_matrix(&spec.options, &x, 100);
        pca_model_free(fit_stream(stream, NULL));
        pca_stream_free(stream);
    }
    assert_that(!(get_traced_paths() & PATH(DGESDD)));
    free_typed_matrix(&matrix);
    free_matrix(&x);
}

static void default_fits_and_streams_do_not_call_dgesdd(void **)
{
    for_each_seed(check_dgesdd_is_not_called, 300);
}

static void ill_conditioned_fit_does_not_call_dgesdd(void **)
{
    test_matrix x = make_gaussian_matrix(600, 500, pow(1e-7, 1.0 / 499), 21);
    start_trace(0);
    pca_model *model = fit_matrix(DEFAULT_OPTIONS, &x);
    assert_that(!(get_traced_paths() & PATH(DGESDD)));
    reference expected = compute_lapack_reference(&x, DEFAULT_OPTIONS);
    assert_accuracy(model, &expected, DEFAULT_OPTIONS, get_tolerance(DEFAULT_OPTIONS, PCA_F64, false));
    free_reference(&expected);
    pca_model_free(model);
    free_matrix(&x);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_case_takes_its_paths_and_matches_the_general_path),
        cmocka_unit_test(every_path_has_a_call_case),
        property_test(default_fits_and_streams_do_not_call_dgesdd),
        cmocka_unit_test(ill_conditioned_fit_does_not_call_dgesdd),
    };
    return RUN_SUITE(tests);
}
