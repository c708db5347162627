/* element_access.h: reads single values, indices and offsets of an input, in any element type. */
#pragma once

#include "kernels/kernels.h"

static inline double pca_get_value(const pca_input *input, int64_t index)
{
#define RETURN_VALUE(element) return (double)PCA_READ_ELEMENT(element, input->values, index)
    PCA_FOR_TYPE(input->type, RETURN_VALUE)
#undef RETURN_VALUE
}

/* A sparse matrix has `major_size` lines (CSR rows or CSC columns), whose indices are below `minor_size`. */
static inline int64_t pca_get_major_size(const pca_input *input)
{
    return input->format == PCA_CSR ? input->rows : input->cols;
}

static inline int64_t pca_get_minor_size(const pca_input *input)
{
    return input->format == PCA_CSR ? input->cols : input->rows;
}

static inline int64_t pca_get_line_start(const pca_input *input, int64_t line)
{
    return pca_get_integer(input->offsets, input->offset_type, line);
}

static inline int64_t pca_get_index(const pca_input *input, int64_t entry)
{
    return pca_get_integer(input->indices, input->index_type, entry);
}

/* Returns the offset of the first entry of the sorted `line` whose index is at least `min_index`, or the line's end.
 * The binary search has no data-dependent branch. */
static inline int64_t pca_search_line(const pca_input *input, int64_t line, int64_t min_index)
{
    int64_t start = pca_get_line_start(input, line), count = pca_get_line_start(input, line + 1) - start;
    if (min_index >= pca_get_minor_size(input)) return start + count;
    for (; count > 0 && min_index > 0; count /= 2)
        start += (count + 1) / 2 * (pca_get_index(input, start + (count - 1) / 2) < min_index);
    return start;
}
