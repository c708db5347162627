/* gaussian_reference.c: inverts the covariance of each row's observed elements, in long double. */
#include "gaussian_reference.h"

#include "assert_accuracy.h"

#include <math.h>
#include <stdlib.h>

void dsyev_(const char *jobz, const char *uplo, const int *n, double *a, const int *lda, double *w, double *work,
            const int *lwork, int *info, size_t jobz_length, size_t uplo_length);

constexpr int MAX_DENSE_ITERATIONS = 20000;

gaussian make_gaussian(int64_t d)
{
    const gaussian normal = {d, allocate(d, sizeof(double)), allocate(d, sizeof(double)), make_zero_matrix(d, d)};
    for (int64_t j = 0; j < d; j++) normal.scale[j] = 1;
    return normal;
}

void free_gaussian(gaussian *normal)
{
    free(normal->mean);
    free(normal->scale);
    free_matrix(&normal->covariance);
}

static void set_covariance(const gaussian *normal, const double *vectors, const double *variances, int64_t count,
                           double noise_variance)
{
    const int64_t d = normal->d;
    for (int64_t a = 0; a < d; a++)
        for (int64_t b = 0; b < d; b++) {
            long double sum = a == b ? noise_variance : 0;
            for (int64_t i = 0; i < count; i++)
                sum += (long double)(variances[i] - noise_variance) * vectors[i * d + a] * vectors[i * d + b];
            get_row(&normal->covariance, a)[b] = (double)sum;
        }
}

gaussian make_model_gaussian(const pca_model *model, int64_t count)
{
    const int64_t d = pca_model_n_features(model), k = pca_model_n_components(model);
    const double *variances = pca_model_explained_variance(model);
    const gaussian normal = make_gaussian(d);
    memcpy(normal.mean, pca_model_mean(model), (size_t)d * sizeof(double));
    memcpy(normal.scale, pca_model_scale(model), (size_t)d * sizeof(double));
    double residual = (double)(d - k) * pca_model_noise_variance(model);
    for (int64_t i = count; i < k; i++) residual += variances[i];
    set_covariance(&normal, pca_model_components(model), variances, count,
                   count < d ? residual / (double)(d - count) : 0);
    return normal;
}

/* Goodnight's sweep operator. After it is applied to the observed indices o, the blocks of the covariance C are
 * -inv(C[o, o]), the regression coefficients C[m, o] inv(C[o, o]), and the conditional covariance. */
static void sweep_matrix(long double *a, int64_t d, int64_t pivot)
{
    long double *pivot_row = a + pivot * d;
    const long double inverse = 1 / pivot_row[pivot];
    for (int64_t i = 0; i < d; i++) {
        if (i == pivot) continue;
        const long double factor = a[i * d + pivot] * inverse;
        for (int64_t j = 0; j < d; j++) a[i * d + j] -= factor * pivot_row[j];
        a[i * d + pivot] = factor;
    }
    for (int64_t j = 0; j < d; j++) pivot_row[j] *= inverse;
    pivot_row[pivot] = -inverse;
}

conditioned_row condition_row(const gaussian *normal, const double *row, double *completed, double weight,
                              const test_matrix *covariance_sum)
{
    const int64_t d = normal->d;
    long double *a = allocate(d * d, sizeof *a);
    for (int64_t i = 0; i < d * d; i++) a[i] = normal->covariance.data[i];
    conditioned_row result = {};
    for (int64_t j = 0; j < d; j++) {
        if (isnan(row[j])) continue;
        completed[j] = (row[j] - normal->mean[j]) / normal->scale[j];
        result.log_density -= logl(2 * acosl(-1) * a[j * d + j]) / 2 + logl(normal->scale[j]);
        sweep_matrix(a, d, j);
    }
    for (int64_t i = 0; i < d; i++) {
        long double product = 0;
        for (int64_t j = 0; j < d; j++) {
            if (!isnan(row[j])) product += a[i * d + j] * completed[j];
            if (covariance_sum && isnan(row[i]) && isnan(row[j]))
                get_row(covariance_sum, i)[j] += weight * (double)a[i * d + j];
        }
        if (isnan(row[i])) {
            completed[i] = (double)product;
            continue;
        }
        result.log_density += product * completed[i] / 2;
        result.prediction_error += product * product / (a[i * d + i] * a[i * d + i]);
    }
    free(a);
    return result;
}

long double compute_log_likelihood(const gaussian *normal, const test_matrix *x)
{
    long double sum = 0;
    double completed[x->cols];
    for (int64_t i = 0; i < x->rows; i++)
        if (get_weight(x, i) > 0)
            sum += get_weight(x, i) * condition_row(normal, get_row(x, i), completed, 0, nullptr).log_density;
    return sum;
}

static int64_t count_observed(const double *row, int64_t d)
{
    int64_t count = 0;
    for (int64_t j = 0; j < d; j++) count += !isnan(row[j]);
    return count;
}

static double get_fit_weight(const test_matrix *x, int64_t row)
{
    return count_observed(get_row(x, row), x->cols) > 0 ? get_weight(x, row) : 0;
}

/* The sum of weight (x - center)^power over the observed elements of column `col`, divided by their weight - ddof. */
static double compute_observed_moment(const test_matrix *x, int64_t col, double center, int power, double ddof)
{
    long double sum = 0, weight_sum = 0;
    for (int64_t i = 0; i < x->rows; i++) {
        if (get_weight(x, i) == 0 || isnan(get_row(x, i)[col])) continue;
        const long double difference = (long double)get_row(x, i)[col] - center;
        sum += get_weight(x, i) * difference * (power == 2 ? difference : 1);
        weight_sum += get_weight(x, i);
    }
    return (double)(sum / (weight_sum - ddof));
}

double *compute_observed_means(const test_matrix *x)
{
    double *means = allocate(x->cols, sizeof *means);
    for (int64_t j = 0; j < x->cols; j++) means[j] = compute_observed_moment(x, j, 0, 1, 0);
    return means;
}

test_matrix fill_columns(const test_matrix *x, const double *fills)
{
    test_matrix filled = make_zero_matrix(x->rows, x->cols);
    filled.weights = allocate(x->rows, sizeof *filled.weights);
    for (int64_t i = 0; i < x->rows; i++) {
        filled.weights[i] = get_fit_weight(x, i);
        for (int64_t j = 0; j < x->cols; j++)
            get_row(&filled, i)[j] = isnan(get_row(x, i)[j]) ? fills[j] : get_row(x, i)[j];
    }
    return filled;
}

/* ---- EM ---- */

static bool estimates_mean(const fit_options *options)
{
    return !options->uncentered && !options->centers;
}

static double sum_fit_weights(const test_matrix *x)
{
    long double sum = 0;
    for (int64_t i = 0; i < x->rows; i++) sum += get_fit_weight(x, i);
    return (double)sum;
}

static void multiply_covariance(const gaussian *normal, double factor)
{
    for (int64_t i = 0; i < normal->d * normal->d; i++) normal->covariance.data[i] *= factor;
}

/* The starting point of EM: the centers and scales of the observed elements, and a diagonal covariance. */
static gaussian standardize_observed(const test_matrix *x, const fit_options *options)
{
    const gaussian normal = make_gaussian(x->cols);
    for (int64_t j = 0; j < x->cols; j++) {
        if (options->centers) normal.mean[j] = options->centers[j];
        if (estimates_mean(options)) normal.mean[j] = compute_observed_moment(x, j, 0, 1, 0);
        if (options->scale) normal.scale[j] = sqrt(compute_observed_moment(x, j, normal.mean[j], 2, get_ddof(options)));
        if (options->scales) normal.scale[j] = options->scales[j];
        get_row(&normal.covariance, j)[j] =
            compute_observed_moment(x, j, normal.mean[j], 2, 0) / (normal.scale[j] * normal.scale[j]);
    }
    return normal;
}

/* The expected mean of the standardized rows, and their expected second moment about 0. */
static gaussian compute_expectation(const gaussian *normal, const test_matrix *x)
{
    const int64_t d = x->cols;
    const double weight_sum = sum_fit_weights(x);
    const gaussian moments = make_gaussian(d);
    double completed[d];
    for (int64_t i = 0; i < x->rows; i++) {
        const double weight = get_fit_weight(x, i) / weight_sum;
        if (weight == 0) continue;
        condition_row(normal, get_row(x, i), completed, weight, &moments.covariance);
        for (int64_t a = 0; a < d; a++) {
            moments.mean[a] += weight * completed[a];
            for (int64_t b = 0; b < d; b++) get_row(&moments.covariance, a)[b] += weight * completed[a] * completed[b];
        }
    }
    return moments;
}

/* Writes the eigenvalues in ascending order, and replaces the rows of `a` by the eigenvectors. Returns the mean of all
 * but the `count` largest, or 0 if there are no others. */
static double solve_eigenproblem(const test_matrix *a, int64_t count, double *values)
{
    const int order = (int)a->rows, work_size = 3 * order;
    double work[work_size], noise_variance = 0;
    int info;
    dsyev_("V", "L", &order, a->data, &order, values, work, &work_size, &info, 1, 1);
    assert_equal(info, 0);
    for (int64_t i = 0; i < order - count; i++) noise_variance += values[i] / (double)(order - count);
    return noise_variance;
}

gaussian fit_dense_em(const test_matrix *x, const fit_options *options, int64_t count)
{
    const int64_t d = x->cols;
    const gaussian normal = standardize_observed(x, options);
    double values[d], change = INFINITY;
    for (int iteration = 0; change > 1e-10; iteration++) {
        assert_that(iteration < MAX_DENSE_ITERATIONS);
        gaussian moments = compute_expectation(&normal, x);
        change = 0;
        for (int64_t a = 0; a < d && estimates_mean(options); a++) {
            normal.mean[a] += moments.mean[a] * normal.scale[a];
            change = fmax(change, fabs(moments.mean[a]) / sqrt(get_row(&normal.covariance, a)[a]));
            for (int64_t b = 0; b < d; b++) get_row(&moments.covariance, a)[b] -= moments.mean[a] * moments.mean[b];
        }
        test_matrix previous = repeat_matrix(&normal.covariance, 1, 0);
        const double noise_variance = solve_eigenproblem(&moments.covariance, count, values);
        set_covariance(&normal, get_row(&moments.covariance, d - count), values + d - count, count, noise_variance);
        for (int64_t i = 0; i < d * d; i++)
            change = fmax(change, fabs(normal.covariance.data[i] - previous.data[i]) / values[d - 1]);
        free_matrix(&previous);
        free_gaussian(&moments);
    }
    multiply_covariance(&normal, sum_fit_weights(x) / (sum_fit_weights(x) - get_ddof(options)));
    return normal;
}

static double compute_residual_norm(const test_matrix *a, const double *v, double value)
{
    long double square_sum = 0;
    for (int64_t i = 0; i < a->rows; i++) {
        long double element = -(long double)value * v[i];
        for (int64_t j = 0; j < a->cols; j++) element += (long double)get_row(a, i)[j] * v[j];
        square_sum += element * element;
    }
    return sqrt((double)square_sum);
}

static void assert_em_fixed_point(const pca_model *model, const test_matrix *x, const fit_options *options)
{
    const int64_t d = x->cols, k = pca_model_n_components(model);
    const double default_tolerance = has_f32_bounds(options->input_type) ? 1e-4 : 1e-6;
    const double tolerance = options->tolerance > 0 ? options->tolerance : default_tolerance;
    const double weight_sum = sum_fit_weights(x), factor = (weight_sum - get_ddof(options)) / weight_sum;
    assert_near(pca_model_sum_of_weights(model), weight_sum, 1e-12 * weight_sum);
    gaussian start = standardize_observed(x, options), normal = make_model_gaussian(model, k);
    multiply_covariance(&normal, factor);
    gaussian moments = compute_expectation(&normal, x);
    for (int64_t j = 0; j < d; j++) {
        assert_near(normal.scale[j], start.scale[j], 1e-3 * default_tolerance * start.scale[j]);
        if (estimates_mean(options))
            assert_near(moments.mean[j], 0, tolerance * sqrt(*pca_model_explained_variance(model)));
        else
            assert_equal(normal.mean[j], start.mean[j]);
    }
    for (int64_t i = 0; i < k; i++) {
        const double variance = factor * pca_model_explained_variance(model)[i];
        assert_near(compute_residual_norm(&moments.covariance, pca_model_components(model) + i * d, variance), 0,
                    tolerance * variance);
    }
    double values[d];
    const double noise_variance = solve_eigenproblem(&moments.covariance, k, values);
    assert_near(factor * pca_model_noise_variance(model), noise_variance, tolerance * noise_variance);
    for (int64_t i = 0; i < k; i++)
        assert_near(factor * pca_model_explained_variance(model)[i], values[d - 1 - i], tolerance * values[d - 1 - i]);
    free_gaussian(&moments);
    free_gaussian(&normal);
    free_gaussian(&start);
}

void assert_missing_fit(const pca_model *model, const test_matrix *x, const fit_options *options)
{
    assert_equal(pca_model_get_missing_policy(model), options->missing_policy);
    if (options->missing_policy == PCA_MISSING_EM) {
        assert_em_fixed_point(model, x, options);
        return;
    }
    double *means = compute_observed_means(x);
    test_matrix filled = fill_columns(x, means);
    reference expected = compute_reference(&filled, options);
    assert_accuracy(model, &expected, options, get_tolerance(options, options->input_type, false));
    free_reference(&expected);
    free_matrix(&filled);
    free(means);
}

/* ---- Cross-validation ---- */

static pca_model *fit_training_rows(const test_matrix *x, const fit_options *options, int64_t fold, int64_t fold_count)
{
    test_matrix training = make_zero_matrix(x->rows, x->cols);
    training.weights = allocate(x->rows, sizeof *training.weights);
    training.rows = 0;
    for (int64_t i = 0; i < x->rows; i++) {
        if (i % fold_count == fold) continue;
        memcpy(get_row(&training, training.rows), get_row(x, i), (size_t)x->cols * sizeof(double));
        training.weights[training.rows++] = get_weight(x, i);
    }
    fit_options precise_options = *options;
    precise_options.tolerance = 1e-9;
    precise_options.progress = nullptr;
    pca_model *model = fit_matrix(&precise_options, &training);
    free_matrix(&training);
    return model;
}

void assert_cross_validation(const double *errors, const test_matrix *x, const fit_options *options, int64_t fold_count,
                             double tolerance)
{
    long double *square_sums = allocate(options->count + 1, sizeof *square_sums), element_sum = 0;
    double completed[x->cols];
    for (int64_t fold = 0; fold < fold_count; fold++) {
        pca_model *model = fit_training_rows(x, options, fold, fold_count);
        for (int64_t k = 0; k <= options->count; k++) {
            gaussian normal = make_model_gaussian(model, k);
            for (int64_t i = fold; i < x->rows; i += fold_count) {
                const double weight = get_weight(x, i), *row = get_row(x, i);
                if (weight > 0)
                    square_sums[k] += weight * condition_row(&normal, row, completed, 0, nullptr).prediction_error;
                if (k == 0) element_sum += weight * (double)count_observed(row, x->cols);
            }
            free_gaussian(&normal);
        }
        pca_model_free(model);
    }
    for (int64_t k = 0; k <= options->count; k++)
        assert_near(errors[k], square_sums[k] / element_sum, tolerance * square_sums[k] / element_sum);
    free(square_sums);
}
