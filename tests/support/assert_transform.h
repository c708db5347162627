/* assert_transform.h: checks a model's per-row outputs against long-double values computed from its components. */
#pragma once

#include "reference.h"

/* The error bound is `precision` (|row - mean| + sqrt(total variance)), in standardized units. */
typedef struct row_check {
    const pca_model *model;
    const reference *reference; /* Supplies the exact mean. If NULL, pca_model_mean() is taken as exact. */
    double tolerance;
} row_check;

void assert_scores(const row_check *check, const test_matrix *x, const test_matrix *scores);
/* Asserts that each f32 score is within the larger of 1e-3 of its component's standard deviation and 8 rounding errors
 * of the input, which was stored as `input_type`. */
void assert_f32_scores(const pca_model *model, const test_matrix *x, int32_t input_type, const test_matrix *scores);
/* Asserts that each f32 element of `x` is within 1e-3 of its column's standard deviation plus 2 rounding errors. */
void assert_f32_inverse(const pca_model *model, const test_matrix *scores, const test_matrix *x);
/* `type` is the element type of the output that `x` was read from. */
void assert_inverse(const row_check *check, const test_matrix *scores, const test_matrix *x, int32_t type);
/* Asserts that `reconstructed` equals `x` within the bound of `check` plus `truncation_error`, in standardized
 * units. */
void assert_round_trip(const row_check *check, const test_matrix *x, const test_matrix *reconstructed,
                       double truncation_error);
/* Checks pca_distances() and pca_log_likelihood() on `view`, which holds the values of `x`. */
void assert_diagnostics(const row_check *check, const test_matrix *x, const pca_input *view);
