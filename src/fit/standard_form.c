/* standard_form.c: derives the centers, scales and total variance from the column moments. */
#include "fit/standard_form.h"

/* Scaled columns all have variance 1, so m_i equals sigma_1 there. */
static bool needs_histogram(const pca_problem *problem)
{
    return problem->has_f32_bounds && pca_is_strict(problem->options) && !pca_scales_by_rms(problem->options);
}

/* The moments and the inverse scales; and unless the center is the mean, an array of zeros and the RMS values. */
static double count_array_elements(const pca_problem *problem)
{
    return (PCA_MOMENT_ARRAYS + 1 + 2 * !pca_centers_on_mean(problem->options)) * (double)problem->d;
}

double pca_count_standard_form_bytes(const pca_problem *problem)
{
    return count_array_elements(problem) * sizeof(double) +
           (needs_histogram(problem) ? sizeof(pca_variance_histogram) : 0);
}

bool pca_allocate_standard_form(pca_context *context, const pca_problem *problem, pca_standard_form *form)
{
    double *arrays = pca_allocate_zeros(context, (int64_t)(pca_count_standard_form_bytes(problem) / sizeof(double)));
    if (!arrays) return false;
    *form = (pca_standard_form){problem, .moments = pca_make_moments(arrays, problem->d),
                                .inverse_scale = arrays + PCA_MOMENT_ARRAYS * problem->d};
    if (pca_centers_on_mean(problem->options)) {
        form->center_hi = form->moments.mean_hi;
        form->center_lo = form->moments.mean_lo;
        form->rms = form->moments.std_dev;
    } else {
        form->center_lo = form->inverse_scale + problem->d;
        form->center_hi = problem->options->centers.values ? problem->options->centers.values : form->center_lo;
        form->rms = form->inverse_scale + 2 * problem->d;
    }
    if (needs_histogram(problem)) form->histogram = (void *)(arrays + (int64_t)count_array_elements(problem));
    return true;
}

/* Kahan summation over blocks, since the residual variance is this total minus the kept variance. */
static double sum_variances(const double *rms, const double *inverse_scale, int64_t d)
{
    constexpr int64_t BLOCK_SIZE = 32;
    double total = 0, compensation = 0, scaled[BLOCK_SIZE];
    for (int64_t first = 0; first < d; first += BLOCK_SIZE) {
        const int64_t count = pca_min(BLOCK_SIZE, d - first);
        for (int64_t j = 0; j < count; j++) scaled[j] = rms[first + j] * inverse_scale[first + j];
        const double term = pca_dot(scaled, scaled, count) - compensation, sum = total + term;
        compensation = (sum - total) - term;
        total = sum;
    }
    return total;
}

static void derive_rms(pca_standard_form *form)
{
    const pca_problem *problem = form->problem;
    const pca_options *options = problem->options;
    const int64_t d = problem->d;
    double *rms = form->rms;
    const bool is_std_dev = pca_centers_on_mean(options) && !pca_scales_by_rms(options);
    for (int64_t j = 0; !is_std_dev && j < d; j++)
        rms[j] = pca_compute_column_rms(options, &form->moments, j, problem->has_f32_input);
    int64_t varying_count = 0;
    for (int64_t j = 0; j < d; j++) varying_count += rms[j] > 0;
    form->varying_count = varying_count;
    form->max_rank = pca_min(varying_count, problem->sample_count - pca_centers_on_mean(options));
}

/* Given centers and scales can put a column outside the range in which `global_scale` normalizes X. */
[[nodiscard]] static bool check_given_range(pca_context *context, const pca_standard_form *form, double max_rms)
{
    const pca_options *options = form->problem->options;
    for (int64_t j = 0, col = form->problem->data.first_feature; options->centers.values && j < form->problem->d;
         j++, col++)
        if (form->rms[j] > PCA_MAX_MOMENT)
            return PCA_FAIL_AT(context, PCA_ERR_NOT_FINITE, -1, col,
                               "column %" PRId64 " differs from its center, %g, by over 1e301", col,
                               form->center_hi[j]);
    return !options->scales.values || form->varying_count == 0 ||
           (max_rms >= 1 / PCA_MAX_MOMENT && max_rms <= PCA_MAX_MOMENT) ||
           PCA_FAIL(context, PCA_ERR_NOT_FINITE, "divided by the given scales, the data's variance %s a double",
                    max_rms > 1 ? "overflows" : "underflows");
}

/* The largest RMS of a column, after division by its given scale if it has one. For a column block it is at least the
 * minimum that check_given_range() accepts, since only the whole matrix can underflow. */
static double find_max_rms(const pca_standard_form *form)
{
    const double *scales = form->problem->options->scales.values;
    double max_rms = scales && form->problem->is_column_block ? 1 / PCA_MAX_MOMENT : 0;
    if (!scales) pca_find_min_max(form->rms, form->problem->d, &(double){}, &max_rms);
    for (int64_t j = 0; scales && j < form->problem->d; j++) max_rms = fmax(max_rms, form->rms[j] / scales[j]);
    return max_rms;
}

[[nodiscard]] static bool derive_scales(pca_context *context, pca_standard_form *form)
{
    const pca_problem *problem = form->problem;
    const int64_t d = problem->d;
    const bool scales_by_rms = pca_scales_by_rms(problem->options);
    const double *rms = form->rms, *scales = problem->options->scales.values;
    derive_rms(form);
    const double max_rms = find_max_rms(form);
    if (!check_given_range(context, form, max_rms)) return false;
    form->global_scale = scales_by_rms || max_rms == 0 ? 1 : pca_floor_power_of_two(max_rms);

    const double uniform = (max_rms > 0) / form->global_scale;
    for (int64_t j = 0; j < d; j++)
        form->inverse_scale[j] = !scales_by_rms && !scales ? uniform
                                 : rms[j] == 0             ? 0
                                 : scales                  ? uniform / scales[j]
                                                           : 1 / rms[j];
    form->total_variance = sum_variances(rms, form->inverse_scale, d);
    form->max_column_variance = scales_by_rms ? 1 : pow(max_rms / form->global_scale, 2);
    if (form->histogram) pca_fill_variance_histogram(rms, form->inverse_scale, d, form->histogram);
    if (problem->input_kind != PCA_INPUT_ROWS) return true;

    form->x = pca_get_tall_view(problem);
    form->x.standardization = (pca_standardization){.center_hi = form->center_hi,
                                                    .center_lo = form->center_lo,
                                                    .inverse_scale = form->inverse_scale,
                                                    .max_implicit_center = sqrt(form->max_column_variance),
                                                    .max_deferred_center_norm = 2 * sqrt(form->total_variance)};
    return true;
}

bool pca_complete_standard_form(pca_context *context, pca_standard_form *form, int moment_bits)
{
    form->moment_bits = moment_bits;
    return derive_scales(context, form);
}

bool pca_standardize_rows(pca_context *context, pca_standard_form *form, pca_compute_type compute_type)
{
    const int bits = pca_get_moment_bits(form->problem, compute_type);
    if (form->moment_bits >= bits) return true;
    form->moment_bits = 0;
    if (!context->engine->compute_moments(context, &form->problem->data, bits == 32 ? PCA_COMPUTE_F32 : PCA_COMPUTE_F64,
                                          &form->moments))
        return false;
    return pca_complete_standard_form(context, form, bits);
}

bool pca_standardize_summary(pca_context *context, pca_standard_form *form, int moment_bits, const pca_summary *summary)
{
    const pca_problem *problem = form->problem;
    memcpy(form->moments.mean_hi, summary->moments.mean_hi, (size_t)(PCA_MOMENT_ARRAYS * problem->d) * sizeof(double));
    if (!pca_complete_standard_form(context, form, moment_bits)) return false;
    if (problem->input_kind != PCA_INPUT_ROWS) form->summary_matrix = summary->matrix;
    if (problem->input_kind == PCA_INPUT_R_FACTOR) form->x = pca_make_factor_view(&summary->matrix);
    return pca_rescale_summary(context, summary, form->inverse_scale,
                               pca_centers_on_mean(problem->options) ? nullptr : form->center_hi);
}
