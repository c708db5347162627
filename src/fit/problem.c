/* problem.c: validates the sizes of a fit against its options. */
#include "fit/problem.h"

bool pca_check_degrees_of_freedom(pca_context *context, int64_t sample_count, double weight_sum, double ddof)
{
    /* The margin covers weights that were normalized in f32. */
    if (sample_count > 0 && weight_sum - ddof > 1e-4 * weight_sum) return true;
    if (sample_count <= 0)
        return PCA_FAIL(context, PCA_ERR_SHAPE, "there are no rows to fit, or none of positive weight");
    if (weight_sum == (double)sample_count)
        return PCA_FAIL(context, PCA_ERR_SHAPE,
                        "too few rows: %" PRId64 ", but a variance needs more than ddof, which is %g", sample_count,
                        ddof);
    return PCA_FAIL(context, PCA_ERR_SHAPE,
                    "the weights sum to %.9g, but must exceed ddof, which is %g, by over 0.01%%: use ddof 0 for "
                    "weights that sum to 1",
                    weight_sum, ddof);
}

static bool check_sizes(pca_context *context, const pca_problem *problem)
{
    const pca_options *options = problem->options;
    const int64_t n = problem->sample_count, d = problem->d;
    if (d == 0) return PCA_FAIL(context, PCA_ERR_SHAPE, "there are no columns to fit");
    if (!pca_check_column_values(context, options, d)) return false;
    if (!pca_check_degrees_of_freedom(context, n, problem->weight_sum, options->ddof)) return false;
    if (options->selection == PCA_SELECT_COUNT && options->component_count > pca_min(n, d))
        return PCA_FAIL(context, PCA_ERR_SHAPE,
                        "%" PRId64 " components were requested, but %" PRId64 " rows of %" PRId64
                        " columns have at most %" PRId64,
                        options->component_count, n, d, pca_min(n, d));
    if (options->selection == PCA_SELECT_MLE && n < d)
        return PCA_FAIL(context, PCA_ERR_SHAPE,
                        "MLE needs at least as many rows as columns, not %" PRId64 " rows of %" PRId64, n, d);
    /* A lower bound on the eigensolver's work. */
    context->min_total_cycles = 50 * (double)pca_min(n, d) * (double)pca_min(n, d);
    return true;
}

bool pca_init_problem(pca_context *context, const pca_options *options, const pca_view *data, pca_problem *problem)
{
    const pca_input *x = &data->input;
    *problem = (pca_problem){.options = options,
                             .tolerance = pca_get_tolerance(options, x->type),
                             .data = *data,
                             .sample_count = data->sample_count,
                             .d = x->cols,
                             .weight_sum = data->weight_sum,
                             .order = pca_min(x->rows, x->cols),
                             .has_f32_bounds = pca_has_f32_bounds(x->type),
                             .has_f32_input = pca_has_f32_bounds(x->type)};
    if (!check_sizes(context, problem)) return false;
    context->min_total_cycles += 3 * (pca_is_sparse(data) ? (double)x->stored : (double)x->rows * (double)x->cols);
    return true;
}

bool pca_init_summary_problem(pca_context *context, const pca_options *options, pca_input_kind input_kind,
                              const pca_moments *sizes, pca_problem *problem)
{
    *problem = (pca_problem){.options = options,
                             .tolerance = pca_get_tolerance(options, PCA_F64),
                             .input_kind = input_kind,
                             .data = pca_make_factor_view(&(pca_matrix){nullptr, sizes->d, sizes->d, sizes->d}),
                             .sample_count = sizes->sample_count,
                             .d = sizes->d,
                             .weight_sum = sizes->weight_sum,
                             .order = sizes->d};
    return check_sizes(context, problem);
}
