/* records.c: RFC 4180 fields, with any delimiter and line end, and with spaces allowed around them. */
#include "cli/csv/records.h"

#include "cli/csv/encoding.h"
#include "cli/support/cli_util.h"

static char *skip_blanks(const struct csv_file *file, char *text)
{
    while ((*text == ' ' || *text == '\t') && *text != file->delimiter) text++;
    return text;
}

/* Text copied from a web page has no-break spaces. */
static bool is_no_break_space(const char *text)
{
    return text[0] == '\xC2' && text[1] == '\xA0';
}

static void trim_spaces(struct field *field, char *begin, char *end)
{
    while (begin < end && (*begin == ' ' || is_no_break_space(begin))) begin += *begin == ' ' ? 1 : 2;
    while (begin < end && (end[-1] == ' ' || (end - begin > 1 && is_no_break_space(end - 2))))
        end -= end[-1] == ' ' ? 1 : 2;
    *end = '\0';
    field->text = begin;
    field->length = end - begin;
}

/* Unescapes the text at `cursor` in place, and returns its end. Leaves `cursor` at the closing quote, or at the NUL. */
static char *unescape_quotes(struct field_cursor *cursor)
{
    char *input = cursor->text, *output = input;
    for (; *input && (*input != '"' || input[1] == '"'); *output++ = *input++) {
        if (*input == '"') input++;
        cursor->line += is_line_end(*input) && get_line_end_length(input) == 1;
    }
    cursor->text = input;
    return output;
}

struct field read_field(const struct csv_file *file, struct field_cursor *cursor)
{
    const char delimiter = file->delimiter;
    while (file->merges_spaces && *cursor->text == ' ') cursor->text++;
    char *begin = skip_blanks(file, cursor->text), *end = begin, *terminator = nullptr;
    struct field field = {.is_quoted = *begin == '"'};
    if (field.is_quoted) {
        cursor->text = ++begin;
        end = unescape_quotes(cursor);
        if (!*cursor->text) return field;
        terminator = skip_blanks(file, cursor->text + 1);
    } else {
        while (*end != delimiter && *end != '"' && !is_line_end(*end)) end++;
        terminator = end;
        while (end > begin && (end[-1] == ' ' || end[-1] == '\t')) end--;
    }
    while (file->merges_spaces && *terminator == ' ' && (terminator[1] == ' ' || is_line_end(terminator[1])))
        terminator++;

    field.ends_record = is_line_end(*terminator);
    if (!field.ends_record && *terminator != delimiter) return field;
    cursor->text = terminator + get_line_end_length(terminator);
    cursor->line += field.ends_record;
    trim_spaces(&field, begin, end);
    return field;
}

void report_malformed_field(struct location location)
{
    exit_at(location, "a quote is misplaced or never closed; write such a cell as \"5\"\" pipe\", check --separator, "
                      "or --skip the line");
}

struct record_reader open_records(const struct csv_file *file, struct text_position start)
{
    return (struct record_reader){.file = file, .next_chunk = start};
}

void close_records(struct record_reader *records)
{
    free(records->chunk.text);
    free(records->fields);
}

[[nodiscard]] static bool load_next_chunk(struct record_reader *records)
{
    const struct csv_file *file = records->file;
    struct chunk *chunk = &records->chunk;
    if (!read_chunk(&file->input, file->options, &records->next_chunk, chunk)) return false;
    bool is_ascii = false;
    const char *invalid_byte = find_invalid_byte(chunk->text, chunk->size, &is_ascii);
    if (invalid_byte) report_invalid_byte(&file->input, file->options, chunk, invalid_byte);
    records->cursor = (struct field_cursor){chunk->text, chunk->start.line};
    return true;
}

bool try_read_record(struct record_reader *records)
{
    while (!records->is_malformed && ((records->cursor.text && *records->cursor.text) || load_next_chunk(records))) {
        const int64_t offset = records->chunk.start.offset + (records->cursor.text - records->chunk.text);
        records->start = (struct text_position){offset, records->cursor.line};
        records->field_count = 0;
        for (struct field field = {}; !field.ends_record;) {
            field = read_field(records->file, &records->cursor);
            records->is_malformed = !field.text;
            if (records->is_malformed) return false;
            records->fields =
                reserve_array(records->fields, &records->field_capacity, records->field_count + 1, sizeof field);
            records->fields[records->field_count++] = field;
        }
        if (count_unpadded_fields(records) > 0) return true;
    }
    return false;
}

bool read_record(struct record_reader *records)
{
    if (try_read_record(records)) return true;
    if (records->is_malformed) report_malformed_field(locate_record_field(records, records->field_count));
    return false;
}

const char *get_field(const struct record_reader *records, size_t index)
{
    return index < records->field_count ? records->fields[index].text : "";
}

size_t count_unpadded_fields(const struct record_reader *records)
{
    size_t count = records->field_count;
    while (count > 0 && records->fields[count - 1].length == 0) count--;
    return count;
}

struct location locate_record_field(const struct record_reader *records, size_t index)
{
    return (struct location){
        .path = records->file->input.path, .line = records->start.line, .column = (int64_t)index + 1};
}
