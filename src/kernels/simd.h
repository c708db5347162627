/* simd.h: the vector types of one ISA and compute type, and the operations on them.
 *
 * Meson defines PCA_TARGET (baseline, avx2 or avx512), PCA_VECTOR_BYTES, PCA_BITS (64, 32 or 16) and, in optimized
 * builds, PCA_UNROLLED. */
#pragma once

#include "kernels/kernel_symbols.h"

#if PCA_VECTOR_BYTES > 16
#include <immintrin.h>
#endif

/* Without optimization, each inlined copy would take its own stack space. */
#ifdef __OPTIMIZE__
#define INLINE [[gnu::always_inline]] static inline
#else
#define INLINE static inline
#endif
#ifdef PCA_UNROLLED
#define UNROLL _Pragma("GCC unroll 16")
#else
#define UNROLL
#endif

#if PCA_BITS == 64
typedef double real;
typedef int64_t real_bits;
#define LANES (PCA_VECTOR_BYTES / 8)
#else
typedef float real;
typedef int32_t real_bits;
#define LANES (PCA_VECTOR_BYTES / 4)
#endif
constexpr int32_t REAL_TYPE = PCA_TYPE_OF(real);
constexpr int F64_LANES = PCA_VECTOR_BYTES / 8;
constexpr int F64_VECTORS = LANES / F64_LANES;                  /* f64 vectors that one vector widens to */
constexpr int GROUP_SIZE = PCA_INTERLEAVE_BYTES / sizeof(real); /* see pca_interleave_k_fn */

/* A tile's accumulators, one row of B and one element of A fill the vector registers: 32 under AVX-512, else 16. */
constexpr int TILE_ROWS = PCA_VECTOR_BYTES == 64 ? 8 : 4;
constexpr int TILE_VECTORS = PCA_VECTOR_BYTES == 16 ? 2 : 3;
constexpr int TILE_COLS = TILE_VECTORS * LANES;

typedef real vector [[gnu::vector_size(PCA_VECTOR_BYTES)]];
typedef real_bits mask [[gnu::vector_size(PCA_VECTOR_BYTES)]];
typedef double f64_vector [[gnu::vector_size(PCA_VECTOR_BYTES)]];
typedef float f32_half_vector [[gnu::vector_size(PCA_VECTOR_BYTES / 2)]];
typedef vector unaligned_vector [[gnu::aligned(1), gnu::may_alias]];

INLINE vector load_vector(const real *source)
{
    return *(const unaligned_vector *)source;
}

INLINE void store_vector(real *destination, vector v)
{
    *(unaligned_vector *)destination = v;
}

INLINE f64_vector load_f64_vector(const double *source)
{
    return (f64_vector)load_vector((const real *)(const void *)source);
}

INLINE void store_f64_vector(double *destination, f64_vector v)
{
    store_vector((real *)(void *)destination, (vector)v);
}

/* Emits no instruction, but requires `v` to be in a register here, and is a scheduling barrier. Without it, in a loop
 * that needs nearly every register, compilers spill an accumulator to issue a load early or to keep a less used value.
 * `v` is only an input operand: as an output, it makes both GCC and Clang copy registers. */
INLINE void require_register([[maybe_unused]] vector v)
{
#if defined(__x86_64__) && defined(PCA_UNROLLED)
    __asm__ volatile("" : : "v"(v));
#endif
}

INLINE vector splat_value(real value)
{
    return value - (vector){};
}

INLINE mask get_lane_indices(void)
{
    static const real_bits indices[PCA_MAX_LANES] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    mask lanes;
    memcpy(&lanes, indices, sizeof lanes);
    return lanes;
}

/* Sets all bits of the first `count` lanes. */
INLINE mask make_prefix_mask(int64_t count)
{
    return get_lane_indices() < (real_bits)count;
}

INLINE vector select_lanes(mask lanes, vector if_set, vector if_clear)
{
    return (vector)(((mask)if_set & lanes) | ((mask)if_clear & ~lanes));
}

/* Both return `b` in lanes where either operand is NaN. */
#if PCA_VECTOR_BYTES == 64 && PCA_BITS == 64
#define min_lanes _mm512_min_pd
#define max_lanes _mm512_max_pd
#elif PCA_VECTOR_BYTES == 32 && PCA_BITS == 64
#define min_lanes _mm256_min_pd
#define max_lanes _mm256_max_pd
#else
INLINE vector min_lanes(vector a, vector b)
{
    return select_lanes(a < b, a, b);
}

INLINE vector max_lanes(vector a, vector b)
{
    return select_lanes(a > b, a, b);
}
#endif

INLINE vector mask_lanes(vector v, mask lanes)
{
    return (vector)((mask)v & lanes);
}

INLINE vector abs_lanes(vector v)
{
    return mask_lanes(v, ~(mask)splat_value((real)-0.0));
}

#if LANES == 2
#define INTERLEAVED_LOW 0, 2
#define INTERLEAVED_HIGH 1, 3
#define EVEN_LANES 0, 2
#define ODD_LANES 1, 3
#elif LANES == 4
#define INTERLEAVED_LOW 0, 4, 1, 5
#define INTERLEAVED_HIGH 2, 6, 3, 7
#define EVEN_LANES 0, 2, 4, 6
#define ODD_LANES 1, 3, 5, 7
#elif LANES == 8
#define INTERLEAVED_LOW 0, 8, 1, 9, 2, 10, 3, 11
#define INTERLEAVED_HIGH 4, 12, 5, 13, 6, 14, 7, 15
#define EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14
#define ODD_LANES 1, 3, 5, 7, 9, 11, 13, 15
#else
#define INTERLEAVED_LOW 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23
#define INTERLEAVED_HIGH 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31
#define EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30
#define ODD_LANES 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31
#endif

#ifdef __clang__
#define SHUFFLE(a, b, lanes) __builtin_shufflevector(a, b, lanes)
#else
#define SHUFFLE(a, b, lanes) __builtin_shuffle(a, b, (mask){lanes})
#endif

/* Return a[0], b[0], a[1], b[1], ... from the low halves of `a` and `b`, or likewise from their high halves. */
INLINE vector interleave_low(vector a, vector b)
{
    return SHUFFLE(a, b, INTERLEAVED_LOW);
}

INLINE vector interleave_high(vector a, vector b)
{
    return SHUFFLE(a, b, INTERLEAVED_HIGH);
}

/* Returns a[0] + a[1], a[2] + a[3], ..., b[0] + b[1], b[2] + b[3], ... */
INLINE vector add_adjacent_lanes(vector a, vector b)
{
    return SHUFFLE(a, b, EVEN_LANES) + SHUFFLE(a, b, ODD_LANES);
}

/* Transposes the LANES x LANES matrix `v` by log2(LANES) perfect shuffles. */
INLINE void transpose_vectors(vector v[LANES])
{
    UNROLL for (int span = 1; span < LANES; span *= 2) {
        vector next[LANES];
        UNROLL for (int64_t i = 0; i < LANES / 2; i++) {
            next[2 * i] = interleave_low(v[i], v[i + LANES / 2]);
            next[2 * i + 1] = interleave_high(v[i], v[i + LANES / 2]);
        }
        UNROLL for (int i = 0; i < LANES; i++)
            v[i] = next[i];
    }
}

/* Adds the high half of `v` to its low half until one lane is left. */
INLINE real sum_lanes(vector v)
{
    typedef real subvector [[gnu::vector_size(16)]];
    subvector subvectors[PCA_VECTOR_BYTES / 16];
    memcpy(subvectors, &v, sizeof v);
    UNROLL for (int distance = PCA_VECTOR_BYTES / 32; distance > 0; distance /= 2) {
        UNROLL for (int i = 0; i < distance; i++)
            subvectors[i] += subvectors[i + distance];
    }
#if PCA_BITS == 64
    return subvectors[0][0] + subvectors[0][1];
#else
    return (subvectors[0][0] + subvectors[0][2]) + (subvectors[0][1] + subvectors[0][3]);
#endif
}

/* Loads lanes first .. end - 1 from `source`, and zeroes the others without accessing their memory. */
INLINE vector load_lane_range(const real *source, int64_t first, int64_t end)
{
#if PCA_VECTOR_BYTES == 64
    const unsigned word_mask = (1U << (end * sizeof(real) / 4)) - (1U << (first * sizeof(real) / 4));
    return (vector)_mm512_maskz_loadu_ps((__mmask16)word_mask, source);
#elif PCA_VECTOR_BYTES == 32
    return (vector)_mm256_maskload_ps((const float *)(const void *)source,
                                      (__m256i)(make_prefix_mask(end) & ~make_prefix_mask(first)));
#else
    vector v = {};
    for (int64_t lane = first; lane < end; lane++) v[lane] = source[lane];
    return v;
#endif
}

INLINE vector load_prefix(const real *source, int64_t count)
{
    return load_lane_range(source, 0, count);
}

INLINE vector load_partial(const real *source, int64_t length)
{
    return length == LANES ? load_vector(source) : load_prefix(source, length);
}

/* Loads GROUP_SIZE elements, and repeats them across the vector. */
INLINE vector load_group(const real *source)
{
#if PCA_VECTOR_BYTES == 64
    return (vector)_mm512_broadcast_f32x4(_mm_loadu_ps((const float *)(const void *)source));
#elif PCA_VECTOR_BYTES == 32
    return (vector)_mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i_u *)(const void *)source));
#else
    return load_vector(source);
#endif
}

/* Stores the first `length` lanes. */
INLINE void store_partial(real *destination, vector v, int64_t length)
{
    /* Under AVX-512 a mask costs less than a branch. */
    if (length == LANES && (PCA_VECTOR_BYTES < 64 || __builtin_constant_p(length))) {
        store_vector(destination, v);
        return;
    }
#if PCA_VECTOR_BYTES == 64
    _mm512_mask_storeu_ps(destination, (__mmask16)((1U << (length * sizeof(real) / 4)) - 1), (__m512)v);
#elif PCA_VECTOR_BYTES == 32
    /* AVX2's masked store is microcoded, and slow, on AMD's Zen 1 to 3. */
    const int64_t bytes = length * (int64_t)sizeof(real);
    char *address = (char *)destination;
    __m128i remainder = _mm256_castsi256_si128((__m256i)v);
    if (bytes & 16) {
        _mm_storeu_si128((__m128i_u *)(void *)address, remainder);
        remainder = _mm256_extracti128_si256((__m256i)v, 1);
    }
    if (bytes & 8) {
        _mm_storeu_si64(address + (bytes & 16), remainder);
        remainder = _mm_unpackhi_epi64(remainder, remainder);
    }
    if (bytes & 4) _mm_storeu_si32(address + (bytes & 24), remainder);
#else
    memcpy(destination, &v, (size_t)length * sizeof *destination);
#endif
}

/* Returns a * b + sum. For i16, a lane of `a` or `b` holds two integers, and both products go to a 32-bit sum. */
INLINE vector multiply_add(vector a, vector b, vector sum)
{
#if PCA_BITS != 16
    return a * b + sum;
#elif PCA_VECTOR_BYTES == 64
    /* With the intrinsic, GCC copies every accumulator to another register and back. */
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
    return sum;
#else
    const __m256i product = _mm256_madd_epi16((__m256i)a, (__m256i)b);
    __asm__("vpaddd %1, %0, %0" : "+x"(sum) : "x"(product));
    return sum;
#endif
}

/* Converts lanes half * F64_LANES onward to f64. For i16, the lanes of `v` hold 32-bit integer sums. */
INLINE f64_vector widen_to_f64(vector v, [[maybe_unused]] int half)
{
#if PCA_BITS == 64
    return v;
#elif PCA_VECTOR_BYTES == 64
    const __m256 half_vector = half ? _mm512_extractf32x8_ps(v, 1) : _mm512_castps512_ps256(v);
    return PCA_BITS == 16 ? _mm512_cvtepi32_pd((__m256i)half_vector) : _mm512_cvtps_pd(half_vector);
#elif PCA_VECTOR_BYTES == 32
    const __m128 half_vector = half ? _mm256_extractf128_ps(v, 1) : _mm256_castps256_ps128(v);
    return PCA_BITS == 16 ? _mm256_cvtepi32_pd((__m128i)half_vector) : _mm256_cvtps_pd(half_vector);
#else
    return half ? (f64_vector){v[2], v[3]} : (f64_vector){v[0], v[1]};
#endif
}

/* `address` is an integer because it may lie outside any array. */
INLINE void prefetch_address(uintptr_t address)
{
    __builtin_prefetch((const void *)address); // NOLINT(performance-no-int-to-ptr)
}

/* Returns the address of element (row, col). */
INLINE real *get_element(const pca_panels *panels, int64_t row, int64_t col)
{
    real *data = (real *)panels->data + row * panels->width;
    return col < panels->width ? data + col : data + col / TILE_COLS * panels->stride + col % TILE_COLS;
}
