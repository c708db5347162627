/* summary.c: computes, merges and rescales summaries. */
#include "summary/summary.h"

#include "base/parallel_reduce.h"
#include "cpu/tsqr.h"

double pca_count_summary_elements(int64_t d)
{
    return pca_count_matrix_elements(pca_count_result_rows(d), d) + PCA_MOMENT_ARRAYS * (double)pca_pad_size(d);
}

pca_summary pca_make_summary(double *zeros, pca_summary_kind kind, int64_t d)
{
    const pca_matrix matrix = {zeros + PCA_MOMENT_ARRAYS * pca_pad_size(d), d, d, pca_get_matrix_stride(d)};
    return (pca_summary){kind, pca_make_moments(zeros, d), .matrix = matrix};
}

bool pca_allocate_uninitialized_summary(pca_context *context, pca_summary_kind kind, int64_t d, pca_summary *summary)
{
    double *memory = pca_allocate(context, (int64_t)pca_count_summary_elements(d), sizeof *memory);
    if (memory) *summary = pca_make_summary(memory, kind, d);
    return memory != nullptr;
}

bool pca_allocate_summary(pca_context *context, pca_summary_kind kind, int64_t d, pca_summary *summary)
{
    return pca_allocate_uninitialized_summary(context, kind, d, summary) &&
           memset(summary->moments.mean_hi, 0, (size_t)pca_count_summary_elements(d) * sizeof(double));
}

bool pca_report_large_column(pca_context *context, int64_t col)
{
    return PCA_FAIL_AT(context, PCA_ERR_NOT_FINITE, -1, col,
                       "column %" PRId64 " has values above 1e301, whose differences could overflow a double", col);
}

/* Whether `std_dev` is at most 4 units in the last place of `mean`. Scaling such a column would magnify its rounding
 * errors to variance 1. The last factor keeps an exact tie from depending on how `std_dev` was rounded. */
static bool is_rounding_noise(double std_dev, double mean, int32_t type)
{
    const pca_element_traits *traits = pca_get_element_traits(type);
    /* The quotient reaches the next power of two if `mean` rounds up to it in `type`. */
    const double magnitude = fmax(fabs(mean) / (1 - traits->epsilon / 4), traits->min_normal);
    return magnitude > 0x1p-1000 && std_dev <= 4 * traits->epsilon * pca_floor_power_of_two(magnitude) * (1 + 0x1p-16);
}

double pca_compute_column_rms(const pca_options *options, const pca_moments *moments, int64_t col, bool has_f32_input)
{
    double center = moments->mean_hi[col], rms = moments->std_dev[col];
    if (!pca_centers_on_mean(options)) {
        center = options->centers.values ? options->centers.values[col] : 0;
        rms = pca_combine_std_devs(rms, pca_get_mean_offset(moments, col, center));
    }
    return pca_scales_by_rms(options) && is_rounding_noise(rms, center, has_f32_input ? PCA_F32 : PCA_F64) ? 0 : rms;
}

static double invert_or_zero(double x)
{
    return x > 0 ? 1 / x : 0;
}

[[nodiscard]] static bool summarize_in_two_passes(pca_context *context, const pca_view *view, pca_summary *summary)
{
    PCA_ARENA_SCOPE(context);
    const pca_engine *engine = context->engine;
    pca_moments *moments = &summary->moments;
    double *inverse_scale = pca_allocate(context, moments->d, sizeof *inverse_scale);
    if (!inverse_scale || !engine->compute_moments(context, view, PCA_COMPUTE_F64, moments)) return false;
    for (int64_t j = 0; j < moments->d; j++) inverse_scale[j] = invert_or_zero(moments->std_dev[j]);
    pca_view x = *view;
    x.standardization =
        (pca_standardization){moments->mean_hi, moments->mean_lo, inverse_scale, .max_implicit_center = 1};
    if (summary->kind == PCA_SUMMARY_R_FACTOR) return engine->compute_r_factor(context, &x, &summary->matrix);
    if (!engine->compute_scatter(context, &x, (pca_arithmetic){.type = PCA_COMPUTE_F64}, &summary->matrix))
        return false;
    pca_symmetrize(&summary->matrix, 1 / view->scaled_weight_sum);
    return true;
}

static bool can_fuse_moments(const pca_context *context, const pca_view *view, pca_summary_kind kind)
{
    return kind == PCA_SUMMARY_SCATTER && !pca_is_sparse(view) && context->engine->compute_fused_moments &&
           pca_is_path_enabled(PCA_PATH_FUSED_MOMENTS);
}

bool pca_summarize_view(pca_context *context, const pca_view *view, pca_arithmetic *arithmetic, pca_summary *summary)
{
    if (view->reader) return pca_summarize_blocks(context, view, *arithmetic, summary);
    bool is_accurate = false;
    if (can_fuse_moments(context, view, summary->kind)) {
        PCA_ARENA_SCOPE(context);
        if (!context->engine->compute_fused_moments(context, view, *arithmetic, &summary->moments, &summary->matrix,
                                                    &is_accurate))
            return false;
    }
    pca_record_path(is_accurate ? PCA_PATH_FUSED_MOMENTS : PCA_PATH_SEPARATE_MOMENTS);
    if (is_accurate) return true;
    *arithmetic = (pca_arithmetic){.type = PCA_COMPUTE_F64};
    return summarize_in_two_passes(context, view, summary);
}

pca_cost pca_estimate_summary_cost(pca_context *context, const pca_view *view, pca_summary_kind kind,
                                   pca_compute_type compute_type)
{
    if (view->reader) return pca_estimate_block_summary_cost(context, view, kind, compute_type);
    const pca_engine *engine = context->engine;
    if (can_fuse_moments(context, view, kind))
        return engine->estimate_cost(context, view, PCA_COMPUTE_FUSED_MOMENTS, compute_type, 0);
    const pca_operation second_pass = kind == PCA_SUMMARY_R_FACTOR ? PCA_COMPUTE_R_FACTOR : PCA_COMPUTE_SCATTER;
    const pca_cost cost =
        pca_sequence_costs(engine->estimate_cost(context, view, PCA_COMPUTE_MOMENTS, PCA_COMPUTE_F64, 0),
                           engine->estimate_cost(context, view, second_pass, PCA_COMPUTE_F64, 0));
    return pca_add_live_elements(cost, (double)view->input.cols);
}

/* M = A M A + B N B + cc'. For R factors, M and N stand for R'R. */
typedef struct matrix_update {
    const pca_matrix *matrix, *other; /* M, and N or NULL */
    double *self_scale, *other_scale, *mean_difference, *zeros;
    void *workspace;
} matrix_update;

constexpr int64_t UPDATE_ARRAYS = 4;

void *pca_allocate_merge_scratch(pca_context *context, const pca_summary *summary)
{
    const int64_t d = summary->moments.d;
    const int64_t workspace_bytes = summary->kind == PCA_SUMMARY_R_FACTOR ? pca_count_tsqr_scratch_bytes(d) : 0;
    return pca_allocate(context, UPDATE_ARRAYS * pca_pad_size(d) * (int64_t)sizeof(double) + workspace_bytes, 1);
}

static matrix_update make_update(const pca_matrix *matrix, const pca_matrix *other, void *scratch)
{
    const int64_t length = pca_pad_size(matrix->cols);
    double *arrays = memset(scratch, 0, (size_t)(UPDATE_ARRAYS * length) * sizeof(double));
    return (matrix_update){matrix,
                           other,
                           arrays,
                           arrays + length,
                           arrays + 2 * length,
                           arrays + 3 * length,
                           arrays + UPDATE_ARRAYS * length};
}

static void update_scatter_rows(const void *state, const pca_pass_block *block)
{
    const matrix_update *update = state;
    const int64_t d = update->matrix->cols;
    for (int64_t i = block->first_row; i < block->first_row + block->rows; i++) {
        double *restrict row = pca_get_row(update->matrix, i);
        const double a = update->self_scale[i], b = update->other_scale[i], c = update->mean_difference[i];
        for (int64_t j = 0; j < d; j++) row[j] = a * update->self_scale[j] * row[j] + c * update->mean_difference[j];
        for (int64_t j = 0; update->other && j < d; j++)
            row[j] += b * update->other_scale[j] * pca_get_row(update->other, i)[j];
    }
}

static void update_r_factor(const matrix_update *update)
{
    const pca_matrix *r = update->matrix;
    for (int64_t i = 0; i < r->rows; i++)
        for (int64_t j = i; j < r->cols; j++) pca_get_row(r, i)[j] *= update->self_scale[j];
    if (update->other) {
        pca_view rows = pca_make_matrix_view(update->other);
        rows.standardization = (pca_standardization){
            .center_hi = update->zeros, .center_lo = update->zeros, .inverse_scale = update->other_scale};
        pca_update_r_factor(r, &rows, update->workspace);
    }
    const pca_view row = pca_make_matrix_view(&(pca_matrix){update->mean_difference, 1, r->cols, r->stride});
    pca_update_r_factor(r, &row, update->workspace);
}

void pca_merge_summary(pca_summary *summary, const pca_summary *other, void *scratch)
{
    pca_moments *moments = &summary->moments;
    if (other->moments.sample_count == 0) return;
    if (moments->sample_count == 0) {
        memcpy(moments->mean_hi, other->moments.mean_hi,
               (size_t)pca_count_summary_elements(moments->d) * sizeof(double));
    } else {
        const matrix_update update = make_update(&summary->matrix, &other->matrix, scratch);
        pca_merge_moments(moments, &other->moments,
                          &(pca_merge_coefficients){update.self_scale, update.other_scale, update.mean_difference});
        if (summary->kind == PCA_SUMMARY_SCATTER)
            update_scatter_rows(&update, &(pca_pass_block){.rows = moments->d});
        else
            update_r_factor(&update);
    }
    moments->sample_count += other->moments.sample_count;
    moments->weight_sum += other->moments.weight_sum;
}

bool pca_rescale_summary(pca_context *context, const pca_summary *summary, const double *inverse_scale,
                         const double *centers)
{
    PCA_ARENA_SCOPE(context);
    void *scratch = pca_allocate_merge_scratch(context, summary);
    if (!scratch) return false;
    const pca_moments *moments = &summary->moments;
    const matrix_update update = make_update(&summary->matrix, nullptr, scratch);
    for (int64_t j = 0; j < moments->d; j++) {
        update.self_scale[j] = moments->std_dev[j] * inverse_scale[j];
        update.mean_difference[j] =
            centers && inverse_scale[j] > 0 ? pca_get_mean_offset(moments, j, centers[j]) * inverse_scale[j] : 0;
    }
    if (summary->kind == PCA_SUMMARY_R_FACTOR) {
        update_r_factor(&update);
        return true;
    }
    if (summary->kind == PCA_SUMMARY_LOW_RANK) {
        const pca_matrix *factor = &summary->matrix;
        for (int64_t i = 0; i < factor->rows; i++)
            for (int64_t j = 0; j < factor->cols; j++) pca_get_row(factor, i)[j] *= update.self_scale[j];
        memcpy(pca_get_row(factor, factor->rows), update.mean_difference, (size_t)factor->cols * sizeof(double));
        return true;
    }
    const pca_pass pass = {.rows = moments->d,
                           .block_rows = PCA_SYMMETRIZE_ROWS,
                           .cycles_per_row = (double)moments->d,
                           .process_block = update_scatter_rows,
                           .state = &update};
    return pca_run_pass(context, &pass, nullptr);
}
