/* message.h: errors and warnings about a location in a file, and text that is safe to print. */
#pragma once

#include <stdint.h>

/* Indices count from 1. A member that is 0 or nullptr is left out of the message. */
struct location {
    const char *path;
    int64_t line;
    int64_t row; /* in a format that has no lines */
    int64_t column;
    const char *column_name;
};

/* Each prints "FILE, line 5, column 3 (Ash): ..." on standard error. */
[[noreturn, gnu::format(printf, 2, 3)]] void exit_at(struct location location, const char *format, ...);
[[gnu::format(printf, 2, 3)]] void warn_at(struct location location, const char *format, ...);

static inline struct location locate_line(const char *path, int64_t line)
{
    return (struct location){.path = path, .line = line};
}

static inline struct location locate_file(const char *path)
{
    return locate_line(path, 0);
}

/* Returned by value, so that format_for_terminal(...).text can be an argument of printf. */
struct display_text {
    char text[256];
    int width; /* in terminal columns */
};

/* Returns `text` on one line, without control characters, and shortened to at most `max_width` terminal columns. */
struct display_text format_for_terminal(const char *text, int max_width);

/* The same, at the width for a name or a field in a message. */
struct display_text format_for_message(const char *text);
