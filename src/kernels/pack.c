/* pack.c: copies dense input into panels, applying its element type, strides, standardization and weights. */
#include "base/tuning.h"
#include "kernels/convert_array.h"

/* A thread that uses under 16 KiB of stack starts and exits faster, because glibc keeps that much for reuse. */
constexpr int BUFFER_LENGTH = 8 * PCA_KIB / sizeof(real);
constexpr int MAX_BLOCK_LINES = 32;

/* The element types that are loaded as vectors. All others go through the `convert` kernel first. */
#if PCA_BITS == 64
#define F64_CASE(STATEMENT) PCA_CASE(double, STATEMENT)
#else
#define F64_CASE(STATEMENT)
#endif
#ifdef __F16C__
#define HALF_CASES(STATEMENT) PCA_CASE(pca_f16, STATEMENT) PCA_CASE(pca_bf16, STATEMENT)
#define HALF_LOADS , pca_f16 : load_f16, pca_bf16 : load_bf16
#else
#define HALF_CASES(STATEMENT)
#define HALF_LOADS
#endif
#define DIRECT_CASES(STATEMENT)                                                                                        \
    F64_CASE(STATEMENT)                                                                                                \
    PCA_CASE(float, STATEMENT) PCA_CASE(uint8_t, STATEMENT) PCA_CASE(int8_t, STATEMENT) HALF_CASES(STATEMENT)
#define FOR_DIRECT_TYPE(type, STATEMENT) PCA_SWITCH_TYPE(type, DIRECT_CASES(STATEMENT))

/* Elements start .. start + length - 1 of `count` lines, from `line`. */
typedef struct line_block {
    int64_t line, start, count, length;
} line_block;

/* The compile-time constants of each inlined copy of the loops. */
typedef struct pack_variant {
    int32_t type;
    bool are_features, is_weighted;
} pack_variant;

INLINE vector load_f32(const float *source, int64_t length)
{
#if PCA_BITS == 32
    return load_partial(source, length);
#elif PCA_VECTOR_BYTES == 64
    return _mm512_cvtps_pd(length == LANES ? _mm256_loadu_ps(source)
                                           : _mm256_maskz_loadu_ps((__mmask8)((1U << length) - 1), source));
#elif PCA_VECTOR_BYTES == 32
    const __m128i lanes = _mm_cmpgt_epi32(_mm_set1_epi32((int)length), _mm_setr_epi32(0, 1, 2, 3));
    return _mm256_cvtps_pd(length == LANES ? _mm_loadu_ps(source) : _mm_maskload_ps(source, lanes));
#else
    return (vector){source[0], length > 1 ? source[1] : 0};
#endif
}

/* Always loads LANES elements. */
#if PCA_VECTOR_BYTES == 64 && PCA_BITS == 64
#define LOAD_BYTES(element, suffix) return _mm512_cvtepi32_pd(_mm256_cvt##suffix##_epi32(_mm_loadl_epi64(source)))
#elif PCA_VECTOR_BYTES == 64
#define LOAD_BYTES(element, suffix) return _mm512_cvtepi32_ps(_mm512_cvt##suffix##_epi32(_mm_loadu_si128(source)))
#elif PCA_VECTOR_BYTES == 32 && PCA_BITS == 64
#define LOAD_BYTES(element, suffix) return _mm256_cvtepi32_pd(_mm_cvt##suffix##_epi32(_mm_loadu_si32(source)))
#elif PCA_VECTOR_BYTES == 32
#define LOAD_BYTES(element, suffix) return _mm256_cvtepi32_ps(_mm256_cvt##suffix##_epi32(_mm_loadl_epi64(source)))
#else
#define LOAD_BYTES(element, suffix)                                                                                    \
    vector v;                                                                                                          \
    for (int lane = 0; lane < LANES; lane++) v[lane] = ((const element *)source)[lane];                                \
    return v
#endif

INLINE vector load_u8(const void *source, int64_t)
{
    LOAD_BYTES(uint8_t, epu8);
}

INLINE vector load_i8(const void *source, int64_t)
{
    LOAD_BYTES(int8_t, epi8);
}

/* Loads `length` elements of `type`, converted to `real`, and zeroes the other lanes. */
INLINE vector load_elements(const void *source, int32_t type, int64_t length)
{
#define LOAD(element)                                                                                                  \
    return _Generic((element){}, double: load_partial, float: load_f32, uint8_t: load_u8, int8_t: load_i8 HALF_LOADS)( \
        source, length)
    FOR_DIRECT_TYPE(type, LOAD); // NOLINT(bugprone-branch-clone): the cases differ in their _Generic selection
}

INLINE vector load_sqrt_weights(const double *sqrt_weights, int64_t length)
{
#if PCA_BITS == 64
    return load_partial(sqrt_weights, length);
#else
    real rounded[LANES] = {};
    for (int64_t i = 0; i < length; i++) rounded[i] = (real)sqrt_weights[i];
    return load_vector(rounded);
#endif
}

/* Packs `strip`, at most LANES elements of each of its lines, as rows of `destination` that are `width` apart. */
INLINE void pack_strip(const pca_lines *lines, pack_variant variant, line_block strip, int64_t prefetch_distance,
                       real *destination, int64_t width)
{
    const real *center_hi = lines->center_hi, *center_lo = lines->center_lo, *inverse_scale = lines->inverse_scale;
    vector hi = {}, lo = {}, factor = splat_value(1), sqrt_weights = {};
    if (!variant.are_features && center_hi) {
        hi = load_partial(center_hi + strip.start, strip.length);
        lo = load_partial(center_lo + strip.start, strip.length);
        factor = load_partial(inverse_scale + strip.start, strip.length);
    }
    if (variant.are_features && variant.is_weighted)
        sqrt_weights = load_sqrt_weights(lines->sqrt_weights + strip.start, strip.length);

    const int64_t element_size = pca_get_element_size(variant.type), stride_bytes = lines->stride * element_size;
    const char *first_element = (const char *)lines->values + strip.line * stride_bytes + strip.start * element_size;
    for (int64_t i = 0; i < strip.count; i++) {
        const int64_t line = strip.line + i;
        if (variant.are_features && center_hi) {
            hi = splat_value(center_hi[line]);
            lo = splat_value(center_lo[line]);
            factor = splat_value(inverse_scale[line]);
        }
        if (!variant.are_features && variant.is_weighted) sqrt_weights = splat_value((real)lines->sqrt_weights[line]);
        const void *source = first_element + i * stride_bytes;
        vector v = ((load_elements(source, variant.type, strip.length) - hi) - lo) * factor;
        if (variant.is_weighted) v = mask_lanes(v * sqrt_weights, sqrt_weights != 0);
        if (variant.are_features && strip.length < LANES) v = mask_lanes(v, make_prefix_mask(strip.length));
        store_vector(destination + i * width, v);
        prefetch_address((uintptr_t)source + (uintptr_t)prefetch_distance);
    }
}

/* Stores the `count` packed vectors in `values` as columns of `panels`, from element (row, col). */
[[gnu::noinline]] static void transpose_strip(real *values, int64_t count, int64_t length, const pca_panels *panels,
                                              int64_t row, int64_t col)
{
    const int64_t width = panels->width;
    for (int64_t line = count; line % LANES != 0; line++) store_vector(values + line * LANES, (vector){});
    for (int64_t line = 0; line < count; line += LANES) {
        vector v[LANES];
        UNROLL for (int i = 0; i < LANES; i++)
            v[i] = load_vector(values + (line + i) * LANES);
        transpose_vectors(v);
        real *destination = get_element(panels, row, col + line);
        UNROLL for (int i = 0; i < LANES; i++)
            if (i < length) store_vector(destination + i * width, v[i]);
    }
}

typedef struct pack_destination {
    pca_panels panels;
    int64_t row, col;
    bool as_columns;
    real *strip_buffer; /* holds a strip before it is transposed */
} pack_destination;

/* Finishes a block of lines before starting the next, so that memory is read in few streams. */
INLINE void pack_blocks(const pca_lines lines, pack_variant variant, const pack_destination *destination)
{
    const pca_panels panels = destination->panels;
    const int64_t element_size = pca_get_element_size(variant.type), line_bytes = lines.length * element_size;
    const int64_t block_lines = line_bytes <= 4 * PCA_CACHE_LINE ? MAX_BLOCK_LINES
                                : destination->as_columns        ? LANES
                                                                 : 8;
    /* If there are few features, the next call packs the following samples of the same features. */
    const int64_t prefetch_distance = variant.are_features && lines.count <= MAX_BLOCK_LINES
                                          ? line_bytes
                                          : pca_ceil_div(PCA_PACK_PREFETCH_BYTES, block_lines * line_bytes) *
                                                block_lines * lines.stride * element_size;
    for (int64_t line = 0; line < lines.count; line += block_lines)
        for (int64_t start = 0; start < lines.length; start += LANES) {
            const int64_t count = pca_min(block_lines, lines.count - line),
                          length = pca_min(LANES, lines.length - start);
            real *values = destination->as_columns
                               ? destination->strip_buffer
                               : get_element(&panels, destination->row + line, destination->col + start);
            const int64_t width = destination->as_columns ? LANES : panels.width;
            if (length == LANES)
                pack_strip(&lines, variant, (line_block){line, start, count, LANES}, prefetch_distance, values, width);
            else
                pack_strip(&lines, variant, (line_block){line, start, count, length}, prefetch_distance, values, width);
            if (destination->as_columns)
                transpose_strip(values, count, length, &destination->panels, destination->row + start,
                                destination->col + line);
        }
}

INLINE void dispatch_variant(const pca_lines *lines, int32_t type, const pack_destination *destination)
{
    if (lines->are_features && lines->sqrt_weights)
        pack_blocks(*lines, (pack_variant){type, true, true}, destination);
    else if (lines->are_features)
        pack_blocks(*lines, (pack_variant){type, true, false}, destination);
    else if (lines->sqrt_weights)
        pack_blocks(*lines, (pack_variant){type, false, true}, destination);
    else
        pack_blocks(*lines, (pack_variant){type, false, false}, destination);
}

static bool is_direct_type(int32_t type)
{
#define ACCEPT(element) return true
    switch (type) {
        DIRECT_CASES(ACCEPT) // NOLINT(bugprone-branch-clone)
    default: return false;
    }
}

/* Returns how many leading elements of each line to pack without conversion: below 32 bits, whole vectors only. */
static int64_t get_direct_length(const pca_lines *lines)
{
    if (lines->step != 1 || !is_direct_type(lines->type)) return 0;
    if (pca_get_element_size(lines->type) >= (int64_t)sizeof(float)) return lines->length;
    return lines->length >= 4 * LANES ? lines->length / LANES * LANES : 0;
}

/* Requires lines->length == get_direct_length(lines). */
static void pack_directly(const pca_lines *lines, bool as_columns, const pca_panels *panels, int64_t row, int64_t col)
{
    alignas(PCA_CACHE_LINE) real strip_buffer[MAX_BLOCK_LINES * LANES];
    const pack_destination destination = {*panels, row, col, as_columns, strip_buffer};
#define PACK(element) dispatch_variant(lines, PCA_TYPE_OF(element), &destination)
    FOR_DIRECT_TYPE(lines->type, PACK) // NOLINT(bugprone-branch-clone): as in load_elements()
}

/* Converts `block` of `lines` to the packed type in `buffer`, and returns it with its standardization and weights. */
static pca_lines convert_block(const pca_lines *lines, line_block block, real *buffer)
{
    const int64_t element_size = pca_get_element_size(lines->type);
    const char *first_element =
        (const char *)lines->values + (block.line * lines->stride + block.start * lines->step) * element_size;
    pca_lines converted = {first_element,
                           lines->type,
                           block.count,
                           block.length,
                           lines->stride,
                           lines->step,
                           .are_features = lines->are_features};
    KERNEL(convert)(&converted, buffer);
    const int64_t feature = lines->are_features ? block.line : block.start,
                  sample = lines->are_features ? block.start : block.line;
    if (lines->center_hi) {
        converted.center_hi = (const real *)lines->center_hi + feature;
        converted.center_lo = (const real *)lines->center_lo + feature;
        converted.inverse_scale = (const real *)lines->inverse_scale + feature;
    }
    if (lines->sqrt_weights) converted.sqrt_weights = lines->sqrt_weights + sample;
    return converted;
}

void KERNEL(pack)(const pca_lines *lines, bool as_columns, const pca_panels *panels, int64_t row, int64_t col)
{
    pca_lines direct = *lines;
    direct.length = get_direct_length(lines);
    if (direct.length > 0) pack_directly(&direct, as_columns, panels, row, col);
    if (direct.length == lines->length) return;

    alignas(PCA_CACHE_LINE) real buffer[BUFFER_LENGTH];
    const int64_t length = pca_min(lines->length - direct.length, BUFFER_LENGTH / LANES),
                  count = BUFFER_LENGTH / length / LANES * LANES;
    for (int64_t line = 0; line < lines->count; line += count)
        for (int64_t start = direct.length; start < lines->length; start += length) {
            const line_block block = {line, start, pca_min(count, lines->count - line),
                                      pca_min(length, lines->length - start)};
            const pca_lines converted = convert_block(lines, block, buffer);
            pack_directly(&converted, as_columns, panels, row + (as_columns ? start : line),
                          col + (as_columns ? line : start));
        }
}
