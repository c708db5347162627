/* data_provider.c: decodes bytes into numbers, arrays and options, biased toward boundary values. */
#include "data_provider.h"

#include "element_types.h"
#include "invariants.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

int consume_index(data_provider *provider, int count)
{
    if (provider->remaining_bytes == 0) return 0;
    provider->remaining_bytes--;
    return *provider->data++ % count;
}

bool consume_one_in(data_provider *provider, int period)
{
    return consume_index(provider, period) == period - 1;
}

static void consume_bytes(data_provider *provider, void *destination, size_t size)
{
    for (size_t i = 0; i < size; i++) ((uint8_t *)destination)[i] = (uint8_t)consume_index(provider, 256);
}

int64_t consume_integer(data_provider *provider)
{
    uint64_t value = 0;
    switch (consume_index(provider, 4)) {
    case 0: return consume_index(provider, 20);
    case 1: return -consume_index(provider, 20);
    case 2:
        value = (uint64_t)1 << consume_index(provider, 64);
        value += (uint64_t)consume_index(provider, 3) - 1;
        return (int64_t)(consume_one_in(provider, 4) ? -value : value);
    default: consume_bytes(provider, &value, sizeof value); return (int64_t)value;
    }
}

double consume_double(data_provider *provider)
{
    // clang-format off
    static const double boundary_values[] = {
        1, 0, 0.5, 0.1, 1 - DBL_EPSILON / 2, 1 + DBL_EPSILON, 1e-8, 1e14, 0x1p53,
        1e150, 1e-150, 1.3e154, 1e-162, 1e300, 1e-300, 0x1p1000, 0x1p-1000,
        FLT_MAX, FLT_MIN, FLT_TRUE_MIN, DBL_MAX, DBL_MIN, DBL_TRUE_MIN, INFINITY, NAN,
    };
    // clang-format on
    double value = 0;
    switch (consume_index(provider, 4)) {
    case 0: return 1 + consume_index(provider, 8);
    case 1: value = boundary_values[consume_index(provider, sizeof boundary_values / sizeof *boundary_values)]; break;
    case 2: value = ldexp(1, 8 * (consume_index(provider, 256) - 130)); break;
    default: consume_bytes(provider, &value, sizeof value); return value;
    }
    return consume_one_in(provider, 4) ? -value : value;
}

void *allocate_exact(int64_t count, int64_t element_size)
{
    void *memory = calloc(count > 0 ? (size_t)(count * element_size) : 1, 1);
    REQUIRE(memory != NULL);
    return memory;
}

int64_t get_element_size(int32_t type)
{
    return (int64_t)get_element_traits(type)->size;
}

int32_t consume_output_type(data_provider *provider)
{
    static const int32_t types[] = {PCA_F64, PCA_F32, PCA_F64, PCA_F32, PCA_F16, PCA_BF16};
    return types[consume_index(provider, COUNT(types))];
}

void *consume_values(data_provider *provider, int32_t type, int64_t count)
{
    void *values = allocate_exact(count, get_element_size(type));
    if (is_integer(type)) {
        consume_bytes(provider, values, (size_t)(count * get_element_size(type)));
        return values;
    }
    const double scale = consume_one_in(provider, 2) ? consume_double(provider) : 1;
    const double offset = consume_one_in(provider, 4) ? consume_double(provider) : 0;
    for (int64_t i = 0; i < count; i++) {
        const int byte = consume_index(provider, 256);
        const double value = byte >= 248 ? consume_double(provider) : offset + scale * ((byte + 8) % 17 - 8);
        write_element(values, type, i, value);
    }
    return values;
}

static int cancel_after_half(double fraction, void *)
{
    REQUIRE(fraction >= 0 && fraction <= 1);
    return fraction > 0.5;
}

static double consume_fraction(data_provider *provider)
{
    return consume_one_in(provider, 4) ? consume_double(provider) : (1 + consume_index(provider, 16)) / 16.0;
}

pca_options *consume_options(data_provider *provider)
{
    pca_options *options = NULL;
    REQUIRE(pca_options_new(&options, NULL) == PCA_OK);
    pca_options_set_backend(options, consume_one_in(provider, 64) ? consume_index(provider, 256) - 128
                                                                  : consume_index(provider, 4));
    switch (consume_index(provider, 6)) {
    case 1: pca_options_set_components(options, 1 + consume_index(provider, 3)); break;
    case 2: pca_options_set_components(options, consume_integer(provider)); break;
    case 3: pca_options_set_variance_fraction(options, consume_fraction(provider)); break;
    case 4: pca_options_set_components_mle(options); break;
    default: break;
    }
    pca_options_set_center(options, !consume_one_in(provider, 4));
    pca_options_set_scale(options, consume_one_in(provider, 3));
    pca_options_set_whiten(options, consume_one_in(provider, 3));
    if (consume_one_in(provider, 3))
        pca_options_set_ddof(options, consume_one_in(provider, 4) ? consume_double(provider) : 0);
    if (consume_one_in(provider, 8)) pca_options_set_tolerance(options, consume_fraction(provider));
    if (consume_one_in(provider, 32)) pca_options_set_progress(options, cancel_after_half, NULL);
    pca_options_set_threads(options, 1 + consume_index(provider, 3));
    pca_options_set_memory_limit(options,
                                 consume_one_in(provider, 16) ? 1000 * (1 + consume_index(provider, 256)) : 64 << 20);
    return options;
}

typedef pca_status column_setter_fn(pca_options *, const double *, int64_t, pca_error *);

static void set_column_values(data_provider *provider, column_setter_fn *set, pca_options *options, int64_t cols)
{
    const int64_t count = consume_one_in(provider, 16) ? consume_index(provider, 8) : cols;
    double *values = allocate_exact(count, sizeof *values);
    for (int64_t j = 0; j < count; j++)
        values[j] = j > 0 && !consume_one_in(provider, 3) ? values[j - 1] : consume_double(provider);
    check_status(set(options, consume_one_in(provider, 16) ? NULL : values, count, &call_error));
    free(values);
}

void consume_given_values(data_provider *provider, pca_options *options, int64_t cols)
{
    if (consume_one_in(provider, 3)) set_column_values(provider, pca_options_set_column_centers, options, cols);
    if (consume_one_in(provider, 3)) set_column_values(provider, pca_options_set_column_scales, options, cols);
}
