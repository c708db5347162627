/* output_file.c: writes a file atomically, through a temporary file, fsync() and rename(). */
#include "cli/support/output_file.h"

#include "base/atomic_file.h"
#include "cli/support/cli_util.h"
#include "cli/support/progress.h"

#include <err.h>
#include <libgen.h>
#include <signal.h>
#include <unistd.h>

constexpr size_t MAX_OPEN_FILES = 8;

static pca_atomic_file *_Atomic uncommitted_files[MAX_OPEN_FILES];

static void remove_temporary_files(void)
{
    for (size_t i = 0; i < MAX_OPEN_FILES; i++) {
        const pca_atomic_file *file = uncommitted_files[i];
        if (file) unlink(file->temporary_path);
    }
}

static void handle_fatal_signal(int signal_number)
{
    remove_temporary_files();
    raise(signal_number);
}

static void install_cleanup_handlers(void)
{
    static const int SIGNALS[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    static bool is_installed;
    if (is_installed) return;
    is_installed = true;
    atexit(remove_temporary_files);
    const struct sigaction action = {.sa_handler = handle_fatal_signal, .sa_flags = (int)SA_RESETHAND};
    for (size_t i = 0; i < sizeof SIGNALS / sizeof *SIGNALS; i++) {
        struct sigaction previous;
        if (sigaction(SIGNALS[i], nullptr, &previous) == 0 && previous.sa_handler == SIG_DFL)
            sigaction(SIGNALS[i], &action, nullptr);
    }
}

static void replace_uncommitted_file(const pca_atomic_file *old_file, pca_atomic_file *new_file)
{
    size_t i = 0;
    while (i < MAX_OPEN_FILES && uncommitted_files[i] != old_file) i++;
    if (i < MAX_OPEN_FILES) uncommitted_files[i] = new_file;
}

void exit_with_file_error(const pca_atomic_file *file, const char *path)
{
    erase_progress();
    err(EXIT_FAILURE, "cannot %s %s", file ? file->action : "write",
        is_standard_output(path) ? "the standard output" : path);
}

bool is_standard_output(const char *path)
{
    return path && (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0);
}

struct output_file open_output_file(const char *path)
{
    struct output_file output = {.path = path};
    struct stat file_stat;
    if (is_standard_output(path)) {
        output.file = stdout;
    } else if (stat(path, &file_stat) == 0 && !S_ISREG(file_stat.st_mode)) {
        output.file = fopen(path, "w");
    } else {
        install_cleanup_handlers();
        pca_atomic_file *file = output.atomic_file = resize_array(nullptr, 1, sizeof *file);
        if (!pca_atomic_file_init(file, path) || !pca_atomic_file_create(file)) exit_with_file_error(file, path);
        replace_uncommitted_file(nullptr, file);
        const int descriptor = dup(file->descriptor);
        output.file = descriptor >= 0 ? fdopen(descriptor, "w") : nullptr;
    }
    if (!output.file) exit_with_file_error(output.atomic_file, path);
    return output;
}

void flush_output_file(const struct output_file *output)
{
    if (fflush(output->file) != 0 || ferror(output->file)) exit_with_file_error(output->atomic_file, output->path);
}

void commit_output_file(struct output_file *output)
{
    flush_output_file(output);
    if ((output->file != stdout && fclose(output->file) != 0) ||
        (output->atomic_file && !pca_atomic_file_commit(output->atomic_file)))
        exit_with_file_error(output->atomic_file, output->path);
    replace_uncommitted_file(output->atomic_file, nullptr);
    free(output->atomic_file);
}

char *resolve_path(const char *path, const char *suffix)
{
    char resolved_path[PATH_MAX];
    return concatenate_strings(pca_resolve_symlinks(path, resolved_path) ? resolved_path : path, suffix);
}

static bool is_same_inode(const char *first, const char *second)
{
    struct stat a, b;
    return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static const char *get_basename(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool is_same_file(const char *first, const char *second)
{
    struct stat file_stat;
    if (stat(first, &file_stat) == 0) return S_ISREG(file_stat.st_mode) && is_same_inode(first, second);

    /* A file that does not exist yet is identified by its directory and its basename. */
    char *first_path = resolve_path(first, ""), *second_path = resolve_path(second, "");
    const bool is_same = strcmp(get_basename(first_path), get_basename(second_path)) == 0 &&
                         is_same_inode(dirname(first_path), dirname(second_path));
    free(second_path);
    free(first_path);
    return is_same;
}

void check_distinct_files(const char *const *paths, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t j = i + 1; j < count; j++)
            if (paths[i] && paths[j] && is_same_file(paths[i], paths[j]))
                errx(EXIT_USAGE, "writing %s would overwrite %s; choose another name", paths[j], paths[i]);
}
