/* container.c: reads and writes the header, words and checksum of a saved model or stream. */
#include "format/container.h"

#include <endian.h>
#include <zlib.h>

constexpr int LATEST_VERSION = 2;
constexpr int WORD_BYTES = 8;
constexpr int HEADER_BYTES = 3 * WORD_BYTES;
constexpr int CHECKSUM_BYTES = 4;

/* As in PNG, the non-ASCII byte and the line endings detect a transfer in text mode. */
constexpr unsigned char MAGIC[WORD_BYTES] = {0x89, 'P', 'C', 'A', '\r', '\n', 0x1a, '\n'};

size_t pca_get_container_size(int64_t word_count)
{
    return HEADER_BYTES + (size_t)word_count * WORD_BYTES + CHECKSUM_BYTES;
}

int64_t pca_count_text_words(int64_t bytes)
{
    return bytes / WORD_BYTES + (bytes % WORD_BYTES > 0);
}

/* Copies `count` words, converting from host byte order to little-endian or back. */
static void copy_words(void *destination, const void *source, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        uint64_t word;
        memcpy(&word, (const char *)source + i * WORD_BYTES, WORD_BYTES);
        word = htole64(word);
        memcpy((char *)destination + i * WORD_BYTES, &word, WORD_BYTES);
    }
}

static uint32_t compute_checksum(const unsigned char *bytes, size_t size)
{
    return htole32((uint32_t)crc32_z(0, bytes, size));
}

void pca_write_integer(pca_writer *writer, int64_t value)
{
    copy_words(writer->position, &value, 1);
    writer->position += WORD_BYTES;
}

void pca_write_f64_array(pca_writer *writer, const double *values, int64_t count)
{
    copy_words(writer->position, values, count);
    writer->position += count * WORD_BYTES;
}

void pca_write_text(pca_writer *writer, const char *text, int64_t bytes)
{
    const int64_t padded_bytes = pca_count_text_words(bytes) * WORD_BYTES;
    memcpy(memset(writer->position, 0, (size_t)padded_bytes), text, (size_t)bytes);
    writer->position += padded_bytes;
}

pca_writer pca_write_header(void *buffer, uint32_t version, pca_content_type content_type, int64_t word_count)
{
    pca_writer writer = {buffer, (unsigned char *)memcpy(buffer, MAGIC, WORD_BYTES) + WORD_BYTES};
    pca_write_integer(&writer, version | (int64_t)content_type << 32);
    pca_write_integer(&writer, (int64_t)pca_get_container_size(word_count));
    return writer;
}

void pca_write_checksum(pca_writer *writer)
{
    const uint32_t checksum = compute_checksum(writer->start, (size_t)(writer->position - writer->start));
    memcpy(writer->position, &checksum, sizeof checksum);
}

int64_t pca_read_integer(pca_reader *reader)
{
    int64_t value;
    copy_words(&value, reader->position, 1);
    reader->position += WORD_BYTES;
    reader->remaining_words--;
    return value;
}

void pca_read_f64_array(pca_reader *reader, double *values, int64_t count)
{
    copy_words(values, reader->position, count);
    reader->position += count * WORD_BYTES;
    reader->remaining_words -= count;
}

const char *pca_read_final_text(pca_reader *reader, int64_t bytes)
{
    if (bytes < 0 || pca_count_text_words(bytes) != reader->remaining_words) return nullptr;
    for (int64_t i = bytes; i < reader->remaining_words * WORD_BYTES; i++)
        if (reader->position[i] != 0) return nullptr;
    reader->remaining_words = 0;
    return (const char *)reader->position;
}

bool pca_check_header(pca_context *context, const unsigned char *header, size_t header_size, size_t size)
{
    if (header_size > 0 && memcmp(header, MAGIC, header_size < WORD_BYTES ? header_size : WORD_BYTES) != 0)
        return PCA_FAIL(context, PCA_ERR_FORMAT, "not saved by libpca: the magic number is wrong");
    if (size < pca_get_container_size(0)) return PCA_FAIL(context, PCA_ERR_FORMAT, "truncated: only %zu bytes", size);
    pca_reader reader = {header + WORD_BYTES, .remaining_words = 2};
    const uint32_t version = (uint32_t)pca_read_integer(&reader);
    const uint64_t declared_size = (uint64_t)pca_read_integer(&reader);
    if (version < 1 || version > LATEST_VERSION)
        return PCA_FAIL(context, PCA_ERR_FORMAT,
                        "format version %" PRIu32 " is %s: this library reads versions 1 to %d", version,
                        version > LATEST_VERSION ? "newer" : "unknown", LATEST_VERSION);
    return (declared_size == size && (size - CHECKSUM_BYTES) % WORD_BYTES == 0) ||
           PCA_FAIL(context, PCA_ERR_FORMAT, "%s: the length is %zu bytes, but the header declares %" PRIu64,
                    size < declared_size ? "truncated" : "damaged", size, declared_size);
}

bool pca_open_container(pca_context *context, const void *bytes, size_t size, pca_content_type content_type,
                        int64_t min_word_count, pca_reader *reader)
{
    const unsigned char *start = bytes;
    if (!pca_check_header(context, start, size, size)) return false;
    const uint32_t checksum = compute_checksum(start, size - CHECKSUM_BYTES);
    if (memcmp(&checksum, start + size - CHECKSUM_BYTES, sizeof checksum) != 0)
        return PCA_FAIL(context, PCA_ERR_FORMAT, "damaged: the checksum does not match");
    *reader = (pca_reader){start + WORD_BYTES, .remaining_words = (int64_t)(size / WORD_BYTES) - 1};
    const uint64_t version_and_type = (uint64_t)pca_read_integer(reader), actual_type = version_and_type >> 32;
    reader->version = (uint32_t)version_and_type;
    pca_read_integer(reader); /* the length, which is already checked */
    static const char *const type_names[] = {"an unknown content type", "a model", "a stream"};
    if (actual_type != content_type)
        return PCA_FAIL(context, PCA_ERR_FORMAT, "the bytes hold %s, not %s",
                        type_names[actual_type <= PCA_SAVED_STREAM ? actual_type : 0], type_names[content_type]);
    return reader->remaining_words >= min_word_count ||
           PCA_FAIL(context, PCA_ERR_FORMAT, "damaged: %zu bytes are too few for %s", size, type_names[content_type]);
}
