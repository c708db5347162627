/* test_pack_kernels.c: compares the kernels that pack, unpack, copy and load data with scalar C. */
#include "kernel_sets.h"

#include <math.h>

static void check_pack(const pca_kernels *kernels, rng *generator)
{
    const int64_t count = random_between(generator, 1, 70), length = random_between(generator, 1, 300);
    const int64_t step = random_bernoulli(generator, 0.6) ? 1 : random_between(generator, 2, 3),
                  stride = length * step + random_between(generator, 0, 2);
    const int32_t type = random_bernoulli(generator, 0.3) ? pca_get_packed_type(kernels->compute_type)
                                                          : (int32_t)random_between(generator, PCA_F64, PCA_BF16);
    const bool are_features = random_bernoulli(generator, 0.5), as_columns = random_bernoulli(generator, 0.5);
    const int64_t features = are_features ? count : length, samples = are_features ? length : count;
    double *values = draw_integers(generator, count * stride, 60);
    for (int64_t index = 0; index < count * stride; index++) values[index] += 60;
    const double *center_hi = draw_integers(generator, features, 50),
                 *center_lo = draw_integers(generator, features, 3);
    const double *inverse_scale = draw_integers(generator, features, 4),
                 *sqrt_weights = draw_integers(generator, samples, 2);

    pca_lines lines = {
        convert_array(values, type, count * stride), type, count, length, stride, step, .are_features = are_features};
    if (random_bernoulli(generator, 0.5)) lines.sqrt_weights = sqrt_weights;
    if (random_bernoulli(generator, 0.7)) {
        lines.center_hi = convert_array(center_hi, pca_get_packed_type(kernels->compute_type), features);
        lines.center_lo = convert_array(center_lo, pca_get_packed_type(kernels->compute_type), features);
        lines.inverse_scale = convert_array(inverse_scale, pca_get_packed_type(kernels->compute_type), features);
    }
    const pca_panels panels = make_panels(kernels, NULL, as_columns ? length : count, as_columns ? count : length,
                                          random_bernoulli(generator, 0.5));
    kernels->pack(&lines, as_columns, &panels, 0, 0);

    for (int64_t row = 0; row < panels.rows; row++)
        for (int64_t col = 0; col < pca_round_up(panels.cols, kernels->lanes); col++) {
            const int64_t line = as_columns ? col : row, index = as_columns ? row : col,
                          j = are_features ? line : index;
            double expected = 0;
            if (col < panels.cols) {
                expected = values[line * stride + index * step];
                if (lines.center_hi) expected = (expected - center_hi[j] - center_lo[j]) * inverse_scale[j];
                if (lines.sqrt_weights) expected *= sqrt_weights[are_features ? index : line];
            }
            assert_equal(get_panel_element(kernels, &panels, row, col), expected);
        }
}

static void check_column_sums(const pca_kernels *kernels, rng *generator)
{
    const int64_t rows = random_between(generator, 1, PCA_MAX_INNER_SIZE), cols = random_between(generator, 1, 110);
    const double *values = draw_integers(generator, rows * cols, 100);
    const double *sqrt_weights = random_bernoulli(generator, 0.5) ? draw_integers(generator, rows, 3) : NULL;
    const pca_panels panels = make_panels(kernels, values, rows, cols, false);
    double *totals[3];
    for (int i = 0; i < 3; i++) totals[i] = allocate_scratch(pca_pad_size(cols), sizeof(double));
    const pca_column_sums column_sums = {totals[0], totals[1], totals[2]};
    for (int repetition = 0; repetition < 2; repetition++) kernels->sum_columns(&panels, sqrt_weights, &column_sums);
    if (kernels->sum_rows) {
        const pca_panels transposed_panel = make_panels(kernels, NULL, cols, rows, true);
        kernels->copy(&(pca_panels){(double *)values, rows, cols, .width = cols}, 1, true, &transposed_panel);
        kernels->sum_rows(&transposed_panel, sqrt_weights, &column_sums);
    }
    for (int64_t col = 0; col < cols; col++) {
        double expected[3] = {};
        for (int64_t row = 0; row < rows; row++) {
            const double value = values[row * cols + col];
            expected[0] += sqrt_weights ? sqrt_weights[row] * value : value;
            expected[1] += fabs(value);
            expected[2] += value * value;
        }
        for (int i = 0; i < 3; i++) assert_equal(totals[i][col], (kernels->sum_rows ? 3 : 2) * expected[i]);
    }
}

static void check_unpack(const pca_kernels *kernels, rng *generator)
{
    const int64_t rows = random_between(generator, 1, 20), cols = random_between(generator, 1, 30),
                  stride = pca_pad_size(cols);
    double *values = draw_integers(generator, rows * stride, 100);
    const pca_output_affine affine = {draw_integers(generator, cols, 3), draw_integers(generator, cols, 9),
                                      draw_integers(generator, cols, 99)};
    const int32_t type = random_bernoulli(generator, 0.5) ? PCA_F64 : PCA_F32;
    const pca_output output = (random_bernoulli(generator, 0.5) ? pca_output_row_major : pca_output_col_major)(
        allocate_scratch(rows * cols, (size_t)pca_get_element_size(type)), type, rows, cols);
    if (cols < stride) values[cols] = NAN; /* unpack must ignore the padding */
    assert_that(kernels->unpack(values, stride, &affine, &output));
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < cols; j++)
            assert_equal(read_element(output.values, type, i * output.row_stride + j * output.col_stride),
                         values[i * stride + j] * affine.scale[j] + affine.center_lo[j] + affine.center_hi[j]);
    values[(rows - 1) * stride + cols - 1] = type == PCA_F32 ? 1e39 : INFINITY;
    assert_that(!kernels->unpack(values, stride, &(pca_output_affine){}, &output));
}

static void check_copy(const pca_kernels *kernels, rng *generator)
{
    const int64_t rows = random_between(generator, 1, 80), cols = random_between(generator, 1, 80), stride = cols + 1;
    const bool is_transposed = random_bernoulli(generator, 0.5);
    double *values = draw_integers(generator, rows * cols, 3), *copy = allocate_scratch(rows * stride, sizeof *copy);
    const pca_panels source = is_transposed ? (pca_panels){values, cols, rows, .width = rows}
                                            : (pca_panels){values, rows, cols, .width = cols};
    for (int64_t i = 0; i < rows; i++) copy[i * stride + cols] = 7;
    kernels->copy(&source, -2, is_transposed, &(pca_panels){copy, rows, cols, .width = stride});
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < stride; j++) {
            const double actual = copy[i * stride + j];
            assert_equal(actual, j == cols ? 7 : -2 * values[is_transposed ? j * rows + i : i * cols + j]);
            assert_that(actual != 0 || !signbit(actual));
        }
}

static void copy_writes_only_its_columns(void **)
{
    for_each_kernel_set(PCA_COMPUTE_F64, check_copy);
}

static void check_load_entries(const pca_kernels *kernels, rng *generator)
{
    const int64_t stored = random_between(generator, 1, 60), start = random_between(generator, 0, stored);
    const int32_t type = (int32_t)random_between(generator, PCA_F64, PCA_BF16),
                  index_type = random_bernoulli(generator, 0.5) ? PCA_I32 : PCA_I64;
    double *values = draw_integers(generator, stored, 100), *indices = draw_integers(generator, stored, 1000);
    for (int64_t index = 0; index < stored; index++) values[index] = fabs(values[index]);
    const pca_input x = pca_input_csr(convert_array(values, type, stored), type, 1, 1, NULL,
                                      convert_array(indices, index_type, stored), index_type, stored);
    const int64_t count = random_between(generator, 0, stored - start),
                  capacity = pca_max(count, PCA_MIN_ENTRY_CAPACITY);
    const pca_entries entries = {count, allocate_scratch(capacity, sizeof(int64_t)),
                                 allocate_scratch(capacity, sizeof(double))};
    kernels->load_entries(&(pca_entry_range){&x, start, start + count, 7, 0.5}, entries.indices, entries.values);
    for (int64_t index = 0; index < count; index++) {
        assert_equal(entries.indices[index], indices[start + index] - 7);
        assert_equal(entries.values[index], values[start + index] / 2);
    }
}

static void check_validate_indices(const pca_kernels *kernels, rng *generator)
{
    const int64_t stored = random_between(generator, 1, 90), start = random_between(generator, 0, stored - 1);
    const int32_t index_type = random_bernoulli(generator, 0.5) ? PCA_I32 : PCA_I64;
    const int64_t max_index = random_between(generator, 18, 21), shift = random_between(generator, 9, 10);
    double *indices = draw_integers(generator, stored, 10);
    pca_index_stats expected = {};
    for (int64_t index = 0; index < stored; index++) {
        indices[index] += (double)shift;
        if (index < start) continue;
        expected.has_out_of_range |= indices[index] < 0 || indices[index] > (double)max_index;
        expected.inversion_count += index > 0 && indices[index] <= indices[index - 1];
    }
    const pca_input x = pca_input_csr(NULL, PCA_F64, 1, max_index + 1, NULL, convert_array(indices, index_type, stored),
                                      index_type, stored);
    const pca_index_stats actual = kernels->validate_indices(&x, start, stored, max_index);
    assert_that(actual.has_out_of_range == expected.has_out_of_range &&
                actual.inversion_count == expected.inversion_count);
}

static void pack_standardizes_weights_and_pads(void **)
{
    for_each_kernel_set(PCA_COMPUTE_F32, check_pack);
}

static void column_sums_accumulate(void **)
{
    for_each_kernel_set(PCA_COMPUTE_F32, check_column_sums);
}

static void unpack_scales_and_detects_overflow(void **)
{
    for_each_kernel_set(PCA_COMPUTE_F64, check_unpack);
}

static void sparse_entries_load_from_every_type(void **)
{
    for_each_kernel_set(PCA_COMPUTE_F64, check_load_entries);
    for_each_kernel_set(PCA_COMPUTE_F64, check_validate_indices);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pack_standardizes_weights_and_pads), cmocka_unit_test(column_sums_accumulate),
        cmocka_unit_test(unpack_scales_and_detects_overflow), cmocka_unit_test(copy_writes_only_its_columns),
        cmocka_unit_test(sparse_entries_load_from_every_type)};
    return RUN_SUITE(tests);
}
