/* model_ppca.c: converts a model's variances to relative units, in which none overflows. */
#include "missing/model_ppca.h"

bool pca_open_model_ppca(pca_context *context, const pca_model *model, pca_model_ppca *source)
{
    *source = (pca_model_ppca){model, .unit = model->std_dev[0] > 0 ? model->std_dev[0] : 1,
                               .variances = pca_allocate(context, model->k, sizeof(double))};
    if (!source->variances || !pca_allocate_matrix(context, model->d, model->k, &source->vectors)) return false;
    const pca_matrix components = pca_get_components(model);
    pca_transpose_matrix(&components, 1, &source->vectors);

    PCA_ARENA_SCOPE(context);
    double *column_variances = pca_allocate(context, model->d, sizeof *column_variances);
    if (!column_variances) return false;
    const pca_ppca ppca = pca_get_leading_ppca(source, model->k, 0);
    for (int64_t j = 0; j < model->d; j++) {
        const double *loadings = pca_get_row(&source->vectors, j);
        column_variances[j] = ppca.noise_variance;
        for (int64_t i = 0; i < model->k; i++)
            column_variances[j] += loadings[i] * loadings[i] * (ppca.variances[i] - ppca.noise_variance);
    }
    source->typical_variance = pca_compute_typical_variance(column_variances, model->d);
    if (source->typical_variance == 0) source->typical_variance = 1;
    return true;
}

pca_ppca pca_get_leading_ppca(const pca_model_ppca *source, int64_t count, double min_variance)
{
    const pca_model *model = source->model;
    double residual_variance = model->residual_variance / source->unit / source->unit;
    for (int64_t i = model->k - 1; i >= 0; i--) {
        const double std_dev = model->std_dev[i] / source->unit;
        source->variances[i] = fmax(std_dev * std_dev, min_variance);
        if (i >= count) residual_variance += std_dev * std_dev;
    }
    const double noise_variance =
        count < model->d ? residual_variance / (double)(model->d - count) : source->variances[count - 1];
    return (pca_ppca){pca_get_columns(&source->vectors, 0, count), source->variances,
                      fmax(noise_variance, min_variance)};
}
