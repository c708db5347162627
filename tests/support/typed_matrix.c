/* typed_matrix.c: converts a test_matrix to and from typed strided or sparse arrays. */
#include "typed_matrix.h"

#include "random.h"

#include <math.h>
#include <stdlib.h>

constexpr unsigned char PADDING_BYTE = 0xFF;

const char *get_layout_name(layout matrix_layout)
{
    static const char *const names[LAYOUT_COUNT] = {
        "row-major",     "column-major",  "padded rows", "padded columns", "doubly strided",
        "reversed rows", "reversed both", "CSR 32",      "CSR 64",         "unsorted CSR",
        "CSC 32",        "CSC 64",        "unsorted CSC"};
    return names[matrix_layout];
}

typed_matrix make_typed_output(int64_t rows, int64_t cols, int32_t type, layout matrix_layout)
{
    const int64_t strides[DENSE_LAYOUT_COUNT][2] = {
        [ROW_MAJOR] = {cols, 1},
        [COL_MAJOR] = {1, rows},
        [PADDED_ROWS] = {cols + 3, 1},
        [PADDED_COLS] = {1, rows + 5},
        [DOUBLY_STRIDED] = {2 * cols + 1, 2},
        [REVERSED_ROWS] = {-cols, 1},
        [REVERSED_BOTH] = {-1, -rows - 1},
    };
    assert_that(matrix_layout < DENSE_LAYOUT_COUNT);
    const int64_t row_stride = strides[matrix_layout][0], col_stride = strides[matrix_layout][1];
    const int64_t last_row_offset = (rows - 1) * row_stride, last_col_offset = (cols - 1) * col_stride;
    const int64_t span = rows == 0 ? 0 : llabs(last_row_offset) + llabs(last_col_offset) + 1;
    const int64_t start = rows == 0 ? 0 : -min_int(last_row_offset, 0) - min_int(last_col_offset, 0);
    const size_t element_size = get_element_traits(type)->size;

    typed_matrix matrix = {.values = allocate(span, element_size), .byte_count = (size_t)span * element_size};
    memset(matrix.values, PADDING_BYTE, matrix.byte_count);
    matrix.view =
        pca_input_strided(matrix.values + (size_t)start * element_size, type, rows, cols, row_stride, col_stride);
    return matrix;
}

pca_output get_typed_output(const typed_matrix *matrix)
{
    const pca_input *view = &matrix->view;
    return pca_output_strided((void *)view->values, view->type, view->rows, view->cols, view->row_stride,
                              view->col_stride);
}

static typed_matrix make_dense_matrix(const test_matrix *x, int32_t type, layout matrix_layout)
{
    const typed_matrix matrix = make_typed_output(x->rows, x->cols, type, matrix_layout);
    const pca_output output = get_typed_output(&matrix);
    for (int64_t i = 0; i < x->rows; i++)
        for (int64_t j = 0; j < x->cols; j++)
            write_element(output.values, type, i * output.row_stride + j * output.col_stride, get_row(x, i)[j]);
    return matrix;
}

typedef struct sparse_entry {
    int64_t index;
    double value;
} sparse_entry;

/* Splits every third entry in two with an exact sum, adds an explicit zero, and shuffles. Returns the new count. */
static int64_t make_non_canonical(sparse_entry *entries, int64_t count, int64_t minor_size, int32_t type, rng *prng)
{
    const int64_t canonical_count = count;
    for (int64_t e = 0; e < canonical_count; e += 3) {
        const double value = entries[e].value;
        const double addend = is_integer(type) ? trunc(value / 2) : -value;
        entries[e].value = value - addend;
        entries[count++] = (sparse_entry){entries[e].index, addend};
    }
    if (minor_size > 0) entries[count++] = (sparse_entry){random_between(prng, 0, minor_size - 1), 0};
    for (int64_t e = 1; e < count; e++) {
        const int64_t other = random_between(prng, 0, e);
        const sparse_entry swapped = entries[e];
        entries[e] = entries[other];
        entries[other] = swapped;
    }
    return count;
}

/* Returns the number of entries. If `output` is NULL, only counts them. */
static int64_t write_sparse_entries(const test_matrix *x, int32_t type, layout matrix_layout, typed_matrix *output)
{
    const bool is_csr = matrix_layout < CSC_32;
    const int64_t major_size = is_csr ? x->rows : x->cols, minor_size = is_csr ? x->cols : x->rows;
    sparse_entry *entries = allocate(2 * minor_size + 1, sizeof *entries);
    rng prng = {1};
    int64_t entry_count = 0;
    for (int64_t major = 0; major < major_size; major++) {
        int64_t count = 0;
        for (int64_t minor = 0; minor < minor_size; minor++) {
            const double value = is_csr ? get_row(x, major)[minor] : get_row(x, minor)[major];
            if (value != 0) entries[count++] = (sparse_entry){minor, value};
        }
        if (matrix_layout == CSR_NON_CANONICAL || matrix_layout == CSC_NON_CANONICAL)
            count = make_non_canonical(entries, count, minor_size, type, &prng);
        for (int64_t e = 0; e < count && output != NULL; e++) {
            write_element(output->values, type, entry_count + e, entries[e].value);
            write_element(output->indices, output->view.index_type, entry_count + e, (double)entries[e].index);
        }
        entry_count += count;
        if (output != NULL) write_element(output->offsets, output->view.offset_type, major + 1, (double)entry_count);
    }
    free(entries);
    return entry_count;
}

static typed_matrix make_sparse_matrix(const test_matrix *x, int32_t type, layout matrix_layout)
{
    const bool is_csr = matrix_layout < CSC_32;
    const bool is_64_bit = matrix_layout == CSR_64 || matrix_layout == CSC_64;
    const int32_t offset_type = is_64_bit || matrix_layout == CSR_NON_CANONICAL ? PCA_I64 : PCA_I32;
    const int32_t index_type = is_64_bit || matrix_layout == CSC_NON_CANONICAL ? PCA_I64 : PCA_I32;
    const int64_t entry_count = write_sparse_entries(x, type, matrix_layout, NULL);
    typed_matrix matrix = {
        .values = allocate(entry_count, get_element_traits(type)->size),
        .byte_count = (size_t)entry_count * get_element_traits(type)->size,
        .offsets = allocate((is_csr ? x->rows : x->cols) + 1, get_element_traits(offset_type)->size),
        .indices = allocate(entry_count, get_element_traits(index_type)->size),
    };
    matrix.view = (is_csr ? pca_input_csr : pca_input_csc)(matrix.values, type, x->rows, x->cols, matrix.offsets,
                                                           matrix.indices, index_type, entry_count);
    matrix.view.offset_type = offset_type;
    write_sparse_entries(x, type, matrix_layout, &matrix);
    return matrix;
}

typed_matrix make_typed_matrix(const test_matrix *x, int32_t type, layout matrix_layout)
{
    typed_matrix matrix = matrix_layout < DENSE_LAYOUT_COUNT ? make_dense_matrix(x, type, matrix_layout)
                                                             : make_sparse_matrix(x, type, matrix_layout);
    matrix.view.weights = x->weights;
    return matrix;
}

test_matrix collect_output(typed_matrix *matrix)
{
    const pca_output output = get_typed_output(matrix);
    const int64_t element_size = (int64_t)get_element_traits(output.type)->size;
    const test_matrix x = make_zero_matrix(output.rows, output.cols);
    for (int64_t i = 0; i < x.rows; i++) {
        for (int64_t j = 0; j < x.cols; j++) {
            void *element = (char *)output.values + (i * output.row_stride + j * output.col_stride) * element_size;
            get_row(&x, i)[j] = read_element(element, output.type, 0);
            memset(element, PADDING_BYTE, (size_t)element_size);
        }
    }
    for (size_t index = 0; index < matrix->byte_count; index++)
        if (matrix->values[index] != PADDING_BYTE) FAIL("padding byte %zu of the output was overwritten", index);
    free_typed_matrix(matrix);
    return x;
}

void free_typed_matrix(typed_matrix *matrix)
{
    free(matrix->values);
    free(matrix->offsets);
    free(matrix->indices);
}
