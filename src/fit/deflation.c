/* deflation.c: Lanczos on PCP, where P = I - UU' and U holds the accepted eigenvectors.
 *
 * XPv is as small as the largest remaining standard deviation, so the operator's rounding error falls from eps
 * sigma_1^2 to eps sigma_1 sigma_top. One power step on U first makes its coupling to the rest negligible. */
#include "fit/dense_eigen.h"
#include "fit/refinement_steps.h"
#include "linalg/orthonormal.h"

typedef struct deflated_covariance {
    pca_view x;
    pca_basis accepted;
} deflated_covariance;

[[nodiscard]] static bool apply_deflated(pca_context *context, const void *state, const pca_matrix *block,
                                         const pca_matrix *product)
{
    const deflated_covariance *c = state;
    if (c->accepted.vectors.cols == 0)
        return context->engine->apply_covariance(context, &c->x, PCA_COMPUTE_F64, block, product);
    PCA_ARENA_SCOPE(context);
    pca_matrix projected, coefficients;
    if (!pca_allocate_matrix(context, block->rows, block->cols, &projected) ||
        !pca_allocate_matrix(context, c->accepted.vectors.cols, block->cols, &coefficients))
        return false;
    pca_copy_matrix(block, 1, &projected);
    return pca_project_out(context, &c->accepted, &projected, &coefficients) &&
           context->engine->apply_covariance(context, &c->x, PCA_COMPUTE_F64, &projected, product) &&
           pca_project_out(context, &c->accepted, product, &coefficients);
}

/* Orthonormalizes `block` against the accepted vectors, and stores it after them. */
[[nodiscard]] static bool store_vectors(pca_context *context, deflated_covariance *c, const pca_matrix *block)
{
    if (!pca_orthonormalize_block(context, &c->accepted, block, false)) return false;
    const pca_matrix destination = pca_get_columns(&c->accepted.vectors, c->accepted.vectors.cols, block->cols);
    pca_copy_matrix(block, 1, &destination);
    return true;
}

/* Applies a power step to the eigenvectors before `end` that are not accepted yet, and accepts them. */
[[nodiscard]] static bool accept_vectors(pca_context *context, deflated_covariance *c, const pca_eigenpairs *pairs,
                                         int64_t end)
{
    const int64_t first = c->accepted.vectors.cols;
    const pca_matrix block = pca_get_columns(&pairs->vectors, first, end - first);
    pca_matrix product;
    if (!pca_allocate_matrix(context, block.rows, block.cols, &product) ||
        !apply_deflated(context, c, &block, &product) || !store_vectors(context, c, &product))
        return false;
    c->accepted.vectors.cols = end;
    return true;
}

/* The end of the pairs that a stage from `first` resolves. It always resolves its largest. */
static int64_t find_next_stage(const pca_spectrum *spectrum, int64_t first, int64_t end)
{
    const double *values = spectrum->pairs.values;
    const double error = PCA_F64_ERROR * sqrt(values[0] * fmax(values[first], 0));
    int64_t next = first + 1;
    while (next < end && pca_meets_tolerance(spectrum->tolerance, values[next], values[0], error)) next++;
    return next;
}

bool pca_refine_by_deflation(pca_context *context, pca_spectrum *spectrum, int64_t first, int64_t count)
{
    if (spectrum->backend != PCA_BACKEND_KRYLOV || spectrum->compute_type != PCA_COMPUTE_F64 ||
        !pca_has_rows(spectrum) || !pca_is_path_enabled(PCA_PATH_DEFLATION))
        return true;
    pca_record_path(PCA_PATH_DEFLATION);
    pca_eigenpairs *pairs = &spectrum->pairs;
    deflated_covariance c = {pca_center_eagerly(spectrum->x), {.vectors = pca_get_columns(&pairs->vectors, 0, 0)}};
    const pca_operator op = {
        spectrum->problem->order, PCA_PAD,
        context->engine->estimate_cost(context, &c.x, PCA_APPLY_COVARIANCE, PCA_COMPUTE_F64, PCA_PAD), apply_deflated,
        &c};

    for (const int64_t end = pca_min(count, spectrum->rank); first < end;
         first = find_next_stage(spectrum, first, end)) {
        PCA_ARENA_SCOPE(context);
        pca_stopping_criteria criteria = pca_get_stopping_criteria(spectrum->problem, 1, spectrum->budget);
        criteria.eigenpair_count = pairs->count - first;
        criteria.undeflated_norm = pairs->values[0];
        pca_eigenpairs trailing;
        pca_lanczos_status status;
        if (!accept_vectors(context, &c, pairs, first) || !pca_run_lanczos(context, &op, &criteria, &trailing, &status))
            return false;
        if (status != PCA_LANCZOS_CONVERGED) {
            spectrum->outcome = PCA_NOT_CONVERGED;
            return true;
        }
        if (!store_vectors(context, &c, &trailing.vectors)) return false;
        for (int64_t i = first; i < pairs->count; i++)
            pairs->values[i] = fmin(trailing.values[i - first], pairs->values[i - 1]);
    }
    spectrum->is_verified = true;
    spectrum->refined_count = pairs->count;
    return true;
}
