/* diagnostics.c: Hotelling's T^2, the Q residual and the log density.
 *
 * Q = |x|^2 - |scores|^2 cancels for rows that the model fits well, so their Q is summed from the residual. Under
 * probabilistic PCA the squared Mahalanobis distance is T^2 + Q / noise_variance, which needs no d x d matrix. */
#include "model/diagnostics.h"

#include "cpu/residual_norm.h"
#include "model/single_row.h"
#include "model/transform.h"
#include "source/source.h"

/* Subtraction gives Q to about 12 digits within these limits on max |VV' - I| and on Q / |x|^2. */
static constexpr double MAX_ORTHOGONALITY_ERROR = 2e-14;
static constexpr double MIN_RESIDUAL_FRACTION = 1.0 / 64;

typedef struct diagnostics_pass {
    const pca_model *model;
    const pca_diagnostic_outputs *outputs;
    bool needs_q, can_subtract;
    double noise_variance;
    pca_panels components;
    int64_t first_row; /* of the current row block in X */
    atomic_bool *is_finite;
} diagnostics_pass;

bool pca_check_density(pca_context *context, const pca_model *model)
{
    if (model->rank < model->k)
        return PCA_FAIL(context, PCA_ERR_SINGULAR,
                        "the model has no density: only %" PRId64 " of its %" PRId64
                        " components have any variance; keep fewer than that",
                        model->rank, model->k);
    return model->k == model->d || pca_get_noise_variance(model) > 0 ||
           PCA_FAIL(context, PCA_ERR_SINGULAR,
                    "the model has no density: its %" PRId64 " components leave no variance for the noise; keep fewer",
                    model->k);
}

static void store_diagnostics(const diagnostics_pass *pass, int64_t row, double t2, double q)
{
    const pca_diagnostic_outputs *outputs = pass->outputs;
    if (outputs->t2) outputs->t2[row] = t2;
    if (outputs->q) outputs->q[row] = q;
    if (outputs->log_density) {
        const double distance = t2 + (pass->needs_q ? q / pass->noise_variance : 0);
        outputs->log_density[row] =
            -(distance + pass->model->log_determinant + (double)pass->model->d * log(2 * M_PI)) / 2;
    }
    if (!isfinite(outputs->log_density ? outputs->log_density[row] : t2 + q)) *pass->is_finite = false;
}

/* Returns false if the subtraction cancels or overflows in any row. */
[[nodiscard]] static bool compute_q_by_subtraction(const diagnostics_pass *pass, pca_gemm_block *block, double *q)
{
    pca_record_path(PCA_PATH_Q_BY_SUBTRACTION);
    pca_sum_row_squares(block, nullptr, q);
    for (int64_t i = 0; i < block->scores.rows; i++) {
        const double *scores = pca_get_row(&block->scores, i), squared_norm = q[i];
        q[i] -= block->kernels->dot(scores, scores, pass->model->rank);
        if (!(q[i] >= MIN_RESIDUAL_FRACTION * squared_norm && squared_norm <= DBL_MAX)) return false;
    }
    return true;
}

static void process_gemm_block(const void *state, pca_gemm_block *block)
{
    const diagnostics_pass *pass = state;
    double q[PCA_MAX_GEMM_BLOCK_ROWS] = {};
    if (pass->needs_q && !(pass->can_subtract && compute_q_by_subtraction(pass, block, q)))
        pca_sum_row_squares(block, &pass->components, q);
    for (int64_t i = 0; i < block->scores.rows; i++) {
        const double t2 = pca_compute_t2(pass->model, pca_get_row(&block->scores, i), 0, pass->model->k);
        store_diagnostics(pass, pass->first_row + block->row + i, t2, q[i]);
    }
}

[[nodiscard]] static bool process_row_block(pca_context *context, const void *state, const pca_view *x,
                                            int64_t first_row)
{
    diagnostics_pass pass = *(const diagnostics_pass *)state;
    pass.first_row = first_row;
    const pca_model *model = pass.model;
    const pca_matrix components = pca_get_components(model);
    const pca_view v_transposed = pca_make_matrix_view(&components), v = pca_transpose_view(v_transposed);
    const double q_cycles = pass.needs_q ? pca_estimate_residual_cycles(model->d, model->k) : 0;
    const pca_epilogue epilogue = {.process_block = process_gemm_block,
                                   .state = &pass,
                                   .cycles = PCA_DIAGNOSTICS_ROW_CYCLES + (double)model->k + q_cycles,
                                   .needs_whole_rows = true,
                                   .reads_data = pass.needs_q && !pass.can_subtract,
                                   .modifies_data = pass.needs_q};
    if (pass.needs_q && !pca_copy_to_panels(context, &v_transposed, pca_get_kernels(PCA_COMPUTE_F64), &pass.components))
        return false;
    pass.components.rows = model->rank;
    return pca_run_gemm(context, x, &v, PCA_COMPUTE_F64, &epilogue, nullptr);
}

bool pca_compute_diagnostics(pca_context *context, const pca_model *model, pca_view x,
                             const pca_diagnostic_outputs *outputs)
{
    atomic_bool is_finite = true;
    diagnostics_pass pass = {model, outputs, .noise_variance = pca_get_noise_variance(model), .is_finite = &is_finite};
    pass.needs_q = outputs->q || (outputs->log_density && model->k < model->d);
    if (pass.needs_q && x.input.rows >= PCA_Q_SUBTRACTION_ROWS_PER_COMPONENT * model->k &&
        model->residual_variance > 2 * MIN_RESIDUAL_FRACTION * model->total_variance) {
        pca_orthogonality_error orthogonality_error;
        if (!pca_compute_orthogonality_error(context, model, &orthogonality_error)) return false;
        pass.can_subtract =
            orthogonality_error.magnitude <= MAX_ORTHOGONALITY_ERROR && pca_is_path_enabled(PCA_PATH_Q_BY_SUBTRACTION);
    }
    x.standardization = pca_get_model_standardization(model);
    if (pca_uses_single_row_path(&x)) {
        for (int64_t row = 0; row < x.input.rows; row++) {
            double q = 0;
            const double t2 = pca_compute_row_distances(model, &x, row, pass.needs_q ? &q : nullptr);
            store_diagnostics(&pass, row, t2, q);
        }
    } else if (!pca_for_each_row_block(context, &x, process_row_block, &pass)) {
        return false;
    }
    return is_finite || pca_report_nonfinite_result(context, &x, PCA_F64);
}
