/* dataset.c: reads a dataset in blocks, as a source, or whole. */
#include "cli/input/dataset.h"

#include "cli/support/cli_util.h"
#include "cli/support/progress.h"

#include <inttypes.h>
#include <stdio.h>

constexpr int64_t BLOCK_ELEMENT_COUNT = 1 << 19;
constexpr int64_t MIN_BLOCK_ROWS = 16;
constexpr int64_t MAX_LOADED_ELEMENT_COUNT = 1 << 21;

struct row_block begin_row_blocks(int64_t row_width, bool needs_labels)
{
    return (struct row_block){.max_rows = get_max(BLOCK_ELEMENT_COUNT / row_width, MIN_BLOCK_ROWS),
                              .needs_labels = needs_labels};
}

bool read_row_block(struct dataset *dataset, struct row_block *block)
{
    block->start += block->matrix.rows;
    if (block->start == dataset->row_count) return false;
    block->max_rows = get_min(block->max_rows, dataset->row_count - block->start);
    dataset->read_rows(dataset, block);
    return true;
}

static int read_source_block(int64_t start, pca_input *matrix, void *user)
{
    struct dataset *dataset = user;
    if (dataset->read_columns) {
        dataset->read_columns(dataset, start, matrix);
        return 0;
    }
    struct row_block block = begin_row_blocks(dataset->feature_count, false);
    block.start = start;
    if (!read_row_block(dataset, &block)) return 1;
    *matrix = block.matrix;
    return 0;
}

pca_source make_source(struct dataset *dataset)
{
    return (pca_source){.rows = dataset->row_count,
                        .cols = dataset->feature_count,
                        .block_axis = dataset->read_columns ? PCA_COLUMN_BLOCKS : PCA_ROW_BLOCKS,
                        .read_block = read_source_block,
                        .user = dataset};
}

void check_dataset_status(const struct dataset *dataset, const struct row_block *block, pca_status status,
                          const pca_error *error)
{
    if (status == PCA_OK) return;
    struct location location = locate_file(dataset->path);
    if (error->col >= 0 && dataset->feature_names) location.column_name = dataset->feature_names[error->col];
    if (status != PCA_ERR_NOT_FINITE || error->row < 0) exit_at(location, "%s", error->message);
    location.row = (block ? block->start : 0) + error->row + 1;
    location.column = error->col + 1;
    exit_at(location, "%s",
            strstr(error->message, "infinity") ? "the value is infinite"
                                               : "the value is missing; fit with --missing mean or --missing em");
}

bool should_load_matrix(const struct dataset *dataset)
{
    return dataset->row_count <= MAX_LOADED_ELEMENT_COUNT / dataset->feature_count ||
           (dataset->row_count <= dataset->feature_count && !dataset->read_columns);
}

/* A dataset without a `matrix` reads contiguous row-major blocks of f32 or f64. */
struct loaded_matrix load_matrix(struct dataset *dataset)
{
    struct loaded_matrix loaded = {.view = dataset->matrix};
    if (loaded.view.values) return loaded;
    const bool is_in_memory = should_load_matrix(dataset);
    if (!is_in_memory) loaded.file = create_temporary_file(dataset->path);
    struct row_block block = begin_row_blocks(dataset->feature_count, false);
    while (read_row_block(dataset, &block)) {
        const size_t row_size =
            dataset->feature_count * (block.matrix.type == PCA_F32 ? sizeof(float) : sizeof(double));
        if (is_in_memory && !loaded.memory) loaded.memory = resize_array(nullptr, dataset->row_count, row_size);
        if (is_in_memory)
            memcpy(loaded.memory + block.start * row_size, block.matrix.values, block.matrix.rows * row_size);
        else
            append_to_temporary_file(&loaded.file, block.matrix.values, block.matrix.rows * row_size);
        show_progress((double)block.start / (double)dataset->row_count, "Loading");
    }
    erase_progress();
    loaded.view = pca_input_row_major(is_in_memory ? loaded.memory : map_input_file(&loaded.file), block.matrix.type,
                                      dataset->row_count, dataset->feature_count);
    return loaded;
}

void free_loaded_matrix(struct loaded_matrix *matrix)
{
    free(matrix->memory);
    if (matrix->file.mapping) close_input_file(&matrix->file);
}

const char *get_feature_name(const char *const *names, int64_t index, struct feature_name *buffer)
{
    if (names) return names[index];
    snprintf(buffer->storage, sizeof buffer->storage, "column %" PRId64, index + 1);
    return buffer->storage;
}
