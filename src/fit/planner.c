/* planner.c: tightens the constraints after each outcome, and selects the cheapest solver that satisfies them. */
#include "fit/planner.h"

#include "base/tuning.h"
#include "fit/build_model.h"
#include "model/allocate.h"

/* A plan over both OVERSIZED_BYTES and OVERSIZED_RATIO times the input counts as OVERSIZED_RATIO times as slow. */
constexpr double OVERSIZED_BYTES = 256.0 * PCA_MIB;
constexpr double OVERSIZED_RATIO = 4;

const pca_solver *pca_get_solver(pca_solver_kind kind)
{
    static const pca_solver *const solvers[PCA_SOLVER_COUNT] = {[PCA_SOLVER_EIGEN] = &pca_eigen_solver,
                                                                [PCA_SOLVER_QUANTIZED] = &pca_quantized_solver,
                                                                [PCA_SOLVER_QR_EIGEN] = &pca_qr_eigen_solver,
                                                                [PCA_SOLVER_SVD] = &pca_svd_solver,
                                                                [PCA_SOLVER_KRYLOV] = &pca_krylov_solver};
    return solvers[kind];
}

static double penalize_cycles(const pca_problem *problem, pca_cost cost)
{
    const bool is_oversized =
        cost.bytes > OVERSIZED_BYTES && cost.bytes > OVERSIZED_RATIO * pca_count_input_bytes(&problem->data.input);
    return is_oversized ? OVERSIZED_RATIO * cost.cycles : cost.cycles;
}

/* Considers the solvers whose bits are set in `solvers`. Of two with equal costs, it selects the earlier. */
static bool select_cheapest(pca_context *context, const pca_problem *problem, pca_constraints constraints,
                            unsigned solvers, double pending_bytes, pca_plan *best)
{
    *best =
        (pca_plan){constraints, .cost.bytes = pca_count_model_bytes(context, problem->d, constraints.eigenpair_count)};
    /* After this check, every size is small enough for integer arithmetic. */
    if (!pca_is_within_memory_limit(context, best->cost.bytes)) return false;
    const pca_cost build_cost = pca_estimate_build_cost(context, problem, constraints.eigenpair_count);
    double min_bytes = INFINITY, min_cycles = INFINITY, budget = INFINITY;
    for (pca_solver_kind kind = 0; kind < PCA_SOLVER_COUNT && min_cycles >= PCA_NEGLIGIBLE_CYCLES; kind++) {
        pca_plan plan = {constraints, .solver = kind};
        if (!(solvers & 1U << kind) || !pca_get_solver(kind)->plan(context, problem, build_cost, &plan)) continue;
        plan.cost.bytes = ceil(PCA_BYTE_MARGIN * (plan.cost.bytes + pending_bytes) + PCA_OVERHEAD_BYTES);
        min_bytes = fmin(min_bytes, plan.cost.bytes);
        if (plan.cost.bytes > constraints.max_bytes || !pca_is_within_memory_limit(context, plan.cost.bytes)) continue;
        const double cycles = penalize_cycles(problem, plan.cost);
        budget = fmin(budget, fmax(cycles, min_cycles));
        if (cycles < min_cycles) *best = plan;
        min_cycles = fmin(min_cycles, cycles);
    }
    best->budget = budget;
    if (isinf(min_cycles)) best->cost.bytes = min_bytes;
    return isfinite(min_cycles);
}

/* Whether a direct solver reads a source once, or twice if it is wide, with a matrix of affordable size. */
static bool prefers_single_pass(const pca_problem *problem)
{
    const pca_view x = pca_get_tall_view(problem);
    return pca_is_external(problem) && problem->order <= PCA_MAX_SINGLE_PASS_ORDER && pca_reads_rows(&x);
}

bool pca_select_first_plan(pca_context *context, const pca_problem *problem, double pending_bytes, pca_plan *plan)
{
    const pca_options *options = problem->options;
    const bool is_summary = problem->input_kind != PCA_INPUT_ROWS;
    const bool needs_f64 = is_summary || problem->data.has_uneven_weights || options->selection == PCA_SELECT_MLE;
    pca_constraints constraints = {.eigenpair_count = pca_get_max_components(problem),
                                   .min_compute_type = needs_f64 ? PCA_COMPUTE_F64 : context->engine->min_compute_type,
                                   .moment_bits = is_summary ? 64 : 0,
                                   .max_bytes = INFINITY};
    if (options->selection == PCA_SELECT_COUNT) constraints.eigenpair_count = options->component_count;
    if (options->selection == PCA_SELECT_FRACTION)
        constraints.eigenpair_count = pca_min(constraints.eigenpair_count, PCA_INITIAL_PAIR_COUNT);
    return (prefers_single_pass(problem) &&
            select_cheapest(context, problem, constraints, ~(1U << PCA_SOLVER_KRYLOV), pending_bytes, plan)) ||
           select_cheapest(context, problem, constraints, ~0U, pending_bytes, plan);
}

/* Every outcome raises a count or a type, or excludes a solver, so the attempts of a fit are finite. */
static pca_constraints tighten_constraints(const pca_problem *problem, const pca_plan *previous, pca_feedback feedback)
{
    pca_constraints next = previous->constraints;
    next.eigenpair_count = pca_max(next.eigenpair_count, feedback.eigenpair_count);
    next.moment_bits = feedback.moment_bits;
    switch (feedback.outcome) {
    case PCA_ACCEPTED:
    case PCA_NEEDS_PAIRS: return next;
    case PCA_NEEDS_F32: next.min_compute_type = PCA_COMPUTE_F32; return next;
    case PCA_NEEDS_F64: next.min_compute_type = PCA_COMPUTE_F64; return next;
    case PCA_NOT_VERIFIED:
        next.min_compute_type = PCA_COMPUTE_F64;
        /* Deflation runs Lanczos again for every few decades, which is cheap only for a few components. */
        if (3 * next.eigenpair_count > problem->order) next.excluded_solvers |= 1U << PCA_SOLVER_KRYLOV;
        if (previous->solver == PCA_SOLVER_QR_EIGEN) next.excluded_solvers = ~(1U << PCA_SOLVER_SVD);
        break;
    case PCA_OUT_OF_MEMORY: next.max_bytes = previous->cost.bytes; break;
    case PCA_NOT_CONVERGED:
    case PCA_OVER_MEMORY_LIMIT: break;
    }
    next.excluded_solvers |= 1U << previous->solver;
    if (previous->solver == PCA_SOLVER_KRYLOV)
        next.may_retry_krylov = feedback.outcome == PCA_NOT_CONVERGED && isfinite(previous->budget);
    return next;
}

bool pca_select_next_plan(pca_context *context, const pca_problem *problem, const pca_plan *previous,
                          pca_feedback feedback, pca_plan *next)
{
    const pca_constraints constraints = tighten_constraints(problem, previous, feedback);
    return select_cheapest(context, problem, constraints, ~constraints.excluded_solvers, 0, next) ||
           (constraints.may_retry_krylov &&
            select_cheapest(context, problem, constraints, 1U << PCA_SOLVER_KRYLOV, 0, next));
}

static const char *get_memory_advice(const pca_problem *problem, const pca_constraints *constraints)
{
    const pca_backend backend = problem->options->backend;
    if (backend == PCA_BACKEND_AUTO && constraints->excluded_solvers & 1U << PCA_SOLVER_EIGEN)
        return "the weakest components need the SVD; raise the limit, keep fewer components or choose EIGEN";
    if (backend == PCA_BACKEND_AUTO || backend == PCA_BACKEND_KRYLOV || problem->input_kind != PCA_INPUT_ROWS)
        return "raise the limit or keep fewer components";
    return "raise the limit, or keep few components and choose the AUTO or KRYLOV backend";
}

bool pca_report_no_plan(pca_context *context, const pca_problem *problem, const pca_plan *plan)
{
    if (!isfinite(plan->cost.bytes)) return pca_report_lapack_size_error(context, problem->order);
    return pca_report_memory_error(context, plan->cost.bytes, get_memory_advice(problem, &plan->constraints));
}
