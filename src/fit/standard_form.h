/* standard_form.h: the eigenproblem that every solver solves, that of C = X'X / W.
 *
 * X is the data after centering, weighting and scaling, transposed if it is wide. Its largest column variance is
 * between 1 and 4, so no product overflows. The form is computed once and shared by all attempts of a fit. */
#pragma once

#include "engine/engine.h"
#include "fit/problem.h"
#include "summary/summary.h"

typedef struct pca_standard_form {
    const pca_problem *problem;
    int moment_bits; /* the precision of `moments`: 32 or 64; or 0, and then the fields below are not set */
    pca_moments moments;
    const double *center_hi, *center_lo; /* by column: the mean, the given center, or 0 */
    double *rms;                         /* by column: the root mean square about the center in use */
    double *inverse_scale;               /* by column: from the data's units to X's */
    double global_scale;                 /* from X's units to the model's */
    double total_variance, max_column_variance;
    int64_t varying_count; /* the columns that are not constant */
    int64_t max_rank;
    pca_variance_histogram *histogram; /* NULL unless the tolerance depends on the column variances */
    pca_view x;                        /* empty under PCA_INPUT_SCATTER */
    pca_matrix summary_matrix;         /* C under PCA_INPUT_SCATTER, or its factor R under PCA_INPUT_R_FACTOR */
} pca_standard_form;

[[nodiscard]] bool pca_allocate_standard_form(pca_context *context, const pca_problem *problem,
                                              pca_standard_form *form);
double pca_count_standard_form_bytes(const pca_problem *problem);

/* The precision of the moments that a pass in `compute_type` gives. Only dense input is summed in f32. */
static inline int pca_get_moment_bits(const pca_problem *problem, pca_compute_type compute_type)
{
    return compute_type != PCA_COMPUTE_F64 && problem->has_f32_bounds && !pca_is_sparse(&problem->data) ? 32 : 64;
}

/* Completes `form` from form->moments, which the caller has computed with a precision of `moment_bits`. */
[[nodiscard]] bool pca_complete_standard_form(pca_context *context, pca_standard_form *form, int moment_bits);

/* Completes `form` by a pass over the data, unless it already has moments that precise. */
[[nodiscard]] bool pca_standardize_rows(pca_context *context, pca_standard_form *form, pca_compute_type compute_type);

/* Completes `form` from summary->moments, and rescales summary->matrix to C or its factor R. */
[[nodiscard]] bool pca_standardize_summary(pca_context *context, pca_standard_form *form, int moment_bits,
                                           const pca_summary *summary);
