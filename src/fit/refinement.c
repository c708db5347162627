/* refinement.c: applies the refinement steps in order. */
#include "fit/refinement.h"

#include "fit/refinement_steps.h"
#include "fit/select_rank.h"

/* MLE reads every value. So does a residual variance that cancels, when there are no rows to compute it from. */
static int64_t count_values_to_verify(const pca_spectrum *spectrum)
{
    const pca_problem *problem = spectrum->problem;
    if (problem->options->selection == PCA_SELECT_MLE) return problem->order;
    const int64_t count = pca_select_rank(spectrum);
    const bool needs_discarded_values =
        !pca_has_rows(spectrum) && pca_is_strict(problem->options) && count < spectrum->rank &&
        pca_sum_discarded_values(spectrum, count) < 1e3 * PCA_F64_ERROR * spectrum->form->total_variance;
    return needs_discarded_values ? problem->order : count;
}

bool pca_refine_solution(pca_context *context, pca_spectrum *spectrum, bool *is_verified)
{
    static pca_refinement_step *const steps[] = {pca_verify_numerical_rank, pca_verify_f32_residuals,
                                                 pca_refine_by_cholesky, pca_refine_trailing_pairs,
                                                 pca_refine_by_deflation};
    const int64_t count = count_values_to_verify(spectrum);
    for (size_t i = 0;; i++) {
        const int64_t first_unverified =
            pca_find_first_unverified(spectrum, pca_min(count, spectrum->pairs.vectors.cols));
        *is_verified = first_unverified == count;
        if (*is_verified || i == sizeof steps / sizeof *steps) return true;
        if (!steps[i](context, spectrum, first_unverified, count)) return false;
        if (spectrum->outcome != PCA_ACCEPTED) return true;
    }
}
