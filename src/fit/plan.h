/* plan.h: one attempt at a fit, and its outcome, as values. */
#pragma once

#include "engine/engine.h"
#include "fit/problem.h"

typedef enum pca_solver_kind : uint8_t {
    PCA_SOLVER_EIGEN,     /* the eigenpairs of the scatter matrix, or of wide data's Gram matrix */
    PCA_SOLVER_QUANTIZED, /* the same, formed in 16-bit arithmetic and then verified */
    PCA_SOLVER_QR_EIGEN,  /* X = QR, then the eigenpairs of R'R, refined on R */
    PCA_SOLVER_SVD,       /* X = QR, then the SVD of R */
    PCA_SOLVER_KRYLOV,    /* block Lanczos, with one pass over the data for each step */
    PCA_SOLVER_COUNT
} pca_solver_kind;

/* What the options and the earlier attempts require of a plan. */
typedef struct pca_constraints {
    int64_t eigenpair_count;
    pca_compute_type min_compute_type;
    int moment_bits;           /* as in pca_standard_form: moments that are known cost nothing */
    unsigned excluded_solvers; /* bit 1 << pca_solver_kind */
    bool may_retry_krylov;     /* it stopped at its budget, so it may run with no budget if nothing else can */
    double max_bytes;
} pca_constraints;

typedef struct pca_plan {
    pca_constraints constraints;
    pca_solver_kind solver;
    pca_backend backend; /* that the model reports */
    pca_arithmetic arithmetic;
    pca_cost cost;
    double budget; /* the cycles of the second-best plan, or INFINITY */
} pca_plan;

typedef enum pca_outcome : uint8_t {
    PCA_ACCEPTED,
    PCA_NEEDS_PAIRS,   /* more eigenpairs than were computed */
    PCA_NEEDS_F32,     /* quantization errors exceed the tolerance, or are predicted to */
    PCA_NEEDS_F64,     /* likewise for f32 */
    PCA_NOT_VERIFIED,  /* this solver cannot meet the tolerance even in f64 */
    PCA_NOT_CONVERGED, /* Lanczos exceeded its budget, or is predicted to */
    PCA_OUT_OF_MEMORY, /* an allocation failed */
    PCA_OVER_MEMORY_LIMIT
} pca_outcome;

/* What an attempt tells the planner. */
typedef struct pca_feedback {
    pca_outcome outcome;
    int64_t eigenpair_count; /* that the attempt found necessary, or 0 */
    int moment_bits;
} pca_feedback;

/* The unquantized type to try: f32 while it may still meet the tolerance, and otherwise f64. */
static inline pca_compute_type pca_get_working_type(const pca_problem *problem, const pca_constraints *constraints)
{
    const bool allows_f32 = constraints->min_compute_type <= PCA_COMPUTE_F32 && problem->has_f32_bounds &&
                            problem->tolerance.relative >= 2e-5 && pca_is_path_enabled(PCA_PATH_F32_FIT);
    return allows_f32 ? PCA_COMPUTE_F32 : PCA_COMPUTE_F64;
}

static inline bool pca_allows_backend(const pca_problem *problem, pca_backend backend)
{
    return problem->options->backend == PCA_BACKEND_AUTO || problem->options->backend == backend;
}

/* The engine's estimate for `operation` on the problem's data, which is transposed if it is wide. */
static inline pca_cost pca_estimate_operation_cost(pca_context *context, const pca_problem *problem,
                                                   pca_operation operation, pca_compute_type compute_type,
                                                   int64_t vector_count)
{
    const pca_view x = operation == PCA_COMPUTE_MOMENTS ? problem->data : pca_get_tall_view(problem);
    return context->engine->estimate_cost(context, &x, operation, compute_type, vector_count);
}
