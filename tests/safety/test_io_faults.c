/* test_io_faults.c: fails each system call of a save or a load in turn, or kills the process at that call. */
#include "api_wrappers.h"
#include "child.h"
#include "fault_injection.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each read or write transfers at most this much, so that faults also occur in the middle of a file. */
static constexpr size_t MAX_TRANSFER_BYTES = 4096;

/* The effect of a fault is an errno value or one of these. */
enum : int { KILL_PROCESS = -1, EARLY_EOF = -2 };

static const char PATH[] = "model";
static pca_model *old_model, *new_model;
static char directory[32];

static int fault_effect;
static char call_log[256];
static size_t call_count;

/* Appends `letter`, which identifies the system call, to `call_log`, and returns whether the call must fail. */
static bool inject_io_fault(char letter)
{
    if (call_count + 1 < sizeof call_log) call_log[call_count++] = letter;
    call_log[call_count] = '\0';
    if (!inject_fault(FAULT_FILE_IO)) return false;
    if (fault_effect == KILL_PROCESS) (void)raise(SIGKILL);
    errno = fault_effect;
    return true;
}

WRAP(int, open64, (const char *path, int flags, ...))
{
    va_list arguments;
    va_start(arguments, flags);
    const mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return inject_io_fault('o') ? -1 : real_open64(path, flags, mode);
}

WRAP(ssize_t, write, (int descriptor, const void *data, size_t size))
{
    return inject_io_fault('w') ? -1
                                : real_write(descriptor, data, size < MAX_TRANSFER_BYTES ? size : MAX_TRANSFER_BYTES);
}

WRAP(ssize_t, pread64, (int descriptor, void *data, size_t size, off_t offset))
{
    if (inject_io_fault('p')) return fault_effect == EARLY_EOF ? 0 : -1;
    return real_pread64(descriptor, data, size < MAX_TRANSFER_BYTES ? size : MAX_TRANSFER_BYTES, offset);
}

WRAP(int, fstat64, (int descriptor, struct stat *status))
{
    return inject_io_fault('t') ? -1 : real_fstat64(descriptor, status);
}

WRAP(int, fsync, (int descriptor))
{
    return inject_io_fault('s') ? -1 : real_fsync(descriptor);
}

/* As on Linux, a failed close() still releases the descriptor. */
WRAP(int, close, (int descriptor))
{
    const int result = real_close(descriptor);
    return inject_io_fault('c') ? -1 : result;
}

WRAP(int, rename, (const char *old_path, const char *new_path))
{
    return inject_io_fault('r') ? -1 : real_rename(old_path, new_path);
}

static int set_up(void **)
{
    test_matrix x = make_gaussian_matrix(60, 40, 0.9, 1);
    old_model = fit_matrix(OPTIONS(.count = 30), &x);
    new_model = fit_matrix(DEFAULT_OPTIONS, &x);
    free_matrix(&x);
    strcpy(directory, "io-XXXXXX");
    return mkdtemp(directory) == NULL ? -1 : chdir(directory);
}

static int tear_down(void **)
{
    pca_model_free(old_model);
    pca_model_free(new_model);
    return unlink(PATH) == 0 && chdir("..") == 0 && rmdir(directory) == 0 ? 0 : -1;
}

static size_t remove_temporary_files(void)
{
    glob_t matches;
    if (glob(".[!.]*", 0, NULL, &matches) != 0) return 0;
    const size_t count = matches.gl_pathc;
    for (size_t i = 0; i < count; i++) assert_equal(unlink(matches.gl_pathv[i]), 0);
    globfree(&matches);
    return count;
}

static void assert_saved_model(const pca_model *model)
{
    pca_model *loaded = NULL;
    assert_ok(pca_model_load(PATH, &loaded, &last_error));
    assert_identical_models(loaded, model);
    pca_model_free(loaded);
}

static void arm_io_faults(int effect, int64_t point, int64_t fault_count)
{
    fault_effect = effect;
    call_count = 0;
    arm_faults(FAULT_FILE_IO, point, fault_count);
}

static pca_status save_with_faults(int effect, int64_t point, int64_t fault_count)
{
    assert_ok(pca_model_save(old_model, PATH, &last_error));
    arm_io_faults(effect, point, fault_count);
    const pca_status status = pca_model_save(new_model, PATH, &last_error);
    (void)disarm_faults();
    return status;
}

static pca_status load_with_faults(int effect, int64_t point, int64_t fault_count)
{
    pca_model *model = STALE_HANDLE;
    arm_io_faults(effect, point, fault_count);
    const pca_status status = pca_model_load(PATH, &model, &last_error);
    (void)disarm_faults();
    if (status == PCA_OK) assert_identical_models(model, new_model);
    return discard_model(status, model);
}

/* Copies the call log of a save without faults to `log`, and returns the injection point of its rename(). */
static int64_t dry_run_save(char log[sizeof call_log])
{
    assert_ok(save_with_faults(0, 1, 0));
    memcpy(log, call_log, sizeof call_log);
    return (int64_t)strcspn(log, "r") + 1;
}

static void save_syncs_the_file_then_renames_then_syncs_the_directory(void **)
{
    char log[sizeof call_log];
    (void)dry_run_save(log);
    assert_string_equal(log, "owwwwtttscrosc");
}

static void save_is_atomic_when_any_system_call_fails(void **)
{
    char log[sizeof call_log];
    const int64_t rename_point = dry_run_save(log);
    const resource_counts before = get_resource_counts();
    for (int64_t point = 1; log[point - 1] != '\0'; point++) {
        set_context("call %lld of %s", (long long)point, log);
        if (point <= rename_point)
            assert_error(save_with_faults(ENOSPC, point, 1), PCA_ERR_IO, strerror(ENOSPC));
        else
            assert_ok(save_with_faults(EIO, point, 1));
        assert_saved_model(point <= rename_point ? old_model : new_model);
        assert_equal(remove_temporary_files(), 0);
        assert_resource_counts(before);
        if (log[point - 1] != 'w') continue;
        assert_ok(save_with_faults(EINTR, point, 3));
        assert_saved_model(new_model);
    }
}

static void save_retries_when_the_temporary_name_exists(void **)
{
    assert_ok(save_with_faults(EEXIST, 1, 5));
    assert_saved_model(new_model);
    assert_error(save_with_faults(EEXIST, 1, UNLIMITED_FAULTS), PCA_ERR_IO, strerror(EEXIST));
    assert_saved_model(old_model);
}

static void save_until_killed(uint64_t point)
{
    (void)save_with_faults(KILL_PROCESS, (int64_t)point, 1);
}

static void save_is_atomic_when_killed_at_any_system_call(void **)
{
    char log[sizeof call_log];
    const int64_t rename_point = dry_run_save(log);
    for (int64_t point = 1; log[point - 1] != '\0'; point++) {
        set_context("killed at call %lld of %s", (long long)point, log);
        assert_equal(run_in_child(save_until_killed, (uint64_t)point), -SIGKILL);
        assert_saved_model(point <= rename_point ? old_model : new_model);
        assert_equal(remove_temporary_files(), point > 1 && point <= rename_point);
    }
}

static void load_fails_cleanly_when_any_system_call_fails(void **)
{
    char log[sizeof call_log];
    assert_ok(pca_model_save(new_model, PATH, &last_error));
    assert_ok(load_with_faults(0, 1, 0));
    memcpy(log, call_log, sizeof call_log);
    assert_that(log[0] == 'o' && strchr(log, 'c') != NULL);
    const resource_counts before = get_resource_counts();
    for (int64_t point = 1; log[point - 1] != 'c'; point++) {
        set_context("call %lld of %s", (long long)point, log);
        assert_error(load_with_faults(EIO, point, 1), PCA_ERR_IO, strerror(EIO));
        if (log[point - 1] == 'p') {
            assert_error(load_with_faults(EARLY_EOF, point, 1), PCA_ERR_IO, "shrank");
            assert_ok(load_with_faults(EINTR, point, 3));
        }
        assert_resource_counts(before);
    }
}

static void load_and_save_reject_a_fifo(void **)
{
    assert_equal(mkfifo(PATH, 0600), 0);
    assert_error(load_with_faults(0, 1, 0), PCA_ERR_IO, "regular");
    assert_error(pca_model_save(new_model, PATH, &last_error), PCA_ERR_IO, "regular");
}

static void save_to_a_symlink_replaces_its_target(void **)
{
    struct stat status;
    assert_ok(pca_model_save(old_model, PATH, &last_error));
    assert_equal(symlink(PATH, "link"), 0);
    assert_ok(pca_model_save(new_model, "link", &last_error));
    assert_that(lstat("link", &status) == 0 && S_ISLNK(status.st_mode) && unlink("link") == 0);
    assert_saved_model(new_model);
}

#define io_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        io_test(save_syncs_the_file_then_renames_then_syncs_the_directory),
        io_test(save_is_atomic_when_any_system_call_fails),
        io_test(save_retries_when_the_temporary_name_exists),
        io_test(save_is_atomic_when_killed_at_any_system_call),
        io_test(load_fails_cleanly_when_any_system_call_fails),
        io_test(load_and_save_reject_a_fifo),
        io_test(save_to_a_symlink_replaces_its_target),
    };
    return RUN_SUITE(tests);
}
