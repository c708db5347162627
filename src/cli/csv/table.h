/* table.h: the columns of a CSV file, and what the first pass over its rows finds in them. */
#pragma once

#include "cli/csv/records.h"

/* The number of fields of one kind in a column, and the first of them. */
struct field_counter {
    int64_t count, first_line;
    char *first_text;
};

/* Which fields of a column the parser threads convert themselves. Any other value is a decimal separator, and selects
 * the plain numbers with that separator. 0xFF is not in UTF-8 text, so as a separator it selects integers. */
constexpr char CONVERT_NOTHING = 0;
constexpr char CONVERT_INTEGERS = '\xFF';

struct column {
    char *name;       /* "column 3" if the file gives none */
    bool is_named;    /* by the file */
    bool is_excluded; /* text whatever it holds: the label, an ignored column, row names or a row counter */
    bool is_included; /* by --include */
    bool is_required; /* by the model, so it is a feature even if every value is missing */

    /* Of the numbers, only those that the parser threads deferred are counted, which include the first. */
    struct field_counter numbers, text_fields, missing_fields;
    struct field_counter ambiguous_numbers; /* whose decimal separator could separate digit groups */
    bool has_unambiguous_separator, has_digit_groups;
    bool has_mixed_units, has_distinct_texts;
    bool is_counter; /* The values so far increment by one. */
    double first_value, last_value;
    int64_t last_line; /* of `last_value`; 0 before the first row */
};

struct table {
    struct csv_file file;
    bool has_header;
    int64_t first_line;             /* of the header, or of the first row */
    struct text_position first_row; /* after the header */
    size_t min_field_count;         /* A row may omit the empty fields that pad the first record. */
    size_t column_count;
    struct column *columns;
    _Atomic char *conversions;  /* for each column; see CONVERT_NOTHING */
    const struct column *label; /* named by --label, or nullptr */

    char decimal_separator; /* 0 until a number depends on it */
    bool is_ascii;
    int64_t row_count, complete_row_count;
};

/* Detects the dialect of `input`, which the table takes over, and applies the options that name columns. */
void open_table(struct table *table, struct input_file input, const struct read_options *options);
void close_table(struct table *table);

static inline bool is_feature(const struct column *column)
{
    return column->numbers.count > 0 || column->is_required;
}

void count_field(struct field_counter *counter, const char *field, int64_t line);

/* With `line` 0, the location of the whole column. */
struct location locate_field(const struct table *table, size_t column_index, int64_t line);
