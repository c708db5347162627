/* row_tile.c: packs and masks a tile of rows. */
#include "missing/row_tile.h"

#include "cpu/pack_view.h"

constexpr int64_t MASK_BITS = 64;

void *pca_reserve_array(pca_scratch *scratch, int64_t count)
{
    void *array = scratch->memory ? scratch->memory + scratch->bytes : nullptr;
    scratch->bytes += pca_round_up(count * (int64_t)sizeof(double), PCA_CACHE_LINE);
    return array;
}

pca_matrix pca_reserve_matrix(pca_scratch *scratch, int64_t rows, int64_t cols)
{
    const int64_t stride = pca_get_matrix_stride(cols);
    return (pca_matrix){pca_reserve_array(scratch, rows * stride), rows, cols, stride};
}

int64_t pca_select_tile_rows(int64_t row_count, int64_t cols)
{
    const int64_t cached_rows = PCA_TILE_BYTES / (cols * (int64_t)sizeof(double)) / PCA_PAD * PCA_PAD;
    return pca_min(pca_clamp(cached_rows, PCA_MIN_TILE_ROWS, PCA_MAX_TILE_ROWS), row_count);
}

pca_row_tile pca_reserve_tile(pca_scratch *scratch, int64_t rows, int64_t cols)
{
    pca_row_tile tile = {.values = pca_reserve_matrix(scratch, rows, cols + 1)};
    tile.values.cols = cols;
    tile.masks = pca_reserve_array(scratch, rows * pca_ceil_div(cols, MASK_BITS));
    tile.indices = pca_reserve_array(scratch, cols);
    tile.missing_counts = pca_reserve_array(scratch, rows);
    tile.sqrt_weights = pca_reserve_array(scratch, rows);
    return tile;
}

static uint64_t *get_mask(const pca_row_tile *tile, int64_t row)
{
    return tile->masks + row * pca_ceil_div(tile->values.cols, MASK_BITS);
}

void pca_load_tile(const pca_view *x, pca_row_range rows, const pca_masking *masking, pca_row_tile *tile)
{
    const pca_kernels *kernels = pca_get_kernels(PCA_COMPUTE_F64);
    const int64_t cols = tile->values.cols, rows_per_call = rows.step == 1 ? rows.count : 1;
    pca_view unweighted = *x;
    unweighted.input.weights = nullptr;
    tile->values.rows = rows.count;
    for (int64_t i = 0; i < rows.count; i += rows_per_call) {
        const pca_panels panels = {pca_get_row(&tile->values, i), rows_per_call, cols, .width = tile->values.stride};
        pca_pack_view(&unweighted, kernels, rows.first + i * rows.step, 0, &panels);
        if (x->input.weights)
            pca_compute_sqrt_weights(x, rows.first + i * rows.step, rows_per_call, tile->sqrt_weights + i);
    }
    for (int64_t i = 0; i < rows.count; i++) {
        double *row = pca_get_row(&tile->values, i);
        if (!x->input.weights) tile->sqrt_weights[i] = 1;
        const double factor = tile->sqrt_weights[i];
        tile->missing_counts[i] = factor > 0 ? kernels->mask_missing(row, cols, masking, factor, get_mask(tile, i)) : 0;
        if (factor == 0) memset(row, 0, (size_t)pca_pad_size(cols) * sizeof *row);
    }
}

int64_t pca_list_columns(const pca_row_tile *tile, int64_t row, bool lists_observed)
{
    const int64_t cols = tile->values.cols;
    const uint64_t *mask = get_mask(tile, row);
    int64_t *restrict indices = tile->indices, count = 0;
    for (int64_t start = 0; start < cols; start += MASK_BITS) {
        const uint64_t column_bits = ~(uint64_t)0 >> pca_max(start + MASK_BITS - cols, 0);
        for (uint64_t bits = mask[start / MASK_BITS] ^ (lists_observed ? column_bits : 0); bits; bits &= bits - 1)
            indices[count++] = start + __builtin_ctzll(bits);
    }
    return count;
}
