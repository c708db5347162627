/* harness.c: detects an early exit from a suite, and reports failed assertions with their context. */
#include "harness.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

pca_error last_error;

static char context[512];
static jmp_buf *failure_target;
static pid_t suite_pid; /* The process that is running a suite, or 0. Its forked children may call exit(). */

static void fail_on_early_exit(void)
{
    if (suite_pid != getpid()) return;
    print_error("exit() was called before the last test ended. %s\n", context);
    _Exit(EXIT_FAILURE);
}

void begin_suite(void)
{
    if (atexit(fail_on_early_exit) != 0) exit(EXIT_FAILURE);
    const char *filter = getenv("PCA_TEST_FILTER");
    if (filter != NULL) cmocka_set_test_filter(filter);
    suite_pid = getpid();
}

int end_suite(int failure_count)
{
    suite_pid = 0;
    return failure_count == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

bool is_light_run(void)
{
    const char *value = getenv("PCA_TEST_LIGHT");
    return value != NULL && strcmp(value, "0") != 0;
}

void set_context(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
}

const char *get_context(void)
{
    return context;
}

bool run_check(void (*check)(uint64_t), uint64_t argument)
{
    jmp_buf failure;
    if (setjmp(failure) != 0) {
        failure_target = NULL;
        return false;
    }
    failure_target = &failure;
    check(argument);
    failure_target = NULL;
    return true;
}

void fail_at(const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vprint_error(format, arguments);
    va_end(arguments);
    print_error("\n  at %s:%d\n  %s\n", file, line, context);
    context[0] = '\0';
    if (failure_target != NULL) longjmp(*failure_target, 1);
    fail();
    abort();
}

void check_ok(pca_status status, const char *call, const char *file, int line)
{
    if (status != PCA_OK) fail_at(file, line, "%s returned status %d: %.255s", call, (int)status, last_error.message);
}

void poison_last_error(void)
{
    memset(&last_error, '\n', sizeof last_error);
}

static bool contains_word(const char *message, const char *word, size_t length)
{
    for (; *message != '\0'; message++)
        if (strncasecmp(message, word, length) == 0) return true;
    return false;
}

void check_error(pca_status status, pca_status expected, const char *words, const char *call, const char *file,
                 int line)
{
    const char *message = last_error.message;
    const bool has_message = memchr(message, '\0', sizeof last_error.message) != NULL && message[0] != '\0';
    if (status != expected)
        fail_at(file, line, "%s returned status %d, not %d: %s", call, (int)status, (int)expected,
                has_message ? message : "");
    if (!has_message || strchr(message, '\n') != NULL)
        fail_at(file, line, "%s did not set a one-line error message", call);
    if (last_error.reserved[0] != 0 || last_error.reserved[1] != 0 || last_error.row < -1 || last_error.col < -1)
        fail_at(file, line, "%s did not set row, col or reserved of its pca_error", call);
    while (*words != '\0') {
        const size_t length = strcspn(words, "|");
        if (!contains_word(message, words, length))
            fail_at(file, line, "%s: \"%s\" does not contain \"%.*s\"", call, message, (int)length, words);
        words += length + (words[length] == '|');
    }
}

void check_near(long double actual, long double expected, long double bound, const char *expression, const char *file,
                int line)
{
    if (fabsl(actual - expected) <= bound) return;
    fail_at(file, line, "%s is %.17Lg, not %.17Lg: the error %.3Lg exceeds the bound %.3Lg", expression, actual,
            expected, actual - expected, bound);
}

void check_all_near(const double *actual, const double *expected, int64_t count, double bound, const char *expression,
                    const char *file, int line)
{
    for (int64_t i = 0; i < count; i++)
        if (!(fabs(actual[i] - expected[i]) <= bound))
            fail_at(file, line, "%s[%lld] is %.17g, not %.17g to within %.3g", expression, (long long)i, actual[i],
                    expected[i], bound);
}

void *allocate(int64_t count, size_t size)
{
    void *memory = calloc(count > 0 ? (size_t)count : 1, size);
    if (memory == NULL) FAIL("cannot allocate %lld elements of %zu bytes", (long long)count, size);
    return memory;
}
