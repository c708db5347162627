/* diagnostics.c: each row's T^2 and Q, and the feature that contributes most to each.
 *
 * With z the standardized row, V the components and t = Vz, feature j contributes z_j (V' diag(1/variance) t)_j to T^2,
 * and (z - V't)_j^2 to Q. Each set of contributions sums to its statistic. */
#include "cli/output/results.h"
#include "cli/output/table_writer.h"
#include "cli/support/cli_util.h"
#include "cli/support/progress.h"

#include <inttypes.h>
#include <math.h>

constexpr double CONFIDENCE = 0.99;

enum { COLUMN_T2, COLUMN_Q, COLUMN_T2_FEATURE, COLUMN_Q_FEATURE, COLUMN_COUNT };
static const char *const COLUMN_NAMES[COLUMN_COUNT] = {"T2", "Q", "T2_column", "Q_column"};

/* Row-major arrays for one block. */
struct workspace {
    double *completed, *reconstructed, *scores, *distances[2], *results;
};

static void invert_scores(const struct analysis *analysis, const struct row_block *block, const struct workspace *work)
{
    const int64_t rows = block->matrix.rows;
    const pca_input scores = pca_input_row_major(work->scores, PCA_F64, rows, (int64_t)analysis->component_count);
    const pca_output output =
        pca_output_row_major(work->reconstructed, PCA_F64, rows, (int64_t)analysis->feature_count);
    pca_error error;
    check_dataset_status(analysis->dataset, block, pca_inverse_transform(analysis->model, &scores, &output, &error),
                         &error);
}

static void compute_scores_and_distances(const struct analysis *analysis, const struct row_block *block,
                                         const struct workspace *work)
{
    const pca_input *x = &block->matrix;
    const pca_output completed = pca_output_row_major(work->completed, PCA_F64, x->rows, x->cols);
    const pca_input completed_input = pca_input_row_major(work->completed, PCA_F64, x->rows, x->cols);
    const pca_output scores = pca_output_row_major(work->scores, PCA_F64, x->rows, (int64_t)analysis->component_count);
    pca_error error;
    pca_status status =
        pca_distances(analysis->model, x, work->distances[COLUMN_T2], work->distances[COLUMN_Q], &error);
    if (status == PCA_OK) status = pca_impute_missing(analysis->model, x, &completed, &error);
    if (status == PCA_OK) status = pca_transform(analysis->model, &completed_input, &scores, &error);
    check_dataset_status(analysis->dataset, block, status, &error);
}

/* Returns the index of the largest contribution, or NaN if none is positive. */
static double find_top_contribution(const struct analysis *analysis, const struct workspace *work, int64_t row,
                                    bool is_q)
{
    const double *mean = pca_model_mean(analysis->model), *scale = pca_model_scale(analysis->model);
    const double *x = work->completed + row * analysis->feature_count;
    const double *reconstructed = work->reconstructed + row * analysis->feature_count;
    double index = NAN, largest = 0;
    for (size_t j = 0; j < analysis->feature_count; j++) {
        const double contribution = is_q ? fabs(x[j] - reconstructed[j]) / scale[j]
                                         : (x[j] - mean[j]) / scale[j] * ((reconstructed[j] - mean[j]) / scale[j]);
        if (contribution <= largest) continue;
        largest = contribution;
        index = (double)j;
    }
    return index;
}

static void diagnose_block(const struct analysis *analysis, const struct row_block *block, const struct workspace *work)
{
    const size_t component_count = analysis->component_count;
    const bool has_residual = component_count < analysis->feature_count;
    compute_scores_and_distances(analysis, block, work);
    if (has_residual) invert_scores(analysis, block, work);
    const double *variances = pca_model_explained_variance(analysis->model);
    for (int64_t row = 0; row < block->matrix.rows; row++) {
        double *results = work->results + row * COLUMN_COUNT;
        results[COLUMN_T2] = work->distances[COLUMN_T2][row];
        results[COLUMN_Q] = work->distances[COLUMN_Q][row];
        results[COLUMN_Q_FEATURE] = has_residual ? find_top_contribution(analysis, work, row, true) : NAN;
        /* The common factor variances[0] keeps the result from being lost beside the mean. */
        for (size_t i = 0; i < component_count; i++)
            work->scores[row * component_count + i] *= variances[i] > 0 ? variances[0] / variances[i] : 0;
    }
    invert_scores(analysis, block, work);
    for (int64_t row = 0; row < block->matrix.rows; row++)
        work->results[row * COLUMN_COUNT + COLUMN_T2_FEATURE] = find_top_contribution(analysis, work, row, false);
}

static struct workspace allocate_workspace(const struct analysis *analysis, int64_t rows)
{
    return (struct workspace){
        .completed = resize_array(nullptr, rows, analysis->feature_count * sizeof(double)),
        .reconstructed = resize_array(nullptr, rows, analysis->feature_count * sizeof(double)),
        .scores = resize_array(nullptr, rows, analysis->component_count * sizeof(double)),
        .distances = {resize_array(nullptr, rows, sizeof(double)), resize_array(nullptr, rows, sizeof(double))},
        .results = resize_array(nullptr, rows, COLUMN_COUNT * sizeof(double))};
}

static void free_workspace(const struct workspace *work)
{
    free(work->completed);
    free(work->reconstructed);
    free(work->scores);
    free(work->distances[COLUMN_T2]);
    free(work->distances[COLUMN_Q]);
    free(work->results);
}

/* Returns NaN if the model cannot give the limit. */
static double compute_limit(const struct analysis *analysis, int column)
{
    const pca_model *model = analysis->full_model ? analysis->full_model : analysis->model;
    double limit = 0;
    const pca_status status =
        pca_distance_limits(model, (int64_t)analysis->component_count, CONFIDENCE,
                            column == COLUMN_T2 ? &limit : nullptr, column == COLUMN_Q ? &limit : nullptr, nullptr);
    return status == PCA_OK && limit > 0 ? limit : NAN;
}

void write_diagnostics(const struct output_file *output, const struct analysis *analysis)
{
    struct dataset *dataset = analysis->dataset;
    struct table_layout layout = make_row_layout(dataset, COLUMN_COUNT, COLUMN_NAMES);
    layout.feature_index_count = 2;
    layout.feature_names = analysis->feature_names ? analysis->feature_names : dataset->feature_names;
    const struct table_writer writer = begin_table(output, &layout);

    const double limits[2] = {compute_limit(analysis, COLUMN_T2), compute_limit(analysis, COLUMN_Q)};
    int64_t outlier_counts[2] = {};
    struct row_block block = begin_row_blocks(2 * (int64_t)analysis->feature_count + COLUMN_COUNT, true);
    const struct workspace work = allocate_workspace(analysis, block.max_rows);
    while (read_row_block(dataset, &block)) {
        diagnose_block(analysis, &block, &work);
        write_table_rows(&writer, &block, work.results);
        for (int column = COLUMN_T2; column <= COLUMN_Q; column++)
            for (int64_t row = 0; row < block.matrix.rows; row++)
                outlier_counts[column] += work.distances[column][row] > limits[column];
        show_progress((double)block.start / (double)dataset->row_count, "Writing");
    }
    erase_progress();
    free_workspace(&work);
    for (int column = COLUMN_T2; column <= COLUMN_Q; column++)
        if (!isnan(limits[column]))
            warn_at(locate_file(dataset->path),
                    "%" PRId64 " of %" PRId64 " rows exceed the %g%% limit of %s, which is %g", outlier_counts[column],
                    dataset->row_count, 100 * CONFIDENCE, COLUMN_NAMES[column], limits[column]);
    if (isnan(limits[COLUMN_Q]) && !analysis->full_model && analysis->component_count < analysis->feature_count)
        warn_at(locate_file(dataset->path), "for a limit of Q, fit every component and give --components here");
}
