/* int_math.h: integer arithmetic and size constants. */
#pragma once

#include <stdint.h>

#ifdef __FAST_MATH__
#error "libpca relies on IEEE arithmetic: build it without -ffast-math and -Ofast"
#endif

constexpr int PCA_KIB = 1 << 10;
constexpr int PCA_MIB = 1 << 20;
constexpr int PCA_CACHE_LINE = 64;

static inline int64_t pca_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t pca_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* Returns `high` if `low` > `high`. */
static inline int64_t pca_clamp(int64_t value, int64_t low, int64_t high)
{
    return pca_min(pca_max(value, low), high);
}

static inline int64_t pca_ceil_div(int64_t value, int64_t divisor)
{
    return (value + divisor - 1) / divisor;
}

static inline int64_t pca_round_up(int64_t value, int64_t multiple)
{
    return pca_ceil_div(value, multiple) * multiple;
}

/* Splits `total_size` into the fewest equal blocks of at most `max_size`, and rounds their size up to `multiple`. */
static inline int64_t pca_balance_block_size(int64_t total_size, int64_t max_size, int64_t multiple)
{
    return pca_round_up(pca_ceil_div(total_size, pca_ceil_div(total_size, max_size)), multiple);
}
