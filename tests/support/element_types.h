/* element_types.h: the element types of the API, described independently of the library's own table. */
#pragma once

#include "harness.h"

/* The element types are the constants from PCA_F64 to PCA_BF16. */
typedef struct element_traits {
    const char *name;
    size_t size;
    double min, max;
    double epsilon, min_normal; /* Both are 0 for an integer type. */
} element_traits;
const element_traits *get_element_traits(int32_t type);

static inline bool is_integer(int32_t type)
{
    return get_element_traits(type)->epsilon == 0;
}

static inline bool is_half(int32_t type)
{
    return type == PCA_F16 || type == PCA_BF16;
}

static inline bool has_f32_bounds(int32_t type)
{
    return type == PCA_F32 || is_half(type);
}

/* Returns the spacing of the values of the floating-point `type` at `value`. */
double get_ulp(double value, int32_t type);

/* Rounds to the nearest value of `type`, with ties to even. An integer type saturates; the others give infinity. */
double round_value(double value, int32_t type);

/* Access to an array of `type`. For an integer type, `value` must be representable; otherwise it is rounded. */
double read_element(const void *array, int32_t type, int64_t index);
void write_element(void *array, int32_t type, int64_t index, double value);
