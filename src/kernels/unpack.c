/* unpack.c: writes a block of f64 results to an output of any type and any strides. */
#include "kernels/store_half.h"

INLINE vector apply_affine(vector v, const pca_output_affine *affine, int64_t col, int64_t count)
{
    if (affine->scale) v *= load_prefix(affine->scale + col, count);
    if (affine->center_hi)
        v = (v + load_prefix(affine->center_lo + col, count)) + load_prefix(affine->center_hi + col, count);
    return v;
}

INLINE vector store_f64(double *destination, int64_t step, vector v, int64_t count)
{
    if (step != 1)
        for (int64_t lane = 0; lane < count; lane++) destination[lane * step] = v[lane];
    else
        store_partial(destination, v, count);
    return v * 0;
}

INLINE vector store_f32(float *destination, int64_t step, vector v, int64_t count)
{
    const f32_half_vector rounded = __builtin_convertvector(v, f32_half_vector);
    if (step == 1 && count == LANES)
        memcpy(destination, &rounded, sizeof rounded);
    else if (step == 1)
#if PCA_VECTOR_BYTES == 64
        _mm256_mask_storeu_ps(destination, (__mmask8)((1U << count) - 1), rounded);
#else
        for (int64_t lane = 0; lane < count; lane++) destination[lane] = rounded[lane];
#endif
    else
        for (int64_t lane = 0; lane < count; lane++) destination[lane * step] = rounded[lane];
    /* This product overflows whenever the conversion to f32 does, and not for FLT_MAX. */
    return v * 0x1.0000009p896 * 0;
}

INLINE vector store_f16(pca_f16 *destination, int64_t step, vector v, int64_t count)
{
    return (vector)store_half(destination, PCA_F16, step, v, count);
}

INLINE vector store_bf16(pca_bf16 *destination, int64_t step, vector v, int64_t count)
{
    return (vector)store_half(destination, PCA_BF16, step, v, count);
}

/* Stores `count` lanes along a row of `output`. Returns NaN in lanes whose stored value is not finite, else 0. */
INLINE vector store_results(vector v, const pca_output *output, int64_t row, int64_t col, int64_t count)
{
    const int64_t offset = row * output->row_stride + col * output->col_stride, step = output->col_stride;
#define STORE(element)                                                                                                 \
    return _Generic((element){}, double: store_f64, float: store_f32, pca_f16: store_f16, pca_bf16: store_bf16)(       \
        (element *)output->values + offset, step, v, count)
    PCA_FOR_OUTPUT_TYPE(output->type, STORE);
}

/* Transposes tiles in registers, so that a column-major `output` is also written in vectors. */
INLINE mask unpack_columns(const double *values, int64_t stride, const pca_output_affine *affine,
                           const pca_output *output)
{
    const pca_output transposed =
        pca_output_strided(output->values, output->type, output->cols, output->rows, output->col_stride, 1);
    mask nonfinite = {};
    for (int64_t col = 0; col < output->cols; col += LANES)
        for (int64_t row = 0; row < output->rows; row += LANES) {
            const int64_t cols = pca_min(LANES, output->cols - col), rows = pca_min(LANES, output->rows - row);
            vector v[LANES];
            UNROLL for (int64_t i = 0; i < LANES; i++)
                v[i] = apply_affine(load_vector(values + (row + (i < rows ? i : 0)) * stride + col), affine, col, cols);
            transpose_vectors(v);
            UNROLL for (int64_t j = 0; j < LANES; j++)
                if (j < cols) nonfinite |= (mask)store_results(v[j], &transposed, col + j, row, rows);
        }
    return nonfinite;
}

INLINE mask unpack_one_column(const double *values, int64_t stride, const pca_output_affine *affine,
                              const pca_output *output)
{
    const pca_output transposed =
        pca_output_strided(output->values, output->type, 1, output->rows, 0, output->row_stride);
    mask nonfinite = {};
    for (int64_t row = 0; row < output->rows; row += LANES) {
        vector v;
        UNROLL for (int i = 0; i < LANES; i++)
            v[i] = values[pca_min(row + i, output->rows - 1) * stride];
        if (affine->scale) v *= *affine->scale;
        if (affine->center_hi) v = (v + *affine->center_lo) + *affine->center_hi;
        nonfinite |= (mask)store_results(v, &transposed, 0, row, pca_min(LANES, output->rows - row));
    }
    return nonfinite;
}

INLINE mask unpack_rows(const double *values, int64_t stride, const pca_output_affine *affine, const pca_output *output)
{
    /* Finishes a block of rows before starting the next, so that either layout is written in long contiguous runs. */
    const int64_t block_rows = output->col_stride == 1 ? 4 : output->rows;
    mask nonfinite = {};
    for (int64_t first = 0; first < output->rows; first += block_rows)
        for (int64_t col = 0; col < output->cols; col += LANES) {
            const int64_t count = pca_min(LANES, output->cols - col), end = pca_min(first + block_rows, output->rows);
            for (int64_t row = first; row < end; row++) {
                const vector v = apply_affine(load_vector(values + row * stride + col), affine, col, count);
                nonfinite |= (mask)store_results(v, output, row, col, count) & make_prefix_mask(count);
            }
        }
    return nonfinite;
}

/* `type` is output.type as a compile-time constant, so that the loops do not branch on it. */
INLINE bool unpack_as_type(const double *values, int64_t stride, pca_output_affine affine, pca_output output,
                           int32_t type)
{
    output.type = type;
    const mask nonfinite = output.cols == 1 ? unpack_one_column(values, stride, &affine, &output)
                           : output.row_stride == 1 && output.rows > 1
                               ? unpack_columns(values, stride, &affine, &output)
                               : unpack_rows(values, stride, &affine, &output);
    return sum_lanes(abs_lanes((vector)nonfinite)) == 0;
}

bool KERNEL(unpack)(const double *values, int64_t stride, const pca_output_affine *affine, const pca_output *output)
{
#define UNPACK(element) return unpack_as_type(values, stride, *affine, *output, PCA_TYPE_OF(element))
    PCA_FOR_OUTPUT_TYPE(output->type, UNPACK); // NOLINT(bugprone-branch-clone): PCA_TYPE_OF() differs
}
