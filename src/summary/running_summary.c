/* running_summary.c: the d x d summary of a growing set of rows. */
#include "summary/running_summary.h"

/* A correlation matrix that passes its check by this factor needs no other until the variances grow by as much. */
constexpr double CHECK_MARGIN = 8;

/* A fit may ask for a smaller tolerance than the summary's. Above this eigenvalue, 16 roundings of a column's variance
 * move a standard deviation by less than the absolute term of its bound. */
constexpr double MIN_EIGENVALUE = 1e-3;

/* The most d x d matrices that an update holds at once, with those of the running summary. */
constexpr double MAX_LIVE_SUMMARIES = 10;

pca_running_summary pca_make_running_summary(double *zeros, pca_summary_kind kind, int64_t d, double tolerance)
{
    return (pca_running_summary){.kind = kind,
                                 .upper = pca_make_summary(zeros, kind, d),
                                 .lower = pca_make_summary(zeros + (int64_t)pca_count_summary_elements(d), kind, d),
                                 .tolerance = kind == PCA_SUMMARY_R_FACTOR ? tolerance : 0,
                                 .retry_count = d + d / 8 + 1};
}

static bool holds_other_kind(const pca_running_summary *running)
{
    return running->upper.kind != running->kind;
}

static int64_t count_samples(const pca_running_summary *running)
{
    return running->upper.moments.sample_count + running->lower.moments.sample_count;
}

static void clear_summary(pca_summary *summary, pca_summary_kind kind)
{
    summary->kind = kind;
    summary->moments.sample_count = 0;
    summary->moments.weight_sum = 0;
}

[[nodiscard]] static bool merge_term(pca_context *context, pca_summary *summary, const pca_summary *term)
{
    PCA_ARENA_SCOPE(context);
    void *scratch = pca_allocate_merge_scratch(context, summary);
    if (scratch) pca_merge_summary(summary, term, scratch);
    return scratch != nullptr;
}

/* Overwrites the empty `total` with upper + (lower + term), in the kind that they have. `term` may be NULL. */
[[nodiscard]] static bool merge_levels(pca_context *context, const pca_running_summary *running,
                                       const pca_summary *term, pca_summary *total)
{
    PCA_ARENA_SCOPE(context);
    total->kind = running->upper.kind;
    pca_summary lower = running->lower;
    if (term && !(pca_allocate_summary(context, total->kind, total->moments.d, &lower) &&
                  merge_term(context, &lower, &running->lower) && merge_term(context, &lower, term)))
        return false;
    return merge_term(context, total, &running->upper) && merge_term(context, total, &lower);
}

/* Factors matrix - shift * I in place, where `matrix` holds the correlations of `moments`. A constant column gets a row
 * of zeros. */
[[nodiscard]] static bool factor_correlations(pca_context *context, const pca_moments *moments, double shift,
                                              const pca_matrix *matrix, bool *is_positive_definite)
{
    for (int64_t j = 0; j < moments->d; j++)
        pca_get_row(matrix, j)[j] = moments->std_dev[j] > 0 ? pca_get_row(matrix, j)[j] - shift : 1;
    if (!context->engine->factor_cholesky(context, matrix, is_positive_definite)) return false;
    for (int64_t j = 0; j < moments->d; j++)
        if (moments->std_dev[j] == 0) pca_get_row(matrix, j)[j] = 0;
    return true;
}

/* Converts between R and R'R. A correlation matrix must have passed check_conditioning(). */
[[nodiscard]] static bool convert_summary(pca_context *context, pca_summary *summary, pca_summary_kind kind)
{
    const bool is_needed = summary->kind != kind && summary->moments.sample_count > 0;
    summary->kind = kind;
    if (!is_needed) return true;
    const int64_t d = summary->moments.d;
    memset(pca_get_row(&summary->matrix, d), 0,
           (size_t)((pca_count_result_rows(d) - d) * summary->matrix.stride) * sizeof(double));
    if (kind == PCA_SUMMARY_R_FACTOR)
        return factor_correlations(context, &summary->moments, 0, &summary->matrix, &(bool){});
    PCA_ARENA_SCOPE(context);
    const pca_view r = pca_make_matrix_view(&summary->matrix);
    pca_matrix product;
    if (!pca_allocate_result_matrix(context, d, &product) ||
        !context->engine->compute_scatter(context, &r, (pca_arithmetic){.type = PCA_COMPUTE_F64}, &product))
        return false;
    pca_symmetrize(&product, 1);
    pca_copy_matrix(&product, 1, &summary->matrix);
    return true;
}

/* Allocates the summary of the rows of `running` and `term`, in the kind of `term`. */
[[nodiscard]] static bool add_converted(pca_context *context, const pca_running_summary *running,
                                        const pca_summary *term, pca_summary *total)
{
    return pca_allocate_summary(context, term->kind, term->moments.d, total) &&
           merge_levels(context, running, nullptr, total) && convert_summary(context, total, term->kind) &&
           merge_term(context, total, term);
}

/* The smallest eigenvalue at which a correlation matrix of this norm keeps the tolerance. No norm exceeds d. */
static double get_required_eigenvalue(const pca_running_summary *running, double norm)
{
    return fmax(PCA_F64_ERROR * norm / running->tolerance, MIN_EIGENVALUE);
}

/* Sets `*min_eigenvalue` to a lower bound that is enough for the correlation matrix of `total`, or else to 0. */
[[nodiscard]] static bool check_conditioning(pca_context *context, const pca_running_summary *running,
                                             const pca_summary *total, double *min_eigenvalue)
{
    PCA_ARENA_SCOPE(context);
    const pca_matrix *c = &total->matrix;
    pca_matrix factor;
    if (!pca_allocate_matrix(context, c->rows, c->cols, &factor)) return false;
    pca_copy_matrix(c, 1, &factor);
    const double norm = sqrt(pca_dot(factor.data, factor.data, factor.rows * factor.stride));
    const double shifts[] = {CHECK_MARGIN * get_required_eigenvalue(running, (double)c->rows),
                             get_required_eigenvalue(running, norm)};
    for (int i = 0; i < 2; i++) {
        bool is_above;
        *min_eigenvalue = shifts[i];
        if (i > 0) pca_copy_matrix(c, 1, &factor);
        if (!factor_correlations(context, &total->moments, *min_eigenvalue, &factor, &is_above)) return false;
        if (is_above) return true;
    }
    *min_eigenvalue = 0;
    return true;
}

/* More rows only add a semidefinite matrix, so `*min_eigenvalue` falls no faster than the share of any column's sum of
 * squares that the earlier rows have. */
[[nodiscard]] static bool bound_merged_eigenvalue(pca_context *context, const pca_running_summary *running,
                                                  const pca_moments *term, double *min_eigenvalue)
{
    PCA_ARENA_SCOPE(context);
    const int64_t d = term->d;
    double *arrays = pca_allocate(context, (PCA_MOMENT_ARRAYS + 3) * d, sizeof *arrays);
    if (!arrays) return false;
    const pca_merge_coefficients coefficients = {arrays, arrays + d, arrays + 2 * d};
    pca_moments moments = pca_make_moments(arrays + 3 * d, d);
    pca_copy_moments(&running->upper.moments, &moments);
    moments.weight_sum = running->upper.moments.weight_sum;
    if (running->lower.moments.sample_count > 0) pca_merge_moments(&moments, &running->lower.moments, nullptr);
    moments.weight_sum += running->lower.moments.weight_sum;
    pca_merge_moments(&moments, term, &coefficients);
    double min_scale = 1;
    for (int64_t j = 0; j < d; j++)
        if (moments.std_dev[j] > 0) min_scale = fmin(min_scale, coefficients.self_scale[j]);
    *min_eigenvalue = running->min_eigenvalue * min_scale * min_scale;
    return true;
}

[[nodiscard]] static bool check_mergeable(pca_context *context, const pca_moments *moments)
{
    for (int64_t j = 0; j < moments->d; j++)
        if (fabs(moments->mean_hi[j]) > PCA_MAX_MOMENT || moments->std_dev[j] > PCA_MAX_MOMENT)
            return pca_report_large_column(context, j);
    return true;
}

[[nodiscard]] static bool summarize_rows(pca_context *context, const pca_view *rows, pca_summary_kind kind,
                                         pca_summary *summary)
{
    if (!pca_allocate_summary(context, kind, rows->input.cols, summary)) return false;
    if (context->progress)
        pca_set_remaining_cycles(context, pca_estimate_summary_cost(context, rows, kind, PCA_COMPUTE_F64).cycles);
    return pca_summarize_view(context, rows, &(pca_arithmetic){.type = PCA_COMPUTE_F64}, summary) &&
           check_mergeable(context, &summary->moments);
}

/* Leaves update->min_eigenvalue at 0 if a correlation matrix of all the rows would not keep the tolerance. */
[[nodiscard]] static bool try_correlation_update(pca_context *context, const pca_running_summary *running,
                                                 const pca_view *rows, pca_summary_update *update)
{
    if (!summarize_rows(context, rows, PCA_SUMMARY_SCATTER, &update->term)) return false;
    update->is_total = !holds_other_kind(running);
    if (!update->is_total && !bound_merged_eigenvalue(context, running, &update->term.moments, &update->min_eigenvalue))
        return false;
    if (update->min_eigenvalue >= get_required_eigenvalue(running, (double)rows->input.cols)) return true;
    pca_summary total;
    if (!add_converted(context, running, &update->term, &total)) return false;
    if (update->is_total) update->term = total;
    return check_conditioning(context, running, &total, &update->min_eigenvalue);
}

static bool should_try_correlations(pca_context *context, const pca_running_summary *running, int64_t sample_count)
{
    const double bytes = MAX_LIVE_SUMMARIES * pca_count_summary_elements(running->upper.moments.d) * sizeof(double);
    return running->tolerance > 0 && sample_count >= running->retry_count &&
           pca_is_path_enabled(PCA_PATH_STREAM_SCATTER) && pca_is_within_memory_limit(context, bytes);
}

bool pca_prepare_summary_update(pca_context *context, const pca_running_summary *running, const pca_summary *summary,
                                pca_summary_update *update)
{
    *update = (pca_summary_update){*summary, holds_other_kind(running), .retry_count = running->retry_count,
                                   .scratch = pca_allocate_merge_scratch(context, summary)};
    return update->scratch && check_mergeable(context, &summary->moments) &&
           (!update->is_total || add_converted(context, running, summary, &update->term));
}

bool pca_prepare_rows_update(pca_context *context, const pca_running_summary *running, const pca_view *rows,
                             pca_summary_update *update)
{
    const int64_t sample_count = count_samples(running) + rows->sample_count;
    const bool tries_correlations = should_try_correlations(context, running, sample_count);
    if (tries_correlations) {
        const pca_allocation *mark = pca_get_arena_mark(context);
        *update = (pca_summary_update){.retry_count = running->retry_count};
        if (!try_correlation_update(context, running, rows, update)) return false;
        if (update->min_eigenvalue > 0) {
            pca_record_path(PCA_PATH_STREAM_SCATTER);
            update->scratch = pca_allocate_merge_scratch(context, &update->term);
            return update->scratch != nullptr;
        }
        pca_reset_arena(context, mark);
    }
    pca_summary summary;
    if (!summarize_rows(context, rows, running->kind, &summary) ||
        !pca_prepare_summary_update(context, running, &summary, update))
        return false;
    if (tries_correlations) update->retry_count = 2 * pca_min(sample_count, INT64_MAX / 2);
    return true;
}

/* With N merges in all, neither level takes many more than sqrt(N). */
void pca_apply_update(pca_running_summary *running, const pca_summary_update *update)
{
    running->min_eigenvalue = update->min_eigenvalue;
    running->retry_count = update->retry_count;
    if (update->is_total) {
        clear_summary(&running->upper, update->term.kind);
        clear_summary(&running->lower, update->term.kind);
    }
    pca_merge_summary(&running->lower, &update->term, update->scratch);
    running->merge_count++;
    running->lower_merge_count++;
    if (!update->is_total && (running->lower_merge_count < 16 ||
                              running->lower_merge_count * running->lower_merge_count < running->merge_count))
        return;
    pca_merge_summary(&running->upper, &running->lower, update->scratch);
    clear_summary(&running->lower, running->upper.kind);
    running->lower_merge_count = 0;
}

bool pca_compute_total_summary(pca_context *context, const pca_running_summary *running, const pca_view *extra_rows,
                               pca_summary *total)
{
    if (!pca_allocate_summary(context, running->kind, running->upper.moments.d, total)) return false;
    PCA_ARENA_SCOPE(context);
    pca_summary_update update = {};
    const bool has_extra_rows = extra_rows->sample_count > 0;
    if (has_extra_rows && !pca_prepare_rows_update(context, running, extra_rows, &update)) return false;
    if (update.is_total) {
        total->kind = update.term.kind;
        pca_merge_summary(total, &update.term, update.scratch);
    } else if (!merge_levels(context, running, has_extra_rows ? &update.term : nullptr, total)) {
        return false;
    }
    return convert_summary(context, total, running->kind);
}
