/* atomic_file.h: replaces a file atomically and durably, and keeps its owner, group, mode, ACL and other attributes.
 *
 * The example programs compile this module too, so it depends on the C library alone. A function that fails returns
 * false with errno set, and leaves the target untouched. */
#pragma once

#include <limits.h>
#include <sys/stat.h>

typedef struct pca_atomic_file {
    char target_path[PATH_MAX], temporary_path[PATH_MAX];
    int descriptor; /* of the temporary file, for writing; -1 if it is not open */
    bool target_exists;
    struct stat target_stat;
    const char *action; /* after a failure, it completes the message "cannot ACTION PATH" */
} pca_atomic_file;

/* Follows `path` while its last component is a symbolic link. The file that it leads to need not exist. */
[[nodiscard]] bool pca_resolve_symlinks(const char *path, char resolved_path[PATH_MAX]);

/* Finds the target of `path`. One that exists must be a regular file that the caller may write. A file with no write
 * permission at all is rejected even for root. */
[[nodiscard]] bool pca_atomic_file_init(pca_atomic_file *file, const char *path);

/* Returns the temporary file's initial mode: the default for a new target, and otherwise unreadable until commit. */
static inline mode_t pca_atomic_file_get_creation_mode(const pca_atomic_file *file)
{
    return file->target_exists ? S_IWUSR : 0666;
}

/* Creates the temporary file in the target's directory. */
[[nodiscard]] bool pca_atomic_file_create(pca_atomic_file *file);

/* Gives the temporary file the metadata of the target, if that exists. Committing does this too. */
[[nodiscard]] bool pca_atomic_file_copy_metadata(pca_atomic_file *file);

/* Syncs and closes the temporary file, and renames it over the target. */
[[nodiscard]] bool pca_atomic_file_commit(pca_atomic_file *file);

/* Closes and removes a temporary file that was created but not committed. */
void pca_atomic_file_discard(pca_atomic_file *file);
