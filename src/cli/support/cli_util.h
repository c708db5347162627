/* cli_util.h: helpers for command-line programs. On failure, each prints a message and exits. */
#pragma once

#include <pca/pca.h>

#include <stdlib.h>

/* The exit status for an invalid command line. Other failures exit with EXIT_FAILURE. */
constexpr int EXIT_USAGE = 2;

/* Reallocates `array` to `count` elements of `element_size` bytes. */
void *resize_array(void *array, size_t count, size_t element_size);

void *allocate_zeroed(size_t count, size_t element_size);

/* Grows `array`, at least doubling `*capacity`, if it cannot hold `count` elements. */
static inline void *reserve_array(void *array, size_t *capacity, size_t count, size_t element_size)
{
    if (count <= *capacity) return array;
    *capacity = count > 2 * *capacity ? count : 2 * *capacity;
    return resize_array(array, *capacity, element_size);
}

static inline int64_t get_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t get_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* Returns `first` followed by `second`, which the caller frees. */
char *concatenate_strings(const char *first, const char *second);
char *copy_string(const char *text);

/* Ignores case. */
bool has_suffix(const char *text, const char *suffix);

/* Unless `status` is PCA_OK, exits with the message of `error`, prefixed by `subject`. */
void check_library_status(pca_status status, const char *subject, const pca_error *error);

/* Parses `text`, the argument of the command-line option `option`, as an integer >= 1. */
int64_t parse_positive_integer(const char *option, const char *text);

/* Flushes stdout, so that a write error such as a full disk gives a failing exit status. */
void flush_standard_output(void);
