/* dense_eigen.c: the eigenpairs of a formed matrix C. */
#include "fit/dense_eigen.h"

#include "base/tuning.h"
#include "fit/subspace_refinement.h"

pca_stopping_criteria pca_get_stopping_criteria(const pca_problem *problem, int64_t count, double budget)
{
    /* This many f32 pairs often need refinement, and its margin costs much less than a second iteration. */
    if (count >= 12 * PCA_REFINEMENT_MARGIN && problem->has_f32_bounds && !pca_is_sparse(&problem->data))
        count = pca_min(count + PCA_REFINEMENT_MARGIN, problem->order);
    /* With a looser tolerance, Lanczos could stop before it finds a larger eigenvalue. */
    return (pca_stopping_criteria){.eigenpair_count = count,
                                   .relative = fmin(problem->tolerance.relative, 1e-3),
                                   .absolute = 32 * DBL_EPSILON,
                                   .budget = budget};
}

static bool apply_matrix(pca_context *context, const void *scatter, const pca_matrix *block, const pca_matrix *product)
{
    return pca_multiply(context, scatter, block, 0, product);
}

/* A wider block takes fewer steps, which matters more when the matrix is not in cache. */
static int64_t select_block_width(int64_t order, int64_t count)
{
    if (order <= PCA_SMALL_CACHED_ORDER) return pca_get_min_block_width(PCA_COMPUTE_F64);
    return order <= PCA_MAX_CACHED_ORDER || count < 8 * PCA_PAD ? PCA_PAD : 2 * PCA_PAD;
}

typedef struct eigen_plan {
    int64_t vector_count; /* for the direct method */
    bool tries_lanczos;   /* first, within the direct method's cycles */
    pca_operator op;
    pca_stopping_criteria criteria;
    pca_cost cost;
} eigen_plan;

/* All eigenvectors if they are cheap and `count` is only an estimate, or if trailing ones may need refinement. A large
 * matrix gets the refinement margin at once, to avoid a second solve. */
static int64_t count_vectors(const pca_problem *problem, int64_t count)
{
    const bool is_cheap = problem->order <= PCA_CHEAP_ORDER;
    if (2 * count > problem->order || (is_cheap && problem->options->selection == PCA_SELECT_FRACTION))
        return problem->order;
    return count + (is_cheap ? 0 : PCA_REFINEMENT_MARGIN);
}

static eigen_plan plan_eigensolver(pca_context *context, const pca_problem *problem, int64_t count)
{
    const int64_t order = problem->order, width = select_block_width(order, count);
    const bool is_krylov = problem->options->backend == PCA_BACKEND_KRYLOV;
    eigen_plan plan = {.vector_count = count_vectors(problem, count)};
    plan.cost = context->engine->estimate_eigen_cost(context, order, plan.vector_count);
    const bool has_few_pairs = 3 * count + 8 * PCA_PAD <= order && PCA_MIN_LANCZOS_ORDER_RATIO * count <= order;
    if (!is_krylov && (!has_few_pairs || !pca_is_path_enabled(PCA_PATH_LANCZOS_ON_MATRIX))) return plan;
    const double budget =
        is_krylov || !pca_is_within_memory_limit(context, plan.cost.bytes) ? INFINITY : plan.cost.cycles;
    plan.op =
        (pca_operator){order, width, pca_estimate_multiply_cost(context, order, order, width), .apply = apply_matrix};
    plan.criteria = pca_get_stopping_criteria(problem, count, budget);
    const pca_cost lanczos_cost = pca_estimate_lanczos_cost(context, &plan.op, &plan.criteria);
    plan.tries_lanczos = 1.2 * lanczos_cost.cycles < budget;
    if (plan.tries_lanczos) plan.cost = lanczos_cost;
    return plan;
}

pca_cost pca_estimate_scatter_solver_cost(pca_context *context, const pca_problem *problem, int64_t count)
{
    return plan_eigensolver(context, problem, pca_min(count, problem->order)).cost;
}

/* The f32 errors in a low-rank matrix's null space need not be resolved. They are taken as a fifth of the error that
 * the smallest column variance is allowed. */
static double get_ignorable_noise(const pca_matrix *scatter, pca_compute_type compute_type)
{
    double min_variance = INFINITY;
    for (int64_t j = 0; compute_type == PCA_COMPUTE_F32 && j < scatter->rows; j++)
        if (pca_get_row(scatter, j)[j] > 0) min_variance = fmin(min_variance, pca_get_row(scatter, j)[j]);
    return isfinite(min_variance) ? PCA_F32_ERROR / 5 * min_variance : 0;
}

/* Whether a variance fraction provably needs too many pairs for Lanczos: k eigenvalues sum to at most sqrt(k) |C|_F. */
static bool is_too_flat_for_lanczos(const pca_matrix *scatter, double explained_sum)
{
    double squared_norm = 0;
    for (int64_t i = 0; i < scatter->rows; i++)
        squared_norm += pca_dot(pca_get_row(scatter, i), pca_get_row(scatter, i), scatter->cols);
    return PCA_MIN_LANCZOS_ORDER_RATIO * explained_sum * explained_sum > (double)scatter->rows * squared_norm;
}

/* A variance fraction lets the direct solver count the vectors once it has the values, so that it runs only once. */
static double get_explained_sum(pca_context *context, const pca_spectrum *spectrum)
{
    const pca_problem *problem = spectrum->problem;
    if (problem->options->selection != PCA_SELECT_FRACTION) return 0;
    const double max_bytes = context->engine->estimate_eigen_cost(context, problem->order, problem->order).bytes;
    if (!pca_is_within_memory_limit(context, 2 * max_bytes)) return 0;
    return problem->options->variance_fraction * spectrum->form->total_variance;
}

[[nodiscard]] static bool compute_eigenpairs(pca_context *context, int64_t count, pca_spectrum *spectrum)
{
    const pca_options *options = spectrum->problem->options;
    const bool is_krylov = options->backend == PCA_BACKEND_KRYLOV;
    const pca_allocation *mark = pca_get_arena_mark(context);
    eigen_plan plan = plan_eigensolver(context, spectrum->problem, count);
    plan.op.state = &spectrum->scatter;
    const double explained_sum = get_explained_sum(context, spectrum);
    if (plan.tries_lanczos && !is_krylov && explained_sum > 0)
        plan.tries_lanczos = !is_too_flat_for_lanczos(&spectrum->scatter, explained_sum);
    pca_lanczos_status status = PCA_LANCZOS_BUDGET_EXCEEDED;
    if (plan.tries_lanczos && !pca_run_lanczos(context, &plan.op, &plan.criteria, &spectrum->pairs, &status))
        return false;
    if (status == PCA_LANCZOS_CONVERGED) {
        pca_record_path(is_krylov ? PCA_PATH_KRYLOV : PCA_PATH_LANCZOS_ON_MATRIX);
        return true;
    }
    if (is_krylov) {
        spectrum->outcome = PCA_NOT_CONVERGED;
        return true;
    }
    pca_reset_arena(context, mark);
    spectrum->ignored_noise = get_ignorable_noise(&spectrum->scatter, spectrum->compute_type);
    const int64_t value_count = options->selection == PCA_SELECT_COUNT ? plan.vector_count : spectrum->problem->order;
    const pca_eigen_request request = {value_count, plan.vector_count, spectrum->ignored_noise, explained_sum};
    return context->engine->solve_eigen(context, &spectrum->scatter, request, &spectrum->pairs);
}

bool pca_solve_scatter(pca_context *context, const pca_matrix *scatter, int64_t count, pca_spectrum *spectrum)
{
    const pca_allocation *mark = pca_get_arena_mark(context);
    spectrum->scatter = *scatter;
    spectrum->trace = 0;
    for (int64_t j = 0; j < scatter->rows; j++) spectrum->trace += pca_get_row(scatter, j)[j];
    for (count = pca_min(count, scatter->rows);; pca_reset_arena(context, mark)) {
        if (!compute_eigenpairs(context, count, spectrum)) return false;
        if (spectrum->outcome != PCA_ACCEPTED) return true;
        if (!pca_compute_error_scales(context, scatter->data, scatter->stride + 1, spectrum)) return false;
        if (spectrum->pairs.vectors.cols == scatter->rows) return true;
        count = pca_count_needed_vectors(spectrum);
        if (count <= spectrum->pairs.vectors.cols) return true;
    }
}
