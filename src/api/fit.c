/* fit.c: the calls that create a model. */
#include "fit/fit.h"
#include "api/call.h"
#include "fit/build_model.h"
#include "fit/fit_missing.h"
#include "model/allocate.h"
#include "model/import.h"
#include "source/validate.h"

pca_status pca_fit(const pca_options *options, const pca_input *x, pca_model **model, pca_error *error)
{
    pca_context context;
    pca_view data;
    pca_model *new_model = nullptr;
    options = pca_resolve_options(options);
    if (pca_init_context(&context, options, error) && pca_check_not_null(&context, model, "model") &&
        pca_open_view(&context, x, "x", &data) && pca_set_weights(&context, x->weights, &data))
        (void)pca_fit_with_policy(&context, options, data, &new_model);
    return PCA_RETURN_HANDLE(&context, new_model, model);
}

pca_status pca_estimate_cost(const pca_options *options, const pca_input *x, pca_backend *backend, double *flops,
                             int64_t *bytes, pca_error *error)
{
    pca_context context;
    options = pca_resolve_options(options);
    if (!pca_init_context(&context, options, error) || !pca_check_sizes(&context, x, "x"))
        return pca_end_context(&context);
    pca_view data = pca_make_view(x, "x");
    /* The weights are not read, so they are taken to be enough for ddof. */
    data.input.weights = x->weights;
    if (x->weights) data.weight_sum += 2 * options->ddof;
    pca_plan plan;
    if (pca_plan_fit(&context, options, &data, &plan)) {
        if (backend) *backend = plan.backend;
        if (flops) *flops = plan.cost.flops;
        if (bytes) *bytes = (int64_t)plan.cost.bytes;
    }
    return pca_end_context(&context);
}

[[nodiscard]] static bool check_square(pca_context *context, const pca_input *m)
{
    return m->rows == m->cols ||
           PCA_FAIL(context, PCA_ERR_SHAPE, "covariance is %" PRId64 " x %" PRId64 ", but must be square", m->rows,
                    m->cols);
}

pca_status pca_fit_covariance(const pca_options *options, const pca_input *covariance, const double *mean,
                              int64_t n_samples, pca_model **model, pca_error *error)
{
    pca_context context;
    pca_view matrix;
    pca_model *new_model = nullptr;
    options = pca_resolve_options(options);
    if (pca_init_context(&context, options, error) && pca_check_not_null(&context, model, "model") &&
        pca_open_view(&context, covariance, "covariance", &matrix) && check_square(&context, covariance))
        (void)pca_fit_covariance_view(&context, options, &matrix, mean, n_samples, &new_model);
    return PCA_RETURN_HANDLE(&context, new_model, model);
}

[[nodiscard]] static bool import_model(pca_context *context, const pca_options *options,
                                       const pca_imported_arrays *arrays, int64_t sample_count, pca_model **model)
{
    const pca_moments sizes = {
        .d = arrays->components->input.cols, .sample_count = sample_count, .weight_sum = (double)sample_count};
    const int64_t k = arrays->components->input.rows;
    if (!pca_check_degrees_of_freedom(context, sample_count, sizes.weight_sum, options->ddof)) return false;
    if (k < 1 || k > pca_min(sample_count, sizes.d))
        return PCA_FAIL(context, PCA_ERR_SHAPE,
                        "components has %" PRId64 " rows, but %" PRId64 " samples of %" PRId64
                        " columns have from 1 to %" PRId64,
                        k, sample_count, sizes.d, pca_min(sample_count, sizes.d));
    *model = pca_create_model(context, options, &sizes, k);
    return *model && pca_import_arrays(context, arrays, *model);
}

pca_status pca_model_from_parts(const pca_options *options, const pca_input *components,
                                const double *explained_variance, double total_variance, const double *mean,
                                const double *scale, int64_t n_samples, pca_model **model, pca_error *error)
{
    pca_context context;
    pca_view rows;
    pca_model *new_model = nullptr;
    options = pca_resolve_options(options);
    if (pca_init_context_without_progress(&context, options, error) && pca_check_not_null(&context, model, "model") &&
        pca_open_view(&context, components, "components", &rows) &&
        pca_check_not_null(&context, explained_variance, "explained_variance"))
        (void)import_model(&context, options,
                           &(pca_imported_arrays){&rows, explained_variance, mean, scale, total_variance}, n_samples,
                           &new_model);
    return PCA_RETURN_HANDLE(&context, new_model, model);
}

pca_status pca_model_truncate(const pca_model *model, int64_t count, pca_model **smaller, pca_error *error)
{
    pca_context context = {.error = error};
    pca_model *new_model = nullptr;
    if (pca_check_not_null(&context, smaller, "smaller") && pca_check_not_null(&context, model, "model") &&
        pca_check_component_count(&context, model, count))
        new_model = pca_copy_leading_components(&context, model, count);
    return PCA_RETURN_HANDLE(&context, new_model, smaller);
}
