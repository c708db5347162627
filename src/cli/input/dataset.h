/* dataset.h: the matrix of an input file of any format, with its feature names and row labels. */
#pragma once

#include "cli/input/read_options.h"
#include "cli/support/input_file.h"
#include "cli/support/message.h"

#include <pca/pca.h>

/* A column that is copied to the results as text. */
struct label_column {
    const char *name;
    bool is_named;    /* by the file */
    bool is_excluded; /* by an option, or as row names */
    bool is_selected; /* by --label */
};

/* CSV results are written in the style of the input. */
struct csv_style {
    char delimiter, decimal_separator;
    bool is_ascii;
};

/* Consecutive rows. They are valid until the next read. */
struct row_block {
    int64_t max_rows;  /* Set by the caller. */
    bool needs_labels; /* Set by the caller. Without it, `lines` and `labels` are unspecified. */

    int64_t start;
    pca_input matrix;
    const int64_t *lines;      /* nullptr unless the dataset `has_lines` */
    const char *const *labels; /* row-major: `label_count` for each row */
};

/* Each reader embeds this as its first member. */
struct dataset {
    enum file_format format;
    const char *path;
    int64_t row_count, feature_count;
    const char *const *feature_names; /* nullptr if the file has none */
    size_t label_count;
    const struct label_column *label_columns;
    const size_t
        *column_order; /* the file's columns, as indices into the labels followed by the features; or nullptr */
    bool has_lines;
    struct csv_style style;
    const double *default_scales; /* conventional for the format, or nullptr */

    pca_input matrix; /* the whole matrix, if it is in memory or mapped; else `values` is nullptr */

    /* Reads from 1 to block->max_rows rows at block->start, which is 0 or follows the previous block. */
    void (*read_rows)(struct dataset *dataset, struct row_block *block);

    /* For a file that is stored by column; else nullptr. Such a dataset holds the labels of all its rows. */
    void (*read_columns)(struct dataset *dataset, int64_t start, pca_input *block);
    const char *const *labels;

    void (*close)(struct dataset *dataset);
};

constexpr struct csv_style DEFAULT_CSV_STYLE = {.delimiter = ',', .decimal_separator = '.', .is_ascii = true};

/* Returns a request for the first block, which takes a few MiB if each row takes `row_width` doubles. */
struct row_block begin_row_blocks(int64_t row_width, bool needs_labels);

/* Replaces `block` by the next one. Returns false at the end. */
[[nodiscard]] bool read_row_block(struct dataset *dataset, struct row_block *block);

/* The dataset as a source, in the order of its storage. */
pca_source make_source(struct dataset *dataset);

/* Exits unless `status` is PCA_OK. `block` is the input of the call, or nullptr for the whole dataset. */
void check_dataset_status(const struct dataset *dataset, const struct row_block *block, pca_status status,
                          const pca_error *error);

/* A dataset's whole matrix, as one view. */
struct loaded_matrix {
    pca_input view;
    char *memory;
    struct input_file file;
};

/* Whether a copy in memory is small, or no larger than the d x d matrix that fitting by rows would need. */
bool should_load_matrix(const struct dataset *dataset);

/* Unless the dataset has a `matrix`, copies it: to memory if should_load_matrix(), else to a mapped temporary file. */
struct loaded_matrix load_matrix(struct dataset *dataset);
void free_loaded_matrix(struct loaded_matrix *matrix);

/* Either the file's name for a feature, or "column 3". */
struct feature_name {
    char storage[32];
};
const char *get_feature_name(const char *const *names, int64_t index, struct feature_name *buffer);
