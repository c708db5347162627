/* serialize_stream.c: converts a stream to and from bytes; docs/format.md gives the layout. */
#include "format/serialize_stream.h"

#include "format/container.h"

#include <float.h>

constexpr int64_t HEADER_WORDS = 3;

/* The saved kind of a stream that is saved as rows is its summary's kind plus this. */
constexpr uint32_t ROWS_KIND_OFFSET = 3;

/* Up to this width, the saved size of an exact stream depends on d alone, as long as it can hold d x d matrices. */
constexpr int64_t MAX_FIXED_SIZE_COLS = 4096;

typedef struct stream_header {
    int64_t sample_count, d;
    pca_summary_kind kind;
    bool has_rows; /* instead of a summary */
    bool has_f32_input;
    int64_t max_rank;
} stream_header;

static stream_header make_header(const pca_stream *stream)
{
    const int64_t d = stream->d, limit = stream->options.memory_limit;
    const bool has_fixed_size =
        d <= MAX_FIXED_SIZE_COLS && (limit == 0 || limit >= 3 * d * d * (int64_t)sizeof(double));
    const bool has_rows = !stream->storage.has_summaries && !has_fixed_size;
    return (stream_header){stream->sample_count, d, stream->kind, has_rows, stream->has_f32_input, stream->max_rank};
}

static uint32_t select_version(const stream_header *header)
{
    return header->has_rows || header->kind == PCA_SUMMARY_LOW_RANK || header->has_f32_input ? 2 : 1;
}

/* The words after the header. It is a double so that the sizes in a damaged header cannot overflow. */
static double count_body_words(const stream_header *header)
{
    const double d = (double)header->d;
    if (header->has_rows) return (double)header->sample_count * (1 + d);
    const double matrix_words = header->kind == PCA_SUMMARY_LOW_RANK
                                    ? d * (1 + (double)pca_count_factor_rows(header->max_rank, header->sample_count))
                                    : d * (d + 1) / 2;
    return 1 + PCA_MOMENT_ARRAYS * d + matrix_words;
}

static int64_t count_words(const stream_header *header)
{
    return HEADER_WORDS + (header->kind == PCA_SUMMARY_LOW_RANK) + (int64_t)count_body_words(header);
}

size_t pca_get_serialized_stream_size(const pca_stream *stream)
{
    const stream_header header = make_header(stream);
    return pca_get_container_size(count_words(&header));
}

/* The first saved column of row `row`: a d x d matrix is saved as its upper triangle. */
static int64_t get_first_column(const pca_summary *summary, int64_t row)
{
    return summary->kind == PCA_SUMMARY_LOW_RANK ? 0 : row;
}

static void write_summary(pca_writer *writer, const pca_summary *summary)
{
    const int64_t d = summary->moments.d;
    pca_write_f64_array(writer, &summary->moments.weight_sum, 1);
    pca_write_f64_array(writer, summary->moments.mean_hi, PCA_MOMENT_ARRAYS * d);
    if (summary->discarded) pca_write_f64_array(writer, summary->discarded, d);
    for (int64_t i = 0; i < summary->matrix.rows; i++) {
        const int64_t first = get_first_column(summary, i);
        pca_write_f64_array(writer, pca_get_row(&summary->matrix, i) + first, d - first);
    }
}

static void write_rows(pca_writer *writer, const pca_row_buffer *buffer)
{
    const pca_matrix *rows = &buffer->matrix;
    pca_write_f64_array(writer, buffer->weights, rows->rows);
    for (int64_t i = 0; i < rows->rows; i++) pca_write_f64_array(writer, pca_get_row(rows, i), rows->cols);
}

bool pca_serialize_stream(pca_context *context, const pca_stream *stream, void *buffer)
{
    const stream_header header = make_header(stream);
    pca_summary summary;
    if (!header.has_rows && !pca_summarize_stream(context, stream, &summary)) return false;
    pca_writer writer = pca_write_header(buffer, select_version(&header), PCA_SAVED_STREAM, count_words(&header));
    pca_write_integer(&writer, header.sample_count);
    pca_write_integer(&writer, header.d);
    pca_write_integer(&writer,
                      (header.kind + (header.has_rows ? ROWS_KIND_OFFSET : 0)) | (int64_t)header.has_f32_input << 32);
    if (header.kind == PCA_SUMMARY_LOW_RANK) pca_write_integer(&writer, header.max_rank);
    if (header.has_rows)
        write_rows(&writer, &stream->storage.buffer);
    else
        write_summary(&writer, &summary);
    pca_write_checksum(&writer);
    return true;
}

[[nodiscard]] static bool read_header(pca_context *context, pca_reader *reader, stream_header *header)
{
    const int64_t sample_count = pca_read_integer(reader), d = pca_read_integer(reader);
    const uint64_t kind_and_precision = (uint64_t)pca_read_integer(reader);
    const uint32_t kind = (uint32_t)kind_and_precision, precision = (uint32_t)(kind_and_precision >> 32);
    const bool has_rows = kind > ROWS_KIND_OFFSET;
    *header = (stream_header){sample_count, d, has_rows ? kind - ROWS_KIND_OFFSET : kind, has_rows,
                              .has_f32_input = precision == 1};
    if (kind < PCA_SUMMARY_SCATTER || kind > PCA_SUMMARY_R_FACTOR + ROWS_KIND_OFFSET || precision > 1 ||
        reader->version < select_version(header))
        return PCA_FAIL(context, PCA_ERR_FORMAT,
                        "damaged or newer: a version %" PRIu32 " stream of kind %" PRIu32 " and precision %" PRIu32,
                        reader->version, kind, precision);
    if (kind == PCA_SUMMARY_LOW_RANK) {
        header->max_rank = reader->remaining_words > 0 ? pca_read_integer(reader) : 0;
        if (header->max_rank < 1 || header->max_rank >= d)
            return PCA_FAIL(context, PCA_ERR_FORMAT,
                            "damaged: rank %" PRId64 " is invalid for a stream of %" PRId64 " columns",
                            header->max_rank, d);
    }
    return (sample_count >= 0 && d >= 1 && count_body_words(header) == (double)reader->remaining_words) ||
           PCA_FAIL(context, PCA_ERR_FORMAT,
                    "damaged: n = %" PRId64 " and d = %" PRId64 " are invalid for a stream of %" PRId64 " words",
                    sample_count, d, reader->remaining_words);
}

/* Checks the ranges that merging and fitting rely on. The matrix holds correlations, or a factor of them, so its
 * elements are at most 1 in magnitude, apart from rounding. */
static bool is_valid_summary(const pca_summary *summary)
{
    constexpr double MAX_CORRELATION = 1.001;
    const pca_moments *moments = &summary->moments;
    bool is_valid = moments->sample_count > 0 ? moments->weight_sum > 0 && moments->weight_sum <= DBL_MAX / 2
                                              : moments->weight_sum == 0;
    for (int64_t j = 0; j < moments->d; j++) {
        const double abs_mean = fabs(moments->mean_hi[j]), std_dev = moments->std_dev[j];
        is_valid &= abs_mean <= PCA_MAX_MOMENT && fabs(moments->mean_lo[j]) <= abs_mean * DBL_EPSILON;
        is_valid &= std_dev == 0 || (std_dev >= DBL_MIN && std_dev <= PCA_MAX_MOMENT);
        is_valid &= !summary->discarded || (summary->discarded[j] >= 0 && summary->discarded[j] <= MAX_CORRELATION);
    }
    for (int64_t i = 0; i < summary->matrix.rows; i++)
        for (int64_t j = get_first_column(summary, i); j < moments->d; j++)
            is_valid &= fabs(pca_get_row(&summary->matrix, i)[j]) <= MAX_CORRELATION;
    return is_valid;
}

[[nodiscard]] static bool allocate_summary(pca_context *context, const stream_header *header, pca_summary *summary)
{
    if (header->kind != PCA_SUMMARY_LOW_RANK) return pca_allocate_summary(context, header->kind, header->d, summary);
    const int64_t row_count = pca_count_factor_rows(header->max_rank, header->sample_count);
    double *zeros = pca_allocate_zeros(context, (int64_t)pca_count_low_rank_elements(row_count, header->d));
    if (!zeros) return false;
    *summary = pca_make_low_rank(zeros, header->max_rank, header->d);
    summary->matrix.rows = row_count;
    return true;
}

[[nodiscard]] static bool read_summary(pca_context *context, pca_reader *reader, const stream_header *header,
                                       pca_summary *summary)
{
    const int64_t d = header->d;
    if (!allocate_summary(context, header, summary)) return false;
    summary->moments.sample_count = header->sample_count;
    pca_read_f64_array(reader, &summary->moments.weight_sum, 1);
    pca_read_f64_array(reader, summary->moments.mean_hi, PCA_MOMENT_ARRAYS * d);
    if (summary->discarded) pca_read_f64_array(reader, summary->discarded, d);
    for (int64_t i = 0; i < summary->matrix.rows; i++) {
        double *row = pca_get_row(&summary->matrix, i);
        const int64_t first = get_first_column(summary, i);
        pca_read_f64_array(reader, row + first, d - first);
        for (int64_t j = 0; header->kind == PCA_SUMMARY_SCATTER && j < i; j++)
            row[j] = pca_get_row(&summary->matrix, j)[i];
    }
    return is_valid_summary(summary) ||
           PCA_FAIL(context, PCA_ERR_FORMAT, "damaged: the stream holds a weight, moment or correlation out of range");
}

[[nodiscard]] static bool read_rows(pca_context *context, pca_reader *reader, const stream_header *header,
                                    pca_view *view)
{
    const int64_t n = header->sample_count, word_count = reader->remaining_words;
    double *weights = pca_allocate(context, word_count, sizeof *weights), weight_sum = 0;
    if (!weights) return false;
    pca_read_f64_array(reader, weights, word_count);
    bool is_valid = true;
    for (int64_t i = 0; i < n; i++) {
        is_valid &= weights[i] > 0;
        weight_sum += weights[i];
    }
    for (int64_t i = n; i < word_count; i++) is_valid &= fabs(weights[i]) <= PCA_MAX_MOMENT;
    if (!is_valid || weight_sum > DBL_MAX / 2)
        return PCA_FAIL(context, PCA_ERR_FORMAT, "damaged: the stream holds a weight or an element out of range");
    return pca_open_buffer_view(context, &(pca_row_buffer){{weights + n, n, header->d, header->d}, weights, n}, view);
}

bool pca_deserialize_stream(pca_context *context, const pca_options *options, const void *bytes, size_t size,
                            pca_stream **result)
{
    pca_reader reader;
    stream_header header;
    pca_view rows;
    pca_summary summary;
    if (!pca_open_container(context, bytes, size, PCA_SAVED_STREAM, HEADER_WORDS, &reader) ||
        !read_header(context, &reader, &header) ||
        !(header.has_rows ? read_rows(context, &reader, &header, &rows)
                          : read_summary(context, &reader, &header, &summary)))
        return false;
    *result = pca_allocate_stream(context, options, header.kind, header.d, header.max_rank);
    return *result && (header.has_rows ? pca_add_batch(context, *result, &rows, header.has_f32_input)
                                       : pca_add_summary(context, *result, &summary, header.has_f32_input));
}
