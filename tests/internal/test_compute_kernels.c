/* test_compute_kernels.c: compares the arithmetic kernels with scalar C. Integer inputs make most checks exact. */
#include "kernel_sets.h"

#include <float.h>
#include <math.h>

/* Returns the dot product of column `i` of `a` and column `j` of `b`, both row-major. */
static double dot_columns(const double *a, int64_t a_cols, int64_t i, const double *b, int64_t b_cols, int64_t j,
                          int64_t rows)
{
    double sum = 0;
    for (int64_t row = 0; row < rows; row++) sum += a[row * a_cols + i] * b[row * b_cols + j];
    return sum;
}

static void enable_winograd(pca_panels *panels)
{
    panels->winograd_corrections =
        allocate_scratch(pca_round_up(panels->cols, panels->width), sizeof *panels->winograd_corrections);
}

static void check_transposed_product(const pca_kernels *kernels, rng *generator)
{
    const int64_t inner_size =
        random_between(generator, 1, kernels->quantize ? PCA_MAX_INNER_SIZE : 2 * PCA_MAX_INNER_SIZE + 9);
    const bool is_lower = random_bernoulli(generator, 0.4), accumulates = random_bernoulli(generator, 0.5);
    const int64_t rows = random_between(generator, 1, 110), cols = is_lower ? rows : random_between(generator, 1, 110);
    const double *a = draw_integers(generator, inner_size * rows, 255),
                 *b = is_lower ? a : draw_integers(generator, inner_size * cols, 255);
    pca_panels a_panels = make_panels(kernels, a, inner_size, rows, rows <= kernels->nr),
               b_panels = make_panels(kernels, b, inner_size, cols, cols <= kernels->nr);
    if (kernels->quantize && random_bernoulli(generator, 0.6)) enable_winograd(&a_panels), enable_winograd(&b_panels);
    if (kernels->quantize) kernels->quantize(&a_panels, true), kernels->quantize(&b_panels, true);
    const int64_t stride = pca_pad_size(cols);
    const double *initial = draw_integers(generator, rows * stride, 9);
    double *c = convert_array(initial, PCA_F64, rows * stride);
    const pca_prefetch_range prefetch = {(const char *)a, inner_size, rows, rows * (int64_t)sizeof *a};
    kernels->multiply(&a_panels, &b_panels, PCA_TRANSPOSE | (is_lower ? PCA_LOWER : 0) | (accumulates ? PCA_ADD : 0), c,
                      stride, accumulates ? &prefetch : NULL);
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < (is_lower ? i + 1 : cols); j++)
            assert_equal(c[i * stride + j],
                         dot_columns(a, rows, i, b, cols, j, inner_size) + (accumulates ? initial[i * stride + j] : 0));
}

/* The rounding error of an element is at most half its column's scale, and the scale is at most 2^-14 of the column's
 * norm: slightly more under Winograd's product if a single element dominates that norm. */
static void check_quantization(const pca_kernels *kernels, rng *generator)
{
    if (!kernels->quantize) return;
    const int64_t rows = random_between(generator, 1, PCA_MAX_INNER_SIZE), cols = random_between(generator, 1, 60),
                  stride = pca_pad_size(cols);
    double *x = allocate_scratch(rows * cols, sizeof *x), *c = allocate_scratch(cols * stride, sizeof *c);
    for (int64_t index = 0; index < rows * cols; index++)
        x[index] = (float)ldexp(random_normal(generator), (int)(index % cols) - 30);
    /* Isolated large elements, in two rows that Winograd's product adds. */
    for (int64_t j = 0; j < cols && rows > 5; j += 3) x[j % 2 * 2 * cols + j] = ldexp(1 + (double)j / 64, (int)j - 20);
    pca_panels panels = make_panels(kernels, x, rows, cols, false);
    if (random_bernoulli(generator, 0.6)) enable_winograd(&panels);
    kernels->quantize(&panels, false);
    kernels->multiply(&panels, &panels, PCA_TRANSPOSE, c, stride, NULL);
    for (int64_t i = 0; i < cols; i++)
        for (int64_t j = 0; j < cols; j++) {
            const double norms =
                sqrt(dot_columns(x, cols, i, x, cols, i, rows) * dot_columns(x, cols, j, x, cols, j, rows));
            assert_near(c[i * stride + j], dot_columns(x, cols, i, x, cols, j, rows),
                        0x1p-14 * sqrt((double)rows) * norms);
        }
}

static pca_panels skip_first_row(const pca_kernels *kernels, pca_panels all_rows)
{
    all_rows.data = (char *)all_rows.data + all_rows.width * kernels->element_size;
    all_rows.rows--;
    return all_rows;
}

static void check_biased_product(const pca_kernels *kernels, rng *generator)
{
    const int64_t rows = random_between(generator, 1, 40), inner_size = random_between(generator, 1, 300),
                  cols = random_between(generator, 1, 70);
    const int64_t stride = pca_round_up(cols, PCA_MAX_LANES);
    const int32_t type = pca_get_packed_type(kernels->compute_type);
    const double *a = draw_integers(generator, rows * inner_size, 20),
                 *b = draw_integers(generator, (inner_size + 1) * cols, 20);
    const double *scale = draw_integers(generator, stride, 3), *center_lo = draw_integers(generator, stride, 9),
                 *center_hi = draw_integers(generator, stride, 99);
    const pca_panels a_panels = make_panels(kernels, a, rows, inner_size, true);
    const pca_panels b_panels = skip_first_row(kernels, make_panels(kernels, b, inner_size + 1, cols, false));

    double *c = allocate_scratch(rows * stride, sizeof *c);
    const pca_output_tile output = {allocate_scratch(rows * cols, (size_t)kernels->element_size), cols,
                                    convert_array(scale, type, stride), convert_array(center_lo, type, stride),
                                    convert_array(center_hi, type, stride)};
    kernels->multiply(&a_panels, &b_panels, PCA_BIAS, c, stride, NULL);
    assert_that(kernels->multiply_to_output(&a_panels, &b_panels, PCA_BIAS, &output, NULL));
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < cols; j++) {
            const double expected = b[j] + dot_columns(a + i * inner_size, 1, 0, b + cols, cols, j, inner_size);
            assert_equal(c[i * stride + j], expected);
            assert_equal(read_element(output.values, type, i * cols + j),
                         expected * scale[j] + center_lo[j] + center_hi[j]);
        }
    write_element(a_panels.data, type, (rows - 1) * a_panels.width, NAN);
    assert_that(!kernels->multiply_to_output(&a_panels, &b_panels, 0, &output, NULL));
}

static void check_interleaved_product(const pca_kernels *kernels, rng *generator)
{
    const int64_t group_size = PCA_INTERLEAVE_BYTES / kernels->element_size, rows = random_between(generator, 1, 40);
    const int64_t inner_size = random_between(generator, group_size, 300), cols = random_between(generator, 1, 40),
                  group_count = pca_ceil_div(inner_size, group_size);
    const int32_t type = pca_get_packed_type(kernels->compute_type);
    const double *a = draw_integers(generator, rows * inner_size, 20),
                 *b = draw_integers(generator, (inner_size + 1) * cols, 20);
    const pca_panels a_rows = {convert_array(a, type, rows * inner_size), rows, inner_size, .width = inner_size};
    const pca_panels b_panels = skip_first_row(kernels, make_panels(kernels, b, inner_size + 1, cols, false));
    const double *garbage = draw_integers(generator, (group_count + 1) * cols * group_size, 20);
    const pca_panels interleaved =
        skip_first_row(kernels, make_panels(kernels, garbage, group_count + 1, cols * group_size, false));
    kernels->interleave_k(&b_panels, &interleaved);

    const pca_output_tile output = {allocate_scratch(rows * cols, (size_t)kernels->element_size), .stride = cols};
    const pca_prefetch_range prefetch = {a_rows.data, random_between(generator, 0, 1),
                                         rows * inner_size * kernels->element_size, 0};
    assert_that(kernels->multiply_to_output(&a_rows, &interleaved, PCA_BIAS | PCA_K_INTERLEAVED, &output, &prefetch));
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < cols; j++)
            assert_equal(read_element(output.values, type, i * cols + j),
                         b[j] + dot_columns(a + i * inner_size, 1, 0, b + cols, cols, j, inner_size));
    write_element(a_rows.data, type, random_between(generator, 0, rows * inner_size - 1), INFINITY);
    assert_that(!kernels->multiply_to_output(&a_rows, &interleaved, PCA_K_INTERLEAVED, &output, NULL));
}

static void check_bias(const pca_kernels *kernels, rng *generator)
{
    const int64_t inner_size = random_between(generator, 1, 90), cols = random_between(generator, 1, 70);
    const double *v = draw_integers(generator, (inner_size + 1) * cols, 20);
    const double *center = draw_integers(generator, inner_size, 20),
                 *inverse_scale = draw_integers(generator, inner_size, 4);
    const pca_panels all_rows = make_panels(kernels, v, inner_size + 1, cols, false);
    const pca_panels v_rows = skip_first_row(kernels, all_rows);
    kernels->compute_bias(&v_rows, center, inverse_scale);
    for (int64_t j = 0; j < cols; j++) {
        double bias = 0;
        for (int64_t i = 0; i < inner_size; i++) {
            assert_equal(get_panel_element(kernels, &v_rows, i, j), inverse_scale[i] * v[(i + 1) * cols + j]);
            bias -= center[i] * inverse_scale[i] * v[(i + 1) * cols + j];
        }
        assert_equal(get_panel_element(kernels, &all_rows, 0, j), bias);
    }
}

static void check_skinny_product(const pca_kernels *kernels, rng *generator)
{
    const int64_t rows = random_between(generator, 1, random_bernoulli(generator, 0.5) ? 20 : 300);
    const int64_t cols = random_between(generator, 1, kernels->lanes),
                  inner_size = random_between(generator, cols, rows <= 20 ? 3 * PCA_MAX_INNER_SIZE : 70);
    const int32_t type = pca_get_packed_type(kernels->compute_type);
    const bool are_features = random_bernoulli(generator, 0.5);
    const double *x = draw_integers(generator, rows * inner_size, 20),
                 *center = draw_integers(generator, (cols + 2) * inner_size, 20);
    const double *v = center + inner_size, *biases = v + cols * inner_size;
    const pca_panels all_rows = make_panels(kernels, center, cols + 2, inner_size, true),
                     operand = skip_first_row(kernels, all_rows);
    void *typed_x = convert_array(x, type, rows * inner_size);
    const int64_t length = are_features ? rows : inner_size;
    const pca_lines lines = {typed_x,
                             type,
                             are_features ? inner_size : rows,
                             length,
                             length,
                             1,
                             are_features,
                             .center_hi = random_bernoulli(generator, 0.5) ? all_rows.data : NULL};
    const pca_output output = (random_bernoulli(generator, 0.6) ? pca_output_row_major : pca_output_col_major)(
        allocate_scratch(rows * cols, (size_t)kernels->element_size), type, rows, cols);
    const pca_prefetch_range prefetch = {typed_x, random_between(generator, 0, 1),
                                         rows * inner_size * kernels->element_size, 0};
    assert_that(kernels->multiply_skinny(&lines, &operand, &output, &prefetch));
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < cols; j++) {
            double sum = biases[j];
            for (int64_t k = 0; k < inner_size; k++)
                sum += (x[are_features ? k * rows + i : i * inner_size + k] - (lines.center_hi ? center[k] : 0)) *
                       v[j * inner_size + k];
            assert_equal(read_element(output.values, type, i * output.row_stride + j * output.col_stride), sum);
        }
    write_element(typed_x, type, random_between(generator, 0, rows * inner_size - 1), INFINITY);
    assert_that(!kernels->multiply_skinny(&lines, &operand, &output, &prefetch));
}

/* (XR) inv(R) = X exactly, because the diagonal of R holds powers of two. */
static void check_trsm(const pca_kernels *kernels, rng *generator)
{
    const int64_t rows = random_between(generator, 1, 30), cols = random_between(generator, 1, 30),
                  stride = pca_pad_size(cols);
    const double *x = draw_integers(generator, rows * cols, 20);
    double *r = draw_integers(generator, cols * stride, 5), *product = allocate_scratch(rows * stride, sizeof *product);
    for (int64_t j = 0; j < cols; j++) {
        const double diagonal = ldexp(1, (int)random_between(generator, -2, 2));
        r[j * stride + j] = 1 / diagonal;
        for (int64_t i = 0; i < rows; i++)
            product[i * stride + j] = dot_columns(x + i * cols, 1, 0, r, stride, j, j) + x[i * cols + j] * diagonal;
    }
    kernels->trsm(&(pca_panels){product, rows, cols, .width = stride}, r, stride);
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < stride; j++) assert_equal(product[i * stride + j], j < cols ? x[i * cols + j] : 0);
}

static void check_min_max_and_weight_stats(const pca_kernels *kernels, rng *generator)
{
    const int64_t length = random_between(generator, 1, 150);
    double *x = draw_integers(generator, length, 999), min, max, expected_min = 0, expected_max = 0;
    kernels->find_min_max(x, length, &min, &max);
    pca_weight_stats expected = {.min = INFINITY};
    for (int64_t index = 0; index < length; index++) {
        expected_min = fmin(expected_min, x[index]);
        expected_max = fmax(expected_max, x[index]);
        x[index] = fmax(x[index], 0);
        if (x[index] > 0)
            expected = (pca_weight_stats){expected.sum + x[index], fmin(expected.min, x[index]), expected_max,
                                          expected.count + 1};
    }
    assert_that(min == expected_min && max == expected_max);
    const pca_weight_stats stats = kernels->compute_weight_stats(x, length);
    assert_that(stats.sum == expected.sum && stats.min == expected.min && stats.max == expected.max &&
                stats.count == expected.count);
    x[random_between(generator, 0, length - 1)] = -1;
    assert_that(isnan(kernels->compute_weight_stats(x, length).sum));
}

/* After two blocks, each in two ranges of columns, R'R is the sum of their X'X, and R is upper triangular. */
static void check_tpqrt(const pca_kernels *kernels, rng *generator)
{
    const int64_t rows = random_between(generator, 1, 90), cols = random_between(generator, 1, 70),
                  stride = pca_pad_size(cols);
    double *x = draw_integers(generator, 2 * rows * cols, 20), *r = allocate_scratch(stride * stride, sizeof *r);
    for (int64_t row = 0, zero_col = random_between(generator, 0, cols - 1); row < 2 * rows; row++)
        x[row * cols + zero_col] = 0;
    for (int block = 0; block < 2; block++) {
        const pca_panels panels = make_panels(kernels, x + block * rows * cols, rows, cols, false);
        const int64_t split_col = random_between(generator, 0, cols / kernels->nr) * kernels->nr;
        kernels->tpqrt(r, stride, &panels, 0, split_col, allocate_scratch(2 * PCA_PAD * stride, sizeof(double)));
        kernels->tpqrt(r, stride, &panels, split_col, cols, allocate_scratch(2 * PCA_PAD * stride, sizeof(double)));
    }
    for (int64_t i = 0; i < cols; i++)
        for (int64_t j = 0; j < cols; j++) {
            if (j < i) assert_equal(r[i * stride + j], 0);
            assert_near(dot_columns(r, stride, i, r, stride, j, cols), dot_columns(x, cols, i, x, cols, j, 2 * rows),
                        64 * DBL_EPSILON * 2 * (double)rows * 400);
        }
}

static void check_syr2_symv(const pca_kernels *kernels, rng *generator)
{
    const int64_t size = random_between(generator, 1, 50), stride = pca_pad_size(size);
    const double *initial = draw_integers(generator, size * stride, 50);
    double *a = convert_array(initial, PCA_F64, size * stride);
    const pca_syr2_symv_operands operands = {
        draw_integers(generator, stride, 5), draw_integers(generator, stride, 5), draw_integers(generator, stride, 5),
        allocate_scratch(stride, sizeof(double)), random_bernoulli(generator, 0.5)};
    const int64_t split_row = random_between(generator, 0, size);
    kernels->syr2_symv(&operands, a, stride, 0, split_row);
    kernels->syr2_symv(&operands, a, stride, split_row, size);
    for (int64_t i = 0; i < size; i++) {
        double product = 0;
        for (int64_t j = 0; j < size; j++) {
            const int64_t index = pca_max(i, j) * stride + pca_min(i, j);
            assert_equal(a[index], initial[index] - operands.v[i] * operands.w[j] - operands.w[i] * operands.v[j]);
            product += a[index] * operands.next[j];
        }
        assert_equal(operands.product[i], product);
    }
}

static void check_dot_and_axpy(const pca_kernels *kernels, rng *generator)
{
    const int64_t length = random_between(generator, 1, 80);
    const double *x = draw_integers(generator, length, 99), *y = draw_integers(generator, length, 99);
    assert_equal(kernels->dot(x, y, length), dot_columns(x, 1, 0, y, 1, 0, length));
    double *sum = convert_array(y, PCA_F64, length);
    kernels->axpy(3, x, sum, length);
    for (int64_t index = 0; index < length; index++) assert_equal(sum[index], y[index] + 3 * x[index]);
}

static void check_spmm(const pca_kernels *kernels, rng *generator)
{
    constexpr int MINOR_SIZE = 12;
    const int64_t count = random_between(generator, 1, 20),
                  width = pca_max(random_between(generator, 0, 7) * PCA_CACHE_LINE, PCA_CACHE_LINE / 2) /
                          kernels->element_size;
    const int32_t type = pca_get_packed_type(kernels->compute_type);
    const pca_entries entries = {count, allocate_scratch(count, sizeof(int64_t)), draw_integers(generator, count, 9)};
    double line[MINOR_SIZE] = {};
    for (int64_t index = 0; index < count; index++)
        line[entries.indices[index] = random_between(generator, 0, MINOR_SIZE - 1)] += entries.values[index];
    const double *initial = draw_integers(generator, MINOR_SIZE * width, 9);
    void *dense = convert_array(initial, type, MINOR_SIZE * width),
         *row = allocate_scratch(width, (size_t)kernels->element_size);
    kernels->spmm_gather(&entries, dense, width, row);
    kernels->spmm_scatter(&entries, row, width, dense);
    for (int64_t j = 0; j < width; j++) {
        const double gathered = dot_columns(line, 1, 0, initial, width, j, MINOR_SIZE);
        assert_equal(read_element(row, type, j), gathered);
        for (int64_t i = 0; i < MINOR_SIZE; i++)
            assert_equal(read_element(dense, type, i * width + j), initial[i * width + j] + line[i] * gathered);
    }
}

/* Line 1 of a sparse matrix gathers `row`, then scatters it. The last row of `dense` is the bias row. */
static void check_spmm_direct(const pca_kernels *kernels, rng *generator)
{
    constexpr int MINOR_SIZE = 12;
    constexpr int LINE_START = 3;
    const int64_t count = random_between(generator, 0, 20),
                  cols = random_between(generator, 1, random_bernoulli(generator, 0.5) ? 8 : 60);
    const int64_t stride = pca_pad_size(cols), width = cols <= 2 || cols == 4 ? cols : stride;
    const int32_t type = (int32_t)random_between(generator, PCA_F64, PCA_BF16),
                  index_type = random_bernoulli(generator, 0.5) ? PCA_I32 : PCA_I64;
    double *values = draw_integers(generator, LINE_START + count, 9),
           *indices = allocate_scratch(LINE_START + count, sizeof(double)), line[MINOR_SIZE] = {};
    for (int64_t index = LINE_START; index < LINE_START + count; index++) {
        values[index] = fabs(values[index]);
        indices[index] = (double)random_between(generator, 1, MINOR_SIZE - 1);
        line[(int)indices[index]] += 2 * values[index];
    }
    for (int64_t index = 0; index < LINE_START; index++) values[index] = 1;
    const pca_input x = {.values = convert_array(values, type, LINE_START + count),
                         .type = type,
                         .indices = convert_array(indices, index_type, LINE_START + count),
                         .index_type = index_type,
                         .offsets = (const int64_t[]){0, LINE_START, LINE_START + count},
                         .offset_type = PCA_I64};
    double *dense = draw_integers(generator, (MINOR_SIZE + 1) * stride, 9),
           *row = allocate_scratch(stride, sizeof(double)),
           *scattered = allocate_scratch((MINOR_SIZE - 1) * width, sizeof(double));
    kernels->spmm_gather_direct(&x, 1, 2, &(pca_panels){dense, MINOR_SIZE + 1, cols, .width = stride},
                                &(pca_panels){row, 1, cols, .width = stride});
    kernels->spmm_scatter_direct(&(pca_entry_range){&x, LINE_START, LINE_START + count, 1, 2}, row, width, scattered);
    for (int64_t j = 0; j < cols; j++) {
        assert_equal(row[j], dot_columns(line, 1, 0, dense, stride, j, MINOR_SIZE) + dense[MINOR_SIZE * stride + j]);
        for (int64_t i = 1; i < MINOR_SIZE; i++) assert_equal(scattered[(i - 1) * width + j], line[i] * row[j]);
    }
}

static void transposed_product_matches_reference(void **)
{
    for_each_kernel_set(PCA_COMPUTE_I16, check_transposed_product);
    for_each_kernel_set(PCA_COMPUTE_I16, check_quantization);
}

static void product_applies_bias_and_affine_map(void **)
{
    for_each_kernel_set(PCA_COMPUTE_F32, check_biased_product);
    for_each_kernel_set(PCA_COMPUTE_F32, check_bias);
}

static void interleaved_product_matches_reference(void **)
{
    for_each_kernel_set(PCA_COMPUTE_F32, check_interleaved_product);
}

static void skinny_product_accepts_both_layouts(void **)
{
    for_each_kernel_set(PCA_COMPUTE_F32, check_skinny_product);
}

static void trsm_inverts_triangular_product(void **)
{
    for_each_kernel_set(PCA_COMPUTE_F64, check_trsm);
}

static void tpqrt_and_syr2_symv_match_reference(void **)
{
    for_each_kernel_set(PCA_COMPUTE_F64, check_tpqrt);
    for_each_kernel_set(PCA_COMPUTE_F64, check_syr2_symv);
}

static void vector_and_spmm_kernels_match_reference(void **)
{
    for_each_kernel_set(PCA_COMPUTE_F64, check_dot_and_axpy);
    for_each_kernel_set(PCA_COMPUTE_F64, check_spmm_direct);
    for_each_kernel_set(PCA_COMPUTE_F64, check_min_max_and_weight_stats);
    for_each_kernel_set(PCA_COMPUTE_F32, check_spmm);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(transposed_product_matches_reference),   cmocka_unit_test(product_applies_bias_and_affine_map),
        cmocka_unit_test(interleaved_product_matches_reference),  cmocka_unit_test(skinny_product_accepts_both_layouts),
        cmocka_unit_test(trsm_inverts_triangular_product),        cmocka_unit_test(tpqrt_and_syr2_symv_match_reference),
        cmocka_unit_test(vector_and_spmm_kernels_match_reference)};
    return RUN_SUITE(tests);
}
