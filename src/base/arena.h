/* arena.h: the stack allocator for the working memory of one API call. */
#pragma once

#include <stdint.h>

typedef struct pca_arena_chunk pca_arena_chunk;

/* All zeros is an empty arena. */
typedef struct pca_arena {
    pca_arena_chunk *chunk; /* the mapping that holds the top of the stack */
    int64_t heap_bytes;
} pca_arena;

/* Returns `bytes` of uninitialized memory, aligned as by malloc. It maps at most `max_spare_bytes` more than the blocks
 * need, apart from rounding to pages. After a failure, which returns NULL, the arena is still usable. */
[[nodiscard]] void *pca_arena_push(pca_arena *arena, int64_t bytes, int64_t max_spare_bytes);

/* Frees the top `block`, which was pushed with the size `bytes`. Its pages stay mapped for later blocks. */
void pca_arena_pop(pca_arena *arena, void *block, int64_t bytes);

/* Returns the bytes that are mapped above the top of the stack. */
int64_t pca_arena_get_spare_bytes(const pca_arena *arena);

/* Unmaps the spare bytes. An arena with no block then holds no memory. */
void pca_arena_trim(pca_arena *arena);
