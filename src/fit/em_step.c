/* em_step.c: the M-step, the gradient and the stopping test, from the statistics of the E-step.
 *
 * In the terms of expectation.h, the M-step takes the leading eigenpairs of S if it is formed. Otherwise it takes those
 * of H, and corrects the vectors by one step of subspace iteration on S - noise_variance I, which F gives.
 * The step is then lengthened towards Newton's. */
#include "fit/em_step.h"

#include "engine/engine.h"
#include "linalg/orthonormal.h"

/* Beyond this ratio of eigenvalues, the small ones are taken from the SVD of a triangular factor. */
constexpr double MAX_EIGENVALUE_RATIO = 1e7;

/* The smallest excess of a variance over the noise variance, relative to that. It keeps each direction in L. */
constexpr double MIN_RELATIVE_EXCESS = 1e-8;

int64_t pca_count_em_parameters(const pca_em_problem *problem)
{
    return problem->d * pca_get_matrix_stride(problem->k) + pca_pad_size(problem->d + 1);
}

pca_em_parameters pca_split_em_parameters(const pca_em_problem *problem, double *vector)
{
    const pca_matrix loadings = {vector, problem->d, problem->k, pca_get_matrix_stride(problem->k)};
    double *mean = pca_get_row(&loadings, problem->d);
    return (pca_em_parameters){loadings, mean, mean + problem->d};
}

static bool is_graded(const pca_eigenpairs *pairs, int64_t count)
{
    return pairs->values[0] > MAX_EIGENVALUE_RATIO * pairs->values[count - 1];
}

[[nodiscard]] static bool allocate_product(pca_context *context, const pca_matrix *a, const pca_matrix *b, int flags,
                                           pca_matrix *product)
{
    return pca_allocate_matrix(context, flags & PCA_TRANSPOSE ? a->cols : a->rows, b->cols, product) &&
           pca_multiply(context, a, b, flags, product);
}

[[nodiscard]] static bool allocate_transpose(pca_context *context, const pca_matrix *m, pca_matrix *transposed)
{
    if (!pca_allocate_matrix(context, m->cols, m->rows, transposed)) return false;
    pca_transpose_matrix(m, 1, transposed);
    return true;
}

[[nodiscard]] static bool orthonormalize_columns(pca_context *context, const pca_matrix *m)
{
    return pca_orthonormalize_block(context, &(pca_basis){.vectors = pca_get_columns(m, 0, 0)}, m, false);
}

/* The eigenpairs of A'A, and orthonormal left singular vectors. */
[[nodiscard]] static bool compute_thin_svd(pca_context *context, const pca_matrix *a, pca_eigenpairs *pairs,
                                           pca_matrix *left_vectors)
{
    const pca_view view = pca_make_factor_view(a);
    pca_matrix gram, r;
    if (!allocate_product(context, a, a, PCA_TRANSPOSE, &gram) ||
        !pca_solve_whole_spectrum(context, &gram, a->cols, pairs))
        return false;
    if (is_graded(pairs, a->cols) &&
        !(pca_allocate_result_matrix(context, a->cols, &r) && context->engine->compute_r_factor(context, &view, &r) &&
          pca_compute_svd(context, &r, a->cols, pairs)))
        return false;
    return allocate_product(context, a, &pairs->vectors, 0, left_vectors) &&
           orthonormalize_columns(context, left_vectors);
}

bool pca_decompose_em_parameters(pca_context *context, const pca_em_problem *problem,
                                 const pca_em_parameters *parameters, pca_em_model *model)
{
    pca_eigenpairs pairs;
    model->singular_values = pca_allocate(context, problem->k, sizeof(double));
    if (!model->singular_values || !compute_thin_svd(context, &parameters->loadings, &pairs, &model->ppca.vectors) ||
        !allocate_transpose(context, &pairs.vectors, &model->rotation))
        return false;
    model->ppca.noise_variance = fmax(exp(2 * *parameters->log_noise_std_dev), problem->noise_floor);
    model->ppca.variances = pairs.values;
    for (int64_t i = 0; i < problem->k; i++) {
        model->singular_values[i] = sqrt(fmax(pairs.values[i], 0));
        pairs.values[i] = fmax(pairs.values[i], 0) + model->ppca.noise_variance;
    }
    return true;
}

/* One iterate's model and E-step. */
typedef struct em_step {
    const pca_em_problem *problem;
    pca_em_model model;
    pca_expectation expectation;
    double *mean_scores; /* V' mean */
} em_step;

static double estimate_noise_variance(const pca_em_problem *problem, double residual)
{
    return fmax(problem->k < problem->d ? residual / (double)(problem->d - problem->k) : 0, problem->noise_floor);
}

static double get_excess_variance(double variance, double noise_variance)
{
    return fmax(variance - noise_variance, MIN_RELATIVE_EXCESS * noise_variance);
}

/* Each of the two M-steps allocates `loadings` and a k x k `alignment`. Their product is the new L, in the basis of the
 * old singular vectors, and rotated to be near the old one. */
[[nodiscard]] static bool maximize_by_scatter(pca_context *context, const em_step *step, pca_matrix *loadings,
                                              pca_matrix *alignment, double *noise_variance)
{
    const pca_matrix *scatter = &step->expectation.scatter;
    const int64_t d = step->problem->d, k = step->problem->k;
    pca_eigenpairs pairs, overlap_pairs;
    pca_matrix overlap, left_vectors, right_vectors;
    if (!context->engine->solve_eigen(context, scatter, (pca_eigen_request){k, .vector_count = k}, &pairs) ||
        !allocate_product(context, &pairs.vectors, &step->model.ppca.vectors, PCA_TRANSPOSE, &overlap) ||
        !compute_thin_svd(context, &overlap, &overlap_pairs, &left_vectors) ||
        !allocate_transpose(context, &overlap_pairs.vectors, &right_vectors) ||
        !allocate_product(context, &left_vectors, &right_vectors, 0, alignment))
        return false;
    double residual = 0;
    for (int64_t j = 0; j < d; j++) residual += pca_get_row(scatter, j)[j] - (j < k ? pairs.values[j] : 0);
    *noise_variance = estimate_noise_variance(step->problem, residual);
    for (int64_t i = 0; i < k; i++) pairs.values[i] = get_excess_variance(pairs.values[i], *noise_variance);
    pca_scale_rows(alignment, 1, pairs.values, 0.5);
    *loadings = pairs.vectors;
    return true;
}

/* The small eigenvalues of a graded H keep their relative accuracy in its Cholesky factor. */
[[nodiscard]] static bool solve_projected_problem(pca_context *context, const pca_matrix *h, pca_eigenpairs *pairs)
{
    if (!pca_solve_whole_spectrum(context, h, h->rows, pairs)) return false;
    if (!is_graded(pairs, h->rows)) return true;
    pca_matrix r;
    bool is_positive_definite;
    return allocate_transpose(context, h, &r) && context->engine->factor_cholesky(context, &r, &is_positive_definite) &&
           (!is_positive_definite || pca_compute_svd(context, &r, h->rows, pairs));
}

/* The norm of each correction damps it, so that a component near the noise level is not rotated without bound. */
[[nodiscard]] static bool maximize_by_product(pca_context *context, const em_step *step, pca_matrix *loadings,
                                              pca_matrix *alignment, double *noise_variance)
{
    const int64_t d = step->problem->d, k = step->problem->k;
    pca_eigenpairs pairs;
    pca_matrix corrections;
    double *factors = pca_allocate(context, k, sizeof *factors);
    if (!factors || !solve_projected_problem(context, &step->expectation.projected, &pairs) ||
        !allocate_transpose(context, &pairs.vectors, alignment) ||
        !allocate_product(context, &step->model.ppca.vectors, &pairs.vectors, 0, loadings) ||
        !allocate_product(context, &step->expectation.cross, &pairs.vectors, 0, &corrections))
        return false;
    *noise_variance = estimate_noise_variance(step->problem, step->expectation.residual);
    pca_sum_column_squares(&corrections, factors);
    for (int64_t i = 0; i < k; i++) {
        const double excess = get_excess_variance(pairs.values[i], *noise_variance);
        factors[i] = 1 / sqrt(excess + sqrt(factors[i]));
        pairs.values[i] = sqrt(excess);
    }
    for (int64_t j = 0; j < d; j++) {
        double *restrict row = pca_get_row(loadings, j);
        for (int64_t i = 0; i < k; i++)
            row[i] = row[i] * pairs.values[i] + pca_get_row(&corrections, j)[i] * factors[i];
    }
    return true;
}

/* EM's step is shorter than Newton's by the fraction of missing information. Within the span of V that is small, since
 * a row's observed elements determine its scores. Outside it, row j of the step is divided by the observed fraction of
 * column j. */
[[nodiscard]] static bool lengthen_step(pca_context *context, const em_step *step, const pca_em_parameters *result)
{
    const int64_t d = step->problem->d, k = step->problem->k;
    const pca_basis basis = {.vectors = step->model.ppca.vectors};
    pca_matrix extension, scores;
    if (!pca_allocate_matrix(context, d, k + 1, &extension) || !pca_allocate_matrix(context, k, k + 1, &scores))
        return false;
    for (int64_t j = 0; j < d; j++) {
        memcpy(pca_get_row(&extension, j), pca_get_row(&result->loadings, j), (size_t)k * sizeof(double));
        pca_get_row(&extension, j)[k] = result->mean[j];
    }
    if (!pca_project_out(context, &basis, &extension, &scores)) return false;
    for (int64_t j = 0; j < d; j++) {
        const double factor = 1 / step->problem->observed_fractions[j] - 1;
        for (int64_t i = 0; i <= k; i++) pca_get_row(&extension, j)[i] *= factor;
    }
    if (!pca_project_out(context, &basis, &extension, &scores)) return false;
    for (int64_t j = 0; j < d; j++) {
        const double *restrict row = pca_get_row(&extension, j);
        for (int64_t i = 0; i < k; i++) pca_get_row(&result->loadings, j)[i] += row[i];
        result->mean[j] += row[k];
    }
    return true;
}

/* The same for the noise variance: the missing elements contribute its old value to the M-step's. */
static double extrapolate_noise_variance(const em_step *step, double variance)
{
    const pca_em_problem *problem = step->problem;
    const double missing_fraction = problem->data.mean_missing_count / (double)problem->d;
    const double extrapolated =
        (variance - missing_fraction * step->model.ppca.noise_variance) / (1 - missing_fraction);
    return fmax(fmax(extrapolated, variance / 10), problem->noise_floor);
}

[[nodiscard]] static bool compute_step(pca_context *context, const em_step *step, const pca_em_parameters *position,
                                       const pca_em_parameters *result)
{
    PCA_ARENA_SCOPE(context);
    pca_matrix loadings, alignment, rotation;
    double noise_variance;
    if (!(step->expectation.scatter.data ? maximize_by_scatter : maximize_by_product)(context, step, &loadings,
                                                                                      &alignment, &noise_variance) ||
        !allocate_product(context, &alignment, &step->model.rotation, 0, &rotation))
        return false;
    pca_copy_matrix(&position->loadings, -1, &result->loadings);
    memcpy(result->mean, step->expectation.mean, (size_t)step->problem->d * sizeof(double));
    *result->log_noise_std_dev =
        log(extrapolate_noise_variance(step, noise_variance)) / 2 - *position->log_noise_std_dev;
    return pca_multiply(context, &loadings, &rotation, PCA_ADD, &result->loadings) &&
           (step->problem->k == step->problem->d || lengthen_step(context, step, result));
}

/* With G = inv(C) (S - C) inv(C), the gradient is GL for L, inv(C) mean for the mean, and noise_variance trace(G) for
 * the logarithm of the noise's standard deviation. */
[[nodiscard]] static bool compute_gradient(pca_context *context, const em_step *step, const pca_em_parameters *result)
{
    PCA_ARENA_SCOPE(context);
    const pca_em_problem *problem = step->problem;
    const pca_ppca *ppca = &step->model.ppca;
    const int64_t d = problem->d, k = problem->k;
    const double noise_variance = ppca->noise_variance, *variances = ppca->variances;
    pca_matrix inner, unrotated;
    double *factors = pca_allocate(context, 2 * k, sizeof *factors), trace = 0;
    if (!factors || !pca_allocate_matrix(context, k, k, &inner)) return false;
    double *mean_coefficients = factors + k;
    for (int64_t i = 0; i < k; i++) {
        factors[i] = step->model.singular_values[i] / variances[i];
        mean_coefficients[i] = step->mean_scores[i] * (1 / variances[i] - (k < d) / noise_variance);
        trace += (pca_get_row(&step->expectation.projected, i)[i] / variances[i] - 1) / variances[i];
    }
    for (int64_t i = 0; i < k; i++)
        for (int64_t j = 0; j < k; j++)
            pca_get_row(&inner, i)[j] =
                (pca_get_row(&step->expectation.projected, i)[j] / variances[i] - (i == j)) * factors[j];
    if (!allocate_product(context, &ppca->vectors, &inner, 0, &unrotated)) return false;
    for (int64_t j = 0; j < d; j++) {
        const double *cross = pca_get_row(&step->expectation.cross, j);
        for (int64_t i = 0; k < d && i < k; i++)
            pca_get_row(&unrotated, j)[i] += cross[i] * factors[i] / noise_variance;
        result->mean[j] = (k < d) * step->expectation.mean[j] / noise_variance +
                          pca_dot(pca_get_row(&ppca->vectors, j), mean_coefficients, k);
    }
    const double slope = step->expectation.residual / noise_variance - (double)(d - k) + noise_variance * trace;
    const bool is_fixed = k == d || (slope < 0 && noise_variance <= (1 + 1e-6) * problem->noise_floor);
    *result->log_noise_std_dev = is_fixed ? 0 : slope;
    return pca_multiply(context, &unrotated, &step->model.rotation, 0, &result->loadings);
}

/* |Sv - variance v| / variance for component `index`. An element of H has a rounding error relative to the geometric
 * mean of its two variances, so that of a far larger component is measured against that. */
static double measure_component_change(const em_step *step, int64_t index, double cross_norm)
{
    const double *variances = step->model.ppca.variances, variance = variances[index];
    const double *row = pca_get_row(&step->expectation.projected, index);
    double square_sum = cross_norm / variance / variance;
    for (int64_t i = 0; i < step->problem->k; i++) {
        const double change = row[i] / variance - (i == index);
        square_sum += change * change / fmax(1, 1e-6 * variances[i] / variance);
    }
    return sqrt(square_sum);
}

/* A component at the floor has no direction to converge to, so only its variance is tested. */
[[nodiscard]] static bool measure_change(pca_context *context, const em_step *step, pca_em_iterate *iterate)
{
    const pca_em_problem *problem = step->problem;
    const pca_ppca *ppca = &step->model.ppca;
    const int64_t d = problem->d, k = problem->k;
    double *cross_norms = pca_allocate(context, k, sizeof *cross_norms);
    if (!cross_norms) return false;
    pca_sum_column_squares(&step->expectation.cross, cross_norms);
    double change = fabs(estimate_noise_variance(problem, step->expectation.residual) / ppca->noise_variance - 1);
    double min_variance = ppca->variances[0], mean_change = 0;
    double mean_residual = pca_dot(step->expectation.mean, step->expectation.mean, d);
    for (int64_t i = 0; i < k; i++) {
        if (pca_is_at_noise_floor(problem, fmax(ppca->variances[i], pca_get_row(&step->expectation.projected, i)[i])))
            continue;
        change = fmax(change, measure_component_change(step, i, cross_norms[i]));
        min_variance = ppca->variances[i];
        mean_change += step->mean_scores[i] * step->mean_scores[i] / min_variance;
        mean_residual -= step->mean_scores[i] * step->mean_scores[i];
    }
    iterate->change = fmax(change, sqrt(mean_change + fmax(mean_residual, 0) / min_variance));

    const double smallest = k < d ? ppca->noise_variance : ppca->variances[k - 1];
    const double largest = step->expectation.scatter.data ? ppca->variances[0] : problem->typical_variance;
    const double spread = fmin(ppca->variances[0] / ppca->variances[k - 1], MAX_EIGENVALUE_RATIO);
    iterate->rounding_error = 8 * DBL_EPSILON * (largest / smallest + spread + 1000);
    iterate->is_singular = pca_is_at_noise_floor(problem, smallest);
    return true;
}

bool pca_evaluate_em_iterate(pca_context *context, const pca_em_problem *problem, pca_em_iterate *iterate)
{
    PCA_ARENA_SCOPE(context);
    const int64_t d = problem->d, k = problem->k;
    const pca_em_parameters position = pca_split_em_parameters(problem, iterate->point.position),
                            gradient = pca_split_em_parameters(problem, iterate->point.gradient),
                            update = pca_split_em_parameters(problem, iterate->point.step);
    pca_incomplete_data data = problem->data;
    em_step step = {problem, .mean_scores = pca_allocate_zeros(context, k + d)};
    if (!step.mean_scores) return false;
    double *center_lo = step.mean_scores + k;
    for (int64_t j = 0; j < d; j++) {
        const double inverse_scale = data.standardization.inverse_scale[j];
        center_lo[j] = data.standardization.center_lo[j] + (inverse_scale > 0 ? position.mean[j] / inverse_scale : 0);
    }
    data.standardization.center_lo = center_lo;
    if (!pca_decompose_em_parameters(context, problem, &position, &step.model) ||
        !pca_compute_expectation(context, &data, &step.model.ppca, problem->conditioning, &step.expectation))
        return false;
    for (int64_t j = 0; j < d; j++) {
        if (!problem->estimates_mean || data.standardization.inverse_scale[j] == 0) step.expectation.mean[j] = 0;
        pca_axpy(step.expectation.mean[j], pca_get_row(&step.model.ppca.vectors, j), step.mean_scores, k);
    }
    iterate->deviance = step.expectation.deviance;
    if (!isfinite(iterate->deviance))
        return PCA_FAIL(context, PCA_ERR_NOT_FINITE,
                        "the likelihood of %s is not finite: is it being modified concurrently?", data.x.name);
    return compute_step(context, &step, &position, &update) && compute_gradient(context, &step, &gradient) &&
           measure_change(context, &step, iterate);
}
