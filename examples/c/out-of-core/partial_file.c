/* partial_file.c: an output file that may take several runs to write. */
#include "partial_file.h"

#include "base/atomic_file.h"
#include "cli/support/output_file.h"

#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

char *get_partial_path(const char *path)
{
    return resolve_path(path, ".partial");
}

int open_partial_file(const char *path, const char *partial_path)
{
    pca_atomic_file file;
    if (!pca_atomic_file_init(&file, path)) exit_with_file_error(&file, path);
    file.descriptor = open(partial_path, O_WRONLY | O_CREAT, pca_atomic_file_get_creation_mode(&file));
    if (file.descriptor < 0) exit_with_file_error(&file, partial_path);
    if (flock(file.descriptor, LOCK_EX | LOCK_NB) != 0) errx(EXIT_FAILURE, "another run is writing %s", path);
    /* If the metadata cannot be copied, exit before the computation rather than after it. */
    if (!pca_atomic_file_copy_metadata(&file)) exit_with_file_error(&file, path);
    return file.descriptor;
}

void commit_partial_file(const char *path, const char *partial_path, int descriptor)
{
    pca_atomic_file file;
    if (!pca_atomic_file_init(&file, path)) exit_with_file_error(&file, path);
    snprintf(file.temporary_path, sizeof file.temporary_path, "%s", partial_path);
    file.descriptor = dup(descriptor);
    if (file.descriptor < 0 || !pca_atomic_file_commit(&file)) exit_with_file_error(&file, path);
}
