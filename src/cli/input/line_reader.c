/* line_reader.c: tokenizes in a buffer of constant size. */
#include "cli/input/line_reader.h"

#include "cli/support/cli_util.h"

/* Also the maximum length of a line. A .bim file spells out insertions of many kilobases. */
constexpr size_t BUFFER_SIZE = 1 << 20;

struct line_reader open_lines(const struct input_file *file)
{
    char *buffer = resize_array(nullptr, get_min(BUFFER_SIZE, file->size) + 1, 1);
    return (struct line_reader){
        .location = locate_file(file->path), .file = file, .buffer = buffer, .cursor = buffer, .end = buffer};
}

/* Returns the newline that ends the line at the cursor, or nullptr at the end of the file. */
static char *find_line_end(struct line_reader *reader)
{
    char *line_end = memchr(reader->cursor, '\n', reader->end - reader->cursor);
    if (line_end) return line_end;
    size_t size = reader->end - reader->cursor;
    reader->cursor = memmove(reader->buffer, reader->cursor, size);
    const size_t read_size = read_input_file(reader->file, reader->offset, reader->buffer + size, BUFFER_SIZE - size);
    reader->offset += (int64_t)read_size;
    size += read_size;
    if (size > 0 && reader->offset == reader->file->size && reader->buffer[size - 1] != '\n')
        reader->buffer[size++] = '\n';
    reader->end = reader->buffer + size;
    line_end = memchr(reader->buffer, '\n', size);
    if (size > 0 && !line_end)
        exit_at(locate_line(reader->location.path, reader->location.line + 1), "the line is longer than %zu bytes",
                BUFFER_SIZE);
    return line_end;
}

static bool is_whitespace(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

bool read_line(struct line_reader *reader)
{
    reader->token_count = 0;
    for (const char *line_end; reader->token_count == 0 && (line_end = find_line_end(reader));) {
        reader->location.line++;
        char *cursor = reader->cursor;
        for (; cursor <= line_end; cursor++) {
            const char *token = cursor;
            while (!is_whitespace(*cursor)) cursor++;
            if (cursor == token) continue;
            *cursor = '\0';
            if (reader->token_count++ >= MAX_TOKENS) continue;
            reader->tokens[reader->token_count - 1] = token;
            reader->token_lengths[reader->token_count - 1] = cursor - token;
        }
        reader->cursor = cursor;
    }
    return reader->token_count > 0;
}

void close_lines(struct line_reader *reader)
{
    free(reader->buffer);
}
