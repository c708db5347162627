/* message.c: errors and warnings about a location in a file, and text that is safe to print. */
#include "cli/support/message.h"

#include "cli/support/progress.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

constexpr int MESSAGE_WIDTH = 40;

static void print_message(const char *severity, struct location location, const char *format, va_list arguments)
{
    erase_progress();
    fprintf(stderr, "%s: %s", severity, location.path);
    if (location.line) fprintf(stderr, ", line %" PRId64, location.line);
    if (location.row) fprintf(stderr, ", row %" PRId64, location.row);
    if (location.column) fprintf(stderr, ", column %" PRId64, location.column);
    if (location.column_name) fprintf(stderr, " (%s)", format_for_message(location.column_name).text);
    fputs(": ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

void exit_at(struct location location, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message("error", location, format, arguments);
    va_end(arguments);
    exit(EXIT_FAILURE);
}

void warn_at(struct location location, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message("note", location, format, arguments);
    va_end(arguments);
}

struct glyph {
    const char *bytes;
    int size, width;
};

/* Consumes one character of `*text`. An unprintable one becomes a space or a question mark. */
static struct glyph read_glyph(const char **text)
{
    const char *start = *text;
    wchar_t character = 0;
    const int size = mbtowc(&character, start, MB_CUR_MAX);
    *text += size > 0 ? size : 1;
    if (size > 0 && iswprint(character)) return (struct glyph){start, size, wcwidth(character)};
    return (struct glyph){iswspace(character) ? " " : "?", 1, 1};
}

static void append_glyph(struct display_text *result, struct glyph glyph)
{
    const size_t length = strlen(result->text);
    if (length + glyph.size >= sizeof result->text) return;
    memcpy(result->text + length, glyph.bytes, glyph.size);
    result->width += glyph.width;
}

/* The middle is elided, because long names often differ only at their end. */
struct display_text format_for_terminal(const char *text, int max_width)
{
    const struct glyph ellipsis = {"...", 3, 3};
    int64_t total_width = 0, position = 0;
    for (const char *cursor = text; *cursor;) total_width += read_glyph(&cursor).width;
    const int tail_width = (max_width - ellipsis.width) / 3, head_width = max_width - ellipsis.width - tail_width;

    struct display_text result = {};
    while (*text) {
        const struct glyph glyph = read_glyph(&text);
        if (total_width <= max_width || position + glyph.width <= head_width || position >= total_width - tail_width)
            append_glyph(&result, glyph);
        else if (position <= head_width)
            append_glyph(&result, ellipsis);
        position += glyph.width;
    }
    return result;
}

struct display_text format_for_message(const char *text)
{
    return format_for_terminal(text, MESSAGE_WIDTH);
}
