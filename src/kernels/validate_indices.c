/* validate_indices.c: checks the range and order of a sparse matrix's indices. */
#include "kernels/simd.h"

/* In unsigned arithmetic of the index's width, so that the loop vectorizes and cannot overflow: an index is out of
 * range exactly if it, or limit - index, has its sign bit set. */
#define VALIDATE(element)                                                                                              \
    {                                                                                                                  \
        typedef typeof(_Generic((element)0, int32_t: (uint32_t)0, int64_t: (uint64_t)0)) word;                         \
        const word *indices = x->indices, limit = (word)pca_min(max_index, (int64_t)(~(word)0 >> 1));                  \
        constexpr int sign_bit = 8 * sizeof(word) - 1;                                                                 \
        word range_bits = indices[start] | (limit - indices[start]), inversion_count = 0;                              \
        for (int64_t i = pca_max(start, 1); i < end; i++) {                                                            \
            range_bits |= indices[i] | (limit - indices[i]);                                                           \
            inversion_count += (indices[i] - indices[i - 1] - 1) >> sign_bit;                                          \
        }                                                                                                              \
        return (pca_index_stats){range_bits >> sign_bit, (int64_t)inversion_count};                                    \
    }

pca_index_stats KERNEL(validate_indices)(const pca_input *x, int64_t start, int64_t end, int64_t max_index)
{
    PCA_FOR_INDEX_TYPE(x->index_type, VALIDATE)
}
