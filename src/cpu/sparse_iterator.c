/* sparse_iterator.c: reads a sparse view one line at a time. */
#include "cpu/sparse_iterator.h"

#include "base/tuning.h"
#include "kernels/element_access.h"

double pca_get_mean_line_length(const pca_view *view)
{
    return (double)view->input.stored / (double)pca_get_major_size(&view->input) + 1;
}

pca_sparse_iterator pca_make_iterator_shape(const pca_view *view)
{
    const int64_t minor_size = pca_get_minor_size(&view->input);
    const double mean_length = pca_get_mean_line_length(view);
    /* A row also has an entry for each densified column. At most 2 * mean_length columns are more than half nonzero. */
    const int64_t max_length =
        view->input.format == PCA_CSR ? pca_min((int64_t)(8 * mean_length), 2 * minor_size) : minor_size;
    return (pca_sparse_iterator){.view = view,
                                 .kernels = pca_get_kernels(PCA_COMPUTE_F64),
                                 .major_size = pca_get_major_size(&view->input),
                                 .minor_size = minor_size,
                                 .capacity = 1 + pca_max(max_length, (int64_t)(2 * mean_length))};
}

double pca_count_iterator_elements(const pca_sparse_iterator *iterator)
{
    const pca_input *x = &iterator->view->input;
    return 3 * (double)x->cols + (x->format == PCA_CSC ? (double)x->rows : 0);
}

static void classify_features(pca_sparse_iterator *iterator)
{
    const pca_standardization *standardization = &iterator->view->standardization;
    iterator->has_uniform_scale = true;
    for (int64_t j = 0; j < iterator->view->input.cols; j++) {
        const bool is_densified = pca_is_densified(standardization, j);
        iterator->implicit_centers[j] = is_densified ? 0 : pca_get_scaled_center(standardization, j);
        iterator->densified_slots[j] = is_densified ? iterator->densified_count : -1;
        if (is_densified) iterator->densified_features[iterator->densified_count++] = j;
        if (pca_get_inverse_scale(iterator, j) != pca_get_inverse_scale(iterator, 0))
            iterator->has_uniform_scale = false;
    }
}

bool pca_open_iterator(pca_context *context, const pca_view *view, pca_sparse_iterator *iterator)
{
    const pca_input *x = &view->input;
    *iterator = pca_make_iterator_shape(view);
    iterator->implicit_centers = pca_allocate(context, x->cols + (x->format == PCA_CSC ? x->rows : 0), sizeof(double));
    iterator->densified_slots =
        iterator->implicit_centers ? pca_allocate(context, 2 * x->cols, sizeof(int64_t)) : nullptr;
    if (!iterator->densified_slots) return false;
    iterator->densified_features = iterator->densified_slots + x->cols;
    classify_features(iterator);

    const int64_t max_length = pca_max(view->pattern.max_line_length, PCA_MIN_ENTRY_CAPACITY);
    if (x->format == PCA_CSR) {
        iterator->center_vector = (pca_matrix){iterator->implicit_centers, x->cols, 1, 1};
        iterator->capacity = max_length + iterator->densified_count + 1;
        iterator->is_direct = !x->weights && !view->pattern.is_non_canonical && iterator->has_uniform_scale &&
                              iterator->densified_count == 0 && pca_is_path_enabled(PCA_PATH_SPMM_GATHER_DIRECT);
        return true;
    }
    iterator->center_vector = (pca_matrix){iterator->implicit_centers + x->cols, x->rows, 1, 1};
    iterator->capacity = pca_max(max_length, iterator->densified_count > 0 ? x->rows : 0) + 1;
    for (int64_t i = 0; i < x->rows; i++) iterator->center_vector.data[i] = 1;
    if (x->weights) pca_compute_sqrt_weights(view, 0, x->rows, iterator->center_vector.data);
    return true;
}

pca_pass pca_make_line_pass(const pca_sparse_iterator *iterator, int64_t accumulator_length, double entry_cycles,
                            double entry_flops)
{
    const double entry_count = pca_get_mean_line_length(iterator->view);
    const double line_cycles = PCA_SPARSE_LINE_CYCLES + entry_count * (1 + entry_cycles);
    /* Small blocks limit the rounding error, but a partition's work must outweigh the merge of its accumulator. */
    const double block_cycles = PCA_SPARSE_MIN_BLOCK_CYCLES + (double)accumulator_length / 8;
    return (pca_pass){.rows = iterator->major_size,
                      .block_rows = (int64_t)ceil(block_cycles / line_cycles),
                      .accumulator_length = accumulator_length,
                      .scratch_bytes = (2 * iterator->capacity + iterator->minor_size) * (int64_t)sizeof(double),
                      .zero_scratch = iterator->view->pattern.is_non_canonical,
                      .cycles_per_row = line_cycles,
                      .flops_per_row = entry_count * entry_flops};
}

/* Loads entries->count stored elements from `start` on, times `factor`. Duplicates are summed
 * in storage order and before scaling, so that every solver sees the same element even if they cancel. The first
 * duplicate gets the sum, and the others 0. */
static void load_entries(const pca_sparse_iterator *iterator, int64_t start, double factor, const pca_entries *entries)
{
    const bool is_canonical = !iterator->view->pattern.is_non_canonical;
    const pca_entry_range range = {&iterator->view->input, start, start + entries->count, 0, is_canonical ? factor : 1};
    iterator->kernels->load_entries(&range, entries->indices, entries->values);
    if (is_canonical) return;
    double *sums = entries->values + iterator->capacity; /* all zeros on entry and on return */
    for (int64_t k = 0; k < entries->count; k++) sums[entries->indices[k]] += entries->values[k];
    for (int64_t k = 0; k < entries->count; k++) {
        entries->values[k] = factor * sums[entries->indices[k]];
        sums[entries->indices[k]] = 0;
    }
}

static double standardize_value(const pca_standardization *standardization, int64_t feature, double value)
{
    const double centered = (value - standardization->center_hi[feature]) - standardization->center_lo[feature];
    return centered * standardization->inverse_scale[feature];
}

/* Adds the stored value of entry `k` to its densified column's slot in `sums`, and zeroes the entry. */
static void move_entry(const pca_sparse_iterator *iterator, int64_t start, int64_t k, const pca_entries *entries,
                       double *sums)
{
    sums[iterator->densified_slots[entries->indices[k]]] += pca_get_value(&iterator->view->input, start + k);
    entries->values[k] = 0;
}

/* Appends one standardized entry for each densified column, in place of any stored ones. Those are found by binary
 * search if the row is sorted and the densified columns are few. */
static void append_densified_entries(const pca_sparse_iterator *iterator, int64_t row, int64_t start,
                                     double sqrt_weight, pca_entries *entries)
{
    const pca_view *view = iterator->view;
    const int64_t count = entries->count, *indices = entries->indices, *features = iterator->densified_features;
    double *sums = memset(entries->values + count, 0, (size_t)iterator->densified_count * sizeof *sums);
    if (view->pattern.is_non_canonical || PCA_SPARSE_ENTRIES_PER_SEARCH * iterator->densified_count >= count) {
        for (int64_t k = 0; k < count; k++)
            if (__builtin_expect(iterator->densified_slots[indices[k]] >= 0, false))
                move_entry(iterator, start, k, entries, sums);
    } else {
        for (int64_t slot = 0; slot < iterator->densified_count; slot++) {
            const int64_t k = pca_search_line(&view->input, row, features[slot]) - start;
            if (k < count && indices[k] == features[slot]) move_entry(iterator, start, k, entries, sums);
        }
    }
    for (int64_t slot = 0; slot < iterator->densified_count; slot++) {
        entries->indices[entries->count++] = features[slot];
        sums[slot] = standardize_value(&view->standardization, features[slot], sums[slot]) * sqrt_weight;
    }
}

/* Replaces entries->count stored elements of the densified column `feature`, from `start` on, by one unweighted entry
 * for each of `row_count` rows. The indices are relative to `first_row`. */
static void densify_column(const pca_view *view, int64_t feature, int64_t start, int64_t first_row, int64_t row_count,
                           pca_entries *entries)
{
    memset(entries->values, 0, (size_t)row_count * sizeof *entries->values);
    for (int64_t k = start; k < start + entries->count; k++)
        entries->values[pca_get_index(&view->input, k) - first_row] += pca_get_value(&view->input, k);
    entries->count = row_count;
    for (int64_t i = 0; i < row_count; i++) {
        entries->indices[i] = i;
        entries->values[i] = standardize_value(&view->standardization, feature, entries->values[i]);
    }
}

/* read_row() and read_column() fill `entries`, and return the line's coefficient. */
static double read_row(const pca_sparse_iterator *iterator, int64_t row, int64_t start, pca_entries *entries)
{
    const pca_view *view = iterator->view;
    const double *inverse_scale = view->standardization.inverse_scale;
    double sqrt_weight = 1;
    if (view->input.weights) pca_compute_sqrt_weights(view, row, 1, &sqrt_weight);
    if (sqrt_weight == 0) {
        entries->count = 0;
        return 0;
    }
    const bool is_uniform = iterator->has_uniform_scale;
    load_entries(iterator, start, inverse_scale && is_uniform ? inverse_scale[0] * sqrt_weight : sqrt_weight, entries);
    for (int64_t k = 0; !is_uniform && k < entries->count; k++)
        entries->values[k] *= inverse_scale[entries->indices[k]];
    if (iterator->densified_count > 0) append_densified_entries(iterator, row, start, sqrt_weight, entries);
    return sqrt_weight;
}

static double read_column(const pca_sparse_iterator *iterator, int64_t feature, int64_t start, pca_entries *entries)
{
    if (iterator->densified_slots[feature] >= 0)
        densify_column(iterator->view, feature, start, 0, iterator->minor_size, entries);
    else
        load_entries(iterator, start, pca_get_inverse_scale(iterator, feature), entries);
    for (int64_t k = 0; iterator->view->input.weights && k < entries->count; k++) {
        const double sqrt_weight = iterator->center_vector.data[entries->indices[k]];
        entries->values[k] = sqrt_weight == 0 ? 0 : sqrt_weight * entries->values[k];
    }
    return iterator->implicit_centers[feature];
}

pca_entries pca_read_line(const pca_sparse_iterator *iterator, int64_t line, void *scratch)
{
    const pca_input *x = &iterator->view->input;
    const int64_t start = pca_get_line_start(x, line);
    pca_entries entries = {pca_get_line_start(x, line + 1) - start, scratch, (double *)scratch + iterator->capacity};
    const double coefficient =
        x->format == PCA_CSR ? read_row(iterator, line, start, &entries) : read_column(iterator, line, start, &entries);
    entries.indices[entries.count] = iterator->minor_size;
    entries.values[entries.count] = coefficient;
    return (pca_entries){entries.count + 1, entries.indices, entries.values};
}

void pca_scatter_column(const pca_sparse_iterator *iterator, int64_t feature, int64_t first_row, const double *v_row,
                        const pca_matrix *product, void *scratch)
{
    const pca_input *x = &iterator->view->input;
    const int64_t start = pca_search_line(x, feature, first_row),
                  end = pca_search_line(x, feature, first_row + product->rows);
    pca_entry_range range = {x, start, end, first_row, pca_get_inverse_scale(iterator, feature)};
    pca_input densified;
    if (iterator->densified_slots[feature] >= 0) {
        pca_entries entries = {end - start, scratch, (double *)scratch + iterator->capacity};
        densify_column(iterator->view, feature, start, first_row, product->rows, &entries);
        densified =
            (pca_input){.values = entries.values, .type = PCA_F64, .indices = entries.indices, .index_type = PCA_I64};
        range = (pca_entry_range){&densified, 0, entries.count, 0, 1};
    }
    iterator->kernels->spmm_scatter_direct(&range, v_row, product->stride, product->data);
}
