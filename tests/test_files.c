/* test_files.c: pca_model_save() and pca_model_load(): atomic replacement, and errors with the path and errno text. */
#include "api_wrappers.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each test runs in its own empty `directory`. The teardown fails unless the test leaves it empty. */
typedef struct file_fixture {
    char directory[32];
    pca_model *small_model, *large_model;
} file_fixture;

static int set_up_fixture(void **state)
{
    file_fixture *fixture = allocate(1, sizeof *fixture);
    test_matrix x = make_gaussian_matrix(60, 40, 0.9, 1);
    *fixture = (file_fixture){.directory = "files-XXXXXX",
                              .small_model = fit_matrix(OPTIONS(.count = 1), &x),
                              .large_model = fit_matrix(DEFAULT_OPTIONS, &x)};
    free_matrix(&x);
    *state = fixture;
    if (chdir(SCRATCH_DIRECTORY) != 0 || mkdtemp(fixture->directory) == nullptr) return -1;
    return chdir(fixture->directory);
}

static int tear_down_fixture(void **state)
{
    file_fixture *fixture = *state;
    const bool is_removed = chdir("..") == 0 && rmdir(fixture->directory) == 0;
    pca_model_free(fixture->small_model);
    pca_model_free(fixture->large_model);
    free(fixture);
    return is_removed ? 0 : -1;
}

static void assert_file_contains_model(const char *path, const pca_model *model)
{
    pca_model *loaded = nullptr;
    assert_ok(pca_model_load(path, &loaded, &last_error));
    assert_identical_models(loaded, model);
    pca_model_free(loaded);
}

static void assert_errno_in_message(int error_number)
{
    if (strstr(last_error.message, strerror(error_number)) == nullptr)
        FAIL("\"%s\" does not contain \"%s\"", last_error.message, strerror(error_number));
}

static pca_status try_load(const char *path)
{
    pca_model *model = STALE_HANDLE;
    const pca_status status = pca_model_load(path, &model, &last_error);
    return discard_model(status, model);
}

static void save_replaces_file_with_serialized_bytes(void **state)
{
    const file_fixture *fixture = *state;
    const char *path = "my model %s \xC3\xA9.pca";
    assert_ok(pca_model_save(fixture->large_model, path, &last_error));
    assert_file_contains_model(path, fixture->large_model);
    assert_ok(pca_model_save(fixture->small_model, path, &last_error));
    assert_file_contains_model(path, fixture->small_model);

    const byte_buffer expected = serialize_model(fixture->small_model), actual = read_file(path);
    assert_equal(actual.size, expected.size);
    assert_memory_equal(actual.data, expected.data, expected.size);
    free(expected.data);
    free(actual.data);
    assert_equal(remove(path), 0);
}

static void save_applies_umask_or_preserves_existing_mode(void **state)
{
    const file_fixture *fixture = *state;
    struct stat file_stat;
    const mode_t previous_umask = umask(022);
    assert_ok(pca_model_save(fixture->small_model, "model", &last_error));
    assert_that(stat("model", &file_stat) == 0 && (file_stat.st_mode & 0777) == 0644);
    assert_equal(chmod("model", 0600), 0);
    assert_ok(pca_model_save(fixture->large_model, "model", &last_error));
    assert_that(stat("model", &file_stat) == 0 && (file_stat.st_mode & 0777) == 0600);
    umask(previous_umask);
    assert_equal(remove("model"), 0);
}

/* RLIMIT_FSIZE simulates a full disk. */
static void failed_write_preserves_existing_file(void **state)
{
    const file_fixture *fixture = *state;
    struct rlimit original_limit;
    assert_ok(pca_model_save(fixture->small_model, "model", &last_error));
    assert_that(getrlimit(RLIMIT_FSIZE, &original_limit) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    assert_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){.rlim_cur = 4096, .rlim_max = original_limit.rlim_max}), 0);
    const pca_status status = pca_model_save(fixture->large_model, "model", &last_error);
    assert_equal(setrlimit(RLIMIT_FSIZE, &original_limit), 0);
    assert_equal(status, PCA_ERR_IO);
    assert_errno_in_message(EFBIG);
    assert_file_contains_model("model", fixture->small_model);
    assert_equal(remove("model"), 0);
}

static void reports_invalid_paths(void **state)
{
    const file_fixture *fixture = *state;
    assert_error(try_load("absent%n.pca"), PCA_ERR_IO, "absent%n.pca");
    assert_errno_in_message(ENOENT);
    assert_error(pca_model_save(fixture->small_model, "absent/model", &last_error), PCA_ERR_IO, "absent/model");
    assert_errno_in_message(ENOENT);
    assert_error(pca_model_save(fixture->small_model, "", &last_error), PCA_ERR_IO, "");
    assert_error(try_load("two\nlines"), PCA_ERR_IO, "two|lines");

    assert_equal(mkdir("shelf", 0700), 0);
    assert_error(pca_model_save(fixture->small_model, "shelf", &last_error), PCA_ERR_IO, "shelf");
    assert_error(try_load("shelf"), PCA_ERR_IO, "shelf");
    assert_equal(rmdir("shelf"), 0);
}

static void handles_long_paths(void **state)
{
    const file_fixture *fixture = *state;
    char path[600] = {};
    memset(path, 'x', 255);
    assert_ok(pca_model_save(fixture->small_model, path, &last_error));
    assert_file_contains_model(path, fixture->small_model);
    assert_equal(remove(path), 0);

    /* A long `path` must not truncate the errno text in the message. */
    memset(path, 'x', sizeof path - 1);
    assert_error(try_load(path), PCA_ERR_IO, "xxxx");
    assert_errno_in_message(ENAMETOOLONG);
}

static void rejects_truncated_files(void **state)
{
    const file_fixture *fixture = *state;
    assert_ok(pca_model_save(fixture->large_model, "model", &last_error));
    for (off_t size = 5000; size >= 0; size -= 2500) {
        assert_equal(truncate("model", size), 0);
        assert_error(try_load("model"), PCA_ERR_FORMAT, "");
    }
    assert_equal(remove("model"), 0);
}

#define FILE_TEST(test) cmocka_unit_test_setup_teardown(test, set_up_fixture, tear_down_fixture)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FILE_TEST(save_replaces_file_with_serialized_bytes),
        FILE_TEST(save_applies_umask_or_preserves_existing_mode),
        FILE_TEST(failed_write_preserves_existing_file),
        FILE_TEST(reports_invalid_paths),
        FILE_TEST(handles_long_paths),
        FILE_TEST(rejects_truncated_files),
    };
    return RUN_SUITE(tests);
}
