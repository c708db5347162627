/* sparse_iterator.h: reads a sparse view one line (CSR row or CSC column) at a time, with implicit centering.
 *
 * Line i of the view is entries(i) - coefficient(i) * center_vector. In CSR, coefficient(i) is the row's sqrt_weight
 * and `center_vector` holds the scaled centers; in CSC the roles are exchanged. The last entry of a line is
 * (minor_size, coefficient(i)), so a gather from an operand V with the extra row -center_vector' V includes the
 * centering. That would cancel in a column with a large center, which is densified and centered explicitly instead. */
#pragma once

#include "base/parallel_reduce.h"
#include "cpu/pack_view.h"

typedef struct pca_sparse_iterator {
    const pca_view *view;
    const pca_kernels *kernels;
    int64_t major_size, minor_size;
    pca_matrix center_vector; /* minor_size x 1 */
    double *implicit_centers; /* for each feature: its scaled center, or 0 if it is densified */
    int64_t *densified_slots; /* for each feature: its index in `densified_features`, or -1 */
    int64_t *densified_features, densified_count;
    bool has_uniform_scale;
    bool is_direct;   /* the entries are the stored elements times one factor, and every coefficient is 1 */
    int64_t capacity; /* the maximum number of entries in a line */
} pca_sparse_iterator;

static inline double pca_get_scaled_center(const pca_standardization *standardization, int64_t feature)
{
    return standardization->center_hi ? (standardization->center_hi[feature] + standardization->center_lo[feature]) *
                                            standardization->inverse_scale[feature]
                                      : 0;
}

static inline bool pca_is_densified(const pca_standardization *standardization, int64_t feature)
{
    return fabs(pca_get_scaled_center(standardization, feature)) > standardization->max_implicit_center;
}

static inline double pca_get_inverse_scale(const pca_sparse_iterator *iterator, int64_t feature)
{
    return iterator->view->standardization.inverse_scale ? iterator->view->standardization.inverse_scale[feature] : 1;
}

/* Returns an iterator with sizes only, for cost estimates. */
pca_sparse_iterator pca_make_iterator_shape(const pca_view *view);

/* Allocates pca_count_iterator_elements() f64 elements. `view` must outlive `iterator`. */
[[nodiscard]] bool pca_open_iterator(pca_context *context, const pca_view *view, pca_sparse_iterator *iterator);
double pca_count_iterator_elements(const pca_sparse_iterator *iterator);

/* Returns entries that are stored in `scratch`, in any order. Of those with the same index, at most one is nonzero. */
pca_entries pca_read_line(const pca_sparse_iterator *iterator, int64_t line, void *scratch);

/* Adds value * v_row to row i - first_row of `product`, for each entry (i, value) of the sorted, unweighted column
 * `feature` that is within those rows. Omits the implicit centering. */
void pca_scatter_column(const pca_sparse_iterator *iterator, int64_t feature, int64_t first_row, const double *v_row,
                        const pca_matrix *product, void *scratch);

/* Returns a pass over the lines, with the scratch for one line and no callback. */
pca_pass pca_make_line_pass(const pca_sparse_iterator *iterator, int64_t accumulator_length, double entry_cycles,
                            double entry_flops);

/* Includes the entry that holds the coefficient. */
double pca_get_mean_line_length(const pca_view *view);
