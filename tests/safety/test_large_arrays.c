/* test_large_arrays.c: inputs with more than 2^31 elements, rows or sparse entries, and known results.
 *
 * Each array maps one block of memory repeatedly, followed by a different block. The data is thus equivalent to a small
 * matrix with two row weights, and an index that overflows misses the last block. */
#include "assert_accuracy.h"
#include "assert_transform.h"
#include "random.h"

#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static constexpr int64_t BLOCK_ELEMENTS = 1 << 21;
static constexpr int64_t BLOCKS_IN_2_POW_31 = 1 << 10;
static constexpr int64_t PERIOD = 64; /* A block repeats this many distinct rows. */

/* The first half of `pattern` fills every block but the last, and the second half fills that. */
static void *map_repeated_blocks(const void *pattern, int64_t half_bytes, int64_t block_bytes, int64_t block_count)
{
    const int descriptor = memfd_create("blocks", 0);
    for (int64_t offset = 0; offset < 2 * block_bytes; offset += half_bytes)
        assert_equal(write(descriptor, (const char *)pattern + offset / block_bytes * half_bytes, (size_t)half_bytes),
                     half_bytes);
    char *start = mmap(NULL, (size_t)(block_count * block_bytes), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_that(start != MAP_FAILED);
    for (int64_t block = 0; block < block_count; block++)
        assert_that(mmap(start + block * block_bytes, (size_t)block_bytes, PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_FIXED | MAP_POPULATE, descriptor,
                         block + 1 < block_count ? 0 : block_bytes) != MAP_FAILED);
    assert_equal(close(descriptor), 0);
    return start;
}

typedef struct large_input {
    test_matrix x; /* The 2 * PERIOD distinct rows, each weighted by its number of occurrences. */
    pca_input view;
} large_input;

/* Each row has `row_entries` nonzeros, as CSR if that is less than `cols`. The last block has much larger variance. */
static large_input create_large_input(int64_t row_entries, int64_t cols, int64_t block_count)
{
    rng generator = {1};
    large_input input = {.x = make_zero_matrix(2 * PERIOD, cols)};
    const int64_t block_rows = BLOCK_ELEMENTS / row_entries, period_entries = PERIOD * row_entries;
    uint8_t *values = allocate(2 * period_entries, sizeof *values);
    int32_t *indices = allocate(2 * period_entries, sizeof *indices);
    input.x.weights = allocate(input.x.rows, sizeof *input.x.weights);
    for (int64_t i = 0; i < input.x.rows; i++) {
        input.x.weights[i] = (double)(i < PERIOD ? block_count - 1 : 1) * (double)block_rows / PERIOD;
        int64_t *permutation = random_permutation(&generator, cols);
        for (int64_t e = 0, entry = i * row_entries; e < row_entries; e++, entry++) {
            indices[entry] = (int32_t)(row_entries < cols ? permutation[e] : e);
            values[entry] = (uint8_t)random_between(&generator, 1, i < PERIOD ? 40 / (1 + indices[entry] % 8) : 255);
            get_row(&input.x, i)[indices[entry]] = values[entry];
        }
        free(permutation);
    }
    input.view = pca_input_row_major(map_repeated_blocks(values, period_entries, BLOCK_ELEMENTS, block_count), PCA_U8,
                                     block_count * block_rows, cols);
    if (row_entries < cols) {
        int64_t *offsets = allocate(input.view.rows + 1, sizeof *offsets);
        for (int64_t i = 0; i <= input.view.rows; i++) offsets[i] = i * row_entries;
        input.view = pca_input_csr(input.view.values, PCA_U8, input.view.rows, cols, offsets,
                                   map_repeated_blocks(indices, 4 * period_entries, 4 * BLOCK_ELEMENTS, block_count),
                                   PCA_I32, block_count * BLOCK_ELEMENTS);
        input.view.offset_type = PCA_I64;
    }
    free(values);
    free(indices);
    return input;
}

static void free_large_input(large_input *input)
{
    const size_t element_count =
        (size_t)(input->view.format == PCA_DENSE ? input->view.rows * input->view.cols : input->view.stored);
    assert_equal(munmap((void *)input->view.values, element_count), 0);
    if (input->view.indices != NULL) assert_equal(munmap((void *)input->view.indices, 4 * element_count), 0);
    free((void *)input->view.offsets);
    free_matrix(&input->x);
}

/* Frees `model`. */
static void assert_accurate_model(const large_input *input, pca_model *model, const fit_options *options)
{
    reference expected = compute_reference(&input->x, options);
    expected.n = input->view.rows;
    assert_accuracy(model, &expected, options, get_tolerance(options, PCA_U8, false));
    free_reference(&expected);
    pca_model_free(model);
}

/* The output is mapped like the input, so it retains the scores of one repeated block and of the last block. */
static void assert_accurate_scores(const large_input *input, const pca_model *model)
{
    const int64_t k = pca_model_n_components(model), rows = input->view.rows;
    const int64_t block_rows = (int64_t)input->x.weights[PERIOD] * PERIOD;
    test_matrix scores = make_zero_matrix(2 * PERIOD, k);
    const int64_t row_bytes = k * (int64_t)sizeof(double);
    char *mapping = map_repeated_blocks(scores.data, PERIOD * row_bytes, block_rows * row_bytes, rows / block_rows);
    const pca_output output = pca_output_row_major(mapping, PCA_F64, rows, k);
    assert_ok(pca_transform(model, &input->view, &output, &last_error));
    memcpy(scores.data, mapping + (rows - block_rows - PERIOD) * row_bytes, (size_t)(PERIOD * row_bytes));
    memcpy(get_row(&scores, PERIOD), mapping + (rows - PERIOD) * row_bytes, (size_t)(PERIOD * row_bytes));
    assert_scores(&(row_check){model, NULL, 1e-8}, &input->x, &scores);
    assert_equal(munmap(mapping, (size_t)(rows * row_bytes)), 0);
    free_matrix(&scores);
}

static void fit_handles_over_2_pow_32_elements(void **)
{
    large_input input = create_large_input(32, 32, 2 * BLOCKS_IN_2_POW_31 + 1);
    for (pca_backend backend = PCA_BACKEND_EIGEN; backend <= PCA_BACKEND_KRYLOV; backend++) {
        const fit_options options = {.backend = backend, .count = backend == PCA_BACKEND_KRYLOV ? 2 : 16};
        set_context("%s", pca_backend_name(backend));
        pca_model *model = fit_view(&options, &input.view);
        if (backend == PCA_BACKEND_EIGEN) assert_accurate_scores(&input, model);
        assert_accurate_model(&input, model, &options);
    }
    free_large_input(&input);
}

/* In the transpose, a column that occurs w times is equivalent to one column scaled by sqrt(w). */
static void wide_fit_handles_over_2_pow_31_elements(void **)
{
    large_input input = create_large_input(128, 128, BLOCKS_IN_2_POW_31 + 1);
    test_matrix x = make_zero_matrix(input.x.cols, input.x.rows);
    for (int64_t i = 0; i < x.rows; i++)
        for (int64_t j = 0; j < x.cols; j++) get_row(&x, i)[j] = get_row(&input.x, j)[i] * sqrt(input.x.weights[j]);
    reference expected = compute_reference(&x, DEFAULT_OPTIONS);
    const pca_input wide = pca_input_col_major(input.view.values, PCA_U8, input.view.cols, input.view.rows);
    pca_model *model = fit_view(OPTIONS(.count = 1), &wide);
    const double std_dev = sqrt(pca_model_explained_variance(model)[0]);
    assert_near(std_dev, expected.std_devs[0], 1e-8 * std_dev);

    double *component = allocate(x.cols, sizeof *component);
    for (int64_t j = 0; j < x.cols; j++)
        component[j] = pca_model_components(model)[j < PERIOD ? j : wide.cols - x.cols + j] * sqrt(input.x.weights[j]);
    assert_near(compute_reference_residual(&expected, component, std_dev * std_dev), 0, 2e-8 * std_dev * std_dev);
    long double squared_norm = 0;
    for (int64_t j = 0; j < x.cols; j++) squared_norm += component[j] * component[j];
    assert_near(squared_norm, 1, 1e-8);
    free(component);
    pca_model_free(model);
    free_reference(&expected);
    free_matrix(&x);
    free_large_input(&input);
}

/* The scatter stream gets all rows in one batch, and the R-factor stream one block per batch. */
static void stream_handles_over_2_pow_31_rows(void **)
{
    large_input input = create_large_input(2, 2, 2 * BLOCKS_IN_2_POW_31 + 1);
    for (pca_backend backend = PCA_BACKEND_EIGEN; backend <= PCA_BACKEND_SVD; backend++) {
        const fit_options options = {.backend = backend};
        set_context("%s", pca_backend_name(backend));
        pca_stream *stream = create_stream(&options, input.view.cols);
        pca_input batch = input.view;
        if (backend == PCA_BACKEND_SVD) batch.rows = BLOCK_ELEMENTS / input.view.cols;
        for (int64_t row = 0; row < input.view.rows; row += batch.rows) {
            batch.values = (const uint8_t *)input.view.values + row * input.view.cols;
            assert_ok(pca_stream_add(stream, &batch, &last_error));
        }
        assert_accurate_model(&input, fit_stream(stream, NULL), &options);
        pca_stream_free(stream);
    }
    free_large_input(&input);
}

static void csr_fit_handles_offsets_over_2_pow_31(void **)
{
    large_input input = create_large_input(64, 96, BLOCKS_IN_2_POW_31 + 1);
    pca_model *model = fit_view(OPTIONS(.count = 4), &input.view);
    assert_accurate_scores(&input, model);
    assert_accurate_model(&input, model, OPTIONS(.count = 4));
    free_large_input(&input);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fit_handles_over_2_pow_32_elements),
        cmocka_unit_test(wide_fit_handles_over_2_pow_31_elements),
        cmocka_unit_test(stream_handles_over_2_pow_31_rows),
        cmocka_unit_test(csr_fit_handles_offsets_over_2_pow_31),
    };
    return RUN_SUITE(tests);
}
