/* fuzz_loaders.c: fuzzes the deserialization of models and streams, and uses each one that loads.
 *
 * The bytes are arbitrary or a mutated valid serialization, with or without a corrected length and checksum. */
#include "invariants.h"
#include "matrices.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

/* The container layout; see docs/format.md. */
static constexpr int WORD_BYTES = 8;
static constexpr int VERSION_OFFSET = 8;
static constexpr int LENGTH_OFFSET = 16;
static constexpr int HEADER_BYTES = 24;
static constexpr int CHECKSUM_BYTES = 4;

/* Wider models and streams are loaded but not used. */
static constexpr int MAX_USED_FEATURES = 64;

static void write_little_endian(unsigned char *destination, uint64_t value, int size)
{
    for (int i = 0; i < size; i++) destination[i] = (unsigned char)(value >> 8 * i);
}

static void write_length_and_checksum(byte_buffer bytes)
{
    if (bytes.size < HEADER_BYTES + CHECKSUM_BYTES) return;
    write_little_endian(bytes.data + LENGTH_OFFSET, bytes.size, WORD_BYTES);
    write_little_endian(bytes.data + bytes.size - CHECKSUM_BYTES, crc32_z(0, bytes.data, bytes.size - CHECKSUM_BYTES),
                        CHECKSUM_BYTES);
}

static byte_buffer copy_resized(const unsigned char *data, size_t size, size_t new_size)
{
    unsigned char *copy = allocate_exact((int64_t)new_size, 1);
    return (byte_buffer){memcpy(copy, data, size < new_size ? size : new_size), new_size};
}

/* The library saves rows only for wide streams, so these are written directly: `cols` weights, then as many rows. */
static byte_buffer serialize_rows(const double *elements, int cols)
{
    const int64_t header[] = {0x0a1a0a0d41435089, INT64_C(2) << 32 | 2, 0, cols, cols, 4 + cols % 2};
    const size_t word_count = sizeof header / WORD_BYTES + (size_t)(cols + cols * cols);
    const byte_buffer bytes = copy_resized((const void *)header, 0, word_count * WORD_BYTES + CHECKSUM_BYTES);
    for (size_t i = 0; i < word_count; i++) {
        uint64_t word = 0;
        memcpy(&word,
               i < sizeof header / WORD_BYTES ? (const void *)&header[i] : &elements[i - sizeof header / WORD_BYTES],
               WORD_BYTES);
        write_little_endian(bytes.data + i * WORD_BYTES, word, WORD_BYTES);
    }
    return bytes;
}

enum { MODEL, R_FACTOR_STREAM, SCATTER_STREAM, NAMED_MODEL, TRUNCATED_STREAM, ROW_STREAM, KIND_COUNT };

/* Returns a serialized model or stream of 1 to 4 columns. It is cached. */
static byte_buffer select_valid_bytes(data_provider *provider)
{
    static const double elements[] = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3, 2, 3, 8, 4, 6, 2, 6, 4};
    static byte_buffer cache[KIND_COUNT][4];
    const int selector = consume_index(provider, 256), kind = selector % 3 + (selector >= 128 ? 3 : 0),
              cols = 1 + consume_index(provider, 4);
    byte_buffer *bytes = &cache[kind][cols - 1];
    if (bytes->data != NULL) return *bytes;
    if (kind == ROW_STREAM) return *bytes = serialize_rows(elements, cols);
    const pca_input x = pca_input_row_major(elements, PCA_F64, 6, cols);
    pca_options *options = NULL;
    pca_stream *stream = NULL;
    pca_model *model = NULL;
    REQUIRE(pca_options_new(&options, NULL) == PCA_OK);
    pca_options_set_backend(options, kind == R_FACTOR_STREAM ? PCA_BACKEND_SVD : PCA_BACKEND_EIGEN);
    pca_options_set_components(options, cols < 3 ? cols : 3);
    if (kind == TRUNCATED_STREAM) {
        pca_options_set_components(options, 1);
        pca_options_set_stream_rank(options, cols / 2);
    }
    REQUIRE(pca_stream_new(options, cols, &stream, NULL) == PCA_OK && pca_stream_add(stream, &x, NULL) == PCA_OK);
    REQUIRE(pca_stream_fit(stream, NULL, &model, NULL) == PCA_OK);
    if (kind == NAMED_MODEL)
        REQUIRE(pca_model_set_feature_names(model, (const char *[]){"width", "", "height", "x"}, cols, NULL) == PCA_OK);
    *bytes = kind == MODEL || kind == NAMED_MODEL ? serialize_model_bytes(model) : serialize_stream_bytes(stream);
    pca_model_free(model);
    pca_stream_free(stream);
    pca_options_free(options);
    return *bytes;
}

static byte_buffer consume_mutated_bytes(data_provider *provider)
{
    const byte_buffer valid = select_valid_bytes(provider);
    const size_t size = consume_one_in(provider, 8) ? (size_t)consume_index(provider, 256) * 2 : valid.size;
    const byte_buffer bytes = copy_resized(valid.data, valid.size, size);
    const int mutation_count = consume_index(provider, 12);
    for (int i = 0; i < mutation_count && bytes.size >= WORD_BYTES; i++) {
        unsigned char *word = bytes.data + WORD_BYTES * consume_index(provider, (int)(bytes.size / WORD_BYTES));
        const double value =
            consume_one_in(provider, 2) ? consume_double(provider) : (consume_index(provider, 33) - 16) / 16.0;
        uint64_t bits = 0;
        memcpy(&bits, &value, WORD_BYTES);
        write_little_endian(word, consume_one_in(provider, 3) ? (uint64_t)consume_integer(provider) : bits, WORD_BYTES);
    }
    return bytes;
}

static void use_model(data_provider *provider, const pca_model *model)
{
    if (pca_model_n_features(model) > MAX_USED_FEATURES) return;
    const owned_input x = consume_matrix(provider, consume_index(provider, 7), pca_model_n_features(model));
    check_model_outputs(model, &x.view, consume_output_type(provider));
    if (consume_one_in(provider, 4)) check_distance_limits(model, 1 + consume_index(provider, 3), 0.99);
    pca_model *truncated = NULL;
    const pca_status status = pca_model_truncate(model, 1, &truncated, &call_error);
    check_model(status, truncated);
    pca_model_free(truncated);
    free_owned_input(&x);
}

static pca_status load_from_file(byte_buffer bytes)
{
    char path[40];
    pca_model *model = NULL;
    const int descriptor = memfd_create("model", 0);
    REQUIRE(descriptor >= 0 && write(descriptor, bytes.data, bytes.size) == (ssize_t)bytes.size);
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    const pca_status status = pca_model_load(path, &model, &call_error);
    REQUIRE(close(descriptor) == 0);
    pca_model_free(model);
    return status;
}

static void load_model(data_provider *provider, byte_buffer bytes)
{
    pca_model *model = NULL;
    const pca_status status = pca_model_from_bytes(bytes.data, bytes.size, &model, &call_error);
    REQUIRE(status == PCA_OK || status == PCA_ERR_FORMAT);
    if (check_model(status, model)) {
        const byte_buffer reserialized = serialize_model_bytes(model);
        /* A model is written in the earliest version that can hold it. */
        REQUIRE(are_buffers_equal(bytes, reserialized) ||
                reserialized.data[VERSION_OFFSET] < bytes.data[VERSION_OFFSET]);
        free(reserialized.data);
        use_model(provider, model);
    }
    REQUIRE(load_from_file(bytes) == status);
    pca_model_free(model);
}

static void use_stream(data_provider *provider, pca_stream *stream, const pca_stream *copy)
{
    const owned_input x = consume_matrix(provider, consume_index(provider, 7), pca_stream_n_features(stream));
    if (consume_one_in(provider, 2)) check_status(pca_stream_add(stream, &x.view, &call_error));
    if (consume_one_in(provider, 2)) check_status(pca_stream_merge(stream, copy, &call_error));
    pca_options *options = consume_options(provider);
    pca_model *model = NULL;
    const pca_status status = pca_stream_fit(stream, options, &model, &call_error);
    if (check_fitted_model(status, model)) use_model(provider, model);
    pca_model_free(model);
    pca_options_free(options);
    free_owned_input(&x);
}

static void load_stream(data_provider *provider, byte_buffer bytes)
{
    pca_stream *stream = NULL, *copy = NULL;
    const pca_status status = pca_stream_from_bytes(NULL, bytes.data, bytes.size, &stream, &call_error);
    /* The saved size of a stream with no rows does not limit its width. */
    REQUIRE(status == PCA_OK || status == PCA_ERR_FORMAT || status == PCA_ERR_TOO_LARGE);
    REQUIRE((stream != NULL) == (status == PCA_OK));
    if (!check_status(status) || pca_stream_n_features(stream) > MAX_USED_FEATURES) {
        pca_stream_free(stream);
        return;
    }
    const byte_buffer reserialized = serialize_stream_bytes(stream);
    REQUIRE(pca_stream_from_bytes(NULL, reserialized.data, reserialized.size, &copy, &call_error) == PCA_OK);
    use_stream(provider, stream, copy);
    free(reserialized.data);
    pca_stream_free(stream);
    pca_stream_free(copy);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    data_provider provider = {.data = data, .remaining_bytes = size};
    const bool is_arbitrary = consume_one_in(&provider, 4), updates_checksum = !consume_one_in(&provider, 4);
    const byte_buffer bytes = is_arbitrary
                                  ? copy_resized(provider.data, provider.remaining_bytes, provider.remaining_bytes)
                                  : consume_mutated_bytes(&provider);
    if (updates_checksum) write_length_and_checksum(bytes);
    load_model(&provider, bytes);
    load_stream(&provider, bytes);
    free(bytes.data);
    return 0;
}
