/* records.h: splits CSV text into fields and records. */
#pragma once

#include "cli/csv/chunk.h"
#include "cli/support/message.h"

struct csv_file {
    struct input_file input;
    const struct read_options *options;
    char delimiter;
    bool merges_spaces; /* The delimiter is a run of spaces. */
};

/* A position in a chunk. */
struct field_cursor {
    char *text;
    int64_t line;
};

struct field {
    char *text; /* unquoted, trimmed and terminated in place; nullptr if a quote is misplaced or never closed */
    size_t length;
    bool is_quoted, ends_record;
};

/* Reads the field at `cursor`, and moves past its delimiter or line end. */
struct field read_field(const struct csv_file *file, struct field_cursor *cursor);

[[noreturn]] void report_malformed_field(struct location location);

/* Reads one record at a time, on the calling thread. */
struct record_reader {
    struct text_position start; /* of the current record */
    struct field *fields;
    size_t field_count;
    bool is_malformed; /* Reading stopped at the field after `field_count`. */

    const struct csv_file *file;
    struct chunk chunk;
    struct text_position next_chunk;
    struct field_cursor cursor;
    size_t field_capacity;
};

struct record_reader open_records(const struct csv_file *file, struct text_position start);
void close_records(struct record_reader *records);

/* Moves to the next record that is not blank. Returns false at the end, or if that record is malformed. */
[[nodiscard]] bool try_read_record(struct record_reader *records);

/* The same, but exits at a malformed record. */
bool read_record(struct record_reader *records);

/* Returns a field of the current record, or "" past its end. */
const char *get_field(const struct record_reader *records, size_t index);

/* The number of fields up to the last that is not empty. Spreadsheets pad rows with empty ones. */
size_t count_unpadded_fields(const struct record_reader *records);

struct location locate_record_field(const struct record_reader *records, size_t index);
