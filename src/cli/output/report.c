/* report.c: prints the variance table and the leading loadings. */
#include "cli/output/results.h"

#include <inttypes.h>
#include <math.h>

constexpr size_t MAX_VARIANCE_ROWS = 20;
constexpr size_t MAX_LOADING_ROWS = 30;
constexpr size_t MAX_LOADING_COLUMNS = 5;
constexpr int MAX_NAME_WIDTH = 32;

static void print_variances(FILE *file, const struct analysis *analysis)
{
    const double *variances = pca_model_explained_variance(analysis->model);
    const double *ratios = pca_model_explained_variance_ratio(analysis->model);
    double cumulative = 0;

    fprintf(file, "\n%-9s %13s %9s %11s\n", "Component", "Variance", "Share", "Cumulative");
    for (size_t i = 0; i < analysis->component_count; i++) {
        cumulative += ratios[i];
        const bool is_last = i + 1 == analysis->component_count;
        if (i == MAX_VARIANCE_ROWS && !is_last) fprintf(file, "...\n");
        if (i < MAX_VARIANCE_ROWS || is_last)
            fprintf(file, "PC%-7zu %13.6g %8.2f%% %10.2f%%\n", i + 1, variances[i], 100 * ratios[i], 100 * cumulative);
    }
}

static struct display_text format_feature_name(const struct analysis *analysis, size_t feature)
{
    return format_for_terminal(get_analysis_feature_name(analysis, feature, &(struct feature_name){}), MAX_NAME_WIDTH);
}

static void print_loadings(FILE *file, const struct analysis *analysis)
{
    const size_t column_count =
        analysis->component_count < MAX_LOADING_COLUMNS ? analysis->component_count : MAX_LOADING_COLUMNS;
    size_t features[MAX_LOADING_ROWS];
    const size_t row_count = find_top_features(analysis, column_count, MAX_LOADING_ROWS, features);
    if (row_count == analysis->feature_count)
        for (size_t row = 0; row < row_count; row++) features[row] = row; /* All are listed, so in the file's order. */

    int width = sizeof "Loadings";
    for (size_t row = 0; row < row_count; row++) {
        const int name_width = format_feature_name(analysis, features[row]).width;
        if (name_width > width) width = name_width;
    }

    fprintf(file, "\n%-*s", width, "Loadings");
    for (size_t i = 0; i < column_count; i++) fprintf(file, "      PC%zu", i + 1);
    for (size_t row = 0; row < row_count; row++) {
        const struct display_text name = format_feature_name(analysis, features[row]);
        fprintf(file, "\n%s%*s", name.text, width - name.width, "");
        for (size_t i = 0; i < column_count; i++) fprintf(file, " %8.4f", get_loading(analysis, features[row], i));
    }
    fputc('\n', file);
    if (row_count < analysis->feature_count)
        fprintf(file, "These are the strongest %zu of %zu; --loadings FILE writes all.\n", row_count,
                analysis->feature_count);
}

static void print_settings(FILE *file, const struct analysis *analysis)
{
    const pca_model *model = analysis->model;
    bool is_centered = false, is_scaled = false;
    for (size_t j = 0; j < analysis->feature_count; j++) {
        is_centered |= pca_model_mean(model)[j] != 0;
        is_scaled |= pca_model_scale(model)[j] != 1;
    }
    /* A saved model does not record whether means of zero were computed. */
    is_centered |= analysis->dataset != nullptr;
    fprintf(file, "%" PRId64 " rows, %zu feature%s%s%s%s; backend %s\n", pca_model_n_samples(model),
            analysis->feature_count, analysis->feature_count == 1 ? "" : "s", is_centered ? ", centered" : "",
            is_scaled ? ", scaled" : "", pca_model_whitens(model) ? ", whitened" : "",
            pca_backend_name(pca_model_backend(model)));
    if (pca_model_get_missing_policy(model) != PCA_MISSING_ERROR)
        fprintf(file, "Missing values: %s\n", pca_model_get_missing_policy(model) == PCA_MISSING_EM ? "em" : "mean");
    if (!isnan(pca_model_get_missing_code(model)))
        fprintf(file, "Missing code: %.15g\n", pca_model_get_missing_code(model));
}

void write_report(FILE *file, const struct analysis *analysis)
{
    print_settings(file, analysis);
    print_variances(file, analysis);
    print_loadings(file, analysis);
}
