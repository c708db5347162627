/* fit.c: fits a model to a dataset, as the command line specifies. */
#include "cli/fit.h"

#include "cli/support/cli_util.h"
#include "cli/support/progress.h"

#include <inttypes.h>
#include <math.h>

/* As in PLINK. */
constexpr int64_t DEFAULT_GENOTYPE_COMPONENTS = 10;

constexpr int64_t DEFAULT_MAX_VALIDATED_COMPONENTS = 32;
constexpr int64_t FOLD_COUNT = 5;

/* The library fits a source of up to MAX_SINGLE_PASS_ORDER rows or columns by a direct solver, since it counts a pass
 * as I/O. Genotypes decode much faster than that: forming their Gram matrix takes as long as one Lanczos pass for every
 * 110 samples. So Lanczos gets half that time first, if that allows for the passes that separated components need. */
constexpr int64_t MAX_SINGLE_PASS_ORDER = 4096;
constexpr int64_t SAMPLES_PER_KRYLOV_PASS = 220;
constexpr int64_t MIN_KRYLOV_PASSES = 8;
constexpr int64_t MAX_KRYLOV_COMPONENTS = 32;

struct limited_source {
    pca_source source;
    int64_t remaining_passes;
};

static void check_sizes(const struct dataset *dataset, const struct arguments *arguments)
{
    const struct location file = locate_file(dataset->path);
    const int64_t min_rows = arguments->cross_validates ? 3 : 2;
    if (dataset->row_count < min_rows)
        exit_at(file, "the analysis needs at least %" PRId64 " rows, not %" PRId64, min_rows, dataset->row_count);
    const int64_t max_count = get_min(dataset->row_count, dataset->feature_count);
    if (arguments->component_count > max_count)
        exit_at(file, "--components is at most %" PRId64 " for %" PRId64 " rows of %" PRId64 " features", max_count,
                dataset->row_count, dataset->feature_count);
}

static pca_options *create_options(const struct dataset *dataset, const struct arguments *arguments)
{
    pca_error error;
    pca_options *options = nullptr;
    check_library_status(pca_options_new(&options, &error), dataset->path, &error);
    if (dataset->format == FORMAT_BED) {
        const int64_t max_count = get_min(dataset->row_count, dataset->feature_count);
        pca_options_set_components(options, get_min(DEFAULT_GENOTYPE_COMPONENTS, max_count));
        pca_options_set_missing_policy(options, PCA_MISSING_MEAN);
    }
    if (dataset->default_scales && !arguments->scales)
        check_library_status(
            pca_options_set_column_scales(options, dataset->default_scales, dataset->feature_count, &error),
            dataset->path, &error);
    if (arguments->component_count) pca_options_set_components(options, arguments->component_count);
    if (arguments->variance_fraction > 0) pca_options_set_variance_fraction(options, arguments->variance_fraction);
    if (arguments->missing_policy != PCA_MISSING_ERROR)
        pca_options_set_missing_policy(options, arguments->missing_policy);
    pca_options_set_missing_code(options, arguments->input.missing_code);
    pca_options_set_scale(options, arguments->scales);
    pca_options_set_whiten(options, arguments->whitens);
    pca_options_set_backend(options, arguments->backend);
    pca_options_set_threads(options, arguments->input.thread_count);
    return options;
}

/* Returns the positive number of components with the smallest prediction error. */
static int64_t cross_validate(const struct dataset *dataset, const pca_input *x, pca_options *options,
                              int64_t max_count, FILE *report)
{
    const int64_t fold_count = get_min(FOLD_COUNT, x->rows);
    const int64_t training_rows = x->rows - (x->rows + fold_count - 1) / fold_count;
    /* Each model needs a residual to predict with. */
    const int64_t limit = get_max(1, get_min(training_rows - 2, x->cols - 1));
    max_count = get_min(max_count ? max_count : DEFAULT_MAX_VALIDATED_COMPONENTS, limit);
    double *errors = resize_array(nullptr, max_count + 1, sizeof *errors);
    pca_options_set_progress(options, show_progress, "Validating");
    pca_error error;
    const pca_status status = pca_cross_validate_components(options, x, max_count, (int32_t)fold_count, errors, &error);
    check_dataset_status(dataset, nullptr, status, &error);

    int64_t best = 1;
    for (int64_t count = 2; count <= max_count; count++)
        if (errors[count] < errors[best]) best = count;
    fprintf(report, "Cross-validation, %" PRId64 " folds\n%-10s %19s\n", fold_count, "Components",
            "Mean squared error");
    for (int64_t count = 0; count <= max_count; count++)
        fprintf(report, "%-10" PRId64 " %19.6g%s\n", count, errors[count], count == best ? "  kept" : "");
    fputc('\n', report);
    if (errors[0] < errors[best])
        warn_at(locate_file(dataset->path), "no component predicts held-out values better than the column means do");
    else if (best == max_count && max_count < limit)
        warn_at(locate_file(dataset->path), "the error may fall further; give --components to try more than %" PRId64,
                best);
    free(errors);
    return best;
}

static int read_limited_block(int64_t start, pca_input *block, void *user)
{
    struct limited_source *limited = user;
    if (start == 0 && limited->remaining_passes-- == 0) return 1;
    return limited->source.read_block(start, block, limited->source.user);
}

/* Returns nullptr if Lanczos does not suit the problem, or does not converge in time. */
static pca_model *try_krylov_fit(struct dataset *dataset, const struct arguments *arguments, pca_options *options)
{
    const int64_t order = get_min(dataset->row_count, dataset->feature_count);
    struct limited_source limited = {make_source(dataset), order / SAMPLES_PER_KRYLOV_PASS};
    if (dataset->format != FORMAT_BED || arguments->backend != PCA_BACKEND_AUTO || arguments->variance_fraction > 0 ||
        arguments->missing_policy == PCA_MISSING_EM || arguments->component_count > MAX_KRYLOV_COMPONENTS ||
        order > MAX_SINGLE_PASS_ORDER || limited.remaining_passes < MIN_KRYLOV_PASSES)
        return nullptr;
    pca_source source = limited.source;
    source.read_block = read_limited_block;
    source.user = &limited;
    pca_model *model = nullptr;
    pca_options_set_backend(options, PCA_BACKEND_KRYLOV);
    const pca_status status = pca_fit_source(options, &source, &model, nullptr);
    pca_options_set_backend(options, PCA_BACKEND_AUTO);
    return status == PCA_OK ? model : nullptr;
}

static pca_model *fit_model(struct dataset *dataset, const struct arguments *arguments, FILE *report)
{
    pca_options *options = create_options(dataset, arguments);
    const bool uses_whole_matrix = dataset->matrix.values || arguments->cross_validates || should_load_matrix(dataset);
    struct loaded_matrix matrix = uses_whole_matrix ? load_matrix(dataset) : (struct loaded_matrix){};
    if (arguments->cross_validates)
        pca_options_set_components(options,
                                   cross_validate(dataset, &matrix.view, options, arguments->component_count, report));

    pca_options_set_progress(options, show_progress, "Fitting");
    const pca_source source = make_source(dataset);
    pca_model *model = uses_whole_matrix ? nullptr : try_krylov_fit(dataset, arguments, options);
    if (!model) {
        pca_error error;
        const pca_status status = uses_whole_matrix ? pca_fit(options, &matrix.view, &model, &error)
                                                    : pca_fit_source(options, &source, &model, &error);
        check_dataset_status(dataset, nullptr, status, &error);
    }
    free_loaded_matrix(&matrix);
    pca_options_free(options);
    return model;
}

/* Without scaling, a column in small units can be nearly all that the analysis sees. */
static void warn_of_dominant_feature(const struct analysis *analysis)
{
    size_t feature = 0;
    find_top_features(analysis, 1, 1, &feature);
    const double share =
        pca_model_explained_variance_ratio(analysis->model)[0] * pow(get_loading(analysis, feature, 0), 2);
    if (analysis->feature_count > 1 && share > 0.9)
        warn_at(locate_file(analysis->dataset->path),
                "\"%s\" alone has over 90%% of the variance; if the columns have different units, give --scale",
                format_for_message(get_analysis_feature_name(analysis, feature, &(struct feature_name){})).text);
}

struct analysis fit_dataset(struct dataset *dataset, const struct arguments *arguments, FILE *report)
{
    check_sizes(dataset, arguments);
    pca_model *model = fit_model(dataset, arguments, report);
    pca_error error;
    if (dataset->feature_names)
        check_library_status(pca_model_set_feature_names(model, dataset->feature_names, dataset->feature_count, &error),
                             dataset->path, &error);
    struct analysis analysis = create_analysis(model);
    analysis.dataset = dataset;
    if (!arguments->scales && !dataset->default_scales) warn_of_dominant_feature(&analysis);
    return analysis;
}
