/**
 * @file mpi.h
 * @brief Fits rows that are distributed over MPI ranks. Link with `pkg-config pca-mpi`.
 */
#ifndef PCA_MPI_H
#define PCA_MPI_H

#include <mpi.h>
#include <pca/pca.h>

#ifdef __cplusplus
extern "C" {
#endif

/** @defgroup mpi MPI
 *  In libpca-mpi, so that libpca itself never depends on MPI.
 *  @{ */

/**
 * Fits the rows of every rank's stream, as pca_stream_fit() would fit one stream that held them all.
 *
 * The call is collective: every rank of `comm` makes it. Summaries are merged in a binary tree, so no rank sends or
 * receives more than ceil(log2(ranks)) of them, each O(d^2) bytes for any n. Rank 0 fits the result and broadcasts
 * the model. Messages use a duplicate of `comm`, so they cannot match the caller's. Besides `local`, a rank holds up to
 * three summaries and the workspace of a merge.
 *
 * libpca and the BLAS start threads, which never call MPI. So initialize MPI by `MPI_Init_thread` with at least
 * `MPI_THREAD_FUNNELED`, and make this call on a thread that may call MPI. `MPI_Init` may allow only one thread.
 *
 * Either every rank gets a bit-identical model, or every rank gets the same status and message: those of the
 * lowest failed rank, which the message names. There are two exceptions. Without a running MPI and an
 * intracommunicator, the call returns #PCA_ERR_ARGUMENT at once. A failure of MPI itself goes to `comm`'s error
 * handler, which by default aborts; if it returns, the ranks that saw the failure get #PCA_ERR_IO.
 *
 * @param comm    The ranks that take part.
 * @param local   This rank's rows, which may be none. It is not modified. Every rank's stream has the same width
 *                (else #PCA_ERR_SHAPE) and the same kind (else #PCA_ERR_ARGUMENT).
 * @param options NULL means the defaults, not the stream's own options. Each rank's are checked and used in merges;
 *                rank 0's are used in the fit.
 * @param model   Receives the model, or NULL on failure. Like a loaded model, it has the default thread count; see
 *                pca_model_set_threads(). Free it with pca_model_free().
 * @param error   Optional, on any rank.
 * @return #PCA_OK, or the reason for the failure.
 */
pca_status pca_mpi_fit_stream(MPI_Comm comm, const pca_stream *local, const pca_options *options, pca_model **model,
                              pca_error *error);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
