/* table_layout.h: the columns of a table of results. */
#pragma once

#include "cli/input/dataset.h"

struct table_layout {
    struct csv_style style;
    int64_t row_count;

    const char *index_name; /* of a first column with each row's line, or else its number from 1; nullptr for none */
    size_t label_count;
    const struct label_column *label_columns;
    size_t value_count;
    const char *const *value_names; /* nullptr for "column 1" onwards */
    const size_t *column_order;     /* indices into the labels followed by the values; nullptr for that order */

    /* The table replaces its input: values keep every digit, and labels that are numbers or missing are not escaped. */
    bool is_data;

    /* The last values of each row are feature indices, or NaN for none. CSV has the names instead. */
    size_t feature_index_count;
    const char *const *feature_names;
};
