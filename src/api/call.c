/* call.c: the default options, and their validation at the start of a call. */
#include "api/call.h"

#include "engine/engine.h"

const pca_options *pca_resolve_options(const pca_options *options)
{
    static const pca_options defaults = {.center = true, .ddof = 1, .missing_code = NAN};
    return options ? options : &defaults;
}

[[nodiscard]] static bool check_options(pca_context *context, const pca_options *options)
{
    if (options->selection == PCA_SELECT_COUNT && options->component_count < 1)
        return PCA_FAIL(context, PCA_ERR_ARGUMENT, "the number of components is %" PRId64 ", but must be at least 1",
                        options->component_count);
    if (options->selection == PCA_SELECT_FRACTION &&
        !(options->variance_fraction > 0 && options->variance_fraction <= 1))
        return PCA_FAIL(context, PCA_ERR_ARGUMENT, "the variance fraction is %g, but must be in (0, 1]",
                        options->variance_fraction);
    if (options->backend < PCA_BACKEND_AUTO || options->backend > PCA_BACKEND_KRYLOV)
        return PCA_FAIL(context, PCA_ERR_ARGUMENT, "the backend is %d, not one of the PCA_BACKEND_ constants",
                        options->backend);
    if (!(options->ddof >= 0 && isfinite(options->ddof)))
        return PCA_FAIL(context, PCA_ERR_ARGUMENT, "ddof is %g, but must be finite and not negative", options->ddof);
    if (options->has_tolerance && !(options->tolerance > 0 && options->tolerance < 1))
        return PCA_FAIL(context, PCA_ERR_ARGUMENT, "the tolerance is %g, but must be in (0, 1)", options->tolerance);
    if (options->stream_rank < 0)
        return PCA_FAIL(context, PCA_ERR_ARGUMENT, "the stream rank is %" PRId64 ", but must not be negative",
                        options->stream_rank);
    if (options->missing_policy < PCA_MISSING_ERROR || options->missing_policy > PCA_MISSING_EM)
        return PCA_FAIL(context, PCA_ERR_ARGUMENT, "the missing policy is %d, not one of the PCA_MISSING_ constants",
                        options->missing_policy);
    if (isinf(options->missing_code))
        return PCA_FAIL(context, PCA_ERR_ARGUMENT, "the missing code is %g, but must be finite or NaN",
                        options->missing_code);
    if (options->max_iterations < 0)
        return PCA_FAIL(context, PCA_ERR_ARGUMENT, "max_iterations is %" PRId64 ", but must not be negative",
                        options->max_iterations);
    if (options->thread_count < 0)
        return PCA_FAIL(context, PCA_ERR_ARGUMENT, "threads is %d, but must not be negative", options->thread_count);
    return options->memory_limit >= 0 ||
           PCA_FAIL(context, PCA_ERR_ARGUMENT, "the memory limit is %" PRId64 ", but must not be negative",
                    options->memory_limit);
}

bool pca_init_context(pca_context *context, const pca_options *options, pca_error *error)
{
    *context = (pca_context){.error = error,
                             .thread_count = options->thread_count,
                             .memory_limit = options->memory_limit,
                             .progress = options->progress,
                             .progress_user = options->progress_user};
    return check_options(context, options) && pca_select_engine(context, options->engine);
}

bool pca_init_context_without_progress(pca_context *context, const pca_options *options, pca_error *error)
{
    const bool is_ok = pca_init_context(context, options, error);
    context->progress = nullptr;
    return is_ok;
}
