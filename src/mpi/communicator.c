/* communicator.c: wraps every MPI call of libpca-mpi, and converts MPI errors to a pca_status. */
#include "mpi/communicator.h"

#include <stdarg.h>
#include <stdio.h>

/* Longer transfers are split into several messages. Tests lower this, so that small summaries are split too. */
#ifndef PCA_MPI_MAX_MESSAGE_BYTES
#define PCA_MPI_MAX_MESSAGE_BYTES (1 << 30)
#endif

constexpr int TAG = 0;
typedef enum : uint8_t { SEND, RECEIVE, BROADCAST } transfer_kind;

void pca_set_rank_error(pca_communicator *communicator, pca_status status, const char *format, ...)
{
    if (communicator->status != PCA_OK) return;
    communicator->status = status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(communicator->error.message, sizeof communicator->error.message, format, arguments);
    va_end(arguments);
}

static bool check_mpi_code(pca_communicator *communicator, int mpi_code)
{
    if (mpi_code == MPI_SUCCESS) return true;
    char reason[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(mpi_code, reason, &length);
    pca_set_rank_error(communicator, PCA_ERR_IO, "MPI failed: %s", reason);
    communicator->has_mpi_error = true;
    return false;
}

bool pca_open_communicator(pca_communicator *communicator, MPI_Comm comm)
{
    *communicator = (pca_communicator){.comm = MPI_COMM_NULL, .error = {.row = -1, .col = -1}};
    int is_initialized = 0, is_finalized = 0, is_intercommunicator = 0;
    MPI_Initialized(&is_initialized);
    MPI_Finalized(&is_finalized);

    if (!is_initialized || is_finalized)
        pca_set_rank_error(communicator, PCA_ERR_ARGUMENT,
                           "MPI is not running: call this between MPI_Init and MPI_Finalize");
    else if (comm == MPI_COMM_NULL)
        pca_set_rank_error(communicator, PCA_ERR_ARGUMENT, "comm is MPI_COMM_NULL");
    else if (check_mpi_code(communicator, MPI_Comm_test_inter(comm, &is_intercommunicator)) && is_intercommunicator)
        pca_set_rank_error(communicator, PCA_ERR_ARGUMENT,
                           "comm is an intercommunicator; merge its groups with MPI_Intercomm_merge");
    if (communicator->status != PCA_OK) return false;

    MPI_Comm duplicate = MPI_COMM_NULL;
    if (!check_mpi_code(communicator, MPI_Comm_dup(comm, &duplicate))) return false;
    communicator->comm = duplicate;
    return check_mpi_code(communicator, MPI_Comm_rank(duplicate, &communicator->rank)) &&
           check_mpi_code(communicator, MPI_Comm_size(duplicate, &communicator->size));
}

pca_status pca_close_communicator(pca_communicator *communicator, pca_error *error)
{
    if (communicator->comm != MPI_COMM_NULL) MPI_Comm_free(&communicator->comm);
    if (communicator->status != PCA_OK && error) *error = communicator->error;
    return communicator->status;
}

bool pca_reduce_status(pca_communicator *communicator)
{
    const int rank_if_failed = communicator->status == PCA_OK ? communicator->size : communicator->rank;
    int failed_rank = communicator->size;
    if (communicator->has_mpi_error ||
        !check_mpi_code(communicator,
                        MPI_Allreduce(&rank_if_failed, &failed_rank, 1, MPI_INT, MPI_MIN, communicator->comm)))
        return false;
    if (failed_rank == communicator->size) return true;

    pca_status status = communicator->status;
    char message[sizeof communicator->error.message];
    memcpy(message, communicator->error.message, sizeof message);
    if (check_mpi_code(communicator, MPI_Bcast(&status, 1, MPI_INT32_T, failed_rank, communicator->comm)) &&
        check_mpi_code(communicator, MPI_Bcast(message, sizeof message, MPI_CHAR, failed_rank, communicator->comm))) {
        communicator->status = PCA_OK;
        communicator->error = (pca_error){.row = -1, .col = -1};
        pca_set_rank_error(communicator, status, "rank %d: %s", failed_rank, message);
    }
    return false;
}

static void transfer_bytes(pca_communicator *communicator, transfer_kind kind, int peer_rank, char *bytes, size_t size)
{
    MPI_Comm comm = communicator->comm;
    for (size_t offset = 0; offset < size && !communicator->has_mpi_error; offset += PCA_MPI_MAX_MESSAGE_BYTES) {
        const int count = size - offset < PCA_MPI_MAX_MESSAGE_BYTES ? (int)(size - offset) : PCA_MPI_MAX_MESSAGE_BYTES;
        int code = MPI_SUCCESS;
        switch (kind) {
        case SEND: code = MPI_Send(bytes + offset, count, MPI_BYTE, peer_rank, TAG, comm); break;
        case RECEIVE: code = MPI_Recv(bytes + offset, count, MPI_BYTE, peer_rank, TAG, comm, MPI_STATUS_IGNORE); break;
        case BROADCAST: code = MPI_Bcast(bytes + offset, count, MPI_BYTE, peer_rank, comm); break;
        }
        check_mpi_code(communicator, code);
    }
}

void pca_send_bytes(pca_communicator *communicator, int destination_rank, void *bytes, size_t size)
{
    transfer_bytes(communicator, SEND, destination_rank, bytes, size);
}

void pca_receive_bytes(pca_communicator *communicator, int source_rank, void *bytes, size_t size)
{
    transfer_bytes(communicator, RECEIVE, source_rank, bytes, size);
}

void pca_broadcast_bytes(pca_communicator *communicator, void *bytes, size_t size)
{
    transfer_bytes(communicator, BROADCAST, 0, bytes, size);
}

int64_t pca_broadcast_integer(pca_communicator *communicator, int64_t value)
{
    if (!communicator->has_mpi_error)
        check_mpi_code(communicator, MPI_Bcast(&value, 1, MPI_INT64_T, 0, communicator->comm));
    return value;
}
