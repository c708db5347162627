/* dialect.h: detects a CSV file's delimiter, preamble and header. */
#pragma once

#include "cli/csv/records.h"

struct dialect {
    struct text_position first_record; /* after any preamble */
    bool has_header;
    bool has_short_header; /* It has no field for the first column, which holds row names, as R writes it. */
};

/* Also sets the delimiter of `file`, and warns of each preamble line. Exits if there is no table, or if its first
 * record could be either a header or data. */
struct dialect detect_dialect(struct csv_file *file);
