/* test_file_metadata.c: a save preserves the owner, group, mode and attributes of the file, or leaves it unchanged. */
#include "api_wrappers.h"
#include "child.h"
#include "fault_injection.h"

#include <endian.h>
#include <errno.h>
#include <glob.h>
#include <grp.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

static constexpr uid_t OTHER_USER = 54321;
static constexpr gid_t OTHER_GROUP = 54322;
static constexpr uid_t THIRD_USER = 54323;
static constexpr size_t MAX_ATTRIBUTE_BYTES = 256;

static const char PATH[] = "model";
static const char ACCESS_ACL[] = "system.posix_acl_access", DEFAULT_ACL[] = "system.posix_acl_default";

static pca_model *old_model, *new_model;
static char directory[32];

/* `acl` and `comment` are padded with zeros. */
typedef struct metadata {
    uid_t owner;
    gid_t group;
    mode_t mode;
    char acl[MAX_ATTRIBUTE_BYTES], comment[MAX_ATTRIBUTE_BYTES];
} metadata;

static metadata read_metadata(const char *path)
{
    struct stat status;
    assert_equal(stat(path, &status), 0);
    metadata result = {.owner = status.st_uid, .group = status.st_gid, .mode = status.st_mode & ALLPERMS};
    (void)getxattr(path, ACCESS_ACL, result.acl, sizeof result.acl);
    (void)getxattr(path, "user.comment", result.comment, sizeof result.comment);
    return result;
}

static void assert_same_access(const metadata *actual, const metadata *expected)
{
    assert_equal(actual->owner, expected->owner);
    assert_equal(actual->group, expected->group);
    assert_equal(actual->mode, expected->mode);
    assert_that(memcmp(actual->acl, expected->acl, sizeof actual->acl) == 0);
}

static const metadata *target_metadata;
static int64_t readable_state_count;
static int injected_errno;

/* Runs before each call that changes the temporary file, which must be unreadable or have the target's access. */
static bool check_temporary_and_inject_fault(int descriptor)
{
    if (target_metadata == NULL) return false;
    struct stat status;
    char acl[MAX_ATTRIBUTE_BYTES] = {};
    assert_equal(fstat(descriptor, &status), 0);
    (void)fgetxattr(descriptor, ACCESS_ACL, acl, sizeof acl);
    const bool matches_target = status.st_uid == target_metadata->owner && status.st_gid == target_metadata->group &&
                                (status.st_mode & 0777 & ~target_metadata->mode) == 0 &&
                                memcmp(acl, target_metadata->acl, sizeof acl) == 0;
    readable_state_count += (status.st_mode & 0444) != 0 && !matches_target;
    errno = injected_errno;
    return inject_fault(FAULT_FILE_IO);
}

#define DEFINE_CHECKED_MOCK(type, name, parameters, arguments)                                                         \
    WRAP(type, name, parameters)                                                                                       \
    {                                                                                                                  \
        return check_temporary_and_inject_fault(descriptor) ? -1 : real_##name arguments;                              \
    }

DEFINE_CHECKED_MOCK(ssize_t, write, (int descriptor, const void *data, size_t size), (descriptor, data, size))
DEFINE_CHECKED_MOCK(int, fchown, (int descriptor, uid_t owner, gid_t group), (descriptor, owner, group))
DEFINE_CHECKED_MOCK(int, fchmod, (int descriptor, mode_t mode), (descriptor, mode))
DEFINE_CHECKED_MOCK(int, fremovexattr, (int descriptor, const char *name), (descriptor, name))
DEFINE_CHECKED_MOCK(int, fsetxattr, (int descriptor, const char *name, const void *value, size_t size, int flags),
                    (descriptor, name, value, size, flags))

static int set_up(void **)
{
    test_matrix x = make_gaussian_matrix(20, 4, 0.9, 1);
    old_model = fit_matrix(OPTIONS(.count = 1), &x);
    new_model = fit_matrix(DEFAULT_OPTIONS, &x);
    free_matrix(&x);
    umask(022);
    strcpy(directory, "metadata-XXXXXX");
    if (mkdtemp(directory) == NULL || chdir(directory) != 0) return -1;
    return pca_model_save(old_model, PATH, NULL) == PCA_OK ? 0 : -1;
}

/* Fails if a temporary file remains: the glob skips its hidden name, so rmdir() fails. */
static int tear_down(void **)
{
    pca_model_free(old_model);
    pca_model_free(new_model);
    glob_t matches;
    if (glob("*", 0, NULL, &matches) == 0) {
        for (size_t i = 0; i < matches.gl_pathc; i++) (void)unlink(matches.gl_pathv[i]);
        globfree(&matches);
    }
    return chdir("..") == 0 && rmdir(directory) == 0 ? 0 : -1;
}

/* Sets the ACL attribute `name` of `path` so that THIRD_USER may read and write, the group may not, and the mode is
 * 0660. Returns false if the file system has no ACLs. */
static bool set_acl(const char *path, const char *name)
{
    const uint32_t no_id = (uint32_t)ACL_UNDEFINED_ID;
    const uint16_t read_write = htole16(ACL_READ | ACL_WRITE);
    const struct {
        uint32_t version;
        struct posix_acl_xattr_entry entries[5];
    } acl = {htole32(POSIX_ACL_XATTR_VERSION),
             {{htole16(ACL_USER_OBJ), read_write, no_id},
              {htole16(ACL_USER), read_write, htole32(THIRD_USER)},
              {htole16(ACL_GROUP_OBJ), 0, no_id},
              {htole16(ACL_MASK), read_write, no_id},
              {htole16(ACL_OTHER), 0, no_id}}};
    return setxattr(path, name, &acl, sizeof acl, 0) == 0;
}

static void assert_saved_model(const char *path, const pca_model *model)
{
    pca_model *loaded = NULL;
    assert_ok(pca_model_load(path, &loaded, &last_error));
    assert_identical_models(loaded, model);
    pca_model_free(loaded);
}

/* Saves `new_model` over `old_model`, and asserts that the metadata is unchanged whether or not the save succeeds. */
static pca_status save_and_compare_metadata(void)
{
    const metadata expected = read_metadata(PATH);
    readable_state_count = 0;
    target_metadata = &expected;
    const pca_status status = pca_model_save(new_model, PATH, &last_error);
    target_metadata = NULL;
    const metadata actual = read_metadata(PATH);
    assert_same_access(&actual, &expected);
    assert_that(memcmp(actual.comment, expected.comment, sizeof actual.comment) == 0);
    assert_equal(readable_state_count, 0);
    assert_saved_model(PATH, status == PCA_OK ? new_model : old_model);
    return status;
}

static void owner_group_and_mode_are_preserved(void **)
{
    if (chown(PATH, OTHER_USER, OTHER_GROUP) != 0) skip();
    assert_equal(chmod(PATH, 02750), 0);
    assert_ok(save_and_compare_metadata());
}

static void acl_is_preserved(void **)
{
    if (!set_acl(PATH, ACCESS_ACL)) skip();
    assert_ok(save_and_compare_metadata());
}

static void user_attribute_is_preserved(void **)
{
    if (setxattr(PATH, "user.comment", "pump 7", 6, 0) != 0) skip();
    assert_ok(save_and_compare_metadata());
}

static void only_a_new_file_inherits_the_default_acl(void **)
{
    if (!set_acl(".", DEFAULT_ACL)) skip();
    assert_ok(save_and_compare_metadata());

    assert_ok(pca_model_save(new_model, "new", &last_error));
    assert_that(set_acl(PATH, ACCESS_ACL));
    const metadata actual = read_metadata("new"), expected = read_metadata(PATH);
    assert_same_access(&actual, &expected);
}

static void read_only_file_is_an_error(void **)
{
    assert_equal(chmod(PATH, 0444), 0);
    assert_error(save_and_compare_metadata(), PCA_ERR_IO, strerror(EACCES));
}

static void save_as_third_user(uint64_t is_writable)
{
    assert_that(setgroups(0, NULL) == 0 && setegid(OTHER_GROUP) == 0 && seteuid(THIRD_USER) == 0);
    assert_error(save_and_compare_metadata(), PCA_ERR_IO, is_writable ? "owner" : strerror(EACCES));
    assert_equal(seteuid(0), 0);
}

static void file_of_another_owner_is_an_error(void **)
{
    if (chown(PATH, OTHER_USER, OTHER_GROUP) != 0) skip();
    assert_equal(chmod(".", 0777), 0);
    for (uint64_t is_writable = 0; is_writable <= 1; is_writable++) {
        assert_equal(chmod(PATH, is_writable ? 0664 : 0644), 0);
        assert_equal(run_in_child(save_as_third_user, is_writable), 0);
    }
}

static void file_is_unchanged_when_any_metadata_call_fails(void **)
{
    (void)!chown(PATH, OTHER_USER, OTHER_GROUP);
    (void)set_acl(PATH, ACCESS_ACL);
    (void)setxattr(PATH, "user.comment", "pump 7", 6, 0);
    assert_equal(chmod(PATH, 01660), 0);
    injected_errno = EIO;
    for (int64_t point = 1;; point++) {
        set_context("call %lld", (long long)point);
        arm_faults(FAULT_FILE_IO, point, 1);
        const pca_status status = save_and_compare_metadata();
        const bool was_injected = disarm_faults() >= point;
        assert_equal(status, was_injected ? PCA_ERR_IO : PCA_OK);
        if (!was_injected) break;
    }
}

static void unsupported_acl_is_an_error(void **)
{
    if (!set_acl(PATH, ACCESS_ACL)) skip();
    injected_errno = ENOTSUP;
    arm_faults(FAULT_FILE_IO, 2, UNLIMITED_FAULTS);
    assert_error(save_and_compare_metadata(), PCA_ERR_IO, "ACL");
    (void)disarm_faults();
}

/* Each link's target is relative to the link's own directory. */
static void dangling_symlink_target_is_created(void **)
{
    struct stat status;
    assert_that(mkdir("nested", 0700) == 0 && symlink("nested/second", "first") == 0);
    assert_equal(symlink("../target", "nested/second"), 0);
    assert_ok(pca_model_save(new_model, "first", &last_error));
    assert_that(lstat("first", &status) == 0 && S_ISLNK(status.st_mode));
    assert_that(unlink("nested/second") == 0 && rmdir("nested") == 0);
    assert_saved_model("target", new_model);
}

static void symlink_cycle_is_an_error(void **)
{
    assert_equal(symlink("cycle", "cycle"), 0);
    assert_error(pca_model_save(new_model, "cycle", &last_error), PCA_ERR_IO, strerror(ELOOP));
    assert_equal(unlink("cycle"), 0);
}

#define metadata_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        metadata_test(owner_group_and_mode_are_preserved),
        metadata_test(acl_is_preserved),
        metadata_test(user_attribute_is_preserved),
        metadata_test(only_a_new_file_inherits_the_default_acl),
        metadata_test(read_only_file_is_an_error),
        metadata_test(file_of_another_owner_is_an_error),
        metadata_test(file_is_unchanged_when_any_metadata_call_fails),
        metadata_test(unsupported_acl_is_an_error),
        metadata_test(dangling_symlink_target_is_created),
        metadata_test(symlink_cycle_is_an_error),
    };
    return RUN_SUITE(tests);
}
