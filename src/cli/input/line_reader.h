/* line_reader.h: splits a text file into lines of whitespace-separated tokens. */
#pragma once

#include "cli/support/input_file.h"
#include "cli/support/message.h"

constexpr size_t MAX_TOKENS = 6;

struct line_reader {
    struct location location;       /* of the current line */
    size_t token_count;             /* may exceed MAX_TOKENS */
    const char *tokens[MAX_TOKENS]; /* NUL-terminated; valid until the next line is read */
    size_t token_lengths[MAX_TOKENS];

    const struct input_file *file;
    int64_t offset; /* of the first byte that is not yet in `buffer` */
    char *buffer, *cursor, *end;
};

struct line_reader open_lines(const struct input_file *file);

/* Moves to the next line that has a token. Returns false at the end. */
[[nodiscard]] bool read_line(struct line_reader *reader);

void close_lines(struct line_reader *reader);
