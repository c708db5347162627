/* matrices.c: decodes a well-formed pca_input from fuzz bytes. */
#include "matrices.h"

#include <stdlib.h>

void set_index(void *array, int32_t type, int64_t position, int64_t value)
{
    if (type == PCA_I32)
        ((int32_t *)array)[position] = (int32_t)value;
    else
        ((int64_t *)array)[position] = value;
}

static void consume_dense_arrays(data_provider *provider, owned_input *input)
{
    pca_input *x = &input->view;
    const bool is_col_major = consume_one_in(provider, 2);
    const bool is_reversed = consume_one_in(provider, 4) && x->rows * x->cols > 0;
    const int64_t sign = is_reversed ? -1 : 1;
    x->row_stride = sign * (is_col_major ? 1 : x->cols);
    x->col_stride = sign * (is_col_major ? x->rows : 1);
    input->values = consume_values(provider, x->type, x->rows * x->cols);
    x->values = (char *)input->values + (is_reversed ? x->rows * x->cols - 1 : 0) * get_element_size(x->type);
}

static void consume_sparse_arrays(data_provider *provider, owned_input *input)
{
    pca_input *x = &input->view;
    const int64_t major_size = x->format == PCA_CSR ? x->rows : x->cols, minor_size = x->rows + x->cols - major_size;
    x->offset_type = consume_one_in(provider, 2) ? PCA_I64 : PCA_I32;
    x->index_type = consume_one_in(provider, 2) ? PCA_I64 : PCA_I32;
    x->offsets = input->offsets = allocate_exact(major_size + 1, get_element_size(x->offset_type));
    for (int64_t major_index = 1; major_index <= major_size; major_index++) {
        x->stored += minor_size > 0 ? consume_index(provider, (int)minor_size + 2) : 0;
        set_index(input->offsets, x->offset_type, major_index, x->stored);
    }
    x->indices = input->indices = allocate_exact(x->stored, get_element_size(x->index_type));
    for (int64_t entry = 0; entry < x->stored; entry++)
        set_index(input->indices, x->index_type, entry, consume_index(provider, (int)minor_size));
    x->values = input->values = consume_values(provider, x->type, x->stored);
}

owned_input consume_matrix(data_provider *provider, int64_t rows, int64_t cols)
{
    owned_input input = {.view = {.rows = rows, .cols = cols}};
    input.view.type =
        PCA_F64 + (consume_one_in(provider, 4) ? consume_index(provider, PCA_BF16) : consume_one_in(provider, 3));
    if (consume_one_in(provider, 4)) {
        input.view.weights = input.weights = allocate_exact(rows, sizeof *input.weights);
        for (int64_t i = 0; i < rows; i++)
            input.weights[i] = consume_one_in(provider, 4) ? consume_double(provider) : consume_index(provider, 4);
    }
    input.view.format = consume_one_in(provider, 3) ? PCA_CSR + consume_index(provider, 2) : PCA_DENSE;
    (input.view.format == PCA_DENSE ? consume_dense_arrays : consume_sparse_arrays)(provider, &input);
    return input;
}

owned_input consume_elements(data_provider *provider, pca_input shape)
{
    owned_input input = {.view = shape};
    (shape.format == PCA_DENSE ? consume_dense_arrays : consume_sparse_arrays)(provider, &input);
    return input;
}

void free_owned_input(const owned_input *input)
{
    free(input->values);
    free(input->offsets);
    free(input->indices);
    free(input->weights);
}
