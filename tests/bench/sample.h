/* sample.h: a clock and the synthetic workload, for timing internal functions. */
#pragma once

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

static inline double get_milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

/* Returns a row-major `n` x `d` matrix for free(), with the spectrum of datasets.py, rotated by one reflector. */
static inline double *generate_steep_matrix(int64_t n, int64_t d)
{
    double *x = malloc((size_t)(n * d) * sizeof *x);
    if (!x) abort();
    for (double *row = x; row < x + n * d; row += d) {
        double sum = 0;
        for (int64_t j = 0; j < d; j++)
            sum += row[j] = (drand48() - 0.5) * sqrt(12 * (0.25 + (j < 400 ? 900.0 / (double)(j + 1) : 0)));
        for (int64_t j = 0; j < d; j++) row[j] += 1 - 2 * sum / (double)d;
    }
    return x;
}
