/* fit.c: initializes the problem for each kind of input, runs the driver, and builds the model. */
#include "fit/fit.h"

#include "engine/blockwise.h"
#include "fit/build_model.h"
#include "fit/driver.h"
#include "fit/select_rank.h"
#include "model/import.h"
#include "summary/covariance_input.h"

/* Precedes every allocation, so that a problem over the memory limit fails at once. */
[[nodiscard]] static bool select_plan(pca_context *context, const pca_problem *problem, pca_plan *plan)
{
    double pending_bytes = pca_count_standard_form_bytes(problem);
    if (problem->input_kind != PCA_INPUT_ROWS) {
        /* The first check keeps the second's integer arithmetic in range. */
        if (!pca_check_memory_limit(context, sizeof(double) * (double)problem->d * (double)problem->d,
                                    "raise the limit"))
            return false;
        pending_bytes += sizeof(double) * pca_count_summary_elements(problem->d);
    }
    return pca_select_first_plan(context, problem, pending_bytes, plan) || pca_report_no_plan(context, problem, plan);
}

bool pca_plan_fit(pca_context *context, const pca_options *options, const pca_view *data, pca_plan *plan)
{
    pca_problem problem;
    return pca_init_problem(context, options, data, &problem) && select_plan(context, &problem, plan);
}

[[nodiscard]] static bool fit_problem(pca_context *context, const pca_problem *problem, pca_model **model)
{
    pca_plan plan;
    pca_standard_form form;
    pca_spectrum spectrum;
    return select_plan(context, problem, &plan) && pca_allocate_standard_form(context, problem, &form) &&
           pca_solve_problem(context, &form, plan, &spectrum) && pca_build_model(context, &spectrum, model);
}

bool pca_fit_rows(pca_context *context, const pca_options *options, const pca_view *data, pca_model **model)
{
    pca_problem problem;
    if (data->reader && !pca_use_blockwise_engine(context)) return false;
    return pca_init_problem(context, options, data, &problem) && fit_problem(context, &problem, model);
}

/* For a stream whose buffer holds all its rows. */
[[nodiscard]] static bool fit_buffer(pca_context *context, const pca_options *options, const pca_stream *stream,
                                     pca_model **model)
{
    pca_view rows;
    pca_problem problem;
    if (!pca_open_buffer_view(context, &stream->storage.buffer, &rows) ||
        !pca_init_problem(context, options, &rows, &problem))
        return false;
    problem.has_f32_input = stream->has_f32_input;
    return fit_problem(context, &problem, model);
}

bool pca_fit_stream(pca_context *context, const pca_options *options, const pca_stream *stream, pca_model **model)
{
    const pca_input_kind kind = stream->kind == PCA_SUMMARY_SCATTER ? PCA_INPUT_SCATTER : PCA_INPUT_R_FACTOR;
    if (kind == PCA_INPUT_SCATTER && options->backend == PCA_BACKEND_SVD)
        return PCA_FAIL(
            context, PCA_ERR_UNSUPPORTED,
            "the stream keeps a scatter matrix, so it cannot give the SVD: create it with the AUTO or SVD backend");
    if (!stream->storage.has_summaries) return fit_buffer(context, options, stream, model);
    const pca_moments sizes = {.d = stream->d, .sample_count = stream->sample_count, .weight_sum = stream->weight_sum};
    pca_problem problem;
    pca_plan plan;
    pca_summary summary;
    context->progress = nullptr; /* Progress follows the solver, which is most of the work. */
    if (!pca_init_summary_problem(context, options, kind, &sizes, &problem) || !select_plan(context, &problem, &plan) ||
        !pca_summarize_stream(context, stream, &summary))
        return false;
    problem.weight_sum = summary.moments.weight_sum; /* summed in the same order as in a saved copy */
    problem.has_f32_input = stream->has_f32_input;
    pca_standard_form form;
    pca_spectrum spectrum;
    if (!pca_allocate_standard_form(context, &problem, &form) || !pca_standardize_summary(context, &form, 64, &summary))
        return false;
    context->progress = options->progress;
    return pca_solve_problem(context, &form, plan, &spectrum) && pca_build_model(context, &spectrum, model);
}

bool pca_fit_scatter_summary(pca_context *context, const pca_options *options, const pca_summary *summary,
                             bool has_f32_input, pca_model **model)
{
    pca_problem problem;
    if (!pca_init_summary_problem(context, options, PCA_INPUT_SCATTER, &summary->moments, &problem)) return false;
    problem.has_f32_input = has_f32_input;
    pca_plan plan;
    pca_standard_form form;
    pca_spectrum spectrum;
    return select_plan(context, &problem, &plan) && pca_allocate_standard_form(context, &problem, &form) &&
           pca_standardize_summary(context, &form, 64, summary) && pca_solve_problem(context, &form, plan, &spectrum) &&
           pca_build_model(context, &spectrum, model);
}

[[nodiscard]] static bool check_semidefinite(pca_context *context, const pca_spectrum *spectrum)
{
    const int64_t count = pca_count_kept_components(spectrum);
    const double largest = spectrum->pairs.values[0], smallest = spectrum->pairs.values[count - 1];
    return !(smallest < -(spectrum->tolerance.relative + spectrum->tolerance.absolute) * largest) ||
           PCA_FAIL(context, PCA_ERR_ARGUMENT,
                    "covariance is not positive semidefinite: eigenvalue %" PRId64 " is negative, %g times the largest",
                    count, smallest / largest);
}

bool pca_fit_covariance_view(pca_context *context, const pca_options *options, const pca_view *covariance,
                             const double *mean, int64_t sample_count, pca_model **model)
{
    const pca_moments sizes = {
        .d = covariance->input.cols, .sample_count = sample_count, .weight_sum = (double)sample_count};
    pca_problem problem;
    if (!pca_init_summary_problem(context, options, PCA_INPUT_SCATTER, &sizes, &problem)) return false;
    problem.tolerance = pca_get_tolerance(options, covariance->input.type);
    const pca_covariance_input input = {.matrix = covariance,
                                        .mean = mean,
                                        .ddof_factor = (sizes.weight_sum - options->ddof) / sizes.weight_sum,
                                        .relative_tolerance = problem.tolerance.relative,
                                        .absolute_tolerance = problem.tolerance.absolute};
    pca_plan plan;
    pca_summary summary;
    pca_standard_form form;
    if (!select_plan(context, &problem, &plan) || !pca_check_finite(context, covariance) ||
        !pca_check_finite_array(context, mean, problem.d, "mean") ||
        !pca_summarize_covariance(context, &input, &summary) || !pca_allocate_standard_form(context, &problem, &form) ||
        !pca_standardize_summary(context, &form, 64, &summary))
        return false;
    form.max_rank = form.varying_count; /* The matrix need not come from `sample_count` rows. */
    pca_spectrum spectrum;
    return pca_solve_problem(context, &form, plan, &spectrum) && check_semidefinite(context, &spectrum) &&
           pca_build_model(context, &spectrum, model);
}
