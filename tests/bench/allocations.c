/* allocations.c: counts the bytes that libpca allocates, by interposing on malloc and mmap.
 *
 * Loaded with RTLD_DEEPBIND, it interposes only for its own dependencies: libpca, not Python or NumPy's BLAS. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <errno.h>
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* glibc's allocator, under the names that it keeps for interposers. */
void *next_malloc(size_t size) __asm__("__libc_malloc");
void *next_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *next_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");
void *next_realloc(void *pointer, size_t size) __asm__("__libc_realloc");
void next_free(void *pointer) __asm__("__libc_free");

constexpr int MAX_ALLOCATIONS = 4096;

/* PCA_ARENA_HEADROOM_BYTES: the address space that the arena maps beyond a chunk's first block. */
constexpr int64_t HEADROOM_BYTES = 32 << 20;

typedef struct allocation {
    char *pointer;
    int64_t size;
    bool is_mapping;
} allocation;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static allocation allocations[MAX_ALLOCATIONS];
static int allocation_count;
static int64_t untracked_bytes, peak_bytes;
static bool is_counting = true;

/* A mapping counts once it is touched. One that may include headroom counts up to its last nonzero byte. */
static int64_t get_used_bytes(const allocation *entry)
{
    if (!entry->is_mapping) return entry->size;
    const int64_t page_size = sysconf(_SC_PAGESIZE);
    unsigned char residency = 0;
    if (mincore(entry->pointer, 1, &residency) != 0 || !(residency & 1)) return 0;
    if (entry->size < HEADROOM_BYTES) return entry->size;
    int64_t end = (entry->size + page_size - 1) / page_size * page_size;
    while (mincore(entry->pointer + end - page_size, 1, &residency) == 0 && !(residency & 1)) end -= page_size;
    while (end > 0 && entry->pointer[end - 1] == 0) end--;
    return end;
}

/* Usage decreases only when memory is freed, so this runs before each free, with `mutex` locked. */
static void update_peak(void)
{
    if (!is_counting) return;
    int64_t bytes = untracked_bytes;
    for (int i = 0; i < allocation_count; i++) bytes += get_used_bytes(&allocations[i]);
    if (bytes > peak_bytes) peak_bytes = bytes;
}

static void *record_allocation(void *pointer, size_t size, bool is_mapping)
{
    if (pointer == NULL) return NULL;
    pthread_mutex_lock(&mutex);
    /* If the table is full, the bytes are never subtracted, so the peak is an overestimate. */
    if (allocation_count < MAX_ALLOCATIONS)
        allocations[allocation_count++] = (allocation){pointer, (int64_t)size, is_mapping};
    else
        untracked_bytes += (int64_t)size;
    pthread_mutex_unlock(&mutex);
    return pointer;
}

/* Removes a whole block, or `size` bytes from either end of a mapping. */
static void remove_range(char *start, size_t size)
{
    pthread_mutex_lock(&mutex);
    update_peak();
    for (int i = allocation_count - 1; i >= 0; i--) {
        allocation *entry = &allocations[i];
        if ((uintptr_t)start - (uintptr_t)entry->pointer >= (uintptr_t)entry->size && start != entry->pointer) continue;
        entry->size = entry->is_mapping ? entry->size - (int64_t)size : 0;
        if (entry->size <= 0)
            *entry = allocations[--allocation_count];
        else if (start == entry->pointer)
            entry->pointer += size;
        break;
    }
    pthread_mutex_unlock(&mutex);
}

static void *record_heap_allocation(void *pointer, size_t size)
{
    return record_allocation(pointer, size, false);
}

void *malloc(size_t size)
{
    return record_heap_allocation(next_malloc(size), size);
}

void *calloc(size_t count, size_t size)
{
    return record_heap_allocation(next_calloc(count, size), count * size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return record_heap_allocation(next_memalign(alignment, size), size);
}

int posix_memalign(void **pointer, size_t alignment, size_t size)
{
    *pointer = aligned_alloc(alignment, size);
    return *pointer != NULL ? 0 : ENOMEM;
}

void *realloc(void *pointer, size_t size)
{
    void *resized = next_realloc(pointer, size);
    if (resized != NULL) remove_range(pointer, 0);
    return record_heap_allocation(resized, size);
}

void free(void *pointer)
{
    remove_range(pointer, 0);
    next_free(pointer);
}

/* libpca is built with 64-bit file offsets, so it calls mmap by this name. */
void *mmap64(void *addr, size_t len, int prot, int flags, int fd, off64_t offset)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    void *mapping = (void *)syscall(SYS_mmap, addr, len, prot, flags, fd, offset);
    return mapping == MAP_FAILED ? mapping : record_allocation(mapping, len, true);
}

int munmap(void *addr, size_t len)
{
    remove_range(addr, len);
    return (int)syscall(SYS_munmap, addr, len);
}

/* Returns the peak so far, and stops counting, since measuring mappings would slow the timed calls. */
int64_t get_peak_bytes(void)
{
    pthread_mutex_lock(&mutex);
    update_peak();
    is_counting = false;
    pthread_mutex_unlock(&mutex);
    return peak_bytes;
}
