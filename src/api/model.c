/* model.c: the calls that read, share and free a model. */
#include "model/model.h"
#include "api/call.h"
#include "model/feature_names.h"

void pca_model_set_threads(pca_model *model, int threads)
{
    if (model) model->thread_count = threads;
}

void pca_model_free(pca_model *model)
{
    if (model) pca_clear_feature_names(model);
    pca_free_handle(model);
}

int64_t pca_model_n_samples(const pca_model *model)
{
    return model ? model->sample_count : 0;
}

int64_t pca_model_n_features(const pca_model *model)
{
    return model ? model->d : 0;
}

int64_t pca_model_n_components(const pca_model *model)
{
    return model ? model->k : 0;
}

pca_backend pca_model_backend(const pca_model *model)
{
    return model ? model->backend : PCA_BACKEND_AUTO;
}

int pca_model_whitens(const pca_model *model)
{
    return model ? model->is_whitened : 0;
}

const double *pca_model_components(const pca_model *model)
{
    return model ? model->components : nullptr;
}

const double *pca_model_mean(const pca_model *model)
{
    return model ? model->mean_hi : nullptr;
}

const double *pca_model_scale(const pca_model *model)
{
    return model ? model->scale : nullptr;
}

const double *pca_model_explained_variance(const pca_model *model)
{
    return model ? model->variance : nullptr;
}

const double *pca_model_explained_variance_ratio(const pca_model *model)
{
    return model ? model->variance_ratio : nullptr;
}

const double *pca_model_singular_values(const pca_model *model)
{
    return model ? model->singular_values : nullptr;
}

double pca_model_total_variance(const pca_model *model)
{
    return model ? model->total_variance : 0;
}

double pca_model_noise_variance(const pca_model *model)
{
    return model ? pca_get_noise_variance(model) : 0;
}

double pca_model_sum_of_weights(const pca_model *model)
{
    return model ? model->weight_sum : 0;
}

double pca_model_ddof(const pca_model *model)
{
    return model ? model->ddof : 0;
}

pca_missing_policy pca_model_get_missing_policy(const pca_model *model)
{
    return model ? model->missing_policy : PCA_MISSING_ERROR;
}

double pca_model_get_missing_code(const pca_model *model)
{
    return model ? model->missing_code : NAN;
}

pca_status pca_model_set_feature_names(pca_model *model, const char *const *names, int64_t count, pca_error *error)
{
    pca_context context = {.error = error};
    if (!pca_check_not_null(&context, model, "model")) return pca_end_context(&context);
    if (!names)
        pca_clear_feature_names(model);
    else if (pca_check_column_count(&context, "names", count, model->d))
        (void)pca_set_feature_names(&context, model, names);
    return pca_end_context(&context);
}

const char *pca_model_get_feature_name(const pca_model *model, int64_t index)
{
    return model && model->feature_names && index >= 0 && index < model->d ? model->feature_names->names[index]
                                                                           : nullptr;
}
