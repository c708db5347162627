/* reader_harness.h: runs the pca program's file readers inside a fuzz target. */
#pragma once

#include "cli/input/readers.h"
#include "data_provider.h"

constexpr size_t MAX_FILE_SIZE = 2048;

struct file_contents {
    size_t size;
    char bytes[MAX_FILE_SIZE];
};

/* Returns `valid_bytes` after a few edits, which may insert `tokens`; or sometimes the rest of the fuzz input. Random
 * bytes alone would rarely pass a reader's first check. `tokens` ends with nullptr. */
struct file_contents consume_file(data_provider *provider, const char *valid_bytes, size_t size,
                                  const char *const *tokens);

/* Only for use within a dataset_opener. */
struct input_file create_memory_file(const struct file_contents *contents);

typedef struct dataset *dataset_opener(const struct file_contents *files, const struct read_options *options);

/* What a reader delivered. */
struct dataset_digest {
    bool is_accepted;
    int64_t row_count, feature_count;
    uint64_t value_hash, transposed_value_hash, label_hash;
};

/* Opens a dataset, reads it in blocks of `block_rows`, and closes it. An accepted one must deliver each row once, the
 * same values by rows as by columns, and leak nothing. A rejected one must have a one-line message. */
struct dataset_digest read_dataset(dataset_opener *open_files, const struct file_contents *files,
                                   const struct read_options *options, int64_t block_rows);

/* Reads the file with and without options.transposes, and requires the one to be the transpose of the other. */
void check_transposed_reads(dataset_opener *open_files, const struct file_contents *file, int64_t block_rows);
