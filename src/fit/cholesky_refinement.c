/* cholesky_refinement.c: refines the trailing eigenpairs on the scatter matrix's Cholesky factor, in place of the data.
 *
 * Each element of the matrix is rounded relative to its own two columns. So every eigenvalue, however small, has a
 * relative error of at most the correlation matrix's error over that matrix's smallest eigenvalue (Demmel and Veselic,
 * 1992). */
#include "fit/refinement_steps.h"

/* A constant column gets a 1 on the diagonal, or NaN, which fails the factorization, where `scatter` is indefinite.
 * Returns the Frobenius norm, which no eigenvalue exceeds. */
static double compute_correlations(const pca_matrix *scatter, const double *std_devs, const pca_matrix *correlations)
{
    for (int64_t i = 0; i < scatter->rows; i++)
        for (int64_t j = 0; j < scatter->cols; j++) {
            const double product = std_devs[i] * std_devs[j], element = pca_get_row(scatter, i)[j];
            const double constant_element = fabs(element) < 1e-25 ? i == j : (double)NAN;
            pca_get_row(correlations, i)[j] = product > 0 ? element / product : constant_element;
        }
    return sqrt(pca_dot(correlations->data, correlations->data, scatter->rows * correlations->stride));
}

/* Computes the R of scatter = R'R, and sets `*is_accurate`, if its eigenvalues have a relative error within
 * `tolerance`.
 */
[[nodiscard]] static bool factor_scatter(pca_context *context, const pca_matrix *scatter, double tolerance,
                                         pca_matrix *r, bool *is_accurate)
{
    double *std_devs = pca_allocate_zeros(context, scatter->rows);
    if (!std_devs || !pca_allocate_matrix(context, scatter->rows, scatter->cols, r)) return false;
    /* A smaller variance is far inside the bound's absolute term, and its products may have underflowed. */
    for (int64_t j = 0; j < scatter->rows; j++)
        std_devs[j] = pca_get_row(scatter, j)[j] > 1e-60 ? sqrt(pca_get_row(scatter, j)[j]) : 0;

    const double min_eigenvalue = PCA_F64_ERROR * compute_correlations(scatter, std_devs, r) / tolerance;
    for (int64_t j = 0; j < scatter->rows; j++) pca_get_row(r, j)[j] -= min_eigenvalue;
    if (!context->engine->factor_cholesky(context, r, is_accurate)) return false;
    if (!*is_accurate) return true;
    compute_correlations(scatter, std_devs, r);
    if (!context->engine->factor_cholesky(context, r, is_accurate)) return false;
    for (int64_t i = 0; i < r->rows; i++)
        for (int64_t j = i; j < r->cols; j++) pca_get_row(r, i)[j] *= std_devs[j];
    return true;
}

/* The two factorizations cost less than a pass over the data with `width` vectors. A sparse Gram matrix is centered
 * after the product, so its errors are not relative to its own columns. */
static bool is_applicable(pca_context *context, const pca_spectrum *spectrum, int64_t width)
{
    const pca_view *x = &spectrum->x;
    const double order = (double)spectrum->problem->order;
    return spectrum->scatter.data && spectrum->compute_type == PCA_COMPUTE_F64 &&
           pca_is_path_enabled(PCA_PATH_CHOLESKY) && !(pca_is_sparse(x) && x->is_transposed) &&
           (!pca_has_rows(spectrum) || (double)pca_count_rows(x) * (double)width >= 2 * order * order) &&
           pca_is_within_memory_limit(
               context,
               8 * pca_count_matrix_elements(spectrum->problem->order, spectrum->problem->order) * sizeof(double));
}

bool pca_refine_by_cholesky(pca_context *context, pca_spectrum *spectrum, int64_t first, int64_t count)
{
    if (!is_applicable(context, spectrum, spectrum->problem->order - first)) return true;
    const pca_allocation *mark = pca_get_arena_mark(context);
    pca_matrix r;
    bool is_accurate;
    if (!factor_scatter(context, &spectrum->scatter, spectrum->tolerance.relative, &r, &is_accurate)) return false;
    if (!is_accurate) {
        pca_reset_arena(context, mark);
        return true;
    }
    pca_record_path(PCA_PATH_CHOLESKY);
    const pca_view x = spectrum->x;
    spectrum->x = pca_make_factor_view(&r);
    const bool is_ok = pca_refine_trailing_pairs(context, spectrum, first, count);
    spectrum->x = x;
    return is_ok;
}
