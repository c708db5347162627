/* input_file.c: opens regular files, and copies any other input to a temporary one. */
#include "cli/support/input_file.h"

#include "cli/support/cli_util.h"
#include "cli/support/message.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

constexpr size_t COPY_BYTES = 128 << 10;

[[noreturn]] static void report_read_error(const struct input_file *file)
{
    exit_at(locate_file(file->path), "cannot read the file: %s", strerror(errno));
}

static const char *get_temporary_directory(void)
{
    const char *directory = getenv("TMPDIR");
    return directory && *directory ? directory : "/tmp";
}

[[noreturn]] static void report_temporary_file_error(const struct input_file *file)
{
    exit_at(locate_file(file->path), "cannot write a temporary copy in %s: %s; set TMPDIR to another directory",
            get_temporary_directory(), strerror(errno));
}

struct input_file create_temporary_file(const char *path)
{
    char *temporary_path = concatenate_strings(get_temporary_directory(), "/pca-XXXXXX");
    const struct input_file file = {.path = path, .descriptor = mkstemp(temporary_path)};
    if (file.descriptor < 0) report_temporary_file_error(&file);
    unlink(temporary_path);
    free(temporary_path);
    return file;
}

void append_to_temporary_file(struct input_file *file, const void *bytes, size_t size)
{
    for (size_t offset = 0; offset < size;) {
        const ssize_t written_size = write(file->descriptor, (const char *)bytes + offset, size - offset);
        if (written_size < 0) report_temporary_file_error(file);
        offset += written_size;
    }
    file->size += (int64_t)size;
}

/* zlib passes other data through unchanged. It closes the descriptor of `file`. */
static struct input_file copy_decompressed(const struct input_file *file)
{
    struct input_file copy = create_temporary_file(file->path);
    char *buffer = resize_array(nullptr, COPY_BYTES, 1);
    gzFile stream = gzdopen(file->descriptor, "rb");
    if (!stream) report_read_error(file);
    for (int size; (size = gzread(stream, buffer, COPY_BYTES)) > 0;) append_to_temporary_file(&copy, buffer, size);
    int status = Z_OK;
    gzerror(stream, &status);
    if (status == Z_ERRNO) report_read_error(file);
    gzclose(stream);
    if (status != Z_OK)
        exit_at(locate_file(file->path), "the gzip data is %s after %lld decompressed bytes",
                status == Z_BUF_ERROR ? "truncated" : "corrupt", (long long)copy.size);
    free(buffer);
    return copy;
}

struct input_file open_input_file(const char *path)
{
    const bool is_standard_input = strcmp(path, "-") == 0;
    struct input_file file = {.path = is_standard_input ? "standard input" : path,
                              .descriptor = is_standard_input ? dup(STDIN_FILENO) : open(path, O_RDONLY)};
    struct stat file_stat;
    if (file.descriptor < 0 || fstat(file.descriptor, &file_stat) != 0) report_read_error(&file);
    file.size = file_stat.st_size;
    file.modification_time = file_stat.st_mtim;
    const bool is_seekable = S_ISREG(file_stat.st_mode) && lseek(file.descriptor, 0, SEEK_CUR) == 0;
    return is_seekable && !starts_with_bytes(&file, "\x1F\x8B") ? file : copy_decompressed(&file);
}

size_t read_input_file(const struct input_file *file, int64_t offset, void *bytes, size_t size)
{
    size = get_min((int64_t)size, file->size - offset);
    for (size_t total = 0; total < size;) {
        const ssize_t read_size = pread(file->descriptor, (char *)bytes + total, size - total, offset + (off_t)total);
        if (read_size < 0) report_read_error(file);
        if (read_size == 0) report_modified_file(file);
        total += read_size;
    }
    return size;
}

bool starts_with_bytes(const struct input_file *file, const char *prefix)
{
    char start[16] = "";
    read_input_file(file, 0, start, sizeof start);
    return strncmp(start, prefix, strlen(prefix)) == 0;
}

const char *map_input_file(struct input_file *file)
{
    if (file->size == 0) return "";
    const char *mapping = mmap(nullptr, file->size, PROT_READ, MAP_PRIVATE, file->descriptor, 0);
    if (mapping == MAP_FAILED) report_read_error(file);
    return file->mapping = mapping;
}

void report_modified_file(const struct input_file *file)
{
    exit_at(locate_file(file->path), "the file was modified while it was being read");
}

void check_unmodified(const struct input_file *file)
{
    const struct timespec expected = file->modification_time;
    const bool is_temporary = expected.tv_sec == 0 && expected.tv_nsec == 0;
    struct stat file_stat;
    if (fstat(file->descriptor, &file_stat) != 0) report_read_error(file);
    if (file_stat.st_size != file->size || (!is_temporary && (file_stat.st_mtim.tv_sec != expected.tv_sec ||
                                                              file_stat.st_mtim.tv_nsec != expected.tv_nsec)))
        report_modified_file(file);
}

void close_input_file(struct input_file *file)
{
    if (file->mapping) munmap((void *)file->mapping, file->size);
    close(file->descriptor);
}
