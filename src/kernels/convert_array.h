/* convert_array.h: converts contiguous elements of any type to the packed type. */
#pragma once

#include "kernels/simd.h"

#ifdef __F16C__
/* Both always load LANES elements. */
INLINE vector load_f16(const void *source, int64_t)
{
#if PCA_VECTOR_BYTES == 64 && PCA_BITS == 64
    return _mm512_cvtps_pd(_mm256_cvtph_ps(_mm_loadu_si128(source)));
#elif PCA_VECTOR_BYTES == 64
    return _mm512_cvtph_ps(_mm256_loadu_si256(source));
#elif PCA_BITS == 64
    return _mm256_cvtps_pd(_mm_cvtph_ps(_mm_loadl_epi64(source)));
#else
    return _mm256_cvtph_ps(_mm_loadu_si128(source));
#endif
}

INLINE vector load_bf16(const void *source, int64_t)
{
#if PCA_VECTOR_BYTES == 64 && PCA_BITS == 64
    return _mm512_cvtps_pd((__m256)_mm256_slli_epi32(_mm256_cvtepu16_epi32(_mm_loadu_si128(source)), 16));
#elif PCA_VECTOR_BYTES == 64
    return (vector)_mm512_slli_epi32(_mm512_cvtepu16_epi32(_mm256_loadu_si256(source)), 16);
#elif PCA_BITS == 64
    return _mm256_cvtps_pd((__m128)_mm_unpacklo_epi16(_mm_setzero_si128(), _mm_loadl_epi64(source)));
#else
    return (vector)_mm256_slli_epi32(_mm256_cvtepu16_epi32(_mm_loadu_si128(source)), 16);
#endif
}

/* Converts the whole vectors of an array, which GCC does not vectorize by itself. Returns their element count. */
INLINE int64_t convert_f16_vectors(const void *source, int64_t length, real factor, real *destination)
{
    int64_t i = 0;
    for (; i + LANES <= length; i += LANES)
        store_vector(destination + i, factor * load_f16((const pca_f16 *)source + i, LANES));
    return i;
}
#else
#define convert_f16_vectors(...) 0
#endif

/* destination[i] = factor * source[i], for `length` contiguous elements of the C type `element`. */
// NOLINTBEGIN(bugprone-macro-parentheses): it is a statement, and `element` is a type
#define CONVERT_ARRAY(element, source, length, factor, destination)                                                    \
    for (int64_t index =                                                                                               \
             _Generic((element){}, pca_f16: convert_f16_vectors(source, length, factor, destination), default: 0);     \
         index < (length); index++)                                                                                    \
    (destination)[index] = (factor) * (real)PCA_READ_ELEMENT(element, source, index)
// NOLINTEND(bugprone-macro-parentheses)
