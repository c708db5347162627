/* distributions.h: typical and ill-conditioned distributions of test data. "Values" are singular values. */
#pragma once

#include "random.h"
#include "test_matrix.h"

typedef enum distribution {
    NOISE,            /* Independent Gaussian elements. */
    FACTORS,          /* Power-law values plus constant noise. */
    GRADED,           /* Values that decay geometrically over up to 16 decades. */
    FLAT,             /* All values equal. */
    CLUSTERED,        /* Groups of nearly equal values. */
    REPEATED,         /* Groups of equal values. */
    RANK_DEFICIENT,   /* A few non-zero values. */
    WEAKLY_SPIKED,    /* A few values slightly above the rest, which are equal. */
    REPEATED_LEADING, /* A repeated leading value, then geometric decay. */
    LARGE_GAP,        /* One value of 1, many near 0.002, then zeros. */
    DOMINATED,        /* One value far above the rest. */
    BINARY,
    ONE_HOT, /* Indicator columns of crossed, balanced factors. */
    COUNTS,
    COLLINEAR,    /* Exact or perturbed copies of earlier columns. */
    HEAVY_TAILED, /* Cauchy elements. */
    FEW_ROWS,     /* 1 to 6 distinct rows, repeated. */
    DISTRIBUTION_COUNT
} distribution;

const char *get_distribution_name(distribution data_distribution);

/* Fills the zero matrix `x`. ONE_HOT reduces x->rows to keep the factors balanced. */
void fill_distribution(test_matrix *x, distribution data_distribution, rng *prng);

/* Multiplies `x` by a random orthogonal matrix from the right. */
void rotate_columns(test_matrix *x, rng *prng);
/* Fills the zero matrix `x` so that it has the min(rows - 1, cols) `singular_values` and zero means, to rounding. */
void fill_spectrum(test_matrix *x, const double *singular_values, rng *prng);
