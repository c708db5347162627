/* number_format.c: detects a table's decimal separator, since 1,234 and 1.234 each have two interpretations. */
#include "cli/csv/number_format.h"

#include "cli/csv/parse_field.h"

#include <math.h>
#include <string.h>

/* In a comma-delimited file the point is the default, so the search for a counterexample is short. */
constexpr int64_t MAX_DEFAULT_SEARCH_BYTES = 1 << 20;

static const char *get_separator_name(char separator)
{
    return separator == '.' ? "point" : "comma";
}

/* Returns the separator of the first field that is a number with only one of the two, or 0 if there is none. */
static char find_unambiguous_separator(const struct table *table, int64_t max_bytes)
{
    struct record_reader records = open_records(&table->file, table->first_row);
    char separator = 0;
    while (!separator && read_record(&records) && records.start.offset - table->first_row.offset <= max_bytes) {
        for (size_t i = 0; i < table->column_count && !separator; i++) {
            const char *field = get_field(&records, i);
            if (table->columns[i].is_excluded || !strpbrk(field, ".,")) continue;
            double value = 0;
            const bool accepts_point = parse_number(field, '.', &value);
            if (accepts_point != parse_number(field, ',', &value)) separator = accepts_point ? '.' : ',';
        }
    }
    close_records(&records);
    return separator;
}

static char detect_decimal_separator(const struct table *table, const char *field, struct location location)
{
    const bool has_default = table->file.delimiter == ',' && !strchr(field, ',');
    const char separator = find_unambiguous_separator(table, has_default ? MAX_DEFAULT_SEARCH_BYTES : INT64_MAX);
    if (separator) return separator;
    if (has_default) return '.';
    exit_at(location, "\"%s\" could have a decimal mark or a thousands mark; give --decimal point or --decimal comma",
            format_for_message(field).text);
}

static bool is_ambiguity_possible(const struct table *table)
{
    return !table->file.options->decimal_separator && (table->file.delimiter != ',' || table->decimal_separator != '.');
}

bool inspect_number(struct table *table, size_t column_index, int64_t line, const char *field, double *value)
{
    const struct location location = locate_field(table, column_index, line);
    if (!table->decimal_separator && strpbrk(field, ".,") && is_number(field))
        table->decimal_separator = detect_decimal_separator(table, field, location);

    const char separator = get_decimal_separator(table), other = separator == '.' ? ',' : '.';
    if (!parse_number(field, separator, value)) {
        if (!parse_number(field, other, value)) return false;
        exit_at(location,
                "\"%s\" has a decimal %s, but the table is read with a decimal %s; correct it, or give --decimal or "
                "--ignore %zu",
                format_for_message(field).text, get_separator_name(other), get_separator_name(separator),
                column_index + 1);
    }
    if (isinf(*value)) exit_at(location, "\"%s\" is too large for a double", format_for_message(field).text);

    struct column *column = &table->columns[column_index];
    if (!column->has_unambiguous_separator && is_ambiguity_possible(table) && strchr(field, separator)) {
        double other_value = 0;
        column->has_unambiguous_separator = !parse_number(field, other, &other_value);
        count_field(&column->ambiguous_numbers, field, line);
    }
    if (fabs(*value) >= 1000 && !column->has_digit_groups && strchr(field, other)) {
        column->has_digit_groups = true;
        warn_at(location, "\"%s\" is read as %.15g: the %s marks thousands", format_for_message(field).text, *value,
                get_separator_name(other));
    }
    return true;
}

char select_conversion(const struct table *table, const struct column *column)
{
    if (is_ambiguity_possible(table) && !column->has_unambiguous_separator) return CONVERT_INTEGERS;
    return table->decimal_separator;
}

void reject_ambiguous_columns(const struct table *table)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        const struct field_counter *ambiguous = &column->ambiguous_numbers;
        const int64_t number_count = table->row_count - column->text_fields.count - column->missing_fields.count;
        if (!column->has_unambiguous_separator && ambiguous->count > 0 && ambiguous->count < number_count)
            exit_at(locate_field(table, i, ambiguous->first_line),
                    "\"%s\" could have a thousands mark, since other numbers in its column have no decimals; remove "
                    "the mark, or give --decimal %s if it is a decimal mark",
                    format_for_message(ambiguous->first_text).text, get_separator_name(table->decimal_separator));
    }
}
