/* summary_rows.h: finds the totals, subtotals and means among a table's rows. */
#pragma once

#include "cli/csv/row_digest.h"

/* Exits, listing their lines, if `digest` has any. */
void reject_summary_rows(const struct table *table, const struct row_digest *digest);
