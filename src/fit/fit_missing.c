/* fit_missing.c: selects between the ordinary fit of the data, that of the filled data, and EM. */
#include "fit/fit_missing.h"

#include "base/memory.h"
#include "base/progress_stage.h"
#include "engine/blockwise.h"
#include "fit/em.h"
#include "fit/fit.h"
#include "missing/detect.h"
#include "missing/filled_view.h"

typedef struct fit_call {
    const pca_options *options;
    const pca_view *x;
    pca_model **model;
} fit_call;

static bool fit_complete_rows(pca_context *context, const void *state)
{
    const fit_call *call = state;
    return pca_fit_rows(context, call->options, call->x, call->model);
}

[[nodiscard]] static bool scan_observed(pca_context *context, const pca_view *x, double code, pca_observed *observed)
{
    PCA_PROGRESS_STAGE(context, 0.05);
    return pca_scan_observed(context, x, code, observed) && pca_check_observed(context, x, observed);
}

[[nodiscard]] static bool fit_incomplete_rows(pca_context *context, const pca_options *options, pca_view x, double code,
                                              pca_model **model)
{
    pca_observed observed;
    if (!scan_observed(context, &x, code, &observed) || !pca_exclude_empty_rows(context, &observed, &x)) return false;
    if (observed.missing_count == 0) return pca_fit_rows(context, options, &x, model);
    pca_record_path(PCA_PATH_FILLED_VIEW);
    pca_view filled;
    if (!pca_use_blockwise_engine(context) || !pca_fill_view(context, &x, code, observed.means, &filled)) return false;
    if (options->missing_policy == PCA_MISSING_MEAN) return pca_fit_rows(context, options, &filled, model);
    return pca_fit_by_em(context, options, &(pca_em_input){&x, &filled, code, &observed}, model);
}

bool pca_fit_with_policy(pca_context *context, const pca_options *options, pca_view x, pca_model **model)
{
    if (options->missing_policy == PCA_MISSING_ERROR)
        return pca_reject_missing(context, &x, options->missing_code) && pca_fit_rows(context, options, &x, model);
    const double code = pca_convert_missing_code(options->missing_code, x.input.type);
    pca_problem sizes;
    bool is_done;
    if (!pca_init_problem(context, options, &x, &sizes) ||
        !pca_try_as_complete(context, &x, code, fit_complete_rows, &(fit_call){options, &x, model}, &is_done))
        return false;
    if (is_done) return true;
    pca_free_handle(*model);
    *model = nullptr;
    return fit_incomplete_rows(context, options, x, code, model);
}
