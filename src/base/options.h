/* options.h: the settings of a fit. */
#pragma once

#include "base/context.h"

typedef enum pca_component_selection : uint8_t {
    PCA_SELECT_ALL,
    PCA_SELECT_COUNT,
    PCA_SELECT_FRACTION,
    PCA_SELECT_MLE
} pca_component_selection;

/* The relative error allowed in a standard deviation, unless the options set one or the input has the f32 bounds. */
constexpr double PCA_F64_TOLERANCE = 1e-8;

/* One value for each column. */
typedef struct pca_column_values {
    double *values; /* NULL if none were given */
    int64_t count;
} pca_column_values;

/* The handle of pca_options_new() owns its column values. A copy of the struct borrows them. */
struct pca_options {
    pca_component_selection selection;
    int64_t component_count;
    double variance_fraction;
    pca_backend backend;
    pca_engine_kind engine;
    bool center, scale, whiten; /* read the first two through pca_centers_on_mean() and pca_scales_by_rms() */
    pca_column_values centers, scales;
    double ddof;
    bool has_tolerance;
    double tolerance;
    pca_missing_policy missing_policy;
    double missing_code; /* NaN if there is none */
    int64_t max_iterations;
    int64_t stream_rank;
    int thread_count;
    int64_t memory_limit;
    pca_progress_fn progress;
    void *progress_user;
};

/* Whether the fit keeps the bounds on standard deviations and on the noise variance, rather than on variances. */
static inline bool pca_is_strict(const pca_options *options)
{
    return options->backend == PCA_BACKEND_AUTO || options->backend == PCA_BACKEND_SVD;
}

/* Whether the centers and the scales are estimated from the data. Given ones take precedence. */
static inline bool pca_centers_on_mean(const pca_options *options)
{
    return options->center && !options->centers.values;
}

static inline bool pca_scales_by_rms(const pca_options *options)
{
    return options->scale && !options->scales.values;
}

/* Records PCA_ERR_SHAPE unless the argument `name`, of `count` elements, has one for each of `d` columns. */
[[nodiscard]] static inline bool pca_check_column_count(pca_context *context, const char *name, int64_t count,
                                                        int64_t d)
{
    return count == d || PCA_FAIL(context, PCA_ERR_SHAPE,
                                  "%s has %" PRId64 " elements, but there are %" PRId64 " columns", name, count, d);
}

[[nodiscard]] static inline bool pca_check_column_values(pca_context *context, const pca_options *options, int64_t d)
{
    return (!options->centers.values || pca_check_column_count(context, "centers", options->centers.count, d)) &&
           (!options->scales.values || pca_check_column_count(context, "scales", options->scales.count, d));
}
