/* test_one_hot.c: six million one-hot rows, whose equal frequencies give a cluster of leading eigenvalues. */
#include "api_wrappers.h"

#include <math.h>
#include <stdlib.h>

constexpr int64_t RARE_LEVEL_COUNT = 2000;
constexpr int64_t TOP_LEVEL = 12345;

/* `common_count` levels have `frequency` rows, and TOP_LEVEL one more. The others have 1 to `max_rare_frequency`. */
static void assert_finds_top_level(int64_t common_count, int64_t frequency, int64_t max_rare_frequency)
{
    const int64_t level_count = common_count + RARE_LEVEL_COUNT, capacity = frequency * level_count;
    int32_t *offsets = allocate(capacity, sizeof *offsets), *indices = allocate(capacity, sizeof *indices), n = 0;
    float *values = allocate(capacity, sizeof *values);
    for (int32_t level = 0; level < level_count; level++) {
        const int64_t count = level < common_count ? frequency + (level == TOP_LEVEL) : 1 + level % max_rare_frequency;
        for (int64_t i = 0; i < count; i++, n++) {
            values[n] = 1;
            indices[n] = level;
            offsets[n + 1] = n + 1;
        }
    }
    const pca_input x = pca_input_csr(values, PCA_F32, n, level_count, offsets, indices, PCA_I32, n);
    pca_model *model = fit_view(OPTIONS(.count = 1, .threads = 2, .memory_limit = INT64_C(1) << 40), &x);
    assert_equal(pca_model_backend(model), PCA_BACKEND_KRYLOV);
    /* The covariance is diag(p) - pp', whose secular equation puts this value within 1e-6 of the largest p. */
    assert_near(sqrt(pca_model_explained_variance(model)[0] * n / (double)(frequency + 1)), 1, 1e-4);
    assert_that(pca_model_components(model)[TOP_LEVEL] > 0.99);
    pca_model_free(model);
    free(values);
    free(indices);
    free(offsets);
}

static void finds_top_level_among_20000(void **)
{
    assert_finds_top_level(20000, 300, 5);
}

/* The 14 GB scatter matrix is within the memory limit, so only its cost excludes it. */
static void avoids_scatter_matrix_for_42000_levels(void **)
{
    assert_finds_top_level(40000, 150, 99);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_top_level_among_20000),
        cmocka_unit_test(avoids_scatter_matrix_for_42000_levels),
    };
    return RUN_SUITE(tests);
}
