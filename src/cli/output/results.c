/* results.c: the results that are one library call for each block of rows. */
#include "cli/output/results.h"

#include "cli/csv/encoding.h"
#include "cli/output/score_reader.h"
#include "cli/output/table_writer.h"
#include "cli/support/cli_util.h"
#include "cli/support/progress.h"

void write_scores(const struct output_file *output, const struct analysis *analysis)
{
    const char **names = create_component_names(analysis->component_count);
    const struct table_layout layout = make_row_layout(analysis->dataset, analysis->component_count, names);
    const struct table_writer writer = begin_table(output, &layout);
    for (struct score_reader reader = open_scores(analysis, "Writing"); read_scores(&reader);)
        write_table_rows(&writer, &reader.block, reader.scores);
    free(names);
}

static struct csv_style select_loadings_style(const struct analysis *analysis)
{
    if (analysis->dataset) return analysis->dataset->style;
    struct csv_style style = DEFAULT_CSV_STYLE;
    for (size_t i = 0; analysis->feature_names && i < analysis->feature_count && style.is_ascii; i++)
        find_invalid_byte(analysis->feature_names[i], strlen(analysis->feature_names[i]), &style.is_ascii);
    return style;
}

void write_loadings(const struct output_file *output, const struct analysis *analysis)
{
    constexpr size_t BLOCK_ROWS = 256;
    const size_t component_count = analysis->component_count;
    const char **names = create_component_names(component_count);
    const struct table_layout layout = {.style = select_loadings_style(analysis),
                                        .row_count = (int64_t)analysis->feature_count,
                                        .label_count = 1,
                                        .label_columns = &(struct label_column){.name = "measurement"},
                                        .value_count = component_count,
                                        .value_names = names};
    const struct table_writer writer = begin_table(output, &layout);
    double *loadings = resize_array(nullptr, BLOCK_ROWS, component_count * sizeof *loadings);
    struct feature_name buffers[BLOCK_ROWS];
    const char *labels[BLOCK_ROWS];
    for (size_t start = 0; start < analysis->feature_count; start += BLOCK_ROWS) {
        size_t count = 0;
        for (; count < BLOCK_ROWS && start + count < analysis->feature_count; count++) {
            labels[count] = get_analysis_feature_name(analysis, start + count, &buffers[count]);
            for (size_t i = 0; i < component_count; i++)
                loadings[count * component_count + i] = get_loading(analysis, start + count, i);
        }
        write_table_rows(&writer, &(struct row_block){.matrix = {.rows = (int64_t)count}, .labels = labels}, loadings);
    }
    free(loadings);
    free(names);
}

typedef pca_status row_function(const pca_model *, const pca_input *, const pca_output *, pca_error *);

/* Writes the dataset's labels, and the value of each of the model's features that `compute_rows` returns. */
static void write_feature_rows(const struct output_file *output, const struct analysis *analysis,
                               row_function *compute_rows, const char *const *names, const size_t *column_order)
{
    struct dataset *dataset = analysis->dataset;
    const int64_t width = (int64_t)analysis->feature_count;
    struct table_layout layout = make_row_layout(dataset, width, names);
    layout.index_name = nullptr;
    layout.column_order = column_order;
    layout.is_data = true;
    const struct table_writer writer = begin_table(output, &layout);

    struct row_block block = begin_row_blocks(width, true);
    double *values = resize_array(nullptr, block.max_rows, width * sizeof *values);
    while (read_row_block(dataset, &block)) {
        const pca_output rows = pca_output_row_major(values, PCA_F64, block.matrix.rows, width);
        pca_error error;
        check_dataset_status(dataset, &block, compute_rows(analysis->model, &block.matrix, &rows, &error), &error);
        write_table_rows(&writer, &block, values);
        show_progress((double)block.start / (double)dataset->row_count, "Writing");
    }
    erase_progress();
    free(values);
}

void write_reconstruction(const struct output_file *output, const struct analysis *analysis)
{
    write_feature_rows(output, analysis, pca_inverse_transform, analysis->feature_names, nullptr);
}

void write_imputed(const struct output_file *output, const struct analysis *analysis)
{
    const struct dataset *dataset = analysis->dataset;
    write_feature_rows(output, analysis, pca_impute_missing,
                       dataset->feature_names ? dataset->feature_names : analysis->feature_names,
                       dataset->column_order);
}

void write_model(const struct output_file *output, const struct analysis *analysis)
{
    size_t size = 0;
    pca_error error;
    check_library_status(pca_model_to_bytes(analysis->model, nullptr, 0, &size, &error), output->path, &error);
    void *bytes = resize_array(nullptr, size, 1);
    check_library_status(pca_model_to_bytes(analysis->model, bytes, size, &size, &error), output->path, &error);
    fwrite(bytes, 1, size, output->file);
    free(bytes);
}
