/* trace.c: mocks the library's trace functions. */
#include "trace.h"

#include "base/resource_limits.h"
#include "fault_injection.h"
#include "kernels/kernels.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static atomic_bool is_traced[PCA_PATH_COUNT], is_disabled[PCA_PATH_COUNT];

WRAP(void, pca_record_path, (pca_path path))
{
    is_traced[path] = true;
}

WRAP(bool, pca_is_path_enabled, (pca_path path))
{
    return !is_disabled[path];
}

void start_trace(path_set disabled_paths)
{
    for (int path = 0; path < PCA_PATH_COUNT; path++) {
        is_traced[path] = false;
        is_disabled[path] = disabled_paths >> path & 1;
    }
}

path_set get_traced_paths(void)
{
    path_set paths = 0;
    for (int path = 0; path < PCA_PATH_COUNT; path++) paths |= (path_set)is_traced[path] << path;
    return paths;
}

const char *get_path_name(pca_path path)
{
#define STRINGIFY(name) #name,
    static const char *const names[] = {PCA_FAST_PATHS(STRINGIFY) PCA_GENERAL_PATHS(STRINGIFY)};
    return names[path];
}

static void format_paths(path_set paths, char *buffer, size_t capacity)
{
    for (int path = 0; path < PCA_PATH_COUNT; path++)
        if (paths >> path & 1)
            (void)snprintf(buffer + strlen(buffer), capacity - strlen(buffer), " %s", get_path_name((pca_path)path));
}

void assert_paths_taken(path_set actual, path_set expected)
{
    char missing_names[1024] = "", actual_names[1024] = "";
    format_paths(expected & ~actual, missing_names, sizeof missing_names);
    format_paths(actual, actual_names, sizeof actual_names);
    if (expected & ~actual) FAIL("not taken:%s; taken:%s", missing_names, actual_names);
}

bool are_paths_predictable(void)
{
    return pca_get_active_isa() == PCA_ISA_AVX2 && pca_get_thread_limit() == 1 && !is_light_run();
}
