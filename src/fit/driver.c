/* driver.c: the loop that serves every fit. */
#include "fit/driver.h"

#include "fit/refinement.h"
#include "fit/select_rank.h"
#include "fit/subspace_refinement.h"

/* Constraints only tighten, and the eigenpair count grows geometrically, so no fit comes near this. */
constexpr int MAX_ATTEMPTS = 128;

/* Reduced-precision eigenvectors are too inaccurate to measure so small a residual variance with. */
static bool is_residual_variance_lost(const pca_spectrum *spectrum)
{
    const int64_t count = pca_count_kept_components(spectrum);
    return spectrum->compute_type != PCA_COMPUTE_F64 && count < spectrum->rank && !pca_is_fully_refined(spectrum) &&
           pca_sum_discarded_values(spectrum, count) < PCA_MIN_RESIDUAL_FRACTION * spectrum->form->total_variance;
}

/* Refines a solver's `spectrum`, and sets its outcome unless that meets the tolerance. */
[[nodiscard]] static bool verify_solution(pca_context *context, pca_spectrum *spectrum, int64_t *needed_count)
{
    *needed_count = pca_count_needed_vectors(spectrum);
    if (*needed_count > spectrum->pairs.vectors.cols) {
        spectrum->outcome = PCA_NEEDS_PAIRS;
        return true;
    }
    bool is_verified;
    if (!pca_refine_solution(context, spectrum, &is_verified)) return false;
    /* Without rows no solver can do better, and the bound on variances applies. */
    if (spectrum->outcome == PCA_ACCEPTED && pca_has_rows(spectrum) &&
        (!is_verified || is_residual_variance_lost(spectrum)))
        spectrum->outcome = spectrum->compute_type == PCA_COMPUTE_F64 ? PCA_NOT_VERIFIED : PCA_NEEDS_F64;
    return true;
}

/* A memory error is an outcome, which stays recorded in `context`. Any other error returns false. */
[[nodiscard]] static bool run_attempt(pca_context *context, pca_standard_form *form, const pca_plan *plan,
                                      pca_spectrum *spectrum, pca_feedback *feedback)
{
    *spectrum = (pca_spectrum){.backend = plan->backend, .budget = plan->budget};
    *feedback = (pca_feedback){};
    pca_set_remaining_cycles(context, plan->cost.cycles);
    const bool is_ok =
        pca_get_solver(plan->solver)->solve(context, form, plan, spectrum) &&
        (spectrum->outcome != PCA_ACCEPTED || verify_solution(context, spectrum, &feedback->eigenpair_count));
    feedback->moment_bits = form->moment_bits;
    feedback->outcome = is_ok                               ? spectrum->outcome
                        : context->status == PCA_ERR_MEMORY ? PCA_OUT_OF_MEMORY
                                                            : PCA_OVER_MEMORY_LIMIT;
    return is_ok || context->status == PCA_ERR_MEMORY || context->status == PCA_ERR_TOO_LARGE;
}

static void record_transition(const pca_plan *previous, pca_outcome outcome, const pca_plan *next)
{
    if (outcome == PCA_NEEDS_F64) pca_record_path(PCA_PATH_F32_TO_F64);
    if (outcome == PCA_OUT_OF_MEMORY || outcome == PCA_OVER_MEMORY_LIMIT) pca_record_path(PCA_PATH_SMALLER_PLAN);
    if (previous->backend == PCA_BACKEND_EIGEN && next->backend == PCA_BACKEND_SVD)
        pca_record_path(PCA_PATH_EIGEN_TO_SVD);
    if (previous->backend == PCA_BACKEND_KRYLOV && next->backend == PCA_BACKEND_EIGEN)
        pca_record_path(PCA_PATH_KRYLOV_TO_EIGEN);
}

[[nodiscard]] static bool run_attempts(pca_context *context, pca_standard_form *form, pca_plan plan,
                                       pca_spectrum *spectrum)
{
    const pca_problem *problem = form->problem;
    const pca_allocation *mark = pca_get_arena_mark(context);
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        pca_feedback feedback;
        if (!run_attempt(context, form, &plan, spectrum, &feedback)) return false;
        if (feedback.outcome == PCA_ACCEPTED) return true;
        if (feedback.outcome == PCA_NOT_CONVERGED && problem->options->backend == PCA_BACKEND_KRYLOV) break;
        pca_reset_arena(context, mark);
        pca_plan next;
        /* A memory error that is already recorded takes precedence over this report. */
        if (!pca_select_next_plan(context, problem, &plan, feedback, &next))
            return pca_report_no_plan(context, problem, &next);
        context->status = PCA_OK;
        record_transition(&plan, feedback.outcome, &next);
        plan = next;
    }
    return PCA_FAIL(context, PCA_ERR_CONVERGENCE,
                    "Lanczos did not converge on %" PRId64
                    " components: choose the EIGEN backend or a larger tolerance",
                    plan.constraints.eigenpair_count);
}

bool pca_solve_problem(pca_context *context, pca_standard_form *form, pca_plan plan, pca_spectrum *spectrum)
{
    /* The caller's error is written only on failure, so one that the fit recovers from must not reach it. */
    pca_error error, *caller_error = context->error;
    context->error = &error;
    const bool is_ok = run_attempts(context, form, plan, spectrum);
    context->error = caller_error;
    if (!is_ok && caller_error) *caller_error = error;
    return is_ok;
}
