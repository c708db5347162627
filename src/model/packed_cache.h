/* packed_cache.h: a model's write-once cache of its packed components and its score method.
 *
 * Packing costs as much as transforming a few dozen dense rows, or thousands of sparse ones. So the first transform
 * fills the cache, and later ones with the same kernels and `pca_io_order` reuse it. Results do not depend on it. */
#pragma once

#include "model/packed_components.h"

/* In ascending order of accuracy and of cost. */
typedef enum pca_score_method : uint8_t {
    PCA_SCORE_UNSELECTED,
    PCA_SCORE_F32_DEFERRED, /* either pca_centering is accurate enough */
    PCA_SCORE_F32_CENTERED, /* only PCA_CENTER_DURING_PACKING is */
    PCA_SCORE_F64
} pca_score_method;

typedef struct pca_packed_cache {
    _Atomic pca_score_method score_method; /* see pca_get_score_method() */
    atomic_int state;                      /* of `io_order`, `packed` and `memory` */
    int64_t capacity_bytes;
    pca_io_order io_order;
    pca_packed_components packed;
    char memory[];
} pca_packed_cache;

/* The bytes that a model reserves for packing: a small fraction of the memory limit, untouched until first use. */
int64_t pca_get_cache_capacity(const pca_context *context, int64_t d, int64_t k);
int64_t pca_count_cache_bytes(int64_t capacity_bytes);
pca_packed_cache *pca_init_packed_cache(void *memory, int64_t capacity_bytes);

/* Sets `*packed` from `cache` if possible, and otherwise packs into the arena of `context`. Threads may share `cache`,
 * but each `projection` must have the same components, weights and standardization. */
[[nodiscard]] bool pca_get_packed_components(pca_context *context, pca_packed_cache *cache,
                                             const pca_projection *projection, pca_packed_components *packed);
