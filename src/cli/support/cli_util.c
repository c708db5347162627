/* cli_util.c: allocation, status checks and argument parsing that exit on failure. */
#include "cli/support/cli_util.h"

#include "cli/support/progress.h"

#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <strings.h>

static void *check_allocation(void *array, size_t count, size_t element_size)
{
    if (array) return array;
    erase_progress();
    errx(EXIT_FAILURE, "not enough memory for %zu items of %zu bytes", count, element_size);
}

void *resize_array(void *array, size_t count, size_t element_size)
{
    return check_allocation(reallocarray(array, count ? count : 1, element_size), count, element_size);
}

void *allocate_zeroed(size_t count, size_t element_size)
{
    return check_allocation(calloc(count ? count : 1, element_size), count, element_size);
}

char *concatenate_strings(const char *first, const char *second)
{
    const size_t size = strlen(first) + strlen(second) + 1;
    char *result = resize_array(nullptr, size, 1);
    snprintf(result, size, "%s%s", first, second);
    return result;
}

char *copy_string(const char *text)
{
    return concatenate_strings(text, "");
}

bool has_suffix(const char *text, const char *suffix)
{
    const size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcasecmp(text + length - suffix_length, suffix) == 0;
}

void check_library_status(pca_status status, const char *subject, const pca_error *error)
{
    if (status == PCA_OK) return;
    erase_progress();
    errx(EXIT_FAILURE, "%s: %s", subject, error->message);
}

int64_t parse_positive_integer(const char *option, const char *text)
{
    char *end = nullptr;
    errno = 0;
    const int64_t value = strtoll(text, &end, 10);
    if (errno || *end || value < 1) errx(EXIT_USAGE, "%s takes a whole number from 1 up, not \"%s\"", option, text);
    return value;
}

void flush_standard_output(void)
{
    if (fflush(stdout) != 0 || ferror(stdout)) err(EXIT_FAILURE, "cannot write the standard output");
}
