/* score_reader.h: computes a dataset's scores in blocks. */
#pragma once

#include "cli/output/analysis.h"

struct score_reader {
    struct row_block block; /* the current rows, with their labels; only the size of its matrix is specified */
    double *scores;         /* of the current rows, row-major */

    const struct analysis *analysis;
    const char *progress_title;
    size_t capacity;
};

struct score_reader open_scores(const struct analysis *analysis, const char *progress_title);

/* Moves to the next block. At the end, frees the reader's memory and returns false. */
[[nodiscard]] bool read_scores(struct score_reader *reader);
