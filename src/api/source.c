/* source.c: the calls that read a matrix in blocks from a callback. */
#include "api/call.h"
#include "engine/engine.h"
#include "fit/fit_missing.h"
#include "missing/apply_model.h"
#include "source/callback.h"

pca_status pca_fit_source(const pca_options *options, const pca_source *source, pca_model **model, pca_error *error)
{
    pca_context context;
    pca_callback_reader reader;
    pca_view data;
    pca_model *new_model = nullptr;
    options = pca_resolve_options(options);
    if (pca_init_context(&context, options, error) && pca_check_not_null(&context, model, "model") &&
        pca_check_source(&context, source) && pca_open_source(&context, source, nullptr, &reader, &data) &&
        pca_set_weights(&context, source->weights, &data))
        (void)pca_fit_with_policy(&context, options, data, &new_model);
    return PCA_RETURN_HANDLE(&context, new_model, model);
}

[[nodiscard]] static bool check_transform_sizes(pca_context *context, const pca_model *model, const pca_source *source,
                                                const pca_output *scores)
{
    if (source->cols != model->d)
        return PCA_FAIL(context, PCA_ERR_SHAPE,
                        "source has %" PRId64 " columns, but the model has %" PRId64 " features", source->cols,
                        model->d);
    /* The reader checks each block for overlap. */
    const pca_input no_columns = pca_input_strided(nullptr, PCA_F64, source->rows, 0, 0, 0);
    return pca_check_output(context, scores, "scores", &no_columns, model->k);
}

pca_status pca_transform_source(const pca_model *model, const pca_source *source, const pca_output *scores,
                                pca_error *error)
{
    pca_context context = {.error = error};
    pca_callback_reader reader;
    pca_view x;
    if (!pca_check_not_null(&context, model, "model") || !pca_check_source(&context, source))
        return pca_end_context(&context);
    context.thread_count = model->thread_count;
    if (check_transform_sizes(&context, model, source, scores) && source->rows > 0 &&
        pca_select_engine(&context, model->engine) && pca_open_source(&context, source, scores, &reader, &x)) {
        context.min_total_cycles = x.reader->pass_cycles;
        (void)pca_score_with_policy(&context, model, x, scores);
    }
    return pca_end_context(&context);
}
