/* quantize.c: converts f32 panels to 16-bit fixed point. */
#include "kernels/simd.h"

#include <float.h>
#include <math.h>

typedef uint32_t i16_pair_vector [[gnu::vector_size(PCA_VECTOR_BYTES)]];

/* Columns are scaled to at most this norm. Every element then fits in 16 bits after rounding and, by Cauchy-Schwarz, no
 * dot product of two columns overflows 32 bits. */
constexpr float MAX_COLUMN_NORM = 32700;

/* Winograd's inner product adds two elements in 16 bits, so it also limits each to MAX_COLUMN_NORM / 2. */
static vector compute_column_scales(const float *x, int64_t rows, int64_t width, bool is_exact, bool uses_winograd)
{
    vector even = {}, odd = {}, max_abs = {};
    for (int64_t row = 0; row < rows; row += 2) {
        const vector a = load_vector(x + row * width),
                     b = row + 1 < rows ? load_vector(x + (row + 1) * width) : (vector){};
        even += a * a;
        odd += b * b;
        if (uses_winograd) max_abs = max_lanes(max_lanes(abs_lanes(a), abs_lanes(b)), max_abs);
    }
    const vector squares = uses_winograd ? max_lanes(4 * max_abs * max_abs, even + odd) : even + odd;

    float norms[LANES];
    store_vector(norms, squares + 0x1p-120F);
    for (int lane = 0; lane < LANES; lane++) norms[lane] = sqrtf(norms[lane]);
    /* A scale with few significant bits maps values with few, such as binary or count data, to integers exactly. */
    const int digits = is_exact ? 1 : 6;
    return mask_lanes(MAX_COLUMN_NORM / load_vector(norms), (mask){} - (1 << (FLT_MANT_DIG - digits)));
}

/* Adding 1.5 * 2^23 rounds x * scales to an integer, and leaves it in the low bits of the significand. */
INLINE i16_pair_vector round_to_bits(vector x, vector scales)
{
    return (i16_pair_vector)(x * scales + 0x1.8p23F);
}

static vector compute_winograd_corrections(const float *x, int64_t rows, int64_t width)
{
    vector sums = {};
    for (int64_t row = 0; row + 3 <= rows; row += 3)
        sums = multiply_add(load_vector(x + row * width), load_vector(x + (row + 1) * width), sums);
    return sums;
}

void KERNEL(quantize)(pca_panels *panels, bool is_exact)
{
    const int64_t rows = panels->rows, width = panels->width;
    for (int64_t col = 0; col < panels->cols; col += LANES) {
        float *x = get_element(panels, 0, col);
        const vector scales = compute_column_scales(x, rows, width, is_exact, panels->winograd_corrections);
        for (int64_t lane = 0; lane < LANES; lane++) panels->scales[col + lane] = 1.0 / scales[lane];
        for (int64_t row = 0; row < rows; row += 2) {
            const i16_pair_vector low = round_to_bits(load_vector(x + row * width), scales);
            const i16_pair_vector high =
                row + 1 < rows ? round_to_bits(load_vector(x + (row + 1) * width), scales) : (i16_pair_vector){};
            store_vector(x + row / 2 * width, (vector)((low & 0xffff) | high << 16));
        }
        if (panels->winograd_corrections)
            store_vector((float *)(void *)(panels->winograd_corrections + col),
                         compute_winograd_corrections(x, (rows + 1) / 2, width));
    }
    panels->rows = (rows + 1) / 2;
}
