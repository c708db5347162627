/* trace.h: names the code paths that a call can take, so that tests can assert which ran and disable the optional ones.
 *
 * In the library both functions are constant and keep no state. Tests replace them with the linker's --wrap. */
#pragma once

#include <stdint.h>

/* A disabled fast path leaves its work to a more general one. */
#define PCA_FAST_PATHS(X)                                                                                              \
    X(F32_FIT)                                                                                                         \
    X(EXACT_I16)                                                                                                       \
    X(QUANTIZED)                                                                                                       \
    X(FUSED_MOMENTS)                                                                                                   \
    X(SYRK_BY_DOT)                                                                                                     \
    X(SYRK_RESHAPED)                                                                                                   \
    X(PIPELINED_QR)                                                                                                    \
    X(SPARSE_SYRK)                                                                                                     \
    X(DEFERRED_CENTERING)                                                                                              \
    X(LANCZOS_ON_MATRIX)                                                                                               \
    X(JACOBI)                                                                                                          \
    X(TRIDIAGONAL)                                                                                                     \
    X(NULL_SPACE_CHECK)                                                                                                \
    X(F32_RESIDUAL_CHECK)                                                                                              \
    X(GAP_SEARCH)                                                                                                      \
    X(STEEP_PREDICTION)                                                                                                \
    X(CHOLESKY)                                                                                                        \
    X(SUBSPACE_REFINEMENT)                                                                                             \
    X(DEFLATION)                                                                                                       \
    X(RESIDUAL_BY_COLUMNS)                                                                                             \
    X(CONCATENATED_BLOCKS)                                                                                             \
    X(SCORES_BY_COLUMNS)                                                                                               \
    X(EM_EXACT_STEP)                                                                                                   \
    X(FOLD_SUMMARIES)                                                                                                  \
    X(STREAM_BUFFER)                                                                                                   \
    X(STREAM_SCATTER)                                                                                                  \
    X(SINGLE_ROW)                                                                                                      \
    X(F32_TRANSFORM)                                                                                                   \
    X(STAGED_OUTPUT)                                                                                                   \
    X(SKINNY_GEMM)                                                                                                     \
    X(K_INTERLEAVED)                                                                                                   \
    X(TRANSFORM_RESHAPED)                                                                                              \
    X(SPMM_GATHER_DIRECT)                                                                                              \
    X(SPMM_SCATTER_DIRECT)                                                                                             \
    X(SPMM_BY_BLOCKS)                                                                                                  \
    X(Q_BY_SUBTRACTION)

#define PCA_GENERAL_PATHS(X)                                                                                           \
    X(CBLAS)                                                                                                           \
    X(THREADS)                                                                                                         \
    X(SCATTER_MATRIX)                                                                                                  \
    X(GRAM_MATRIX)                                                                                                     \
    X(SEPARATE_MOMENTS)                                                                                                \
    X(SPARSE_ROW_BLOCKS)                                                                                               \
    X(TRANSPOSED_BLOCKS)                                                                                               \
    X(TSQR)                                                                                                            \
    X(KRYLOV)                                                                                                          \
    X(LANCZOS_RESTART)                                                                                                 \
    X(LANCZOS_WIDER_BLOCK)                                                                                             \
    X(LANCZOS_CLUSTER)                                                                                                 \
    X(DSTEDC)                                                                                                          \
    X(DGESDD)                                                                                                          \
    X(LOW_RANK_CORRECTION)                                                                                             \
    X(NULL_SPACE_SCHUR)                                                                                                \
    X(SUBSPACE_DECOUPLING)                                                                                             \
    X(REFINEMENT_STAGES)                                                                                               \
    X(RESIDUAL_BY_TRACE)                                                                                               \
    X(RESIDUAL_BY_ROWS)                                                                                                \
    X(F32_TO_F64)                                                                                                      \
    X(EIGEN_TO_SVD)                                                                                                    \
    X(KRYLOV_TO_EIGEN)                                                                                                 \
    X(SMALLER_PLAN)                                                                                                    \
    X(FILLED_VIEW)                                                                                                     \
    X(EM_SCATTER)                                                                                                      \
    X(EM_PRODUCT)                                                                                                      \
    X(FOLD_ROWS)                                                                                                       \
    X(STREAM_FLUSH)                                                                                                    \
    X(STREAM_ROWS)                                                                                                     \
    X(STREAM_TRUNCATION)                                                                                               \
    X(SPMM_GATHER)                                                                                                     \
    X(SPMM_SCATTER)

typedef enum pca_path : uint8_t {
#define PCA_DECLARE_PATH(name) PCA_PATH_##name,
    PCA_FAST_PATHS(PCA_DECLARE_PATH) PCA_GENERAL_PATHS(PCA_DECLARE_PATH) PCA_PATH_COUNT
#undef PCA_DECLARE_PATH
} pca_path;

/* Any thread may call these. Cost estimates record nothing. */
void pca_record_path(pca_path path);
bool pca_is_path_enabled(pca_path path);
