/* assert_accuracy.c: compares a model with the reference, under the documented bounds and those that they imply. */
#include "assert_accuracy.h"

#include "error_ratios.h"

#include <float.h>
#include <math.h>

constexpr double NULL_THRESHOLD = 128 * DBL_EPSILON;
constexpr double SIGN_MARGIN = 1e-4;

double get_absolute_tolerance(int32_t type)
{
    return has_f32_bounds(type) ? 32 * (double)FLT_EPSILON : 256 * DBL_EPSILON;
}

tolerance_spec get_tolerance(const fit_options *options, int32_t type, bool is_covariance)
{
    const double default_relative = has_f32_bounds(type) ? 1e-4 : 1e-8;
    const bool is_svd_accurate = options->backend == PCA_BACKEND_AUTO || options->backend == PCA_BACKEND_SVD;
    return (tolerance_spec){.relative = options->tolerance > 0 ? options->tolerance : default_relative,
                            .absolute = get_absolute_tolerance(type),
                            .bounds_std_devs = is_svd_accurate && !is_covariance};
}

static long double get_exact_variance(const reference *expected, int64_t i)
{
    return i < expected->value_count ? expected->std_devs[i] * expected->std_devs[i] : 0;
}

/* 2 relative lambda_i + absolute lambda_1, plus the spacing of subnormal variances, which data near 1e-150 has. */
static long double bound_variance_error(const reference *expected, int64_t i, tolerance_spec tolerance)
{
    return 2 * tolerance.relative * get_exact_variance(expected, i) +
           tolerance.absolute * get_exact_variance(expected, 0) + DBL_TRUE_MIN;
}

/* The absolute term of the bound on a standard deviation: absolute sigma_1, or for f32 absolute m_i + 256 eps sigma_1.
 * A NULL `v` gives the minimum m_i over all components, null ones included: that of the least varying column's axis. */
static long double bound_absolute_error(const reference *expected, const double *v, tolerance_spec tolerance)
{
    const long double max_std_dev = expected->std_devs[0], f64_term = get_absolute_tolerance(PCA_F64) * max_std_dev;
    if (tolerance.absolute == get_absolute_tolerance(PCA_F64)) return f64_term;
    long double weighted_sum = 0, min_variance = INFINITY;
    for (int64_t j = 0; j < expected->d; j++) {
        const long double variance = expected->column_variances[j];
        if (v != NULL) weighted_sum += variance * v[j] * v[j];
        if (variance > 0) min_variance = fminl(min_variance, variance);
    }
    return tolerance.absolute * fminl(max_std_dev, sqrtl(expected->d * fmaxl(weighted_sum, min_variance))) + f64_term;
}

static long double bound_total_error(const reference *expected, tolerance_spec tolerance)
{
    return (2 * tolerance.relative + tolerance.absolute) * expected->total_variance + DBL_TRUE_MIN;
}

/* Bounds the error in the variance that the first `k` components do not explain. */
static long double bound_discarded_error(const reference *expected, int64_t k, tolerance_spec tolerance)
{
    long double bound = bound_total_error(expected, tolerance);
    for (int64_t i = 0; i < k; i++) bound += bound_variance_error(expected, i, tolerance);
    return bound;
}

static long double sum_discarded_variances(const reference *expected, int64_t k)
{
    long double sum = 0;
    for (int64_t i = k; i < expected->value_count; i++) sum += get_exact_variance(expected, i);
    return sum;
}

static void assert_metadata(const pca_model *model, const reference *expected, const fit_options *options)
{
    assert_equal(pca_model_n_samples(model), expected->n);
    assert_equal(pca_model_n_features(model), expected->d);
    assert_near(pca_model_sum_of_weights(model), expected->weight_sum,
                expected->weight_sum * expected->n * DBL_EPSILON);
    assert_equal(pca_model_ddof(model), get_ddof(options));
    assert_equal(pca_model_whitens(model), options->whiten);
    assert_that(pca_model_backend(model) > PCA_BACKEND_AUTO && pca_model_backend(model) <= PCA_BACKEND_KRYLOV);
    if (options->backend != PCA_BACKEND_AUTO) assert_equal(pca_model_backend(model), options->backend);
}

static void assert_component_count(int64_t k, const reference *expected, const fit_options *options,
                                   tolerance_spec tolerance)
{
    assert_that(k >= 1 && k <= expected->value_count);
    if (options->mle) return;
    if (options->fraction == 0) {
        assert_equal(k, options->count > 0 ? options->count : expected->value_count);
    } else if (expected->total_variance == 0) {
        assert_equal(k, 1);
    } else {
        const long double max_discarded = (1 - options->fraction) * expected->total_variance;
        const long double max_error = bound_discarded_error(expected, k, tolerance);
        assert_that(sum_discarded_variances(expected, k) <= max_discarded + max_error);
        assert_that(k == 1 || sum_discarded_variances(expected, k - 1) >= max_discarded - max_error);
    }
}

static void assert_mean_and_scale(const pca_model *model, const reference *expected, const fit_options *options,
                                  tolerance_spec tolerance)
{
    const double *mean = pca_model_mean(model), *scale = pca_model_scale(model);
    for (int64_t j = 0; j < expected->d; j++) {
        const long double max_error = (tolerance.relative + tolerance.absolute) * expected->rms[j];
        if (options->uncentered || options->centers != NULL) assert_equal(mean[j], expected->mean_hi[j]);
        assert_within(MEAN_BOUND, j, (long double)mean[j] - expected->mean_hi[j] - expected->mean_lo[j],
                      max_error + DBL_EPSILON * fabs(expected->mean_hi[j]));
        assert_within(SCALE_BOUND, j, scale[j] - expected->scale[j],
                      options->scale && options->scales == NULL ? max_error : 0);
    }
}

static void assert_variances(const pca_model *model, const reference *expected, const fit_options *options,
                             tolerance_spec tolerance)
{
    const double *variances = pca_model_explained_variance(model);
    const bool uses_squares = options->backend == PCA_BACKEND_EIGEN || options->backend == PCA_BACKEND_KRYLOV;
    const long double null_threshold =
        (uses_squares ? NULL_THRESHOLD : NULL_THRESHOLD * NULL_THRESHOLD) * (long double)variances[0];
    for (int64_t i = 0; i < pca_model_n_components(model); i++) {
        const long double exact = expected->std_devs[i], error = variances[i] - exact * exact;
        assert_that(variances[i] == 0 || variances[i] + DBL_TRUE_MIN >= 0.999L * null_threshold);
        assert_that(variances[i] >= 0 && (i == 0 || variances[i] <= variances[i - 1]));
        if (!tolerance.bounds_std_devs)
            assert_within(VARIANCE_BOUND, i, error, bound_variance_error(expected, i, tolerance));
        else if (fabsl(error) > DBL_TRUE_MIN)
            assert_within(STD_DEV_BOUND, i, (fabsl(error) - DBL_TRUE_MIN) / (sqrtl(variances[i]) + exact),
                          tolerance.relative * exact +
                              bound_absolute_error(expected, pca_model_components(model) + i * expected->d, tolerance));
    }
}

/* max(1e-3, 2 relative) `noise`, plus the variance error that the absolute term on a standard deviation implies. */
static long double bound_noise_error(const reference *expected, long double noise, tolerance_spec tolerance)
{
    const long double absolute = bound_absolute_error(expected, NULL, tolerance);
    return fmax(1e-3, 2 * tolerance.relative) * noise + absolute * (absolute + 2 * sqrtl(noise)) + DBL_TRUE_MIN;
}

static void assert_derived_values(const pca_model *model, const reference *expected, tolerance_spec tolerance)
{
    const int64_t k = pca_model_n_components(model);
    const long double total = pca_model_total_variance(model), noise = pca_model_noise_variance(model);
    const long double degrees_of_freedom = pca_model_sum_of_weights(model) - pca_model_ddof(model);
    assert_within(TOTAL_BOUND, 0, total - expected->total_variance, bound_total_error(expected, tolerance));
    for (int64_t i = 0; i < k; i++) {
        const long double variance = pca_model_explained_variance(model)[i];
        const long double ratio = pca_model_explained_variance_ratio(model)[i];
        const long double singular_value = pca_model_singular_values(model)[i];
        const long double rounding_error = 16 * DBL_EPSILON * variance + 2 * DBL_TRUE_MIN;
        assert_that(ratio >= 0 && ratio <= 1 && singular_value >= 0);
        if (total == 0) assert_equal(ratio, 0);
        /* A single non-zero variance may exceed the total by its own error; its ratio is then clamped to 1. */
        if (ratio < 1 || variance < total) assert_near(ratio * total, variance, rounding_error);
        assert_near(singular_value * singular_value / degrees_of_freedom, variance, rounding_error);
    }
    assert_that(noise >= 0);
    if (k == expected->d) assert_equal(noise, 0);
    assert_within(NOISE_BOUND, 0, noise * (expected->d - k) - sum_discarded_variances(expected, k),
                  bound_discarded_error(expected, k, tolerance) + (long double)expected->d * DBL_TRUE_MIN);
    if (!tolerance.bounds_std_devs || k == expected->d) return;
    const long double exact_noise = sum_discarded_variances(expected, k) / (expected->d - k);
    assert_within(NOISE_BOUND, 1, noise - exact_noise, bound_noise_error(expected, exact_noise, tolerance));
}

/* Returns the first index at which |v| is at least the sign convention's threshold plus `shift`. */
static int64_t find_sign_index(const double *v, int64_t d, double shift)
{
    double max_abs = 0;
    for (int64_t j = 0; j < d; j++) max_abs = fmax(max_abs, fabs(v[j]));
    int64_t index = 0;
    while (index + 1 < d && fabs(v[index]) < (1 - SIGN_MARGIN) * max_abs + shift) index++;
    return index;
}

static long double compute_dot(const double *a, const double *b, int64_t count)
{
    long double sum = 0;
    for (int64_t j = 0; j < count; j++) sum += (long double)a[j] * b[j];
    return sum;
}

static void assert_components(const pca_model *model, const reference *expected, tolerance_spec tolerance)
{
    const int64_t d = expected->d;
    const double *components = pca_model_components(model);
    for (int64_t i = 0; i < pca_model_n_components(model); i++) {
        const double *v = components + i * d;
        for (int64_t other = 0; other <= i; other++)
            assert_within(ORTHONORMAL_BOUND, i, compute_dot(v, components + other * d, d) - (other == i),
                          tolerance.relative);
        assert_within(RESIDUAL_BOUND, i,
                      compute_reference_residual(expected, v, pca_model_explained_variance(model)[i]),
                      bound_variance_error(expected, i, tolerance));
        assert_that(v[find_sign_index(v, d, 0)] > 0);
    }
}

void assert_accuracy(const pca_model *model, const reference *expected, const fit_options *options,
                     tolerance_spec tolerance)
{
    assert_metadata(model, expected, options);
    assert_component_count(pca_model_n_components(model), expected, options, tolerance);
    assert_mean_and_scale(model, expected, options, tolerance);
    assert_variances(model, expected, options, tolerance);
    assert_components(model, expected, tolerance);
    assert_derived_values(model, expected, tolerance);
}

/* With residual r and spectral gap g, a vector is within r / g of the eigenvector, so `a` and `b` differ by 2 r / g. */
static void assert_same_direction(const double *a, const double *b, const reference *expected, int64_t i,
                                  tolerance_spec tolerance)
{
    const int64_t d = expected->d;
    long double gap = i + 1 < d ? get_exact_variance(expected, i) - get_exact_variance(expected, i + 1) : INFINITY;
    if (i > 0) gap = fminl(gap, get_exact_variance(expected, i - 1) - get_exact_variance(expected, i));
    if (gap < 100 * bound_variance_error(expected, i, tolerance)) return;

    const double max_distance =
        (double)(2.1L * bound_variance_error(expected, i, tolerance) / gap) + tolerance.relative;
    const bool is_sign_determined = 2 * max_distance < SIGN_MARGIN / sqrt((double)d) &&
                                    find_sign_index(a, d, -2 * max_distance) == find_sign_index(a, d, 2 * max_distance);
    const double sign = is_sign_determined || compute_dot(a, b, d) > 0 ? 1 : -1;
    for (int64_t j = 0; j < d; j++) assert_within(AGREEMENT_BOUND, i, a[j] - sign * b[j], max_distance);
}

void assert_agreement(const pca_model *a, const pca_model *b, const reference *expected, tolerance_spec tolerance)
{
    for (int64_t i = 0; i < min_int(pca_model_n_components(a), pca_model_n_components(b)); i++) {
        assert_within(AGREEMENT_BOUND, i, pca_model_explained_variance(a)[i] - pca_model_explained_variance(b)[i],
                      2 * bound_variance_error(expected, i, tolerance));
        assert_same_direction(pca_model_components(a) + i * expected->d, pca_model_components(b) + i * expected->d,
                              expected, i, tolerance);
    }
}

void assert_accurate_fit(const pca_model *model, const test_matrix *x, const fit_options *options)
{
    reference expected = compute_reference(x, options);
    assert_accuracy(model, &expected, options, get_tolerance(options, PCA_F64, false));
    free_reference(&expected);
}
