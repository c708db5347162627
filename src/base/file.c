/* file.c: reads and replaces whole files, and reports errors in a context. */
#include "base/file.h"

#include "base/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr size_t MAX_HEADER_BYTES = 64;
constexpr size_t MAX_PATH_LENGTH = 160; /* in an error message */

/* Omits the start of a long `path`, so that the file name and `reason` both fit in the message. Returns false. */
static bool report_io_error(pca_context *context, const char *action, const char *path, const char *reason)
{
    const size_t length = strlen(path), start = length > MAX_PATH_LENGTH ? length - MAX_PATH_LENGTH : 0;
    return PCA_FAIL(context, PCA_ERR_IO, "cannot %s \"%s%s\": %s", action, start ? "..." : "", path + start, reason);
}

static bool report_errno(pca_context *context, const char *action, const char *path)
{
    return report_io_error(context, action, path, strerror(errno));
}

[[nodiscard]] static bool check_regular_file(pca_context *context, const char *action, const char *path, mode_t mode)
{
    return S_ISREG(mode) ||
           report_io_error(context, action, path, S_ISDIR(mode) ? strerror(EISDIR) : "not a regular file");
}

[[nodiscard]] static bool write_all(int descriptor, const char *bytes, size_t size)
{
    while (size > 0) {
        const ssize_t written_size = write(descriptor, bytes, size);
        if (written_size < 0 && errno == EINTR) continue;
        if (written_size < 0) return false;
        bytes += written_size;
        size -= (size_t)written_size;
    }
    return true;
}

static bool report_replace_error(pca_context *context, const pca_atomic_file *file, const char *path)
{
    if (errno == ENOMEM) return PCA_FAIL(context, PCA_ERR_MEMORY, "could not allocate memory to replace a file");
    return (!file->target_exists || check_regular_file(context, file->action, path, file->target_stat.st_mode)) &&
           report_errno(context, file->action, path);
}

bool pca_replace_file(pca_context *context, const char *path, const void *bytes, size_t size)
{
    pca_atomic_file file;
    if (!pca_atomic_file_init(&file, path) || !pca_atomic_file_create(&file))
        return report_replace_error(context, &file, path);
    if (write_all(file.descriptor, bytes, size) && pca_atomic_file_commit(&file)) return true;
    report_replace_error(context, &file, path);
    pca_atomic_file_discard(&file);
    return false;
}

[[nodiscard]] static bool read_prefix(pca_context *context, const char *path, int descriptor, unsigned char *bytes,
                                      size_t size)
{
    for (size_t offset = 0; offset < size;) {
        const ssize_t read_size = pread(descriptor, bytes + offset, size - offset, (off_t)offset);
        if (read_size < 0 && errno == EINTR) continue;
        if (read_size < 0) return report_errno(context, "read", path);
        if (read_size == 0) return report_io_error(context, "read", path, "the file shrank while being read");
        offset += (size_t)read_size;
    }
    return true;
}

[[nodiscard]] static bool read_open_file(pca_context *context, const char *path, int descriptor,
                                         pca_file_check_fn *check_header, const void **bytes, size_t *size)
{
    struct stat file_stat;
    if (fstat(descriptor, &file_stat) != 0) return report_errno(context, "read", path);
    if (!check_regular_file(context, "read", path, file_stat.st_mode)) return false;
    *size = (size_t)file_stat.st_size;
    unsigned char header[MAX_HEADER_BYTES];
    const size_t header_size = *size < sizeof header ? *size : sizeof header;
    if (!read_prefix(context, path, descriptor, header, header_size) ||
        !check_header(context, header, header_size, *size))
        return false;
    unsigned char *contents = pca_allocate(context, file_stat.st_size, 1);
    *bytes = contents;
    return contents && read_prefix(context, path, descriptor, contents, *size);
}

bool pca_read_file(pca_context *context, const char *path, pca_file_check_fn *check_header, const void **bytes,
                   size_t *size)
{
    /* Without O_NONBLOCK, opening a FIFO would wait for a writer. */
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return report_errno(context, "open", path);
    const bool is_read = read_open_file(context, path, descriptor, check_header, bytes, size);
    close(descriptor);
    return is_read;
}
