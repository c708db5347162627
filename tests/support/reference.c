/* reference.c: two-pass centering, Householder bidiagonalization, and bisection. */
#include "reference.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

void dgeqrf_(const int *m, const int *n, double *a, const int *lda, double *tau, double *work, const int *lwork,
             int *info);
void dgesvd_(const char *jobu, const char *jobvt, const int *m, const int *n, double *a, const int *lda, double *s,
             double *u, const int *ldu, double *vt, const int *ldvt, double *work, const int *lwork, int *info,
             size_t jobu_length, size_t jobvt_length);

typedef struct strided_matrix {
    long double *data;
    int64_t rows, cols, row_stride, col_stride;
} strided_matrix;

static long double *get_element(const strided_matrix *a, int64_t row, int64_t col)
{
    return a->data + row * a->row_stride + col * a->col_stride;
}

static strided_matrix transpose_matrix(const strided_matrix *a)
{
    return (strided_matrix){a->data, a->cols, a->rows, a->col_stride, a->row_stride};
}

/* Returns the weighted mean of `values` - `shift`. */
static long double compute_shifted_mean(double shift, const double *values, const double *weights,
                                        const reference *expected)
{
    long double sum = 0;
    for (int64_t i = 0; i < expected->n; i++) sum += weights[i] * ((long double)values[i] - shift);
    return sum / expected->weight_sum;
}

/* Returns whether `std_dev` is at most 4 ulps of `mean`, ties included. */
static bool is_rounding_noise(long double std_dev, double mean, int32_t input_type)
{
    const int32_t type = has_f32_bounds(input_type) ? PCA_F32 : PCA_F64;
    return std_dev <= 4 * get_ulp(round_value(mean, type), type) * (1 + 0x1p-16L);
}

/* Sets the moments of column `j` in `expected`, and writes the centered, scaled and weighted column to `a`. */
static void standardize_column(reference *expected, int64_t j, const double *values, const double *weights,
                               const fit_options *options, const strided_matrix *a)
{
    if (options->centers != NULL) {
        expected->mean_hi[j] = options->centers[j];
    } else if (!options->uncentered) {
        /* For a constant column the shift values[0] is the mean, so the result is exact. */
        expected->mean_hi[j] = (double)(values[0] + compute_shifted_mean(values[0], values, weights, expected));
        expected->mean_lo[j] = compute_shifted_mean(expected->mean_hi[j], values, weights, expected);
    }
    const long double degrees_of_freedom = expected->weight_sum - get_ddof(options);
    long double squares = 0;
    for (int64_t i = 0; i < expected->n; i++) {
        const long double centered = (long double)values[i] - expected->mean_hi[j] - expected->mean_lo[j];
        squares += weights[i] * centered * centered;
    }
    expected->rms[j] = sqrtl(squares / degrees_of_freedom);
    const long double std_dev = sqrtl(squares / expected->weight_sum);
    const bool is_noise = is_rounding_noise(std_dev, expected->mean_hi[j], options->input_type);
    const bool is_constant =
        options->scale && options->scales == NULL && (options->scales_rounding_noise ? squares == 0 : is_noise);
    expected->scale[j] = options->scales != NULL          ? options->scales[j]
                         : options->scale && !is_constant ? expected->rms[j]
                                                          : 1;
    expected->column_variances[j] =
        is_constant ? 0 : squares / degrees_of_freedom / (expected->scale[j] * expected->scale[j]);
    expected->total_variance += expected->column_variances[j];

    const long double multiplier = !is_constant / (sqrtl(degrees_of_freedom) * expected->scale[j]);
    for (int64_t i = 0; i < expected->n; i++) {
        const long double centered = (long double)values[i] - expected->mean_hi[j] - expected->mean_lo[j];
        *get_element(a, i, j) = centered * multiplier * (weights[i] == 1 ? 1 : sqrtl(weights[i]));
    }
}

static void copy_factor(reference *expected, const strided_matrix *source, bool is_triangular)
{
    for (int64_t i = 0; i < expected->value_count; i++)
        for (int64_t j = is_triangular ? i : 0; j < expected->d; j++)
            expected->factor[i * expected->d + j] = *get_element(source, i, j);
}

/* Returns a column-major matrix with rows >= cols whose singular values are the standard deviations. If n >= d, the
 * caller takes expected->factor from its QR factorization; otherwise the factor is the data, and is set here. */
static strided_matrix init_reference(reference *expected, const test_matrix *x, const fit_options *options)
{
    const int64_t d = x->cols;
    int64_t *row_indices = allocate(x->rows, sizeof *row_indices);
    double *weights = allocate(x->rows, sizeof *weights), *column = allocate(x->rows, sizeof *column);
    *expected = (reference){.d = d};
    for (int64_t i = 0; i < x->rows; i++) {
        if (get_weight(x, i) == 0) continue;
        row_indices[expected->n] = i;
        weights[expected->n++] = get_weight(x, i);
        expected->weight_sum += get_weight(x, i);
    }
    const int64_t n = expected->n;
    expected->value_count = min_int(n, d);
    expected->mean_hi = allocate(d, sizeof(double));
    expected->mean_lo = allocate(d, sizeof(long double));
    expected->rms = allocate(d, sizeof(long double));
    expected->scale = allocate(d, sizeof(long double));
    expected->column_variances = allocate(d, sizeof(long double));
    expected->std_devs = allocate(expected->value_count, sizeof(long double));
    expected->factor = allocate(expected->value_count * d, sizeof(long double));

    const strided_matrix a = {allocate(n * d, sizeof(long double)), n, d, n < d ? d : 1, n < d ? 1 : n};
    for (int64_t j = 0; j < d; j++) {
        for (int64_t i = 0; i < n; i++) column[i] = get_row(x, row_indices[i])[j];
        standardize_column(expected, j, column, weights, options, &a);
    }
    free(row_indices);
    free(weights);
    free(column);
    if (n >= d) return a;
    copy_factor(expected, &a, false);
    return transpose_matrix(&a);
}

/* Reflects the rows from `top_row` on, to zero column `col` below `top_row`. Earlier columns must be zero there. */
static void apply_householder(const strided_matrix *a, int64_t top_row, int64_t col, long double zero_threshold)
{
    const int64_t length = a->rows - top_row, stride = a->row_stride;
    long double *v = get_element(a, top_row, col), squares = 0;
    for (int64_t i = 0; i < length; i++) squares += v[i * stride] * v[i * stride];
    const long double pivot = -copysignl(sqrtl(squares), v[0]);
    v[0] -= pivot;
    for (int64_t j = col + 1; j < a->cols && fabsl(pivot) > zero_threshold; j++) {
        long double *column = get_element(a, top_row, j), dot = 0;
        for (int64_t i = 0; i < length; i++) dot += v[i * stride] * column[i * stride];
        const long double multiple = dot / (pivot * v[0]);
        for (int64_t i = 0; i < length; i++) column[i * stride] += multiple * v[i * stride];
    }
    v[0] = pivot;
    for (int64_t i = 1; i < length; i++) v[i * stride] = 0;
}

/* Counts the singular values of the bidiagonal `b` below `limit`, by a Sturm sequence on the Golub-Kahan tridiagonal
 * matrix, whose eigenvalues are those values and their negatives. */
static int64_t count_singular_values_below(const strided_matrix *b, long double limit)
{
    long double pivot = -limit;
    int64_t negative_count = 1;
    for (int64_t e = 0; e < 2 * b->cols - 1; e++) {
        const long double entry = *get_element(b, e / 2, (e + 1) / 2);
        pivot = -limit - entry * entry / pivot;
        if (pivot == 0) pivot = -limit * LDBL_EPSILON;
        negative_count += pivot < 0;
    }
    return negative_count - b->cols;
}

reference compute_reference(const test_matrix *x, const fit_options *options)
{
    reference expected;
    strided_matrix a = init_reference(&expected, x, options);
    const long double norm = sqrtl(expected.total_variance), zero_threshold = norm * 0x1p-100L;
    for (int64_t j = 0; j < a.cols; j++) apply_householder(&a, j, j, zero_threshold);
    if (expected.n >= expected.d) copy_factor(&expected, &a, true);

    a.rows = a.cols;
    const strided_matrix transposed = transpose_matrix(&a);
    for (int64_t j = 0; j + 1 < a.cols; j++) {
        apply_householder(&transposed, j + 1, j, zero_threshold);
        apply_householder(&a, j + 1, j + 1, zero_threshold);
    }
    for (int64_t i = 0; i < expected.value_count && norm > 0; i++) {
        long double low = 0, high = 2 * norm;
        for (int iteration = 0; iteration < 68; iteration++) {
            const long double middle = (low + high) / 2;
            *(count_singular_values_below(&a, middle) >= expected.value_count - i ? &high : &low) = middle;
        }
        expected.std_devs[i] = low;
    }
    free(a.data);
    return expected;
}

/* The f64 rounding errors of a sum over many equal rows have the same sign. Rotating each pair of rows by a different
 * angle preserves the singular values and makes those errors cancel. */
static void rotate_rows_to_f64(const strided_matrix *a, double *output)
{
    long double *cos_sin = allocate(a->rows, sizeof *cos_sin);
    for (int64_t i = 0; i + 1 < a->rows; i += 2) {
        cos_sin[i] = cosl(i);
        cos_sin[i + 1] = sinl(i);
    }
    for (int64_t j = 0; j < a->cols; j++) {
        const long double *source = get_element(a, 0, j);
        double *destination = output + j * a->rows;
        destination[a->rows - 1] = (double)source[a->rows - 1];
        for (int64_t i = 0; i + 1 < a->rows; i += 2) {
            destination[i] = (double)(cos_sin[i] * source[i] - cos_sin[i + 1] * source[i + 1]);
            destination[i + 1] = (double)(cos_sin[i + 1] * source[i] + cos_sin[i] * source[i + 1]);
        }
    }
    free(cos_sin);
}

reference compute_lapack_reference(const test_matrix *x, const fit_options *options)
{
    reference expected;
    const strided_matrix a = init_reference(&expected, x, options);
    const int rows = (int)a.rows, cols = (int)a.cols, work_size = 256 * cols, one = 1;
    double *data = allocate(a.rows * a.cols, sizeof *data), *singular_values = allocate(cols, sizeof *singular_values);
    double *work = allocate(work_size, sizeof *work);
    int info = 0;

    rotate_rows_to_f64(&a, data);
    dgeqrf_(&rows, &cols, data, &rows, singular_values, work, &work_size, &info);
    assert_equal(info, 0);
    for (int64_t j = 0; j < cols; j++) {
        for (int64_t i = 0; i <= j; i++) *get_element(&a, i, j) = data[j * rows + i];
        for (int64_t i = j + 1; i < cols; i++) data[j * rows + i] = 0;
    }
    if (expected.n >= expected.d) copy_factor(&expected, &a, true);
    dgesvd_("N", "N", &cols, &cols, data, &rows, singular_values, NULL, &one, NULL, &one, work, &work_size, &info, 1,
            1);
    assert_equal(info, 0);
    for (int64_t i = 0; i < cols; i++) expected.std_devs[i] = singular_values[i];

    free(work);
    free(singular_values);
    free(data);
    free(a.data);
    return expected;
}

void free_reference(reference *expected)
{
    free(expected->mean_hi);
    free(expected->mean_lo);
    free(expected->rms);
    free(expected->scale);
    free(expected->column_variances);
    free(expected->std_devs);
    free(expected->factor);
}

long double compute_reference_residual(const reference *expected, const double *v, double variance)
{
    const int64_t d = expected->d;
    long double *scores = allocate(expected->value_count, sizeof *scores), squares = 0;
    for (int64_t i = 0; i < expected->value_count; i++) {
        long double score = 0;
        for (int64_t j = 0; j < d; j++) score += expected->factor[i * d + j] * v[j];
        scores[i] = score;
    }
    for (int64_t j = 0; j < d; j++) {
        long double entry = -(long double)variance * v[j];
        for (int64_t i = 0; i < expected->value_count; i++) entry += expected->factor[i * d + j] * scores[i];
        squares += entry * entry;
    }
    free(scores);
    return sqrtl(squares);
}
