/* transform.c: the calls that apply a model to rows. */
#include "model/transform.h"
#include "api/call.h"
#include "engine/engine.h"
#include "missing/apply_model.h"
#include "missing/detect.h"
#include "missing/impute.h"
#include "model/control_limits.h"
#include "source/validate.h"

/* Gives `context` the model's thread count, and opens `input`: rows of data or, with `is_scores`, of scores. */
[[nodiscard]] static bool open_input(pca_context *context, const pca_model *model, const pca_input *input,
                                     bool is_scores, pca_view *view)
{
    const char *name = is_scores ? "scores" : "x";
    if (!pca_check_not_null(context, model, "model")) return false;
    context->thread_count = model->thread_count;
    if (!pca_open_view(context, input, name, view)) return false;
    return input->cols == (is_scores ? model->k : model->d) ||
           PCA_FAIL(context, PCA_ERR_SHAPE, "%s has %" PRId64 " columns, but the model has %" PRId64 " %s", name,
                    input->cols, is_scores ? model->k : model->d, is_scores ? "components" : "features");
}

pca_status pca_transform(const pca_model *model, const pca_input *x, const pca_output *scores, pca_error *error)
{
    pca_context context = {.error = error};
    pca_view view;
    if (open_input(&context, model, x, false, &view) && pca_check_output(&context, scores, "scores", x, model->k) &&
        x->rows > 0 && pca_select_engine(&context, model->engine))
        (void)pca_score_with_policy(&context, model, view, scores);
    return pca_end_context(&context);
}

pca_status pca_inverse_transform(const pca_model *model, const pca_input *scores, const pca_output *x, pca_error *error)
{
    pca_context context = {.error = error};
    pca_view view;
    if (open_input(&context, model, scores, true, &view) && pca_check_output(&context, x, "x", scores, model->d) &&
        scores->rows > 0 && pca_select_engine(&context, model->engine))
        (void)pca_reconstruct_rows(&context, model, view, x);
    return pca_end_context(&context);
}

pca_status pca_impute_missing(const pca_model *model, const pca_input *x, const pca_output *completed, pca_error *error)
{
    pca_context context = {.error = error};
    pca_view view;
    if (open_input(&context, model, x, false, &view) &&
        pca_check_output(&context, completed, "completed", x, model->d) && x->rows > 0 &&
        pca_select_engine(&context, model->engine)) {
        const double code = pca_convert_missing_code(model->missing_code, x->type);
        (void)pca_impute_to_output(&context, &(pca_imputation_request){model, view, code, pca_get_imputation(model)},
                                   completed);
    }
    return pca_end_context(&context);
}

/* `results` is NULL, or has one f64 for each row of `input`. */
[[nodiscard]] static bool check_row_output(pca_context *context, double *results, const char *name,
                                           const pca_input *input)
{
    const pca_output output = pca_output_row_major(results, PCA_F64, input->rows, 1);
    return !results || pca_check_output(context, &output, name, input, 1);
}

pca_status pca_log_likelihood(const pca_model *model, const pca_input *x, double *log_density, pca_error *error)
{
    pca_context context = {.error = error};
    pca_view view;
    if (open_input(&context, model, x, false, &view) && pca_check_density(&context, model) && x->rows > 0 &&
        pca_check_not_null(&context, log_density, "log_density") &&
        check_row_output(&context, log_density, "log_density", x))
        (void)pca_diagnose_with_policy(&context, model, view, &(pca_diagnostic_outputs){.log_density = log_density});
    return pca_end_context(&context);
}

[[nodiscard]] static bool check_distance_outputs(pca_context *context, double *t2, double *q, const pca_input *x)
{
    const pca_input first = pca_input_row_major(t2, PCA_F64, x->rows, 1);
    return check_row_output(context, t2, "hotelling_t2", x) && check_row_output(context, q, "q_residual", x) &&
           (!t2 || check_row_output(context, q, "q_residual, beside hotelling_t2,", &first));
}

pca_status pca_distances(const pca_model *model, const pca_input *x, double *hotelling_t2, double *q_residual,
                         pca_error *error)
{
    pca_context context = {.error = error};
    pca_view view;
    if (open_input(&context, model, x, false, &view) && x->rows > 0 &&
        check_distance_outputs(&context, hotelling_t2, q_residual, x))
        (void)pca_diagnose_with_policy(&context, model, view,
                                       &(pca_diagnostic_outputs){.t2 = hotelling_t2, .q = q_residual});
    return pca_end_context(&context);
}

[[nodiscard]] static bool check_confidence(pca_context *context, double confidence)
{
    return (confidence > 0 && confidence < 1) ||
           PCA_FAIL(context, PCA_ERR_ARGUMENT, "the confidence is %g, but must be in (0, 1)", confidence);
}

pca_status pca_distance_limits(const pca_model *model, int64_t count, double confidence, double *hotelling_t2,
                               double *q_residual, pca_error *error)
{
    pca_context context = {.error = error};
    if (pca_check_not_null(&context, model, "model") && pca_check_component_count(&context, model, count) &&
        check_confidence(&context, confidence) &&
        (!q_residual || pca_compute_q_limit(&context, model, count, confidence, q_residual)) && hotelling_t2)
        (void)pca_compute_t2_limit(&context, model, count, confidence, hotelling_t2);
    return pca_end_context(&context);
}
