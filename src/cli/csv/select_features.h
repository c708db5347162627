/* select_features.h: the first pass over a table, which finds its numeric columns and complete rows. */
#pragma once

#include "cli/csv/table.h"

/* Warns of each column that it leaves out, and exits at anything that could be misread. */
void select_features(struct table *table);
