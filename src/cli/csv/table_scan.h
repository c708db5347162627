/* table_scan.h: one pass over the rows of a table, which several threads parse in blocks. */
#pragma once

#include "cli/csv/table.h"

/* A field that the parser left to the caller; see CONVERT_NOTHING. The missing code is never converted. */
struct deferred_field {
    const char *text;
    uint32_t row, column;
};

struct table_block {
    size_t row_count;
    int64_t *lines;
    double *values;                         /* row_count x column_count, row-major; unset for the deferred fields */
    struct deferred_field *deferred_fields; /* in row-major order */
    size_t deferred_count;
    bool is_ascii;
    double fraction_done; /* of the file, after this block */
};

struct table_scan *start_table_scan(const struct table *table);

/* Returns the next block, which is valid until the next call, or nullptr at the end. Exits at invalid text, a misplaced
 * quote, or a row with too few or too many fields. */
struct table_block *read_table_block(struct table_scan *scan);

/* Accepts nullptr. */
void free_table_scan(struct table_scan *scan);
