/* test_clusters.c: one eigenvalue just above a large cluster, which a small Lanczos residual does not reveal. */
#include "property_test.h"

#include <math.h>

/* Asserts that the first component is axis `column`, with standard deviation sqrt(variance) to within `tolerance`. */
static void assert_leading_axis_and_free(pca_model *model, int64_t column, double variance, double tolerance)
{
    assert_near(sqrt(pca_model_explained_variance(model)[0] / variance), 1, tolerance);
    assert_that(pca_model_components(model)[column] > 0.95);
    pca_model_free(model);
}

typedef struct cluster_spec {
    int64_t rows, cols, cluster_size; /* `rows` is a power of two above `cols`. */
    int64_t leading_column;           /* Less than `cluster_size`. */
    double excess;                    /* The variance of `leading_column` is 1 + `excess`. */
    int32_t type;
    layout layout;
    fit_options options;
} cluster_spec;

/* Hadamard columns are exactly uncorrelated, so the eigenvalues are the column variances. */
static void assert_finds_leading_column(cluster_spec spec)
{
    rng prng = {(uint64_t)spec.cols};
    test_matrix x = make_zero_matrix(spec.rows, spec.cols);
    for (int64_t j = 0; j < spec.cols; j++) {
        const double variance =
            j >= spec.cluster_size ? 0.3 * random_uniform(&prng) : 1 + (j == spec.leading_column) * spec.excess;
        for (int64_t i = 0; i < spec.rows; i++) get_row(&x, i)[j] = sqrt(variance) * get_hadamard_element(i, j + 1);
    }
    round_matrix(&x, spec.type);
    spec.options.has_ddof = true;
    set_context("%d x %d %s %s, cluster of %d, column %d has variance 1 + %g, %s k %d", (int)spec.rows, (int)spec.cols,
                get_element_traits(spec.type)->name, get_layout_name(spec.layout), (int)spec.cluster_size,
                (int)spec.leading_column, spec.excess, pca_backend_name(spec.options.backend), (int)spec.options.count);
    assert_leading_axis_and_free(fit_typed(&spec.options, &x, spec.type, spec.layout), spec.leading_column,
                                 pow(x.data[spec.leading_column], 2), spec.type == PCA_F32 ? 1e-4 : 1e-8);
    free_matrix(&x);
}

static void finds_eigenvalue_above_cluster_of_1383(void **)
{
    for (int32_t type = PCA_F64; type <= PCA_F32; type++)
        for (int64_t count = 1; count <= 10; count += 9)
            assert_finds_leading_column((cluster_spec){.rows = 2048,
                                                       .cols = 1536,
                                                       .cluster_size = 1383,
                                                       .leading_column = 700,
                                                       .excess = type == PCA_F32 ? 5e-4 : 5e-8,
                                                       .type = type,
                                                       .options.count = count});
}

static void finds_eigenvalue_above_random_cluster(uint64_t seed)
{
    static const pca_backend backends[] = {PCA_BACKEND_AUTO, PCA_BACKEND_EIGEN, PCA_BACKEND_KRYLOV, PCA_BACKEND_KRYLOV};
    rng prng = {seed};
    cluster_spec spec = {.rows = 512, .cols = random_between(&prng, 140, 500)};
    spec.cluster_size = random_between(&prng, spec.cols / 2, spec.cols);
    spec.leading_column = random_between(&prng, 0, spec.cluster_size - 1);
    spec.type = random_bernoulli(&prng, 0.5) ? PCA_F32 : PCA_F64;
    spec.layout = random_bernoulli(&prng, 0.8) ? (layout)random_between(&prng, 0, DENSE_LAYOUT_COUNT - 1) : CSR_32;
    spec.excess = (spec.type == PCA_F32 ? 1e-4 : 1e-8) * random_magnitude(&prng, 0.5, 2);
    spec.options = (fit_options){.backend = RANDOM_CHOICE(&prng, backends), .count = random_between(&prng, 1, 12)};
    assert_finds_leading_column(spec);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_eigenvalue_above_cluster_of_1383),
        seeded_test(finds_eigenvalue_above_random_cluster, 40),
    };
    return RUN_SUITE(tests);
}
