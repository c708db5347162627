/* matrices.h: small, well-formed inputs of any element type and format, with arbitrary values. */
#pragma once

#include "data_provider.h"

/* A view and the arrays that it points into. */
typedef struct owned_input {
    pca_input view;
    void *values, *offsets, *indices;
    double *weights;
} owned_input;

owned_input consume_matrix(data_provider *provider, int64_t rows, int64_t cols);
/* An unweighted input with the sizes, type and format of `shape`, whose other fields are 0. */
owned_input consume_elements(data_provider *provider, pca_input shape);
void free_owned_input(const owned_input *input);

/* Sets array[position] to `value`. `type` is PCA_I32 or PCA_I64. */
void set_index(void *array, int32_t type, int64_t position, int64_t value);
