/* input_file.h: a file that can be read at any offset, any number of times. On failure, each function exits. */
#pragma once

#include <stdint.h>
#include <time.h>

struct input_file {
    const char *path; /* for messages */
    int descriptor;
    int64_t size;
    struct timespec modification_time;
    const char *mapping; /* nullptr until map_input_file() */
};

/* `path` "-" is standard input. A pipe is copied, and a gzip file decompressed, to a temporary file. */
struct input_file open_input_file(const char *path);

/* Creates an empty, unlinked file in TMPDIR, for data derived from `path`. */
struct input_file create_temporary_file(const char *path);
void append_to_temporary_file(struct input_file *file, const void *bytes, size_t size);

/* Reads `size` bytes, or up to the end of the file, and returns their number. */
size_t read_input_file(const struct input_file *file, int64_t offset, void *bytes, size_t size);

bool starts_with_bytes(const struct input_file *file, const char *prefix);

/* Maps the whole file until it is closed. */
const char *map_input_file(struct input_file *file);

/* Exits if the file has been modified since it was opened. */
void check_unmodified(const struct input_file *file);
[[noreturn]] void report_modified_file(const struct input_file *file);

void close_input_file(struct input_file *file);
