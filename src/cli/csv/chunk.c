/* chunk.c: a record ends at a line end that follows an even number of quotes. */
#include "cli/csv/chunk.h"

#include "cli/support/cli_util.h"
#include "cli/support/message.h"

/* A chunk and its parsed values stay in the L2 cache. */
constexpr size_t DEFAULT_CHUNK_SIZE = 256 << 10;

/* A quote that is still open after this many bytes is left for the parser to report. */
constexpr size_t MAX_QUOTED_SIZE = 16 << 20;

/* The 8-bit counter lets the compiler vectorize the inner loop at full width. */
static int64_t count_byte(const char *text, size_t size, char byte)
{
    constexpr size_t GROUP_SIZE = 224;
    if (!memchr(text, byte, size)) return 0;
    int64_t total = 0;
    size_t start = 0;
    for (; start + GROUP_SIZE <= size; start += GROUP_SIZE) {
        unsigned char count = 0;
        for (size_t i = 0; i < GROUP_SIZE; i++) count += text[start + i] == byte;
        total += count;
    }
    for (; start < size; start++) total += text[start] == byte;
    return total;
}

static int64_t count_line_ends(const char *text, size_t size)
{
    int64_t count = count_byte(text, size, '\n');
    for (const char *cursor = text; (cursor = memchr(cursor, '\r', text + size - cursor));) count += *++cursor != '\n';
    return count;
}

static void erase_skipped_lines(const struct read_options *options, const struct chunk *chunk)
{
    if (options->skipped_range_count == 0) return;
    const int64_t last_line = chunk->start.line + count_line_ends(chunk->text, chunk->size);
    for (size_t i = 0; i < options->skipped_range_count; i++) {
        const struct line_range range = options->skipped_lines[i];
        if (range.first > last_line) continue;
        char *cursor = chunk->text;
        for (int64_t line = chunk->start.line; line <= range.last && cursor < chunk->text + chunk->size; line++) {
            for (; !is_line_end(*cursor); cursor++)
                if (line >= range.first) *cursor = ' ';
            cursor += get_line_end_length(cursor);
        }
    }
}

/* Reads the whole lines among the next `max_size` bytes. */
static void read_lines(const struct input_file *file, size_t max_size, struct chunk *chunk)
{
    chunk->text = reserve_array(chunk->text, &chunk->capacity, max_size + 2, 1);
    size_t size = read_input_file(file, chunk->start.offset, chunk->text, max_size);
    if (chunk->start.offset + (int64_t)size < file->size) {
        if (chunk->text[size - 1] == '\r') size--; /* An LF may follow. */
        while (size > 0 && !is_line_end(chunk->text[size - 1])) size--;
    } else if (!is_line_end(chunk->text[size - 1])) {
        chunk->text[size++] = '\n';
    }
    chunk->text[size] = '\0';
    chunk->size = size;
}

/* Returns the size of the chunk's whole records. */
static size_t find_last_record_end(const struct chunk *chunk)
{
    bool is_quoted = count_byte(chunk->text, chunk->size, '"') % 2 != 0;
    size_t size = chunk->size;
    while (size > 0 && (is_quoted || !is_line_end(chunk->text[size - 1]))) is_quoted ^= chunk->text[--size] == '"';
    return size;
}

bool read_chunk(const struct input_file *file, const struct read_options *options, struct text_position *position,
                struct chunk *chunk)
{
    if (position->offset >= file->size) return false;
    chunk->start = *position;
    /* Starting from the capacity avoids reading each long record several times. */
    size_t max_size = options->chunk_size ? options->chunk_size : DEFAULT_CHUNK_SIZE;
    if (chunk->capacity > max_size + 2) max_size = chunk->capacity - 2;
    for (;; max_size *= 2) {
        read_lines(file, max_size, chunk);
        erase_skipped_lines(options, chunk);
        const size_t size = find_last_record_end(chunk);
        if (size > 0) chunk->size = size;
        if (size > 0 || chunk->size >= MAX_QUOTED_SIZE || position->offset + (int64_t)chunk->size >= file->size) break;
    }
    chunk->text[chunk->size] = '\0';
    position->offset += (int64_t)chunk->size;
    position->line += count_line_ends(chunk->text, chunk->size);
    return true;
}

void report_invalid_byte(const struct input_file *file, const struct read_options *options, const struct chunk *chunk,
                         const char *invalid_byte)
{
    exit_at(locate_line(file->path, chunk->start.line + count_line_ends(chunk->text, invalid_byte - chunk->text)),
            "this is not %s text%s; save the table as CSV in UTF-8, or give its --encoding, such as WINDOWS-1252 or "
            "UTF-16",
            options->encoding, *invalid_byte ? "" : " (it has a NUL byte)");
}
