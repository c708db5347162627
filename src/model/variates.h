/* variates.h: seeded pseudo-random chi-square variates. */
#pragma once

#include <stdint.h>

typedef struct pca_generator {
    uint64_t state;
    double cached_normal; /* the second variate of a pair, or 0 */
} pca_generator;

/* Generators with different values of `index` are independent. */
pca_generator pca_make_generator(uint64_t index);

/* `degrees_of_freedom` is positive, and need not be an integer. */
double pca_draw_chi_square(pca_generator *generator, double degrees_of_freedom);
