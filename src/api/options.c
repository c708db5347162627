/* options.c: the calls that create and change options. Scalars are checked by the call that uses them. */
#include "api/call.h"
#include "model/import.h"

pca_status pca_options_new(pca_options **options, pca_error *error)
{
    pca_context context = {.error = error};
    pca_options *new_options = pca_check_not_null(&context, options, "options")
                                   ? pca_allocate_result(&context, sizeof *new_options, true)
                                   : nullptr;
    if (new_options) *new_options = *pca_resolve_options(nullptr);
    return PCA_RETURN_HANDLE(&context, new_options, options);
}

void pca_options_free(pca_options *options)
{
    if (!options) return;
    pca_free_handle(options->centers.values);
    pca_free_handle(options->scales.values);
    pca_free_handle(options);
}

void pca_options_set_components(pca_options *options, int64_t count)
{
    if (!options) return;
    options->selection = PCA_SELECT_COUNT;
    options->component_count = count;
}

void pca_options_set_variance_fraction(pca_options *options, double fraction)
{
    if (!options) return;
    options->selection = PCA_SELECT_FRACTION;
    options->variance_fraction = fraction;
}

void pca_options_set_components_mle(pca_options *options)
{
    if (options) options->selection = PCA_SELECT_MLE;
}

void pca_options_set_backend(pca_options *options, pca_backend backend)
{
    if (options) options->backend = backend;
}

void pca_options_set_engine(pca_options *options, pca_engine_kind engine)
{
    if (options) options->engine = engine;
}

void pca_options_set_center(pca_options *options, int center)
{
    if (options) options->center = center != 0;
}

void pca_options_set_scale(pca_options *options, int scale)
{
    if (options) options->scale = scale != 0;
}

[[nodiscard]] static bool check_column_values(pca_context *context, const char *name, const double *values,
                                              int64_t count, double min_value)
{
    if (count < 1)
        return PCA_FAIL(context, PCA_ERR_ARGUMENT, "the count of %s is %" PRId64 ", but must be at least 1", name,
                        count);
    if (!pca_check_memory_limit(context, (double)count * sizeof *values, "pass one value for each column") ||
        !pca_check_finite_array(context, values, count, name))
        return false;
    for (int64_t j = 0; j < count; j++)
        if (values[j] < min_value)
            return PCA_FAIL_AT(context, PCA_ERR_ARGUMENT, -1, j,
                               "%s[%" PRId64 "] is %g, but must be positive and at least %g", name, j, values[j],
                               min_value);
    return true;
}

/* Replaces `*setting` by a copy of `values`, or leaves it unchanged on failure. */
static void set_column_values(pca_context *context, const char *name, const double *values, int64_t count,
                              double min_value, pca_column_values *setting)
{
    double *copy = nullptr;
    if (values) {
        if (!check_column_values(context, name, values, count, min_value)) return;
        copy = pca_allocate_result(context, (double)count * sizeof *copy, false);
        if (!copy) return;
        memcpy(copy, values, (size_t)count * sizeof *copy);
    }
    pca_free_handle(setting->values);
    *setting = (pca_column_values){copy, copy ? count : 0};
}

pca_status pca_options_set_column_centers(pca_options *options, const double *centers, int64_t count, pca_error *error)
{
    pca_context context = {.error = error};
    if (pca_check_not_null(&context, options, "options"))
        set_column_values(&context, "centers", centers, count, -DBL_MAX, &options->centers);
    return pca_end_context(&context);
}

pca_status pca_options_set_column_scales(pca_options *options, const double *scales, int64_t count, pca_error *error)
{
    pca_context context = {.error = error};
    if (pca_check_not_null(&context, options, "options"))
        set_column_values(&context, "scales", scales, count, DBL_MIN, &options->scales);
    return pca_end_context(&context);
}

void pca_options_set_whiten(pca_options *options, int whiten)
{
    if (options) options->whiten = whiten != 0;
}

void pca_options_set_ddof(pca_options *options, double ddof)
{
    if (options) options->ddof = ddof;
}

void pca_options_set_tolerance(pca_options *options, double tolerance)
{
    if (!options) return;
    options->has_tolerance = true;
    options->tolerance = tolerance;
}

void pca_options_set_missing_policy(pca_options *options, pca_missing_policy policy)
{
    if (options) options->missing_policy = policy;
}

void pca_options_set_missing_code(pca_options *options, double value)
{
    if (options) options->missing_code = value;
}

void pca_options_set_max_iterations(pca_options *options, int64_t count)
{
    if (options) options->max_iterations = count;
}

void pca_options_set_stream_rank(pca_options *options, int64_t max_rank)
{
    if (options) options->stream_rank = max_rank;
}

void pca_options_set_threads(pca_options *options, int threads)
{
    if (options) options->thread_count = threads;
}

void pca_options_set_memory_limit(pca_options *options, int64_t bytes)
{
    if (options) options->memory_limit = bytes;
}

void pca_options_set_progress(pca_options *options, pca_progress_fn callback, void *user)
{
    if (!options) return;
    options->progress = callback;
    options->progress_user = user;
}
