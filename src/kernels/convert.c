/* convert.c: converts lines of any element type and strides to contiguous lines of the packed type. */
#include "base/tuning.h"
#include "kernels/convert_array.h"

/* The hardware prefetcher does not follow short lines with a large stride. */
INLINE void prefetch_line(const pca_lines *lines, int64_t line)
{
    const int64_t element_size = pca_get_element_size(lines->type), bytes = lines->length * lines->step * element_size;
    const uintptr_t start = (uintptr_t)lines->values + (uintptr_t)(line * lines->stride * element_size);
    for (int64_t offset = -(int64_t)(start % PCA_CACHE_LINE); bytes <= PCA_CONVERT_LONG_LINE_BYTES && offset < bytes;
         offset += PCA_CACHE_LINE)
        prefetch_address(start + (uintptr_t)offset);
}

#define CONVERT_EACH_LINE(element, STEP)                                                                               \
    for (int64_t i = 0; i < count; i++) {                                                                              \
        if (!is_single_line) prefetch_line(lines, i + prefetch_distance);                                              \
        const void *line = (const element *)values + i * stride;                                                       \
        if ((STEP) == 1)                                                                                               \
            CONVERT_ARRAY(element, line, length, 1, destination + i * length);                                         \
        else                                                                                                           \
            for (int64_t j = 0; j < length; j++)                                                                       \
                destination[i * length + j] = (real)PCA_READ_ELEMENT(element, line, j * (STEP));                       \
    }

/* For short lines the loops are interchanged, so that the inner one is long. A constant STEP lets it vectorize. */
#define CONVERT(element)                                                                                               \
    if (length < 8)                                                                                                    \
        for (int64_t j = 0; j < length; j++)                                                                           \
            for (int64_t i = 0; i < count; i++)                                                                        \
                destination[i * length + j] = (real)PCA_READ_ELEMENT(element, values, i * stride + j * step);          \
    else if (step == 1)                                                                                                \
        CONVERT_EACH_LINE(element, 1)                                                                                  \
    else if (step == 2)                                                                                                \
        CONVERT_EACH_LINE(element, 2)                                                                                  \
    else                                                                                                               \
        CONVERT_EACH_LINE(element, step)

void KERNEL(convert)(pca_lines *lines, void *buffer)
{
    const void *values = lines->values;
    real *restrict destination = buffer;
    const int64_t stride = lines->stride, step = lines->step;
    const bool is_single_line = stride == lines->length * step;
    const int64_t count = is_single_line ? 1 : lines->count,
                  length = is_single_line ? lines->count * lines->length : lines->length;
    const int64_t prefetch_distance =
        pca_clamp(PCA_CONVERT_PREFETCH_BYTES / (length * pca_get_element_size(lines->type)),
                  PCA_CONVERT_MIN_PREFETCH_LINES, PCA_CONVERT_MAX_PREFETCH_LINES);
    PCA_FOR_TYPE(lines->type, CONVERT)
    lines->values = buffer;
    lines->type = REAL_TYPE;
    lines->stride = lines->length;
    lines->step = 1;
}
