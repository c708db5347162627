/* test_sparse_transpose.c: sparse input that is large enough to be converted between CSC and CSR in several blocks. */
#include "api_wrappers.h"

#include <math.h>
#include <stdlib.h>

static const pca_backend DIRECT_BACKENDS[] = {PCA_BACKEND_EIGEN, PCA_BACKEND_SVD};

/* Column j is 0 or 2 (`cols` - j) in a Hadamard pattern, so the columns are uncorrelated; column 0 is offset by 1e8.
 * The weights are constant over each period of the pattern, so the weighted columns are uncorrelated too. */
static test_matrix make_hadamard_matrix(int64_t rows, int64_t cols)
{
    test_matrix x = make_zero_matrix(rows, cols);
    x.weights = allocate(rows, sizeof(double));
    for (int64_t i = 0; i < rows; i++) {
        x.weights[i] = (double)(i / 1024 % 3);
        for (int64_t j = 0; j < cols; j++)
            get_row(&x, i)[j] = (double)(cols - j) * (1 + get_hadamard_element(i, j + 1));
        get_row(&x, i)[0] += 1e8;
    }
    return x;
}

static void fits_tall_csc_without_full_copy(void **)
{
    constexpr int64_t COLS = 24;
    constexpr int64_t MEMORY_LIMIT = 12 << 20; /* A CSR copy of `x` needs 20 MiB. */
    test_matrix x = make_hadamard_matrix(1 << 17, COLS);
    for (layout input_layout = CSC_32; input_layout <= CSC_NON_CANONICAL; input_layout++)
        for (int64_t b = 0; b < COUNT(DIRECT_BACKENDS); b++) {
            set_context("%s, %s", get_layout_name(input_layout), pca_backend_name(DIRECT_BACKENDS[b]));
            pca_model *model = fit_typed(
                OPTIONS(.backend = DIRECT_BACKENDS[b], .has_ddof = true, .threads = 2, .memory_limit = MEMORY_LIMIT),
                &x, PCA_F64, input_layout);
            for (int64_t j = 0; j < COLS; j++) {
                assert_near(pca_model_explained_variance(model)[j], (COLS - j) * (COLS - j), 1e-10);
                assert_near(pca_model_components(model)[j * COLS + j], 1, 1e-10);
            }
            pca_model_free(model);
        }
    free_matrix(&x);
}

/* Every row is one standard deviation from the mean along each axis. */
static void csc_distances_preserve_row_order(void **)
{
    constexpr int64_t ROWS = 1 << 16;
    constexpr int64_t COMPONENT_COUNT = 20;
    test_matrix x = make_hadamard_matrix(ROWS, 24);
    pca_model *model = fit_matrix(OPTIONS(.count = COMPONENT_COUNT, .has_ddof = true), &x);
    for (int64_t i = 0; i < ROWS; i++) get_row(&x, i)[x.cols - 1] = 1 + (double)(i % 7);
    typed_matrix rows = make_typed_matrix(&x, PCA_F64, CSC_32);
    double *t2 = allocate(ROWS, sizeof *t2), *q = allocate(ROWS, sizeof *q);
    assert_ok(pca_distances(model, &rows.view, t2, q, &last_error));
    for (int64_t i = 0; i < ROWS; i++) {
        assert_near(t2[i], COMPONENT_COUNT, 1e-9);
        assert_near(q[i], 16 + 9 + 4 + (i % 7) * (i % 7), 1e-9);
    }
    free(t2);
    free(q);
    free_typed_matrix(&rows);
    pca_model_free(model);
    free_matrix(&x);
}

static void assert_sparse_fit_agrees(const test_matrix *x, layout input_layout)
{
    for (int64_t b = 0; b < COUNT(DIRECT_BACKENDS); b++) {
        set_context("%s, %s", get_layout_name(input_layout), pca_backend_name(DIRECT_BACKENDS[b]));
        const fit_options *options = OPTIONS(.backend = DIRECT_BACKENDS[b], .count = 3, .scale = true);
        pca_model *dense = fit_matrix(options, x), *sparse = fit_typed(options, x, PCA_F64, input_layout);
        const double *expected = pca_model_explained_variance(dense);
        assert_all_near(pca_model_explained_variance(sparse), expected, 3, 1e-11 * expected[0]);
        pca_model_free(dense);
        pca_model_free(sparse);
    }
}

static void wide_csr_and_tall_csc_match_dense(void **)
{
    test_matrix wide = make_gaussian_matrix(12, 90000, 0.99999, 1), tall = make_gaussian_matrix(120000, 64, 0.9, 2);
    for (int64_t i = 0; i < wide.rows * wide.cols; i++) wide.data[i] = fmax(wide.data[i], 0);
    for (int64_t i = 0; i < tall.rows * tall.cols; i++) tall.data[i] *= i % 19 == 0;
    assert_sparse_fit_agrees(&wide, CSR_32);
    assert_sparse_fit_agrees(&wide, CSR_NON_CANONICAL);
    assert_sparse_fit_agrees(&tall, CSC_64);
    free_matrix(&wide);
    free_matrix(&tall);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(fits_tall_csc_without_full_copy),
                                       cmocka_unit_test(csc_distances_preserve_row_order),
                                       cmocka_unit_test(wide_csr_and_tall_csc_match_dense)};
    return RUN_SUITE(tests);
}
