/* test_orthonormal.c: a block in the span of an inexactly normalized basis is still made orthogonal to it. */
#include "linalg/orthonormal.h"
#include "property_test.h"

#include <math.h>

/* Rows come in equal pairs, so rounding errors stay in the span of `basis`. Its columns have norm 1 + 1e-6, so each
 * projection leaves a nonzero remainder of `block`. */
static void block_in_span_of_inexact_basis_is_replaced(void **)
{
    constexpr int PAIR_COUNT = 8;
    constexpr int SIZE = 2 * PAIR_COUNT;
    pca_context context = {.thread_count = 1};
    pca_basis basis = {.random_state = 1};
    pca_matrix block = {};
    assert_that(pca_allocate_matrix(&context, SIZE, PAIR_COUNT, &basis.vectors) &&
                pca_allocate_matrix(&context, SIZE, 1, &block));
    for (int64_t i = 0; i < SIZE; i++) {
        pca_get_row(&basis.vectors, i)[i / 2] = (1 + 1e-6) / sqrt(2);
        *pca_get_row(&block, i) = 1;
    }
    assert_that(pca_orthonormalize_block(&context, &basis, &block, false));
    double squares = 0;
    for (int64_t i = 0; i < SIZE; i += 2) {
        const double first = *pca_get_row(&block, i), second = *pca_get_row(&block, i + 1);
        assert_near(first + second, 0, 1e-5);
        squares += first * first + second * second;
    }
    assert_near(squares, 1, 1e-14);
    assert_equal(pca_end_context(&context), PCA_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(block_in_span_of_inexact_basis_is_replaced)};
    return RUN_SUITE(tests);
}
