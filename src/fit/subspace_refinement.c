/* subspace_refinement.c: Rayleigh-Ritz on the trailing eigenvectors W, in stages.
 *
 * (XW)'(XW) has rounding errors relative to its own largest eigenvalue, so a stage resolves about five more decades of
 * variance, and leaves the rest to the next. The coupling U'CW to the leading eigenvectors U adds at most
 * |U'CW|^2 / min(values of U) to each Ritz value: that is bounded, or else measured, or else removed. Coupling to
 * eigenvectors that were not computed subtracts at most residual^2 / gap. */
#include "fit/subspace_refinement.h"

#include "fit/refinement_steps.h"
#include "fit/select_rank.h"
#include "fit/subspace_coupling.h"

constexpr int MAX_STAGE_COUNT = 16;

/* With U's values above this fraction of the largest, one first-order correction removes the coupling. */
constexpr double MIN_LEADING_FRACTION = 1e-6;

/* Whether the coupling to the eigenvectors that were not computed is within the tolerance for pairs first .. count - 1,
 * and so are their residuals, which refinement does not reduce. */
static bool is_subspace_accurate(const pca_spectrum *spectrum, int64_t first, int64_t count)
{
    const int64_t vector_count = spectrum->pairs.vectors.cols;
    const double *values = spectrum->pairs.values;
    /* The next value may not have converged, so only half of the gap down to it counts. */
    const double uncomputed =
        (values[vector_count - 1] +
         (vector_count < spectrum->pairs.count ? values[vector_count] : spectrum->pairs.next_value)) /
        2;
    for (int64_t i = first; i < pca_min(count, spectrum->rank); i++) {
        const double rounding = pca_bound_residual(spectrum, i);
        if (spectrum->compute_type == PCA_COMPUTE_F32 &&
            rounding > pca_get_max_residual(spectrum->tolerance, fabs(values[i]), values[0]))
            return false;
        if (vector_count == spectrum->problem->order) continue;
        const double residual = rounding + spectrum->tolerance.relative * fabs(values[i]),
                     gap = values[i] - uncomputed - 2 * rounding;
        if (!(gap > 0) || !pca_meets_tolerance(spectrum->tolerance, values[i], values[0], residual * residual / gap))
            return false;
    }
    return true;
}

int64_t pca_count_needed_vectors(const pca_spectrum *spectrum)
{
    const int64_t count = pca_select_rank(spectrum);
    if (count > spectrum->pairs.vectors.cols || !pca_has_rows(spectrum) ||
        spectrum->pairs.values[count - 1] <= 16 * pca_bound_value_error(spectrum, count - 1))
        return count;
    const int64_t first = pca_find_first_unverified(spectrum, count);
    return is_subspace_accurate(spectrum, first, count)
               ? count
               : pca_min(count + PCA_REFINEMENT_MARGIN, spectrum->problem->order);
}

/* The index of the last computed eigenvector that is not known to be null. */
static int64_t find_last_index(const pca_spectrum *spectrum)
{
    return pca_min(spectrum->pairs.vectors.cols, spectrum->rank) - 1;
}

/* Whether adding `coupling_error` to an eigenvalue of at least `min_value` takes at most half of its bound. */
static bool is_coupling_negligible(const pca_spectrum *spectrum, double min_value, double coupling_error)
{
    min_value = fmax(min_value, 0);
    return sqrt(min_value + coupling_error) - sqrt(min_value) <=
           pca_get_max_std_dev_error(spectrum->tolerance, min_value, spectrum->pairs.values[0]) / 2;
}

/* Whether a stage whose largest eigenvalue is `stage_largest` resolves `value`. */
static bool is_resolved_by_stage(const pca_spectrum *spectrum, double value, double stage_largest)
{
    return pca_meets_tolerance(spectrum->tolerance, value, spectrum->pairs.values[0],
                               4 * PCA_F64_ERROR * stage_largest);
}

/* Replaces the pairs from `first` on by the Ritz pairs of their span. */
[[nodiscard]] static bool apply_rayleigh_ritz(pca_context *context, const pca_view *x, const pca_eigenpairs *pairs,
                                              int64_t first)
{
    PCA_ARENA_SCOPE(context);
    const pca_matrix trailing = pca_get_columns(&pairs->vectors, first, pairs->vectors.cols - first);
    pca_matrix projected, rotated;
    pca_eigenpairs ritz;
    if (!pca_allocate_uninitialized_matrix(context, trailing.cols, trailing.cols, &projected) ||
        !context->engine->compute_projected_covariance(context, x, &trailing, &projected) ||
        !pca_solve_whole_spectrum(context, &projected, trailing.cols, &ritz) ||
        !pca_allocate_uninitialized_matrix(context, trailing.rows, trailing.cols, &rotated) ||
        !pca_multiply(context, &trailing, &ritz.vectors, 0, &rotated))
        return false;
    pca_copy_matrix(&rotated, 1, &trailing);
    memcpy(pairs->values + first, ritz.values, (size_t)trailing.cols * sizeof *ritz.values);
    return true;
}

/* Where the stage after the one from `first` starts; `last` + 1 if none is needed. It accepts the resolved pairs whose
 * coupling to the rest is negligible, and always those within a factor of 16 of its largest. */
static int64_t find_next_stage(const pca_spectrum *spectrum, const double *values, int64_t first, int64_t last)
{
    const double stage_largest = values[first], error = PCA_F64_ERROR * stage_largest;
    if (!(stage_largest > 0) || is_resolved_by_stage(spectrum, values[last], stage_largest)) return last + 1;
    int64_t next = first + 1;
    while (next <= last && (16 * values[next] >= stage_largest ||
                            (is_resolved_by_stage(spectrum, values[next], stage_largest) &&
                             is_coupling_negligible(spectrum, values[last] - error, error * error / values[next]))))
        next++;
    return next;
}

/* Refines `refined`, the pairs of `spectrum` from `first` on. Sets `*is_verified` if the tolerance then holds. */
[[nodiscard]] static bool refine_in_stages(pca_context *context, const pca_spectrum *spectrum, int64_t first,
                                           const pca_eigenpairs *refined, bool *is_verified)
{
    const pca_eigenpairs *pairs = &spectrum->pairs;
    const int64_t last = find_last_index(spectrum) - first;
    const pca_view x = pca_center_eagerly(spectrum->x);

    double coupling_error = pca_bound_coupling_error(spectrum, first);
    const double min_value = pairs->values[first + last] - pca_bound_value_error(spectrum, first + last);
    if (!is_coupling_negligible(spectrum, min_value, coupling_error) &&
        !pca_estimate_coupling_error(context, spectrum, first, &refined->vectors, &coupling_error))
        return false;
    /* A correction as large as f32's errors would leave W measurably non-orthogonal to U. */
    if (spectrum->compute_type == PCA_COMPUTE_F64 && !is_coupling_negligible(spectrum, min_value, coupling_error)) {
        if (!pca_decouple_subspace(context, spectrum, first, &refined->vectors)) return false;
        coupling_error = 0;
    }

    int64_t next = 0;
    for (int stage = 0; next <= last && stage < MAX_STAGE_COUNT; stage++) {
        pca_record_path(stage == 0 ? PCA_PATH_SUBSPACE_REFINEMENT : PCA_PATH_REFINEMENT_STAGES);
        if (!apply_rayleigh_ritz(context, &x, refined, next)) return false;
        next = find_next_stage(spectrum, refined->values, next, last);
    }
    *is_verified =
        next > last && (coupling_error == 0 ||
                        is_coupling_negligible(spectrum, refined->values[last] - coupling_error, coupling_error));
    return true;
}

/* Works on a copy, so that `spectrum` changes only if the result is verified. */
[[nodiscard]] static bool refine_from(pca_context *context, pca_spectrum *spectrum, int64_t first)
{
    PCA_ARENA_SCOPE(context);
    const pca_eigenpairs *pairs = &spectrum->pairs;
    const pca_matrix trailing = pca_get_columns(&pairs->vectors, first, pairs->vectors.cols - first);
    pca_eigenpairs refined;
    if (!pca_allocate_eigenpairs(context, trailing.rows, trailing.cols, trailing.cols, &refined)) return false;
    pca_copy_matrix(&trailing, 1, &refined.vectors);
    if (!refine_in_stages(context, spectrum, first, &refined, &spectrum->is_verified)) return false;
    if (spectrum->is_verified) {
        pca_copy_matrix(&refined.vectors, 1, &trailing);
        for (int64_t i = first; i < pairs->vectors.cols; i++)
            pairs->values[i] = fmin(refined.values[i - first], i > 0 ? pairs->values[i - 1] : INFINITY);
        spectrum->refined_count = pairs->vectors.cols;
    }
    return true;
}

/* Whether refining the last `width` of `vector_count` eigenvectors is cheaper than the alternative: the same solver in
 * f64, or a QR factorization, which costs about one full-width stage. A stage holds up to seven matrices. */
static bool is_cheaper_than_restart(pca_context *context, const pca_spectrum *spectrum, int64_t first,
                                    int64_t vector_count)
{
    const int64_t width = vector_count - first, last = find_last_index(spectrum);
    if (spectrum->compute_type != PCA_COMPUTE_F64) return 3 * width <= spectrum->problem->order;
    if (!pca_is_within_memory_limit(context,
                                    7 * pca_count_matrix_elements(spectrum->problem->order, width) * sizeof(double)))
        return false;
    if (2 * width <= spectrum->problem->order || pca_count_rows(&spectrum->x) < 4 * spectrum->problem->order)
        return true;
    const double *values = spectrum->pairs.values, min_value = values[last] - pca_bound_value_error(spectrum, last);
    return vector_count == spectrum->pairs.vectors.cols && min_value > 0 &&
           is_resolved_by_stage(spectrum, min_value, values[first]);
}

bool pca_refine_trailing_pairs(pca_context *context, pca_spectrum *spectrum, int64_t first, int64_t count)
{
    if (!pca_has_rows(spectrum) || !pca_is_path_enabled(PCA_PATH_SUBSPACE_REFINEMENT)) return true;
    const bool is_f64 = spectrum->compute_type == PCA_COMPUTE_F64,
               needs_all_vectors =
                   count > spectrum->pairs.vectors.cols || !is_subspace_accurate(spectrum, first, count);
    const int64_t vector_count = needs_all_vectors ? spectrum->problem->order : spectrum->pairs.vectors.cols;
    if (needs_all_vectors && !(is_f64 && spectrum->scatter.data)) return true;

    /* A few f32 pairs are all refined, so that none is coupled to the others. */
    if (!is_f64 && vector_count < spectrum->problem->order) first = 0;
    const double *values = spectrum->pairs.values;
    while (is_f64 && first > 0 && values[first - 1] < MIN_LEADING_FRACTION * values[0]) first--;
    if (!is_cheaper_than_restart(context, spectrum, first, vector_count)) return true;
    if (needs_all_vectors && !pca_solve_whole_spectrum(context, &spectrum->scatter, vector_count, &spectrum->pairs))
        return false;
    return refine_from(context, spectrum, first);
}
