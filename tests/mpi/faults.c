/* faults.c: if any rank fails at any step, all ranks return its error and none deadlocks. */
#include "fixture.h"

#include <stdio.h>

/* Each wrapped call on this rank decrements this, and the call that reaches 0 fails. */
static int calls_until_failure;

static bool should_fail(void)
{
    if (calls_until_failure == 0) return false;
    return --calls_until_failure == 0;
}

void *real_malloc(size_t size) __asm__("__real_malloc");
void *wrap_malloc(size_t size) __asm__("__wrap_malloc");
pca_status real_stream_merge(pca_stream *destination, const pca_stream *source,
                             pca_error *error) __asm__("__real_pca_stream_merge");
pca_status wrap_stream_merge(pca_stream *destination, const pca_stream *source,
                             pca_error *error) __asm__("__wrap_pca_stream_merge");

void *wrap_malloc(size_t size)
{
    return should_fail() ? NULL : real_malloc(size);
}

pca_status wrap_stream_merge(pca_stream *destination, const pca_stream *source, pca_error *error)
{
    if (!should_fail()) return real_stream_merge(destination, source, error);
    *error = (pca_error){.row = -1, .col = -1, .message = "cannot allocate the merge's workspace"};
    return PCA_ERR_MEMORY;
}

static const char *format_keywords(int failed_rank, const char *keyword)
{
    static char keywords[64];
    snprintf(keywords, sizeof keywords, "rank %d: |%s", failed_rank, keyword);
    return keywords;
}

static int count_children(int parent_rank)
{
    int child_count = 0;
    for (int distance = 1; parent_rank % (2 * distance) == 0 && parent_rank + distance < rank_count; distance *= 2)
        child_count++;
    return child_count;
}

/* A rank allocates a buffer for its stream, allocates and merges for each child, allocates for the merged stream
 * if it must send one, and allocates a buffer for the model. */
static void each_allocation_and_merge_fails_in_turn(void **)
{
    pca_stream *local = create_uneven_stream(NULL);
    for (int failed_rank = 0; failed_rank < rank_count; failed_rank++) {
        const int child_count = count_children(failed_rank),
                  call_count = 2 + 2 * child_count + (failed_rank > 0 && child_count > 0);
        for (int call_number = 1; call_number <= call_count; call_number++) {
            set_context("call %d on rank %d", call_number, failed_rank);
            calls_until_failure = rank == failed_rank ? call_number : 0;
            assert_error_on_all_ranks(local, NULL, PCA_ERR_MEMORY, format_keywords(failed_rank, "allocate"));
        }
    }
    /* The failed calls leave no pending messages, and transfers that are split into several messages are complete. */
    assert_matches_serial_fit(MPI_COMM_WORLD, local, NULL);
    pca_stream_free(local);
}

static void one_rank_has_an_invalid_argument(void **)
{
    pca_stream *local = create_uneven_stream(NULL);
    pca_options *invalid_options = create_options(PCA_BACKEND_AUTO);
    pca_options_set_ddof(invalid_options, -1);
    for (int failed_rank = 0; failed_rank < rank_count; failed_rank++) {
        const bool is_failed_rank = rank == failed_rank;
        assert_error_on_all_ranks(is_failed_rank ? NULL : local, NULL, PCA_ERR_ARGUMENT,
                                  format_keywords(failed_rank, "NULL"));
        assert_error_on_all_ranks(local, is_failed_rank ? invalid_options : NULL, PCA_ERR_ARGUMENT,
                                  format_keywords(failed_rank, "ddof"));

        pca_model *model = NULL;
        assert_int_equal(pca_mpi_fit_stream(MPI_COMM_WORLD, local, NULL, is_failed_rank ? NULL : &model, NULL),
                         PCA_ERR_ARGUMENT);
        assert_null(model);
    }
    pca_options_free(invalid_options);
    pca_stream_free(local);
}

static void the_lowest_failed_rank_is_reported(void **)
{
    pca_stream *local = create_uneven_stream(NULL);
    calls_until_failure = rank == rank_count / 2 ? 1 : 0;
    assert_error_on_all_ranks(rank > rank_count / 2 ? NULL : local, NULL, PCA_ERR_MEMORY,
                              format_keywords(rank_count / 2, "allocate"));
    pca_stream_free(local);
}

static void one_rank_has_a_different_column_count_or_kind(void **)
{
    if (rank_count == 1) skip();
    pca_options *eigen_options = create_options(PCA_BACKEND_EIGEN);
    for (int failed_rank = 0; failed_rank < rank_count; failed_rank++) {
        for (int64_t row_count = 0; row_count <= 20; row_count += 20) {
            set_context("rank %d differs, with %d rows", failed_rank, (int)row_count);
            const int64_t local_row_count = rank == failed_rank ? row_count : 20;
            pca_stream *narrow_stream =
                create_stream(NULL, 0, local_row_count, rank == failed_rank ? COL_COUNT - 1 : COL_COUNT);
            assert_error_on_all_ranks(narrow_stream, NULL, PCA_ERR_SHAPE, "6|7|columns");
            pca_stream *scatter_stream =
                create_stream(rank == failed_rank ? eigen_options : NULL, 0, local_row_count, COL_COUNT);
            assert_error_on_all_ranks(scatter_stream, NULL, PCA_ERR_ARGUMENT, "rank");
            pca_stream_free(scatter_stream);
            pca_stream_free(narrow_stream);
        }
    }
    pca_options_free(eigen_options);
}

static void the_fit_on_the_root_fails(void **)
{
    pca_stream *empty_stream = create_stream(NULL, 0, 0, COL_COUNT), *local = create_uneven_stream(NULL);
    assert_error_on_all_ranks(empty_stream, NULL, PCA_ERR_SHAPE, format_keywords(0, "row"));

    pca_options *oversized_options = create_options(PCA_BACKEND_AUTO);
    pca_options_set_components(oversized_options, COL_COUNT + 1);
    assert_error_on_all_ranks(local, oversized_options, PCA_ERR_SHAPE, format_keywords(0, "components"));
    pca_options_free(oversized_options);
    pca_stream_free(local);
    pca_stream_free(empty_stream);
}

static void invalid_communicators_are_rejected(void **)
{
    pca_stream *local = create_uneven_stream(NULL);
    pca_model *model = NULL;
    assert_error(pca_mpi_fit_stream(MPI_COMM_NULL, local, NULL, &model, &last_error), PCA_ERR_ARGUMENT, "COMM_NULL");
    if (rank_count > 1) {
        MPI_Comm group_comm = MPI_COMM_NULL, intercommunicator = MPI_COMM_NULL;
        MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &group_comm);
        MPI_Intercomm_create(group_comm, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &intercommunicator);
        assert_error(pca_mpi_fit_stream(intercommunicator, local, NULL, &model, &last_error), PCA_ERR_ARGUMENT,
                     "intercomm");
        MPI_Comm_free(&intercommunicator);
        MPI_Comm_free(&group_comm);
    }
    pca_stream_free(local);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_allocation_and_merge_fails_in_turn),
        cmocka_unit_test(one_rank_has_an_invalid_argument),
        cmocka_unit_test(the_lowest_failed_rank_is_reported),
        cmocka_unit_test(one_rank_has_a_different_column_count_or_kind),
        cmocka_unit_test(the_fit_on_the_root_fails),
        cmocka_unit_test(invalid_communicators_are_rejected),
    };
    init_mpi_fixture();
    const int status = RUN_SUITE(tests);
    MPI_Finalize();
    return status;
}
