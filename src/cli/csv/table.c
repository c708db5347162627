/* table.c: names the columns of a CSV file, and applies the options that refer to them. */
#include "cli/csv/table.h"

#include "cli/csv/dialect.h"
#include "cli/csv/encoding.h"
#include "cli/support/cli_util.h"

#include <stdio.h>
#include <strings.h>

struct location locate_field(const struct table *table, size_t column_index, int64_t line)
{
    const struct column *column = &table->columns[column_index];
    return (struct location){.path = table->file.input.path,
                             .line = line,
                             .column = (int64_t)column_index + 1,
                             .column_name = column->is_named ? column->name : nullptr};
}

void count_field(struct field_counter *counter, const char *field, int64_t line)
{
    if (counter->count++ > 0) return;
    counter->first_line = line;
    counter->first_text = copy_string(field);
}

static void create_columns(struct table *table, const struct record_reader *first_record, size_t unnamed_count)
{
    table->min_field_count = unnamed_count + count_unpadded_fields(first_record);
    table->column_count = unnamed_count + first_record->field_count;
    table->columns = resize_array(nullptr, table->column_count, sizeof *table->columns);
    table->conversions = allocate_zeroed(table->column_count, sizeof *table->conversions);
    for (size_t i = 0; i < table->column_count; i++) {
        const char *name = table->has_header && i >= unnamed_count ? get_field(first_record, i - unnamed_count) : "";
        char default_name[32];
        if (!*name) snprintf(default_name, sizeof default_name, "column %zu", i + 1);
        table->columns[i] =
            (struct column){.name = copy_string(*name ? name : default_name), .is_named = *name, .is_counter = true};
    }
}

static size_t count_columns_named(const struct table *table, const char *name,
                                  int (*compare)(const char *, const char *), size_t *index)
{
    size_t match_count = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        if (compare(table->columns[i].name, name) != 0) continue;
        *index = i;
        match_count++;
    }
    return match_count;
}

static struct column *find_column(const struct table *table, const char *option, const char *name)
{
    const struct location file = locate_file(table->file.input.path);
    size_t index = 0;
    size_t match_count = count_columns_named(table, name, strcmp, &index);
    if (match_count == 0) match_count = count_columns_named(table, name, strcasecmp, &index);
    if (match_count > 1) exit_at(file, "%s: %zu columns are named \"%s\"; give a number", option, match_count, name);
    if (match_count == 0) {
        char *end = nullptr;
        index = strtoull(name, &end, 10) - 1;
        if (*end || index >= table->column_count)
            exit_at(file, "%s: no column is named \"%s\"; give a name or a number from 1 (%s) to %zu", option, name,
                    format_for_message(table->columns[0].name).text, table->column_count);
    }
    return &table->columns[index];
}

static struct column *exclude_column(const struct table *table, const char *option, const char *name)
{
    struct column *column = find_column(table, option, name);
    if (column->is_included)
        exit_at(locate_file(table->file.input.path), "--include and %s both name the column \"%s\"", option, name);
    column->is_excluded = true;
    return column;
}

static void apply_column_options(struct table *table, const struct read_options *options)
{
    for (size_t i = 0; i < options->included_columns.count; i++)
        find_column(table, "--include", options->included_columns.strings[i])->is_included = true;
    /* R and pandas write their row names under an empty name. */
    struct column *first = &table->columns[0];
    if (table->has_header && !first->is_named && !first->is_included && !options->expected_features.strings) {
        first->is_excluded = true;
        warn_at(locate_field(table, 0, 0), "left out as row names, since the header gives it no name");
    }
    for (size_t i = 0; i < options->ignored_columns.count; i++)
        exclude_column(table, "--ignore", options->ignored_columns.strings[i]);
    if (options->label_column) table->label = exclude_column(table, "--label", options->label_column);
}

void open_table(struct table *table, struct input_file input, const struct read_options *options)
{
    decode_to_utf8(&input, options->encoding);
    *table = (struct table){.file = {.input = input, .options = options},
                            .decimal_separator = options->decimal_separator,
                            .is_ascii = !starts_with_bytes(&input, BYTE_ORDER_MARK)};
    const struct dialect dialect = detect_dialect(&table->file);
    table->has_header = dialect.has_header;
    table->first_line = dialect.first_record.line;

    struct record_reader records = open_records(&table->file, dialect.first_record);
    read_record(&records);
    create_columns(table, &records, dialect.has_short_header);
    if (table->has_header && !read_record(&records))
        exit_at(locate_line(input.path, table->first_line), "there are no rows below the header");
    table->first_row = records.start;
    close_records(&records);
    apply_column_options(table, options);
}

void close_table(struct table *table)
{
    for (size_t i = 0; i < table->column_count; i++) {
        struct column *column = &table->columns[i];
        free(column->name);
        free(column->numbers.first_text);
        free(column->text_fields.first_text);
        free(column->missing_fields.first_text);
        free(column->ambiguous_numbers.first_text);
    }
    free(table->columns);
    free((void *)table->conversions);
    close_input_file(&table->file.input);
}
