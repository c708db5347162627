/* null_space.c: verifies in one pass that the variance outside the leading eigenvectors U is null.
 *
 * For random probes P orthogonal to U, trace(P'CP) estimates that variance. Rounding errors in U add some of U's own
 * variance. Where that matters, a second pass removes it with the Schur complement P'CP - (U'CP)' inv(L) (U'CP), where
 * L holds U's eigenvalues. */
#include "fit/norm_estimate.h"
#include "fit/refinement_steps.h"
#include "fit/subspace_coupling.h"
#include "linalg/orthonormal.h"

[[nodiscard]] static bool verify_by_schur_complement(pca_context *context, const pca_spectrum *spectrum, int64_t first,
                                                     const pca_matrix *probes, bool *is_null)
{
    const double *values = spectrum->pairs.values;
    pca_record_path(PCA_PATH_NULL_SPACE_SCHUR);
    pca_coupling coupling;
    if (!pca_compute_coupling(context, spectrum, first, probes, &coupling)) return false;
    const double trace = fabs(pca_estimate_trace(probes, &coupling.product));
    double variance = trace + 4 * DBL_EPSILON * sqrt(trace * values[0]);
    for (int64_t j = 0; j < first; j++) {
        const pca_matrix row = pca_get_submatrix(&coupling.projected, j, 0, 1, PCA_PROBE_COUNT);
        variance -= pca_estimate_trace(&row, &row) / (values[j] + pca_bound_value_error(spectrum, j));
    }
    /* No null vector's residual exceeds the norm of C on the whole subspace, or the scatter matrix's own error. */
    const double residual = fmin(pca_estimate_norm_bound(&coupling.product), pca_bound_residual(spectrum, first));
    const double std_dev = pca_get_probe_safety_factor(PCA_PROBE_COUNT) * sqrt(fmax(variance, 0));
    *is_null = std_dev <= pca_get_max_std_dev_error(spectrum->tolerance, 0, values[0]) &&
               residual <= pca_get_max_residual(spectrum->tolerance, 0, values[0]);
    return true;
}

bool pca_verify_numerical_rank(pca_context *context, pca_spectrum *spectrum, int64_t first, int64_t)
{
    const double *values = spectrum->pairs.values;
    if (first == 0 || !pca_has_rows(spectrum) || values[first] > pca_bound_value_error(spectrum, first) ||
        !pca_is_path_enabled(PCA_PATH_NULL_SPACE_CHECK))
        return true;
    pca_record_path(PCA_PATH_NULL_SPACE_CHECK);
    PCA_ARENA_SCOPE(context);
    const int64_t order = spectrum->problem->order;
    const pca_basis leading = {.vectors = pca_get_columns(&spectrum->pairs.vectors, 0, first)};
    const pca_view x = pca_center_eagerly(spectrum->x);
    pca_matrix probes, coefficients;
    if (!pca_make_probes(context, order, PCA_PROBE_COUNT, &probes) ||
        !pca_allocate_matrix(context, first, PCA_PROBE_COUNT, &coefficients))
        return false;
    for (int repeat = 0; repeat < 2; repeat++)
        if (!pca_project_out(context, &leading, &probes, &coefficients)) return false;

    /* A direction whose standard deviation is within its bound also has a residual within its own. */
    const double max_variance = pow(
        pca_get_max_std_dev_error(spectrum->tolerance, 0, values[0]) / pca_get_probe_safety_factor(PCA_PROBE_COUNT), 2);
    double variance;
    if (!context->engine->compute_projected_trace(context, &x, &probes, &variance)) return false;
    variance *= pca_get_probe_weight(PCA_PROBE_COUNT);
    bool is_null = variance <= max_variance;
    if (!is_null && variance <= max_variance + pca_bound_coupling_error(spectrum, first) * (double)(order - first) &&
        !verify_by_schur_complement(context, spectrum, first, &probes, &is_null))
        return false;
    if (is_null) spectrum->rank = first;
    return true;
}
