/* test_arena.c: the arena reuses memory within a call, obeys the memory limit, and is usable after a failure. */
#include "base/context.h"
#include "base/memory.h"
#include "fault_injection.h"

#include <stdlib.h>

#if __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#endif

static constexpr int64_t MIB = PCA_MIB;
static constexpr int MAX_DEPTH = 12;
static constexpr int STEP_COUNT = 2000;

typedef struct arena_block {
    const pca_allocation *mark;
    char *data;
    int64_t size;
} arena_block;

static arena_block allocate_block(pca_context *context, int64_t size, char tag)
{
    arena_block result = {.mark = pca_get_arena_mark(context), .size = size};
    result.data = pca_allocate(context, size, 1);
    assert_that(result.data != NULL && (uintptr_t)result.data % PCA_CACHE_LINE == 0);
    result.data[0] = result.data[size - 1] = tag;
    return result;
}

static void release_block(pca_context *context, const arena_block *block, char tag)
{
    assert_that(block->data[0] == tag && block->data[block->size - 1] == tag);
    pca_reset_arena(context, block->mark);
}

/* Block sizes range from 1 byte to 64 MiB. Each arena chunk has a header, and is rounded up to a page. */
static void check_random_stack(int64_t memory_limit)
{
    const resource_counts before = get_resource_counts();
    const int64_t max_mapped_bytes = memory_limit + 2 * MAX_DEPTH * pca_get_page_size();
    pca_context context = {.memory_limit = memory_limit};
    arena_block stack[MAX_DEPTH];
    int depth = 0;
    unsigned short seed[3] = {1, 2, 3};
    for (int step = 0; step < STEP_COUNT; step++) {
        const int64_t size = 1 + nrand48(seed) % ((int64_t)1 << (10 + nrand48(seed) % 17));
        const int64_t action = nrand48(seed) % 8;
        const bool is_within_limit = pca_is_within_memory_limit(&context, (double)size + 2 * PCA_CACHE_LINE);
        if (action == 0 && is_within_limit) {
            const int64_t allocated_bytes = context.allocated_bytes;
            void *handle = pca_allocate_result(&context, (double)size, false);
            assert_that(handle != NULL && get_resource_counts().mapped_bytes - before.mapped_bytes <= max_mapped_bytes);
            pca_free_handle(handle);
            context.allocated_bytes = allocated_bytes;
        } else if (action <= 4 && is_within_limit && depth < MAX_DEPTH) {
            stack[depth] = allocate_block(&context, size, (char)depth);
            depth++;
        } else if (depth > 0) {
            depth--;
            release_block(&context, &stack[depth], (char)depth);
        }
        assert_that(get_resource_counts().mapped_bytes - before.mapped_bytes <= max_mapped_bytes);
    }
    assert_equal(pca_end_context(&context), PCA_OK);
    assert_equal(context.allocated_bytes, 0);
    assert_resource_counts(before);
}

static void blocks_keep_their_contents_and_mappings_obey_the_limit(void **)
{
    for (int64_t memory_limit = MIB / 2; memory_limit <= 512 * MIB; memory_limit *= 4) {
        set_context("memory_limit = %lld", (long long)memory_limit);
        check_random_stack(memory_limit);
    }
}

static void loop_maps_memory_only_in_its_first_iteration(void **)
{
    pca_context context = {.memory_limit = 1024 * MIB};
    (void)allocate_block(&context, 8 * MIB, 0);
    int64_t map_count = 0;
    for (int iteration = 0; iteration < 3; iteration++) {
        const arena_block small = allocate_block(&context, MIB, 1), large = allocate_block(&context, 100 * MIB, 2);
        release_block(&context, &large, 2);
        release_block(&context, &small, 1);
        if (iteration == 0) map_count = get_map_count();
    }
    assert_equal(get_map_count(), map_count);
    assert_equal(pca_end_context(&context), PCA_OK);
}

static void allocation_succeeds_after_a_failure(void **)
{
    const resource_counts before = get_resource_counts();
    for (int64_t size = 1000; size < 10 * MIB; size *= 100) {
        pca_context context = {.memory_limit = 1024 * MIB};
        const arena_block live = allocate_block(&context, size, 1);
        const int64_t allocated_bytes = context.allocated_bytes;
        /* Injection point 1 is pca_arena_push(); the later ones are its calls to malloc and mmap. */
        arm_faults(FAULT_ALLOCATION, 2, UNLIMITED_FAULTS);
        const void *failed = pca_allocate(&context, 100 * MIB, 1);
        (void)disarm_faults();
        assert_that(failed == NULL && context.status == PCA_ERR_MEMORY && context.allocated_bytes == allocated_bytes);
        context.status = PCA_OK;
        const arena_block smaller = allocate_block(&context, 50 * MIB, 2);
        release_block(&context, &smaller, 2);
        release_block(&context, &live, 1);
        assert_equal(pca_end_context(&context), PCA_OK);
    }
    assert_resource_counts(before);
}

static void padding_and_freed_blocks_are_poisoned_for_asan(void **)
{
#if __has_feature(address_sanitizer)
    pca_context context = {.memory_limit = 1024 * MIB};
    for (int64_t size = 1000; size < 10 * MIB; size *= 100) {
        const arena_block first = allocate_block(&context, size, 1);
        (void)allocate_block(&context, size, 2);
        assert_that(__asan_region_is_poisoned(first.data + size, 2 * PCA_CACHE_LINE) != NULL);
        release_block(&context, &first, 1);
        assert_that(__asan_address_is_poisoned(first.data));
    }
    assert_equal(pca_end_context(&context), PCA_OK);
#else
    skip();
#endif
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_keep_their_contents_and_mappings_obey_the_limit),
        cmocka_unit_test(loop_maps_memory_only_in_its_first_iteration),
        cmocka_unit_test(allocation_succeeds_after_a_failure),
        cmocka_unit_test(padding_and_freed_blocks_are_poisoned_for_asan),
    };
    return RUN_SUITE(tests);
}
