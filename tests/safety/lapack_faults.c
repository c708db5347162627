/* lapack_faults.c: mocks that call a LAPACK routine, then overwrite its results with NaN and report non-convergence.
 *
 * Each fallible routine needs a mock here and an entry in meson.build; the `imports` test fails until it has both. */
#include "lapack_faults.h"

#include "fault_injection.h"

#include <math.h>

static constexpr int MAX_ROUTINES = 16;

static struct {
    const char *name;
    int64_t failure_count;
} routines[MAX_ROUTINES];

static void corrupt_results(const char *name, double *values, int count, int *info)
{
    for (int i = 0; i < count; i++) values[i] = NAN;
    *info = 1;
    int index = 0;
    while (routines[index].name != NULL && strcmp(routines[index].name, name) != 0) index++;
    routines[index].name = name;
    routines[index].failure_count++;
}

int report_failed_lapack_routines(void)
{
    int count = 0;
    for (; routines[count].name != NULL; count++)
        print_message("  %s failed %lld times\n", routines[count].name, (long long)routines[count].failure_count);
    return count;
}

/* `parameters` must include `n`, `values` (an array of n results) and `info`. In these mocks, each size_t is the
 * hidden length of a Fortran character argument. */
#define DEFINE_FAILING_MOCK(name, parameters, arguments)                                                               \
    WRAP(void, name##_, parameters)                                                                                    \
    {                                                                                                                  \
        real_##name##_ arguments;                                                                                      \
        if (inject_fault(FAULT_LAPACK)) corrupt_results(#name, values, *n, info);                                      \
    }

typedef void *ref;

DEFINE_FAILING_MOCK(dsyevd,
                    (ref jobz, ref uplo, const int *n, ref a, ref lda, ref values, ref work, ref lwork, ref iwork,
                     ref liwork, ref info, size_t length1, size_t length2),
                    (jobz, uplo, n, a, lda, values, work, lwork, iwork, liwork, info, length1, length2))

DEFINE_FAILING_MOCK(dsyev,
                    (ref jobz, ref uplo, const int *n, ref a, ref lda, ref values, ref work, ref lwork, ref info,
                     size_t length1, size_t length2),
                    (jobz, uplo, n, a, lda, values, work, lwork, info, length1, length2))

DEFINE_FAILING_MOCK(dgesdd,
                    (ref jobz, ref m, const int *n, ref a, ref lda, ref values, ref u, ref ldu, ref vt, ref ldvt,
                     ref work, ref lwork, ref iwork, ref info, size_t length1),
                    (jobz, m, n, a, lda, values, u, ldu, vt, ldvt, work, lwork, iwork, info, length1))

DEFINE_FAILING_MOCK(dgesvd,
                    (ref jobu, ref jobvt, ref m, const int *n, ref a, ref lda, ref values, ref u, ref ldu, ref vt,
                     ref ldvt, ref work, ref lwork, ref info, size_t length1, size_t length2),
                    (jobu, jobvt, m, n, a, lda, values, u, ldu, vt, ldvt, work, lwork, info, length1, length2))

DEFINE_FAILING_MOCK(dstedc,
                    (ref compz, const int *n, ref values, ref e, ref z, ref ldz, ref work, ref lwork, ref iwork,
                     ref liwork, ref info, size_t length1),
                    (compz, n, values, e, z, ldz, work, lwork, iwork, liwork, info, length1))
