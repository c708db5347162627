/* fixture.c: the test matrix, streams and collective assertions of the MPI suites. */
#include "fixture.h"

#include "random.h"

#include <stdlib.h>

int rank, rank_count;
static double matrix[ROW_COUNT][COL_COUNT];

void init_mpi_fixture(void)
{
    int thread_level = MPI_THREAD_SINGLE;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &thread_level);
    if (thread_level < MPI_THREAD_FUNNELED) FAIL("MPI does not provide MPI_THREAD_FUNNELED");
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    rng generator = {4};
    for (int row = 0; row < ROW_COUNT; row++)
        for (int col = 0; col < COL_COUNT; col++)
            matrix[row][col] = 1e9 + 0.01 * row * (col - 2) + (col + 1) * random_normal(&generator);
}

pca_options *create_options(pca_backend backend)
{
    pca_options *options = NULL;
    assert_ok(pca_options_new(&options, &last_error));
    pca_options_set_backend(options, backend);
    return options;
}

pca_stream *create_stream(const pca_options *options, int64_t first_row, int64_t end_row, int64_t col_count)
{
    pca_stream *stream = NULL;
    assert_ok(pca_stream_new(options, col_count, &stream, &last_error));
    const pca_input rows = pca_input_strided(matrix + first_row, PCA_F64, end_row - first_row, col_count, COL_COUNT, 1);
    assert_ok(pca_stream_add(stream, &rows, &last_error));
    return stream;
}

pca_stream *create_uneven_stream(const pca_options *options)
{
    const int denominator = rank_count * rank_count;
    return create_stream(options, ROW_COUNT * rank * rank / denominator,
                         ROW_COUNT * (rank + 1) * (rank + 1) / denominator, COL_COUNT);
}

static void assert_equal_on_all_ranks(MPI_Comm comm, const void *bytes, size_t size)
{
    void *root_bytes = memcpy(allocate((int64_t)size, 1), bytes, size);
    MPI_Bcast(root_bytes, (int)size, MPI_BYTE, 0, comm);
    assert_memory_equal(bytes, root_bytes, size);
    free(root_bytes);
}

void assert_matches_serial_fit(MPI_Comm comm, const pca_stream *local, const pca_options *options)
{
    pca_model *model = NULL, *serial_model = NULL;
    const pca_input input = pca_input_row_major(matrix, PCA_F64, ROW_COUNT, COL_COUNT);
    assert_ok(pca_fit(options, &input, &serial_model, &last_error));
    assert_ok(pca_mpi_fit_stream(comm, local, options, &model, &last_error));

    const int64_t k = pca_model_n_components(serial_model);
    assert_int_equal(pca_model_n_samples(model), ROW_COUNT);
    assert_int_equal(pca_model_n_components(model), k);
    assert_int_equal(pca_model_whitens(model), pca_model_whitens(serial_model));
    for (int64_t i = 0; i < k; i++)
        assert_near(pca_model_explained_variance(model)[i] / pca_model_explained_variance(serial_model)[i], 1, 1e-10);
    assert_all_near(pca_model_components(model), pca_model_components(serial_model), k * COL_COUNT, 1e-9);
    assert_all_near(pca_model_mean(model), pca_model_mean(serial_model), COL_COUNT, 2.4e-7); /* 2 ulps at 1e9 */

    char bytes[4096];
    size_t size = 0;
    assert_ok(pca_model_to_bytes(model, bytes, sizeof bytes, &size, &last_error));
    assert_equal_on_all_ranks(comm, bytes, size);
    pca_model_free(serial_model);
    pca_model_free(model);
}

void assert_error_on_all_ranks(const pca_stream *local, const pca_options *options, pca_status expected,
                               const char *keywords)
{
    pca_model *model = (pca_model *)&last_error;
    assert_error(pca_mpi_fit_stream(MPI_COMM_WORLD, local, options, &model, &last_error), expected, keywords);
    assert_null(model);
    assert_equal_on_all_ranks(MPI_COMM_WORLD, &last_error, sizeof last_error);
}
