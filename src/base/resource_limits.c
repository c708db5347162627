/* resource_limits.c: reads the CPU and memory limits of this process from sysconf, cgroups and the environment. */
#include "base/resource_limits.h"

#include <errno.h>
#include <math.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

constexpr size_t MAX_LINE_BYTES = 1024; /* in /proc/self/cgroup */

typedef struct resource_limits {
    double cpu_count, memory_bytes;
    bool is_incomplete; /* an existing file could not be read, so the actual limits may be lower */
} resource_limits;

static FILE *open_cgroup_file(const char *path, resource_limits *limits)
{
    FILE *file = fopen(path, "re");
    if (!file && errno != ENOENT && errno != ENOTDIR) limits->is_incomplete = true;
    return file;
}

static void close_cgroup_file(FILE *file, resource_limits *limits)
{
    if (ferror(file)) limits->is_incomplete = true;
    fclose(file);
}

/* Returns the first number in the file, divided by the second if there is one; INFINITY for no file, "max" or -1. */
static double read_limit(const char *directory, const char *name, resource_limits *limits)
{
    char path[2 * MAX_LINE_BYTES], line[64] = "", *number_end = nullptr;
    snprintf(path, sizeof path, "%s/%s", directory, name);
    FILE *file = open_cgroup_file(path, limits);
    if (!file) return INFINITY;
    const double value = fgets(line, sizeof line, file) ? (double)strtoll(line, &number_end, 10) : 0;
    close_cgroup_file(file, limits);
    return value > 0 ? value / fmax(1, (double)strtoll(number_end, nullptr, 10)) : INFINITY;
}

/* Lowers `limits` to those of `cgroup_path` and its ancestors. It tries the files of both cgroup v1 and v2. */
static void apply_cgroup_limits(const char *controllers, const char *cgroup_path, resource_limits *limits)
{
    char directory[MAX_LINE_BYTES + 32];
    const int root_length = snprintf(directory, sizeof directory, "/sys/fs/cgroup/%s", controllers);
    snprintf(directory, sizeof directory, "/sys/fs/cgroup/%s%s", controllers, cgroup_path);
    for (char *end = strchr(directory, '\0'); end && end - directory >= root_length; end = strrchr(directory, '/')) {
        *end = '\0';
        const double v1_quota =
            read_limit(directory, "cpu.cfs_quota_us", limits) / read_limit(directory, "cpu.cfs_period_us", limits);
        limits->cpu_count = fmin(limits->cpu_count, fmin(read_limit(directory, "cpu.max", limits), v1_quota));
        limits->memory_bytes = fmin(limits->memory_bytes, read_limit(directory, "memory.max", limits));
        limits->memory_bytes = fmin(limits->memory_bytes, read_limit(directory, "memory.limit_in_bytes", limits));
    }
}

static resource_limits read_resource_limits(void)
{
    resource_limits limits = {.cpu_count = (double)sysconf(_SC_NPROCESSORS_CONF),
                              .memory_bytes = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE)};
    FILE *file = open_cgroup_file("/proc/self/cgroup", &limits);
    if (!file) return limits;
    for (char line[MAX_LINE_BYTES]; fgets(line, sizeof line, file);) { /* id:controllers:path */
        char *controllers = strchr(line, ':'), *cgroup_path = controllers ? strchr(++controllers, ':') : nullptr;
        if (!cgroup_path) continue;
        *cgroup_path++ = '\0';
        cgroup_path[strcspn(cgroup_path, "\n")] = '\0';
        apply_cgroup_limits(controllers, cgroup_path, &limits);
    }
    close_cgroup_file(file, &limits);
    return limits;
}

/* Caches only a complete read. Threads that race here each read the files, which needs no lock. */
static resource_limits get_resource_limits(void)
{
    static _Atomic double cached_cpu_count, cached_memory_bytes;
    static atomic_bool is_cached;
    if (is_cached) return (resource_limits){.cpu_count = cached_cpu_count, .memory_bytes = cached_memory_bytes};
    const resource_limits limits = read_resource_limits();
    if (limits.is_incomplete) return limits;
    cached_cpu_count = limits.cpu_count;
    cached_memory_bytes = limits.memory_bytes;
    is_cached = true;
    return limits;
}

/* Returns the environment variable `name` if it is a positive integer, and otherwise `default_count`. */
static double get_count_from_environment(const char *name, double default_count)
{
    const char *text = getenv(name);
    const long count = text ? strtol(text, nullptr, 10) : 0;
    return count > 0 ? (double)count : default_count;
}

int64_t pca_get_thread_limit(void)
{
    double cpu_count = ceil(get_resource_limits().cpu_count);
#ifdef CPU_COUNT
    cpu_set_t affinity;
    if (sched_getaffinity(0, sizeof affinity, &affinity) == 0) cpu_count = fmin(cpu_count, CPU_COUNT(&affinity));
#endif
    const double omp_count = get_count_from_environment("OMP_NUM_THREADS", INFINITY);
    return (int64_t)fmax(1, fmin(cpu_count, get_count_from_environment("PCA_NUM_THREADS", omp_count)));
}

int64_t pca_get_memory_limit(void)
{
    return (int64_t)get_resource_limits().memory_bytes;
}
