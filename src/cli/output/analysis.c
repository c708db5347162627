/* analysis.c: reads a model's names and loadings. */
#include "cli/output/analysis.h"

#include "cli/support/cli_util.h"

#include <stdio.h>

struct analysis create_analysis(pca_model *model)
{
    struct analysis analysis = {
        .model = model, .component_count = pca_model_n_components(model), .feature_count = pca_model_n_features(model)};
    if (!pca_model_get_feature_name(model, 0)) return analysis;
    analysis.feature_names = resize_array(nullptr, analysis.feature_count, sizeof *analysis.feature_names);
    for (size_t i = 0; i < analysis.feature_count; i++)
        analysis.feature_names[i] = pca_model_get_feature_name(model, (int64_t)i);
    return analysis;
}

struct analysis truncate_analysis(const struct analysis *analysis, size_t component_count)
{
    pca_model *model = nullptr;
    pca_error error;
    check_library_status(pca_model_truncate(analysis->model, (int64_t)component_count, &model, &error), "--components",
                         &error);
    struct analysis truncated = create_analysis(model);
    truncated.dataset = analysis->dataset;
    truncated.full_model = analysis->model;
    return truncated;
}

void free_analysis(struct analysis *analysis)
{
    free(analysis->feature_names);
    pca_model_free(analysis->model);
}

const char *get_analysis_feature_name(const struct analysis *analysis, size_t feature, struct feature_name *buffer)
{
    const char *const *names = analysis->feature_names;
    if (!names && analysis->dataset) names = analysis->dataset->feature_names;
    return get_feature_name(names, (int64_t)feature, buffer);
}

double get_loading(const struct analysis *analysis, size_t feature, size_t component)
{
    return pca_model_components(analysis->model)[component * analysis->feature_count + feature];
}

static double compute_explained_share(const struct analysis *analysis, size_t feature, size_t component_count)
{
    const double *ratios = pca_model_explained_variance_ratio(analysis->model);
    double sum = 0;
    for (size_t i = 0; i < component_count; i++) {
        const double loading = get_loading(analysis, feature, i);
        sum += ratios[i] * loading * loading;
    }
    return sum;
}

size_t find_top_features(const struct analysis *analysis, size_t component_count, size_t max_count, size_t *features)
{
    size_t count = 0;
    for (size_t candidate = 0; candidate < analysis->feature_count; candidate++) {
        const double share = compute_explained_share(analysis, candidate, component_count);
        size_t index = count;
        for (; index > 0 && compute_explained_share(analysis, features[index - 1], component_count) < share; index--)
            if (index < max_count) features[index] = features[index - 1];
        if (index < max_count) features[index] = candidate;
        if (count < max_count) count++;
    }
    return count;
}

const char **create_component_names(size_t component_count)
{
    constexpr size_t NAME_SIZE = 24;
    const char **names = resize_array(nullptr, component_count, sizeof *names + NAME_SIZE);
    char *text = (char *)(names + component_count);
    for (size_t i = 0; i < component_count; i++, text += NAME_SIZE) {
        snprintf(text, NAME_SIZE, "PC%zu", i + 1);
        names[i] = text;
    }
    return names;
}
