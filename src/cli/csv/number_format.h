/* number_format.h: reads all of a table's numbers with one decimal separator. */
#pragma once

#include "cli/csv/table.h"

/* '.' until a number shows otherwise. */
static inline char get_decimal_separator(const struct table *table)
{
    return table->decimal_separator == ',' ? ',' : '.';
}

/* Converts a field in the first pass, or returns false if it is not a number. The first number that depends on the
 * decimal separator determines it. Exits if the separator is ambiguous, or if the table uses both. */
[[nodiscard]] bool inspect_number(struct table *table, size_t column_index, int64_t line, const char *field,
                                  double *value);

/* Returns the fields of a numeric column that inspect_number() no longer needs to see; see CONVERT_NOTHING. */
char select_conversion(const struct table *table, const struct column *column);

/* Exits at a column whose decimal separator was inferred from other columns, and could separate digit groups. */
void reject_ambiguous_columns(const struct table *table);
