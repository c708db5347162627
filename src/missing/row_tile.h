/* row_tile.h: a few standardized rows in a worker's scratch memory, with zeros for their missing elements. */
#pragma once

#include "kernels/kernels.h"
#include "source/view.h"

constexpr int64_t PCA_MAX_TILE_ROWS = 96;

/* Divides scratch memory into arrays that are aligned to a cache line. Without `memory`, it only counts them. */
typedef struct pca_scratch {
    char *memory;
    int64_t bytes;
} pca_scratch;

/* The elements have 8 bytes. Neither function initializes them. */
void *pca_reserve_array(pca_scratch *scratch, int64_t count);
pca_matrix pca_reserve_matrix(pca_scratch *scratch, int64_t rows, int64_t cols);

typedef struct pca_row_tile {
    pca_matrix values;       /* each row is multiplied by its sqrt_weight, and has the capacity for one more column */
    uint64_t *masks;         /* as in pca_mask_missing_fn, for each row */
    int64_t *indices;        /* see pca_list_columns() */
    int64_t *missing_counts; /* by row; 0 for a row of weight 0 */
    double *sqrt_weights;
} pca_row_tile;

/* The capacity of a tile of `cols` columns, for a pass over `row_count` rows. */
int64_t pca_select_tile_rows(int64_t row_count, int64_t cols);
pca_row_tile pca_reserve_tile(pca_scratch *scratch, int64_t rows, int64_t cols);

/* The rows first, first + step, ... of a view. */
typedef struct pca_row_range {
    int64_t first, step, count;
} pca_row_range;

/* `x` is in memory and unstandardized, and row-major if it is sparse. */
void pca_load_tile(const pca_view *x, pca_row_range rows, const pca_masking *masking, pca_row_tile *tile);

/* Writes the missing columns of row `row`, or its observed ones, to tile->indices in ascending order. Returns their
 * number. */
int64_t pca_list_columns(const pca_row_tile *tile, int64_t row, bool lists_observed);
