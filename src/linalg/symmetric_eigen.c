/* symmetric_eigen.c: selects Jacobi rotations or tridiagonalization, and falls back to dsyevd. */
#include "linalg/symmetric_eigen.h"

#include "linalg/jacobi.h"
#include "linalg/tridiagonal_eigen.h"

/* The fallback must be feasible too. */
static bool can_tridiagonalize(pca_context *context, int64_t order)
{
    return order > PCA_JACOBI_MAX_ORDER && isfinite(pca_estimate_dsyevd_cost(context, order, 0).bytes) &&
           pca_is_path_enabled(PCA_PATH_TRIDIAGONAL);
}

bool pca_solve_symmetric_eigen(pca_context *context, const pca_matrix *a, pca_eigen_request request,
                               pca_eigenpairs *pairs)
{
    const int64_t order = a->rows;
    if (!pca_allocate_eigenpairs(context, order, order, request.explained_sum > 0 ? order : request.vector_count,
                                 pairs))
        return false;
    bool is_solved =
        order <= PCA_JACOBI_MAX_ORDER && pca_is_path_enabled(PCA_PATH_JACOBI) && pca_solve_by_jacobi(a, pairs);
    if (can_tridiagonalize(context, order) &&
        !pca_solve_by_tridiagonalization(context, a, request,
                                         pca_select_reduction(context, order, request.vector_count), pairs, &is_solved))
        return false;
    return is_solved || pca_run_dsyevd(context, a, pairs);
}

pca_cost pca_estimate_symmetric_eigen_cost(pca_context *context, int64_t order, int64_t vector_count)
{
    if (!can_tridiagonalize(context, order)) return pca_estimate_dsyevd_cost(context, order, vector_count);
    return pca_add_live_elements(pca_estimate_tridiagonal_solver_cost(context, order, vector_count),
                                 pca_count_matrix_elements(order, vector_count) + (double)order);
}
