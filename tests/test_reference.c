/* test_reference.c: tests the reference implementation against exactly known spectra. */
#include "assert_accuracy.h"
#include "case_spec.h"

#include <math.h>

/* The reference targets x87 precision, and is no more accurate where long double is wider. */
constexpr long double REFERENCE_EPSILON = 0x1p-63L;

/* Four components with standard deviations sqrt(cols) ratio^i. `ratio` is a power of two, so every element is exact. */
static void assert_recovers_spectrum(int64_t rows, int64_t cols, double ratio, double offset)
{
    set_context("%lld x %lld, ratio %g, offset %g", (long long)rows, (long long)cols, ratio, offset);
    test_matrix x = make_zero_matrix(rows, cols);
    for (int64_t i = 0; i < rows; i++) {
        for (int64_t j = 0; j < cols; j++) {
            get_row(&x, i)[j] = offset;
            for (int c = 0; c < 4; c++)
                get_row(&x, i)[j] += pow(ratio, c) * get_hadamard_element(i, c + 1) * get_hadamard_element(j, c + 3);
        }
    }
    reference expected = compute_reference(&x, OPTIONS(.has_ddof = true));
    const long double max_std_dev = sqrtl(cols);
    for (int i = 0; i < expected.value_count; i++)
        assert_near(expected.std_devs[i], i < 4 ? max_std_dev * pow(ratio, i) : 0,
                    64 * REFERENCE_EPSILON * max_std_dev);

    double second_component[64];
    for (int64_t j = 0; j < cols; j++) second_component[j] = get_hadamard_element(j, 4);
    const double variance = (double)cols * ratio * ratio;
    assert_near(compute_reference_residual(&expected, second_component, variance), 0,
                64 * REFERENCE_EPSILON * cols * max_std_dev);
    assert_near(compute_reference_residual(&expected, second_component, variance + 1), max_std_dev, 1e-15);
    free_reference(&expected);
    free_matrix(&x);
}

static void recovers_exact_spectra(void **)
{
    assert_recovers_spectrum(256, 8, 0x1p-16, 0);
    assert_recovers_spectrum(8, 64, 0x1p-16, 0);
    assert_recovers_spectrum(256, 16, 0x1p-2, 1e14);
    assert_recovers_spectrum(16, 32, 1, -1e14);
}

static void lapack_reference_matches_long_double(void **)
{
    for (uint64_t seed = 1; seed <= 60; seed++) {
        case_spec spec = sample_case_spec(seed);
        test_matrix x = generate_matrix(&spec);
        reference expected = compute_reference(&x, &spec.options), actual = compute_lapack_reference(&x, &spec.options);
        for (int64_t i = 0; i < expected.value_count; i++)
            assert_near(actual.std_devs[i], expected.std_devs[i],
                        get_absolute_tolerance(PCA_F64) / 8 * expected.std_devs[0]);
        free_reference(&expected);
        free_reference(&actual);
        free_matrix(&x);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recovers_exact_spectra),
        cmocka_unit_test(lapack_reference_matches_long_double),
    };
    return RUN_SUITE(tests);
}
