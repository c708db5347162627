/* write_csv.h: writes a table as CSV that opens where the input did, with its text still text. */
#pragma once

#include "cli/output/table_layout.h"

#include <stdio.h>

void write_csv_header(FILE *file, const struct table_layout *layout);
void write_csv_rows(FILE *file, const struct table_layout *layout, const struct row_block *block, const double *values);
