/* scatter_matrix.h: forms C: the scatter matrix of tall data, or the Gram matrix of wide data. */
#pragma once

#include "fit/plan.h"
#include "fit/standard_form.h"

/* Whether the moments come from the same summary as C, instead of from an earlier pass. Sparse data is summarized even
 * when they are known, since only then is each element's rounding error relative to its own two columns. */
static inline bool pca_uses_summary(const pca_problem *problem, int moment_bits)
{
    return !pca_is_wide(problem) && (moment_bits < 64 || pca_is_sparse(&problem->data));
}

/* Whether the data has a reader and still needs its moments. They then come from the same pass as C or its R factor. */
static inline bool pca_fuses_block_moments(const pca_problem *problem, int moment_bits, pca_compute_type compute_type)
{
    return problem->data.reader && moment_bits < pca_get_moment_bits(problem, compute_type);
}

/* What computing the moments first adds to the cost of C or its R factor. */
pca_cost pca_estimate_extra_moments_cost(pca_context *context, const pca_problem *problem,
                                         pca_compute_type compute_type);

/* Allocates and computes the whole of C, and completes `form`. It raises `*arithmetic` to f64 if the data requires. */
[[nodiscard]] bool pca_form_scatter(pca_context *context, pca_standard_form *form, pca_arithmetic *arithmetic,
                                    pca_matrix *scatter);

/* The cost of that under `plan`, followed by `solve_cost` while C is held. */
pca_cost pca_add_scatter_cost(pca_context *context, const pca_problem *problem, const pca_plan *plan,
                              pca_cost solve_cost);

/* C = X'X / W for a standardized `x`, in a new matrix. */
[[nodiscard]] bool pca_compute_covariance(pca_context *context, const pca_view *x, pca_arithmetic arithmetic,
                                          pca_matrix *scatter);
