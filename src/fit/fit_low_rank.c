/* fit_low_rank.c: fits the rows of a truncated stream's factor, and takes the rest of the model from its moments. */
#include "fit/fit_low_rank.h"

#include "fit/build_model.h"
#include "fit/fit.h"

bool pca_check_low_rank_options(pca_context *context, const pca_options *options, int64_t max_rank)
{
    if (options->selection == PCA_SELECT_MLE)
        return PCA_FAIL(context, PCA_ERR_UNSUPPORTED, "MLE needs every variance, but the stream rank is %" PRId64,
                        max_rank);
    return options->selection != PCA_SELECT_COUNT || options->component_count <= max_rank ||
           PCA_FAIL(context, PCA_ERR_UNSUPPORTED,
                    "%" PRId64 " components were requested, but the stream rank is %" PRId64, options->component_count,
                    max_rank);
}

/* In the units of `form`. */
static double sum_discarded_variance(const pca_standard_form *form, const pca_summary *summary)
{
    double sum = 0;
    for (int64_t j = 0; j < form->problem->d; j++)
        sum += summary->discarded[j] * pow(summary->moments.std_dev[j] * form->inverse_scale[j], 2);
    return sum;
}

/* The factor is already standardized, and lacks `discarded_fraction` of the total variance. */
[[nodiscard]] static bool make_factor_options(pca_context *context, const pca_problem *problem, int64_t max_rank,
                                              double discarded_fraction, pca_options *options)
{
    *options = *problem->options;
    options->center = options->scale = false;
    options->centers = options->scales = (pca_column_values){};
    options->ddof = 0;
    if (options->selection == PCA_SELECT_ALL) {
        options->selection = PCA_SELECT_COUNT;
        options->component_count = pca_min(max_rank, problem->sample_count);
    }
    if (options->selection != PCA_SELECT_FRACTION) return true;
    const double kept_fraction = 1 - discarded_fraction;
    if (options->variance_fraction > kept_fraction + PCA_NULL_LEVEL)
        return PCA_FAIL(context, PCA_ERR_UNSUPPORTED,
                        "the variance fraction is %g, but the stream's %" PRId64
                        " directions hold only %g: raise the stream rank",
                        options->variance_fraction, max_rank, kept_fraction);
    options->variance_fraction = fmin(options->variance_fraction / fmax(kept_fraction, PCA_NULL_LEVEL), 1);
    return true;
}

/* Turns the `model` of the factor's rows into that of the stream. */
[[nodiscard]] static bool restore_moments(pca_context *context, const pca_standard_form *form,
                                          double discarded_variance, pca_model *model)
{
    const pca_problem *problem = form->problem;
    const double factor_rows = model->weight_sum;
    for (int64_t i = 0; i < model->k; i++) model->variance[i] *= factor_rows;
    const bool is_null = discarded_variance <= PCA_NULL_LEVEL * PCA_NULL_LEVEL * form->total_variance;
    model->residual_variance = model->residual_variance * factor_rows + (is_null ? 0 : discarded_variance);
    model->sample_count = problem->sample_count;
    model->weight_sum = problem->weight_sum;
    model->ddof = problem->options->ddof;
    model->is_centered = pca_centers_on_mean(problem->options);
    return pca_convert_to_model_units(context, form, model);
}

bool pca_fit_low_rank_stream(pca_context *context, const pca_options *options, const pca_stream *stream,
                             pca_model **model)
{
    pca_summary summary;
    pca_problem problem;
    pca_standard_form form;
    context->progress = nullptr; /* Progress follows the fit of the factor. */
    if (!pca_check_low_rank_options(context, options, stream->max_rank) ||
        !pca_summarize_stream(context, stream, &summary) ||
        !pca_init_summary_problem(context, options, PCA_INPUT_R_FACTOR, &summary.moments, &problem))
        return false;
    problem.has_f32_input = stream->has_f32_input;
    if (!pca_allocate_standard_form(context, &problem, &form) || !pca_standardize_summary(context, &form, 64, &summary))
        return false;
    summary.matrix.rows++; /* the offset of the mean from the centers */
    const pca_view factor = pca_make_matrix_view(&summary.matrix);
    const double discarded_variance = sum_discarded_variance(&form, &summary);
    pca_options factor_options;
    context->progress = options->progress;
    return make_factor_options(context, &problem, stream->max_rank,
                               discarded_variance > 0 ? discarded_variance / form.total_variance : 0,
                               &factor_options) &&
           pca_fit_rows(context, &factor_options, &factor, model) &&
           restore_moments(context, &form, discarded_variance, *model);
}
