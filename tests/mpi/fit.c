/* fit.c: for any partition of the rows over the ranks, libpca-mpi gives the same model as pca_fit(). */
#include "fixture.h"

#include <stdlib.h>

static void uneven_partitions_match_under_each_backend(void **)
{
    const pca_backend backends[] = {PCA_BACKEND_AUTO, PCA_BACKEND_EIGEN, PCA_BACKEND_SVD};
    for (int64_t i = 0; i < COUNT(backends); i++) {
        set_context("backend %s", pca_backend_name(backends[i]));
        pca_options *options = create_options(backends[i]);
        pca_stream *local = create_uneven_stream(options);
        assert_matches_serial_fit(MPI_COMM_WORLD, local, options);

        /* The second fit would count rows twice if the first had merged into `local`. */
        pca_options_set_components(options, 3);
        pca_options_set_scale(options, 1);
        pca_options_set_whiten(options, 1);
        assert_matches_serial_fit(MPI_COMM_WORLD, local, options);
        pca_stream_free(local);
        pca_options_free(options);
    }
}

static void given_centers_and_scales_match(void **)
{
    pca_options *options = create_options(PCA_BACKEND_AUTO);
    assert_ok(pca_options_set_column_centers(options, VALUES(1e9, 1e9 + 1, 1e9, 1e9 - 2, 1e9, 1e9, 1e9), COL_COUNT,
                                             &last_error));
    assert_ok(pca_options_set_column_scales(options, VALUES(3, 1, 4, 1, 5, 9, 2), COL_COUNT, &last_error));
    pca_stream *local = create_uneven_stream(NULL);
    assert_matches_serial_fit(MPI_COMM_WORLD, local, options);
    pca_stream_free(local);
    pca_options_free(options);
}

/* Row i of 12 is constant at i, so the variance of each column is 13. Ranks hold different numbers of rows. */
static void wide_and_truncated_streams_match_closed_form(void **)
{
    constexpr int WIDE_ROW_COUNT = 12;
    constexpr int WIDE_COL_COUNT = 20000;
    double *values = allocate(WIDE_COL_COUNT, sizeof *values);
    const pca_input row = pca_input_row_major(values, PCA_F64, 1, WIDE_COL_COUNT);
    pca_options *options = create_options(PCA_BACKEND_AUTO);
    pca_options_set_components(options, 2);
    pca_options_set_memory_limit(options, 32 << 20);
    for (int64_t stream_rank = 0; stream_rank <= 2; stream_rank += 2) {
        pca_options_set_stream_rank(options, stream_rank);
        pca_stream *local = NULL;
        assert_ok(pca_stream_new(options, WIDE_COL_COUNT, &local, &last_error));
        for (int i = 0; i < WIDE_ROW_COUNT; i++) {
            for (int j = 0; j < WIDE_COL_COUNT; j++) values[j] = i;
            if (i * i % rank_count == rank) assert_ok(pca_stream_add(local, &row, &last_error));
        }
        pca_model *model = NULL;
        assert_ok(pca_mpi_fit_stream(MPI_COMM_WORLD, local, options, &model, &last_error));
        assert_int_equal(pca_model_n_samples(model), WIDE_ROW_COUNT);
        assert_values(pca_model_explained_variance(model), 1e-7, 13.0 * WIDE_COL_COUNT, 0);
        assert_values(pca_model_mean(model), 1e-14, 5.5);
        pca_model_free(model);
        pca_stream_free(local);
    }
    pca_options_free(options);
    free(values);
}

static void one_rank_holds_every_row(void **)
{
    for (int owner_rank = 0; owner_rank < rank_count; owner_rank++) {
        set_context("rank %d holds the rows", owner_rank);
        pca_stream *local = create_stream(NULL, 0, rank == owner_rank ? ROW_COUNT : 0, COL_COUNT);
        assert_matches_serial_fit(MPI_COMM_WORLD, local, NULL);
        pca_stream_free(local);
    }
}

static void all_ranks_but_the_last_hold_one_row(void **)
{
    pca_stream *local = create_stream(NULL, rank, rank == rank_count - 1 ? ROW_COUNT : rank + 1, COL_COUNT);
    assert_matches_serial_fit(MPI_COMM_WORLD, local, NULL);
    pca_stream_free(local);
}

static void two_communicators_fit_concurrently(void **)
{
    MPI_Comm group_comm = MPI_COMM_NULL;
    int group_rank = 0, group_size = 0;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &group_comm);
    MPI_Comm_rank(group_comm, &group_rank);
    MPI_Comm_size(group_comm, &group_size);
    pca_stream *local =
        create_stream(NULL, ROW_COUNT * group_rank / group_size, ROW_COUNT * (group_rank + 1) / group_size, COL_COUNT);
    assert_matches_serial_fit(group_comm, local, NULL);
    pca_stream_free(local);
    MPI_Comm_free(&group_comm);
}

/* A wildcard receive is pending during the first fit, and a send with tag 0 during the second. */
static void caller_messages_are_not_intercepted(void **)
{
    pca_stream *local = create_uneven_stream(NULL);
    const int previous_rank = (rank + rank_count - 1) % rank_count, next_rank = (rank + 1) % rank_count;
    MPI_Request request = MPI_REQUEST_NULL;
    int received = -1;

    MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    assert_matches_serial_fit(MPI_COMM_WORLD, local, NULL);
    MPI_Send(&rank, 1, MPI_INT, previous_rank, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    assert_int_equal(received, next_rank);

    received = -1;
    MPI_Isend(&rank, 1, MPI_INT, previous_rank, 0, MPI_COMM_WORLD, &request);
    assert_matches_serial_fit(MPI_COMM_WORLD, local, NULL);
    MPI_Recv(&received, 1, MPI_INT, next_rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    assert_int_equal(received, next_rank);
    pca_stream_free(local);
}

static void mpi_is_initialized_for_threads(void **)
{
    int thread_level = MPI_THREAD_SINGLE;
    MPI_Query_thread(&thread_level);
    assert_true(thread_level >= MPI_THREAD_FUNNELED);
}

static void assert_error_outside_mpi(void)
{
    pca_model *model = NULL;
    pca_stream *local = create_stream(NULL, 0, ROW_COUNT, COL_COUNT);
    assert_error(pca_mpi_fit_stream(MPI_COMM_WORLD, local, NULL, &model, &last_error), PCA_ERR_ARGUMENT, "MPI_Init");
    pca_stream_free(local);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(uneven_partitions_match_under_each_backend),
        cmocka_unit_test(given_centers_and_scales_match),
        cmocka_unit_test(wide_and_truncated_streams_match_closed_form),
        cmocka_unit_test(one_rank_holds_every_row),
        cmocka_unit_test(all_ranks_but_the_last_hold_one_row),
        cmocka_unit_test(two_communicators_fit_concurrently),
        cmocka_unit_test(caller_messages_are_not_intercepted),
        cmocka_unit_test(mpi_is_initialized_for_threads),
    };
    assert_error_outside_mpi();
    init_mpi_fixture();
    const int status = RUN_SUITE(tests);
    MPI_Finalize();
    assert_error_outside_mpi();
    return status;
}
