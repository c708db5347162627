/* cholesky.c: left-looking Cholesky factorization by blocks of rows. */
#include "linalg/cholesky.h"

/* Factors update->cols rows of `a` from row `first` on, where `update` is the transposed contribution of the previous
 * rows of R. Returns false at a pivot that is not positive. */
[[nodiscard]] static bool factor_block(const pca_matrix *a, int64_t first, const pca_matrix *update)
{
    for (int64_t i = first; i < first + update->cols; i++) {
        double *row = pca_get_row(a, i);
        for (int64_t j = i; j < a->cols; j++) row[j] -= pca_get_row(update, j - first)[i - first];
        for (int64_t previous = first; previous < i; previous++) {
            const double *previous_row = pca_get_row(a, previous) + i;
            pca_axpy(-*previous_row, previous_row, row + i, a->cols - i);
        }
        if (!(row[i] > 0)) return false;
        const double inverse_pivot = 1 / sqrt(row[i]);
        for (int64_t j = 0; j < a->cols; j++) row[j] = j < i ? 0 : row[j] * inverse_pivot;
    }
    return true;
}

bool pca_factor_cholesky(pca_context *context, const pca_matrix *a, bool *is_positive_definite)
{
    *is_positive_definite = true;
    for (int64_t first = 0; first < a->rows && *is_positive_definite; first += PCA_CHOLESKY_BLOCK_ROWS) {
        PCA_ARENA_SCOPE(context);
        const pca_matrix factored = pca_get_submatrix(a, 0, first, first, a->cols - first);
        const pca_matrix block_columns = pca_get_columns(&factored, 0, pca_min(PCA_CHOLESKY_BLOCK_ROWS, factored.cols));
        pca_matrix update;
        if (!pca_allocate_matrix(context, factored.cols, block_columns.cols, &update) ||
            (first > 0 && !pca_multiply(context, &factored, &block_columns, PCA_TRANSPOSE, &update)))
            return false;
        *is_positive_definite = factor_block(a, first, &update);
    }
    return true;
}
