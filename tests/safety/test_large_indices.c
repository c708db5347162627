/* test_large_indices.c: strides and row counts above 2^32, and immediate rejection of shapes that are too large. */
#include "assert_accuracy.h"
#include "child.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static constexpr int64_t GIB = (int64_t)1 << 30;

static void *map_address_space(int64_t size, int protection)
{
    void *memory = mmap(NULL, (size_t)size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_that(memory != MAP_FAILED);
    return memory;
}

/* Only the pages that contain an element are touched. The scores use the same strides in a second mapping. */
static void check_large_strides(int64_t rows, int64_t cols, int64_t row_stride, int64_t col_stride)
{
    test_matrix x = make_gaussian_matrix(rows, cols, 0.9, 1);
    const int64_t span_bytes = ((rows - 1) * row_stride + (cols - 1) * col_stride + 1) * (int64_t)sizeof(double);
    double *elements = map_address_space(span_bytes, PROT_READ | PROT_WRITE);
    double *results = map_address_space(span_bytes, PROT_READ | PROT_WRITE);
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < cols; j++) elements[i * row_stride + j * col_stride] = get_row(&x, i)[j];
    const pca_input view = pca_input_strided(elements, PCA_F64, rows, cols, row_stride, col_stride);
    const pca_output scores = pca_output_strided(results, PCA_F64, rows, min_int(rows, cols), row_stride, col_stride);
    FOR_EACH_BACKEND (backend) {
        pca_model *model = fit_view(OPTIONS(.backend = backend), &view);
        assert_accurate_fit(model, &x, OPTIONS(.backend = backend));
        test_matrix expected = transform_matrix(model, &x);
        assert_ok(pca_transform(model, &view, &scores, &last_error));
        for (int64_t i = 0; i < rows; i++)
            for (int64_t j = 0; j < scores.cols; j++)
                assert_near(results[i * row_stride + j * col_stride], get_row(&expected, i)[j], 1e-12);
        free_matrix(&expected);
        pca_model_free(model);
    }
    assert_that(munmap(elements, (size_t)span_bytes) == 0 && munmap(results, (size_t)span_bytes) == 0);
    free_matrix(&x);
}

static void elements_over_2_pow_32_apart_are_indexed_correctly(void **)
{
    check_large_strides(9, 5, GIB / 2 + 3, 1);
    check_large_strides(5, 9, 1, GIB / 2 + 3);
}

/* Merging a stream with a copy of itself is equivalent to doubling the weight of each row. */
static void stream_merges_until_the_row_count_would_overflow(void **)
{
    for (pca_backend backend = PCA_BACKEND_EIGEN; backend <= PCA_BACKEND_SVD; backend++) {
        const fit_options options = {.backend = backend};
        test_matrix x = make_gaussian_matrix(16, 5, 0.5, 1);
        pca_stream *stream = stream_matrix(&options, &x, x.rows);
        x.weights = allocate(x.rows, sizeof *x.weights);
        for (int64_t copy_count = 2; copy_count <= INT64_MAX / x.rows; copy_count *= 2) {
            pca_stream *copy = reload_stream(&options, stream);
            assert_ok(pca_stream_merge(stream, copy, &last_error));
            for (int64_t i = 0; i < x.rows; i++) x.weights[i] = (double)copy_count;
            reference expected = compute_reference(&x, &options);
            expected.n = copy_count * x.rows;
            pca_model *model = fit_stream(stream, NULL);
            assert_accuracy(model, &expected, &options, get_tolerance(&options, PCA_F64, false));
            pca_model_free(model);
            free_reference(&expected);
            pca_stream_free(copy);
        }
        pca_stream *copy = reload_stream(&options, stream);
        assert_error(pca_stream_merge(stream, copy, &last_error), PCA_ERR_TOO_LARGE, "rows");
        assert_that(pca_stream_n_samples(stream) == (int64_t)1 << 62);
        pca_stream_free(copy);
        pca_stream_free(stream);
        free_matrix(&x);
    }
}

/* Limits the process to 1 GiB of additional address space and 1 s of CPU time. */
static void set_process_limits(void)
{
    char line[100];
    FILE *file = fopen("/proc/self/statm", "r");
    assert_that(file != NULL && fgets(line, sizeof line, file) != NULL && fclose(file) == 0);
    const rlim_t max_bytes = (rlim_t)(strtoll(line, NULL, 10) * sysconf(_SC_PAGESIZE) + GIB);
    assert_equal(setrlimit(RLIMIT_AS, &(struct rlimit){max_bytes, max_bytes}), 0);
    assert_equal(setrlimit(RLIMIT_CPU, &(struct rlimit){1, 1}), 0);
}

typedef struct too_large_case {
    int64_t rows, cols, memory_limit;
    pca_backend backend;
    const char *keyword; /* Expected in the error message. */
} too_large_case;

static const too_large_case TOO_LARGE_CASES[] = {
    {.rows = 100000, .cols = 12000, .memory_limit = GIB, .backend = PCA_BACKEND_AUTO, .keyword = "limit"},
    {.rows = 100000, .cols = 12000, .memory_limit = GIB, .backend = PCA_BACKEND_EIGEN, .keyword = "limit"},
    {.rows = 100000, .cols = 12000, .memory_limit = GIB, .backend = PCA_BACKEND_SVD, .keyword = "limit"},
    {.rows = 100000, .cols = 12000, .memory_limit = GIB, .backend = PCA_BACKEND_KRYLOV, .keyword = "limit"},
    {.rows = 3, .cols = 3000000000, .memory_limit = GIB, .backend = PCA_BACKEND_AUTO, .keyword = "limit"},
    {.rows = 10000000, .cols = 10000000, .backend = PCA_BACKEND_AUTO, .keyword = "limit"},
    {.rows = 100000000, .cols = 100000000, .memory_limit = INT64_MAX, .backend = PCA_BACKEND_AUTO, .keyword = ""},
    {.rows = 100000, .cols = 50000, .memory_limit = INT64_MAX, .backend = PCA_BACKEND_AUTO, .keyword = "LAPACK"},
    {.rows = 100000, .cols = 50000, .memory_limit = INT64_MAX, .backend = PCA_BACKEND_EIGEN, .keyword = "LAPACK"},
    {.rows = 50000, .cols = 100000, .memory_limit = INT64_MAX, .backend = PCA_BACKEND_EIGEN, .keyword = "LAPACK"},
    {.rows = 100000, .cols = 23170, .memory_limit = INT64_MAX, .backend = PCA_BACKEND_SVD, .keyword = "LAPACK"},
    {.rows = 100000, .cols = 50000, .memory_limit = INT64_MAX, .backend = PCA_BACKEND_KRYLOV, .keyword = "LAPACK"},
};

/* The data pointer is PROT_NONE memory, so reading any element crashes. */
static void check_too_large_case(uint64_t index)
{
    const too_large_case *shape = &TOO_LARGE_CASES[index];
    const int64_t rows = shape->rows, cols = shape->cols;
    const fit_options options = {.backend = shape->backend, .memory_limit = shape->memory_limit};
    const void *unreadable = map_address_space(1, PROT_NONE);
    const pca_input x = pca_input_row_major(unreadable, PCA_U8, rows, cols);
    const pca_input square = pca_input_row_major(unreadable, PCA_U8, cols, cols);
    set_context("%lld x %lld, %s", (long long)rows, (long long)cols, pca_backend_name(options.backend));
    set_process_limits();
    assert_error(try_fit(&options, &x), PCA_ERR_TOO_LARGE, shape->keyword);
    if (rows < cols || options.backend == PCA_BACKEND_SVD) return;
    assert_error(try_covariance_fit(&options, &square, NULL, rows), PCA_ERR_TOO_LARGE, "");
    if (options.memory_limit == INT64_MAX) return;
    pca_options *stream_options = make_options(&options);
    pca_stream *stream = NULL;
    assert_ok(pca_stream_new(stream_options, cols, &stream, &last_error));
    assert_error(pca_stream_add(stream, &x, &last_error), PCA_ERR_TOO_LARGE, "limit");
    pca_stream_free(stream);
    pca_options_free(stream_options);
}

static void too_large_shapes_are_rejected_before_reading_data(void **)
{
    int failure_count = 0;
    for (uint64_t index = 0; index < (uint64_t)COUNT(TOO_LARGE_CASES); index++) {
        const int child_status = run_in_child(check_too_large_case, index);
        if (child_status != 0) print_error("TOO_LARGE_CASES[%d]: the child returned %d\n", (int)index, child_status);
        failure_count += child_status != 0;
    }
    assert_equal(failure_count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        /* This runs first, while the process is small: under an emulator, forking a large one can exceed RLIMIT_CPU. */
        cmocka_unit_test(too_large_shapes_are_rejected_before_reading_data),
        cmocka_unit_test(elements_over_2_pow_32_apart_are_indexed_correctly),
        cmocka_unit_test(stream_merges_until_the_row_count_would_overflow),
    };
    return RUN_SUITE(tests);
}
