/* view.c: creates and reshapes views. */
#include "source/view.h"

#include <stdlib.h>

pca_view pca_make_view(const pca_input *input, const char *name)
{
    pca_view view = {
        .input = *input, .name = name, .sample_count = input->rows, .sqrt_weight_scale = 1, .weight_stride = 1};
    view.weight_sum = view.scaled_weight_sum = (double)input->rows;
    view.input.weights = nullptr;
    /* The API allows any stride for a dimension of size 1. */
    if (input->format == PCA_DENSE && input->rows <= 1) view.input.row_stride = 0;
    if (input->format == PCA_DENSE && input->cols <= 1) view.input.col_stride = 1;
    return view;
}

pca_view pca_make_matrix_view(const pca_matrix *matrix)
{
    const pca_input input = pca_input_strided(matrix->data, PCA_F64, matrix->rows, matrix->cols, matrix->stride, 1);
    return pca_make_view(&input, "a matrix");
}

pca_view pca_make_factor_view(const pca_matrix *r_factor)
{
    pca_view view = pca_make_matrix_view(r_factor);
    view.scaled_weight_sum = 1;
    return view;
}

bool pca_open_view(pca_context *context, const pca_input *input, const char *name, pca_view *view)
{
    pca_pattern pattern;
    if (!pca_check_input(context, input, name, &pattern)) return false;
    *view = pca_make_view(input, name);
    view->pattern = pattern;
    return true;
}

double pca_count_input_bytes(const pca_input *x)
{
    if (x->format == PCA_DENSE) return (double)x->rows * (double)x->cols * (double)pca_get_element_size(x->type);
    return (double)x->stored * (double)(pca_get_element_size(x->type) + pca_get_element_size(x->index_type)) +
           (double)(x->format == PCA_CSR ? x->rows : x->cols) * (double)pca_get_element_size(x->offset_type);
}

bool pca_is_row_major(const pca_view *view)
{
    const pca_input *x = &view->input;
    const bool is_input_row_major =
        x->format == PCA_DENSE ? x->rows == 1 || llabs(x->col_stride) <= llabs(x->row_stride) : x->format == PCA_CSR;
    return is_input_row_major != view->is_transposed;
}

bool pca_can_reshape_rows(const pca_view *view)
{
    const pca_input *x = &view->input;
    return x->format == PCA_DENSE && !view->is_transposed && !x->weights && x->row_stride == x->cols * x->col_stride;
}

pca_view pca_reshape_rows(const pca_view *view, int64_t group_size)
{
    pca_view reshaped = *view;
    reshaped.input.rows /= group_size;
    reshaped.input.cols *= group_size;
    reshaped.input.row_stride *= group_size;
    return reshaped;
}

bool pca_repeat_standardization(pca_context *context, const pca_standardization *standardization, int64_t d,
                                int64_t group_size, pca_standardization *repeated)
{
    *repeated = (pca_standardization){};
    if (!standardization->center_hi) return true;
    const int64_t length = group_size * d;
    double *arrays = pca_allocate(context, 3 * length, sizeof *arrays);
    if (!arrays) return false;
    for (int64_t j = 0; j < length; j++) {
        arrays[j] = standardization->center_hi[j % d];
        arrays[length + j] = standardization->center_lo[j % d];
        arrays[2 * length + j] = standardization->inverse_scale[j % d];
    }
    *repeated = (pca_standardization){arrays, arrays + length, .inverse_scale = arrays + 2 * length};
    return true;
}

pca_view pca_skip_rows(const pca_view *view, int64_t row_count)
{
    const pca_input *x = &view->input;
    pca_view remainder = *view;
    remainder.input.rows -= row_count;
    remainder.input.values = (const char *)x->values + row_count * x->row_stride * pca_get_element_size(x->type);
    return remainder;
}
