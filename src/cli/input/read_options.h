/* read_options.h: the settings for reading a dataset. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum file_format : unsigned char { FORMAT_CSV, FORMAT_NPY, FORMAT_MATRIX_MARKET, FORMAT_BED, FORMAT_COUNT };

struct string_list {
    const char **strings;
    size_t count;
};

struct line_range {
    int64_t first, last;
};

struct read_options {
    const char *path;
    const char *unsupported_options[FORMAT_COUNT]; /* for each format, a given option that does not apply to it */
    int thread_count;                              /* 0 for the default */

    /* The features that a model expects: none for a fit, and without `strings` if they have no names. */
    struct string_list expected_features;
    bool allows_missing;
    bool may_fill_means; /* A reader may replace missing values by their column's mean. */
    double missing_code; /* NaN if there is none */
    const char *label_column;

    /* CSV */
    const char *encoding;
    char delimiter, decimal_separator; /* 0 to detect it */
    enum { HEADER_UNKNOWN, HEADER_PRESENT, HEADER_ABSENT } header;
    struct line_range *skipped_lines;
    size_t skipped_range_count;
    struct string_list ignored_columns, included_columns; /* names or numbers */
    bool drops_incomplete, keeps_summary_rows;
    size_t chunk_size; /* in bytes; 0 for the default */

    bool transposes;            /* .npy and Matrix Market */
    bool keeps_all_chromosomes; /* .bed */
};
