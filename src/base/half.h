/* half.h: the 16-bit floating-point element types, and their exact conversion to f32.
 *
 * They are structs, not _Float16 and __bf16: compilers turn a cast of those into a library call for each element. */
#pragma once

#include <stdint.h>
#include <string.h>

#ifdef __F16C__
#include <immintrin.h>
#endif

typedef struct pca_f16 {
    uint16_t bits;
} pca_f16;

typedef struct pca_bf16 {
    uint16_t bits;
} pca_bf16;

/* Each has a sign bit, then the exponent, then this many bits of fraction. */
constexpr int PCA_F16_FRACTION_BITS = 10;
constexpr int PCA_BF16_FRACTION_BITS = 7;

static inline float pca_cast_bits_to_f32(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float pca_widen_bf16(pca_bf16 value)
{
    return pca_cast_bits_to_f32((uint32_t)value.bits << 16);
}

static inline float pca_widen_f16(pca_f16 value)
{
#ifdef __F16C__
    return _cvtsh_ss(value.bits);
#elifdef __aarch64__
    _Float16 native;
    memcpy(&native, &value, sizeof native);
    return native;
#else
    /* Branch-free, so that loops vectorize. No operand is a subnormal f32, which would be slow or flushed to zero: a
     * subnormal `value` gets the exponent of 2^-14, and that implicit leading bit is then subtracted. */
    constexpr uint32_t EXPONENT_ONE = 1U << 23;
    constexpr uint32_t REBIAS = (127 - 15) * EXPONENT_ONE;
    const uint32_t sign = (value.bits & 0x8000U) << 16, magnitude = (value.bits & 0x7fffU) << 13;
    const uint32_t subnormal_mask = -(uint32_t)(magnitude < EXPONENT_ONE);
    const uint32_t nonfinite_mask = -(uint32_t)(magnitude >= 31 * EXPONENT_ONE);
    const uint32_t rebiased = magnitude + REBIAS + (nonfinite_mask & REBIAS) + (subnormal_mask & EXPONENT_ONE);
    const uint32_t implicit_bit = subnormal_mask & (REBIAS + EXPONENT_ONE);
    return pca_cast_bits_to_f32(sign | rebiased) - pca_cast_bits_to_f32(sign | implicit_bit);
#endif
}
