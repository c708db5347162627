/* prediction_errors.c: the leave-one-element-out errors of a complete row, under models of 1 .. k components.
 *
 * With scores t, noise_variance * P * row = (row - V't) + noise_variance * V'(t / variance). Each component adds one
 * term to both of these vectors, so a model costs O(cols) more than the previous one. */
#include "kernels/simd.h"

constexpr int STRIP_VECTORS = 4;

INLINE void sum_strip(const pca_nested_models *models, const double *row, const double *scores, int64_t col,
                      int vector_count, double *square_sums)
{
    vector residuals[STRIP_VECTORS], whitened[STRIP_VECTORS] = {};
    UNROLL for (int64_t v = 0; v < vector_count; v++)
        residuals[v] = load_vector(row + col + v * LANES);
    for (int64_t i = 0; i < models->count; i++) {
        const double score = scores[i], whitened_score = score * models->inverse_variances[i];
        vector sum = load_vector(square_sums + i * PCA_PAD);
        UNROLL for (int64_t v = 0; v < vector_count; v++) {
            const int64_t index = i * models->stride + col + v * LANES;
            const vector component = load_vector(models->components + index);
            residuals[v] -= score * component;
            whitened[v] += whitened_score * component;
            const vector error = (residuals[v] + models->noise_variances[i] * whitened[v]) *
                                 load_vector(models->inverse_precisions + index);
            sum += error * error;
        }
        store_vector(square_sums + i * PCA_PAD, sum);
    }
}

void KERNEL(sum_prediction_errors)(const pca_nested_models *models, const double *row, const double *scores,
                                   double *square_sums)
{
    const pca_nested_models local_models = *models;
    int64_t col = 0;
    for (; col + STRIP_VECTORS * LANES <= models->cols; col += STRIP_VECTORS * LANES)
        sum_strip(&local_models, row, scores, col, STRIP_VECTORS, square_sums);
    for (; col < models->cols; col += LANES) sum_strip(&local_models, row, scores, col, 1, square_sums);
}
