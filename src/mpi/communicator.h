/* communicator.h: an MPI communicator with an error state: it transfers bytes and reduces the status of the ranks. */
#pragma once

#include <pca/mpi.h>

/* A rank that fails stores the error in `status`, and continues to send and receive until the next
 * pca_reduce_status(), so that no other rank deadlocks. */
typedef struct pca_communicator {
    MPI_Comm comm;
    int rank, size;
    bool has_mpi_error; /* an MPI call failed, so nothing more is sent or received */
    pca_status status;
    pca_error error;
} pca_communicator;

/* Collective: duplicates `comm`. Call pca_close_communicator() even if this fails. */
[[nodiscard]] bool pca_open_communicator(pca_communicator *communicator, MPI_Comm comm);
pca_status pca_close_communicator(pca_communicator *communicator, pca_error *error);

/* Records an error, unless this rank already has one. */
[[gnu::format(printf, 3, 4)]] void pca_set_rank_error(pca_communicator *communicator, pca_status status,
                                                      const char *format, ...);

/* Collective: returns true if no rank has failed, and otherwise gives every rank the error of the lowest that has. */
[[nodiscard]] bool pca_reduce_status(pca_communicator *communicator);

/* Both ranks must pass the same `size`, which may exceed the range of MPI's int counts. */
void pca_send_bytes(pca_communicator *communicator, int destination_rank, void *bytes, size_t size);
void pca_receive_bytes(pca_communicator *communicator, int source_rank, void *bytes, size_t size);

/* Collective: copies rank 0's `bytes` to the other ranks. */
void pca_broadcast_bytes(pca_communicator *communicator, void *bytes, size_t size);

/* Collective: returns rank 0's `value`. */
int64_t pca_broadcast_integer(pca_communicator *communicator, int64_t value);
