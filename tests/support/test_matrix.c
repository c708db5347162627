/* test_matrix.c: creates, copies and reads matrices of doubles. */
#include "test_matrix.h"

#include "random.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

test_matrix make_zero_matrix(int64_t rows, int64_t cols)
{
    return (test_matrix){rows, cols, allocate(rows * cols, sizeof(double)), NULL};
}

test_matrix make_gaussian_matrix(int64_t rows, int64_t cols, double decay, uint64_t seed)
{
    rng prng = {seed};
    const test_matrix x = make_zero_matrix(rows, cols);
    for (int64_t i = 0; i < rows; i++) {
        double std_dev = 1;
        for (int64_t j = 0; j < cols; j++) {
            get_row(&x, i)[j] = std_dev * random_normal(&prng);
            std_dev *= decay;
        }
    }
    return x;
}

test_matrix repeat_matrix(const test_matrix *x, int64_t repeat_count, double offset)
{
    const test_matrix repeated = make_zero_matrix(x->rows * repeat_count, x->cols);
    for (int64_t i = 0; i < repeated.rows; i++)
        for (int64_t j = 0; j < x->cols; j++) get_row(&repeated, i)[j] = get_row(x, i % x->rows)[j] + offset;
    return repeated;
}

test_matrix copy_weighted_rows(const test_matrix *x)
{
    test_matrix copy = make_zero_matrix(x->rows, x->cols);
    copy.rows = 0;
    for (int64_t i = 0; i < x->rows; i++)
        if (get_weight(x, i) > 0) memcpy(get_row(&copy, copy.rows++), get_row(x, i), (size_t)x->cols * sizeof(double));
    return copy;
}

test_matrix load_matrix(const char *path, int64_t rows, int64_t cols)
{
    char line[512];
    FILE *file = fopen(path, "r");
    if (file == NULL) FAIL("cannot open %s; run this suite from the repository root", path);
    assert_that(fgets(line, sizeof line, file) != NULL);
    const test_matrix x = make_zero_matrix(rows, cols);
    for (int64_t i = 0; i < rows; i++) {
        char *field = fgets(line, sizeof line, file);
        assert_that(field != NULL);
        for (int64_t j = 0; j < cols; j++) {
            get_row(&x, i)[j] = strtod(field, &field);
            assert_equal(*field++, ',');
        }
    }
    assert_equal(fgetc(file), EOF);
    assert_equal(fclose(file), 0);
    return x;
}

void free_matrix(test_matrix *x)
{
    free(x->data);
    free(x->weights);
}

test_matrix slice_rows(const test_matrix *x, int64_t first_row, int64_t row_count)
{
    return (test_matrix){row_count, x->cols, get_row(x, first_row), x->weights == NULL ? NULL : x->weights + first_row};
}

pca_input get_input(const test_matrix *x)
{
    pca_input view = pca_input_row_major(x->data, PCA_F64, x->rows, x->cols);
    view.weights = x->weights;
    return view;
}

pca_output get_output(const test_matrix *x)
{
    return pca_output_row_major(x->data, PCA_F64, x->rows, x->cols);
}

void round_matrix(test_matrix *x, int32_t type)
{
    for (int64_t i = 0; i < x->rows * x->cols; i++) x->data[i] = round_value(x->data[i], type);
}
