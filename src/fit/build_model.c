/* build_model.c: from an accepted spectrum to a model. */
#include "fit/build_model.h"

#include "fit/recover_components.h"
#include "fit/residual_variance.h"
#include "fit/select_rank.h"
#include "model/allocate.h"

/* Elements this close to the largest magnitude tie with it, so that rounding cannot flip a component's sign. */
constexpr double SIGN_TIE_TOLERANCE = 1e-4;

pca_model *pca_create_model(pca_context *context, const pca_options *options, const pca_moments *sizes, int64_t count)
{
    pca_model *model = pca_allocate_model(context, sizes->d, count);
    if (!model) return nullptr;
    model->sample_count = sizes->sample_count;
    model->weight_sum = sizes->weight_sum;
    model->is_centered = pca_centers_on_mean(options);
    model->is_whitened = options->whiten;
    model->ddof = options->ddof;
    model->thread_count = options->thread_count;
    model->missing_policy = options->missing_policy;
    model->missing_code = options->missing_code;
    model->engine = options->engine;
    return model;
}

/* Makes the element of largest magnitude positive; of several that tie, the first. */
static void normalize_sign(double *component, int64_t d)
{
    double min, max;
    pca_find_min_max(component, d, &min, &max);
    const double threshold = (1 - SIGN_TIE_TOLERANCE) * fmax(max, -min);
    double sign = max >= threshold ? 1 : -1;
    if (max >= threshold && -min >= threshold) {
        int64_t first = 0;
        while (fabs(component[first]) < threshold) first++;
        sign = copysign(1, component[first]);
    }
    const pca_matrix row = {component, 1, d, d};
    if (sign < 0) pca_copy_matrix(&row, -1, &row);
}

/* The standard form divides by the weight sum W, and a model by W - ddof. */
bool pca_convert_to_model_units(pca_context *context, const pca_standard_form *form, pca_model *model)
{
    const pca_options *options = form->problem->options;
    const double ddof_factor = model->weight_sum / (model->weight_sum - model->ddof), global_scale = form->global_scale;
    const double variance_factor = pca_scales_by_rms(options) ? 1 : ddof_factor;
    const size_t array_bytes = (size_t)model->d * sizeof(double);
    memcpy(model->mean_hi, form->center_hi, array_bytes);
    memcpy(model->mean_lo, form->center_lo, array_bytes);
    for (int64_t j = 0; j < model->d; j++)
        model->scale[j] = options->scale && form->inverse_scale[j] > 0 ? form->rms[j] * sqrt(ddof_factor) : 1;
    model->has_given_scales = options->scales.values != nullptr;
    if (model->has_given_scales) memcpy(model->scale, options->scales.values, array_bytes);
    double max_scale;
    pca_find_min_max(model->scale, model->d, &(double){}, &max_scale);
    for (int64_t i = 0; i < model->k; i++) {
        const double value = model->variance[i] * variance_factor;
        model->variance[i] = value * global_scale * global_scale;
        model->std_dev[i] = sqrt(value) * global_scale;
    }
    model->total_variance = form->total_variance * variance_factor * global_scale * global_scale;
    model->residual_variance = model->residual_variance * variance_factor * global_scale * global_scale;

    if (!isfinite(max_scale))
        return PCA_FAIL(context, PCA_ERR_NOT_FINITE, "a column's standard deviation overflows a double");
    const bool overflows = !(model->total_variance < DBL_MAX / 2 && model->variance[0] < DBL_MAX / 2);
    if (overflows || (form->total_variance > 0 && model->total_variance < DBL_MIN))
        return PCA_FAIL(
            context, PCA_ERR_NOT_FINITE,
            "the data's standard deviation is about %.0e, so its variance %s a double: change its units, or scale it",
            global_scale, overflows ? "overflows" : "underflows");
    pca_compute_derived_fields(model);
    return true;
}

bool pca_build_model(pca_context *context, const pca_spectrum *spectrum, pca_model **result)
{
    const int64_t count = pca_count_kept_components(spectrum);
    const pca_moments sizes = {.d = spectrum->problem->d,
                               .sample_count = spectrum->problem->sample_count,
                               .weight_sum = spectrum->problem->weight_sum};
    pca_model *model = *result = pca_create_model(context, spectrum->problem->options, &sizes, count);
    if (!model) return false;
    model->backend = spectrum->backend;

    const pca_matrix components = pca_get_components(model);
    if (!pca_is_wide(spectrum->problem))
        pca_transpose_matrix(&spectrum->pairs.vectors, 1, &components);
    else if (!pca_recover_components(context, spectrum, &components))
        return false;
    if (!pca_compute_residual_variance(context, spectrum, &components, &model->residual_variance)) return false;
    for (int64_t i = 0; i < count; i++) {
        model->variance[i] = pca_get_eigenvalue(spectrum, i);
        normalize_sign(pca_get_row(&components, i), model->d);
    }
    return pca_convert_to_model_units(context, spectrum->form, model) && pca_complete_progress(context);
}

pca_cost pca_estimate_build_cost(pca_context *context, const pca_problem *problem, int64_t count)
{
    pca_cost cost = pca_is_wide(problem) ? pca_estimate_recovery_cost(context, problem, count) : (pca_cost){};
    cost.cycles += 5 * (double)problem->d * (double)count;
    cost.bytes += pca_count_model_bytes(context, problem->d, count);
    return pca_add_live_elements(cost, pca_count_matrix_elements(problem->order, count));
}
