/* driver.h: the loop that serves every fit: solve, verify, and select another plan until a solution is accepted. */
#pragma once

#include "fit/planner.h"

/* Starts with `plan`, and leaves an accepted `spectrum`, in the context's arena. */
[[nodiscard]] bool pca_solve_problem(pca_context *context, pca_standard_form *form, pca_plan plan,
                                     pca_spectrum *spectrum);
