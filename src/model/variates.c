/* variates.c: seeded pseudo-random chi-square variates. */
#include "model/variates.h"

#include "linalg/splitmix.h"

#include <math.h>

pca_generator pca_make_generator(uint64_t index)
{
    return (pca_generator){.state = pca_draw_random_bits(&index)};
}

/* In (0, 1), and never 1/2. */
static double draw_uniform(pca_generator *generator)
{
    return ((double)(int64_t)(pca_draw_random_bits(&generator->state) >> 12) + 0.5) * 0x1p-52;
}

/* Marsaglia's polar method. The result is never 0. */
static double draw_normal(pca_generator *generator)
{
    const double cached = generator->cached_normal;
    generator->cached_normal = 0;
    if (cached != 0) return cached;
    for (;;) {
        const double x = 2 * draw_uniform(generator) - 1, y = 2 * draw_uniform(generator) - 1, norm = x * x + y * y;
        if (norm >= 1) continue;
        const double factor = sqrt(-2 * log(norm) / norm);
        generator->cached_normal = y * factor;
        return x * factor;
    }
}

/* Marsaglia and Tsang's method. */
static double draw_gamma(pca_generator *generator, double shape)
{
    if (shape < 1) {
        const double factor = pow(draw_uniform(generator), 1 / shape);
        return factor * draw_gamma(generator, shape + 1);
    }
    const double mode = shape - 1.0 / 3, slope = 1 / sqrt(9 * mode);
    for (;;) {
        const double normal = draw_normal(generator), square = normal * normal, cube_root = 1 + slope * normal;
        if (cube_root <= 0) continue;
        const double cube = cube_root * cube_root * cube_root, uniform = draw_uniform(generator);
        if (uniform < 1 - 0.0331 * square * square || log(uniform) < square / 2 + mode * (1 - cube + log(cube)))
            return mode * cube;
    }
}

double pca_draw_chi_square(pca_generator *generator, double degrees_of_freedom)
{
    if (degrees_of_freedom != 1) return 2 * draw_gamma(generator, degrees_of_freedom / 2);
    const double normal = draw_normal(generator);
    return normal * normal;
}
