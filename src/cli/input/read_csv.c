/* read_csv.c: a CSV table as a dataset. Opening it validates every row, and each later pass parses the file again. */
#include "cli/csv/number_format.h"
#include "cli/csv/parse_field.h"
#include "cli/csv/select_features.h"
#include "cli/csv/table_scan.h"
#include "cli/input/match_features.h"
#include "cli/input/readers.h"
#include "cli/support/cli_util.h"

#include <inttypes.h>
#include <math.h>

constexpr int64_t MAX_LISTED_INCOMPLETE_ROWS = 10;
constexpr size_t NOT_A_LABEL = SIZE_MAX;

struct csv_dataset {
    struct dataset dataset;
    struct table table;
    size_t *feature_columns; /* the table's column for each feature */
    size_t *label_indices;   /* the label for each column of the table, or NOT_A_LABEL */
    size_t *column_order;
    const char **feature_names;
    struct label_column *label_columns;
    int64_t last_listed_line, listed_count; /* of the incomplete rows */

    struct table_scan *scan;
    const struct table_block *parsed; /* with the indices of its next row and deferred field */
    size_t next_row, next_deferred;

    double *values;
    int64_t *lines;
    const char **labels;
    size_t value_capacity, line_capacity, label_capacity;
};

static double convert_field(const struct table *table, const char *field)
{
    double value = 0;
    if (is_missing_token(field)) return NAN;
    if (!parse_number(field, get_decimal_separator(table), &value)) report_modified_file(&table->file.input);
    return value == table->file.options->missing_code ? NAN : value;
}

/* Copies the next parsed row to `values`, and to `labels` unless that is nullptr. Returns whether it is complete. */
static bool gather_row(struct csv_dataset *csv, double *values, const char **labels)
{
    const struct table_block *parsed = csv->parsed;
    const size_t row = csv->next_row++;
    double *fields = parsed->values + row * csv->table.column_count;
    bool is_complete = true;
    for (; csv->next_deferred < parsed->deferred_count; csv->next_deferred++) {
        const struct deferred_field *field = &parsed->deferred_fields[csv->next_deferred];
        if (field->row != row) break;
        if (is_feature(&csv->table.columns[field->column])) {
            fields[field->column] = convert_field(&csv->table, field->text);
            is_complete &= !isnan(fields[field->column]);
        } else if (labels && csv->label_indices[field->column] != NOT_A_LABEL) {
            labels[csv->label_indices[field->column]] = field->text;
        }
    }
    for (int64_t i = 0; i < csv->dataset.feature_count; i++) values[i] = fields[csv->feature_columns[i]];
    return is_complete;
}

static void list_incomplete_row(struct csv_dataset *csv, int64_t line)
{
    if (line <= csv->last_listed_line || csv->listed_count == MAX_LISTED_INCOMPLETE_ROWS) return;
    csv->last_listed_line = line;
    csv->listed_count++;
    warn_at(locate_line(csv->dataset.path, line), "left out as incomplete");
}

static void read_csv_rows(struct dataset *dataset, struct row_block *block)
{
    struct csv_dataset *csv = (struct csv_dataset *)dataset;
    const int64_t width = dataset->feature_count;
    if (block->start == 0) {
        free_table_scan(csv->scan);
        csv->scan = start_table_scan(&csv->table);
        csv->parsed = nullptr;
    }
    int64_t count = 0;
    while (count < block->max_rows) {
        if (!csv->parsed || csv->next_row == csv->parsed->row_count) {
            if (block->needs_labels && count > 0) break; /* The labels point into the parsed block. */
            csv->parsed = read_table_block(csv->scan);
            csv->next_row = csv->next_deferred = 0;
            if (!csv->parsed) report_modified_file(&csv->table.file.input);
        }
        csv->values = reserve_array(csv->values, &csv->value_capacity, count + 1, width * sizeof *csv->values);
        const int64_t line = csv->parsed->lines[csv->next_row];
        const char **labels = nullptr;
        if (block->needs_labels) {
            csv->lines = reserve_array(csv->lines, &csv->line_capacity, count + 1, sizeof *csv->lines);
            csv->labels = reserve_array(csv->labels, &csv->label_capacity, (count + 1) * dataset->label_count + 1,
                                        sizeof(char *));
            csv->lines[count] = line;
            labels = csv->labels + count * dataset->label_count;
        }
        if (gather_row(csv, csv->values + count * width, labels) || !csv->table.file.options->drops_incomplete)
            count++;
        else
            list_incomplete_row(csv, line);
    }
    if (block->start + count == dataset->row_count) check_unmodified(&csv->table.file.input);
    block->matrix = pca_input_row_major(csv->values, PCA_F64, count, width);
    block->lines = csv->lines;
    block->labels = csv->labels;
}

static void close_csv(struct dataset *dataset)
{
    struct csv_dataset *csv = (struct csv_dataset *)dataset;
    free_table_scan(csv->scan);
    close_table(&csv->table);
    free(csv->feature_columns);
    free(csv->label_indices);
    free(csv->column_order);
    free(csv->feature_names);
    free(csv->label_columns);
    free(csv->values);
    free(csv->lines);
    free(csv->labels);
    free(csv);
}

/* Marks the expected columns as required, excludes all others, and returns the indices of the former. */
static size_t *require_columns(const struct table *table, const struct string_list *expected)
{
    const struct string_list names = {resize_array(nullptr, table->column_count, sizeof(char *)), table->column_count};
    for (size_t i = 0; i < names.count; i++)
        names.strings[i] = table->columns[i].is_excluded ? nullptr : table->columns[i].name;
    size_t *indices = match_features(table->file.input.path, "column", expected, &names);
    free(names.strings);
    for (size_t i = 0; i < expected->count; i++) table->columns[indices[i]].is_required = true;
    for (size_t i = 0; i < table->column_count; i++) table->columns[i].is_excluded = !table->columns[i].is_required;
    return indices;
}

static size_t *list_numeric_columns(const struct table *table)
{
    size_t *indices = resize_array(nullptr, table->column_count, sizeof *indices), count = 0;
    for (size_t i = 0; i < table->column_count; i++)
        if (is_feature(&table->columns[i])) indices[count++] = i;
    return indices;
}

static void describe_columns(struct csv_dataset *csv)
{
    const struct table *table = &csv->table;
    struct dataset *dataset = &csv->dataset;
    csv->label_indices = resize_array(nullptr, table->column_count, sizeof *csv->label_indices);
    dataset->label_columns = csv->label_columns =
        resize_array(nullptr, table->column_count, sizeof *csv->label_columns);
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        const bool is_label =
            column->text_fields.count > 0 || column == table->label || (column->is_excluded && column->is_named);
        csv->label_indices[i] = is_label ? dataset->label_count++ : NOT_A_LABEL;
        if (is_label)
            csv->label_columns[csv->label_indices[i]] =
                (struct label_column){column->name, column->is_named, column->is_excluded, column == table->label};
        dataset->feature_count += is_feature(column);
    }

    csv->feature_names = resize_array(nullptr, dataset->feature_count, sizeof *csv->feature_names);
    if (table->has_header) dataset->feature_names = csv->feature_names;
    size_t *order = memcpy(resize_array(nullptr, table->column_count, sizeof *order), csv->label_indices,
                           table->column_count * sizeof *order);
    for (int64_t i = 0; i < dataset->feature_count; i++) {
        csv->feature_names[i] = table->columns[csv->feature_columns[i]].name;
        order[csv->feature_columns[i]] = dataset->label_count + i;
    }
    for (size_t i = 0, count = 0; i < table->column_count; i++)
        if (order[i] != NOT_A_LABEL) order[count++] = order[i];
    dataset->column_order = csv->column_order = order;
}

struct dataset *open_csv(struct input_file file, const struct read_options *options)
{
    struct csv_dataset *csv = allocate_zeroed(1, sizeof *csv);
    struct table *table = &csv->table;
    open_table(table, file, options);
    if (options->expected_features.strings && table->has_header)
        csv->feature_columns = require_columns(table, &options->expected_features);
    select_features(table);
    if (!csv->feature_columns) csv->feature_columns = list_numeric_columns(table);

    csv->dataset =
        (struct dataset){.path = file.path,
                         .row_count = options->drops_incomplete ? table->complete_row_count : table->row_count,
                         .has_lines = true,
                         .style = {table->file.delimiter, get_decimal_separator(table), table->is_ascii},
                         .read_rows = read_csv_rows,
                         .close = close_csv};
    describe_columns(csv);
    if (csv->dataset.row_count == 0) exit_at(locate_file(file.path), "every row has a missing value");
    if (csv->dataset.row_count < table->row_count)
        warn_at(locate_file(file.path), "left out %" PRId64 " of %" PRId64 " rows",
                table->row_count - csv->dataset.row_count, table->row_count);
    return &csv->dataset;
}
