/* planner.h: selects the plan for each attempt of a fit. It reads no data, and changes nothing but its result. */
#pragma once

#include "fit/solver.h"

const pca_solver *pca_get_solver(pca_solver_kind kind);

/* Both select the cheapest plan within the memory limit. If there is none, they return false and leave the smallest
 * requirement in the result's cost.bytes. `pending_bytes` are yet to be allocated, besides the solver's own. */
[[nodiscard]] bool pca_select_first_plan(pca_context *context, const pca_problem *problem, double pending_bytes,
                                         pca_plan *plan);
[[nodiscard]] bool pca_select_next_plan(pca_context *context, const pca_problem *problem, const pca_plan *previous,
                                        pca_feedback feedback, pca_plan *next);

/* Records the error for a `plan` that one of those rejected, and returns false. */
bool pca_report_no_plan(pca_context *context, const pca_problem *problem, const pca_plan *plan);
