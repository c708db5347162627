/* conditional.c: forms the loadings or the precision matrix of a conditional model. */
#include "missing/conditional.h"

#include "linalg/panels.h"

/* Positive, so that a result in the basis U can be converted to the basis V. */
constexpr double MIN_SHRINKAGE = 0x1p-100;

/* A column variance below this fraction of the largest is taken to be rounding error. */
constexpr double NEGLIGIBLE_VARIANCE = 1e-26;

static void scale_columns(const pca_matrix *source, const double *factors, const pca_matrix *destination)
{
    for (int64_t i = 0; i < source->rows; i++)
        for (int64_t j = 0; j < source->cols; j++)
            pca_get_row(destination, i)[j] = pca_get_row(source, i)[j] * factors[j];
}

/* If k = d then VV' = I, and Q = V diag(noise_ratios) V' has no cancellation. */
[[nodiscard]] static bool form_precision(pca_context *context, const pca_ppca *ppca, pca_conditional_model *model)
{
    const int64_t d = model->d, k = model->k;
    if (!pca_allocate_matrix(context, d, d, &model->precision)) return false;
    PCA_ARENA_SCOPE(context);
    pca_matrix transposed;
    if (!pca_allocate_matrix(context, k, d, &transposed)) return false;
    pca_transpose_matrix(&ppca->vectors, 1, &transposed);
    for (int64_t i = 0; i < k; i++) {
        const pca_matrix row = pca_get_submatrix(&transposed, i, 0, 1, d);
        pca_copy_matrix(&row, ppca->noise_variance / ppca->variances[i] - (k < d), &row);
    }
    for (int64_t j = 0; j < d; j++) pca_get_row(&model->precision, j)[j] = k < d;
    return pca_multiply(context, &ppca->vectors, &transposed, PCA_ADD, &model->precision);
}

bool pca_prepare_conditional_model(pca_context *context, const pca_ppca *ppca, pca_conditioning conditioning,
                                   pca_conditional_model *model)
{
    const int64_t d = ppca->vectors.rows, k = ppca->vectors.cols;
    *model = (pca_conditional_model){d, k, conditioning, .code = NAN, .max_missing_count = d};
    if (conditioning == PCA_CONDITION_BY_PRECISION) return form_precision(context, ppca, model);
    model->shrinkage = pca_allocate(context, 2 * k, sizeof(double));
    if (!model->shrinkage || !pca_allocate_matrix(context, d, k + 1, &model->loadings)) return false;
    model->noise_ratios = model->shrinkage + k;
    model->loadings.cols = k;
    for (int64_t i = 0; i < k; i++) {
        model->noise_ratios[i] = fmin(ppca->noise_variance / ppca->variances[i], 1);
        model->shrinkage[i] = fmax(sqrt(1 - model->noise_ratios[i]), MIN_SHRINKAGE);
    }
    model->sums_observed = model->noise_ratios[0] < 1 / PCA_MAX_DOWNDATE_RATIO;
    scale_columns(&ppca->vectors, model->shrinkage, &model->loadings);
    return true;
}

double pca_compute_typical_variance(const double *variances, int64_t count)
{
    double max_variance, log_sum = 0, term_count = 0;
    pca_find_min_max(variances, count, &(double){}, &max_variance);
    for (int64_t j = 0; j < count; j++)
        if (variances[j] > NEGLIGIBLE_VARIANCE * max_variance) {
            log_sum += log(variances[j]);
            term_count++;
        }
    return term_count > 0 ? exp(log_sum / term_count) : 0;
}

double pca_estimate_conditioning_cycles(pca_conditioning conditioning, int64_t d, int64_t k, double missing_count,
                                        bool inverts)
{
    const double p = missing_count, width = (double)pca_pad_size(k), term_count = inverts ? 3 : 1;
    const double order = conditioning == PCA_CONDITION_BY_PRECISION       ? p
                         : conditioning == PCA_CONDITION_BY_LATENT_SYSTEM ? (double)k
                                                                          : fmin(p, (double)k);
    const double system_cycles =
        term_count * order * order *
        (PCA_SYSTEM_ELEMENT_CYCLES + pca_count_fma_cycles(PCA_SYSTEM_FMA_SLOWDOWN * order / 6));
    if (conditioning == PCA_CONDITION_BY_PRECISION)
        return system_cycles + p * pca_count_fma_cycles(PCA_SYSTEM_FMA_SLOWDOWN * (double)d);
    return system_cycles + term_count * p * width * (PCA_GATHER_ELEMENT_CYCLES + pca_count_fma_cycles(order / 2));
}
