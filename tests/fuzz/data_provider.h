/* data_provider.h: decodes a fuzz input into test parameters. An exhausted input reads as zero bytes.
 *
 * The inputs in regressions/ depend on the order and the number of the bytes that each caller consumes. */
#pragma once

#include <pca/pca.h>

/* The entry point that each fuzz target defines. It aborts if an invariant is violated. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

typedef struct data_provider {
    const uint8_t *data;
    size_t remaining_bytes;
} data_provider;

/* Returns the next byte modulo `count`, which is at most 256. */
int consume_index(data_provider *provider, int count);

/* True for one byte value in `period`, and false once the input is exhausted. */
bool consume_one_in(data_provider *provider, int period);

/* These return small values, boundary values of the types, or arbitrary bit patterns. */
int64_t consume_integer(data_provider *provider);
double consume_double(data_provider *provider);

/* Zeroed memory for free(); never NULL. It has no padding, so AddressSanitizer detects any overrun. */
void *allocate_exact(int64_t count, int64_t element_size);

int64_t get_element_size(int32_t type);

/* Returns one of the floating-point types. */
int32_t consume_output_type(data_provider *provider);

/* `count` elements of `type`, for free(). Most floating-point ones are offset + scale * i, for integers |i| <= 8. */
void *consume_values(data_provider *provider, int32_t type, int64_t count);

/* Most option values are valid. The thread count is at most 3, and the memory limit at most 64 MiB. */
pca_options *consume_options(data_provider *provider);

/* Sometimes gives `options` centers or scales. Most of them have `cols` elements. */
void consume_given_values(data_provider *provider, pca_options *options, int64_t cols);
