/* apply_model.c: runs the ordinary transform or diagnostics on blocks of completed rows. */
#include "missing/apply_model.h"

#include "missing/detect.h"
#include "missing/filled_view.h"
#include "missing/impute.h"
#include "model/transform.h"
#include "model/transform_blocks.h"

/* One of the last two is set. */
typedef struct model_call {
    const pca_model *model;
    pca_view x;
    const pca_output *scores;
    const pca_diagnostic_outputs *diagnostics;
} model_call;

static bool apply_to_complete_rows(pca_context *context, const void *state)
{
    const model_call *call = state;
    if (!call->scores) return pca_compute_diagnostics(context, call->model, call->x, call->diagnostics);
    return (call->x.reader ? pca_compute_block_scores : pca_compute_scores)(context, call->model, call->x,
                                                                            call->scores);
}

/* The results of an empty row are set to exactly 0, since the mean is rounded when it is filled in. */
static bool score_block(pca_context *context, const void *state, const pca_completed_block *block)
{
    const model_call *call = state;
    const pca_output scores =
        pca_slice_output(call->scores, block->first_row, 0, block->rows.input.rows, call->model->k);
    if (!pca_compute_scores(context, call->model, block->rows, &scores)) return false;
    for (int64_t i = 0; i < scores.rows; i++)
        for (int64_t j = 0; block->is_empty[i] && j < scores.cols; j++)
            memset(pca_slice_output(&scores, i, j, 1, 1).values, 0, (size_t)pca_get_element_size(scores.type));
    return true;
}

static bool diagnose_block(pca_context *context, const void *state, const pca_completed_block *block)
{
    const model_call *call = state;
    pca_diagnostic_outputs outputs = *call->diagnostics;
    if (outputs.t2) outputs.t2 += block->first_row;
    if (outputs.q) outputs.q += block->first_row;
    if (outputs.log_density) outputs.log_density += block->first_row;
    if (!pca_compute_diagnostics(context, call->model, block->rows, &outputs)) return false;
    for (int64_t i = 0; i < block->rows.input.rows; i++) {
        if (outputs.log_density)
            outputs.log_density[i] = block->is_empty[i] ? 0 : outputs.log_density[i] + block->log_density_terms[i];
        if (outputs.t2 && block->is_empty[i]) outputs.t2[i] = 0;
        if (outputs.q && block->is_empty[i]) outputs.q[i] = 0;
    }
    return true;
}

[[nodiscard]] static bool score_incomplete_rows(pca_context *context, const model_call *call, double code)
{
    const pca_imputation_request request = {call->model, call->x, code, pca_get_imputation(call->model)};
    /* Column means need no whole rows, so a sparse matrix stays sparse, and column blocks take one pass. */
    if (request.imputation == PCA_IMPUTE_COLUMN_MEAN &&
        (pca_is_sparse(&call->x) || (call->x.reader && !pca_reads_rows(&call->x)))) {
        model_call filled = *call;
        return pca_fill_view(context, &call->x, code, call->model->mean_hi, &filled.x) &&
               apply_to_complete_rows(context, &filled);
    }
    const bool is_f32 = pca_has_f32_bounds(call->x.input.type) && pca_is_exact_in_f32(call->scores->type);
    return pca_for_each_completed_block(context, &request, is_f32 ? PCA_F32 : PCA_F64, score_block, call);
}

[[nodiscard]] static bool apply_policy(pca_context *context, model_call *call)
{
    const pca_model *model = call->model;
    if (model->missing_policy == PCA_MISSING_ERROR)
        return pca_reject_missing(context, &call->x, model->missing_code) && apply_to_complete_rows(context, call);
    const double code = pca_convert_missing_code(model->missing_code, call->x.input.type);
    bool is_done;
    if (!pca_try_as_complete(context, &call->x, code, apply_to_complete_rows, call, &is_done)) return false;
    if (is_done) return true;
    if (call->scores) return score_incomplete_rows(context, call, code);
    const pca_imputation imputation =
        call->diagnostics->log_density ? PCA_IMPUTE_FOR_DENSITY : pca_get_imputation(model);
    return pca_for_each_completed_block(context, &(pca_imputation_request){model, call->x, code, imputation}, PCA_F64,
                                        diagnose_block, call);
}

bool pca_score_with_policy(pca_context *context, const pca_model *model, pca_view x, const pca_output *scores)
{
    return apply_policy(context, &(model_call){model, x, .scores = scores});
}

bool pca_diagnose_with_policy(pca_context *context, const pca_model *model, pca_view x,
                              const pca_diagnostic_outputs *outputs)
{
    return apply_policy(context, &(model_call){model, x, .diagnostics = outputs});
}
