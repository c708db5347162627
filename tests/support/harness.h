/* harness.h: includes cmocka and pca.h, and declares the assertions common to all suites. */
#pragma once

/* cmocka.h needs these four before it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <pca/pca.h>

#define COUNT(array) ((int64_t)(sizeof(array) / sizeof *(array)))

/* Returns the exit status for main(). Calling exit() before the last test ends fails the suite, because the reference
 * LAPACK exits with 0 on an invalid argument. PCA_TEST_FILTER selects tests by name, with * and ? as wildcards. */
#define RUN_SUITE(tests) (begin_suite(), end_suite(cmocka_run_group_tests_name(__FILE__, tests, NULL, NULL)))
void begin_suite(void);
int end_suite(int failure_count);

/* Whether PCA_TEST_LIGHT is set and not "0". A light run has fewer seeds, and omits the slowest cases. */
bool is_light_run(void);

/* Sets the description of the current input, which a failing assertion prints. */
[[gnu::format(printf, 1, 2)]] void set_context(const char *format, ...);
const char *get_context(void);

/* Calls `check(argument)`. Returns false, without ending the test, if one of this header's assertions fails in it. */
[[nodiscard]] bool run_check(void (*check)(uint64_t), uint64_t argument);

/* Prints the message and the context, and ends the running test. */
#define FAIL(...) fail_at(__FILE__, __LINE__, __VA_ARGS__)
[[noreturn, gnu::format(printf, 3, 4)]] void fail_at(const char *file, int line, const char *format, ...);

/* Unlike cmocka's own, these two print the context. */
#define assert_that(condition) ((condition) ? (void)0 : FAIL("%s is false", #condition))
#define assert_equal(actual, expected)                                                                                 \
    check_near((long double)(actual), (long double)(expected), 0, #actual, __FILE__, __LINE__)

/* The pca_error to pass to the call inside assert_ok() or assert_error(). Main thread only. */
extern pca_error last_error;

#define assert_ok(call) check_ok(call, #call, __FILE__, __LINE__)
void check_ok(pca_status status, const char *call, const char *file, int line);

/* `call` returns `expected`, with a one-line message that contains each of the '|'-separated `words`, ignoring case. */
#define assert_error(call, expected, words)                                                                            \
    (poison_last_error(), check_error(call, expected, words, #call, __FILE__, __LINE__))
void poison_last_error(void);
void check_error(pca_status status, pca_status expected, const char *words, const char *call, const char *file,
                 int line);

/* |actual - expected| <= bound. NaN fails. */
#define assert_near(actual, expected, bound)                                                                           \
    check_near((long double)(actual), (long double)(expected), bound, #actual, __FILE__, __LINE__)
void check_near(long double actual, long double expected, long double bound, const char *expression, const char *file,
                int line);

/* |actual[i] - expected[i]| <= bound for each of `count` doubles. */
#define assert_all_near(actual, expected, count, bound)                                                                \
    check_all_near(actual, expected, count, bound, #actual, __FILE__, __LINE__)
void check_all_near(const double *actual, const double *expected, int64_t count, double bound, const char *expression,
                    const char *file, int line);

/* assert_all_near() with the expected values as arguments. */
#define VALUES(...) ((const double[]){__VA_ARGS__})
#define assert_values(actual, bound, ...)                                                                              \
    assert_all_near(actual, VALUES(__VA_ARGS__), COUNT(VALUES(__VA_ARGS__)), bound)

static inline int64_t min_int(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* calloc() that fails the test instead of returning NULL. */
[[gnu::returns_nonnull]] void *allocate(int64_t count, size_t size);
