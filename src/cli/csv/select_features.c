/* select_features.c: the first pass over a table, which finds its numeric columns and complete rows. */
#include "cli/csv/select_features.h"

#include "cli/csv/number_format.h"
#include "cli/csv/parse_field.h"
#include "cli/csv/summary_rows.h"
#include "cli/csv/table_scan.h"
#include "cli/support/cli_util.h"
#include "cli/support/progress.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

constexpr int64_t MIN_COUNTER_ROWS = 5;

static bool is_fit(const struct table *table)
{
    return table->file.options->expected_features.count == 0;
}

static void inspect_text(struct column *column, const char *field, int64_t line)
{
    count_field(&column->text_fields, field, line);
    if (column->is_excluded || column->has_mixed_units) return;
    column->has_mixed_units = !have_same_unit(field, column->text_fields.first_text);
    column->has_distinct_texts |= strcmp(field, column->text_fields.first_text) != 0;
}

/* Returns the field's value, or NaN if it is text or missing. */
static double inspect_field(struct table *table, size_t column_index, int64_t line, const char *field)
{
    struct column *column = &table->columns[column_index];
    const bool is_missing = is_missing_token(field);
    double value = 0;
    if (!is_missing && (column->is_excluded || !inspect_number(table, column_index, line, field, &value))) {
        inspect_text(column, field, line);
        return NAN;
    }
    if (is_missing || value == table->file.options->missing_code) {
        count_field(&column->missing_fields, field, line);
        return NAN;
    }
    count_field(&column->numbers, field, line);
    const char conversion = select_conversion(table, column);
    if (conversion != table->conversions[column_index]) table->conversions[column_index] = conversion;
    return value;
}

static void inspect_deferred_fields(struct table *table, const struct table_block *block)
{
    const struct deferred_field *field = block->deferred_fields;
    for (size_t row = 0, remaining_count = block->deferred_count; row < block->row_count; row++) {
        bool is_complete = true;
        for (; remaining_count > 0 && field->row == row; field++, remaining_count--) {
            const struct column *column = &table->columns[field->column];
            const bool was_feature = is_feature(column);
            const double value = inspect_field(table, field->column, block->lines[row], field->text);
            block->values[row * table->column_count + field->column] = value;
            /* Every row above a column's first number is missing that feature. */
            if (!was_feature && is_feature(column)) table->complete_row_count = 0;
            if (isnan(value) && was_feature) is_complete = false;
        }
        table->complete_row_count += is_complete;
    }
}

/* A counter may also have counted the lines that --skip leaves out. */
static void track_counter_columns(const struct table *table, const struct table_block *block)
{
    for (size_t i = 0; i < table->column_count; i++) {
        struct column *column = &table->columns[i];
        for (size_t row = 0; row < block->row_count && column->is_counter; row++) {
            const double value = block->values[row * table->column_count + i], step = value - column->last_value;
            if (column->last_line == 0)
                column->first_value = value;
            else
                column->is_counter = step == 1 || step == (double)(block->lines[row] - column->last_line);
            column->last_value = value;
            column->last_line = block->lines[row];
        }
    }
}

static void reject_mixed_column(const struct table *table, size_t index)
{
    const struct column *column = &table->columns[index];
    const struct field_counter *texts = &column->text_fields;
    if (texts->count == 0 || !is_feature(column)) return;
    if (column->is_required)
        exit_at(locate_field(table, index, texts->first_line),
                "\"%s\" is not a number; correct it, or leave out the line with --skip %" PRId64,
                format_for_message(texts->first_text).text, texts->first_line);
    if (table->row_count - column->missing_fields.count < 2 * texts->count)
        exit_at(locate_field(table, index, column->numbers.first_line),
                "\"%s\" is a number, but line %" PRId64 " has the text \"%s\"; correct the column, or --ignore %zu",
                format_for_message(column->numbers.first_text).text, texts->first_line,
                format_for_message(texts->first_text).text, index + 1);
    exit_at(locate_field(table, index, texts->first_line),
            "\"%s\" is not a number; correct it, or leave out the line with --skip %" PRId64
            " or the column with --ignore %zu",
            format_for_message(texts->first_text).text, texts->first_line, index + 1);
}

static void inspect_rows(struct table *table, struct row_digest *digest)
{
    struct table_scan *scan = start_table_scan(table);
    show_progress(0, "Reading");
    for (const struct table_block *block; (block = read_table_block(scan));) {
        inspect_deferred_fields(table, block);
        track_counter_columns(table, block);
        table->row_count += (int64_t)block->row_count;
        table->is_ascii &= block->is_ascii;
        for (size_t i = 0; i < block->deferred_count; i++) reject_mixed_column(table, block->deferred_fields[i].column);
        if (digest) add_digest_rows(digest, table, block);
        show_progress(block->fraction_done, "Reading");
    }
    erase_progress();
    free_table_scan(scan);
}

/* A column of distinct numbers with one unit is a feature that the analysis would lose. */
static void report_unused_column(const struct table *table, size_t index)
{
    const struct column *column = &table->columns[index];
    const struct field_counter *texts = &column->text_fields;
    if (column->is_excluded || is_feature(column)) return;
    if (texts->count > 0 && !column->has_mixed_units && column->has_distinct_texts)
        exit_at(locate_field(table, index, texts->first_line),
                "\"%s\" is a number with a unit; remove the unit from the column, or leave it out with --ignore %zu",
                format_for_message(texts->first_text).text, index + 1);
    if (texts->count > 0)
        warn_at(locate_field(table, index, 0), "left out, since it holds text such as \"%s\"",
                format_for_message(texts->first_text).text);
    else if (column->is_named)
        warn_at(locate_field(table, index, 0), "left out, since it has no values");
}

/* Such as "id", "patient_id" and "SampleID", but not "Lipid". */
static bool is_identifier_name(const char *name)
{
    const size_t length = strlen(name);
    if (!has_suffix(name, "id")) return false;
    if (length == 2 || strchr(" _.-", name[length - 3])) return true;
    return name[length - 2] == 'I' && islower((unsigned char)name[length - 3]);
}

static bool is_counter_column(const struct table *table, const struct column *column)
{
    return column->is_counter && table->row_count >= MIN_COUNTER_ROWS;
}

/* Any other counter, such as temperatures from 20 in steps of 1, is as likely to be a feature. */
static bool is_row_counter(const struct table *table, size_t index)
{
    const struct column *column = &table->columns[index];
    if (!is_feature(column) || column->is_included || column->is_required || !is_counter_column(table, column))
        return false;
    return column->first_value == 0 || column->first_value == 1 || is_identifier_name(column->name) ||
           (index == 0 && column->first_value == round(column->first_value));
}

static size_t count_features(const struct table *table)
{
    size_t count = 0;
    for (size_t i = 0; i < table->column_count; i++) count += is_feature(&table->columns[i]);
    return count;
}

/* Makes them text columns. A model that is matched by position may have been fitted with them. */
static void exclude_row_counters(struct table *table)
{
    if (count_features(table) == table->file.options->expected_features.count) return;
    for (size_t i = 0; i < table->column_count; i++) {
        if (!is_row_counter(table, i)) continue;
        struct column *column = &table->columns[i];
        column->is_excluded = true;
        column->text_fields = column->numbers;
        column->numbers = (struct field_counter){};
        table->conversions[i] = CONVERT_NOTHING;
        warn_at(locate_field(table, i, 0), "left out, since it counts the rows; give --include %zu if it is a feature",
                i + 1);
    }
}

static void reject_identifier_column(const struct table *table, size_t index)
{
    const struct column *column = &table->columns[index];
    if (!is_feature(column) || column->is_included) return;
    const bool is_counter = is_counter_column(table, column);
    if (is_counter || is_identifier_name(column->name))
        exit_at(locate_field(table, index, 0),
                "%s; give --ignore %zu if it identifies the rows, or --include %zu if it is a feature",
                is_counter ? "this column counts up by one" : "this column is named as an identifier", index + 1,
                index + 1);
}

static void reject_missing_fields(const struct table *table, size_t index)
{
    const struct column *column = &table->columns[index];
    const struct field_counter *missing = &column->missing_fields;
    const struct location location = locate_field(table, index, missing->first_line);
    if (missing->count == 0 || !is_feature(column)) return;
    if (!is_fit(table))
        exit_at(location,
                "the value is missing (%" PRId64 " of %" PRId64 " in this column), and the model was fitted without "
                "--missing; complete the table with `pca impute`, or give --drop-incomplete",
                missing->count, table->row_count);
    exit_at(location,
            "the value is missing (%" PRId64 " of %" PRId64 " in this column); give --missing mean or --missing em, or "
            "leave out such rows with --drop-incomplete or the column with --ignore %zu",
            missing->count, table->row_count, index + 1);
}

void select_features(struct table *table)
{
    const struct read_options *options = table->file.options;
    struct row_digest digest = {};
    const bool checks_summary_rows = is_fit(table) && !options->keeps_summary_rows;
    inspect_rows(table, checks_summary_rows ? &digest : nullptr);
    reject_ambiguous_columns(table);

    for (size_t i = 0; i < table->column_count; i++) report_unused_column(table, i);
    exclude_row_counters(table);
    if (count_features(table) == 0)
        exit_at(locate_file(table->file.input.path), "no column of numbers is left to analyze");

    if (checks_summary_rows) reject_summary_rows(table, &digest);
    free_row_digest(&digest);
    for (size_t i = 0; i < table->column_count && is_fit(table); i++) reject_identifier_column(table, i);
    if (options->drops_incomplete || options->allows_missing) return;
    for (size_t i = 0; i < table->column_count; i++) reject_missing_fields(table, i);
}
