/* error_ratios.h: asserts error bounds, and records the maximum of |error| / bound for each kind. */
#pragma once

#include <stdint.h>

typedef enum bound_kind {
    STD_DEV_BOUND,
    VARIANCE_BOUND,
    RESIDUAL_BOUND,
    ORTHONORMAL_BOUND,
    MEAN_BOUND,
    SCALE_BOUND,
    TOTAL_BOUND,
    NOISE_BOUND,
    AGREEMENT_BOUND,
    SCORE_BOUND,
    INVERSE_BOUND,
    ROUND_TRIP_BOUND,
    T2_BOUND,
    Q_BOUND,
    LIKELIHOOD_BOUND,
    BOUND_KIND_COUNT
} bound_kind;

/* Asserts |error| <= bound; NaN fails. `index` is the component, column or row to name in the message. */
void assert_within(bound_kind kind, int64_t index, long double error, long double bound);

/* Prints the maximum ratio of each kind since the last call, with the context in which it occurred. */
void print_error_ratios(void);
