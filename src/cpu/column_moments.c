/* column_moments.c: the mean and standard deviation of each column, by shifted and scaled sums. */
#include "cpu/column_moments.h"

#include "base/tuning.h"

/* Each pass gains 16 decimal digits of the mean, and the range of f64 is about 600 digits. */
constexpr int MAX_PASSES = 48;
constexpr int STANDARDIZATION_ARRAYS = 3;
/* Even the double nearest to the mean can be one standard deviation from it, which is a fraction of 0.5. */
constexpr double MAX_SHIFT_FRACTION = 0.6;
/* The factor that is applied to a column whose sum overflows. */
constexpr double OVERFLOW_SCALE = 0x1p-100;

/* Returns about sqrt(rows) evenly spaced rows of a dense view. Its scaled_weight_sum ignores any weights. */
static pca_view make_row_sample(const pca_view *view)
{
    const int64_t row_count = pca_max(PCA_MOMENTS_MIN_SAMPLE_ROWS, (int64_t)sqrt((double)view->input.rows));
    /* An odd step does not alias with rows whose period is a power of two. */
    const int64_t step = (pca_max(pca_count_rows(view) / row_count, 1) - 1) | 1;
    pca_view sample = *view;
    sample.input.rows = pca_ceil_div(view->input.rows, step);
    sample.input.row_stride *= step;
    sample.weight_stride *= step;
    sample.scaled_weight_sum = (double)sample.input.rows;
    return sample;
}

static double sum_scaled_weights(const pca_view *view)
{
    double sum = 0;
    for (int64_t i = 0; i < view->input.rows; i++)
        sum += view->input.weights[i * view->weight_stride] * view->sqrt_weight_scale * view->sqrt_weight_scale;
    return sum;
}

/* Sets the scales to 1, and the shift to the first row with a positive weight, or to 0 if `view` is sparse. */
[[nodiscard]] static bool init_estimate(pca_context *context, const pca_view *view, pca_shift_estimate *estimate)
{
    const int64_t stride = pca_pad_size(view->input.cols);
    double *arrays = pca_allocate_zeros(context, STANDARDIZATION_ARRAYS * stride);
    if (!arrays) return false;
    *estimate = (pca_shift_estimate){*view, arrays, arrays + stride, MAX_SHIFT_FRACTION};
    for (int64_t j = 0; j < stride; j++) estimate->inverse_scale[j] = 1;
    estimate->view.standardization = (pca_standardization){
        .center_hi = estimate->shift, .center_lo = arrays + 2 * stride, .inverse_scale = estimate->inverse_scale};
    if (pca_is_sparse(view)) return true;

    pca_view unweighted = *view;
    unweighted.input.weights = nullptr;
    int64_t row = 0;
    while (view->input.weights && view->input.weights[row] == 0) row++;
    const pca_panels shift = {estimate->shift, 1, view->input.cols, .width = stride};
    pca_pack_view(&unweighted, pca_get_kernels(PCA_COMPUTE_F64), row, 0, &shift);
    return true;
}

/* The shift is the sample mean, rounded to a coarse grid and to the input's type, so that subtracting it is usually
 * exact and zeros and small integers are quantized without error. */
bool pca_estimate_shift(pca_context *context, const pca_view *view, pca_shift_estimate *estimate)
{
    if (!init_estimate(context, view, estimate)) return false;
    if (pca_is_sparse(view)) return true;
    PCA_ARENA_SCOPE(context);
    pca_view sample = make_row_sample(&estimate->view);
    if (sample.input.weights) sample.scaled_weight_sum = sum_scaled_weights(&sample);
    pca_column_sums sums;
    if (!pca_sum_columns(context, &sample, PCA_COMPUTE_F64, &sums)) return false;
    const pca_element_traits *traits = pca_get_element_traits(view->input.type);
    for (int64_t j = 0; j < view->input.cols; j++) {
        const double abs_deviation = sums.abs_sums[j] / (double)sample.input.rows;
        const double scale = abs_deviation > 0 ? abs_deviation : fabs(estimate->shift[j]);
        if (scale > 0 && isfinite(scale)) estimate->inverse_scale[j] = 1 / pca_floor_power_of_two(scale);
        if (!(abs_deviation > 0 && isfinite(abs_deviation) && sample.scaled_weight_sum > 0)) continue;
        const double offset = sums.sums[j] / sample.scaled_weight_sum;
        const double variance = sums.square_sums[j] / sample.scaled_weight_sum - offset * offset;
        const double grid = variance > 0 && isfinite(variance) ? pca_floor_power_of_two(sqrt(variance)) / 16 : 0;
        const double mean = grid > 0 ? rint((estimate->shift[j] + offset) / grid) * grid : estimate->shift[j] + offset;
        estimate->shift[j] = traits->epsilon == 0 ? rint(mean) : traits->is_exact_in_f32 ? (float)mean : mean;
    }
    return true;
}

static pca_shift_limits get_shift_limits(const pca_shift_estimate *estimate, pca_compute_type compute_type)
{
    return (pca_shift_limits){estimate->shift, estimate->inverse_scale, estimate->view.scaled_weight_sum,
                              compute_type == PCA_COMPUTE_F64 ? 0x1p500 : 0x1p60, estimate->max_shift_fraction};
}

/* Writes the shift and inverse scale that `sums` imply for column `j`, and returns whether either changed. */
static bool correct_estimate(const pca_shift_estimate *estimate, const pca_column_sums *sums,
                             pca_compute_type compute_type, int64_t j, double *shift, double *inverse_scale)
{
    const pca_shift_limits limits = get_shift_limits(estimate, compute_type);
    const double old_shift = estimate->shift[j], old_inverse_scale = estimate->inverse_scale[j];
    *shift = old_shift;
    *inverse_scale = old_inverse_scale;
    if (!isfinite(sums->abs_sums[j]))
        *inverse_scale = fmin(old_inverse_scale, 1) * OVERFLOW_SCALE;
    else if (pca_is_out_of_range(&limits, sums->abs_sums[j], sums->square_sums[j]))
        *inverse_scale =
            1 / pca_floor_power_of_two(sums->abs_sums[j] / (double)estimate->view.sample_count / old_inverse_scale);
    else if (pca_is_off_center(&limits, sums->sums[j], sums->square_sums[j]))
        *shift += sums->sums[j] / estimate->view.scaled_weight_sum / old_inverse_scale;
    return *shift != old_shift || *inverse_scale != old_inverse_scale;
}

bool pca_finalize_moments(const pca_shift_estimate *estimate, const pca_column_sums *sums,
                          pca_compute_type compute_type, pca_moments *moments)
{
    const pca_shift_limits limits = get_shift_limits(estimate, compute_type);
    const pca_kernels *kernels = pca_get_kernels(PCA_COMPUTE_F64);
    moments->sample_count = estimate->view.sample_count;
    moments->weight_sum = estimate->view.weight_sum;
    if (kernels->finalize_moments(sums, &limits, moments->d, moments->mean_hi, moments->mean_lo, moments->std_dev))
        return true;
    double shift, inverse_scale;
    for (int64_t j = 0; j < moments->d; j++)
        if (correct_estimate(estimate, sums, compute_type, j, &shift, &inverse_scale)) return false;
    return true;
}

/* Corrects `estimate`, which covers the columns of `view` from `first_col` on, from its f64 `sums`. */
[[nodiscard]] static bool update_shift(pca_context *context, const pca_view *view, int64_t first_col,
                                       const pca_shift_estimate *estimate, const pca_column_sums *sums)
{
    bool is_known_finite = false;
    for (int64_t j = 0; j < estimate->view.input.cols; j++) {
        if (!isfinite(sums->abs_sums[j])) {
            if (!is_known_finite && !pca_check_finite(context, view)) return false;
            is_known_finite = true;
            if (estimate->inverse_scale[j] <= OVERFLOW_SCALE)
                return pca_report_range_error(context, view, first_col + j);
        }
        correct_estimate(estimate, sums, PCA_COMPUTE_F64, j, &estimate->shift[j], &estimate->inverse_scale[j]);
    }
    return true;
}

typedef struct moments_plan {
    pca_view block;      /* the columns that are processed together */
    bool uses_first_row; /* as the shift, without sampling */
} moments_plan;

/* Plans the column block that starts at `first_col`. A sparse view is one block. */
static moments_plan plan_moments(const pca_view *view, int64_t first_col)
{
    const pca_input *x = &view->input;
    if (pca_is_sparse(view)) return (moments_plan){*view, false};
    moments_plan plan = {*view, x->rows <= PCA_MOMENTS_MAX_UNSAMPLED_ROWS};
    plan.block.input.cols =
        pca_min(pca_balance_block_size(x->cols, PCA_MOMENTS_MAX_BLOCK_COLS, PCA_PAD), x->cols - first_col);
    if (first_col > 0) /* a cost estimate may have no values */
        plan.block.input.values = (const char *)x->values + first_col * x->col_stride * pca_get_element_size(x->type);
    return plan;
}

/* Computes the moments of the column block that starts at `first_col`, and sets moments->d to its width. */
[[nodiscard]] static bool compute_block_moments(pca_context *context, const pca_view *view, int64_t first_col,
                                                pca_compute_type compute_type, pca_moments *moments)
{
    PCA_ARENA_SCOPE(context);
    const moments_plan plan = plan_moments(view, first_col);
    moments->d = plan.block.input.cols;
    pca_shift_estimate estimate;
    if (!(plan.uses_first_row ? init_estimate : pca_estimate_shift)(context, &plan.block, &estimate)) return false;
    if (plan.uses_first_row) {
        /* None of n rows is more than sqrt(n) standard deviations from the mean, which f64 tolerates for small n. */
        compute_type = PCA_COMPUTE_F64;
        estimate.max_shift_fraction = 1 - 1.0 / PCA_MOMENTS_MAX_UNSAMPLED_ROWS;
    }
    const pca_allocation *mark = pca_get_arena_mark(context);
    for (int pass = 0; pass < MAX_PASSES; pass++) {
        pca_column_sums sums;
        if (!pca_sum_columns(context, &estimate.view, compute_type, &sums)) return false;
        if (pca_finalize_moments(&estimate, &sums, compute_type, moments)) return true;
        if (compute_type == PCA_COMPUTE_F64 && !update_shift(context, view, first_col, &estimate, &sums)) return false;
        compute_type = PCA_COMPUTE_F64;
        pca_reset_arena(context, mark);
    }
    return PCA_FAIL(context, PCA_ERR_CONVERGENCE,
                    "the column means of %s did not converge in %d passes: is it being modified concurrently?",
                    view->name, MAX_PASSES);
}

bool pca_compute_moments(pca_context *context, const pca_view *view, pca_compute_type compute_type,
                         pca_moments *moments)
{
    for (int64_t col = 0; col < moments->d;) {
        pca_moments block = pca_slice_moments(moments, col, 0);
        if (!compute_block_moments(context, view, col, compute_type, &block)) return false;
        col += block.d;
    }
    /* The sum of finite duplicate entries can overflow. */
    if (pca_is_sparse(view) && !pca_check_moments(context, view, moments)) return false;
    moments->sample_count = view->sample_count;
    moments->weight_sum = view->weight_sum;
    return true;
}

pca_cost pca_add_shift_cost(pca_context *context, const pca_view *view, pca_cost pass_cost)
{
    if (!pca_is_sparse(view)) {
        const pca_view sample = make_row_sample(view);
        pass_cost = pca_sequence_costs(pca_estimate_column_sums_cost(context, &sample), pass_cost);
    }
    return pca_add_live_elements(pass_cost, STANDARDIZATION_ARRAYS * (double)pca_pad_size(view->input.cols));
}

/* Assumes one pass, and counts the sample even if the plan uses the first row. */
pca_cost pca_estimate_moments_cost(pca_context *context, const pca_view *view)
{
    const pca_view block = plan_moments(view, 0).block;
    return pca_repeat_cost(pca_add_shift_cost(context, &block, pca_estimate_column_sums_cost(context, &block)),
                           (double)view->input.cols / (double)block.input.cols);
}

bool pca_estimate_standardization(pca_context *context, const pca_view *view, bool scales_columns,
                                  pca_view *standardized)
{
    pca_shift_estimate estimate;
    if (!pca_estimate_shift(context, view, &estimate)) return false;
    double min_inverse_scale = INFINITY;
    for (int64_t j = 0; j < view->input.cols; j++)
        min_inverse_scale = fmin(min_inverse_scale, estimate.inverse_scale[j]);
    for (int64_t j = 0; j < view->input.cols && !scales_columns; j++) estimate.inverse_scale[j] = min_inverse_scale;
    *standardized = estimate.view;
    return true;
}
