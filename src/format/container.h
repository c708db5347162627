/* container.h: the header, 8-byte words and checksum of a saved model or stream; docs/format.md gives the layout. */
#pragma once

#include "base/context.h"

typedef enum pca_content_type : uint32_t { PCA_SAVED_MODEL = 1, PCA_SAVED_STREAM = 2 } pca_content_type;

typedef struct pca_writer {
    unsigned char *start, *position;
} pca_writer;

typedef struct pca_reader {
    const unsigned char *position;
    int64_t remaining_words; /* the caller must not read more than this */
    uint32_t version;
} pca_reader;

size_t pca_get_container_size(int64_t word_count);

/* Text is padded with zeros to a whole number of words. */
int64_t pca_count_text_words(int64_t bytes);

/* Write the header, `word_count` words, then the checksum. `version` is the earliest that can hold the contents. */
pca_writer pca_write_header(void *buffer, uint32_t version, pca_content_type content_type, int64_t word_count);
void pca_write_integer(pca_writer *writer, int64_t value);
void pca_write_f64_array(pca_writer *writer, const double *values, int64_t count);
void pca_write_text(pca_writer *writer, const char *text, int64_t bytes);
void pca_write_checksum(pca_writer *writer);

/* Checks the magic number, the version and the length of a container of `size` bytes, from its first `header_size`. */
[[nodiscard]] bool pca_check_header(pca_context *context, const unsigned char *header, size_t header_size, size_t size);

/* Checks the header, the checksum, `content_type` and `min_word_count`, and positions `reader` after the header. */
[[nodiscard]] bool pca_open_container(pca_context *context, const void *bytes, size_t size,
                                      pca_content_type content_type, int64_t min_word_count, pca_reader *reader);
int64_t pca_read_integer(pca_reader *reader);
void pca_read_f64_array(pca_reader *reader, double *values, int64_t count);

/* Returns the rest of the contents in place, or NULL unless that is `bytes` of text and their padding. */
const char *pca_read_final_text(pca_reader *reader, int64_t bytes);
