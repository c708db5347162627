/* test_resource_limits.c: the default thread count and memory limit follow the cgroup, CPU affinity and environment.
 *
 * The library caches the cgroup limits, so each case runs in a new process, with mock files. */
#include "api_wrappers.h"
#include "child.h"
#include "fault_injection.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

static constexpr int MAX_FILES = 4;

typedef struct limit_case {
    struct {
        const char *path, *contents;
    } files[MAX_FILES];
    const char *pca_threads, *omp_threads;
    bool has_one_cpu, expects_one_thread, expects_memory_limit;
} limit_case;

static const char CGROUP_PATH[] = "/proc/self/cgroup";

static const limit_case LIMIT_CASES[] = {
    {},
    {.files = {{CGROUP_PATH, "0::/a\n"},
               {"/sys/fs/cgroup//a/cpu.max", "max 100000\n"},
               {"/sys/fs/cgroup//a/memory.max", "max\n"}}},
    {.files = {{CGROUP_PATH, "0::/a\n"},
               {"/sys/fs/cgroup//a/cpu.max", "150000 100000\n"},
               {"/sys/fs/cgroup//a/memory.max", ""}}},
    {.files = {{CGROUP_PATH, "0::/a/b\n"}, {"/sys/fs/cgroup//a/b/cpu.max", "50000 100000\n"}},
     .expects_one_thread = true},
    {.files = {{CGROUP_PATH, "odd\n0:odd\n0::/a/b\n"}, {"/sys/fs/cgroup//a/memory.max", "8000000\n"}},
     .expects_memory_limit = true},
    {.files = {{CGROUP_PATH, "3:cpu:/a\n"},
               {"/sys/fs/cgroup/cpu/a/cpu.cfs_quota_us", "-1\n"},
               {"/sys/fs/cgroup/cpu/a/cpu.cfs_period_us", "100000\n"}}},
    {.files = {{CGROUP_PATH, "3:cpu:/a\n2:memory:/a\n"},
               {"/sys/fs/cgroup/cpu/a/cpu.cfs_quota_us", "100000\n"},
               {"/sys/fs/cgroup/cpu/a/cpu.cfs_period_us", "100000\n"},
               {"/sys/fs/cgroup/memory/memory.limit_in_bytes", "8000000\n"}},
     .expects_one_thread = true,
     .expects_memory_limit = true},
    {.has_one_cpu = true, .pca_threads = "8", .expects_one_thread = true},
    {.omp_threads = "1", .expects_one_thread = true},
    {.pca_threads = "1", .omp_threads = "2", .expects_one_thread = true},
    {.pca_threads = "2", .omp_threads = "1"},
    {.pca_threads = "many", .omp_threads = "1", .expects_one_thread = true},
};

static const limit_case *current_case;

/* Opening `failing_path` fails with `open_errno`. If that is 0, the open succeeds and every read fails. */
static const char *failing_path;
static int open_errno;
static int64_t open_count;

static ssize_t fail_read(void *, char *, size_t)
{
    errno = EIO;
    return -1;
}

WRAP(FILE *, fopen64, (const char *path, const char *mode))
{
    if (current_case == NULL) return real_fopen64(path, mode);
    open_count++;
    if (failing_path != NULL && strcmp(failing_path, path) == 0) {
        errno = open_errno;
        return open_errno != 0 ? NULL : fopencookie(NULL, "r", (cookie_io_functions_t){.read = fail_read});
    }
    for (int i = 0; i < MAX_FILES && current_case->files[i].path != NULL; i++)
        if (strcmp(current_case->files[i].path, path) == 0)
            return fmemopen((void *)current_case->files[i].contents, strlen(current_case->files[i].contents), "r");
    errno = ENOENT;
    return NULL;
}

static void set_environment_variable(const char *name, const char *value)
{
    assert_equal(value == NULL ? unsetenv(name) : setenv(name, value, 1), 0);
}

static uint8_t elements[20000 * 64];

/* A fit of 1100 x 1100 elements needs more than the 8000000 bytes that the mock cgroups allow. */
static void assert_memory_limit(bool is_limited)
{
    const pca_input x = pca_input_row_major(elements, PCA_U8, 1100, 1100);
    if (is_limited)
        assert_error(pca_estimate_cost(NULL, &x, NULL, NULL, NULL, &last_error), PCA_ERR_TOO_LARGE, " 8000000 ");
    else
        assert_ok(pca_estimate_cost(NULL, &x, NULL, NULL, NULL, &last_error));
}

static void check_limit_case(uint64_t index)
{
    set_context("case %d", (int)index);
    current_case = &LIMIT_CASES[index];
    set_environment_variable("PCA_NUM_THREADS", current_case->pca_threads);
    set_environment_variable("OMP_NUM_THREADS", current_case->omp_threads);
    cpu_set_t cpus;
    assert_equal(sched_getaffinity(0, sizeof cpus, &cpus), 0);
    for (size_t cpu = 0; current_case->has_one_cpu && CPU_COUNT(&cpus) > 1; cpu++) CPU_CLR(cpu, &cpus);
    assert_equal(sched_setaffinity(0, sizeof cpus, &cpus), 0);

    const pca_input tall = pca_input_row_major(elements, PCA_U8, 20000, 64);
    start_dry_run(FAULT_THREAD_START);
    assert_ok(try_fit(DEFAULT_OPTIONS, &tall));
    assert_equal(disarm_faults() == 0, current_case->expects_one_thread || CPU_COUNT(&cpus) == 1);
    assert_memory_limit(current_case->expects_memory_limit);
    current_case = NULL;
}

static void defaults_follow_cgroup_affinity_and_environment(void **)
{
    for (uint64_t index = 0; index < (uint64_t)COUNT(LIMIT_CASES); index++)
        assert_equal(run_in_child(check_limit_case, index), 0);
}

static const limit_case MEMORY_LIMIT_CASE = {
    .files = {{CGROUP_PATH, "0::/a\n"}, {"/sys/fs/cgroup//a/memory.max", "8000000\n"}}};
static const int OPEN_ERRNOS[] = {EMFILE, ENOMEM, EACCES, 0};

static void check_read_after_failure(uint64_t index)
{
    current_case = &MEMORY_LIMIT_CASE;
    failing_path = current_case->files[index % 2].path;
    open_errno = OPEN_ERRNOS[index / 2];
    set_context("%s, errno %d", failing_path, open_errno);
    assert_memory_limit(false);

    failing_path = NULL;
    assert_memory_limit(true);
    open_count = 0;
    assert_memory_limit(true);
    assert_equal(open_count, 0);
    current_case = NULL;
}

static void only_a_successful_cgroup_read_is_cached(void **)
{
    for (uint64_t index = 0; index < 2 * (uint64_t)COUNT(OPEN_ERRNOS); index++)
        assert_equal(run_in_child(check_read_after_failure, index), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(defaults_follow_cgroup_affinity_and_environment),
                                       cmocka_unit_test(only_a_successful_cgroup_read_is_cached)};
    return RUN_SUITE(tests);
}
