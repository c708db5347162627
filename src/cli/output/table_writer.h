/* table_writer.h: writes a table of results in blocks: as CSV, or its values alone as .npy if the path ends so. */
#pragma once

#include "cli/output/table_layout.h"
#include "cli/support/output_file.h"

struct table_writer {
    const struct output_file *output;
    struct table_layout layout;
    bool is_npy;
};

/* The layout of `value_count` results for each row of `dataset`, after its index and labels. */
struct table_layout make_row_layout(const struct dataset *dataset, size_t value_count, const char *const *value_names);

/* Writes the header. */
struct table_writer begin_table(const struct output_file *output, const struct table_layout *layout);

/* `values` is row-major, with a row for each row of `block`. */
void write_table_rows(const struct table_writer *writer, const struct row_block *block, const double *values);
