/* tridiagonal_eigen.c: tridiagonalization, bisection, then inverse iteration or, for large clusters, dstedc. */
#include "linalg/tridiagonal_eigen.h"

#include "linalg/lapack.h"
#include "linalg/lapack_abi.h"
#include "linalg/sturm.h"

/* Relative to the norm. A smaller sum of the trailing eigenvalues would cancel if it were computed from the trace. */
constexpr double MIN_TRAILING_SUM = 1e-3;

/* Gershgorin's bound on the eigenvalues of `t`, or infinity if an element is not finite. */
static double compute_infinity_norm(const pca_tridiagonal *t)
{
    double norm = 0, total = 0;
    for (int64_t i = t->null_count; i < t->reflectors.rows; i++) {
        const double sum = fabs(t->diagonal[i]) + fabs(t->off_diagonal[i]) + (i > 0 ? fabs(t->off_diagonal[i - 1]) : 0);
        norm = sum > norm ? sum : norm;
        total += sum;
    }
    return isfinite(total) ? norm : INFINITY;
}

static void normalize_tridiagonal(const pca_tridiagonal *t, double norm)
{
    for (int64_t i = 0; i < t->reflectors.rows; i++) {
        const double off_diagonal = t->off_diagonal[i] / norm;
        t->diagonal[i] /= norm;
        t->off_diagonal[i] = fabs(off_diagonal) > PCA_MIN_OFF_DIAGONAL ? off_diagonal : PCA_MIN_OFF_DIAGONAL;
    }
}

static pca_tridiagonal_view get_trailing_block(const pca_tridiagonal *t, int64_t first_row)
{
    return (pca_tridiagonal_view){t->diagonal + first_row, t->off_diagonal + first_row, t->reflectors.rows - first_row};
}

static double count_dstedc_elements(int64_t order)
{
    return (double)order * (2 * (double)order + 12);
}

[[nodiscard]] static bool run_dstedc(pca_context *context, const pca_tridiagonal_view *t, const pca_matrix *vectors,
                                     bool *is_solved)
{
    const int n = (int)t->order, lwork = 1 + n * (n + 4), liwork = 3 + 5 * n;
    double *diagonal = pca_allocate(context, (int64_t)count_dstedc_elements(n), sizeof *diagonal);
    if (!diagonal) return false;
    pca_record_path(PCA_PATH_DSTEDC);
    double *off_diagonal = diagonal + n, *work = off_diagonal + n;
    const pca_matrix z = {work + lwork, n, n, n}; /* its rows are the eigenvectors, in ascending order */
    memcpy(diagonal, t->diagonal, (size_t)n * sizeof *diagonal);
    memcpy(off_diagonal, t->off_diagonal, (size_t)n * sizeof *off_diagonal);
    int info = 0, *iwork = (int *)(void *)pca_get_row(&z, n);
    if (!pca_check_lapack_abi(context, "dstedc")) return false;
    dstedc_("I", &n, diagonal, off_diagonal, z.data, &n, work, &lwork, iwork, &liwork, &info, 1);
    *is_solved = info == 0;
    if (*is_solved) pca_transpose_matrix(&(pca_matrix){pca_get_row(&z, n - 1), n, n, -n}, 1, vectors);
    return true;
}

static bool has_large_cluster(const double *values, int64_t count)
{
    for (int64_t i = PCA_DSTEDC_CLUSTER_SIZE; i < count; i++)
        if (values[i - PCA_DSTEDC_CLUSTER_SIZE] - values[i] < 256 * DBL_EPSILON) return true;
    return false;
}

[[nodiscard]] static bool compute_eigenvectors(pca_context *context, const pca_tridiagonal_view *t,
                                               const double *values, const pca_matrix *vectors, bool *is_solved)
{
    PCA_ARENA_SCOPE(context);
    const bool prefers_dstedc =
        has_large_cluster(values, vectors->cols) &&
        pca_is_within_memory_limit(context, 1.1 * count_dstedc_elements(t->order) * sizeof(double));
    if (!prefers_dstedc && !pca_compute_tridiagonal_eigenvectors(context, t, values, vectors, is_solved)) return false;
    return *is_solved || run_dstedc(context, t, vectors, is_solved);
}

/* Computes at least `min_count` + 1 eigenvalues, and the others too if their sum is below MIN_TRAILING_SUM. */
[[nodiscard]] static bool compute_leading_eigenvalues(pca_context *context, const pca_tridiagonal_view *t,
                                                      int64_t min_count, pca_eigenpairs *pairs)
{
    const int64_t count = pca_round_up(min_count + 1, pca_get_kernels(PCA_COMPUTE_F64)->lanes); /* at no extra cost */
    if (count >= t->order) return pca_bisect_eigenvalues(context, t, 0, t->order, pairs->values);
    if (!pca_bisect_eigenvalues(context, t, 0, count, pairs->values)) return false;
    double trailing_sum = 0;
    for (int64_t i = 0; i < t->order; i++) trailing_sum += t->diagonal[i] - pairs->values[i];
    if (trailing_sum < MIN_TRAILING_SUM) return pca_bisect_eigenvalues(context, t, count, t->order, pairs->values);
    pairs->count = count - 1;
    return true;
}

/* Sets `active` to the block of `t` that is not deflated. The null rows have known eigenpairs, and are deflated if
 * those come last, that is, unless an eigenvalue is negative by more than the rounding error and request.noise. */
[[nodiscard]] static bool compute_eigenvalues(pca_context *context, const pca_tridiagonal *t, pca_eigen_request request,
                                              double norm, pca_tridiagonal_view *active, pca_eigenpairs *pairs)
{
    const int64_t order = t->reflectors.rows;
    *active = get_trailing_block(t, t->null_count);
    if (t->null_count == 0) return compute_leading_eigenvalues(context, active, request.value_count, pairs);
    if (!pca_bisect_eigenvalues(context, active, 0, active->order, pairs->values)) return false;
    if (pairs->values[active->order - 1] >= -fmax(8 * DBL_EPSILON, pca_get_noise_norm(request.noise, order) / norm))
        return true;
    *active = get_trailing_block(t, 0);
    return pca_bisect_eigenvalues(context, active, 0, order, pairs->values);
}

/* Narrows pairs->vectors, which is still zero, to the vectors that `explained_sum` requires. */
static void limit_vector_count(double explained_sum, pca_eigenpairs *pairs)
{
    int64_t count = 0;
    while (count < pairs->count && explained_sum > 0) explained_sum -= pairs->values[count++];
    pairs->vectors.cols = pca_min(count + PCA_EXTRA_VECTOR_COUNT, pairs->vectors.cols);
    pairs->vectors.stride = pca_get_matrix_stride(pairs->vectors.cols);
}

bool pca_solve_by_tridiagonalization(pca_context *context, const pca_matrix *a, pca_eigen_request request,
                                     pca_reduction_method method, pca_eigenpairs *pairs, bool *is_solved)
{
    PCA_ARENA_SCOPE(context);
    const int64_t order = a->rows;
    pca_record_path(PCA_PATH_TRIDIAGONAL);
    pca_tridiagonal t;
    if (!pca_tridiagonalize(context, a, request.noise, method, &t)) return false;
    const double norm = compute_infinity_norm(&t);
    if (!isnormal(norm * norm)) return true;
    normalize_tridiagonal(&t, norm);

    pca_tridiagonal_view active;
    if (!compute_eigenvalues(context, &t, request, norm, &active, pairs)) return false;
    if (request.explained_sum > 0) limit_vector_count(request.explained_sum / norm, pairs);
    const int64_t vector_count = pairs->vectors.cols;
    const pca_matrix vectors =
        pca_get_submatrix(&pairs->vectors, order - active.order, 0, active.order, pca_min(vector_count, active.order));
    if (!compute_eigenvectors(context, &active, pairs->values, &vectors, is_solved)) return false;
    for (int64_t i = active.order; i < order; i++) {
        pairs->values[i] = fmin(pairs->values[active.order - 1], 0);
        if (i < vector_count) pca_get_row(&pairs->vectors, i - active.order)[i] = 1;
    }
    for (int64_t i = 0; i < order; i++) pairs->values[i] *= norm;
    if (pairs->count < order) pairs->next_value = pairs->values[pairs->count];
    return !*is_solved || pca_back_transform(context, &t, &pairs->vectors);
}

pca_cost pca_estimate_tridiagonal_solver_cost(pca_context *context, int64_t order, int64_t vector_count)
{
    const pca_cost sturm_cost = pca_estimate_sturm_cost(context, order, vector_count);
    return pca_estimate_tridiagonalize_cost(context, order, vector_count, sturm_cost);
}
