/* table_writer.c: selects the format of a table, and writes .npy. */
#include "cli/output/table_writer.h"

#include "cli/input/readers.h"
#include "cli/output/write_csv.h"
#include "cli/support/cli_util.h"

#include <endian.h>
#include <inttypes.h>

struct table_layout make_row_layout(const struct dataset *dataset, size_t value_count, const char *const *value_names)
{
    return (struct table_layout){.style = dataset->style,
                                 .row_count = dataset->row_count,
                                 .index_name = dataset->has_lines ? "line" : "row",
                                 .label_count = dataset->label_count,
                                 .label_columns = dataset->label_columns,
                                 .value_count = value_count,
                                 .value_names = value_names};
}

/* Version 1.0, padded so that the data is aligned to 64 bytes. */
static void write_npy_header(FILE *file, const struct table_layout *layout)
{
    constexpr int TEXT_SIZE = 128 - 10;
    char text[TEXT_SIZE];
    snprintf(text, sizeof text, "{'descr': '%cf8', 'fortran_order': False, 'shape': (%" PRId64 ", %zu), }",
             BYTE_ORDER == BIG_ENDIAN ? '>' : '<', layout->row_count, layout->value_count);
    fprintf(file, NPY_MAGIC "%c%c%c%c%-*s\n", 1, 0, TEXT_SIZE, 0, TEXT_SIZE - 1, text);
}

struct table_writer begin_table(const struct output_file *output, const struct table_layout *layout)
{
    const struct table_writer writer = {output, *layout, has_suffix(output->path, ".npy")};
    (writer.is_npy ? write_npy_header : write_csv_header)(output->file, layout);
    return writer;
}

void write_table_rows(const struct table_writer *writer, const struct row_block *block, const double *values)
{
    if (writer->is_npy)
        fwrite(values, writer->layout.value_count * sizeof *values, block->matrix.rows, writer->output->file);
    else
        write_csv_rows(writer->output->file, &writer->layout, block, values);
    flush_output_file(writer->output);
}
