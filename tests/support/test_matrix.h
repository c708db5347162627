/* test_matrix.h: test data as row-major doubles, before conversion to an element type and a layout. */
#pragma once

#include "element_types.h"

typedef struct test_matrix {
    int64_t rows, cols;
    double *data;
    double *weights; /* NULL, or one for each row. */
} test_matrix;

/* The result has no weights. */
test_matrix make_zero_matrix(int64_t rows, int64_t cols);
/* Standard Gaussian elements; column j is multiplied by `decay`^j. */
test_matrix make_gaussian_matrix(int64_t rows, int64_t cols, double decay, uint64_t seed);
/* Stacks `repeat_count` copies of `x` and adds `offset` to every element. */
test_matrix repeat_matrix(const test_matrix *x, int64_t repeat_count, double offset);
/* Copies the rows of positive weight, without their weights. */
test_matrix copy_weighted_rows(const test_matrix *x);
/* Reads the first `cols` fields of each line of a CSV file, after its header. */
test_matrix load_matrix(const char *path, int64_t rows, int64_t cols);
void free_matrix(test_matrix *x);

/* The result aliases `x`; do not pass it to free_matrix(). */
test_matrix slice_rows(const test_matrix *x, int64_t first_row, int64_t row_count);
pca_input get_input(const test_matrix *x);
pca_output get_output(const test_matrix *x);

/* Rounds each element to the nearest value of `type`. */
void round_matrix(test_matrix *x, int32_t type);

static inline double *get_row(const test_matrix *x, int64_t row)
{
    return x->data + row * x->cols;
}

static inline double get_weight(const test_matrix *x, int64_t row)
{
    return x->weights == NULL ? 1 : x->weights[row];
}

/* A matrix on the stack: MATRIX(2, 1, 2, 3, 4) has two columns. Do not pass it to free_matrix(). */
#define MATRIX(cols, ...)                                                                                              \
    ((test_matrix){COUNT(((double[]){__VA_ARGS__})) / (cols), cols, (double[]){__VA_ARGS__}, NULL})

/* Entry (i, j) of Sylvester's Hadamard matrices, whose columns are orthogonal and, after the first, sum to 0. */
static inline double get_hadamard_element(int64_t i, int64_t j)
{
    return __builtin_parityll((unsigned long long)(i & j)) ? -1 : 1;
}
