/* kernel_sets.h: runs a check on each kernel set that this CPU supports, and builds its operands. */
#pragma once

#include "element_types.h"
#include "kernels/kernels.h"
#include "random.h"

/* Calls `check` with many seeds, for each ISA and each compute type from `min_compute_type` up. */
void for_each_kernel_set(pca_compute_type min_compute_type, void (*check)(const pca_kernels *kernels, rng *generator));

/* Arrays that are freed when the check returns: zeros, or integers in [-max_abs, max_abs], whose sums are exact. */
void *allocate_scratch(int64_t count, size_t size);
double *draw_integers(rng *generator, int64_t count, int64_t max_abs);
/* Frees those allocations, for a check that runs outside for_each_kernel_set(). */
void free_scratch(void);

/* Returns `values` as an array of the element type `type`, allocated as by allocate_scratch(). */
void *convert_array(const double *values, int32_t type, int64_t count);

/* Packs the row-major `values`, or zeros if it is NULL, into panels of width kernels->nr or a single padded one. */
pca_panels make_panels(const pca_kernels *kernels, const double *values, int64_t rows, int64_t cols,
                       bool is_single_panel);
double get_panel_element(const pca_kernels *kernels, const pca_panels *panels, int64_t row, int64_t col);
