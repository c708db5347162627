/* load_entries.c: converts the stored entries of a sparse row or column to i64 indices and f64 values. */
#include "base/tuning.h"
#include "kernels/convert_array.h"

INLINE void prefetch_ahead(const void *array, int64_t start, int64_t count, int64_t element_size)
{
    const uintptr_t first = (uintptr_t)array + (uintptr_t)(start * element_size) + PCA_ENTRY_PREFETCH_BYTES;
    for (int64_t offset = 0; offset < pca_min(count * element_size, PCA_ENTRY_PREFETCH_BYTES); offset += PCA_CACHE_LINE)
        prefetch_address(first + (uintptr_t)offset);
}

INLINE void convert_entries(const pca_input *x, int64_t start, int64_t count, int64_t first, double factor,
                            int64_t *restrict indices, double *restrict values)
{
#define CONVERT_INDICES(element)                                                                                       \
    for (int64_t i = 0; i < count; i++) indices[i] = ((const element *)x->indices)[start + i] - first
    PCA_FOR_INDEX_TYPE(x->index_type, CONVERT_INDICES)
#define CONVERT_VALUES(element) CONVERT_ARRAY(element, (const element *)x->values + start, count, factor, values)
    PCA_FOR_TYPE(x->type, CONVERT_VALUES)
}

void KERNEL(load_entries)(const pca_entry_range *range, int64_t *indices, double *values)
{
    const pca_input *x = range->x;
    const int64_t start = range->start, count = range->end - start;
    /* A short range is read together with the entries after it, at a constant length that needs no loop. */
    if (count <= PCA_MIN_ENTRY_CAPACITY && start + PCA_MIN_ENTRY_CAPACITY <= x->stored) {
        convert_entries(x, start, PCA_MIN_ENTRY_CAPACITY, range->index_offset, range->factor, indices, values);
        return;
    }
    convert_entries(x, start, count, range->index_offset, range->factor, indices, values);
    /* Later lines load while the caller processes this one. */
    prefetch_ahead(x->indices, start, count, pca_get_element_size(x->index_type));
    prefetch_ahead(x->values, start, count, pca_get_element_size(x->type));
}
