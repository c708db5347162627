/* test_source.c: stores each block as a typed_matrix of its own. */
#include "test_source.h"

#include "random.h"

#include <stdlib.h>

static int read_block(int64_t start, pca_input *block, void *user)
{
    test_source *source = user;
    if (start == 0) {
        source->pass_count++;
        source->next_block = source->next_start = 0;
    }
    source->is_out_of_order |= start != source->next_start || source->next_block == source->block_count;
    if (source->is_out_of_order) return -1;
    const typed_matrix *stored = &source->blocks[source->next_block++];
    memcpy(source->values, stored->values, stored->byte_count);
    *block = stored->view;
    block->values = source->values + ((const unsigned char *)stored->view.values - stored->values);
    source->next_start += source->source.block_axis == PCA_ROW_BLOCKS ? block->rows : block->cols;
    return ++source->read_count == source->fault_read ? source->fault(block) : 0;
}

static typed_matrix make_block(const test_matrix *x, int32_t type, layout block_layout, int32_t axis, int64_t start,
                               int64_t size)
{
    const bool is_rows = axis == PCA_ROW_BLOCKS;
    test_matrix elements = make_zero_matrix(is_rows ? size : x->rows, is_rows ? x->cols : size);
    for (int64_t i = 0; i < elements.rows; i++)
        memcpy(get_row(&elements, i), is_rows ? get_row(x, start + i) : get_row(x, i) + start,
               (size_t)elements.cols * sizeof(double));
    const typed_matrix block = make_typed_matrix(&elements, type, block_layout);
    free_matrix(&elements);
    return block;
}

test_source *create_test_source(const test_matrix *x, int32_t type, layout block_layout, block_spec spec)
{
    const int64_t extent = spec.axis == PCA_ROW_BLOCKS ? x->rows : x->cols;
    test_source *source = allocate(1, sizeof *source);
    source->source = (pca_source){.rows = x->rows,
                                  .cols = x->cols,
                                  .block_axis = spec.axis,
                                  .read_block = read_block,
                                  .user = source,
                                  .weights = x->weights};
    source->blocks = allocate(extent / spec.min_size + 1, sizeof *source->blocks);
    rng prng = {(uint64_t)(extent + spec.max_size)};
    size_t max_bytes = 0;
    for (int64_t start = 0, size; start < extent; start += size) {
        size = min_int(random_between(&prng, spec.min_size, spec.max_size), extent - start);
        const typed_matrix block = make_block(x, type, block_layout, spec.axis, start, size);
        source->blocks[source->block_count++] = block;
        if (block.byte_count > max_bytes) max_bytes = block.byte_count;
    }
    source->values = allocate(1, max_bytes);
    return source;
}

void free_test_source(test_source *source)
{
    assert_that(!source->is_out_of_order);
    for (int64_t i = 0; i < source->block_count; i++) free_typed_matrix(&source->blocks[i]);
    free(source->blocks);
    free(source->values);
    free(source);
}

static pca_status run_source_fit(const fit_options *options, test_source *source, pca_model **model)
{
    source->pass_count = source->read_count = 0;
    pca_options *api_options = make_options(options);
    const pca_status status = pca_fit_source(api_options, &source->source, model, &last_error);
    pca_options_free(api_options);
    return status;
}

pca_model *fit_source(const fit_options *options, test_source *source)
{
    pca_model *model = NULL;
    assert_ok(run_source_fit(options, source, &model));
    return model;
}

pca_status try_source_fit(const fit_options *options, test_source *source)
{
    pca_model *model = STALE_HANDLE;
    const pca_status status = run_source_fit(options, source, &model);
    return discard_model(status, model);
}

test_matrix transform_source(const pca_model *model, test_source *source, int32_t type, layout output_layout)
{
    source->pass_count = source->read_count = 0;
    typed_matrix scores = make_typed_output(source->source.rows, pca_model_n_components(model), type, output_layout);
    const pca_output output = get_typed_output(&scores);
    assert_ok(pca_transform_source(model, &source->source, &output, &last_error));
    return collect_output(&scores);
}
