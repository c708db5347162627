/* memory.c: allocates from malloc or mmap, without making the host program's allocator retain large blocks.
 *
 * glibc maps each block above a threshold, initially 128 KiB. Freeing such a block raises the threshold to its size,
 * and the trim threshold to twice that, so the host then keeps memory that it would have returned. libpca therefore
 * never frees a large block that malloc has mapped. */
#include "base/memory.h"

#include "base/tuning.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#if __has_feature(address_sanitizer)
/* AddressSanitizer checks only blocks from malloc. */
constexpr bool USES_HEAP_ONLY = true;
#else
constexpr bool USES_HEAP_ONLY = false;
#endif

typedef struct handle_header {
    alignas(max_align_t) int64_t mapped_bytes; /* 0 for a block in the heap */
} handle_header;

int64_t pca_get_page_size(void)
{
    return sysconf(_SC_PAGESIZE);
}

/* A block that glibc has mapped starts after a header and ends with its last page. One in its heap never ends there. */
static bool is_mapped_by_malloc(void *block)
{
    const uintptr_t start = (uintptr_t)block, page_size = (uintptr_t)pca_get_page_size();
    return start % page_size != 0 && (start + malloc_usable_size(block)) % page_size == 0;
}

void *pca_try_heap_allocate(int64_t bytes, int64_t heap_bytes)
{
    if (!USES_HEAP_ONLY && heap_bytes + bytes > PCA_MAX_HEAP_BYTES) return nullptr;
    void *block = malloc((size_t)bytes);
    if (USES_HEAP_ONLY || !block || bytes <= PCA_MAX_SMALL_BLOCK_BYTES || !is_mapped_by_malloc(block)) return block;
    /* Shrunk to one page, it is below the threshold. Without `volatile`, the compiler may remove the realloc. */
    void *shrunk = realloc(block, 1);
    void *volatile live_block = shrunk ? shrunk : block;
    free(live_block);
    return nullptr;
}

void *pca_map_pages(int64_t bytes)
{
    const int64_t page_size = pca_get_page_size();
    const int64_t padding = bytes >= PCA_HUGE_PAGE_BYTES ? PCA_HUGE_PAGE_BYTES - page_size : 0;
    char *mapping =
        mmap(nullptr, (size_t)(bytes + padding), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) return nullptr;
    if (padding == 0) return mapping;
    const int64_t offset = (int64_t)(-(uintptr_t)mapping % PCA_HUGE_PAGE_BYTES);
    if (offset > 0) munmap(mapping, (size_t)offset);
    if (offset < padding) munmap(mapping + offset + bytes, (size_t)(padding - offset));
    madvise(mapping + offset, (size_t)bytes, MADV_HUGEPAGE);
    return mapping + offset;
}

void *pca_allocate_handle(int64_t bytes, bool is_zeroed)
{
    const int64_t total_bytes = bytes + (int64_t)sizeof(handle_header);
    handle_header *header = pca_try_heap_allocate(total_bytes, 0);
    if (header) {
        header->mapped_bytes = 0;
        return is_zeroed ? memset(header + 1, 0, (size_t)bytes) : header + 1;
    }
    const int64_t mapped_bytes = pca_round_up(total_bytes, pca_get_page_size());
    header = pca_map_pages(mapped_bytes);
    if (!header) return nullptr;
    header->mapped_bytes = mapped_bytes;
    return header + 1;
}

void pca_free_handle(void *handle)
{
    if (!handle) return;
    handle_header *header = (handle_header *)handle - 1;
    if (header->mapped_bytes > 0)
        munmap(header, (size_t)header->mapped_bytes);
    else
        free(header);
}
