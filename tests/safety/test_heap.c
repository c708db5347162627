/* test_heap.c: no call raises glibc's dynamic mmap threshold above 1 MiB, or sets MADV_HUGEPAGE on the host's memory.
 *
 * The threshold never decreases, so each case runs in a child of a process that has freed no large block. */
#include "api_wrappers.h"
#include "child.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

static constexpr size_t MIB = 1 << 20;

/* Just above the largest block that libpca may free. */
static constexpr size_t PROBE_BYTES = MIB + (64 << 10);

static void *map_zeros(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_that(memory != MAP_FAILED);
    return memory;
}

static pca_input generate_input(int64_t rows, int64_t cols)
{
    double *values = map_zeros((size_t)(rows * cols) * sizeof *values);
    for (int64_t i = 0; i < rows * cols; i++) values[i] = drand48() / (double)(1 + i % cols);
    return pca_input_row_major(values, PCA_F64, rows, cols);
}

/* Whether malloc maps a block of PROBE_BYTES once the heap has no free chunk that large. Freeing a mapped block would
 * raise the threshold, so the blocks stay allocated. */
static bool has_low_mmap_threshold(void)
{
    static void *volatile blocks[64];
    static int64_t block_count;
    const struct mallinfo2 before = mallinfo2();
    for (size_t i = 0; i <= before.fordblks / PROBE_BYTES && block_count < COUNT(blocks); i++)
        blocks[block_count++] = malloc(PROBE_BYTES);
    return mallinfo2().hblks > before.hblks;
}

static const struct {
    int64_t rows, cols, component_count;
} SHAPES[] = {
    {.rows = 2000, .cols = 64, .component_count = 10},
    {.rows = 2000, .cols = 200, .component_count = 200},
    {.rows = 3000, .cols = 1000, .component_count = 10},
    {.rows = 100, .cols = 20000, .component_count = 20},
};

static void fit_and_check_threshold(uint64_t index)
{
    const pca_input x = generate_input(SHAPES[index].rows, SHAPES[index].cols);
    pca_model *model = fit_view(OPTIONS(.count = SHAPES[index].component_count, .threads = 2), &x);
    double *distances = map_zeros((size_t)x.rows * sizeof *distances);
    assert_ok(pca_distances(model, &x, distances, NULL, &last_error));
    pca_model_free(model);
    assert_that(has_low_mmap_threshold());
}

static void stream_and_check_threshold(uint64_t cols)
{
    const pca_input x = generate_input(2000, (int64_t)cols);
    pca_stream *stream = create_stream(OPTIONS(.backend = PCA_BACKEND_EIGEN), x.cols);
    assert_ok(pca_stream_add(stream, &x, &last_error));
    pca_model_free(fit_stream(stream, NULL));
    pca_stream_free(stream);
    assert_that(has_low_mmap_threshold());
}

static void mmap_threshold_is_not_raised(void **)
{
    /* A sanitizer or another allocator has replaced glibc's, or the environment has set its threshold. */
    if (!has_low_mmap_threshold()) skip();
    for (uint64_t index = 0; index < (uint64_t)COUNT(SHAPES); index++)
        assert_equal(run_in_child(fit_and_check_threshold, index), 0);
    assert_equal(run_in_child(stream_and_check_threshold, 128), 0);
    assert_equal(run_in_child(stream_and_check_threshold, 600), 0);
}

static int64_t count_advised_mappings(void)
{
    FILE *file = fopen("/proc/self/smaps", "r");
    assert_that(file != NULL);
    int64_t count = 0;
    for (char line[512]; fgets(line, sizeof line, file) != NULL;)
        count += strncmp(line, "VmFlags:", 8) == 0 && strstr(line, " hg") != NULL;
    assert_equal(fclose(file), 0);
    return count;
}

static void fit_and_check_advice(uint64_t)
{
    (void)mallopt(M_MMAP_MAX, 0);
    (void)mallopt(M_TRIM_THRESHOLD, (int)(256 * MIB));
    const int64_t expected = count_advised_mappings();
    const pca_input x = generate_input(100, 20000);
    pca_model_free(fit_view(OPTIONS(.count = 40), &x));
    assert_equal(count_advised_mappings(), expected);
}

static void transform_and_check_advice(uint64_t)
{
    const int64_t expected = count_advised_mappings();
    const pca_input x = generate_input(140000, 32);
    const pca_output scores = pca_output_row_major(map_zeros(36 * MIB), PCA_F64, x.rows, x.cols);
    pca_model *model = fit_view(DEFAULT_OPTIONS, &x);
    assert_ok(pca_transform(model, &x, &scores, &last_error));
    pca_model_free(model);
    assert_equal(count_advised_mappings(), expected);
}

static void heap_gets_no_huge_page_advice(void **)
{
    assert_equal(run_in_child(fit_and_check_advice, 0), 0);
}

static void output_gets_no_huge_page_advice(void **)
{
    assert_equal(run_in_child(transform_and_check_advice, 0), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mmap_threshold_is_not_raised),
        cmocka_unit_test(heap_gets_no_huge_page_advice),
        cmocka_unit_test(output_gets_no_huge_page_advice),
    };
    return RUN_SUITE(tests);
}
