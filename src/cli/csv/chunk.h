/* chunk.h: splits a CSV file into chunks of whole records, which can be parsed independently. */
#pragma once

#include "cli/input/read_options.h"
#include "cli/support/input_file.h"

struct text_position {
    int64_t offset, line;
};

struct chunk {
    struct text_position start;
    char *text; /* `size` bytes, of which the last ends a line, and a NUL */
    size_t size, capacity;
};

/* Reads the chunk at `*position`, and advances that. The lines of --skip become spaces. Returns false at the end. */
[[nodiscard]] bool read_chunk(const struct input_file *file, const struct read_options *options,
                              struct text_position *position, struct chunk *chunk);

/* Exits with the line of `invalid_byte`, which find_invalid_byte() returned for `chunk`. */
[[noreturn]] void report_invalid_byte(const struct input_file *file, const struct read_options *options,
                                      const struct chunk *chunk, const char *invalid_byte);

/* A line ends in LF, CRLF or CR. */
static inline bool is_line_end(char byte)
{
    return byte == '\n' || byte == '\r';
}

/* Returns the length of the line end that `text` points to. */
static inline int get_line_end_length(const char *text)
{
    return text[0] == '\r' && text[1] == '\n' ? 2 : 1;
}
