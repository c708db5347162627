/* store_half.h: rounds vectors once, to nearest even, and stores them as f16 or bf16. */
#pragma once

#include "kernels/simd.h"

#include <math.h>

#if PCA_BITS == 64
typedef uint64_t bit_vector [[gnu::vector_size(PCA_VECTOR_BYTES)]];
constexpr int REAL_FRACTION_BITS = DBL_MANT_DIG - 1;
#else
typedef uint32_t bit_vector [[gnu::vector_size(PCA_VECTOR_BYTES)]];
constexpr int REAL_FRACTION_BITS = FLT_MANT_DIG - 1;
#endif
typedef uint16_t half_lanes [[gnu::vector_size(2 * LANES)]];

/* Returns the low 16 bits of each lane, whose other bits must be 0. GCC would extract the lanes one by one. */
INLINE half_lanes narrow_lanes(bit_vector bits)
{
#if PCA_VECTOR_BYTES == 32
    const __m128i packed =
        _mm_packus_epi32(_mm256_castsi256_si128((__m256i)bits), _mm256_extracti128_si256((__m256i)bits, 1));
    const __m128i narrowed = PCA_BITS == 64 ? _mm_packus_epi32(packed, packed) : packed;
    half_lanes lanes;
    memcpy(&lanes, &narrowed, sizeof lanes);
    return lanes;
#else
    return __builtin_convertvector(bits, half_lanes);
#endif
}

/* Encodes `v` in the 16-bit format with `fraction_bits`. NaN becomes infinity. */
INLINE half_lanes round_to_format(vector v, int fraction_bits)
{
    const int max_exponent = (1 << (14 - fraction_bits)) - 1, dropped_bits = REAL_FRACTION_BITS - fraction_bits;
    const vector min_normal = splat_value((real)ldexp(1, 1 - max_exponent));
    const vector magnitude = min_lanes(abs_lanes(v), splat_value((real)ldexp(1, max_exponent + 1)));
    const bit_vector binade = (bit_vector)max_lanes(magnitude, min_normal) & (bit_vector)splat_value(INFINITY);
    /* The last bit of `rounder` is worth one unit in the last place of the result. The sum therefore leaves the rounded
     * significand in its low bits, whose leading 1 then increments the exponent field. */
    const vector rounder = (vector)binade * (real)ldexp(1, dropped_bits);
    const bit_vector significand = (bit_vector)(magnitude + rounder) - (bit_vector)rounder;
    const bit_vector exponent = (binade - (bit_vector)min_normal) >> dropped_bits;
    return narrow_lanes((exponent + significand) | ((bit_vector)v >> (PCA_BITS - 16) & 0x8000));
}

/* The conversion instructions read f32 only, so they would round an f64 twice. */
INLINE half_lanes round_to_f16(vector v)
{
#if PCA_BITS == 32 && PCA_VECTOR_BYTES == 64
    return (half_lanes)_mm512_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT);
#elif PCA_BITS == 32 && PCA_VECTOR_BYTES == 32
    return (half_lanes)_mm256_cvtps_ph(v, _MM_FROUND_TO_NEAREST_INT);
#else
    return round_to_format(v, PCA_F16_FRACTION_BITS);
#endif
}

INLINE half_lanes round_to_bf16(vector v)
{
#if PCA_BITS == 32
    const bit_vector bits = (bit_vector)v;
    return narrow_lanes((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
#else
    return round_to_format(v, PCA_BF16_FRACTION_BITS);
#endif
}

/* Stores `count` lanes as `type`, `step` elements apart. Sets all bits of the lanes that are NaN, or that reach the
 * midpoint between the largest finite value and the next power of two. */
INLINE mask store_half(void *destination, int32_t type, int64_t step, vector v, int64_t count)
{
    const half_lanes rounded = type == PCA_F16 ? round_to_f16(v) : round_to_bf16(v);
    if (step == 1 && count == LANES)
        memcpy(destination, &rounded, sizeof rounded);
    else
        for (int64_t lane = 0; lane < count; lane++) ((uint16_t *)destination)[lane * step] = rounded[lane];
    const pca_element_traits *traits = pca_get_element_traits(type);
    return ~(abs_lanes(v) < (real)((4 - traits->epsilon) / traits->min_normal));
}
