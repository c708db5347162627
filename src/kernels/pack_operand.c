/* pack_operand.c: prepares the packed V of a product XV for the GEMM microkernel. */
#include "kernels/simd.h"

void KERNEL(compute_bias)(const pca_panels *v, const double *center, const double *inverse_scale)
{
    for (int64_t col = 0; col < v->cols; col += LANES) {
        real *column = get_element(v, 0, col);
        f64_vector sums[F64_VECTORS] = {};
        for (int64_t row = 0; row < v->rows; row++) {
            const vector scaled = load_vector(column + row * v->width) * (real)inverse_scale[row];
            store_vector(column + row * v->width, scaled);
            UNROLL for (int half = 0; half < F64_VECTORS; half++)
                sums[half] -= center[row] * widen_to_f64(scaled, half);
        }
        for (int lane = 0; lane < LANES; lane++)
            column[lane - v->width] = (real)sums[lane / F64_LANES][lane % F64_LANES];
    }
}

void KERNEL(interleave_k)(const pca_panels *source, const pca_panels *destination)
{
    for (int64_t j = 0; j < pca_round_up(destination->cols, LANES) / GROUP_SIZE; j++) {
        const bool is_padding = j >= source->cols;
        const real *input = get_element(source, 0, is_padding ? 0 : j);
        real *output = get_element(destination, 0, j * GROUP_SIZE);
        for (int i = 0; i < GROUP_SIZE; i++)
            output[i - destination->width] = is_padding || i > 0 ? 0 : input[-source->width];
        for (int64_t first = 0; first < source->rows; first += GROUP_SIZE, output += destination->width)
            for (int64_t i = 0, row = pca_min(first, source->rows - GROUP_SIZE); i < GROUP_SIZE; i++, row++)
                output[i] = is_padding || row < first ? 0 : input[row * source->width];
    }
}
