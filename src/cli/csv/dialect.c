/* dialect.c: detects a CSV file's delimiter, preamble and header from its first records. */
#include "cli/csv/dialect.h"

#include "cli/csv/encoding.h"
#include "cli/csv/parse_field.h"
#include "cli/support/cli_util.h"

#include <inttypes.h>

constexpr size_t MAX_SAMPLE_RECORDS = 200;
constexpr size_t MAX_SAMPLE_FIELDS = 100'000;
constexpr size_t MIN_SAMPLE_RECORDS = 3;

struct field_counts {
    size_t nonempty, numeric;
    bool has_tab; /* inside a field, which shows that the delimiter is the tab, whatever commas the numbers hold */
};

struct sample {
    size_t record_count, field_count, number_count, text_count;
    size_t delimited_number_count; /* in the records that have more than one field */
    size_t min_width, max_width;
    struct field_counts typical; /* of the record with the most numbers, which represents the table's rows */
    int64_t typical_line;
    bool is_malformed;
};

static struct field_counts count_fields(const struct record_reader *records)
{
    struct field_counts counts = {};
    for (size_t i = 0; i < records->field_count; i++) {
        counts.nonempty += *get_field(records, i) != '\0';
        counts.numeric += is_number(get_field(records, i));
        if (strchr(get_field(records, i), '\t')) counts.has_tab = true;
    }
    return counts;
}

static struct text_position find_text_start(const struct csv_file *file)
{
    return (struct text_position){starts_with_bytes(&file->input, BYTE_ORDER_MARK) ? sizeof BYTE_ORDER_MARK - 1 : 0, 1};
}

static bool is_sample_full(size_t record_count, size_t field_count)
{
    return record_count >= (field_count < MAX_SAMPLE_FIELDS ? MAX_SAMPLE_RECORDS : MIN_SAMPLE_RECORDS);
}

static struct sample sample_records(struct csv_file file, char delimiter, size_t max_record_count)
{
    file.delimiter = delimiter;
    struct sample sample = {.min_width = SIZE_MAX};
    struct record_reader records = open_records(&file, find_text_start(&file));
    for (; sample.record_count < max_record_count && !is_sample_full(sample.record_count, sample.field_count) &&
           try_read_record(&records);
         sample.record_count++) {
        const struct field_counts counts = count_fields(&records);
        sample.field_count += records.field_count;
        sample.number_count += counts.numeric;
        sample.text_count += counts.nonempty - counts.numeric;
        if (records.field_count > 1 && !counts.has_tab) sample.delimited_number_count += counts.numeric;
        if (records.field_count < sample.min_width) sample.min_width = records.field_count;
        if (records.field_count > sample.max_width) sample.max_width = records.field_count;
        if (counts.numeric >= sample.typical.numeric) {
            sample.typical = counts;
            sample.typical_line = records.start.line;
        }
    }
    sample.is_malformed = records.is_malformed;
    close_records(&records);
    return sample;
}

/* Spaces also occur in text and between digit groups, so they must explain the sample clearly better than `other`. */
static bool is_space_delimited(const struct sample *space, const struct sample *other)
{
    if (space->is_malformed || space->number_count <= other->number_count) return false;
    if (other->number_count > 0) return space->text_count < other->text_count;
    return other->is_malformed || space->number_count > space->text_count ||
           (space->max_width - space->min_width <= 1 && space->typical.numeric > 1);
}

/* The comma loses ties, because it also splits 1,5;2,5 into two numbers and a word. */
static char detect_delimiter(struct csv_file file)
{
    char delimiter = ',';
    struct sample best = sample_records(file, delimiter, MAX_SAMPLE_RECORDS);
    for (const char *candidate = "|\t;"; *candidate; candidate++) {
        /* A sample of wide records ends early, and its rivals are limited to the same records. */
        const size_t max_record_count = best.field_count < MAX_SAMPLE_FIELDS ? MAX_SAMPLE_RECORDS : best.record_count;
        const struct sample sample = sample_records(file, *candidate, max_record_count);
        if (sample.delimited_number_count > 0 && sample.delimited_number_count >= best.delimited_number_count) {
            delimiter = *candidate;
            best = sample;
        }
    }
    if (best.field_count >= MAX_SAMPLE_FIELDS) return delimiter;
    file.merges_spaces = true;
    const struct sample space = sample_records(file, ' ', MAX_SAMPLE_RECORDS);
    return is_space_delimited(&space, &best) ? ' ' : delimiter;
}

/* A row name is quoted, or is text, or is an integer that cannot be the first half of a decimal comma. */
static bool could_be_row_name(const struct csv_file *file, const struct field *field)
{
    if (field->length == 0) return false;
    if (field->is_quoted || !is_number(field->text)) return true;
    return file->delimiter != ',' && strspn(field->text, "0123456789") == field->length;
}

/* Empty fields may pad both records: by the same number, or by any if they are trailing spaces. */
static bool has_one_more_field(const struct record_reader *records, const struct record_reader *header)
{
    const size_t width = count_unpadded_fields(header) + 1;
    if (count_unpadded_fields(records) > width) return false;
    return header->file->delimiter == ' ' ? records->field_count >= width
                                          : records->field_count == header->field_count + 1;
}

/* Whether each sampled record after `header` has one more field than it, and starts with a distinct row name. */
static bool is_short_header(const struct record_reader *header)
{
    const size_t width = count_unpadded_fields(header) + 1;
    if (width == 2 && !header->fields[0].is_quoted) return false;
    char *names[MAX_SAMPLE_RECORDS];
    size_t count = 0;
    bool is_consistent = true, uses_last_field = false;
    struct record_reader records = open_records(header->file, header->start);
    for (read_record(&records); is_consistent && !is_sample_full(count, count * width) && try_read_record(&records);) {
        is_consistent = has_one_more_field(&records, header) && could_be_row_name(header->file, &records.fields[0]) &&
                        (width > 2 || records.fields[0].is_quoted);
        uses_last_field |= count_unpadded_fields(&records) == width;
        for (size_t i = 0; i < count; i++) is_consistent &= strcmp(names[i], get_field(&records, 0)) != 0;
        names[count++] = copy_string(get_field(&records, 0));
    }
    close_records(&records);
    while (count > 0) free(names[--count]);
    return is_consistent && uses_last_field;
}

/* A title starts with text and fills at most half of the table's width; so does a comment, or it starts with #. */
static bool is_preamble(const struct record_reader *records, const struct sample *sample)
{
    size_t first = 0;
    while (!*get_field(records, first)) first++;
    const size_t count = count_fields(records).nonempty, typical_count = sample->typical.nonempty;
    const char *start = get_field(records, first);
    if (records->start.line >= sample->typical_line || is_number(start)) return false;
    /* A header above row names. */
    if (count + 1 == typical_count && (first == 1 || (*start != '#' && is_short_header(records)))) return false;
    return 2 * count <= typical_count || (*start == '#' && count < typical_count);
}

/* Numbers that name columns, such as years or wavelengths, are monotonic. */
static bool are_numbers_monotonic(const struct record_reader *records)
{
    size_t count = 0, increase_count = 0, decrease_count = 0;
    double previous = 0, value = 0;
    for (size_t i = 0; i < records->field_count; i++) {
        const char *field = get_field(records, i);
        if (!parse_number(field, '.', &value) && !parse_number(field, ',', &value)) continue;
        increase_count += count > 0 && value > previous;
        decrease_count += count > 0 && value < previous;
        previous = value;
        count++;
    }
    return increase_count + 1 == count || decrease_count + 1 == count;
}

static bool has_field(const struct record_reader *records, const char *text)
{
    for (size_t i = 0; i < records->field_count; i++)
        if (strcmp(get_field(records, i), text) == 0) return true;
    return false;
}

static bool is_header(const struct record_reader *records, const struct sample *sample)
{
    const struct read_options *options = records->file->options;
    if (options->header != HEADER_UNKNOWN) return options->header == HEADER_PRESENT;
    const size_t number_count = count_fields(records).numeric;
    const struct string_list *expected = &options->expected_features;
    if (number_count == 0 || (expected->strings && has_field(records, expected->strings[0]) &&
                              has_field(records, expected->strings[expected->count - 1])))
        return true;

    size_t first = 0;
    while (!is_number(get_field(records, first))) first++;
    struct location location = locate_record_field(records, first);
    if (number_count < sample->typical.numeric || are_numbers_monotonic(records))
        exit_at(location,
                "\"%s\" is a number, so this row could be names or data; give --header or --no-header, or --skip "
                "%" PRId64 " if it is neither",
                format_for_message(get_field(records, first)).text, location.line);
    location.column = 0;
    warn_at(location, "read as data; give --header if it names the columns");
    return false;
}

[[noreturn]] static void report_no_numbers(struct record_reader *records, const struct sample *sample)
{
    for (size_t i = 0; i < sample->record_count; i++) read_record(records); /* A misplaced quote may be the cause. */
    const struct location location = locate_line(records->file->input.path, sample->typical_line);
    if (sample->record_count == 1) exit_at(location, "there are no rows below this one");
    exit_at(location, "no cell down to here is a number; check --separator, or --skip the lines above the table");
}

struct dialect detect_dialect(struct csv_file *file)
{
    const char *path = file->input.path;
    file->delimiter = file->options->delimiter;
    if (!file->delimiter) file->delimiter = detect_delimiter(*file);
    struct sample sample = sample_records(*file, file->delimiter, MAX_SAMPLE_RECORDS);
    /* Columns that are aligned with spaces give records of different widths. */
    file->merges_spaces = file->delimiter == ' ' && sample.max_width > sample.min_width + 1;
    if (file->merges_spaces) sample = sample_records(*file, file->delimiter, MAX_SAMPLE_RECORDS);

    struct record_reader records = open_records(file, find_text_start(file));
    if (!read_record(&records)) exit_at(locate_file(path), "there is no table: the file is empty");
    if (sample.typical.numeric == 0) report_no_numbers(&records, &sample);

    int64_t ambiguous_line = 0;
    for (; is_preamble(&records, &sample); read_record(&records)) {
        if (count_fields(&records).nonempty > 1 && *get_field(&records, 0) != '#') ambiguous_line = records.start.line;
        warn_at(locate_line(path, records.start.line), "left out as a title: \"%s\"",
                format_for_message(get_field(&records, 0)).text);
    }
    struct dialect dialect = {.first_record = records.start, .has_header = is_header(&records, &sample)};
    dialect.has_short_header = dialect.has_header && is_short_header(&records);
    if (ambiguous_line && !dialect.has_header)
        exit_at(locate_line(path, ambiguous_line),
                "this has fewer cells than the rows below; complete it if it is their header or one of them, quote "
                "any decimal commas, or --skip it if it is a title");
    close_records(&records);
    return dialect;
}
