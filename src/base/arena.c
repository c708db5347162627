/* arena.c: a stack allocator whose first blocks come from the heap, and the rest from mapped chunks that it reuses.
 *
 * Once a chunk exists, every new block is in a chunk, so the heap blocks are at the bottom of the stack. A chunk's
 * unused pages are unmapped when the stack advances to the next chunk, so the resident size follows the peak usage. */
#include "base/arena.h"

#include "base/memory.h"
#include "base/tuning.h"

#include <stdlib.h>
#include <sys/mman.h>

/* The header of a mapping; both sizes include it. The chunks after the arena's current one are empty. */
struct pca_arena_chunk {
    alignas(max_align_t) pca_arena_chunk *previous;
    pca_arena_chunk *next;
    int64_t capacity_bytes, used_bytes;
};

constexpr int64_t HEADER_BYTES = sizeof(pca_arena_chunk);

static bool has_blocks(const pca_arena_chunk *chunk)
{
    return chunk && chunk->used_bytes > HEADER_BYTES;
}

static bool has_space(const pca_arena_chunk *chunk, int64_t bytes)
{
    return chunk && chunk->capacity_bytes - chunk->used_bytes >= bytes;
}

static void unmap_unused_pages(pca_arena_chunk *chunk)
{
    const int64_t kept_bytes = pca_round_up(chunk->used_bytes, pca_get_page_size());
    if (kept_bytes < chunk->capacity_bytes &&
        munmap((char *)chunk + kept_bytes, (size_t)(chunk->capacity_bytes - kept_bytes)) == 0)
        chunk->capacity_bytes = kept_bytes;
}

static void unmap_chunks(pca_arena_chunk *first)
{
    while (first) {
        pca_arena_chunk *next = first->next;
        munmap(first, (size_t)first->capacity_bytes);
        first = next;
    }
}

void pca_arena_trim(pca_arena *arena)
{
    pca_arena_chunk *chunk = arena->chunk;
    /* Only the first chunk can be both current and empty. */
    if (!has_blocks(chunk)) {
        unmap_chunks(chunk);
        arena->chunk = nullptr;
        return;
    }
    unmap_chunks(chunk->next);
    chunk->next = nullptr;
    unmap_unused_pages(chunk);
}

int64_t pca_arena_get_spare_bytes(const pca_arena *arena)
{
    int64_t bytes = 0;
    for (const pca_arena_chunk *chunk = arena->chunk; chunk; chunk = chunk->next)
        bytes += chunk->capacity_bytes - chunk->used_bytes;
    return bytes;
}

static pca_arena_chunk *map_chunk(int64_t block_bytes, int64_t max_spare_bytes)
{
    const int64_t page_size = pca_get_page_size(), min_bytes = pca_round_up(HEADER_BYTES + block_bytes, page_size);
    const int64_t preferred_bytes = pca_round_up(min_bytes + PCA_ARENA_HEADROOM_BYTES, PCA_HUGE_PAGE_BYTES);
    int64_t bytes = min_bytes + pca_min(preferred_bytes - min_bytes, max_spare_bytes / page_size * page_size);
    pca_arena_chunk *chunk = pca_map_pages(bytes);
    /* RLIMIT_AS and strict overcommit count the headroom. */
    if (!chunk && bytes > min_bytes) {
        bytes = min_bytes;
        chunk = pca_map_pages(bytes);
    }
    if (chunk) *chunk = (pca_arena_chunk){.capacity_bytes = bytes, .used_bytes = HEADER_BYTES};
    return chunk;
}

/* Makes an empty chunk with space for `bytes` the current one. */
[[nodiscard]] static bool advance_chunk(pca_arena *arena, int64_t bytes, int64_t max_spare_bytes)
{
    if (arena->chunk && has_space(arena->chunk->next, bytes)) {
        unmap_unused_pages(arena->chunk);
        arena->chunk = arena->chunk->next;
        return true;
    }
    pca_arena_trim(arena);
    pca_arena_chunk *chunk = map_chunk(bytes, max_spare_bytes);
    if (!chunk) return false;
    chunk->previous = arena->chunk;
    if (arena->chunk) arena->chunk->next = chunk;
    arena->chunk = chunk;
    return true;
}

static int64_t get_aligned_size(int64_t bytes)
{
    return pca_round_up(pca_max(bytes, 1), alignof(max_align_t));
}

void *pca_arena_push(pca_arena *arena, int64_t bytes, int64_t max_spare_bytes)
{
    bytes = get_aligned_size(bytes);
    void *block = arena->chunk ? nullptr : pca_try_heap_allocate(bytes, arena->heap_bytes);
    if (block) {
        arena->heap_bytes += bytes;
        return block;
    }
    if (!has_space(arena->chunk, bytes) && !advance_chunk(arena, bytes, max_spare_bytes)) return nullptr;
    block = (char *)arena->chunk + arena->chunk->used_bytes;
    arena->chunk->used_bytes += bytes;
    return block;
}

void pca_arena_pop(pca_arena *arena, void *block, int64_t bytes)
{
    bytes = get_aligned_size(bytes);
    pca_arena_chunk *chunk = arena->chunk;
    if (!has_blocks(chunk)) {
        arena->heap_bytes -= bytes;
        free(block);
        return;
    }
    chunk->used_bytes -= bytes;
    if (!has_blocks(chunk) && chunk->previous) arena->chunk = chunk->previous;
}
