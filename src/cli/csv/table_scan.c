/* table_scan.c: the parser threads convert the plain numbers of each chunk. Every other field needs the table's state,
 * so it is deferred to the calling thread, as is each error; results therefore do not depend on timing. */
#include "cli/csv/table_scan.h"

#include "cli/csv/encoding.h"
#include "cli/support/cli_util.h"
#include "cli/support/number_text.h"
#include "cli/support/pipeline.h"

#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>

struct table_scan {
    const struct table *table;
    struct text_position next_chunk;
    struct pipeline *pipeline;
};

enum record_status : unsigned char { RECORD_VALID, RECORD_BLANK, RECORD_MALFORMED, RECORD_TOO_SHORT, RECORD_TOO_LONG };

struct record {
    enum record_status status;
    int64_t line;
    size_t field_count;
};

struct parse_task {
    struct chunk chunk;
    struct table_block block;
    size_t line_capacity, row_capacity, deferred_capacity;
    const char *invalid_byte;
    struct record last_record; /* Parsing stops at the first invalid one. */
};

static void defer_field(struct parse_task *task, size_t column, const char *text)
{
    struct table_block *block = &task->block;
    block->deferred_fields = reserve_array(block->deferred_fields, &task->deferred_capacity, block->deferred_count + 1,
                                           sizeof *block->deferred_fields);
    block->deferred_fields[block->deferred_count++] = (struct deferred_field){text, block->row_count, column};
}

static char get_conversion(const struct table *table, size_t column)
{
    if (column >= table->column_count) return CONVERT_NOTHING;
    return atomic_load_explicit(&table->conversions[column], memory_order_relaxed);
}

static const char *accumulate_digits(const char *text, uint64_t *integer)
{
    for (unsigned digit; (digit = (unsigned char)*text - '0') < 10; text++) *integer = 10 * *integer + digit;
    return text;
}

/* Returns the end of a number with at most 15 digits and no exponent, or nullptr. Both operands of the division are
 * exact, so the result is correctly rounded. `text` ends in a byte that is not part of a number. */
static inline const char *convert_short_decimal(const char *text, char decimal_separator, double *value)
{
    static const double POWERS[] = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    static const double SIGNS[] = {1, -1};
    const bool is_negative = *text == '-';
    const char *digits = text + is_negative;
    uint64_t integer = 0;
    const char *end = accumulate_digits(digits, &integer), *fraction = end;
    const ptrdiff_t leading_count = end - digits;
    if (*end == decimal_separator) end = accumulate_digits(++fraction, &integer);
    if (leading_count == 0 || leading_count + (end - fraction) > 15 || (*end | 0x20) == 'e') return nullptr;
    *value = SIGNS[is_negative] * (double)(int64_t)integer / POWERS[end - fraction];
    return end;
}

/* Returns the end of the plain number at `text`, or nullptr if there is none. */
static inline const char *convert_plain_number(const char *text, const char *end, char conversion, double missing_code,
                                               double *value)
{
    const char *number_end = convert_short_decimal(text, conversion, value);
    if (number_end) return *value != missing_code ? number_end : nullptr;
    number_end = parse_double(text, end, conversion, value);
    return number_end > text && isfinite(*value) && *value != missing_code ? number_end : nullptr;
}

static struct record parse_record(const struct table *table, struct parse_task *task, struct field_cursor *cursor,
                                  double *values)
{
    const char delimiter = table->file.delimiter, *chunk_end = task->chunk.text + task->chunk.size;
    const double missing_code = table->file.options->missing_code;
    const int64_t line = cursor->line;
    size_t column = 0, unpadded_count = 0;
    for (bool has_ended = false; !has_ended; column++) {
        const char conversion = get_conversion(table, column);
        if (conversion != CONVERT_NOTHING) {
            /* Usually the field is a number and nothing else, so converting it also finds its end. */
            const char *end =
                convert_plain_number(cursor->text, chunk_end, conversion == delimiter ? CONVERT_INTEGERS : conversion,
                                     missing_code, &values[column]);
            if (end && (*end == delimiter || is_line_end(*end))) {
                has_ended = *end != delimiter;
                cursor->text += end - cursor->text + (has_ended ? get_line_end_length(end) : 1);
                cursor->line += has_ended;
                unpadded_count = column + 1;
                continue;
            }
        }
        const struct field field = read_field(&table->file, cursor);
        if (!field.text) return (struct record){RECORD_MALFORMED, line, column};
        has_ended = field.ends_record;
        if (field.length > 0) unpadded_count = column + 1;
        const char *end = field.text + field.length;
        if (column < table->column_count &&
            (conversion == CONVERT_NOTHING ||
             convert_plain_number(field.text, end, conversion, missing_code, &values[column]) != end))
            defer_field(task, column, field.text);
    }
    if (unpadded_count == 0) return (struct record){RECORD_BLANK, line, column};
    if (column < table->min_field_count) return (struct record){RECORD_TOO_SHORT, line, column};
    if (unpadded_count > table->column_count) return (struct record){RECORD_TOO_LONG, line, column};
    for (size_t omitted = column; omitted < table->column_count; omitted++) defer_field(task, omitted, "");
    return (struct record){RECORD_VALID, line, column};
}

static void parse_chunk(void *user, void *item)
{
    const struct table *table = ((const struct table_scan *)user)->table;
    struct parse_task *task = item;
    struct table_block *block = &task->block;
    block->row_count = block->deferred_count = 0;
    task->last_record.status = RECORD_VALID;
    task->invalid_byte = find_invalid_byte(task->chunk.text, task->chunk.size, &block->is_ascii);
    if (task->invalid_byte) return;

    struct field_cursor cursor = {task->chunk.text, task->chunk.start.line};
    while (*cursor.text && task->last_record.status <= RECORD_BLANK) {
        const size_t row = block->row_count, deferred_count = block->deferred_count;
        block->lines = reserve_array(block->lines, &task->line_capacity, row + 1, sizeof *block->lines);
        block->values =
            reserve_array(block->values, &task->row_capacity, row + 1, table->column_count * sizeof(double));
        task->last_record = parse_record(table, task, &cursor, block->values + row * table->column_count);
        if (task->last_record.status == RECORD_VALID)
            block->lines[block->row_count++] = task->last_record.line;
        else
            block->deferred_count = deferred_count;
    }
}

static bool read_next_chunk(void *user, void *item)
{
    struct table_scan *scan = user;
    struct parse_task *task = item;
    const struct csv_file *file = &scan->table->file;
    if (!read_chunk(&file->input, file->options, &scan->next_chunk, &task->chunk)) return false;
    task->block.fraction_done = fmin(1, (double)scan->next_chunk.offset / (double)file->input.size);
    return true;
}

static void free_parse_task(void *item)
{
    struct parse_task *task = item;
    free(task->chunk.text);
    free(task->block.lines);
    free(task->block.values);
    free(task->block.deferred_fields);
}

struct table_scan *start_table_scan(const struct table *table)
{
    struct table_scan *scan = resize_array(nullptr, 1, sizeof *scan);
    *scan = (struct table_scan){.table = table, .next_chunk = table->first_row};
    const struct pipeline_stages stages = {.item_size = sizeof(struct parse_task),
                                           .produce_item = read_next_chunk,
                                           .process_item = parse_chunk,
                                           .free_item = free_parse_task,
                                           .user = scan};
    scan->pipeline = start_pipeline(&stages, table->file.options->thread_count);
    return scan;
}

static void check_record(const struct table *table, const struct record *record)
{
    if (record->status <= RECORD_BLANK) return;
    struct location location = locate_line(table->file.input.path, record->line);
    location.column = 1 + (int64_t)(record->status == RECORD_TOO_LONG ? table->column_count : record->field_count);
    if (record->status == RECORD_MALFORMED) report_malformed_field(location);
    exit_at(location,
            "this row has %zu cell%s, but the table from line %" PRId64
            " has %zu; %s, or --skip the line that is no part of the table",
            record->field_count, record->field_count == 1 ? "" : "s", table->first_line, table->column_count,
            record->status == RECORD_TOO_SHORT ? "complete it"
                                               : "quote any cell that holds the separator, name every column");
}

struct table_block *read_table_block(struct table_scan *scan)
{
    const struct csv_file *file = &scan->table->file;
    for (struct parse_task *task; (task = take_pipeline_item(scan->pipeline));) {
        if (task->invalid_byte) report_invalid_byte(&file->input, file->options, &task->chunk, task->invalid_byte);
        check_record(scan->table, &task->last_record);
        if (task->block.row_count > 0) return &task->block;
    }
    return nullptr;
}

void free_table_scan(struct table_scan *scan)
{
    if (scan) free_pipeline(scan->pipeline);
    free(scan);
}
