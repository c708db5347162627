/* random.h: seeded pseudo-random numbers, so that any failing case can be replayed. */
#pragma once

#include <stdint.h>

/* Every state is a valid seed: `rng prng = {42};`. */
typedef struct rng {
    uint64_t state;
} rng;

uint64_t random_bits(rng *prng);
/* Uniform on [`low`, `high`]. */
int64_t random_between(rng *prng, int64_t low, int64_t high);
/* Uniform on (0, 1). */
double random_uniform(rng *prng);
/* Standard Gaussian. */
double random_normal(rng *prng);
/* 10^u, with u uniform on (`low_exponent`, `high_exponent`). */
double random_magnitude(rng *prng, double low_exponent, double high_exponent);
bool random_bernoulli(rng *prng, double probability);
/* Returns a permutation of 0 to `count` - 1, which the caller frees. */
int64_t *random_permutation(rng *prng, int64_t count);

#define RANDOM_CHOICE(prng, array) ((array)[random_between(prng, 0, sizeof(array) / sizeof *(array) - 1)])
