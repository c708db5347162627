/* merge_times.c: times one level of the merge tree, and the whole collective fit, for docs/large-data.md. */
#include "harness.h"
#include "random.h"

#include <math.h>
#include <pca/mpi.h>
#include <stdio.h>
#include <stdlib.h>

constexpr int COMPONENT_COUNT = 10;
constexpr int REPEAT_COUNT = 3;

/* Returns a stream of 2 * `d` Gaussian rows, in which column j has the standard deviation 1 / sqrt(j + 1). */
static pca_stream *generate_stream(const pca_options *options, int64_t d, int rank)
{
    rng generator = {(uint64_t)rank};
    double *values = allocate(2 * d * d, sizeof *values);
    for (int64_t i = 0; i < 2 * d * d; i++) values[i] = random_normal(&generator) / sqrt((double)(1 + i % d));
    const pca_input rows = pca_input_row_major(values, PCA_F64, 2 * d, d);
    pca_stream *stream = NULL;
    assert_ok(pca_stream_new(options, d, &stream, &last_error));
    assert_ok(pca_stream_add(stream, &rows, &last_error));
    free(values);
    return stream;
}

/* Times one level of the critical path: rank 1 serializes and sends `stream`; rank 0 deserializes and merges it. */
static double time_merge_level(pca_stream *stream, const pca_options *options, size_t size, int rank)
{
    void *bytes = memset(allocate((int64_t)size, 1), 1, size);
    pca_stream *received = NULL;
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    if (rank == 1) {
        assert_ok(pca_stream_to_bytes(stream, bytes, size, &size, &last_error));
        MPI_Send(bytes, (int)size, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    } else if (rank == 0) {
        MPI_Recv(bytes, (int)size, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        assert_ok(pca_stream_from_bytes(options, bytes, size, &received, &last_error));
        assert_ok(pca_stream_merge(stream, received, &last_error));
    }
    pca_stream_free(received);
    free(bytes);
    return MPI_Wtime() - start;
}

static double time_collective_fit(const pca_stream *stream, const pca_options *options)
{
    pca_model *model = NULL;
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    assert_ok(pca_mpi_fit_stream(MPI_COMM_WORLD, stream, options, &model, &last_error));
    pca_model_free(model);
    return MPI_Wtime() - start;
}

static void print_timings(pca_backend backend, int64_t d, int rank)
{
    pca_options *options = NULL;
    assert_ok(pca_options_new(&options, &last_error));
    pca_options_set_backend(options, backend);
    pca_options_set_components(options, COMPONENT_COUNT);
    pca_stream *stream = generate_stream(options, d, rank);
    size_t size = 0;
    assert_ok(pca_stream_to_bytes(stream, NULL, 0, &size, &last_error));

    double level_seconds = INFINITY, fit_seconds = INFINITY;
    for (int repeat = 0; repeat < REPEAT_COUNT; repeat++) {
        level_seconds = fmin(level_seconds, time_merge_level(stream, options, size, rank));
        fit_seconds = fmin(fit_seconds, time_collective_fit(stream, options));
    }
    if (rank == 0)
        printf("%-7s %6d %10zu %12.3f %12.3f\n", pca_backend_name(backend), (int)d, size, 1e3 * level_seconds,
               1e3 * fit_seconds);
    pca_stream_free(stream);
    pca_options_free(options);
}

int main(void)
{
    int rank = 0, rank_count = 0;
    int thread_level = MPI_THREAD_SINGLE;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &thread_level);
    if (thread_level < MPI_THREAD_FUNNELED) FAIL("MPI does not provide MPI_THREAD_FUNNELED");
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    if (rank_count < 2) FAIL("the rank count is %d, but must be at least 2", rank_count);

    const int64_t feature_counts[] = {32, 128, 512, 2048};
    if (rank == 0) printf("%-7s %6s %10s %12s %12s\n", "backend", "d", "bytes", "level, ms", "call, ms");
    for (int64_t i = 0; i < COUNT(feature_counts); i++) print_timings(PCA_BACKEND_AUTO, feature_counts[i], rank);
    for (int64_t i = 0; i < COUNT(feature_counts); i++) print_timings(PCA_BACKEND_EIGEN, feature_counts[i], rank);
    MPI_Finalize();
    return 0;
}
