/* kernel_sets.c: runs a check on each kernel set that this CPU supports, and builds its operands. */
#include "kernel_sets.h"

#include <stdlib.h>

constexpr int SEED_COUNT = 60;
constexpr int MAX_ALLOCATIONS = 32;

static void *allocations[MAX_ALLOCATIONS];
static int allocation_count;

void for_each_kernel_set(pca_compute_type min_compute_type, void (*check)(const pca_kernels *kernels, rng *generator))
{
    for (pca_isa isa = PCA_ISA_BASELINE; isa <= pca_get_active_isa(); isa++)
        for (pca_compute_type compute_type = min_compute_type; compute_type <= PCA_COMPUTE_F64; compute_type++)
            for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
                rng generator = {seed};
                set_context("%s, compute type %d, seed %d", pca_get_isa_name(isa), (int)compute_type, (int)seed);
                check(pca_get_isa_kernels(isa, compute_type), &generator);
                free_scratch();
            }
}

void *allocate_scratch(int64_t count, size_t size)
{
    assert_that(allocation_count < MAX_ALLOCATIONS);
    return allocations[allocation_count++] = allocate(count, size);
}

void free_scratch(void)
{
    while (allocation_count > 0) free(allocations[--allocation_count]);
}

double *draw_integers(rng *generator, int64_t count, int64_t max_abs)
{
    double *values = allocate_scratch(count, sizeof *values);
    for (int64_t index = 0; index < count; index++)
        values[index] = (double)random_between(generator, -max_abs, max_abs);
    return values;
}

void *convert_array(const double *values, int32_t type, int64_t count)
{
    void *array = allocate_scratch(count, (size_t)pca_get_element_size(type));
    for (int64_t index = 0; index < count; index++) write_element(array, type, index, values[index]);
    return array;
}

static int64_t get_offset(const pca_panels *panels, int64_t row, int64_t col)
{
    return col / panels->width * panels->stride + row * panels->width + col % panels->width;
}

pca_panels make_panels(const pca_kernels *kernels, const double *values, int64_t rows, int64_t cols,
                       bool is_single_panel)
{
    const int64_t width = is_single_panel ? pca_round_up(cols, kernels->lanes) : kernels->nr;
    const pca_panels panels = {
        allocate_scratch(pca_ceil_div(cols, width) * rows * width, (size_t)kernels->element_size),
        rows,
        cols,
        width,
        rows * width,
        .scales = allocate_scratch(cols + PCA_MAX_LANES, sizeof(double))};
    for (int64_t index = 0; values && index < rows * cols; index++)
        write_element(panels.data, pca_get_packed_type(kernels->compute_type),
                      get_offset(&panels, index / cols, index % cols), values[index]);
    return panels;
}

double get_panel_element(const pca_kernels *kernels, const pca_panels *panels, int64_t row, int64_t col)
{
    return read_element(panels->data, pca_get_packed_type(kernels->compute_type), get_offset(panels, row, col));
}
