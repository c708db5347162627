/* blas.c: adapts pca_matrix to CBLAS and LAPACK. LAPACK reads a row-major matrix as its transpose. */
#include "linalg/blas.h"

#include "linalg/lapack.h"

#include <string.h>

constexpr int MAX_REFLECTOR_BLOCK = 32;

void pca_call_dgemm(double alpha, const pca_matrix *a, bool transposes_a, const pca_matrix *b, bool transposes_b,
                    double beta, const pca_matrix *c)
{
    if (c->rows == 0 || c->cols == 0) return;
    /* The BLAS ends the process on a stride of 0, which an operand with no columns has. */
    cblas_dgemm(CblasRowMajor, transposes_a ? CblasTrans : CblasNoTrans, transposes_b ? CblasTrans : CblasNoTrans,
                (int)c->rows, (int)c->cols, (int)(transposes_b ? b->cols : b->rows), alpha, a->data,
                (int)pca_max(a->stride, 1), b->data, (int)pca_max(b->stride, 1), beta, c->data, (int)c->stride);
}

void pca_call_dsyrk(const pca_matrix *a, const pca_matrix *c)
{
    cblas_dsyrk(CblasRowMajor, CblasLower, CblasTrans, (int)a->cols, (int)a->rows, 1, a->data, (int)a->stride, 1,
                c->data, (int)c->stride);
}

int64_t pca_count_dtplqt_elements(int64_t order)
{
    return 2 * pca_min(order, MAX_REFLECTOR_BLOCK) * order;
}

/* The LQ factorization of [R' rows']. dtplqt fails only on an invalid argument. */
void pca_call_dtplqt(const pca_matrix *r, const pca_matrix *rows, double *workspace)
{
    const int order = (int)r->cols, block_size = (int)pca_min(order, MAX_REFLECTOR_BLOCK);
    dtplqt_(&order, &(int){(int)rows->rows}, &(int){0}, &block_size, r->data, &(int){(int)r->stride}, rows->data,
            &(int){(int)rows->stride}, workspace, &block_size, workspace + (int64_t)block_size * order, &(int){});
}

bool pca_factor_by_dpotrf(pca_context *, const pca_matrix *a, bool *is_positive_definite)
{
    /* Some implementations do not report a pivot that is NaN. */
    int info = 0;
    dpotrf_("L", &(int){(int)a->rows}, a->data, &(int){(int)a->stride}, &info, 1);
    *is_positive_definite = info == 0;
    for (int64_t i = 0; i < a->rows; i++) {
        *is_positive_definite &= pca_get_row(a, i)[i] > 0;
        memset(pca_get_row(a, i), 0, (size_t)i * sizeof(double));
    }
    return true;
}
