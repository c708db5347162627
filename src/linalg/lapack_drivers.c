/* lapack_drivers.c: dense eigenvalue and singular value decompositions by LAPACK.
 *
 * LAPACK reads a row-major matrix as its transpose, overwrites it, may hang on infinity, and may terminate the process
 * on an invalid argument. So it receives a copy whose size and elements have been checked. */
#include "linalg/lapack_drivers.h"

#include "linalg/lapack.h"
#include "linalg/lapack_abi.h"

#include <limits.h>

/* lwork = work_factor order^2, the documented minimum, + BLOCKING_WORK_PER_ROW order for the blocked reductions. */
constexpr int DSYEVD_WORK_FACTOR = 2;
constexpr int DGESDD_WORK_FACTOR = 4;
constexpr int BLOCKING_WORK_PER_ROW = 80;
constexpr int IWORK_PER_ROW = 8;

/* The fields have the names of LAPACK's arguments. */
typedef struct lapack_arguments {
    int n, lwork, liwork, info;
    pca_matrix a;
    double *work;
    int *iwork;
} lapack_arguments;

static double count_work_elements(int64_t order, int work_factor)
{
    return (double)order * ((double)order * work_factor + BLOCKING_WORK_PER_ROW);
}

static pca_cost estimate_driver_cost(int64_t order, int64_t vector_count, int work_factor, double relative_cost)
{
    const double n = (double)order, lwork = count_work_elements(order, work_factor);
    if (lwork > INT_MAX) return pca_make_infeasible_cost();
    const pca_cost cost = {.cycles =
                               relative_cost * n * n * (PCA_DSYEVD_CUBIC_CYCLES * n + PCA_DSYEVD_QUADRATIC_CYCLES),
                           .flops = relative_cost * 4 * n * n * n};
    return pca_add_live_elements(cost, pca_count_matrix_elements(order, vector_count) + n * (n + 5) + lwork);
}

pca_cost pca_estimate_dsyevd_cost(pca_context *, int64_t order, int64_t vector_count)
{
    return estimate_driver_cost(order, vector_count, DSYEVD_WORK_FACTOR, 1);
}

pca_cost pca_estimate_svd_cost(int64_t order, int64_t vector_count)
{
    const pca_cost cost = estimate_driver_cost(order, vector_count, DGESDD_WORK_FACTOR, PCA_DGESDD_RELATIVE_COST);
    return pca_add_live_elements(cost, (double)order * (double)order);
}

bool pca_report_lapack_size_error(pca_context *context, int64_t order)
{
    return PCA_FAIL(context, PCA_ERR_TOO_LARGE,
                    "decomposing a matrix of order %" PRId64 " needs over %.0f bytes and exceeds LAPACK's 32-bit "
                    "workspace: request few components and select the AUTO or KRYLOV backend",
                    order, 4 * sizeof(double) * (double)order * (double)order);
}

/* Allocates the workspace, and copies the square matrix `a` to args->a. */
[[nodiscard]] static bool init_arguments(pca_context *context, const pca_matrix *a, int work_factor,
                                         lapack_arguments *args)
{
    const int64_t order = a->rows;
    const double lwork = count_work_elements(order, work_factor);
    if (lwork > INT_MAX) return pca_report_lapack_size_error(context, order);
    *args = (lapack_arguments){.n = (int)order, .lwork = (int)lwork, .liwork = IWORK_PER_ROW * (int)order};
    args->a = (pca_matrix){pca_allocate(context, order * order + args->lwork, sizeof(double)), order, order, order};
    args->iwork = args->a.data ? pca_allocate(context, args->liwork, sizeof(int)) : nullptr;
    if (!args->iwork) return false;
    args->work = args->a.data + order * order;
    pca_copy_matrix(a, 1, &args->a);
    return isfinite(pca_dot(args->a.data, args->a.data, order * order)) ||
           PCA_FAIL(context, PCA_ERR_NOT_FINITE, "the squared norm of the matrix to decompose overflows a double");
}

/* Adds `cost` to the progress if `info` is 0. */
[[nodiscard]] static bool check_lapack_info(pca_context *context, int info, const char *routines, pca_cost cost)
{
    if (info == 0) return pca_add_progress(context, 0, cost.cycles);
    return PCA_FAIL(context, PCA_ERR_CONVERGENCE, "LAPACK's %s did not converge (info %d)", routines, info);
}

bool pca_run_dsyevd(pca_context *context, const pca_matrix *a, pca_eigenpairs *pairs)
{
    PCA_ARENA_SCOPE(context);
    lapack_arguments args;
    if (!init_arguments(context, a, DSYEVD_WORK_FACTOR, &args) || !pca_check_lapack_abi(context, "dsyevd"))
        return false;

    /* LAPACK's ascending order for -A is the descending order for A. */
    pca_symmetrize(&args.a, -1);
    const int *n = &args.n;
    dsyevd_("V", "L", n, args.a.data, n, pairs->values, args.work, &args.lwork, args.iwork, &args.liwork, &args.info, 1,
            1);
    if (args.info != 0) {
        pca_copy_matrix(a, 1, &args.a);
        pca_symmetrize(&args.a, -1);
        dsyev_("V", "L", n, args.a.data, n, pairs->values, args.work, &args.lwork, &args.info, 1, 1);
    }
    pairs->count = a->rows;
    for (int64_t i = 0; i < a->rows; i++) pairs->values[i] = -pairs->values[i];
    pca_transpose_matrix(&args.a, 1, &pairs->vectors);
    return check_lapack_info(context, args.info, "dsyevd and dsyev", pca_estimate_dsyevd_cost(context, a->rows, 0));
}

bool pca_solve_by_dsyevd(pca_context *context, const pca_matrix *a, pca_eigen_request request, pca_eigenpairs *pairs)
{
    return pca_allocate_eigenpairs(context, a->rows, a->rows, request.vector_count, pairs) &&
           pca_run_dsyevd(context, a, pairs);
}

bool pca_compute_svd(pca_context *context, const pca_matrix *r, int64_t vector_count, pca_eigenpairs *pairs)
{
    const int64_t order = r->rows;
    if (!pca_allocate_eigenpairs(context, order, order, vector_count, pairs)) return false;
    PCA_ARENA_SCOPE(context);
    lapack_arguments args;
    if (!init_arguments(context, r, DGESDD_WORK_FACTOR, &args)) return false;
    double *vt = pca_allocate(context, order * order, sizeof *vt), *values = pairs->values;
    if (!vt) return false;
    pca_record_path(PCA_PATH_DGESDD);
    if (!pca_check_lapack_abi(context, "dgesdd")) return false;

    /* The left singular vectors of R', which overwrite args.a, are the right singular vectors of R. `vt` is unused. */
    const int *n = &args.n;
    dgesdd_("O", n, n, args.a.data, n, values, nullptr, n, vt, n, args.work, &args.lwork, args.iwork, &args.info, 1);
    if (args.info != 0) {
        pca_copy_matrix(r, 1, &args.a);
        dgesvd_("O", "N", n, n, args.a.data, n, values, nullptr, n, vt, n, args.work, &args.lwork, &args.info, 1, 1);
    }
    for (int64_t i = 0; i < order; i++) values[i] *= values[i];
    pca_transpose_matrix(&args.a, 1, &pairs->vectors);
    return check_lapack_info(context, args.info, "dgesdd and dgesvd", pca_estimate_svd_cost(order, vector_count));
}
