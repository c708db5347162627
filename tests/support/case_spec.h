/* case_spec.h: the generator of the property tests: a seed gives a case_spec, and a case_spec gives a matrix. */
#pragma once

#include "api_wrappers.h"
#include "distributions.h"

typedef enum row_order { AS_GENERATED, SORTED, DRIFTING, OUTLIER_FIRST, ROW_ORDER_COUNT } row_order;

typedef enum weighting {
    UNWEIGHTED,
    INTEGER_WEIGHTS, /* From 0 to 4. */
    REAL_WEIGHTS,
    WIDE_RANGE_WEIGHTS, /* From 1e-6 to 1e6. */
    NORMALIZED_WEIGHTS, /* They sum to 1. */
    MOSTLY_ZERO_WEIGHTS,
    WEIGHTING_COUNT
} weighting;

/* A zero field leaves the data of `distribution` unchanged. Floating-point rows of weight 0 contain NaN. */
typedef struct case_spec {
    uint64_t seed;
    int64_t rows, cols;
    int32_t type;
    distribution distribution;
    layout layout;
    row_order order;
    weighting weights;
    double density;                 /* The probability that an element is not set to 0. */
    double offset;                  /* The magnitude of the column means, relative to the largest element. */
    int decades;                    /* The data is scaled by 10^decades. */
    int column_decades;             /* Each column is also scaled by a random factor from 10^-column_decades to 1. */
    int dominant_decades;           /* One column is also scaled by 10^dominant_decades, within the range of `type`. */
    bool has_near_constant_columns; /* Every fifth column is constant to within 16 ulps. */
    bool has_large_mean_column;     /* One column is dense, with mean 1e8 (1e5 in f32, 100 in f16 and bf16). */
    bool has_constant_columns;      /* Every fifth column is constant. */
    fit_options options;
} case_spec;

/* Up to a few thousand rows or columns, with sizes on both sides of block boundaries. */
case_spec sample_case_spec(uint64_t seed);
/* Large enough for the planner to select threads, Lanczos and reduced precision. */
case_spec sample_large_case_spec(uint64_t seed);
/* Much smaller, but large enough for Lanczos to converge before its basis spans the space. */
case_spec sample_medium_case_spec(uint64_t seed);

/* Returns `spec` with a dominant column, near-constant columns, or both. */
case_spec add_mixed_units(case_spec spec);

/* Returns `spec` in f16 or bf16, with its offset and scales limited to the precision and range of that type. */
case_spec convert_to_half(case_spec spec);

/* Returns the matrix, rounded to spec->type. Adjusts spec->rows and the options' count and ddof to be valid for it. */
test_matrix generate_matrix(case_spec *spec);

/* Passes a description of `spec` to set_context(). */
void describe_case(const case_spec *spec);
