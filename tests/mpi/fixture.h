/* fixture.h: a test matrix that is identical on every rank, streams of its rows, and collective assertions. */
#pragma once

#include "harness.h"

#include <pca/mpi.h>

constexpr int ROW_COUNT = 600;
constexpr int COL_COUNT = 7;

extern int rank, rank_count;

/* Initializes MPI, `rank`, `rank_count` and the matrix, whose columns have an offset of 1e9 and a linear trend. */
void init_mpi_fixture(void);

pca_options *create_options(pca_backend backend);

/* Returns a stream of rows [first_row, end_row) and columns [0, col_count) of the matrix. */
pca_stream *create_stream(const pca_options *options, int64_t first_row, int64_t end_row, int64_t col_count);

/* Returns a stream of this rank's partition of the rows, whose size is proportional to 2 * rank + 1. */
pca_stream *create_uneven_stream(const pca_options *options);

/* Collective: every rank gets a bitwise identical model, which agrees with pca_fit() of the whole matrix. */
void assert_matches_serial_fit(MPI_Comm comm, const pca_stream *local, const pca_options *options);

/* Collective: every rank gets the status `expected`, no model, and the same message, which contains `keywords`. */
void assert_error_on_all_ranks(const pca_stream *local, const pca_options *options, pca_status expected,
                               const char *keywords);
