/* missing_case.h: generates low-rank data with missing elements, in any element type and layout. */
#pragma once

#include "api_wrappers.h"
#include "random.h"

#define EM_OPTIONS(...) OPTIONS(.missing_policy = PCA_MISSING_EM, __VA_ARGS__)
#define FOR_EACH_POLICY(policy)                                                                                        \
    for (pca_missing_policy policy = PCA_MISSING_MEAN; (policy) <= PCA_MISSING_EM; (policy)++)

typedef enum missing_pattern : uint8_t {
    MISSING_AT_RANDOM,
    MISSING_BLOCKS,    /* each of 8 groups of rows lacks a range of columns */
    MISSING_BY_COLUMN, /* more often in the rows whose first element, which is always observed, is above its mean */
    MISSING_PATTERN_COUNT
} missing_pattern;

/* `rank` factors of decreasing variance, with loadings of magnitude 1 / 2 to 1, plus noise. */
test_matrix make_factor_matrix(int64_t rows, int64_t cols, int64_t rank, double noise_std_dev, uint64_t seed);

/* Sets about `fraction` of the elements of `x` to NaN. */
void hide_elements(const test_matrix *x, missing_pattern pattern, double fraction, uint64_t seed);

/* A factor matrix with noise of 0.3, whose elements are missing at random. */
test_matrix make_incomplete_matrix(int64_t rows, int64_t cols, int64_t rank, double fraction);

typedef struct missing_case {
    test_matrix x;       /* has NaN for each missing element */
    test_matrix encoded; /* has the missing code instead, if the options set one */
    typed_matrix matrix; /* of `encoded` */
    layout layout;
    missing_pattern pattern;
    fit_options options; /* `count` is the rank */
    test_matrix column_values;
} missing_case;

/* Samples everything but the sizes, the rank and the expected `fraction` of missing elements. */
missing_case make_missing_case(int64_t rows, int64_t cols, int64_t rank, double fraction, pca_missing_policy policy,
                               rng *prng);
void free_missing_case(missing_case *test);
