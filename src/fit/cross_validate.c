/* cross_validate.c: fits each training set once, and predicts the elements of the held-out rows.
 *
 * In general a training set is the data with a weight of 0 on one fold. Complete, tall data is instead read once: a
 * training set is a merge of the folds' summaries, and the errors are a quadratic form in the held-out rows, so any
 * factor of their second moments can replace them. */
#include "fit/cross_validate.h"

#include "base/progress_stage.h"
#include "engine/blockwise.h"
#include "fit/fit.h"
#include "fit/fit_missing.h"
#include "fit/temporary_model.h"
#include "missing/detect.h"
#include "missing/filled_view.h"
#include "missing/observed.h"
#include "missing/prediction_error.h"

/* A scatter matrix resolves the noise variance to 7 digits if that is this fraction of the largest variance. */
constexpr double MIN_NOISE_FRACTION = 1e-7;

/* Added to the diagonal of a correlation matrix, so that a singular one has a Cholesky factor. */
constexpr double CHOLESKY_SHIFT = 0x1p-43;

typedef struct cross_validation {
    pca_options options; /* of a training fit */
    pca_view x;
    double code;
    int64_t fold_count;
    pca_prediction_errors *errors;
    bool *is_accurate; /* `errors` has been computed from summaries */
} cross_validation;

[[nodiscard]] static bool check_elements(pca_context *context, const cross_validation *cv)
{
    const bool allows_nan = cv->options.missing_policy != PCA_MISSING_ERROR;
    return pca_check_elements(context, &cv->x, (pca_element_rule){NAN, allows_nan});
}

/* Adds `fold` to the error of a training fit, or replaces that by the first invalid element of any fold. */
static bool report_fold_error(pca_context *context, const cross_validation *cv, int64_t fold)
{
    const pca_status status = context->status;
    if (!context->error || (status != PCA_ERR_SHAPE && status != PCA_ERR_CONVERGENCE && status != PCA_ERR_NOT_FINITE))
        return false;
    const pca_error cause = *context->error;
    context->status = PCA_OK;
    if (status == PCA_ERR_NOT_FINITE && !check_elements(context, cv)) return false;
    return PCA_FAIL_AT(context, status, cause.row, cause.col, "without fold %" PRId64 ": %s", fold, cause.message);
}

/* ---- From the rows ---- */

[[nodiscard]] static bool fit_training_rows(pca_context *context, const cross_validation *cv, int64_t fold,
                                            pca_model **model)
{
    PCA_PROGRESS_STAGE(context, 0.7);
    pca_view training = cv->x;
    double *weights = pca_allocate(context, training.input.rows, sizeof *weights);
    if (!weights) return false;
    for (int64_t i = 0; i < training.input.rows; i++)
        weights[i] = i % cv->fold_count == fold ? 0 : cv->x.input.weights ? cv->x.input.weights[i] : 1;
    return pca_set_weights(context, weights, &training) &&
           (pca_fit_with_policy(context, &cv->options, training, model) || report_fold_error(context, cv, fold));
}

/* A fit does not read its held-out rows, so an invalid element may first show as a non-finite error. */
[[nodiscard]] static bool check_errors(pca_context *context, const cross_validation *cv)
{
    for (int64_t k = 0; k <= cv->errors->max_count; k++)
        if (!isfinite(cv->errors->square_sums[k]))
            return check_elements(context, cv) &&
                   PCA_FAIL(context, PCA_ERR_NOT_FINITE, "%s is finite, but a prediction error overflows a double",
                            cv->x.name);
    return true;
}

[[nodiscard]] static bool validate_by_rows(pca_context *context, const cross_validation *cv)
{
    pca_record_path(PCA_PATH_FOLD_ROWS);
    pca_held_out_rows held_out = {cv->x, cv->code, .step = cv->fold_count};
    if (!pca_use_blockwise_engine(context) || !pca_mark_stored_zeros(context, &held_out.x, &held_out.code))
        return false;
    for (; held_out.first < cv->fold_count; held_out.first++) {
        PCA_PROGRESS_STAGE(context, 1 / (double)(cv->fold_count - held_out.first));
        PCA_TEMPORARY_MODEL(context, training);
        if (!fit_training_rows(context, cv, held_out.first, &training.model) ||
            !pca_add_prediction_errors(context, training.model, &held_out, cv->errors) || !check_errors(context, cv))
            return false;
    }
    return true;
}

/* ---- From summaries ---- */

/* The view is unweighted. */
static pca_view make_fold_view(const cross_validation *cv, int64_t fold)
{
    pca_input input = pca_skip_rows(&cv->x, fold).input;
    input.rows = pca_ceil_div(input.rows, cv->fold_count);
    input.row_stride *= cv->fold_count;
    return pca_make_view(&input, cv->x.name);
}

[[nodiscard]] static bool summarize_fold(pca_context *context, const cross_validation *cv, int64_t fold,
                                         pca_summary *summary)
{
    pca_view rows = make_fold_view(cv, fold);
    if (!pca_allocate_summary(context, PCA_SUMMARY_SCATTER, rows.input.cols, summary)) return false;
    PCA_ARENA_SCOPE(context);
    if (cv->x.input.weights) {
        double *weights = pca_allocate(context, rows.input.rows, sizeof *weights);
        if (!weights) return false;
        for (int64_t i = 0; i < rows.input.rows; i++) weights[i] = cv->x.input.weights[fold + i * cv->fold_count];
        if (!pca_set_weights(context, weights, &rows)) return false;
    }
    return rows.sample_count == 0 ||
           pca_summarize_view(context, &rows, &(pca_arithmetic){.type = PCA_COMPUTE_F64}, summary);
}

static pca_cost estimate_summaries_cost(pca_context *context, const cross_validation *cv)
{
    const pca_view rows = make_fold_view(cv, 0);
    const double fold_count = (double)cv->fold_count, element_count = pca_count_summary_elements(rows.input.cols);
    pca_cost cost =
        pca_sequence_costs(pca_estimate_summary_cost(context, &rows, PCA_SUMMARY_SCATTER, PCA_COMPUTE_F64),
                           context->engine->estimate_eigen_cost(context, rows.input.cols, cv->options.component_count));
    cost.cycles += PCA_BLOCK_MERGE_CYCLES * fold_count * element_count;
    return pca_add_live_elements(pca_repeat_cost(cost, fold_count), (fold_count + 2) * element_count);
}

[[nodiscard]] static bool summarize_folds(pca_context *context, const cross_validation *cv, pca_summary *summaries)
{
    PCA_PROGRESS_STAGE(context, 0.8);
    pca_set_remaining_cycles(context, estimate_summaries_cost(context, cv).cycles);
    for (int64_t fold = 0; fold < cv->fold_count; fold++)
        if (!summarize_fold(context, cv, fold, &summaries[fold])) return false;
    return true;
}

[[nodiscard]] static bool fit_training_summary(pca_context *context, const cross_validation *cv,
                                               const pca_summary *summaries, int64_t fold, pca_model **model)
{
    PCA_PROGRESS_STAGE(context, 0.7);
    PCA_ARENA_SCOPE(context);
    pca_summary training;
    if (!pca_allocate_summary(context, PCA_SUMMARY_SCATTER, cv->x.input.cols, &training)) return false;
    void *scratch = pca_allocate_merge_scratch(context, &training);
    if (!scratch) return false;
    for (int64_t i = 0; i < cv->fold_count; i++)
        if (i != fold) pca_merge_summary(&training, &summaries[i], scratch);
    return pca_fit_scatter_summary(context, &cv->options, &training, pca_has_f32_bounds(cv->x.input.type), model) ||
           report_fold_error(context, cv, fold);
}

/* The rows are the Cholesky factor of the fold's covariance, and its mean minus the model's. */
[[nodiscard]] static bool add_summary_errors(pca_context *context, const cross_validation *cv,
                                             const pca_summary *summary, const pca_model *model)
{
    const pca_moments *moments = &summary->moments;
    const int64_t d = moments->d;
    pca_matrix rows;
    if (!pca_allocate_matrix(context, d + 1, d, &rows)) return false;
    const pca_matrix factor = pca_get_submatrix(&rows, 0, 0, d, d);
    pca_copy_matrix(&summary->matrix, 1, &factor);
    for (int64_t j = 0; j < d; j++) pca_get_row(&factor, j)[j] += CHOLESKY_SHIFT;
    if (!context->engine->factor_cholesky(context, &factor, cv->is_accurate)) return false;
    for (int64_t i = 0; i < d; i++) {
        for (int64_t j = i; j < d; j++) pca_get_row(&factor, i)[j] *= moments->std_dev[j];
        pca_get_row(&rows, d)[i] =
            (moments->mean_hi[i] - model->mean_hi[i]) + (moments->mean_lo[i] - model->mean_lo[i]);
    }
    pca_held_out_rows held_out = {pca_make_matrix_view(&rows), NAN, .step = 1, .is_centered = true};
    held_out.x.scaled_weight_sum = cv->x.weight_sum / moments->weight_sum;
    return !*cv->is_accurate || pca_add_prediction_errors(context, model, &held_out, cv->errors);
}

static bool validate_by_summaries(pca_context *context, const void *state)
{
    const cross_validation *cv = state;
    PCA_ARENA_SCOPE(context);
    pca_summary *summaries = pca_allocate(context, cv->fold_count, sizeof *summaries);
    if (!summaries || !summarize_folds(context, cv, summaries)) return false;
    *cv->is_accurate = true;
    for (int64_t fold = 0; fold < cv->fold_count && *cv->is_accurate; fold++) {
        PCA_PROGRESS_STAGE(context, 1 / (double)(cv->fold_count - fold));
        PCA_TEMPORARY_MODEL(context, training);
        if (summaries[fold].moments.sample_count == 0) continue;
        if (!fit_training_summary(context, cv, summaries, fold, &training.model)) return false;
        const pca_model *model = training.model;
        const double min_variance = model->k < model->d ? pca_get_noise_variance(model) : model->variance[model->k - 1];
        *cv->is_accurate = min_variance >= MIN_NOISE_FRACTION * model->variance[0];
        if (*cv->is_accurate && !add_summary_errors(context, cv, &summaries[fold], model)) return false;
    }
    cv->errors->element_sum = 1;
    return check_errors(context, cv);
}

static bool prefers_summaries(pca_context *context, const cross_validation *cv, const pca_plan *row_plan)
{
    const pca_input *x = &cv->x.input;
    if (pca_is_sparse(&cv->x) || x->rows < x->cols || cv->options.backend == PCA_BACKEND_SVD ||
        !pca_is_path_enabled(PCA_PATH_FOLD_SUMMARIES))
        return false;
    const pca_cost cost = estimate_summaries_cost(context, cv);
    const double prediction_cycles =
        (double)x->rows * (double)x->cols * (double)cv->options.component_count / pca_get_fma_per_cycle();
    return cost.cycles < (double)cv->fold_count * row_plan->cost.cycles + prediction_cycles &&
           pca_is_within_memory_limit(context, PCA_BYTE_MARGIN * cost.bytes);
}

/* A fold's view has other row indices, so the general path reports any non-finite element. */
[[nodiscard]] static bool try_summaries(pca_context *context, const cross_validation *cv)
{
    PCA_PROGRESS_STAGE(context, 0.9);
    if (!isnan(cv->code)) {
        PCA_ARENA_SCOPE(context);
        pca_observed observed;
        if (!pca_scan_observed(context, &cv->x, cv->code, &observed)) return false;
        if (observed.missing_count > 0 || observed.empty_row_count > 0) return true;
    }
    bool is_done;
    if (!pca_try_as_complete(context, &cv->x, NAN, validate_by_summaries, cv, &is_done)) return false;
    *cv->is_accurate &= is_done;
    return true;
}

[[nodiscard]] static bool check_sizes(pca_context *context, const pca_view *x, int64_t max_count, int64_t fold_count)
{
    const int64_t n = x->input.rows, d = x->input.cols;
    if (fold_count > n)
        return PCA_FAIL(context, PCA_ERR_SHAPE, "fold_count is %" PRId64 ", but %s has only %" PRId64 " rows",
                        fold_count, x->name, n);
    const int64_t training_rows = n - pca_ceil_div(n, fold_count);
    return max_count <= pca_min(training_rows, d) ||
           PCA_FAIL(context, PCA_ERR_SHAPE,
                    "max_components is %" PRId64 ", but a training set of %" PRId64 " rows and %" PRId64
                    " columns has at most %" PRId64 " components",
                    max_count, training_rows, d, pca_min(training_rows, d));
}

bool pca_cross_validate(pca_context *context, const pca_options *options, pca_view x, int64_t max_count,
                        int64_t fold_count, double *mean_squared_errors)
{
    if (!check_sizes(context, &x, max_count, fold_count) ||
        (options->missing_policy == PCA_MISSING_ERROR && !pca_reject_missing(context, &x, options->missing_code)))
        return false;
    pca_prediction_errors errors = {max_count, .square_sums = pca_allocate_zeros(context, max_count + 1)};
    bool is_accurate = false;
    cross_validation cv = {*options,   x,       pca_convert_missing_code(options->missing_code, x.input.type),
                           fold_count, &errors, &is_accurate};
    cv.options.selection = PCA_SELECT_COUNT;
    cv.options.component_count = pca_max(max_count, 1);
    pca_plan plan;
    if (!errors.square_sums || !pca_plan_fit(context, &cv.options, &x, &plan) ||
        (prefers_summaries(context, &cv, &plan) && !try_summaries(context, &cv)))
        return false;
    if (is_accurate) {
        pca_record_path(PCA_PATH_FOLD_SUMMARIES);
    } else {
        memset(errors.square_sums, 0, (size_t)(max_count + 1) * sizeof(double));
        errors.element_sum = 0;
        if (!validate_by_rows(context, &cv)) return false;
    }
    for (int64_t k = 0; k <= max_count; k++) mean_squared_errors[k] = errors.square_sums[k] / errors.element_sum;
    return pca_complete_progress(context);
}
