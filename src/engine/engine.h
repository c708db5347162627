/* engine.h: the operations of a fit that read the data or factor a large matrix.
 *
 * Below, X is a view with its standardization and weights applied, W its scaled_weight_sum, and C = X'X / W. All other
 * matrices are padded pca_matrix values. A function returns false once it has recorded an error in the context. */
#pragma once

#include "linalg/symmetric_eigen.h"
#include "source/moments.h"
#include "source/view.h"

#include <float.h>

/* The error of an eigenvalue: in f64 relative to the largest one, and in f32 relative to its error scale. f32 is worst
 * on a block of equal rows, where the error's standard deviation is 28 epsilons. */
constexpr double PCA_F64_ERROR = 256 * DBL_EPSILON;
constexpr double PCA_F32_ERROR = 160 * (double)FLT_EPSILON;

/* The rows to allocate for a scatter matrix or an R factor of this order. The extra rows are workspace. */
static inline int64_t pca_count_result_rows(int64_t order)
{
    return pca_max(order + 3, pca_pad_size(order));
}

[[nodiscard]] static inline bool pca_allocate_result_matrix(pca_context *context, int64_t order, pca_matrix *matrix)
{
    const bool is_ok = pca_allocate_uninitialized_matrix(context, pca_count_result_rows(order), order, matrix);
    matrix->rows = order;
    return is_ok;
}

typedef struct pca_arithmetic {
    pca_compute_type type;
    bool is_exact; /* under PCA_COMPUTE_I16: the elements are 8-bit integers, so quantization loses nothing */
} pca_arithmetic;

/* The entries of pca_engine whose cost can be estimated. */
typedef enum pca_operation : uint8_t {
    PCA_COMPUTE_MOMENTS,
    PCA_COMPUTE_SCATTER,
    PCA_COMPUTE_FUSED_MOMENTS,
    PCA_COMPUTE_R_FACTOR,
    PCA_APPLY_COVARIANCE,
    PCA_PROJECT_ROWS
} pca_operation;

struct pca_engine {
    pca_compute_type min_compute_type;

    /* Reads only the sizes and format of `x`. `vector_count` is the number of columns of V, where there is one. */
    pca_cost (*estimate_cost)(pca_context *, const pca_view *x, pca_operation, pca_compute_type, int64_t vector_count);

    /* The columns of V for which apply_covariance() is most efficient, when `eigenpair_count` pairs are sought. */
    int64_t (*select_block_width)(const pca_view *x, pca_compute_type, int64_t eigenpair_count);

    /* `x` has no standardization. NaN and infinity are errors. */
    bool (*compute_moments)(pca_context *, const pca_view *x, pca_compute_type, pca_moments *);

    /* Standardizes `x` from a sample of its rows; with one scale for all columns, unless `scales_columns` is set. */
    bool (*estimate_standardization)(pca_context *, const pca_view *x, bool scales_columns, pca_view *standardized);

    /* Fills `sample` with evenly spaced rows of a dense X. */
    bool (*sample_rows)(pca_context *, const pca_view *x, const pca_matrix *sample);

    /* The lower triangle of X'X. */
    bool (*compute_scatter)(pca_context *, const pca_view *x, pca_arithmetic, const pca_matrix *scatter);

    /* Optional: compute_moments() and the whole correlation matrix of a dense `x` in one pass, if `*is_accurate`. */
    bool (*compute_fused_moments)(pca_context *, const pca_view *x, pca_arithmetic, pca_moments *,
                                  const pca_matrix *correlations, bool *is_accurate);

    /* The upper triangular R with R'R = C, by QR factorization. */
    bool (*compute_r_factor)(pca_context *, const pca_view *x, const pca_matrix *r);

    /* CV. */
    bool (*apply_covariance)(pca_context *, const pca_view *x, pca_compute_type, const pca_matrix *v,
                             const pca_matrix *product);

    /* In f64, from the scores XV: V'CV; its trace; and |X - XVV'|^2 / W. */
    bool (*compute_projected_covariance)(pca_context *, const pca_view *x, const pca_matrix *v,
                                         const pca_matrix *projected);
    bool (*compute_projected_trace)(pca_context *, const pca_view *x, const pca_matrix *v, double *trace);
    bool (*compute_residual_norm)(pca_context *, const pca_view *x, const pca_matrix *v, double *norm);

    /* Writes XV, computed in f64, to an f64 output. */
    bool (*project_rows)(pca_context *, const pca_view *x, const pca_matrix *v, const pca_output *scores);

    /* As pca_solve_symmetric_eigen(), pca_estimate_symmetric_eigen_cost() and pca_factor_cholesky(). */
    bool (*solve_eigen)(pca_context *, const pca_matrix *a, pca_eigen_request, pca_eigenpairs *);
    pca_cost (*estimate_eigen_cost)(pca_context *, int64_t order, int64_t vector_count);
    bool (*factor_cholesky)(pca_context *, const pca_matrix *a, bool *is_positive_definite);
};

extern const pca_engine pca_native_engine, pca_cblas_engine;

/* Sets context->engine from `kind` or, for PCA_ENGINE_AUTO, from the environment variable PCA_ENGINE. */
[[nodiscard]] bool pca_select_engine(pca_context *context, pca_engine_kind kind);

/* The f64 multiply-adds that one core does in a cycle. */
double pca_get_fma_per_cycle(void);

/* Every eigenvalue of `a`, and the first `vector_count` eigenvectors. */
[[nodiscard]] static inline bool pca_solve_whole_spectrum(pca_context *context, const pca_matrix *a,
                                                          int64_t vector_count, pca_eigenpairs *pairs)
{
    return context->engine->solve_eigen(context, a, (pca_eigen_request){a->rows, .vector_count = vector_count}, pairs);
}
