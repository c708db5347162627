/* sample_spectrum.c: the spectrum of a few evenly spaced rows. */
#include "fit/sample_spectrum.h"

#include "fit/residual_estimate.h"

/* A sampled variance below this fraction of the largest may be null. */
constexpr double NULL_FRACTION = 1e-13;

/* A sample with a larger sum of squares, or with NaN, predicts nothing. The fit's own pass reports or rescales it. */
constexpr double MAX_SQUARE_SUM = 1e100;

/* The eigenvalues that a sample resolves when it predicts the accuracy of a scatter matrix. */
constexpr int64_t LEADING_COUNT = 8;

static int64_t count_sample_rows(const pca_problem *problem, int64_t leading_count)
{
    return pca_min(leading_count + pca_min(leading_count, 64) + 16, problem->order);
}

/* Reflects the mean of `rows` into the last one, and drops that. The others stay uncorrelated. */
static void remove_sample_mean(pca_matrix *rows)
{
    const double root = sqrt((double)rows->rows);
    const pca_matrix last = pca_get_submatrix(rows, --rows->rows, 0, 1, rows->cols);
    pca_copy_matrix(&last, 1 + 1 / root, &last);
    for (int64_t i = 0; i < rows->rows; i++) pca_axpy(1 / root, pca_get_row(rows, i), last.data, rows->cols);
    for (int64_t i = 0; i < rows->rows; i++) pca_axpy(-1 / (root + 1), last.data, pca_get_row(rows, i), rows->cols);
}

/* Allocates `rows`, and samples them from X. If its moments are not known yet, they are estimated, and the error of
 * that center would look like a component. */
[[nodiscard]] static bool sample_rows(pca_context *context, const pca_standard_form *form, int64_t row_count,
                                      pca_matrix *rows)
{
    const pca_problem *problem = form->problem;
    const bool is_scaled = problem->options->scale || problem->options->scales.values;
    const bool is_estimated = form->moment_bits == 0,
               removes_mean = is_estimated && row_count < problem->data.input.rows;
    pca_view x = form->x;
    if ((is_estimated && !context->engine->estimate_standardization(context, &problem->data, is_scaled, &x)) ||
        !pca_allocate_matrix(context, row_count + removes_mean, problem->order, rows) ||
        !context->engine->sample_rows(context, &x, rows))
        return false;
    if (removes_mean) remove_sample_mean(rows);
    return true;
}

/* The eigenvalues of RR', for the sampled rows R. */
[[nodiscard]] static bool compute_row_spectrum(pca_context *context, const pca_matrix *rows, pca_eigenpairs *pairs)
{
    const pca_view transposed = pca_transpose_view(pca_make_matrix_view(rows));
    pca_matrix gram;
    return pca_allocate_result_matrix(context, rows->rows, &gram) &&
           context->engine->compute_scatter(context, &transposed, (pca_arithmetic){.type = PCA_COMPUTE_F64}, &gram) &&
           pca_solve_whole_spectrum(context, &gram, 1, pairs);
}

[[nodiscard]] static bool analyze_rows(pca_context *context, const pca_matrix *rows, int64_t leading_count,
                                       pca_sample_spectrum *sample)
{
    pca_eigenpairs pairs;
    if (!compute_row_spectrum(context, rows, &pairs)) return false;
    sample->largest = pairs.values[0];
    sample->last_kept = pairs.values[leading_count - 1];
    sample->smallest = pairs.values[pairs.count - 1];
    sample->tail_variance = sample->smallest * (double)rows->rows / (double)rows->cols;
    /* By the Marchenko-Pastur law, the singular values of pure noise lie within 1 +- radius of their center. */
    const double radius = sqrt((double)rows->rows / (double)rows->cols);
    const double noise_level = 1 + radius * fmax(1 - 2 * (double)leading_count / (double)rows->rows, 0);
    sample->has_no_gap = sample->last_kept * pow(1 - radius, 2) < 1.15 * sample->smallest * noise_level * noise_level;
    for (int64_t i = leading_count; i < pairs.count; i++) sample->residual_variance += pairs.values[i];
    return true;
}

bool pca_compute_sample_spectrum(pca_context *context, pca_standard_form *form, pca_compute_type compute_type,
                                 int64_t eigenpair_count, int64_t leading_count, pca_sample_spectrum *sample)
{
    const pca_problem *problem = form->problem;
    if (pca_is_wide(problem) && !pca_standardize_rows(context, form, compute_type)) return false;
    PCA_ARENA_SCOPE(context);
    *sample = (pca_sample_spectrum){};
    pca_matrix rows;
    double *squares = pca_allocate_zeros(context, problem->order);
    if (!squares || !sample_rows(context, form, count_sample_rows(problem, leading_count), &rows)) return false;
    pca_sum_column_squares(&rows, squares);
    for (int64_t j = 0; j < rows.cols; j++) sample->total_variance += squares[j];
    const double discarded_count = (double)(problem->order - eigenpair_count);
    for (int64_t j = 0; j < rows.cols; j++)
        sample->low_variance_count += squares[j] * discarded_count < PCA_MIN_RESIDUAL_FRACTION * sample->total_variance;
    sample->is_finite = sample->total_variance < MAX_SQUARE_SUM;
    if (sample->is_finite && !analyze_rows(context, &rows, leading_count, sample)) return false;
    for (int64_t j = 0; j < rows.cols; j++) sample->weak_column_count += squares[j] < 1e3 * sample->tail_variance;
    return true;
}

static pca_cost estimate_row_spectrum_cost(pca_context *context, const pca_problem *problem, int64_t row_count)
{
    return pca_sequence_costs(pca_estimate_multiply_cost(context, row_count, problem->order, row_count / 2),
                              context->engine->estimate_eigen_cost(context, row_count, 1));
}

pca_cost pca_estimate_sample_cost(pca_context *context, const pca_problem *problem, int64_t leading_count)
{
    return estimate_row_spectrum_cost(context, problem, count_sample_rows(problem, leading_count));
}

/* How far eigenvalue `rank` of pure noise is below the Marchenko-Pastur edge, relative to that. */
static double estimate_edge_distance(const pca_matrix *rows, int64_t rank)
{
    const double radius = sqrt((double)rows->rows / (double)rows->cols);
    return radius * pow(1.5 * M_PI * (double)rank / (double)rows->rows / (1 + radius), 2.0 / 3);
}

/* A component stands out from the noise in m sampled rows only if its variance is about sqrt(order / m) times as large
 * (Baik, Ben Arous and Peche, 2005). The sample then understates the gap below it. */
bool pca_search_for_gap(pca_context *context, const pca_standard_form *form, int64_t count, double budget,
                        bool *has_gap)
{
    const pca_problem *problem = form->problem;
    const int64_t min_row_count = 4 * count_sample_rows(problem, count);
    int64_t row_count = problem->order / 2;
    while (row_count >= min_row_count &&
           (estimate_row_spectrum_cost(context, problem, row_count).cycles > PCA_GAP_SEARCH_FRACTION * budget ||
            !pca_is_within_memory_limit(context,
                                        4 * pca_count_matrix_elements(row_count, problem->order) * sizeof(double))))
        row_count -= row_count / 8;
    *has_gap = false;
    if (row_count < min_row_count || !pca_is_path_enabled(PCA_PATH_GAP_SEARCH)) return true;
    pca_record_path(PCA_PATH_GAP_SEARCH);
    PCA_ARENA_SCOPE(context);
    pca_matrix rows;
    pca_eigenpairs pairs;
    if (!sample_rows(context, form, row_count, &rows)) return false;
    if (!(pca_dot(rows.data, rows.data, rows.rows * rows.stride) < MAX_SQUARE_SUM)) return true;
    if (!compute_row_spectrum(context, &rows, &pairs)) return false;
    const double noise_gap = 1 + estimate_edge_distance(&rows, count + PCA_PAD) - estimate_edge_distance(&rows, count);
    *has_gap = pairs.values[count - 1] > PCA_MIN_SAMPLE_GAP * noise_gap * pairs.values[count - 1 + PCA_PAD];
    return true;
}

bool pca_requires_f64(const pca_problem *problem, int64_t eigenpair_count, const pca_sample_spectrum *sample,
                      double last_kept, double residual_variance)
{
    const double null_threshold = NULL_FRACTION * sample->largest;
    if (!sample->is_finite || last_kept <= null_threshold) return false;
    const double error = pca_predict_f32_error(sample->total_variance / (double)problem->order, sample->total_variance);
    return error > pca_get_max_pair_error(pca_get_tolerance(problem->options, PCA_F32), last_kept, sample->largest) ||
           (eigenpair_count < problem->order && sample->tail_variance > null_threshold &&
            residual_variance < PCA_MIN_RESIDUAL_FRACTION * sample->total_variance);
}

/* Beyond the sample, a variance is at most its share of the weak directions' sum. Under a typical power law, the last
 * one is a tenth of their mean. */
static bool is_too_weak_for_f32(const pca_problem *problem, int64_t eigenpair_count, const pca_sample_spectrum *sample)
{
    const int64_t order = problem->order, discarded_count = order - eigenpair_count;
    double last_kept = sample->last_kept, residual_variance = sample->residual_variance;
    if (3 * eigenpair_count > order) {
        last_kept = sample->tail_variance / 10;
        residual_variance = (double)discarded_count * last_kept;
    } else if (eigenpair_count >= count_sample_rows(problem, LEADING_COUNT)) {
        residual_variance = (double)order * sample->tail_variance;
        last_kept = residual_variance / (double)eigenpair_count;
    }
    return (discarded_count > 0 && sample->low_variance_count >= discarded_count) ||
           pca_requires_f64(problem, eigenpair_count, sample, last_kept, residual_variance);
}

/* Whether over half of the components would need refinement, which costs more than a QR factorization. At least half
 * are below twice the weak ones' mean. Those that are null, or are weak only by their columns' units, refine cheaply.
 */
static bool is_too_steep_for_scatter(const pca_problem *problem, const pca_sample_spectrum *sample)
{
    return sample->tail_variance > NULL_FRACTION * sample->largest && 10 * sample->weak_column_count < problem->order &&
           !pca_meets_tolerance(problem->tolerance, 2 * sample->tail_variance, sample->largest,
                                PCA_F64_ERROR * sample->largest);
}

/* Sampling the weak components would take too many rows, but their mean variance takes few. */
bool pca_predict_scatter_outcome(pca_context *context, pca_standard_form *form, const pca_plan *plan,
                                 pca_outcome *outcome)
{
    const pca_problem *problem = form->problem;
    const int64_t count = plan->constraints.eigenpair_count, row_count = problem->data.input.rows;
    const bool is_f32 = plan->arithmetic.type == PCA_COMPUTE_F32;
    const bool may_prefer_qr = problem->options->backend == PCA_BACKEND_AUTO && isfinite(plan->budget) &&
                               problem->input_kind == PCA_INPUT_ROWS && !pca_is_sparse(&problem->data) &&
                               !problem->has_f32_bounds && count == problem->order && row_count >= 4 * problem->d &&
                               pca_is_path_enabled(PCA_PATH_STEEP_PREDICTION);
    if (!(is_f32 || may_prefer_qr) || problem->data.reader || problem->order < 8 * LEADING_COUNT ||
        (double)row_count * (double)problem->d < 1e6)
        return true;
    pca_sample_spectrum sample;
    if (!pca_compute_sample_spectrum(context, form, plan->arithmetic.type, count, pca_min(count, LEADING_COUNT),
                                     &sample))
        return false;
    if (is_f32 && is_too_weak_for_f32(problem, count, &sample)) *outcome = PCA_NEEDS_F64;
    if (may_prefer_qr && is_too_steep_for_scatter(problem, &sample)) {
        pca_record_path(PCA_PATH_STEEP_PREDICTION);
        *outcome = PCA_NOT_VERIFIED;
    }
    return true;
}
