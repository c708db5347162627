/* solver_svd.c: the two solvers that start from the R of X = QR, which does not square the condition number. */
#include "fit/column_blocks.h"
#include "fit/dense_eigen.h"
#include "fit/scatter_matrix.h"
#include "fit/solver.h"

static int64_t count_singular_vectors(const pca_problem *problem)
{
    return problem->options->selection == PCA_SELECT_COUNT ? problem->options->component_count : problem->order;
}

static bool plan_svd(pca_context *context, const pca_problem *problem, pca_cost build_cost, pca_plan *plan)
{
    if (!pca_allows_backend(problem, PCA_BACKEND_SVD) || problem->input_kind == PCA_INPUT_SCATTER) return false;
    plan->backend = PCA_BACKEND_SVD;
    plan->arithmetic.type = PCA_COMPUTE_F64;
    plan->cost = pca_sequence_costs(pca_estimate_svd_cost(problem->order, count_singular_vectors(problem)), build_cost);
    if (isinf(plan->cost.cycles) || problem->input_kind == PCA_INPUT_R_FACTOR) return true;
    const pca_cost qr_cost = pca_estimate_operation_cost(context, problem, PCA_COMPUTE_R_FACTOR, PCA_COMPUTE_F64, 0);
    const double r_elements = pca_count_matrix_elements(pca_count_result_rows(problem->order), problem->order);
    plan->cost = pca_sequence_costs(pca_estimate_extra_moments_cost(context, problem, PCA_COMPUTE_F64),
                                    pca_add_live_elements(pca_sequence_costs(qr_cost, plan->cost), r_elements));
    return true;
}

/* Completes `form`, and allocates and computes R, in one pass over data that has a reader. */
[[nodiscard]] static bool factor_blocks(pca_context *context, pca_standard_form *form, pca_matrix *r)
{
    const pca_problem *problem = form->problem;
    const pca_arithmetic arithmetic = {.type = PCA_COMPUTE_F64};
    if (pca_is_wide(problem))
        return pca_allocate_result_matrix(context, problem->order, r) &&
               pca_reduce_column_blocks(context, form, PCA_COMPUTE_R_FACTOR, arithmetic, r);
    pca_summary summary;
    if (!pca_allocate_summary(context, PCA_SUMMARY_R_FACTOR, problem->d, &summary)) return false;
    *r = summary.matrix;
    return pca_summarize_blocks(context, &problem->data, arithmetic, &summary) &&
           pca_standardize_summary(context, form, 64, &summary);
}

[[nodiscard]] static bool factor_rows(pca_context *context, pca_standard_form *form, pca_matrix *r)
{
    if (!pca_standardize_rows(context, form, PCA_COMPUTE_F64)) return false;
    *r = form->summary_matrix;
    return r->data || (pca_allocate_result_matrix(context, form->problem->order, r) &&
                       context->engine->compute_r_factor(context, &form->x, r));
}

[[nodiscard]] static bool get_r_factor(pca_context *context, pca_standard_form *form, pca_spectrum *spectrum,
                                       pca_matrix *r)
{
    const bool fuses_moments = pca_fuses_block_moments(form->problem, form->moment_bits, PCA_COMPUTE_F64);
    if (!(fuses_moments ? factor_blocks : factor_rows)(context, form, r)) return false;
    pca_init_spectrum(spectrum, form, PCA_COMPUTE_F64);
    return true;
}

static bool solve_svd(pca_context *context, pca_standard_form *form, const pca_plan *, pca_spectrum *spectrum)
{
    pca_matrix r;
    spectrum->is_verified = true;
    spectrum->refined_count = form->problem->order;
    return get_r_factor(context, form, spectrum, &r) &&
           pca_compute_svd(context, &r, count_singular_vectors(form->problem), &spectrum->pairs);
}

/* AUTO prefers this to the SVD: it can be cancelled, starts none of the BLAS's threads, and is usually faster, so the
 * SVD's cost is an upper bound. */
static bool plan_qr_eigen(pca_context *context, const pca_problem *problem, pca_cost build_cost, pca_plan *plan)
{
    return problem->options->backend == PCA_BACKEND_AUTO && problem->input_kind == PCA_INPUT_ROWS &&
           plan_svd(context, problem, build_cost, plan);
}

static bool solve_qr_eigen(pca_context *context, pca_standard_form *form, const pca_plan *plan, pca_spectrum *spectrum)
{
    pca_matrix r, scatter;
    if (!get_r_factor(context, form, spectrum, &r)) return false;
    spectrum->x = pca_make_factor_view(&r);
    return pca_compute_covariance(context, &spectrum->x, plan->arithmetic, &scatter) &&
           pca_solve_scatter(context, &scatter, plan->constraints.eigenpair_count, spectrum);
}

const pca_solver pca_svd_solver = {plan_svd, solve_svd}, pca_qr_eigen_solver = {plan_qr_eigen, solve_qr_eigen};
