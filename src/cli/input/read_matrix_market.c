/* read_matrix_market.c: the Matrix Market format. A coordinate file is loaded as CSR, and an array as dense. */
#include "cli/input/line_reader.h"
#include "cli/input/readers.h"
#include "cli/support/cli_util.h"
#include "cli/support/number_text.h"
#include "cli/support/progress.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

constexpr int64_t ENTRIES_PER_PROGRESS_UPDATE = 1 << 16;

struct header {
    bool is_coordinate, is_pattern;
    int mirror_sign; /* 1 if symmetric, -1 if skew-symmetric, else 0 */
    int64_t rows, cols, entry_count;
};

struct entry {
    int32_t row, col; /* from 0 */
    double value;
};

struct market_dataset {
    struct dataset dataset;
    double *values;
    int32_t *indices;
    int64_t *offsets, *block_offsets;
    size_t block_capacity;
};

/* Returns the index in `keywords`, which ends with nullptr, of a token of the banner. */
static int parse_keyword(const struct line_reader *reader, size_t token, const char *const *keywords)
{
    for (int i = 0; keywords[i]; i++)
        if (strcasecmp(reader->tokens[token], keywords[i]) == 0) return i;
    exit_at(reader->location,
            "\"%s\" is not supported; the banner must declare a matrix that is coordinate or array; real, integer or "
            "pattern; and general, symmetric or skew-symmetric",
            format_for_message(reader->tokens[token]).text);
}

static int64_t parse_integer(const struct line_reader *reader, size_t token, const char *name, int64_t min, int64_t max)
{
    const char *text = reader->tokens[token], *cursor = text;
    int64_t value = 0;
    for (; *cursor >= '0' && *cursor <= '9' && value <= max; cursor++) value = 10 * value + (*cursor - '0');
    if (cursor != text + reader->token_lengths[token] || value < min || value > max)
        exit_at(reader->location, "the %s is \"%s\", but must be an integer from %" PRId64 " to %" PRId64, name,
                format_for_message(text).text, min, max);
    return value;
}

static double parse_value(const struct line_reader *reader, size_t token)
{
    const char *text = reader->tokens[token], *end = text + reader->token_lengths[token];
    double value = 0;
    const char *start = text + (text[0] == '+' && text[1] != '-');
    if (start == end || parse_double(start, end, '.', &value) != end || isinf(value))
        exit_at(reader->location, "the value \"%s\" is not a finite number", format_for_message(text).text);
    return value;
}

[[nodiscard]] static bool read_data_line(struct line_reader *reader)
{
    while (read_line(reader))
        if (*reader->tokens[0] != '%') return true;
    return false;
}

static void check_token_count(const struct line_reader *reader, size_t expected_count, const char *description)
{
    if (reader->token_count != expected_count)
        exit_at(reader->location, "%s must have %zu field%s, not %zu", description, expected_count,
                expected_count == 1 ? "" : "s", reader->token_count);
}

static struct header read_header(struct line_reader *reader)
{
    if (!read_line(reader)) exit_at(reader->location, "the file is empty");
    check_token_count(reader, 5, "the banner");
    struct header header = {};
    parse_keyword(reader, 1, (const char *[]){"matrix", nullptr});
    header.is_coordinate = parse_keyword(reader, 2, (const char *[]){"array", "coordinate", nullptr});
    header.is_pattern =
        parse_keyword(reader, 3,
                      (const char *[]){"pattern", "real", "double", "integer", "unsigned-integer", nullptr}) == 0;
    header.mirror_sign =
        parse_keyword(reader, 4, (const char *[]){"skew-symmetric", "general", "symmetric", nullptr}) - 1;
    if (header.is_pattern && !header.is_coordinate) exit_at(reader->location, "a pattern needs the coordinate format");

    if (!read_data_line(reader)) exit_at(reader->location, "the file is truncated: it ends before the size line");
    check_token_count(reader, header.is_coordinate ? 3 : 2, "the size line");
    const int64_t rows = header.rows = parse_integer(reader, 0, "row count", 1, INT32_MAX);
    header.cols = parse_integer(reader, 1, "column count", 1, INT32_MAX);
    if (header.mirror_sign && rows != header.cols)
        exit_at(reader->location, "a symmetric matrix must be square, not %" PRId64 " x %" PRId64, rows, header.cols);
    if (header.is_coordinate)
        header.entry_count = parse_integer(reader, 2, "entry count", 0, INT64_MAX / 16);
    else
        header.entry_count = header.mirror_sign ? rows * (rows + header.mirror_sign) / 2 : rows * header.cols;
    return header;
}

static void read_entry_line(struct line_reader *reader, const struct header *header, int64_t index)
{
    if (!read_data_line(reader))
        exit_at(reader->location, "the file is truncated: it ends after %" PRId64 " of %" PRId64 " entries", index,
                header->entry_count);
    check_token_count(reader, 2 * header->is_coordinate + !header->is_pattern, "an entry");
    if (index % ENTRIES_PER_PROGRESS_UPDATE == 0) show_progress((double)index / (double)header->entry_count, "Reading");
}

/* The values are in column-major order. A symmetric matrix has only its lower triangle. */
static void read_array(struct line_reader *reader, const struct header *header, bool transposes,
                       struct market_dataset *market)
{
    const int64_t rows = header->rows, cols = header->cols;
    size_t capacity = 0;
    for (int64_t i = 0; i < header->entry_count; i++) {
        read_entry_line(reader, header, i);
        market->values = reserve_array(market->values, &capacity, i + 1, sizeof *market->values);
        market->values[i] = parse_value(reader, 0);
    }
    if (header->mirror_sign) {
        double *full = allocate_zeroed(rows * cols, sizeof *full);
        for (int64_t j = 0, index = 0; j < cols; j++) {
            for (int64_t i = j + (header->mirror_sign < 0); i < rows; i++, index++) {
                full[j * rows + i] = market->values[index];
                full[i * rows + j] = header->mirror_sign * market->values[index];
            }
        }
        free(market->values);
        market->values = full;
    }
    market->dataset.matrix = transposes ? pca_input_strided(market->values, PCA_F64, cols, rows, rows, 1)
                                        : pca_input_col_major(market->values, PCA_F64, rows, cols);
}

static struct entry parse_entry(const struct line_reader *reader, const struct header *header)
{
    const int64_t row = parse_integer(reader, 0, "row index", 1, header->rows);
    const int64_t col = parse_integer(reader, 1, "column index", 1, header->cols);
    if (header->mirror_sign && row < col + (header->mirror_sign < 0))
        exit_at(reader->location,
                "the entry (%" PRId64 ", %" PRId64 ") is outside the lower triangle, which is all "
                "that a symmetric file may hold",
                row, col);
    return (struct entry){(int32_t)(row - 1), (int32_t)(col - 1), header->is_pattern ? 1 : parse_value(reader, 2)};
}

static struct entry transpose_entry(struct entry entry, double factor)
{
    return (struct entry){entry.col, entry.row, factor * entry.value};
}

/* A stable counting sort by row. */
static void convert_to_csr(const struct entry *entries, size_t count, int64_t rows, int64_t cols,
                           struct market_dataset *market)
{
    int64_t *offsets = market->offsets = allocate_zeroed(rows + 2, sizeof *offsets);
    market->values = resize_array(nullptr, count, sizeof *market->values);
    market->indices = resize_array(nullptr, count, sizeof *market->indices);
    for (size_t i = 0; i < count; i++) offsets[entries[i].row + (int64_t)2]++;
    for (int64_t row = 0; row < rows; row++) offsets[row + 2] += offsets[row + 1];
    for (size_t i = 0; i < count; i++) {
        const int64_t index = offsets[entries[i].row + 1]++;
        market->values[index] = entries[i].value;
        market->indices[index] = entries[i].col;
    }
    market->dataset.matrix =
        pca_input_csr(market->values, PCA_F64, rows, cols, offsets, market->indices, PCA_I32, (int64_t)count);
    market->dataset.matrix.offset_type = PCA_I64;
}

static void read_coordinates(struct line_reader *reader, const struct header *header, bool transposes,
                             struct market_dataset *market)
{
    struct entry *entries = nullptr;
    size_t count = 0, capacity = 0;
    for (int64_t i = 0; i < header->entry_count; i++) {
        read_entry_line(reader, header, i);
        struct entry entry = parse_entry(reader, header);
        if (transposes) entry = transpose_entry(entry, 1);
        entries = reserve_array(entries, &capacity, count + 2, sizeof *entries);
        entries[count++] = entry;
        if (header->mirror_sign && entry.row != entry.col)
            entries[count++] = transpose_entry(entry, header->mirror_sign);
    }
    convert_to_csr(entries, count, transposes ? header->cols : header->rows, transposes ? header->rows : header->cols,
                   market);
    free(entries);
}

static void read_market_rows(struct dataset *dataset, struct row_block *block)
{
    struct market_dataset *market = (struct market_dataset *)dataset;
    pca_input *matrix = &block->matrix;
    *matrix = dataset->matrix;
    matrix->rows = block->max_rows;
    if (matrix->format == PCA_DENSE) {
        matrix->values = market->values + block->start * matrix->row_stride;
        return;
    }
    const int64_t *offsets = market->offsets + block->start;
    matrix->offsets = market->block_offsets =
        reserve_array(market->block_offsets, &market->block_capacity, matrix->rows + 1, sizeof *offsets);
    for (int64_t row = 0; row <= matrix->rows; row++) market->block_offsets[row] = offsets[row] - offsets[0];
    matrix->values = market->values + offsets[0];
    matrix->indices = market->indices + offsets[0];
    matrix->stored = market->block_offsets[matrix->rows];
}

static void close_market(struct dataset *dataset)
{
    struct market_dataset *market = (struct market_dataset *)dataset;
    free(market->values);
    free(market->indices);
    free(market->offsets);
    free(market->block_offsets);
    free(market);
}

struct dataset *open_matrix_market(struct input_file file, const struct read_options *options)
{
    struct market_dataset *market = allocate_zeroed(1, sizeof *market);
    struct dataset *dataset = &market->dataset;
    *dataset = (struct dataset){
        .path = file.path, .style = DEFAULT_CSV_STYLE, .read_rows = read_market_rows, .close = close_market};
    struct line_reader reader = open_lines(&file);
    const struct header header = read_header(&reader);
    (header.is_coordinate ? read_coordinates : read_array)(&reader, &header, options->transposes, market);
    if (read_data_line(&reader))
        exit_at(reader.location, "there are more entries than the %" PRId64 " that the size line declares",
                header.entry_count);
    erase_progress();
    close_lines(&reader);
    close_input_file(&file);
    dataset->row_count = dataset->matrix.rows;
    dataset->feature_count = dataset->matrix.cols;
    return dataset;
}
