/* score_reader.c: a dataset that is stored by column gives all its scores as one block. */
#include "cli/output/score_reader.h"

#include "cli/support/cli_util.h"
#include "cli/support/progress.h"

struct score_reader open_scores(const struct analysis *analysis, const char *progress_title)
{
    /* The rows of a whole matrix are not copied, so only the scores take memory. */
    const size_t row_width = analysis->dataset->matrix.values ? analysis->component_count : analysis->feature_count;
    return (struct score_reader){
        .block = begin_row_blocks((int64_t)row_width, true), .analysis = analysis, .progress_title = progress_title};
}

[[nodiscard]] static bool read_next_rows(struct dataset *dataset, struct row_block *block)
{
    if (!dataset->read_columns) return read_row_block(dataset, block);
    if (block->matrix.rows > 0) return false;
    block->matrix.rows = dataset->row_count;
    block->labels = dataset->labels;
    return true;
}

bool read_scores(struct score_reader *reader)
{
    const struct analysis *analysis = reader->analysis;
    struct dataset *dataset = analysis->dataset;
    if (!read_next_rows(dataset, &reader->block)) {
        erase_progress();
        free(reader->scores);
        return false;
    }
    show_progress((double)reader->block.start / (double)dataset->row_count, (void *)reader->progress_title);
    const pca_input *x = &reader->block.matrix;
    reader->scores =
        reserve_array(reader->scores, &reader->capacity, x->rows, analysis->component_count * sizeof(double));
    const pca_output scores =
        pca_output_row_major(reader->scores, PCA_F64, x->rows, (int64_t)analysis->component_count);
    const pca_source source = make_source(dataset);
    pca_error error;
    const pca_status status = dataset->read_columns ? pca_transform_source(analysis->model, &source, &scores, &error)
                                                    : pca_transform(analysis->model, x, &scores, &error);
    check_dataset_status(dataset, &reader->block, status, &error);
    return true;
}
