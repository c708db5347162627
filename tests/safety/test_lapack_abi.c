/* test_lapack_abi.c: a LAPACK with 64-bit integers (ILP64) is detected, and none of its solvers is called. */
#include "api_wrappers.h"
#include "fault_injection.h"
#include "fixture.h"

static bool is_ilp64;
static int64_t ilp64_call_count;

WRAP(void, ilaver_, (void *major, void *minor, void *patch))
{
    if (!is_ilp64) {
        real_ilaver_(major, minor, patch);
        return;
    }
    memcpy(major, &(int64_t){3}, sizeof(int64_t));
    memcpy(minor, &(int64_t){12}, sizeof(int64_t));
    memcpy(patch, &(int64_t){1}, sizeof(int64_t));
}

/* Counts the calls that would pass 32-bit integers to the ILP64 library. Each size_t is a hidden string length. */
#define DEFINE_COUNTING_MOCK(name, parameters, arguments)                                                              \
    WRAP(void, name, parameters)                                                                                       \
    {                                                                                                                  \
        ilp64_call_count += is_ilp64;                                                                                  \
        real_##name arguments;                                                                                         \
    }

typedef void *ref;

DEFINE_COUNTING_MOCK(dsyevd_,
                     (ref jobz, ref uplo, ref n, ref a, ref lda, ref w, ref work, ref lwork, ref iwork, ref liwork,
                      ref info, size_t length1, size_t length2),
                     (jobz, uplo, n, a, lda, w, work, lwork, iwork, liwork, info, length1, length2))

DEFINE_COUNTING_MOCK(dgesdd_,
                     (ref jobz, ref m, ref n, ref a, ref lda, ref s, ref u, ref ldu, ref vt, ref ldvt, ref work,
                      ref lwork, ref iwork, ref info, size_t length1),
                     (jobz, m, n, a, lda, s, u, ldu, vt, ldvt, work, lwork, iwork, info, length1))

DEFINE_COUNTING_MOCK(dstedc_,
                     (ref compz, ref n, ref d, ref e, ref z, ref ldz, ref work, ref lwork, ref iwork, ref liwork,
                      ref info, size_t length1),
                     (compz, n, d, e, z, ldz, work, lwork, iwork, liwork, info, length1))

static void build_info_reports_the_integer_width(void **)
{
    is_ilp64 = true;
    const char *info = pca_build_info();
    is_ilp64 = false;
    set_context("%s", info);
    assert_that(strstr(info, "LAPACK 3.12.1 with 64-bit integers (unsupported)") != NULL);
}

static void svd_backend_is_unsupported_and_auto_succeeds(void **)
{
    test_matrix x = make_gaussian_matrix(200, 40, 0.9, 1);
    const pca_input input = get_input(&x);
    is_ilp64 = true;
    assert_error(try_fit(OPTIONS(.backend = PCA_BACKEND_SVD), &input), PCA_ERR_UNSUPPORTED, "LAPACK|64-bit|dgesdd");
    assert_ok(try_fit(DEFAULT_OPTIONS, &input));
    is_ilp64 = false;
    free_matrix(&x);
}

static void no_fit_calls_an_ilp64_solver(void **)
{
    for (int64_t i = 0; i < get_call_case_count(); i++) {
        if (!is_fit_call(CALL_CASES[i].call)) continue;
        set_context("%s", CALL_CASES[i].name);
        is_ilp64 = false;
        call_fixture fixture = create_fixture(&CALL_CASES[i], NULL);
        call_invocation invocation = prepare_invocation(&fixture);
        ilp64_call_count = 0;
        is_ilp64 = true;
        run_invocation(&invocation);
        is_ilp64 = false;
        assert_equal(ilp64_call_count, 0);
        if (invocation.status == PCA_OK)
            assert_accurate_result(&invocation);
        else
            assert_clean_failure(&invocation, PCA_ERR_UNSUPPORTED);
        free_invocation(&invocation);
        free_fixture(&fixture);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(build_info_reports_the_integer_width),
        cmocka_unit_test(svd_backend_is_unsupported_and_auto_succeeds),
        cmocka_unit_test(no_fit_calls_an_ilp64_solver),
    };
    return RUN_SUITE(tests);
}
