/* analysis.h: a model with its feature names, and the dataset that it is applied to. */
#pragma once

#include "cli/input/dataset.h"

struct analysis {
    pca_model *model;
    const pca_model *full_model; /* that `model` was truncated from, or nullptr */
    size_t component_count, feature_count;
    const char **feature_names; /* They belong to the model. nullptr if it has none. */
    struct dataset *dataset;    /* nullptr until one is opened */
};

/* The analysis takes over `model`. */
struct analysis create_analysis(pca_model *model);

/* Returns an analysis of the same dataset with the first `component_count` components. */
struct analysis truncate_analysis(const struct analysis *analysis, size_t component_count);

/* Does not close the dataset. */
void free_analysis(struct analysis *analysis);

/* The model's name for a feature, or else the dataset's, or else "column 3". */
const char *get_analysis_feature_name(const struct analysis *analysis, size_t feature, struct feature_name *buffer);

double get_loading(const struct analysis *analysis, size_t feature, size_t component);

/* Lists at most `max_count` features with the most variance along the first `component_count` components, largest
 * first. Returns their number. */
size_t find_top_features(const struct analysis *analysis, size_t component_count, size_t max_count, size_t *features);

/* "PC1" to "PCk". One free() releases the array and the strings. */
const char **create_component_names(size_t component_count);
