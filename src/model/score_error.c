/* score_error.c: estimates the rounding error of each score in f32.
 *
 * Each addition in a dot product rounds its partial sum p_j, so the error is about 0.43 u sqrt(sum p_j^2) with
 * u = 2^-24. The partial sums of a low-variance component are as large as the leading components that cancel in it,
 * and as the mean if centering is deferred. */
#include "model/score_error.h"

#include "cpu/gemm_driver.h"

static constexpr double SCORE_TOLERANCE = 1e-3;

/* The largest error of millions of rows, over sqrt(sum p_j^2). The mean's term in p_j is the same in every
 * row; the remainder has a Gaussian tail of its own. */
static constexpr double MEAN_ERROR_FACTOR = 4 * 0x1p-24;
static constexpr double ROW_ERROR_FACTOR = 8 * 0x1p-24;

static constexpr int PROBE_COUNT = 8;
static constexpr int LANE_COUNT = PCA_MAX_LANES;

double pca_get_max_deferred_center_norm(const pca_model *model)
{
    return fmin(8 * sqrt(model->total_variance), pca_get_max_f64_center(model));
}

/* Null components of a whitened model score exactly 0. */
static int64_t count_inexact_scores(const pca_model *model)
{
    return model->is_whitened ? model->rank : model->k;
}

/* Bounds sum p_j^2 in the dot product of `component` and `row`, for each kernel's order of summation: every p_j is a
 * sum of some of the LANE_COUNT strided partial sums, so Cauchy-Schwarz applies. */
static double bound_partial_sums(const double *component, const double *row, int64_t length)
{
    double sums[LANE_COUNT] = {}, squares[LANE_COUNT] = {}, total = 0;
    for (int64_t first = 0; first < length; first += LANE_COUNT) {
        const int64_t count = pca_min(length - first, LANE_COUNT);
        for (int64_t lane = 0; lane < count; lane++) {
            sums[lane] += component[first + lane] * row[first + lane];
            squares[lane] += sums[lane] * sums[lane];
        }
    }
    for (int lane = 0; lane < LANE_COUNT; lane++) total += squares[lane];
    return total * pow((double)pca_min(length, LANE_COUNT), 2);
}

/* Writes the error of each score with explicit centering, from probe rows that have the model's covariance. The
 * discarded components have less variance than every kept one, so their contribution is negligible. */
[[nodiscard]] static bool estimate_centered_errors(pca_context *context, const pca_model *model, double *errors)
{
    const int64_t d = model->d, count = count_inexact_scores(model);
    const pca_matrix coefficients = {pca_allocate(context, model->rank, sizeof(double)), 1, model->rank, model->rank};
    double *probe = coefficients.data ? pca_allocate(context, d, sizeof *probe) : nullptr;
    if (!probe) return false;
    uint64_t seed = 1;
    memset(errors, 0, (size_t)count * sizeof *errors);
    for (int i = 0; i < PROBE_COUNT; i++) {
        pca_fill_random(&coefficients, &seed);
        memset(probe, 0, (size_t)d * sizeof *probe);
        for (int64_t c = 0; c < model->rank; c++)
            pca_axpy(sqrt(3) * coefficients.data[c] * model->std_dev[c], model->components + c * d, probe, d);
        for (int64_t c = 0; c < count; c++) errors[c] += bound_partial_sums(model->components + c * d, probe, d);
    }
    for (int64_t c = 0; c < count; c++) errors[c] = ROW_ERROR_FACTOR * sqrt(errors[c] / PROBE_COUNT);
    return true;
}

/* The microkernel's partial sums start from minus the mean's score. */
static double estimate_deferral_error(const double *component, const double *mean, int64_t d)
{
    const double bias = pca_dot(component, mean, d);
    return MEAN_ERROR_FACTOR * (sqrt(bound_partial_sums(component, mean, d)) + sqrt((double)d) * fabs(bias));
}

[[nodiscard]] static bool select_by_component(pca_context *context, const pca_model *model, pca_score_method *method)
{
    PCA_ARENA_SCOPE(context);
    double *errors = pca_allocate(context, model->k + model->d, sizeof *errors);
    if (!errors || !estimate_centered_errors(context, model, errors)) return false;
    double *mean = errors + model->k;
    for (int64_t j = 0; j < model->d; j++) mean[j] = model->mean_hi[j] * model->inverse_scale[j];
    *method = PCA_SCORE_F32_DEFERRED;
    for (int64_t c = 0; c < count_inexact_scores(model) && *method != PCA_SCORE_F64; c++) {
        const double margin = SCORE_TOLERANCE * model->std_dev[c] - errors[c];
        if (!(margin >= 0))
            *method = PCA_SCORE_F64;
        else if (!(estimate_deferral_error(model->components + c * model->d, mean, model->d) <= margin))
            *method = PCA_SCORE_F32_CENTERED;
    }
    return true;
}

[[nodiscard]] static bool select_method(pca_context *context, const pca_model *model, pca_score_method *method)
{
    *method = PCA_SCORE_F64;
    if (model->rank == 0 ||
        !(model->std_dev[model->rank - 1] > PCA_MIN_SAFE_SCALE && model->std_dev[0] < PCA_MAX_SAFE_SCALE))
        return true;

    /* No partial sum has a standard deviation above the first component's, or a mean above the mean's norm. No kernel
     * adds more than PCA_MAX_EPILOGUE_INNER_SIZE terms in sequence; the 20 more cover the rounded operands and the sum
     * over packed blocks. */
    double squared_norm = 0;
    for (int64_t j = 0; j < model->d; j++) squared_norm += pow(model->mean_hi[j] * model->inverse_scale[j], 2);
    const bool can_defer = sqrt(squared_norm) <= pca_get_max_deferred_center_norm(model);
    const double error =
        sqrt((double)pca_min(model->d, PCA_MAX_EPILOGUE_INNER_SIZE) + 20) *
        (ROW_ERROR_FACTOR * model->std_dev[0] + (can_defer ? MEAN_ERROR_FACTOR * sqrt(squared_norm) : 0));
    if (error > SCORE_TOLERANCE * model->std_dev[count_inexact_scores(model) - 1])
        return select_by_component(context, model, method);
    *method = can_defer ? PCA_SCORE_F32_DEFERRED : PCA_SCORE_F32_CENTERED;
    return true;
}

/* Threads that race here store the same value. */
bool pca_get_score_method(pca_context *context, const pca_model *model, pca_score_method *method)
{
    *method = model->packed_cache->score_method;
    if (*method != PCA_SCORE_UNSELECTED) return true;
    if (!select_method(context, model, method)) return false;
    model->packed_cache->score_method = *method;
    return true;
}
