/* assert_transform.c: computes scores, reconstructions, distances and densities by their definitions, row by row. */
#include "assert_transform.h"

#include "error_ratios.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* One standardized row and its scores before whitening. */
typedef struct projection {
    const row_check *check;
    int64_t d, k;
    const double *components, *scale, *variances;
    long double *standardized, *scores;
    long double max_error; /* The bound on the error in each score. */
} projection;

static projection make_projection(const row_check *check)
{
    const pca_model *model = check->model;
    projection row = {.check = check, .d = pca_model_n_features(model), .k = pca_model_n_components(model)};
    row.components = pca_model_components(model);
    row.scale = pca_model_scale(model);
    row.variances = pca_model_explained_variance(model);
    row.standardized = allocate(row.d, sizeof *row.standardized);
    row.scores = allocate(row.k, sizeof *row.scores);
    return row;
}

static void free_projection(projection *row)
{
    free(row->standardized);
    free(row->scores);
}

static long double subtract_mean(const row_check *check, double value, int64_t j)
{
    if (check->reference == NULL) return (long double)value - pca_model_mean(check->model)[j];
    return (long double)value - check->reference->mean_hi[j] - check->reference->mean_lo[j];
}

static void set_max_error(projection *row, const long double *values, int64_t count)
{
    long double squares = 0;
    for (int64_t j = 0; j < count; j++) squares += values[j] * values[j];
    row->max_error = row->check->tolerance * (sqrtl(squares) + sqrtl(pca_model_total_variance(row->check->model)));
}

static void project_row(projection *row, const double *elements)
{
    for (int64_t j = 0; j < row->d; j++)
        row->standardized[j] = subtract_mean(row->check, elements[j], j) / row->scale[j];
    for (int64_t c = 0; c < row->k; c++) {
        long double score = 0;
        for (int64_t j = 0; j < row->d; j++) score += row->standardized[j] * row->components[c * row->d + j];
        row->scores[c] = score;
    }
    set_max_error(row, row->standardized, row->d);
}

/* Returns the divisor of score `c`: 1 without whitening, and 0 for a whitened null component. */
static long double get_whitening_divisor(const projection *row, int64_t c)
{
    return pca_model_whitens(row->check->model) ? sqrtl(row->variances[c]) : 1;
}

void assert_scores(const row_check *check, const test_matrix *x, const test_matrix *scores)
{
    projection row = make_projection(check);
    for (int64_t i = 0; i < x->rows; i++) {
        project_row(&row, get_row(x, i));
        for (int64_t c = 0; c < row.k; c++) {
            const long double divisor = get_whitening_divisor(&row, c), actual = get_row(scores, i)[c];
            if (divisor == 0)
                assert_equal(actual, 0);
            else
                assert_within(SCORE_BOUND, i, actual * divisor - row.scores[c], row.max_error);
        }
    }
    free_projection(&row);
}

/* The input's rounding errors are independent, so they add in quadrature; integers have none. The other terms are the
 * rounding of the exact score to f32, and the errors of f64 arithmetic and of the f64 pca_model_mean(). */
static long double compute_f32_score_bound(const projection *row, const double *elements, int32_t input_type, int64_t c)
{
    const double *mean = pca_model_mean(row->check->model), *component = row->components + c * row->d;
    const double rounding = input_type == PCA_F32 ? FLT_EPSILON / 2 : input_type == PCA_F64 ? DBL_EPSILON / 2 : 0;
    long double input_squares = 0, centered_sum = 0, mean_sum = 0;
    for (int64_t j = 0; j < row->d; j++) {
        const long double weight = (long double)component[j] / row->scale[j];
        input_squares += weight * elements[j] * weight * elements[j];
        centered_sum += fabsl(component[j] * row->standardized[j]);
        mean_sum += fabsl(weight * mean[j]);
    }
    const long double f64_error = DBL_EPSILON * (32 * centered_sum + (row->variances[c] > 0 ? 0.5 : 32) * mean_sum);
    return fmaxl(1e-3L * sqrtl(row->variances[c]), 8 * rounding * sqrtl(input_squares)) +
           FLT_EPSILON / 2 * fabsl(row->scores[c]) + f64_error;
}

void assert_f32_scores(const pca_model *model, const test_matrix *x, int32_t input_type, const test_matrix *scores)
{
    const row_check check = {.model = model};
    projection row = make_projection(&check);
    for (int64_t i = 0; i < x->rows; i++) {
        project_row(&row, get_row(x, i));
        for (int64_t c = 0; c < row.k; c++) {
            const long double divisor = get_whitening_divisor(&row, c), actual = get_row(scores, i)[c];
            if (divisor == 0)
                assert_equal(actual, 0);
            else
                assert_within(SCORE_BOUND, c, actual * divisor - row.scores[c],
                              compute_f32_score_bound(&row, get_row(x, i), input_type, c) + FLT_TRUE_MIN * divisor);
        }
    }
    free_projection(&row);
}

void assert_f32_inverse(const pca_model *model, const test_matrix *scores, const test_matrix *x)
{
    const row_check check = {.model = model};
    projection row = make_projection(&check);
    for (int64_t i = 0; i < x->rows; i++)
        for (int64_t j = 0; j < row.d; j++) {
            long double expected = 0, variance = 0;
            for (int64_t c = 0; c < row.k; c++) {
                const long double loading = (long double)row.components[c * row.d + j] * row.scale[j];
                expected += get_row(scores, i)[c] * get_whitening_divisor(&row, c) * loading;
                variance += row.variances[c] * loading * loading;
            }
            const double actual = get_row(x, i)[j];
            assert_within(INVERSE_BOUND, j, subtract_mean(&check, actual, j) - expected,
                          1e-3L * sqrtl(variance) + FLT_EPSILON * fabs(actual) + FLT_TRUE_MIN);
        }
    free_projection(&row);
}

void assert_inverse(const row_check *check, const test_matrix *scores, const test_matrix *x, int32_t type)
{
    const double rounding = type == PCA_F32 ? FLT_EPSILON : DBL_EPSILON;
    projection row = make_projection(check);
    for (int64_t i = 0; i < x->rows; i++) {
        for (int64_t c = 0; c < row.k; c++) row.scores[c] = get_row(scores, i)[c] * get_whitening_divisor(&row, c);
        set_max_error(&row, row.scores, row.k);
        for (int64_t j = 0; j < row.d; j++) {
            const double actual = get_row(x, i)[j];
            long double standardized = 0;
            for (int64_t c = 0; c < row.k; c++) standardized += row.scores[c] * row.components[c * row.d + j];
            assert_within(INVERSE_BOUND, i, subtract_mean(check, actual, j) - standardized * row.scale[j],
                          row.max_error * row.scale[j] + rounding * fabs(actual));
        }
    }
    free_projection(&row);
}

void assert_round_trip(const row_check *check, const test_matrix *x, const test_matrix *reconstructed,
                       double truncation_error)
{
    projection row = make_projection(check);
    for (int64_t i = 0; i < x->rows; i++) {
        const double *elements = get_row(x, i);
        project_row(&row, elements);
        for (int64_t j = 0; j < row.d; j++)
            assert_within(ROUND_TRIP_BOUND, i, (long double)get_row(reconstructed, i)[j] - elements[j],
                          (row.max_error * sqrtl(row.d) + truncation_error) * row.scale[j] +
                              DBL_EPSILON * fabs(elements[j]));
    }
    free_projection(&row);
}

typedef struct bounded_value {
    long double value, bound;
} bounded_value;

static bounded_value bound_squared_norm(long double squares, long double norm_error)
{
    return (bounded_value){squares, norm_error * (2 * sqrtl(squares) + norm_error) + DBL_TRUE_MIN};
}

static bounded_value compute_t2(const projection *row)
{
    long double squares = 0, inverse_variance_sum = 0;
    for (int64_t c = 0; c < row->k && row->variances[c] > 0; c++) {
        squares += row->scores[c] * row->scores[c] / row->variances[c];
        inverse_variance_sum += 1.0L / row->variances[c];
    }
    return bound_squared_norm(squares, row->max_error * sqrtl(inverse_variance_sum));
}

static bounded_value compute_q(const projection *row)
{
    long double squares = 0;
    for (int64_t j = 0; j < row->d; j++) {
        long double residual = row->standardized[j];
        for (int64_t c = 0; c < row->k && row->variances[c] > 0; c++)
            residual -= row->scores[c] * row->components[c * row->d + j];
        squares += residual * residual;
    }
    bounded_value q = bound_squared_norm(squares, row->max_error * sqrtl(row->k));
    q.bound += (long double)row->d * DBL_TRUE_MIN;
    return q;
}

static bounded_value compute_log_density(const projection *row, bounded_value t2, bounded_value q)
{
    const long double noise = row->k < row->d ? pca_model_noise_variance(row->check->model) : 1;
    if (row->k == row->d) q = (bounded_value){0, 0};
    long double sum = row->d * logl(2 * M_PI) + (row->d - row->k) * logl(noise), abs_sum = fabsl(sum) + row->d;
    for (int64_t j = 0; j < row->d; j++) {
        const long double term = 2 * log(row->scale[j]) + (j < row->k ? log(row->variances[j]) : 0);
        sum += term;
        abs_sum += fabsl(term);
    }
    return (bounded_value){-(sum + t2.value + q.value / noise) / 2, t2.bound + q.bound / noise + 1e-13L * abs_sum};
}

void assert_diagnostics(const row_check *check, const test_matrix *x, const pca_input *view)
{
    projection row = make_projection(check);
    test_matrix results = make_zero_matrix(3, x->rows);
    double *t2 = get_row(&results, 0), *q = get_row(&results, 1), *log_density = get_row(&results, 2);
    const bool has_density =
        row.variances[row.k - 1] > 0 && (row.k == row.d || pca_model_noise_variance(check->model) > 0);

    assert_ok(pca_distances(check->model, view, t2, q, &last_error));
    if (has_density)
        assert_ok(pca_log_likelihood(check->model, view, log_density, &last_error));
    else
        assert_error(pca_log_likelihood(check->model, view, log_density, &last_error), PCA_ERR_SINGULAR, "variance");
    for (int64_t i = 0; i < x->rows; i++) {
        project_row(&row, get_row(x, i));
        const bounded_value expected_t2 = compute_t2(&row), expected_q = compute_q(&row);
        assert_that(t2[i] >= 0 && q[i] >= 0);
        assert_within(T2_BOUND, i, t2[i] - expected_t2.value, expected_t2.bound);
        assert_within(Q_BOUND, i, q[i] - expected_q.value, expected_q.bound);
        if (!has_density) continue;
        const bounded_value expected_density = compute_log_density(&row, expected_t2, expected_q);
        assert_within(LIKELIHOOD_BOUND, i, log_density[i] - expected_density.value, expected_density.bound);
    }
    free_matrix(&results);
    free_projection(&row);
}
