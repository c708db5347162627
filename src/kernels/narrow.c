/* narrow.c: writes a block of f32 results to an f16 or bf16 output. */
#include "kernels/store_half.h"

/* `type` is output.type as a compile-time constant. */
INLINE bool narrow_rows(const float *values, pca_output output, int32_t type)
{
    mask nonfinite = {};
    for (int64_t row = 0; row < output.rows; row++, values += output.cols) {
        uint16_t *destination = (uint16_t *)output.values + row * output.row_stride;
        const int64_t step = output.col_stride;
        int64_t col = 0;
        for (; col + LANES <= output.cols; col += LANES)
            nonfinite |= store_half(destination + col * step, type, step, load_vector(values + col), LANES);
        const int64_t count = output.cols - col;
        if (count > 0)
            nonfinite |= store_half(destination + col * step, type, step, load_prefix(values + col, count), count);
    }
    return sum_lanes((vector)nonfinite) == 0;
}

bool KERNEL(narrow)(const float *values, bool is_column_major, const pca_output *output)
{
    pca_output rows = *output;
    if (is_column_major)
        rows = pca_output_strided(rows.values, rows.type, rows.cols, rows.rows, rows.col_stride, rows.row_stride);
    if (rows.cols == 1) rows.col_stride = rows.row_stride;
    if (rows.row_stride == rows.cols * rows.col_stride) {
        rows.cols *= rows.rows;
        rows.rows = 1;
    }
    return rows.type == PCA_F16 ? narrow_rows(values, rows, PCA_F16) : narrow_rows(values, rows, PCA_BF16);
}
