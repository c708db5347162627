/* typed_matrix.h: a test_matrix converted to any element type and memory layout that the API accepts. */
#pragma once

#include "test_matrix.h"

typedef enum layout {
    ROW_MAJOR,
    COL_MAJOR,
    PADDED_ROWS,
    PADDED_COLS,
    DOUBLY_STRIDED, /* Neither stride is 1. */
    REVERSED_ROWS,
    REVERSED_BOTH,
    CSR_32,
    CSR_64,
    CSR_NON_CANONICAL, /* Unsorted and duplicate indices, stored zeros, and offsets and indices of different widths. */
    CSC_32,
    CSC_64,
    CSC_NON_CANONICAL,
    LAYOUT_COUNT,
    DENSE_LAYOUT_COUNT = CSR_32
} layout;

const char *get_layout_name(layout matrix_layout);

/* Each array has its exact size, so that a sanitizer detects any access past its end. */
typedef struct typed_matrix {
    pca_input view; /* Borrows the weights of the test_matrix. */
    unsigned char *values;
    size_t byte_count;
    void *offsets, *indices;
} typed_matrix;

/* Every element of `x` must be representable in `type`. Dense padding has all bits set, which is a NaN. */
typed_matrix make_typed_matrix(const test_matrix *x, int32_t type, layout matrix_layout);
/* Returns a dense output matrix whose elements and padding are all NaN. */
typed_matrix make_typed_output(int64_t rows, int64_t cols, int32_t type, layout matrix_layout);
pca_output get_typed_output(const typed_matrix *matrix);
/* Asserts that the padding of `matrix` is unchanged, frees it, and returns its elements. */
test_matrix collect_output(typed_matrix *matrix);
void free_typed_matrix(typed_matrix *matrix);
