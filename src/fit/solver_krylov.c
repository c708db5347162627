/* solver_krylov.c: block Lanczos on X itself, with one pass over the data for each block of vectors. */
#include "base/tuning.h"
#include "fit/dense_eigen.h"
#include "fit/error_bounds.h"
#include "fit/sample_spectrum.h"
#include "fit/solver.h"

typedef struct covariance_operator {
    pca_view x;
    pca_compute_type compute_type;
} covariance_operator;

static bool apply_covariance(pca_context *context, const void *state, const pca_matrix *block,
                             const pca_matrix *product)
{
    const covariance_operator *covariance = state;
    return context->engine->apply_covariance(context, &covariance->x, covariance->compute_type, block, product);
}

/* Where a pass is I/O, a wider block saves more passes than it adds in arithmetic. */
static int64_t select_block_width(const pca_engine *engine, const covariance_operator *covariance,
                                  int64_t eigenpair_count)
{
    const int64_t width = engine->select_block_width(&covariance->x, covariance->compute_type, eigenpair_count);
    if (!covariance->x.reader || !covariance->x.reader->is_external) return width;
    return pca_max(
        width, pca_clamp(pca_pad_size(eigenpair_count / 2), PCA_MIN_SOURCE_KRYLOV_WIDTH, PCA_MAX_SOURCE_KRYLOV_WIDTH));
}

static pca_operator make_operator(pca_context *context, const covariance_operator *covariance, int64_t eigenpair_count)
{
    const pca_engine *engine = context->engine;
    const int64_t width = select_block_width(engine, covariance, eigenpair_count);
    const pca_cost cost =
        engine->estimate_cost(context, &covariance->x, PCA_APPLY_COVARIANCE, covariance->compute_type, width);
    return (pca_operator){pca_count_cols(&covariance->x), width, cost, apply_covariance, covariance};
}

/* On a steadily decaying spectrum. */
static pca_cost estimate_iteration_cost(pca_context *context, const pca_problem *problem, const pca_plan *plan)
{
    const covariance_operator covariance = {pca_get_tall_view(problem), plan->arithmetic.type};
    const pca_operator op = make_operator(context, &covariance, plan->constraints.eigenpair_count);
    const pca_stopping_criteria criteria =
        pca_get_stopping_criteria(problem, plan->constraints.eigenpair_count, INFINITY);
    return pca_estimate_lanczos_cost(context, &op, &criteria);
}

static bool plan_krylov(pca_context *context, const pca_problem *problem, pca_cost build_cost, pca_plan *plan)
{
    if (!pca_allows_backend(problem, PCA_BACKEND_KRYLOV) || problem->input_kind != PCA_INPUT_ROWS) return false;
    const pca_input *input = &problem->data.input;
    const bool is_sparse = pca_is_sparse(&problem->data);
    const bool gains_by_f32 = is_sparse ? input->stored > PCA_MIN_F32_KRYLOV_ENTRIES
                                        : (double)input->rows * (double)input->cols > PCA_MIN_F32_KRYLOV_ELEMENTS;
    plan->backend = PCA_BACKEND_KRYLOV;
    plan->arithmetic.type = gains_by_f32 ? pca_get_working_type(problem, &plan->constraints) : PCA_COMPUTE_F64;
    pca_cost iteration_cost = estimate_iteration_cost(context, problem, plan);
    iteration_cost.cycles *= is_sparse ? PCA_SPARSE_KRYLOV_SLOWDOWN : PCA_DENSE_KRYLOV_SLOWDOWN;
    plan->cost =
        pca_sequence_costs(pca_estimate_operation_cost(context, problem, PCA_COMPUTE_MOMENTS, PCA_COMPUTE_F64, 0),
                           pca_sequence_costs(iteration_cost, build_cost));
    return true;
}

/* Where a flat spectrum would make another solver cheaper, a sample of rows decides. A sample can miss a weak component
 * that would have converged quickly, so it does not decide elsewhere. */
[[nodiscard]] static bool predict_convergence(pca_context *context, pca_standard_form *form, const pca_plan *plan,
                                              pca_outcome *outcome)
{
    const pca_problem *problem = form->problem;
    const int64_t count = plan->constraints.eigenpair_count;
    if (pca_is_sparse(&problem->data) || problem->data.reader || 3 * count + 16 >= problem->order / 2 ||
        plan->budget >= PCA_FLAT_KRYLOV_SLOWDOWN * estimate_iteration_cost(context, problem, plan).cycles)
        return true;
    pca_sample_spectrum sample;
    if (!pca_compute_sample_spectrum(context, form, plan->arithmetic.type, count, count, &sample)) return false;
    bool has_gap = !sample.has_no_gap;
    if (!has_gap && !pca_search_for_gap(context, form, count, plan->budget, &has_gap)) return false;
    if (!has_gap) *outcome = PCA_NOT_CONVERGED;
    return true;
}

/* The products have a scatter matrix's rounding errors, and each block of vectors is rounded to f32 as well. */
[[nodiscard]] static bool compute_f32_error_scales(pca_context *context, pca_spectrum *spectrum)
{
    const pca_standard_form *form = spectrum->form;
    const int64_t order = form->problem->order;
    double *variances = pca_allocate(context, order, sizeof *variances);
    if (!variances) return false;
    const double row_variance = fmax(form->max_column_variance, form->total_variance / (double)order);
    for (int64_t j = 0; j < order; j++)
        variances[j] = spectrum->pairs.values[0] / 128 +
                       (pca_is_wide(form->problem) ? row_variance : pow(form->rms[j] * form->inverse_scale[j], 2));
    spectrum->trace = form->total_variance;
    return pca_compute_error_scales(context, variances, 1, spectrum);
}

static bool solve_krylov(pca_context *context, pca_standard_form *form, const pca_plan *plan, pca_spectrum *spectrum)
{
    const pca_compute_type type = plan->arithmetic.type;
    if (!predict_convergence(context, form, plan, &spectrum->outcome)) return false;
    if (spectrum->outcome != PCA_ACCEPTED) return true;
    if (!pca_standardize_rows(context, form, type)) return false;
    pca_init_spectrum(spectrum, form, type);

    const covariance_operator covariance = {form->x, type};
    const pca_operator op = make_operator(context, &covariance, plan->constraints.eigenpair_count);
    pca_stopping_criteria criteria =
        pca_get_stopping_criteria(form->problem, plan->constraints.eigenpair_count, plan->budget);
    criteria.is_f32 = type == PCA_COMPUTE_F32;
    pca_record_path(PCA_PATH_KRYLOV);
    if (criteria.is_f32) pca_record_path(PCA_PATH_F32_FIT);
    pca_lanczos_status status;
    if (!pca_run_lanczos(context, &op, &criteria, &spectrum->pairs, &status)) return false;
    if (status == PCA_LANCZOS_CONVERGED) return !criteria.is_f32 || compute_f32_error_scales(context, spectrum);
    spectrum->outcome = status == PCA_LANCZOS_NEEDS_F64 ? PCA_NEEDS_F64 : PCA_NOT_CONVERGED;
    return true;
}

const pca_solver pca_krylov_solver = {plan_krylov, solve_krylov};
