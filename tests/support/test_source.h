/* test_source.h: a pca_source over a test_matrix, which counts its passes and can inject a fault. */
#pragma once

#include "api_wrappers.h"

#define FOR_EACH_AXIS(axis) for (int32_t axis = PCA_ROW_BLOCKS; (axis) <= PCA_COLUMN_BLOCKS; (axis)++)

/* Blocks have random sizes from `min_size` to `max_size`, except that the last may be smaller. */
typedef struct block_spec {
    int32_t axis;
    int64_t min_size, max_size;
} block_spec;

/* Changes a block before it is delivered, and returns the callback's result. */
typedef int block_fault_fn(pca_input *block);

/* The callback allocates nothing and asserts nothing. It overwrites the previous block's values. */
typedef struct test_source {
    pca_source source;
    typed_matrix *blocks;
    unsigned char *values;
    int64_t block_count, next_block, next_start;
    int64_t pass_count, read_count;
    bool is_out_of_order; /* some `start` was neither 0 nor the end of the previous block */
    block_fault_fn *fault;
    int64_t fault_read; /* the call that `fault` applies to, from 1 */
} test_source;

/* The result borrows the weights of `x`. */
test_source *create_test_source(const test_matrix *x, int32_t type, layout block_layout, block_spec spec);
/* Asserts that every pass ran in order. */
void free_test_source(test_source *source);

/* These reset the source's counts, and then make one call. */
pca_model *fit_source(const fit_options *options, test_source *source);
pca_status try_source_fit(const fit_options *options, test_source *source);
test_matrix transform_source(const pca_model *model, test_source *source, int32_t type, layout output_layout);
