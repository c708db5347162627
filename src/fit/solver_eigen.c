/* solver_eigen.c: forms C, and computes its eigenpairs. */
#include "base/tuning.h"
#include "fit/dense_eigen.h"
#include "fit/sample_spectrum.h"
#include "fit/scatter_matrix.h"
#include "fit/solver.h"

constexpr int64_t MAX_ORDER = 1 << 24;

/* A second attempt is likelier when every component is kept. Wide data has many centers and scales to convert to f32,
 * and would leave many components to be reorthogonalized. A reader has no sample of rows to predict that attempt from.
 */
static bool has_f32_shape(const pca_problem *problem, int64_t eigenpair_count)
{
    if (pca_is_wide(problem)) return problem->order >= 16 && 3 * eigenpair_count <= problem->order;
    if (problem->data.reader && 3 * eigenpair_count > problem->order) return false;
    return problem->order >= (eigenpair_count == problem->order ? 48 : 9);
}

static pca_arithmetic select_arithmetic(pca_context *context, const pca_problem *problem,
                                        const pca_constraints *constraints, pca_cost solve_cost)
{
    const pca_input *input = &problem->data.input;
    if (input->format != PCA_DENSE) return (pca_arithmetic){.type = PCA_COMPUTE_F64};
    if (pca_get_element_size(input->type) == 1 && !input->weights &&
        pca_uses_summary(problem, constraints->moment_bits) && context->engine->min_compute_type == PCA_COMPUTE_I16 &&
        pca_is_path_enabled(PCA_PATH_EXACT_I16))
        return (pca_arithmetic){.type = PCA_COMPUTE_I16, .is_exact = true};

    /* f32 speeds up only the product, and if it fails the eigensolver runs twice as well. */
    const double cycles =
        (double)input->rows * (double)input->cols * (double)problem->order / 2 / pca_get_fma_per_cycle();
    const bool gains_by_f32 = has_f32_shape(problem, constraints->eigenpair_count) &&
                              cycles > PCA_MIN_F32_SYRK_CYCLES && 2 * cycles > solve_cost.cycles;
    return (pca_arithmetic){.type = gains_by_f32 ? pca_get_working_type(problem, constraints) : PCA_COMPUTE_F64};
}

static bool plan_eigen(pca_context *context, const pca_problem *problem, pca_cost build_cost, pca_plan *plan)
{
    /* On a summary this solver serves KRYLOV, and a scatter matrix has no other solver. */
    const bool is_krylov = problem->input_kind != PCA_INPUT_ROWS && problem->options->backend == PCA_BACKEND_KRYLOV;
    plan->backend = is_krylov ? PCA_BACKEND_KRYLOV : PCA_BACKEND_EIGEN;
    if (problem->order > MAX_ORDER ||
        (!pca_allows_backend(problem, plan->backend) && problem->input_kind != PCA_INPUT_SCATTER))
        return false;
    const pca_cost solve_cost = pca_estimate_scatter_solver_cost(context, problem, plan->constraints.eigenpair_count);
    plan->arithmetic = select_arithmetic(context, problem, &plan->constraints, solve_cost);
    plan->cost = pca_add_scatter_cost(context, problem, plan, pca_sequence_costs(solve_cost, build_cost));
    return true;
}

static bool solve_eigen(pca_context *context, pca_standard_form *form, const pca_plan *plan, pca_spectrum *spectrum)
{
    const int64_t count = plan->constraints.eigenpair_count;
    pca_arithmetic arithmetic = plan->arithmetic;
    if (!pca_predict_scatter_outcome(context, form, plan, &spectrum->outcome)) return false;
    if (spectrum->outcome != PCA_ACCEPTED) return true;

    pca_matrix scatter;
    if (!pca_form_scatter(context, form, &arithmetic, &scatter)) return false;
    if (arithmetic.type == PCA_COMPUTE_F32) pca_record_path(PCA_PATH_F32_FIT);
    if (arithmetic.type == PCA_COMPUTE_I16) pca_record_path(PCA_PATH_EXACT_I16);
    pca_init_spectrum(spectrum, form, arithmetic.is_exact ? PCA_COMPUTE_F64 : arithmetic.type);
    return pca_solve_scatter(context, &scatter, count, spectrum);
}

const pca_solver pca_eigen_solver = {plan_eigen, solve_eigen};
