/* scatter_matrix.c: forms C. */
#include "fit/scatter_matrix.h"

#include "fit/column_blocks.h"

bool pca_compute_covariance(pca_context *context, const pca_view *x, pca_arithmetic arithmetic, pca_matrix *scatter)
{
    if (!pca_allocate_result_matrix(context, pca_count_cols(x), scatter) ||
        !context->engine->compute_scatter(context, x, arithmetic, scatter))
        return false;
    pca_symmetrize(scatter, 1 / x->scaled_weight_sum);
    return true;
}

bool pca_form_scatter(pca_context *context, pca_standard_form *form, pca_arithmetic *arithmetic, pca_matrix *scatter)
{
    const pca_problem *problem = form->problem;
    if (problem->input_kind == PCA_INPUT_SCATTER) {
        *scatter = form->summary_matrix;
        return true;
    }
    pca_record_path(pca_is_wide(problem) ? PCA_PATH_GRAM_MATRIX : PCA_PATH_SCATTER_MATRIX);
    if (pca_is_wide(problem) && pca_fuses_block_moments(problem, form->moment_bits, arithmetic->type)) {
        if (!pca_allocate_result_matrix(context, problem->order, scatter) ||
            !pca_reduce_column_blocks(context, form, PCA_COMPUTE_SCATTER, *arithmetic, scatter))
            return false;
        pca_symmetrize(scatter, 1 / form->x.scaled_weight_sum);
        return true;
    }
    if (!pca_uses_summary(problem, form->moment_bits))
        return pca_standardize_rows(context, form, arithmetic->type) &&
               pca_compute_covariance(context, &form->x, *arithmetic, scatter);
    pca_summary summary;
    if (!pca_allocate_uninitialized_summary(context, PCA_SUMMARY_SCATTER, problem->d, &summary)) return false;
    *scatter = summary.matrix;
    return pca_summarize_view(context, &problem->data, arithmetic, &summary) &&
           pca_standardize_summary(context, form, pca_get_moment_bits(problem, arithmetic->type), &summary);
}

pca_cost pca_add_scatter_cost(pca_context *context, const pca_problem *problem, const pca_plan *plan,
                              pca_cost solve_cost)
{
    if (problem->input_kind == PCA_INPUT_SCATTER) return solve_cost;
    const pca_compute_type type = plan->arithmetic.type;
    const bool uses_summary = pca_uses_summary(problem, plan->constraints.moment_bits);
    const pca_cost form_cost = uses_summary
                                   ? pca_estimate_summary_cost(context, &problem->data, PCA_SUMMARY_SCATTER, type)
                                   : pca_estimate_operation_cost(context, problem, PCA_COMPUTE_SCATTER, type, 0);
    const pca_cost cost =
        pca_add_live_elements(pca_sequence_costs(form_cost, solve_cost), pca_count_summary_elements(problem->order));
    if (uses_summary || plan->constraints.moment_bits > 0) return cost;
    return pca_sequence_costs(pca_estimate_extra_moments_cost(context, problem, type), cost);
}

pca_cost pca_estimate_extra_moments_cost(pca_context *context, const pca_problem *problem,
                                         pca_compute_type compute_type)
{
    pca_cost cost = pca_estimate_operation_cost(context, problem, PCA_COMPUTE_MOMENTS, compute_type, 0);
    if (problem->data.reader) cost.cycles -= problem->data.reader->pass_cycles;
    return cost;
}
