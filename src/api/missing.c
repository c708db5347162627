/* missing.c: the call that cross-validates the number of components, on complete or incomplete data. */
#include "api/call.h"
#include "fit/cross_validate.h"

[[nodiscard]] static bool check_counts(pca_context *context, int64_t max_components, int32_t fold_count)
{
    if (max_components < 0)
        return PCA_FAIL(context, PCA_ERR_ARGUMENT, "max_components is %" PRId64 ", but must not be negative",
                        max_components);
    return fold_count >= 2 ||
           PCA_FAIL(context, PCA_ERR_ARGUMENT, "fold_count is %d, but must be at least 2", fold_count);
}

/* The size is checked later, so at most d + 1 elements are ever written. */
[[nodiscard]] static bool check_error_output(pca_context *context, double *errors, int64_t max_components,
                                             const pca_input *x)
{
    const int64_t count = pca_min(max_components, x->cols) + 1;
    const pca_output output = pca_output_row_major(errors, PCA_F64, 1, count);
    const pca_input no_columns = pca_input_strided(nullptr, PCA_F64, 1, 0, 0, 0);
    return pca_check_not_null(context, errors, "mean_squared_errors") &&
           pca_check_output(context, &output, "mean_squared_errors", &no_columns, count) &&
           pca_check_disjoint(context, &output, "mean_squared_errors", x);
}

pca_status pca_cross_validate_components(const pca_options *options, const pca_input *x, int64_t max_components,
                                         int32_t fold_count, double *mean_squared_errors, pca_error *error)
{
    pca_context context;
    pca_view data;
    /* The options' own number of components is not used, so it is not checked. */
    pca_options fit_options = *pca_resolve_options(options);
    fit_options.selection = PCA_SELECT_ALL;
    if (pca_init_context(&context, &fit_options, error) && check_counts(&context, max_components, fold_count) &&
        pca_open_view(&context, x, "x", &data) &&
        check_error_output(&context, mean_squared_errors, max_components, x) &&
        pca_set_weights(&context, x->weights, &data))
        (void)pca_cross_validate(&context, &fit_options, data, max_components, fold_count, mean_squared_errors);
    return pca_end_context(&context);
}
