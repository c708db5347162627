/* test_symmetric.c: the symmetric eigensolver, on matrices whose eigenvalues are known. */
#include "distributions.h"
#include "kernels/kernels.h"
#include "linalg/bulge_chasing.h"
#include "linalg/jacobi.h"
#include "linalg/symmetric_eigen.h"
#include "linalg/tridiagonal_eigen.h"
#include "property_test.h"

#include <float.h>
#include <stdlib.h>

constexpr double RESIDUAL_TOLERANCE = 64 * DBL_EPSILON;       /* a quarter of the documented rounding term */
constexpr double ORTHOGONALITY_TOLERANCE = 512 * DBL_EPSILON; /* on dot products of eigenvectors */

static void assert_eigenpair(const test_matrix *a, const pca_eigenpairs *pairs, int64_t i, double norm)
{
    const pca_matrix *v = &pairs->vectors;
    long double squares = 0;
    for (int64_t row = 0; row < a->rows; row++) {
        long double residual = -(long double)pairs->values[i] * pca_get_row(v, row)[i];
        for (int64_t j = 0; j < a->rows; j++) residual += (long double)get_row(a, row)[j] * pca_get_row(v, j)[i];
        squares += residual * residual;
    }
    assert_near(sqrtl(squares), 0, RESIDUAL_TOLERANCE * norm);
    for (int64_t other = 0; other <= i; other++) {
        long double dot = 0;
        for (int64_t j = 0; j < a->rows; j++) dot += (long double)pca_get_row(v, j)[i] * pca_get_row(v, j)[other];
        assert_near(dot, i == other, ORTHOGONALITY_TOLERANCE);
    }
}

static void assert_eigenpairs(const test_matrix *a, const pca_eigenpairs *pairs, const double *values,
                              int64_t expected_count)
{
    const double norm = fmax(fabs(values[0]), fabs(values[expected_count - 1]));
    assert_that(pairs->count >= pairs->vectors.cols);
    assert_all_near(pairs->values, values, min_int(expected_count, pairs->count), RESIDUAL_TOLERANCE * norm);
    if (pairs->count < expected_count) assert_near(pairs->next_value, values[pairs->count], RESIDUAL_TOLERANCE * norm);
    for (int64_t i = 1; i < pairs->count; i++) assert_that(pairs->values[i] <= pairs->values[i - 1]);
    for (int64_t i = 0; i < pairs->vectors.cols; i++) assert_eigenpair(a, pairs, i, norm);
}

/* Solves `a` by each method, compares with its `expected_count` largest eigenvalues in `values`, and frees it. */
static void assert_solves(test_matrix a, const double *values, int64_t expected_count, int64_t vector_count,
                          int64_t thread_count)
{
    pca_context context = {.thread_count = thread_count};
    const pca_matrix matrix = {a.data, a.rows, a.rows, a.rows};
    pca_eigenpairs pairs;
    for (pca_reduction_method method = PCA_DIRECTLY; method <= PCA_THROUGH_BAND; method++) {
        const pca_eigen_request request = {.value_count = vector_count};
        bool has_converged = false;
        assert_that(pca_allocate_eigenpairs(&context, a.rows, a.rows, vector_count, &pairs));
        assert_that(pca_solve_by_tridiagonalization(&context, &matrix, request, method, &pairs, &has_converged) &&
                    has_converged);
        assert_eigenpairs(&a, &pairs, values, expected_count);
    }
    if (a.rows <= PCA_JACOBI_MAX_ORDER) {
        assert_that(pca_allocate_eigenpairs(&context, a.rows, a.rows, vector_count, &pairs) &&
                    pca_solve_by_jacobi(&matrix, &pairs));
        assert_eigenpairs(&a, &pairs, values, expected_count);
    }
    assert_equal(pca_end_context(&context), PCA_OK);
    free_matrix(&a);
}

static test_matrix make_tridiagonal(int64_t size, double diagonal, double off_diagonal)
{
    const test_matrix a = make_zero_matrix(size, size);
    for (int64_t i = 0; i < size; i++) {
        get_row(&a, i)[i] = diagonal;
        if (i > 0) get_row(&a, i)[i - 1] = get_row(&a, i - 1)[i] = off_diagonal;
    }
    return a;
}

static void solves_second_difference_matrices(void **)
{
    double values[70];
    for (int64_t size = 2; size <= COUNT(values); size++) {
        set_context("size %lld", (long long)size);
        const double scale = size % 3 == 0 ? 1e100 : size % 3 == 1 ? 1e-100 : 1;
        for (int64_t i = 0; i < size; i++)
            values[i] = scale * (2 + 2 * cos(acos(-1) * (double)(i + 1) / (double)(size + 1)));
        assert_solves(make_tridiagonal(size, 2 * scale, -scale), values, size, size, 1);
    }
}

/* The two largest eigenvalues of W21+ agree to 14 digits (Wilkinson, 1965). Inverse iteration without
 * reorthogonalization fails on copies of it that are coupled by 1e-14. */
static void solves_glued_wilkinson_matrices(void **)
{
    constexpr int BLOCK_SIZE = 21;
    constexpr int MAX_COPIES = 9;
    double values[2 * MAX_COPIES];
    for (int64_t copies = 1; copies <= MAX_COPIES; copies += 4) {
        set_context("%lld copies", (long long)copies);
        const test_matrix a = make_tridiagonal(BLOCK_SIZE * copies, 0, 1);
        for (int64_t i = 0; i < a.rows; i++) {
            get_row(&a, i)[i] = fabs((double)(i % BLOCK_SIZE) - 10);
            if (i > 0 && i % BLOCK_SIZE == 0) get_row(&a, i)[i - 1] = get_row(&a, i - 1)[i] = 1e-14;
        }
        for (int64_t i = 0; i < 2 * copies; i++) values[i] = i < copies ? 10.7461941829034 : 10.7461941829033;
        assert_solves(a, values, 2 * copies, a.rows, 1);
    }
}

typedef enum spectrum_shape : uint8_t {
    HARMONIC,
    GEOMETRIC,
    STEPS,
    ULPS_APART,
    LOW_RANK,
    SIGNED_WITH_NULLS,
    SHAPE_COUNT
} spectrum_shape;

static double get_eigenvalue(spectrum_shape shape, int64_t i, int64_t size, int64_t break_index)
{
    switch (shape) {
    case HARMONIC: return 1 / ((double)i + 1);
    case GEOMETRIC: return pow(1e-20, (double)i / (double)size);
    case STEPS: return 1 / floor(1 + (double)i / (double)break_index);
    case ULPS_APART: return 1 - DBL_EPSILON * (double)(i * (1 + break_index % 40));
    case LOW_RANK: return i < break_index ? 1 / ((double)i + 1) : 0;
    default: return i == size - 1 ? -1 : i < break_index / 4 + 1;
    }
}

/* Returns Q diag(values) Q'. Q is a random orthogonal matrix or, with probability 1/4, a cyclic permutation. */
static test_matrix make_matrix_with_spectrum(const double *values, int64_t size, rng *generator)
{
    test_matrix basis = make_zero_matrix(size, size), a = make_zero_matrix(size, size);
    const int64_t axis_shift = random_between(generator, 0, size - 1);
    for (int64_t i = 0; i < size; i++) get_row(&basis, (i + axis_shift) % size)[i] = 1;
    if (random_bernoulli(generator, 0.75)) rotate_columns(&basis, generator);
    for (int64_t i = 0; i < size; i++)
        for (int64_t j = 0; j <= i; j++) {
            long double sum = 0;
            for (int64_t k = 0; k < size; k++)
                sum += (long double)values[k] * get_row(&basis, i)[k] * get_row(&basis, j)[k];
            get_row(&a, i)[j] = get_row(&a, j)[i] = (double)sum;
        }
    free_matrix(&basis);
    return a;
}

static void check_spectrum(uint64_t seed, int64_t min_size, int64_t max_size)
{
    rng generator = {seed};
    const spectrum_shape shape = (spectrum_shape)(seed % SHAPE_COUNT);
    const int64_t size = random_between(&generator, min_size, max_size);
    const int64_t break_index = random_between(&generator, 1, size),
                  vector_count = random_bernoulli(&generator, 0.5) ? size : random_between(&generator, 1, size);
    set_context("shape %d, size %lld, break index %lld, %lld vectors", (int)shape, (long long)size,
                (long long)break_index, (long long)vector_count);
    double *values = allocate(size, sizeof *values);
    for (int64_t i = 0; i < size; i++) values[i] = get_eigenvalue(shape, i, size, break_index);
    assert_solves(make_matrix_with_spectrum(values, size, &generator), values, size, vector_count,
                  random_between(&generator, 1, 5));
    free(values);
}

static void check_random_spectrum(uint64_t seed)
{
    check_spectrum(seed, seed % 23 == 0 ? 260 : 2, seed % 23 == 0 ? 420 : 120);
    check_spectrum(seed, 2, PCA_JACOBI_MAX_ORDER);
}

static void solves_spectra_of_every_shape(void **)
{
    for_each_seed(check_random_spectrum, 140);
}

/* A low-rank spectrum, then eigenvalues of both signs whose scale is from 0.1 to 100 times `noise`. */
static void check_noise_bound(uint64_t seed)
{
    rng generator = {seed};
    const int64_t size = random_between(&generator, 40, 160), rank = random_between(&generator, 1, size / 4);
    const double noise = 1e-7, noise_norm = pca_get_noise_norm(noise, size),
                 tail_scale = noise * pow(10, (double)(seed % 4) - 1);
    double *values = allocate(size, sizeof *values);
    for (int64_t i = 0; i < size; i++)
        values[i] = i < rank       ? 1 / ((double)i + 1)
                    : i < rank + 2 ? 3 * tail_scale
                                   : tail_scale * (1 - 2 * (double)i / (double)size);
    test_matrix a = make_matrix_with_spectrum(values, size, &generator);
    pca_context context = {.thread_count = 1};
    pca_eigenpairs pairs;
    const pca_reduction_method method = size > 100 ? PCA_THROUGH_BAND : PCA_DIRECTLY;
    bool has_converged = false;
    assert_that(pca_allocate_eigenpairs(&context, size, size, size, &pairs) &&
                pca_solve_by_tridiagonalization(&context, &(pca_matrix){a.data, size, size, size},
                                                (pca_eigen_request){size, size, .noise = noise}, method, &pairs,
                                                &has_converged) &&
                has_converged);
    for (int64_t i = 0; i < size; i++) {
        const double bound = RESIDUAL_TOLERANCE + noise + (pairs.values[i] < noise_norm ? 2 * noise_norm : 0);
        assert_near(pairs.values[i], values[i], bound);
        assert_eigenpair(&a, &pairs, i, bound / RESIDUAL_TOLERANCE);
    }
    /* Eigenvalues well below `noise` are deflated, unless `a` is diagonal and so has large elements in its last rows.
     */
    if (tail_scale < noise / 2 && a.data[1] != 0) assert_that(pairs.values[size - 1] == pairs.values[size - 4]);
    assert_equal(pca_end_context(&context), PCA_OK);
    free_matrix(&a);
    free(values);
}

static void noise_deflation_meets_error_bound(void **)
{
    for_each_seed(check_noise_bound, 40);
}

/* The eigenvalues are 1 / i, whose first 30 sum to 3.995 and first 31 to 4.027. */
static void explained_sum_determines_the_vector_count(void **)
{
    constexpr int64_t SIZE = 100;
    double values[SIZE];
    for (int64_t i = 0; i < SIZE; i++) values[i] = 1 / ((double)i + 1);
    test_matrix a = make_matrix_with_spectrum(values, SIZE, &(rng){1});
    const pca_matrix matrix = {a.data, SIZE, SIZE, SIZE};
    pca_context context = {.thread_count = 1};
    pca_eigenpairs pairs;
    assert_that(pca_solve_symmetric_eigen(&context, &matrix, (pca_eigen_request){SIZE, 1, .explained_sum = 4}, &pairs));
    assert_equal(pairs.vectors.cols, 31 + PCA_EXTRA_VECTOR_COUNT);
    assert_eigenpairs(&a, &pairs, values, SIZE);
    assert_that(pca_solve_symmetric_eigen(&context, &matrix, (pca_eigen_request){SIZE, 1, .explained_sum = 9}, &pairs));
    assert_equal(pairs.vectors.cols, SIZE);
    assert_equal(pca_end_context(&context), PCA_OK);
    free_matrix(&a);
}

/* Orthogonal transformations keep the trace and the Frobenius norm. A round has up to three tiles at this size. */
static void bulge_chasing_does_not_depend_on_threads(void **)
{
    if (is_light_run()) skip();
    constexpr int64_t SIZE = 1700;
    static double edge[SIZE], results[2][2 * SIZE];
    const pca_matrix a = {allocate(SIZE * SIZE, sizeof(double)), SIZE, SIZE, SIZE};
    double *reflectors = allocate(pca_count_chase_elements(SIZE), sizeof *reflectors), trace = 0, squared_norm = 0;
    rng generator = {1};
    for (int64_t i = 0; i < SIZE; i++)
        for (int64_t j = pca_max(i - PCA_BANDWIDTH, 0); j <= i; j++) {
            const double value = (double)random_between(&generator, -9, 9);
            *(j == i - PCA_BANDWIDTH ? &edge[i] : &pca_get_row(&a, i)[j]) = value;
            trace += i == j ? value : 0;
            squared_norm += (i == j ? 1 : 2) * value * value;
        }
    for (int run = 0; run < 2; run++) {
        pca_context context = {.thread_count = 1 + 2 * run};
        assert_that(pca_chase_bulges(&context, &a, edge, results[run], results[run] + SIZE, reflectors));
        assert_equal(pca_end_context(&context), PCA_OK);
    }
    assert_all_near(results[1], results[0], 2 * SIZE, 0);
    double diagonal_sum = 0;
    for (int64_t i = 0; i < SIZE; i++) diagonal_sum += results[0][i];
    assert_near(diagonal_sum, trace, 1e-12 * sqrt(squared_norm));
    assert_near(pca_dot(results[0], results[0], 2 * SIZE) + pca_dot(results[0] + SIZE, results[0] + SIZE, SIZE),
                squared_norm, 1e-12 * squared_norm);
    free(reflectors);
    free(a.data);
}

static void selects_band_for_few_vectors_of_a_large_matrix(void **)
{
    pca_context context = {.thread_count = 2};
    assert_equal(pca_select_reduction(&context, 4000, 100), PCA_THROUGH_BAND);
    assert_equal(pca_select_reduction(&context, 1000, 1000), PCA_DIRECTLY);
    assert_equal(pca_end_context(&context), PCA_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(solves_second_difference_matrices),
                                       cmocka_unit_test(solves_glued_wilkinson_matrices),
                                       cmocka_unit_test(selects_band_for_few_vectors_of_a_large_matrix),
                                       property_test(solves_spectra_of_every_shape),
                                       property_test(noise_deflation_meets_error_bound),
                                       cmocka_unit_test(bulge_chasing_does_not_depend_on_threads),
                                       cmocka_unit_test(explained_sum_determines_the_vector_count)};
    return RUN_SUITE(tests);
}
