/* memory.h: allocates from malloc or mmap, without making the host program's allocator retain large blocks. */
#pragma once

#include "base/int_math.h"

#include <stddef.h>

int64_t pca_get_page_size(void);

/* Returns a heap block for free(). NULL means that the caller should map the block instead: `bytes` plus the caller's
 * current `heap_bytes` exceeds PCA_MAX_HEAP_BYTES, or malloc cannot allocate it in the heap. */
[[nodiscard]] void *pca_try_heap_allocate(int64_t bytes, int64_t heap_bytes);

/* Returns zeroed pages for munmap(), huge if possible, or NULL. `bytes` must be a multiple of the page size. */
[[nodiscard]] void *pca_map_pages(int64_t bytes);

/* Returns memory for a model, a stream or options, aligned as by malloc, or NULL. Freeing NULL does nothing. */
[[nodiscard]] void *pca_allocate_handle(int64_t bytes, bool is_zeroed);
void pca_free_handle(void *handle);
