/* process_state.c: reads the state of the host process from the CPU and from /proc. */
#include "process_state.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fenv.h>
#include <signal.h>
#include <time.h>

#if defined(__x86_64__)
#include <xmmintrin.h>
static constexpr uint64_t FLUSH_BITS = 0x8040; /* FTZ and DAZ in MXCSR. */
static constexpr uint64_t STATUS_BITS = 0x3f;

static uint64_t get_floating_point_mode(void)
{
    return _mm_getcsr() & ~STATUS_BITS;
}

static void set_floating_point_mode(uint64_t mode)
{
    _mm_setcsr((unsigned)mode);
}
#elif defined(__aarch64__)
static constexpr uint64_t FLUSH_BITS = 1 << 24; /* FZ in FPCR. */

static uint64_t get_floating_point_mode(void)
{
    uint64_t mode = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static void set_floating_point_mode(uint64_t mode)
{
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
}
#else
static constexpr uint64_t FLUSH_BITS = 0;

static uint64_t get_floating_point_mode(void)
{
    return (uint64_t)fegetround();
}

static void set_floating_point_mode(uint64_t mode)
{
    (void)fesetround((int)mode);
}
#endif

bool set_flush_to_zero(bool is_enabled)
{
    set_floating_point_mode(is_enabled ? get_floating_point_mode() | FLUSH_BITS
                                       : get_floating_point_mode() & ~FLUSH_BITS);
    return FLUSH_BITS != 0;
}

static int64_t count_directory_entries(const char *path)
{
    DIR *directory = opendir(path);
    assert_that(directory != NULL);
    int64_t count = 0;
    for (const struct dirent *entry; (entry = readdir(directory)) != NULL;) count += entry->d_name[0] != '.';
    assert_equal(closedir(directory), 0);
    return count;
}

int64_t count_threads(int64_t expected)
{
    int64_t count = count_directory_entries("/proc/self/task");
    for (int elapsed_ms = 0; expected > 0 && count != expected && elapsed_ms < 5000; elapsed_ms++) {
        (void)nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
        count = count_directory_entries("/proc/self/task");
    }
    return count;
}

process_state get_process_state(void)
{
    process_state state = {.floating_point_mode = get_floating_point_mode(),
                           .descriptor_count = count_directory_entries("/proc/self/fd")};
    sigset_t blocked;
    assert_equal(pthread_sigmask(SIG_BLOCK, NULL, &blocked), 0);
    for (int signal_number = 1; signal_number < 64; signal_number++)
        state.blocked_signals |= (uint64_t)(sigismember(&blocked, signal_number) == 1) << signal_number;
    int (*get_blas_threads)(void) = NULL;
    *(void **)&get_blas_threads = dlsym(RTLD_DEFAULT, "openblas_get_num_threads");
    if (get_blas_threads != NULL) state.blas_thread_count = get_blas_threads();
    return state;
}

void assert_process_state(process_state expected)
{
    const process_state actual = get_process_state();
    assert_equal(actual.floating_point_mode, expected.floating_point_mode);
    assert_that(actual.blocked_signals == expected.blocked_signals);
    assert_equal(actual.descriptor_count, expected.descriptor_count);
    assert_equal(actual.blas_thread_count, expected.blas_thread_count);
}
