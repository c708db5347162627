/* atomic_file.c: replaces a file through a temporary file, fsync and rename, and keeps its metadata. */
#include "base/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

constexpr int MAX_SYMLINKS = 40;
constexpr int MAX_NAME_ATTEMPTS = 1000;
constexpr size_t MAX_XATTR_BYTES = 64 << 10;

static bool fail_with_errno(int error_number)
{
    errno = error_number;
    return false;
}

static bool has_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Returns the length of `path` up to and including its last slash. */
static int get_directory_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

bool pca_resolve_symlinks(const char *path, char resolved_path[PATH_MAX])
{
    if (snprintf(resolved_path, PATH_MAX, "%s", path) >= PATH_MAX) return fail_with_errno(ENAMETOOLONG);
    for (int depth = 0; depth <= MAX_SYMLINKS; depth++) {
        char link_text[PATH_MAX];
        const ssize_t length = readlink(resolved_path, link_text, sizeof link_text);
        if (length < 0) return errno == EINVAL || errno == ENOENT;
        const int start = link_text[0] == '/' ? 0 : get_directory_length(resolved_path);
        if (start + length >= PATH_MAX) return fail_with_errno(ENAMETOOLONG);
        memcpy(resolved_path + start, link_text, (size_t)length);
        resolved_path[start + length] = '\0';
    }
    return fail_with_errno(ELOOP);
}

bool pca_atomic_file_init(pca_atomic_file *file, const char *path)
{
    *file = (pca_atomic_file){.descriptor = -1, .action = "write"};
    if (!pca_resolve_symlinks(path, file->target_path)) return false;
    /* Given `path`, the kernel follows the links itself, and so applies fs.protected_symlinks. */
    file->target_exists = stat(path, &file->target_stat) == 0;
    if (!file->target_exists) return errno == ENOENT;
    const mode_t mode = file->target_stat.st_mode;
    if (!S_ISREG(mode)) return fail_with_errno(S_ISDIR(mode) ? EISDIR : EINVAL);
    if ((mode & (S_IWUSR | S_IWGRP | S_IWOTH)) == 0) return fail_with_errno(EACCES);
    return faccessat(AT_FDCWD, file->target_path, W_OK, AT_EACCESS) == 0;
}

/* Unlike mkstemp, this lets the umask or the directory's default ACL set a new file's permissions. */
bool pca_atomic_file_create(pca_atomic_file *file)
{
    for (int attempt = 0; attempt < MAX_NAME_ATTEMPTS; attempt++) {
        if (snprintf(file->temporary_path, PATH_MAX, "%.*s.pca-%ld-%d.tmp", get_directory_length(file->target_path),
                     file->target_path, (long)getpid(), attempt) >= PATH_MAX)
            return fail_with_errno(ENAMETOOLONG);
        file->descriptor = open(file->temporary_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                pca_atomic_file_get_creation_mode(file));
        if (file->descriptor >= 0 || errno != EEXIST) break;
    }
    return file->descriptor >= 0;
}

/* POSIX and NFSv4 ACLs are in this namespace. */
static bool is_acl(const char *name)
{
    return has_prefix(name, "system.");
}

/* These attributes describe the old contents, and the kernel drops or recomputes them when a file is written. */
static bool is_bound_to_contents(const char *name)
{
    return strcmp(name, "security.capability") == 0 || strcmp(name, "security.ima") == 0 ||
           strcmp(name, "security.evm") == 0;
}

typedef struct xattr_buffers {
    char *names, *value, *current_value; /* MAX_XATTR_BYTES each */
} xattr_buffers;

/* An attribute that controls access must be copied. Any other is skipped if the caller may not read or set it. */
[[nodiscard]] static bool copy_xattr(const pca_atomic_file *file, const char *name, const xattr_buffers *buffers)
{
    const ssize_t size = getxattr(file->target_path, name, buffers->value, MAX_XATTR_BYTES);
    if (size >= 0) {
        /* A security policy may forbid setting a label, even to the value that it has. */
        const bool is_equal = fgetxattr(file->descriptor, name, buffers->current_value, MAX_XATTR_BYTES) == size &&
                              memcmp(buffers->current_value, buffers->value, (size_t)size) == 0;
        if (is_equal || fsetxattr(file->descriptor, name, buffers->value, (size_t)size, 0) == 0) return true;
    }
    const bool controls_access = is_acl(name) || has_prefix(name, "security.");
    return errno == ENODATA || (!controls_access && (errno == EACCES || errno == EPERM || errno == ENOTSUP));
}

/* ACLs are copied last, since they make the file readable. */
[[nodiscard]] static bool copy_listed_xattrs(const pca_atomic_file *file, const xattr_buffers *buffers)
{
    const ssize_t size = listxattr(file->target_path, buffers->names, MAX_XATTR_BYTES);
    if (size < 0) return false;
    for (int is_acl_pass = 0; is_acl_pass <= 1; is_acl_pass++)
        for (const char *name = buffers->names; name < buffers->names + size; name += strlen(name) + 1)
            if (is_acl(name) == is_acl_pass && !is_bound_to_contents(name) && !copy_xattr(file, name, buffers))
                return false;
    return true;
}

[[nodiscard]] static bool copy_xattrs(const pca_atomic_file *file)
{
    /* The temporary file has inherited the directory's default ACL, if there is one. */
    if (fremovexattr(file->descriptor, "system.posix_acl_access") != 0 && errno != ENODATA && errno != ENOTSUP)
        return false;
    const ssize_t list_size = listxattr(file->target_path, nullptr, 0);
    if (list_size <= 0) return list_size == 0 || errno == ENOTSUP || errno == ENOENT;

    /* As one block, these would exceed glibc's mmap threshold, and freeing that block would raise the threshold. */
    const xattr_buffers buffers = {malloc(MAX_XATTR_BYTES), malloc(MAX_XATTR_BYTES), malloc(MAX_XATTR_BYTES)};
    const bool is_copied = buffers.names && buffers.value && buffers.current_value ? copy_listed_xattrs(file, &buffers)
                                                                                   : fail_with_errno(ENOMEM);
    const int error_number = errno;
    free(buffers.names);
    free(buffers.value);
    free(buffers.current_value);
    errno = error_number;
    return is_copied;
}

static bool has_same_owner_and_group(const struct stat *a, const struct stat *b)
{
    return a->st_uid == b->st_uid && a->st_gid == b->st_gid;
}

/* The file is unreadable until it has the target's owner and group. Only what differs is changed, since a file system
 * without permissions rejects any change. Some ignore a change instead, so the result is verified. */
bool pca_atomic_file_copy_metadata(pca_atomic_file *file)
{
    if (!file->target_exists) return true;
    const struct stat *target_stat = &file->target_stat;
    struct stat temporary_stat;
    file->action = "keep the owner and group of";
    if (fstat(file->descriptor, &temporary_stat) != 0) return false;
    if ((temporary_stat.st_mode & ALLPERMS) != S_IWUSR) (void)fchmod(file->descriptor, S_IWUSR);
    if (!has_same_owner_and_group(&temporary_stat, target_stat) &&
        fchown(file->descriptor, target_stat->st_uid, target_stat->st_gid) != 0)
        return false;

    file->action = "keep the ACL and attributes of";
    if (!copy_xattrs(file)) return false;

    file->action = "keep the owner, group and mode of";
    if (fstat(file->descriptor, &temporary_stat) != 0) return false;
    if (!has_same_owner_and_group(&temporary_stat, target_stat)) return fail_with_errno(EPERM);
    if (temporary_stat.st_mode != target_stat->st_mode &&
        (fchmod(file->descriptor, target_stat->st_mode & ALLPERMS) != 0 ||
         fstat(file->descriptor, &temporary_stat) != 0))
        return false;
    if (temporary_stat.st_mode != target_stat->st_mode) return fail_with_errno(EPERM);
    file->action = "write";
    return true;
}

/* Makes the rename durable. Errors are ignored: the file is already replaced, and some file systems reject this. */
static void sync_parent_directory(const char *path)
{
    char directory[PATH_MAX];
    snprintf(directory, sizeof directory, "%.*s.", get_directory_length(path), path);
    const int descriptor = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0) return;
    fsync(descriptor);
    close(descriptor);
}

bool pca_atomic_file_commit(pca_atomic_file *file)
{
    if (!pca_atomic_file_copy_metadata(file) || fsync(file->descriptor) != 0) return false;
    const int descriptor = file->descriptor;
    file->descriptor = -1;
    if (close(descriptor) != 0) return false;
    file->action = "replace";
    if (rename(file->temporary_path, file->target_path) != 0) return false;
    sync_parent_directory(file->target_path);
    return true;
}

void pca_atomic_file_discard(pca_atomic_file *file)
{
    if (file->descriptor >= 0) close(file->descriptor);
    file->descriptor = -1;
    unlink(file->temporary_path);
}
