/* checkpoint.h: saves the model and the number of rows scored, so that a later run can resume. */
#pragma once

#include <pca/pca.h>

#include <sys/stat.h>

/* The options that determine the result. Every field has 8 bytes, so there is no padding and memcmp() compares them. */
struct run_options {
    int64_t column_count, component_count, type, scale;
};

struct checkpoint {
    const char *path;
    struct stat input_stat; /* Identifies the input file and detects changes to it. */
    struct run_options options;
    pca_model *model;
    int64_t rows_scored; /* The number of rows whose scores have been synced to disk. */
};

/* Replaces the file atomically. */
void save_checkpoint(const struct checkpoint *checkpoint);

/* Sets `model` and `rows_scored`, or returns false if the file does not exist. Exits if the file is corrupt, or was
 * saved for a different input or different options. */
[[nodiscard]] bool load_checkpoint(struct checkpoint *checkpoint);

/* Exits if the input, open as `descriptor`, has been modified since `input_stat` was read. */
void check_input_unchanged(const struct checkpoint *checkpoint, int descriptor);
