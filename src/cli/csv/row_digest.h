/* row_digest.h: the rows of a table that could be summary rows, in bounded memory.
 *
 * A short table is kept whole. Of a long one, the digest keeps the first and last rows, labeled rows with their
 * neighbors, and the furthest outliers; each run of other rows is reduced to its sums. */
#pragma once

#include "cli/csv/summary_label.h"
#include "cli/csv/summary_match.h"
#include "cli/csv/table_scan.h"

struct digest_row {
    int64_t line;
    struct row_set *omitted_rows; /* those between the previous row of the digest and this one, or nullptr */
    uint64_t label_columns;       /* bit j % 64 is set if column j of the table has at least LABEL_SUMMARY_WORD */
    uint16_t outlier_rank;
    enum label_kind label; /* the most certain of the row's fields */
    bool is_pinned;
};

/* Initialize it with zeros. */
struct row_digest {
    size_t row_count, column_count; /* The columns are the first that are numeric in the first block. */
    struct digest_row *rows;
    double *values;                      /* row-major, with NaN for missing values */
    struct row_set omitted_labeled_rows; /* These are in the rows' `omitted_rows` too. */

    size_t column_indices[MAX_PROFILED_COLUMNS];
    size_t capacity, ranked_count, pinned_label_count;
    struct table_profile profile; /* of the rows before the first reduction */
};

/* The values of the block's deferred fields must be set. */
void add_digest_rows(struct row_digest *digest, const struct table *table, const struct table_block *block);

/* The distribution of the columns. The rows of a reduced digest would misrepresent it. */
struct table_profile get_digest_profile(const struct row_digest *digest);

void free_row_digest(struct row_digest *digest);
