/* control_limits.c: control limits for new Gaussian rows.
 *
 * The closed forms treat the fitted components as exact. On a small sample the kept components overfit, so a new row
 * has a smaller T^2 and a larger Q than they predict; leave_one_out.c corrects for that. */
#include "model/control_limits.h"

#include "model/leave_one_out.h"
#include "model/quantiles.h"

/* The closed form is used alone if the first-order estimate of its relative error is below this. */
constexpr double NEGLIGIBLE_CORRECTION = 1e-3;

/* Pearson's approximation matches the first three cumulants of the sum of (discarded variance) x chi^2(1) with one
 * shifted, scaled chi-square. The result is in units of `unit_std_dev`^2. */
static double compute_pearson_quantile(const pca_full_spectrum *spectrum, int64_t count, double confidence,
                                       double unit_std_dev)
{
    double sum = 0, square_sum = 0, cube_sum = 0;
    for (int64_t i = spectrum->rank - 1; i >= count; i--) {
        const double ratio = pow(spectrum->std_devs[i] / spectrum->std_devs[count], 2);
        sum += ratio;
        square_sum += ratio * ratio;
        cube_sum += ratio * ratio * ratio;
    }
    const double scale = cube_sum / square_sum, dof = square_sum / (scale * scale), shift = fmax(sum - scale * dof, 0);
    return pow(spectrum->std_devs[count] / unit_std_dev, 2) *
           (shift + scale * pca_compute_chi_square_quantile(confidence, dof));
}

/* The quantile of chi^2(count) / chi^2(N + 1 - count). */
static double compute_hotelling_quantile(const pca_full_spectrum *spectrum, int64_t count, double confidence)
{
    const double k = (double)count, dof = spectrum->degrees_of_freedom + 1 - k;
    return k / dof * pca_compute_f_quantile(confidence, k, dof);
}

/* Whether eigenvalues `index` - 1 and `index` are much closer than those of a sample of white noise, whose relative
 * spacing is pi / sqrt(N d). The choice between tied components is arbitrary, so it does not overfit. */
static bool is_tied(const pca_full_spectrum *spectrum, int64_t index)
{
    if (index == 0 || index == spectrum->rank) return false;
    const double gap = 1 - pow(spectrum->std_devs[index] / spectrum->std_devs[index - 1], 2);
    return gap < 0.25 / sqrt(spectrum->degrees_of_freedom) / sqrt((double)spectrum->feature_count);
}

/* The sum of v_j / |v_j - v_index| / N over the variances v_j with j in [first, end): the first-order coupling of
 * those components with component `index`. */
static double compute_coupling(const pca_full_spectrum *spectrum, int64_t index, int64_t first, int64_t end)
{
    double sum = 0;
    for (int64_t j = first; j < end; j++)
        sum += 1 / fabs(1 - pow(spectrum->std_devs[index] / spectrum->std_devs[j], 2));
    return sum / spectrum->degrees_of_freedom;
}

/* The variance of a new row about the fitted mean, times the divisor of the model's variances, over N. It is 1 + 1/n
 * for a centered model with ddof 1. */
static double compute_inflation(const pca_model *model, const pca_full_spectrum *spectrum)
{
    const double n = pca_get_sample_size(model);
    return (n + model->is_centered) / spectrum->degrees_of_freedom *
           ((model->weight_sum - model->ddof) / model->weight_sum);
}

/* E[true variance / estimated variance] - 1 for the columns of a model with estimated scales, or else 0. */
static double compute_scale_bias(const pca_model *model, const pca_full_spectrum *spectrum)
{
    for (int64_t j = 0; j < model->d && !model->has_given_scales; j++)
        if (model->scale[j] != 1) return 2 / fmax(spectrum->degrees_of_freedom - 2, 1);
    return 0;
}

/* Fails if the kept components span every row of a sample that is too small to span the columns. */
[[nodiscard]] static bool get_checked_spectrum(pca_context *context, const pca_model *model, int64_t count,
                                               pca_full_spectrum *spectrum)
{
    if (!pca_get_full_spectrum(context, model, spectrum)) return false;
    return count < spectrum->rank || model->sample_count - model->is_centered >= model->d ||
           PCA_FAIL(context, PCA_ERR_SHAPE,
                    "count is %" PRId64 ", but must be below the rank, %" PRId64 ": with %" PRId64 " rows of %" PRId64
                    " columns, that many components leave no residual to estimate a limit from",
                    count, spectrum->rank, model->sample_count, model->d);
}

[[nodiscard]] static bool check_limit(pca_context *context, const char *name, int64_t count, double confidence,
                                      double limit)
{
    return isfinite(limit) ||
           PCA_FAIL(context, PCA_ERR_NOT_FINITE,
                    "the %s limit overflows a double for count %" PRId64 " and confidence %g", name, count, confidence);
}

bool pca_compute_t2_limit(pca_context *context, const pca_model *model, int64_t count, double confidence, double *limit)
{
    pca_full_spectrum spectrum;
    if (!get_checked_spectrum(context, model, count, &spectrum)) return false;
    *limit = 0;
    const int64_t kept_count = pca_min(count, spectrum.rank);
    if (kept_count == 0) return true;

    /* Both the closed form and the limit that keeps all the tied components are upper bounds. */
    int64_t boundary = kept_count;
    while (is_tied(&spectrum, boundary)) boundary++;
    double quantile = compute_hotelling_quantile(&spectrum, kept_count, confidence);
    if (2 * compute_coupling(&spectrum, boundary - 1, boundary, spectrum.rank) > NEGLIGIBLE_CORRECTION) {
        double corrected = compute_hotelling_quantile(&spectrum, boundary, confidence);
        if (!pca_correct_quantile(context, &spectrum, PCA_DISTANCE_T2, boundary, &corrected)) return false;
        corrected = fmin(corrected, quantile);
        /* On white noise the bias is twice that of Q, because a row that is large in a column also shrinks the other
         * rows there. T^2 is scale-invariant where the closed form is exact, so the bias follows the correction. */
        const double scale_bias = 2 * compute_scale_bias(model, &spectrum);
        quantile = corrected * (1 + scale_bias * (1 - corrected / quantile));
    }
    *limit = quantile * spectrum.degrees_of_freedom * compute_inflation(model, &spectrum);
    return check_limit(context, "T^2", count, confidence, *limit);
}

bool pca_compute_q_limit(pca_context *context, const pca_model *model, int64_t count, double confidence, double *limit)
{
    const int64_t full_count = pca_min(model->sample_count, model->d);
    if (model->k < full_count)
        return PCA_FAIL(context, PCA_ERR_UNSUPPORTED,
                        "the Q limit needs all %" PRId64 " components, but the model has %" PRId64
                        ": fit all components, compute the limits, then truncate",
                        full_count, model->k);
    pca_full_spectrum spectrum;
    if (!get_checked_spectrum(context, model, count, &spectrum)) return false;
    *limit = 0;
    if (count >= spectrum.rank) return true;

    /* The correction is that of the limit which discards all the tied components. */
    int64_t boundary = count;
    while (is_tied(&spectrum, boundary)) boundary--;
    const double unit_std_dev = spectrum.std_devs[boundary];
    double quantile = compute_pearson_quantile(&spectrum, count, confidence, unit_std_dev);
    /* The second term is the excess of an F(1, N) quantile over a chi^2(1) quantile. */
    const double correction = 2 * compute_coupling(&spectrum, boundary, 0, boundary) + 10 / spectrum.degrees_of_freedom;
    if (correction > NEGLIGIBLE_CORRECTION) {
        const double closed_form = compute_pearson_quantile(&spectrum, boundary, confidence, unit_std_dev);
        double corrected = closed_form;
        if (!pca_correct_quantile(context, &spectrum, PCA_DISTANCE_Q, boundary, &corrected)) return false;
        quantile = fmax(corrected - (closed_form - quantile), corrected * (quantile / closed_form));
    }
    /* The fraction count / d of the error in the d estimated scales lies in the span of the kept components. */
    const double scale_bias = compute_scale_bias(model, &spectrum) * (double)(model->d - count) / (double)model->d;
    *limit = quantile * compute_inflation(model, &spectrum) * (1 + scale_bias) * unit_std_dev * unit_std_dev;
    return check_limit(context, "Q", count, confidence, *limit);
}
