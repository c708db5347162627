/* native.c: the engine that runs on libpca's SIMD kernels and threads. */
#include "cpu/column_moments.h"
#include "cpu/fused_moments.h"
#include "cpu/gemm_output.h"
#include "cpu/gram_operator.h"
#include "cpu/residual_norm.h"
#include "cpu/tsqr.h"
#include "engine/engine.h"
#include "linalg/cholesky.h"
#include "linalg/lanczos.h"

static pca_cost estimate_cost(pca_context *context, const pca_view *x, pca_operation operation,
                              pca_compute_type compute_type, int64_t vector_count)
{
    switch (operation) {
    case PCA_COMPUTE_MOMENTS: return pca_estimate_moments_cost(context, x);
    case PCA_COMPUTE_SCATTER: return pca_estimate_syrk_cost(context, x, compute_type);
    case PCA_COMPUTE_FUSED_MOMENTS: return pca_estimate_fused_moments_cost(context, x, compute_type);
    case PCA_COMPUTE_R_FACTOR: return pca_estimate_tsqr_cost(context, x);
    case PCA_APPLY_COVARIANCE: return pca_estimate_gram_operator_cost(context, x, compute_type, vector_count);
    case PCA_PROJECT_ROWS: return pca_estimate_output_cost(context, x, vector_count, compute_type);
    }
    unreachable();
}

/* A wider block takes fewer passes but more arithmetic. It gains where rows must be packed, or pairs are many. */
static int64_t select_block_width(const pca_view *x, pca_compute_type compute_type, int64_t eigenpair_count)
{
    const pca_kernels *kernels = pca_get_kernels(compute_type);
    if (pca_is_sparse(x)) return PCA_PAD;
    const int64_t max_narrow_count = (pca_can_skip_packing(x, kernels) ? 6 : 1) * kernels->lanes;
    return eigenpair_count <= max_narrow_count ? pca_get_min_block_width(compute_type)
                                               : PCA_CACHE_LINE / kernels->element_size;
}

static bool compute_scatter(pca_context *context, const pca_view *x, pca_arithmetic arithmetic,
                            const pca_matrix *scatter)
{
    return pca_compute_syrk(context, x, (pca_syrk_request){arithmetic.type, .is_exact = arithmetic.is_exact}, scatter);
}

static bool compute_fused_moments(pca_context *context, const pca_view *x, pca_arithmetic arithmetic,
                                  pca_moments *moments, const pca_matrix *correlations, bool *is_accurate)
{
    const pca_syrk_request request = {arithmetic.type, .is_exact = arithmetic.is_exact};
    return pca_compute_fused_moments(context, x, request, moments, correlations, is_accurate);
}

static bool project_rows(pca_context *context, const pca_view *x, const pca_matrix *v, const pca_output *scores)
{
    const pca_view operand = pca_make_matrix_view(v);
    return pca_project_to_output(context, x, &operand, PCA_COMPUTE_F64, &(pca_output_affine){}, scores, &(bool){});
}

const pca_engine pca_native_engine = {
    .min_compute_type = PCA_COMPUTE_I16,
    .estimate_cost = estimate_cost,
    .select_block_width = select_block_width,
    .compute_moments = pca_compute_moments,
    .estimate_standardization = pca_estimate_standardization,
    .sample_rows = pca_sample_rows,
    .compute_scatter = compute_scatter,
    .compute_fused_moments = compute_fused_moments,
    .compute_r_factor = pca_compute_tsqr,
    .apply_covariance = pca_apply_gram_operator,
    .compute_projected_covariance = pca_compute_projected_covariance,
    .compute_projected_trace = pca_compute_projected_trace,
    .compute_residual_norm = pca_compute_residual_norm,
    .project_rows = project_rows,
    .solve_eigen = pca_solve_symmetric_eigen,
    .estimate_eigen_cost = pca_estimate_symmetric_eigen_cost,
    .factor_cholesky = pca_factor_cholesky,
};
