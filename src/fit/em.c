/* em.c: standardizes the observed elements, starts EM from the ordinary fit with column means filled in, and builds the
 * model by the ordinary fit of the converged covariance.
 *
 * With every component, or all but one, the covariance is unconstrained. Its estimate then does not depend on the
 * columns' units, so EM always runs on scaled columns. */
#include "fit/em.h"

#include "base/progress_stage.h"
#include "fit/em_iteration.h"
#include "fit/fit.h"
#include "fit/standard_form.h"
#include "fit/temporary_model.h"
#include "missing/filled_view.h"

/* The starting point need not be more accurate than the column means make it. */
constexpr double START_TOLERANCE = 1e-3;

typedef struct em_fit {
    const pca_options *options;
    const pca_em_input *input;
    pca_em_problem problem;
    double *scales;     /* the model's */
    double *units;      /* by column: from EM's units to the model's scaled units */
    double *parameters; /* see pca_em_parameters */
    pca_backend backend;
} em_fit;

/* With as many components as the rows can span, the likelihood has no maximum. */
[[nodiscard]] static bool select_rank(pca_context *context, const pca_problem *sizes, int64_t *k)
{
    const pca_options *options = sizes->options;
    const int64_t n = sizes->sample_count, d = sizes->d, max_count = n - 1 - pca_centers_on_mean(options);
    const bool has_count = options->selection == PCA_SELECT_COUNT;
    *k = has_count && (options->component_count < d - 1 || n <= d) ? options->component_count : d;
    if (*k == d ? n > d : *k <= max_count) return true;
    return PCA_FAIL(context, PCA_ERR_SHAPE,
                    "EM cannot fit %s to %" PRId64 " rows of %" PRId64 " columns: set a count of at most %" PRId64
                    " components, or use PCA_MISSING_MEAN",
                    has_count ? "so many components" : "the full covariance", n, d, pca_clamp(max_count, 0, d - 1));
}

/* The root mean square of the observed elements of column `col` about its center, from the moments of the filled one.
 */
static double compute_observed_rms(const em_fit *fit, const pca_standard_form *form, int64_t col)
{
    const pca_moments *moments = &form->moments;
    const double mean = fit->input->observed->means[col];
    const double fraction = fit->problem.observed_fractions[col];
    const double fill = fit->input->filled->input.type == PCA_F32 ? (double)(float)mean : mean;
    /* The fill is rounded, so it differs from the observed mean by offset / fraction. */
    const double offset = (moments->mean_hi[col] - fill) + moments->mean_lo[col];
    const double ratio = moments->std_dev[col] > 0 ? offset / moments->std_dev[col] : 0;
    const double std_dev =
        moments->std_dev[col] * sqrt(fmax(1 - ratio * ratio * (1 - fraction) / fraction, 0) / fraction);
    return fit->problem.estimates_mean ? std_dev : hypot(std_dev, mean - form->center_hi[col]);
}

[[nodiscard]] static bool compute_scale(pca_context *context, const em_fit *fit, int64_t col, double rms)
{
    const double weight_sum = fit->input->observed->weight_sums[col], ddof = fit->options->ddof;
    fit->scales[col] = fit->options->scales.values ? fit->options->scales.values[col] : 1;
    if (!pca_scales_by_rms(fit->options) || rms == 0) return true;
    fit->scales[col] = rms * sqrt(weight_sum / (weight_sum - ddof));
    return weight_sum - ddof > 1e-4 * weight_sum ||
           PCA_FAIL_AT(context, PCA_ERR_SHAPE, -1, col,
                       "the observed elements of column %" PRId64 " have weights that sum to %.9g, but their standard "
                       "deviation needs more than ddof, which is %g",
                       col, weight_sum, ddof);
}

/* Sets the standardization, scales, units and noise floor of `fit`. A constant column has an inverse scale of 0. */
[[nodiscard]] static bool standardize_observed(pca_context *context, const pca_problem *sizes, em_fit *fit)
{
    PCA_PROGRESS_STAGE(context, 0.02);
    const int64_t d = sizes->d;
    double *arrays = pca_allocate_zeros(context, 6 * d);
    if (!arrays) return false;
    double *center_hi = arrays, *center_lo = arrays + d, *inverse_scale = arrays + 2 * d;
    fit->scales = arrays + 3 * d;
    fit->units = arrays + 4 * d;
    double *observed_fractions = arrays + 5 * d;
    fit->problem.observed_fractions = observed_fractions;
    fit->problem.data.standardization = (pca_standardization){center_hi, center_lo, .inverse_scale = inverse_scale};

    PCA_ARENA_SCOPE(context);
    pca_standard_form form;
    double *variances = pca_allocate(context, d, sizeof *variances);
    if (!variances || !pca_allocate_standard_form(context, sizes, &form) ||
        !pca_standardize_rows(context, &form, PCA_COMPUTE_F64))
        return false;
    for (int64_t j = 0; j < d; j++) {
        observed_fractions[j] = fmin(fit->input->observed->weight_sums[j] / sizes->weight_sum, 1);
        center_hi[j] = form.center_hi[j];
        center_lo[j] = form.center_lo[j];
        const double rms = form.rms[j] > 0 ? compute_observed_rms(fit, &form, j) : 0;
        if (!compute_scale(context, fit, j, rms)) return false;
        fit->units[j] = fit->problem.k == d ? rms / fit->scales[j] : form.global_scale;
        inverse_scale[j] = rms > 0 ? 1 / fit->scales[j] / fit->units[j] : 0;
        variances[j] = (rms * inverse_scale[j]) * (rms * inverse_scale[j]);
    }
    fit->problem.typical_variance = pca_compute_typical_variance(variances, d);
    fit->problem.noise_floor = PCA_NOISE_FLOOR * fit->problem.typical_variance;
    return true;
}

/* Forming S makes the M-step exact, which saves iterations. Its rounding errors are relative to the largest variance.
 */
static pca_conditioning select_conditioning(pca_context *context, const pca_em_problem *problem, double variance_ratio)
{
    const int64_t d = problem->d, k = problem->k, n = problem->data.x.input.rows;
    if (k == d) return PCA_CONDITION_BY_PRECISION;
    if (d > n || variance_ratio > PCA_MAX_DOWNDATE_RATIO || !pca_is_path_enabled(PCA_PATH_EM_EXACT_STEP))
        return PCA_CONDITION_BY_SMALLER_SYSTEM;
    const double product_cycles =
        (double)n * pca_estimate_expectation_cycles(&problem->data, k, PCA_CONDITION_BY_SMALLER_SYSTEM);
    const double scatter_cycles =
        (double)n * pca_estimate_expectation_cycles(&problem->data, k, PCA_CONDITION_BY_PRECISION) +
        context->engine->estimate_eigen_cost(context, d, k).cycles * (double)pca_count_workers(context, product_cycles);
    const double scatter_bytes = PCA_EM_SCATTER_COPIES * pca_count_matrix_elements(d, d) * sizeof(double);
    if (scatter_cycles > PCA_EM_EXACT_STEP_GAIN * product_cycles || !pca_is_within_memory_limit(context, scatter_bytes))
        return PCA_CONDITION_BY_SMALLER_SYSTEM;
    pca_record_path(PCA_PATH_EM_EXACT_STEP);
    return PCA_CONDITION_BY_PRECISION;
}

[[nodiscard]] static bool compute_start(pca_context *context, em_fit *fit)
{
    pca_em_problem *problem = &fit->problem;
    const int64_t d = problem->d, k = problem->k;
    fit->parameters = pca_allocate_zeros(context, pca_count_em_parameters(problem));
    if (!fit->parameters) return false;
    PCA_PROGRESS_STAGE(context, 0.1);
    PCA_TEMPORARY_MODEL(context, start);
    pca_options options = *fit->options;
    options.selection = PCA_SELECT_COUNT;
    options.component_count = k;
    options.scale |= k == d;
    if (k == d) options.scales = (pca_column_values){};
    options.ddof = 0;
    options.has_tolerance = true;
    options.tolerance = START_TOLERANCE;
    if (!pca_fit_rows(context, &options, fit->input->filled, &start.model)) return false;

    const double unit = k == d ? 1 : fit->units[0];
    const double noise_variance = fmax(pca_get_noise_variance(start.model) / unit / unit, problem->noise_floor);
    const pca_matrix components = pca_get_components(start.model);
    double *excess_variances = start.model->variance;
    for (int64_t i = 0; i < k; i++)
        excess_variances[i] = fmax(pow(start.model->std_dev[i] / unit, 2) - noise_variance, 1e-3 * noise_variance);
    pca_scale_rows(&components, 1, excess_variances, 0.5);
    const pca_em_parameters parameters = pca_split_em_parameters(problem, fit->parameters);
    pca_transpose_matrix(&components, 1, &parameters.loadings);
    *parameters.log_noise_std_dev = log(noise_variance) / 2;
    problem->conditioning = select_conditioning(context, problem, excess_variances[0] / noise_variance);
    fit->backend = start.model->backend;
    return true;
}

[[nodiscard]] static bool iterate_to_maximum(pca_context *context, const em_fit *fit)
{
    PCA_PROGRESS_STAGE(context, 0.98);
    return pca_run_em(context, fit->options, &fit->problem, fit->parameters);
}

/* The k rows of diag(sqrt(variances)) V', with equal weights that sum to W, have the kept part of the covariance as
 * their second moment. */
[[nodiscard]] static bool fit_covariance_factor(pca_context *context, const em_fit *fit, const pca_ppca *ppca,
                                                pca_model **model)
{
    PCA_PROGRESS_STAGE(context, 0.5);
    const int64_t d = fit->problem.d, k = fit->problem.k;
    pca_matrix factor;
    double *weights = pca_allocate(context, k, sizeof *weights);
    if (!weights || !pca_allocate_matrix(context, k, d, &factor)) return false;
    for (int64_t i = 0; i < k; i++) {
        const double variance = pca_is_at_noise_floor(&fit->problem, ppca->variances[i]) ? 0 : ppca->variances[i];
        const double norm = sqrt((double)k * variance);
        for (int64_t j = 0; j < d; j++)
            pca_get_row(&factor, i)[j] = norm * pca_get_row(&ppca->vectors, j)[i] * fit->units[j];
        weights[i] = fit->input->x->weight_sum / (double)k;
    }
    pca_options options = *fit->options;
    options.backend = PCA_BACKEND_AUTO;
    options.center = options.scale = options.has_tolerance = false;
    options.centers = options.scales = (pca_column_values){};
    pca_view rows = pca_make_matrix_view(&factor);
    return pca_set_weights(context, weights, &rows) && pca_fit_rows(context, &options, &rows, model);
}

[[nodiscard]] static bool build_model(pca_context *context, const em_fit *fit, pca_model **result)
{
    const pca_em_problem *problem = &fit->problem;
    const pca_em_parameters parameters = pca_split_em_parameters(problem, fit->parameters);
    pca_em_model converged;
    if (!pca_decompose_em_parameters(context, problem, &parameters, &converged) ||
        !fit_covariance_factor(context, fit, &converged.ppca, result))
        return false;
    pca_model *model = *result;
    model->sample_count = fit->input->x->sample_count;
    model->weight_sum = fit->input->x->weight_sum;
    model->is_centered = problem->estimates_mean;
    model->has_given_scales = fit->options->scales.values != nullptr;
    model->backend = fit->backend;
    const pca_standardization *standardization = &problem->data.standardization;
    const pca_moments means = {.mean_hi = model->mean_hi, .mean_lo = model->mean_lo};
    for (int64_t j = 0; j < problem->d; j++) {
        const double offset = parameters.mean[j] * fit->units[j] * fit->scales[j];
        pca_set_mean(&means, j, standardization->center_hi[j], standardization->center_lo[j] + offset);
        model->scale[j] = fit->scales[j];
    }
    if (!pca_is_at_noise_floor(problem, converged.ppca.noise_variance)) {
        model->residual_variance = (double)(problem->d - problem->k) * converged.ppca.noise_variance *
                                   (model->weight_sum / (model->weight_sum - model->ddof)) * fit->units[0] *
                                   fit->units[0];
        model->total_variance += model->residual_variance;
    }
    pca_compute_derived_fields(model);
    return pca_check_model(context, model, PCA_ERR_NOT_FINITE) && pca_complete_progress(context);
}

bool pca_fit_by_em(pca_context *context, const pca_options *options, const pca_em_input *input, pca_model **model)
{
    const pca_observed *observed = input->observed;
    const pca_incomplete_data data = {*input->x, input->code, observed->max_missing_count,
                                      .mean_missing_count = observed->missing_count / (double)input->x->sample_count};
    em_fit fit = {options, input,
                  .problem = {data, .d = data.x.input.cols, .estimates_mean = pca_centers_on_mean(options)}};
    pca_problem sizes;
    if (!pca_init_problem(context, options, input->filled, &sizes) || !select_rank(context, &sizes, &fit.problem.k) ||
        !standardize_observed(context, &sizes, &fit))
        return false;
    if (fit.problem.typical_variance == 0) return pca_fit_rows(context, options, input->filled, model);
    return compute_start(context, &fit) &&
           pca_mark_stored_zeros(context, &fit.problem.data.x, &fit.problem.data.code) &&
           iterate_to_maximum(context, &fit) && build_model(context, &fit, model);
}
