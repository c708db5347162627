/* incomplete_rows.c: masks and sums rows with missing elements, and moves the matrix rows that they select. */
#include "kernels/missing_lanes.h"

constexpr int MASK_BITS = 64;

/* Returns the lanes that are missing, among the `length` from column `col` on. */
INLINE mask mask_vector(double *values, int64_t col, int64_t length, const pca_masking *masking, double factor)
{
    const vector x = load_vector(values + col);
    const mask is_column = make_prefix_mask(length), is_missing = find_missing_lanes(x, masking->code) & is_column;
    const vector centered =
        (x - load_partial(masking->center_hi + col, length)) - load_partial(masking->center_lo + col, length);
    const vector scaled = centered * load_partial(masking->inverse_scale + col, length) * factor;
    store_vector(values + col, mask_lanes(scaled, is_column & ~is_missing));
    return is_missing;
}

int64_t KERNEL(mask_missing)(double *values, int64_t length, const pca_masking *masking, double factor, uint64_t *bits)
{
    typedef uint64_t bit_vector [[gnu::vector_size(PCA_VECTOR_BYTES)]];
    const pca_masking local_masking = *masking;
    int64_t missing_count = 0;
    for (int64_t start = 0; start < length; start += MASK_BITS) {
        const int64_t end = pca_min(start + MASK_BITS, length);
        bit_vector lane_bits = ((bit_vector){} + 1) << (bit_vector)get_lane_indices(), missing_bits = {};
        int64_t col = start;
        for (; col + LANES <= end; col += LANES, lane_bits <<= LANES)
            missing_bits |= lane_bits & (bit_vector)mask_vector(values, col, LANES, &local_masking, factor);
        if (col < end)
            missing_bits |= lane_bits & (bit_vector)mask_vector(values, col, end - col, &local_masking, factor);
        uint64_t word = 0;
        UNROLL for (int lane = 0; lane < LANES; lane++)
            word |= missing_bits[lane];
        bits[start / MASK_BITS] = word;
        missing_count += __builtin_popcountll(word);
    }
    return missing_count;
}

/* Adds `vector_count` vectors of columns, from `col` on. Each lane of `negated_counts` counts down from 0. */
INLINE void sum_strip(const pca_weighted_rows *x, double code, const pca_observed_sums *result, int64_t col,
                      int vector_count, mask *negated_counts)
{
    vector shifts[2], sums[2] = {}, weights[2];
    mask is_column[2], has_shift[2];
    UNROLL for (int64_t v = 0; v < vector_count; v++) {
        shifts[v] = load_vector(result->shifts + col + v * LANES);
        has_shift[v] = load_vector(result->weights + col + v * LANES) > 0;
        is_column[v] = make_prefix_mask(x->cols - col - v * LANES);
        weights[v] = (vector){};
    }
    for (int64_t i = 0; i < x->rows; i++) {
        const double weight = x->weights[i];
        if (weight == 0) continue;
        UNROLL for (int64_t v = 0; v < vector_count; v++) {
            const vector values = load_vector(x->values + i * x->stride + col + v * LANES);
            const mask is_missing = find_missing_lanes(values, code);
            shifts[v] = select_lanes(has_shift[v], shifts[v], values);
            has_shift[v] |= ~is_missing;
            sums[v] += mask_lanes(values - shifts[v], ~is_missing) * weight;
            weights[v] += mask_lanes(splat_value(weight), ~is_missing);
            negated_counts[i] += is_missing & is_column[v];
        }
    }
    UNROLL for (int64_t v = 0; v < vector_count; v++) {
        const int64_t j = col + v * LANES;
        store_vector(result->shifts + j, shifts[v]);
        store_vector(result->sums + j, load_vector(result->sums + j) + sums[v]);
        store_vector(result->weights + j, load_vector(result->weights + j) + weights[v]);
    }
}

void KERNEL(sum_observed)(const pca_weighted_rows *x, double code, const pca_observed_sums *sums,
                          double *missing_counts)
{
    const pca_weighted_rows rows = *x;
    mask negated_counts[PCA_MAX_OBSERVED_ROWS] = {};
    int64_t col = 0;
    for (; col + LANES < rows.cols; col += 2 * LANES) sum_strip(&rows, code, sums, col, 2, negated_counts);
    if (col < rows.cols) sum_strip(&rows, code, sums, col, 1, negated_counts);
    for (int64_t i = 0; i < rows.rows; i++) {
        int64_t count = 0;
        UNROLL for (int lane = 0; lane < LANES; lane++)
            count -= negated_counts[i][lane];
        missing_counts[i] += (double)count;
    }
}

void KERNEL(gather_rows)(const pca_row_selection *selection, const double *matrix, double *packed)
{
    const pca_row_selection rows = *selection;
    for (int64_t i = 0; i < rows.count; i++) {
        const double *source = matrix + rows.indices[i] * rows.stride;
        for (int64_t j = 0; j < rows.cols; j += LANES)
            store_vector(packed + i * rows.stride + j, load_vector(source + j));
    }
}

void KERNEL(scatter_rows)(const pca_row_selection *selection, double factor, const double *packed, double *matrix)
{
    const pca_row_selection rows = *selection;
    for (int64_t i = 0; i < rows.count; i++) {
        double *destination = matrix + rows.indices[i] * rows.stride;
        for (int64_t j = 0; j < rows.cols; j += LANES)
            store_vector(destination + j,
                         load_vector(destination + j) + factor * load_vector(packed + i * rows.stride + j));
    }
}
