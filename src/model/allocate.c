/* allocate.c: the memory layout of a model: the struct, its arrays, then its packed cache. */
#include "model/allocate.h"

#include "model/feature_names.h"
#include "model/packed_cache.h"

double pca_count_model_bytes(const pca_context *context, int64_t d, int64_t k)
{
    const int64_t cache_bytes = pca_count_cache_bytes(pca_get_cache_capacity(context, d, k));
    return sizeof(pca_model) + sizeof(double) * ((double)d * ((double)k + 4) + 5 * (double)k) + (double)cache_bytes;
}

pca_model *pca_allocate_model(pca_context *context, int64_t d, int64_t k)
{
    /* The capacity depends on context->memory_limit, which the allocation can set, so it is computed first. */
    const int64_t cache_capacity = pca_get_cache_capacity(context, d, k);
    pca_model *model = pca_allocate_result(context, pca_count_model_bytes(context, d, k), false);
    if (!model) return nullptr;
    *model = (pca_model){.d = d, .k = k, .missing_code = NAN};
    model->mean_hi = model->arrays;
    model->mean_lo = model->mean_hi + d;
    model->scale = model->mean_lo + d;
    model->variance = model->scale + d;
    model->std_dev = model->variance + k;
    model->components = model->std_dev + k;
    model->inverse_scale = model->components + k * d;
    model->variance_ratio = model->inverse_scale + d;
    model->singular_values = model->variance_ratio + k;
    model->whitening = model->singular_values + k;
    memset(model->mean_hi, 0, (size_t)(model->components - model->mean_hi) * sizeof(double));
    memset(model->inverse_scale, 0, (size_t)(model->whitening + k - model->inverse_scale) * sizeof(double));
    model->packed_cache = pca_init_packed_cache(model->whitening + k, cache_capacity);
    return model;
}

pca_model *pca_copy_leading_components(pca_context *context, const pca_model *model, int64_t count)
{
    pca_model *truncated = pca_allocate_model(context, model->d, count);
    if (!truncated) return nullptr;
    memcpy(truncated, model, offsetof(pca_model, mean_hi));
    truncated->k = count;
    memcpy(truncated->mean_hi, model->mean_hi, (size_t)(3 * model->d) * sizeof(double));
    memcpy(truncated->variance, model->variance, (size_t)count * sizeof(double));
    memcpy(truncated->std_dev, model->std_dev, (size_t)count * sizeof(double));
    memcpy(truncated->components, model->components, (size_t)(count * model->d) * sizeof(double));
    for (int64_t i = model->k - 1; i >= count; i--) truncated->residual_variance += model->variance[i];
    pca_compute_derived_fields(truncated);
    const pca_feature_names *names = model->feature_names;
    if (names) (void)pca_set_feature_name_text(context, truncated, names->text, names->text_bytes);
    return truncated;
}
