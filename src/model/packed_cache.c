/* packed_cache.c: a model's write-once cache of its packed components. */
#include "model/packed_cache.h"

#include "base/tuning.h"

enum cache_state : int { CACHE_EMPTY, CACHE_FILLING, CACHE_FULL };

int64_t pca_get_cache_capacity(const pca_context *context, int64_t d, int64_t k)
{
    int64_t max_bytes = PCA_MAX_PACKED_CACHE_BYTES;
    if (context->memory_limit > 0) max_bytes = pca_min(context->memory_limit / 64, max_bytes);
    return (double)d * (double)k < PCA_MAX_PACKED_CACHE_BYTES ? pca_count_max_packed_bytes(d, k, max_bytes) : 0;
}

int64_t pca_count_cache_bytes(int64_t capacity_bytes)
{
    return (int64_t)sizeof(pca_packed_cache) + PCA_CACHE_LINE + capacity_bytes;
}

pca_packed_cache *pca_init_packed_cache(void *memory, int64_t capacity_bytes)
{
    pca_packed_cache *cache = memory;
    atomic_init(&cache->state, CACHE_EMPTY);
    atomic_init(&cache->score_method, PCA_SCORE_UNSELECTED);
    cache->capacity_bytes = capacity_bytes;
    return cache;
}

bool pca_get_packed_components(pca_context *context, pca_packed_cache *cache, const pca_projection *projection,
                               pca_packed_components *packed)
{
    if (cache->state == CACHE_FULL && cache->packed.kernels == projection->kernels &&
        cache->io_order == projection->io_order) {
        *packed = cache->packed;
        return true;
    }
    const int64_t bytes = pca_plan_packed_components(projection, packed);
    if (bytes > cache->capacity_bytes ||
        !atomic_compare_exchange_strong(&cache->state, &(int){CACHE_EMPTY}, CACHE_FILLING)) {
        char *memory = pca_allocate(context, bytes, 1);
        return memory && pca_pack_components(context, projection, memory, packed);
    }
    char *aligned_memory = cache->memory + -(uintptr_t)cache->memory % PCA_CACHE_LINE;
    const bool is_packed = pca_pack_components(context, projection, aligned_memory, packed);
    cache->io_order = projection->io_order;
    cache->packed = *packed;
    cache->state = is_packed ? CACHE_FULL : CACHE_EMPTY;
    return is_packed;
}
