/* write_csv.c: formats rows into a buffer, and escapes the text that a spreadsheet would evaluate. */
#include "cli/output/write_csv.h"

#include "cli/csv/encoding.h"
#include "cli/csv/parse_field.h"
#include "cli/support/cli_util.h"
#include "cli/support/number_text.h"

#include <math.h>

constexpr size_t FLUSH_SIZE = 256 << 10;

/* Each field is followed by a delimiter, which end_record() replaces for the last. */
struct csv_buffer {
    const struct table_layout *layout;
    FILE *file;
    char *text;
    size_t size, capacity;
};

static char *begin_field(struct csv_buffer *buffer, size_t max_length)
{
    buffer->text = reserve_array(buffer->text, &buffer->capacity, buffer->size + max_length + 1, 1);
    return buffer->text + buffer->size;
}

static void end_field(struct csv_buffer *buffer, char *end)
{
    *end = buffer->layout->style.delimiter;
    buffer->size = end + 1 - buffer->text;
}

static void end_record(struct csv_buffer *buffer, bool is_last)
{
    buffer->text[buffer->size - 1] = '\n';
    if (!is_last && buffer->size < FLUSH_SIZE) return;
    fwrite(buffer->text, 1, buffer->size, buffer->file);
    buffer->size = 0;
}

/* Quotes do not stop a spreadsheet from evaluating a field. A leading apostrophe does. */
static void append_quoted(struct csv_buffer *buffer, const char *text, bool has_prefix)
{
    char *end = begin_field(buffer, 2 * strlen(text) + 3);
    *end++ = '"';
    if (has_prefix) *end++ = '\'';
    for (; *text; *end++ = *text++)
        if (*text == '"') *end++ = '"';
    *end++ = '"';
    end_field(buffer, end);
}

/* Data may be an earlier result, whose text is already escaped. */
static void append_text(struct csv_buffer *buffer, const char *text)
{
    append_quoted(buffer, text, needs_text_prefix(text) && !(buffer->layout->is_data && *text == '\''));
}

static void append_plain(struct csv_buffer *buffer, const char *text)
{
    if (strchr(text, buffer->layout->style.delimiter))
        append_quoted(buffer, text, false);
    else
        end_field(buffer, stpcpy(begin_field(buffer, strlen(text)), text));
}

static void append_number(struct csv_buffer *buffer, double value)
{
    char digits[MAX_DOUBLE_LENGTH + 1];
    *format_double(digits, value, !buffer->layout->is_data) = '\0';
    char *point = buffer->layout->style.decimal_separator == '.' ? nullptr : strchr(digits, '.');
    if (point) *point = buffer->layout->style.decimal_separator;
    append_plain(buffer, digits);
}

static void append_label(struct csv_buffer *buffer, const char *text)
{
    (buffer->layout->is_data && (is_number(text) || is_missing_token(text)) ? append_plain : append_text)(buffer, text);
}

static void append_value(struct csv_buffer *buffer, const double *values, size_t index)
{
    const struct table_layout *layout = buffer->layout;
    if (index < layout->value_count - layout->feature_index_count)
        append_number(buffer, values[index]);
    else if (isnan(values[index]))
        append_plain(buffer, "");
    else
        append_text(buffer, get_feature_name(layout->feature_names, (int64_t)values[index], &(struct feature_name){}));
}

static size_t get_column(const struct table_layout *layout, size_t position)
{
    return layout->column_order ? layout->column_order[position] : position;
}

static bool is_identifier(const char *text)
{
    return !text[strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_")];
}

static void append_name(struct csv_buffer *buffer, const char *name)
{
    (is_identifier(name) && !needs_text_prefix(name) ? append_plain : append_text)(buffer, name);
}

void write_csv_header(FILE *file, const struct table_layout *layout)
{
    /* Without the mark, Excel reads UTF-8 as the system's code page. */
    if (!layout->style.is_ascii) fputs(BYTE_ORDER_MARK, file);
    struct csv_buffer buffer = {.layout = layout, .file = file};
    if (layout->index_name) append_name(&buffer, layout->index_name);
    for (size_t i = 0; i < layout->label_count + layout->value_count; i++) {
        const size_t column = get_column(layout, i);
        if (column >= layout->label_count)
            append_name(&buffer, get_feature_name(layout->value_names, (int64_t)(column - layout->label_count),
                                                  &(struct feature_name){}));
        else if (layout->is_data && !layout->label_columns[column].is_named)
            append_text(&buffer, "");
        else
            append_name(&buffer, layout->label_columns[column].name);
    }
    end_record(&buffer, true);
    free(buffer.text);
}

void write_csv_rows(FILE *file, const struct table_layout *layout, const struct row_block *block, const double *values)
{
    struct csv_buffer buffer = {.layout = layout, .file = file};
    for (int64_t row = 0; row < block->matrix.rows; row++) {
        if (layout->index_name)
            append_number(&buffer, (double)(block->lines ? block->lines[row] : block->start + row + 1));
        for (size_t i = 0; i < layout->label_count + layout->value_count; i++) {
            const size_t column = get_column(layout, i);
            if (column < layout->label_count)
                append_label(&buffer, block->labels[row * layout->label_count + column]);
            else
                append_value(&buffer, values + row * layout->value_count, column - layout->label_count);
        }
        end_record(&buffer, row + 1 == block->matrix.rows);
    }
    free(buffer.text);
}
