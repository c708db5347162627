/* transform_blocks.c: transforms each row block alone, or sums the contributions of the column blocks in f64. */
#include "model/transform_blocks.h"

#include "engine/blockwise.h"
#include "kernels/kernels.h"
#include "model/transform.h"

typedef struct row_transform {
    const pca_model *model;
    const pca_output *scores;
} row_transform;

static bool transform_row_block(pca_context *context, const void *state, const pca_view *block, int64_t first_row)
{
    const row_transform *transform = state;
    const pca_output rows = pca_slice_output(transform->scores, first_row, 0, block->input.rows, transform->model->k);
    return pca_compute_scores(context, transform->model, *block, &rows);
}

[[nodiscard]] static bool transform_column_blocks(pca_context *context, const pca_model *model, pca_view x,
                                                  const pca_output *scores)
{
    const pca_matrix components = pca_get_components(model);
    pca_matrix v, sum;
    if (!pca_use_blockwise_engine(context) || !pca_allocate_matrix(context, model->d, model->k, &v)) return false;
    pca_transpose_matrix(&components, 1, &v);
    x.standardization = pca_get_model_standardization(model);
    if (!pca_sum_column_block_scores(context, &x, &v, &sum)) return false;
    const pca_output_affine affine = {.scale = model->is_whitened ? model->whitening : nullptr};
    return pca_get_kernels(PCA_COMPUTE_F64)->unpack(sum.data, sum.stride, &affine, scores) ||
           pca_report_overflow(context, &x, scores->type);
}

bool pca_compute_block_scores(pca_context *context, const pca_model *model, pca_view x, const pca_output *scores)
{
    if (!pca_reads_rows(&x)) return transform_column_blocks(context, model, x, scores);
    /* The model caches its packed components, so only a sparse block has an overhead for each column. */
    return pca_for_each_block(context, &x, (double)model->d, transform_row_block, &(row_transform){model, scores});
}
