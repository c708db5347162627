/* categories.h: counts the distinct values of label columns, and selects those that color a plot. */
#pragma once

#include "cli/input/dataset.h"

constexpr size_t MAX_CATEGORIES = 10;

/* The distinct values of one label column. */
struct category_counter {
    struct category {
        char *text;
        int64_t row_count;
    } *categories; /* in strverscmp() order */
    size_t count, capacity;
    bool has_overflowed; /* Further values were ignored. */
};

struct categories {
    const struct label_column *column; /* nullptr if the rows are not colored */
    size_t column_index;
    size_t count; /* the values that have a color, which are the most common */
    const char *labels[MAX_CATEGORIES];
    size_t other_count; /* of distinct values */
    bool is_other_count_partial;
};

/* Returns a counter for each label column of `dataset`. */
struct category_counter *create_category_counters(const struct dataset *dataset);
void count_categories(const struct dataset *dataset, const struct row_block *block, struct category_counter *counters);
void free_category_counters(const struct dataset *dataset, struct category_counter *counters);

/* Selects the --label column, or else the one with the fewest values, if it has 2 to MAX_CATEGORIES and they repeat.
 * The result refers to `counters`, which can no longer count. */
struct categories select_categories(const struct dataset *dataset, struct category_counter *counters);

/* Returns the category of a row with these labels: `count` for one of the other values, and 0 without a column. */
size_t find_category(const struct categories *categories, const char *const *row_labels);
