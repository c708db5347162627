/* solver.h: the interface of a solver. A new one is a file that defines these two functions, and a row in planner.c. */
#pragma once

#include "fit/plan.h"
#include "fit/spectrum.h"

typedef struct pca_solver {
    /* Sets the backend, arithmetic and cost of `plan` from its constraints, or returns false if the solver does not
     * apply. The cost includes `build_cost`, the work that follows while the solver's memory is held. Reads no data. */
    bool (*plan)(pca_context *context, const pca_problem *problem, pca_cost build_cost, pca_plan *plan);

    /* Completes `form`, and computes at least the planned number of eigenpairs. It may instead set spectrum->outcome.
     */
    bool (*solve)(pca_context *context, pca_standard_form *form, const pca_plan *plan, pca_spectrum *spectrum);
} pca_solver;

extern const pca_solver pca_eigen_solver, pca_quantized_solver, pca_qr_eigen_solver, pca_svd_solver, pca_krylov_solver;
