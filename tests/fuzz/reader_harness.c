/* reader_harness.c: the linker's --wrap turns a reader's exit into a longjmp(), and records its allocations. */
#include "reader_harness.h"

#include "invariants.h"

#include <locale.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* A short Matrix Market file can declare a valid matrix of any size. Beyond these, it counts as rejected. */
constexpr size_t MAX_ALLOCATION_SIZE = 9 << 20;
constexpr int64_t MAX_ELEMENT_COUNT = 1 << 14;

constexpr size_t MAX_ALLOCATION_COUNT = 8 * MAX_FILE_SIZE;
constexpr int MAX_DESCRIPTOR_COUNT = 4;

/* libFuzzer's own calls are wrapped too, on any of its threads. */
static thread_local bool is_reading;
static void *allocations[MAX_ALLOCATION_COUNT];
static size_t allocation_count;
static jmp_buf rejection;

// NOLINTBEGIN(bugprone-reserved-identifier)
void *__real_calloc(size_t count, size_t size);
void *__real_reallocarray(void *array, size_t count, size_t size);
void __real_free(void *array);
void __real_close_input_file(struct input_file *file);

static void check_allocation_size(size_t count, size_t size)
{
    if (is_reading && size > 0 && count > MAX_ALLOCATION_SIZE / size) longjmp(rejection, 1);
}

static void *record_allocation(void *array)
{
    if (!is_reading) return array;
    REQUIRE(allocation_count < MAX_ALLOCATION_COUNT);
    return allocations[allocation_count++] = array;
}

static void forget_allocation(const void *array)
{
    if (!is_reading || !array) return;
    size_t end = allocation_count;
    while (end > 0 && allocations[end - 1] != array) end--;
    if (end > 0) allocations[end - 1] = allocations[--allocation_count];
}

void *__wrap_calloc(size_t count, size_t size)
{
    check_allocation_size(count, size);
    return record_allocation(__real_calloc(count, size));
}

void *__wrap_reallocarray(void *array, size_t count, size_t size)
{
    check_allocation_size(count, size);
    forget_allocation(array);
    return record_allocation(__real_reallocarray(array, count, size));
}

void __wrap_free(void *array)
{
    forget_allocation(array);
    __real_free(array);
}

/* AddressSanitizer detects an overrun of the heap, but not of a mapping's last page. */
const char *__wrap_map_input_file(struct input_file *file)
{
    char *bytes = __wrap_calloc(file->size, 1);
    read_input_file(file, 0, bytes, file->size);
    return file->mapping = bytes;
}

void __wrap_close_input_file(struct input_file *file)
{
    __wrap_free((void *)file->mapping);
    file->mapping = nullptr;
    __real_close_input_file(file);
}

[[gnu::format(printf, 2, 0)]] static void check_message(struct location location, const char *format, va_list arguments)
{
    char message[4 * MAX_FILE_SIZE];
    REQUIRE(location.path && location.line >= 0 && location.column >= 0);
    REQUIRE(vsnprintf(message, sizeof message, format, arguments) > 0 && !strpbrk(message, "\r\n\033"));
    /* No file changes here, so this would mean that two passes disagree. */
    REQUIRE(!strstr(format, "was modified"));
}

[[gnu::format(printf, 2, 3)]] void __wrap_warn_at(struct location location, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    check_message(location, format, arguments);
    va_end(arguments);
}

[[noreturn, gnu::format(printf, 2, 3)]] void __wrap_exit_at(struct location location, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    check_message(location, format, arguments);
    va_end(arguments);
    longjmp(rejection, 1);
}
// NOLINTEND(bugprone-reserved-identifier)

static void replace_bytes(struct file_contents *file, size_t index, size_t removed_size, const char *bytes, size_t size)
{
    if (removed_size > file->size - index) removed_size = file->size - index;
    if (file->size - removed_size + size > MAX_FILE_SIZE) return;
    memmove(file->bytes + index + size, file->bytes + index + removed_size, file->size - index - removed_size);
    memcpy(file->bytes + index, bytes, size);
    file->size += size - removed_size;
}

struct file_contents consume_file(data_provider *provider, const char *valid_bytes, size_t size,
                                  const char *const *tokens)
{
    struct file_contents file = {};
    if (consume_one_in(provider, 16)) {
        replace_bytes(&file, 0, 0, (const char *)provider->data, provider->remaining_bytes);
        return file;
    }
    replace_bytes(&file, 0, 0, valid_bytes, size);
    int token_count = 0;
    while (tokens[token_count]) token_count++;
    for (int edit_count = consume_index(provider, consume_one_in(provider, 4) ? 64 : 3); edit_count > 0; edit_count--) {
        const size_t index = consume_index(provider, 256) * file.size / 255;
        const size_t removed_size = consume_index(provider, consume_one_in(provider, 8) ? 256 : 3);
        const char *token = tokens[consume_index(provider, token_count)], byte = (char)consume_index(provider, 256);
        if (consume_one_in(provider, 4))
            replace_bytes(&file, index, removed_size, &byte, 1);
        else
            replace_bytes(&file, index, removed_size, token, strlen(token));
    }
    return file;
}

struct input_file create_memory_file(const struct file_contents *contents)
{
    struct input_file file = {.path = "input", .descriptor = memfd_create("input", 0)};
    REQUIRE(file.descriptor >= 0);
    append_to_temporary_file(&file, contents->bytes, contents->size);
    return file;
}

static uint64_t mix_hash(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9E3779B97F4A7C15;
    return hash ^ hash >> 29;
}

/* The sum of these over a matrix does not depend on the order of its elements. */
static uint64_t hash_element(int64_t row, int64_t column, uint64_t bits)
{
    return mix_hash(mix_hash(mix_hash(1, row), column), bits);
}

static void add_element(struct dataset_digest *digest, int64_t row, int64_t column, const pca_input *block,
                        int64_t index)
{
    REQUIRE(row < digest->row_count && column >= 0 && column < digest->feature_count);
    const int64_t size = get_element_size(block->type);
    uint64_t bits = 0;
    memcpy(&bits, (const char *)block->values + index * size, size);
    digest->value_hash += hash_element(row, column, bits);
    digest->transposed_value_hash += hash_element(column, row, bits);
}

static void add_block(struct dataset_digest *digest, const pca_input *block, int64_t first_row, int64_t first_column)
{
    const int64_t *offsets = block->offsets;
    for (int64_t i = 0; i < block->rows; i++) {
        if (block->format == PCA_DENSE) {
            for (int64_t j = 0; j < block->cols; j++)
                add_element(digest, first_row + i, first_column + j, block,
                            i * block->row_stride + j * block->col_stride);
        } else {
            for (int64_t index = offsets[i]; index < offsets[i + 1]; index++)
                add_element(digest, first_row + i, ((const int32_t *)block->indices)[index], block, index);
        }
    }
}

static void add_text(struct dataset_digest *digest, const char *text)
{
    do digest->label_hash = mix_hash(digest->label_hash, (unsigned char)*text);
    while (*text++);
}

static struct dataset_digest compute_digest(struct dataset *dataset, int64_t block_rows)
{
    REQUIRE(dataset->row_count > 0 && dataset->feature_count > 0);
    if (dataset->row_count > MAX_ELEMENT_COUNT / dataset->feature_count) longjmp(rejection, 1);
    struct dataset_digest by_rows = {true, dataset->row_count, dataset->feature_count, 0, 0, 0}, by_columns = by_rows;
    for (int64_t j = 0; dataset->feature_names && j < dataset->feature_count; j++)
        add_text(&by_rows, dataset->feature_names[j]);
    for (struct row_block block = {.max_rows = block_rows, .needs_labels = true}; read_row_block(dataset, &block);) {
        REQUIRE(block.matrix.rows > 0 && block.matrix.rows <= block_rows);
        REQUIRE(block.matrix.cols == dataset->feature_count);
        add_block(&by_rows, &block.matrix, block.start, 0);
        for (size_t i = 0; i < block.matrix.rows * dataset->label_count; i++) add_text(&by_rows, block.labels[i]);
    }
    pca_input block = {};
    for (int64_t start = 0; dataset->read_columns && start < dataset->feature_count; start += block.cols) {
        dataset->read_columns(dataset, start, &block);
        add_block(&by_columns, &block, 0, start);
    }
    REQUIRE(!dataset->read_columns || by_columns.value_hash == by_rows.value_hash);
    return by_rows;
}

static int find_unused_descriptor(void)
{
    const int descriptor = dup(STDERR_FILENO);
    REQUIRE(descriptor >= 0 && close(descriptor) == 0);
    return descriptor;
}

struct dataset_digest read_dataset(dataset_opener *open_files, const struct file_contents *files,
                                   const struct read_options *options, int64_t block_rows)
{
    if (MB_CUR_MAX == 1) REQUIRE(setlocale(LC_CTYPE, "C.UTF-8"));
    const int first_descriptor = find_unused_descriptor();
    is_reading = true;
    if (setjmp(rejection)) {
        is_reading = false;
        while (allocation_count > 0) __real_free(allocations[--allocation_count]);
        for (int i = 0; i < MAX_DESCRIPTOR_COUNT; i++) close(first_descriptor + i);
        return (struct dataset_digest){};
    }
    struct dataset *dataset = open_files(files, options);
    const struct dataset_digest digest = compute_digest(dataset, block_rows);
    dataset->close(dataset);
    is_reading = false;
    REQUIRE(allocation_count == 0 && find_unused_descriptor() == first_descriptor);
    return digest;
}

void check_transposed_reads(dataset_opener *open_files, const struct file_contents *file, int64_t block_rows)
{
    const struct dataset_digest plain = read_dataset(open_files, file, &(struct read_options){}, block_rows);
    if (!plain.is_accepted) return;
    const struct dataset_digest transposed =
        read_dataset(open_files, file, &(struct read_options){.transposes = true}, block_rows);
    REQUIRE(transposed.row_count == plain.feature_count && transposed.feature_count == plain.row_count);
    REQUIRE(transposed.value_hash == plain.transposed_value_hash);
}
