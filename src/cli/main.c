/* main.c: the pca program. It fits or loads a model, and writes the requested results. */
#include "cli/fit.h"
#include "cli/input/open_dataset.h"
#include "cli/output/results.h"
#include "cli/support/cli_util.h"

#include <locale.h>
#include <math.h>

typedef void result_writer(const struct output_file *output, const struct analysis *analysis);

static result_writer *const RESULT_WRITERS[OUTPUT_COUNT] = {
    [OUTPUT_MODEL] = write_model, [OUTPUT_SCORES] = write_scores, [OUTPUT_LOADINGS] = write_loadings,
    [OUTPUT_SCREE] = write_scree, [OUTPUT_BIPLOT] = write_biplot,
};

static result_writer *const TABLE_WRITERS[COMMAND_COUNT] = {
    [COMMAND_TRANSFORM] = write_scores,
    [COMMAND_INVERSE] = write_reconstruction,
    [COMMAND_IMPUTE] = write_imputed,
    [COMMAND_DIAGNOSE] = write_diagnostics,
};

/* A result on standard output is the only thing there. */
static FILE *select_report_stream(const struct arguments *arguments)
{
    for (int i = 0; i < OUTPUT_COUNT; i++)
        if (is_standard_output(arguments->output_paths[i])) return stderr;
    return stdout;
}

/* Replaces no file until every result is complete. */
static void write_results(const struct arguments *arguments, const struct analysis *analysis,
                          struct output_file *outputs)
{
    if (outputs[OUTPUT_BIPLOT].file && analysis->component_count < 2)
        exit_at(locate_file(analysis->dataset->path), "--biplot needs 2 components, but the analysis has 1");
    if (!outputs[OUTPUT_TABLE].file) write_report(select_report_stream(arguments), analysis);
    flush_standard_output();
    for (int i = 0; i < OUTPUT_COUNT; i++) {
        if (!outputs[i].file) continue;
        (i == OUTPUT_TABLE ? TABLE_WRITERS[arguments->command] : RESULT_WRITERS[i])(&outputs[i], analysis);
        flush_output_file(&outputs[i]);
    }
    for (int i = 0; i < OUTPUT_COUNT; i++)
        if (outputs[i].file) commit_output_file(&outputs[i]);
}

static void run_fit(const struct arguments *arguments, struct output_file *outputs)
{
    struct read_options options = arguments->input;
    options.allows_missing = arguments->missing_policy != PCA_MISSING_ERROR;
    options.may_fill_means = arguments->missing_policy != PCA_MISSING_EM;
    struct dataset *dataset = open_dataset(&options);
    struct analysis analysis = fit_dataset(dataset, arguments, select_report_stream(arguments));
    write_results(arguments, &analysis, outputs);
    free_analysis(&analysis);
    close_dataset(dataset);
}

static struct analysis load_analysis(const struct arguments *arguments)
{
    struct input_file file = open_input_file(arguments->model_path);
    pca_model *model = nullptr;
    pca_error error;
    if (pca_model_from_bytes(map_input_file(&file), file.size, &model, &error) != PCA_OK)
        exit_at(locate_file(file.path), "cannot load the model: %s", error.message);
    pca_model_set_threads(model, arguments->input.thread_count);
    if (arguments->component_count > pca_model_n_components(model))
        exit_at(locate_file(file.path), "--components is at most %lld for this model",
                (long long)pca_model_n_components(model));
    close_input_file(&file);
    return create_analysis(model);
}

static void apply_model(const struct arguments *arguments, struct analysis *analysis, struct output_file *outputs)
{
    struct read_options options = arguments->input;
    const char **component_names = create_component_names(analysis->component_count);
    if (arguments->command == COMMAND_INVERSE) {
        options.expected_features = (struct string_list){component_names, analysis->component_count};
    } else {
        options.expected_features = (struct string_list){analysis->feature_names, analysis->feature_count};
        options.allows_missing =
            arguments->command == COMMAND_IMPUTE || pca_model_get_missing_policy(analysis->model) != PCA_MISSING_ERROR;
        if (isnan(options.missing_code)) options.missing_code = pca_model_get_missing_code(analysis->model);
    }
    analysis->dataset = open_dataset(&options);
    write_results(arguments, analysis, outputs);
    close_dataset(analysis->dataset);
    free(component_names);
}

static void run_with_model(const struct arguments *arguments, struct output_file *outputs)
{
    struct analysis full = load_analysis(arguments), truncated = {};
    if (arguments->component_count) truncated = truncate_analysis(&full, arguments->component_count);
    struct analysis *analysis = truncated.model ? &truncated : &full;
    if (arguments->command == COMMAND_INFO)
        write_results(arguments, analysis, outputs);
    else
        apply_model(arguments, analysis, outputs);
    free_analysis(&truncated);
    free_analysis(&full);
}

int main(int argc, char **argv)
{
    setlocale(LC_CTYPE, "C.UTF-8"); /* Text is UTF-8 once it is read, whatever the user's locale. */
    struct arguments arguments = parse_arguments(argc, argv);
    /* An output that cannot be written is reported before the computation. */
    struct output_file outputs[OUTPUT_COUNT] = {};
    for (int i = 0; i < OUTPUT_COUNT; i++)
        if (arguments.output_paths[i]) outputs[i] = open_output_file(arguments.output_paths[i]);
    (arguments.command == COMMAND_FIT ? run_fit : run_with_model)(&arguments, outputs);
    free_arguments(&arguments);
    return EXIT_SUCCESS;
}
