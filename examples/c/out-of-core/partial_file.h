/* partial_file.h: an output file that may take several runs to write, so a failure does not remove it. On failure, each
 * function prints a message and exits. */
#pragma once

/* Returns `path` with symbolic links resolved, plus ".partial". The caller frees it. */
char *get_partial_path(const char *path);

/* Opens or creates the partial file of `path`, locks it, and returns its descriptor. */
int open_partial_file(const char *path, const char *partial_path);

/* Renames the partial file to `path`, as commit_output_file() does. `descriptor` stays open. */
void commit_partial_file(const char *path, const char *partial_path, int descriptor);
