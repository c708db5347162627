/* property_test.h: runs a property over a range of seeds. */
#pragma once

#include "assert_accuracy.h"
#include "case_spec.h"

/* A light run checks an eighth of the seeds of a property that has at least this many. */
constexpr uint64_t MIN_REDUCIBLE_SEED_COUNT = 50;

/* Checks seeds 1 to `default_count`, or PCA_TEST_CASES seeds starting at PCA_TEST_SEED. Prints how to replay each
 * failure, then calls print_error_ratios(). */
void for_each_seed(void (*property)(uint64_t seed), uint64_t default_count);

/* A cmocka test that calls for_each_seed(). If it crashes, the seed is printed. */
#define property_test(test) cmocka_unit_test_teardown(test, print_interrupted_seed)
int print_interrupted_seed(void **state);

typedef struct seeded_property {
    void (*check)(uint64_t seed);
    uint64_t default_count;
} seeded_property;

/* A cmocka test, named after the function `check`, that consists of for_each_seed(check, default_count). */
#define seeded_test(check, default_count)                                                                              \
    ((struct CMUnitTest){.name = #check,                                                                               \
                         .test_func = run_seeded_property,                                                             \
                         .teardown_func = print_interrupted_seed,                                                      \
                         .initial_state = &(seeded_property){check, default_count}})
void run_seeded_property(void **state);

/* One generated case: its data as f64 (`x`) and in the spec's type and layout (`matrix`), and its reference result. */
typedef struct test_case {
    case_spec spec;
    test_matrix x;
    typed_matrix matrix;
    reference expected;
} test_case;

test_case make_test_case(case_spec spec);
/* Gives `test` centers, scales or both, and recomputes its reference. Returns their storage, for free(). */
double *add_given_values(test_case *test, rng *generator);
/* Returns the documented tolerance for the options and element type of `test`. */
tolerance_spec get_case_tolerance(const test_case *test);
/* Sets the backend of `test` to `backend`, fits it, and calls assert_accuracy(). */
pca_model *fit_test_case(test_case *test, pca_backend backend);
void free_test_case(test_case *test);
