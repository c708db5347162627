/* output_file.h: writes a file atomically. On failure, each function prints a message and exits. */
#pragma once

#include <stdio.h>

struct output_file {
    FILE *file;                          /* Write to this; flush_output_file() checks for errors. */
    const char *path;                    /* As given on the command line. */
    struct pca_atomic_file *atomic_file; /* nullptr for a device or a pipe, which is written directly. */
};

/* Whether `path` is "-" or "/dev/stdout". */
bool is_standard_output(const char *path);

/* Until the file is committed, an exit, SIGINT, SIGTERM, SIGHUP or SIGPIPE removes the temporary file. */
struct output_file open_output_file(const char *path);

void flush_output_file(const struct output_file *output);

/* Renames the new file to output->path, keeping the owner, group, mode and ACL of an existing file. Until then, a
 * failure or a signal leaves the existing file unchanged. */
void commit_output_file(struct output_file *output);

/* Reports errno, and the action that failed if `file` is not nullptr. */
[[noreturn]] void exit_with_file_error(const struct pca_atomic_file *file, const char *path);

/* Returns `path` with symbolic links resolved, followed by `suffix`, for free(). An unresolvable `path` is used
 * unchanged, so the error is reported when it is opened. */
char *resolve_path(const char *path, const char *suffix);

/* Exits if two of `paths` resolve to the same regular file. Ignores null elements. */
void check_distinct_files(const char *const *paths, size_t count);
