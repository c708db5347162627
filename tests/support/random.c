/* random.c: Steele, Lea and Flood's SplitMix64, and the distributions sampled with it. */
#include "random.h"

#include "harness.h"

#include <math.h>

uint64_t random_bits(rng *prng)
{
    prng->state += 0x9E3779B97F4A7C15U;
    uint64_t bits = prng->state;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31);
}

int64_t random_between(rng *prng, int64_t low, int64_t high)
{
    return low + (int64_t)(random_bits(prng) % (uint64_t)(high - low + 1));
}

double random_uniform(rng *prng)
{
    return ((double)(random_bits(prng) >> 12) + 0.5) * 0x1p-52;
}

/* Kinderman and Monahan's ratio of uniforms; the first inequality usually avoids the logarithm. */
double random_normal(rng *prng)
{
    for (;;) {
        const double u = random_uniform(prng);
        const double x = 1.7155277699214136 * (random_uniform(prng) - 0.5) / u;
        if (x * x <= 5 - 5.1361016667509656 * u || x * x <= -4 * log(u)) return x;
    }
}

double random_magnitude(rng *prng, double low_exponent, double high_exponent)
{
    return pow(10, low_exponent + (high_exponent - low_exponent) * random_uniform(prng));
}

bool random_bernoulli(rng *prng, double probability)
{
    return random_uniform(prng) < probability;
}

int64_t *random_permutation(rng *prng, int64_t count)
{
    int64_t *permutation = allocate(count, sizeof *permutation);
    for (int64_t i = 0; i < count; i++) {
        const int64_t other = random_between(prng, 0, i);
        permutation[i] = permutation[other];
        permutation[other] = i;
    }
    return permutation;
}
