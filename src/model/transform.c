/* transform.c: maps rows to scores, and back. */
#include "model/transform.h"

#include "cpu/gemm_output.h"
#include "cpu/skinny_gemm.h"
#include "engine/cblas.h"
#include "linalg/blas.h"
#include "model/packed_cache.h"
#include "model/score_error.h"
#include "model/single_row.h"

bool pca_report_nonfinite_result(pca_context *context, const pca_view *input, int32_t result_type)
{
    return pca_check_finite(context, input) && pca_report_overflow(context, input, result_type);
}

bool pca_report_overflow(pca_context *context, const pca_view *input, int32_t result_type)
{
    return PCA_FAIL(context, PCA_ERR_NOT_FINITE, "%s is finite, but a result overflows a %s", input->name,
                    pca_get_element_traits(result_type)->name);
}

static bool has_ill_conditioned_whitening(const pca_model *model)
{
    return model->is_whitened && model->std_dev[0] > 100 * model->std_dev[pca_max(model->rank - 1, 0)];
}

static pca_compute_type select_compute_type(const pca_model *model, const pca_view *input, const pca_output *output)
{
    const bool allows_f32 = !pca_is_sparse(input) && pca_is_exact_in_f32(input->input.type) &&
                            pca_is_exact_in_f32(output->type) && model->std_dev[0] > PCA_MIN_SAFE_SCALE &&
                            model->std_dev[0] < PCA_MAX_SAFE_SCALE && !has_ill_conditioned_whitening(model);
    return allows_f32 && pca_is_path_enabled(PCA_PATH_F32_TRANSFORM) ? PCA_COMPUTE_F32 : PCA_COMPUTE_F64;
}

/* Sets `*is_valid` if it wrote a finite `output`. In f32 it may instead return true without writing one. */
typedef bool project_fn(pca_context *context, const pca_model *model, pca_view input, pca_compute_type compute_type,
                        const pca_output *output, bool *is_valid);

/* Repeats `project` in f64 if its f32 result is not valid. */
[[nodiscard]] static bool project_with_fallback(pca_context *context, project_fn *project, const pca_model *model,
                                                const pca_view *input, const pca_output *output)
{
    bool is_valid = false;
    for (pca_compute_type compute_type = select_compute_type(model, input, output);
         compute_type <= PCA_COMPUTE_F64 && !is_valid; compute_type++)
        if (!project(context, model, *input, compute_type, output, &is_valid)) return false;
    return is_valid || pca_report_nonfinite_result(context, input, output->type);
}

static bool prefers_reshaping(const pca_packed_components *packed, const pca_view *x, const pca_output *scores)
{
    return packed->rows_per_vector > 1 && x->input.rows >= PCA_MIN_RESHAPED_TRANSFORM_ROWS && pca_can_reshape_rows(x) &&
           scores->row_stride == scores->cols && pca_is_path_enabled(PCA_PATH_TRANSFORM_RESHAPED);
}

/* The last (rows mod `rows_per_vector`) rows take the single-row path. */
[[nodiscard]] static bool transform_reshaped(pca_context *context, const pca_model *model, const pca_view *x,
                                             const pca_packed_components *packed, const pca_output *scores,
                                             bool *is_finite)
{
    pca_record_path(PCA_PATH_TRANSFORM_RESHAPED);
    const pca_view reshaped = pca_reshape_rows(x, packed->rows_per_vector);
    const int64_t rows = reshaped.input.rows, cols = packed->rows_per_vector * model->k;
    const pca_output output = pca_output_row_major(scores->values, scores->type, rows, cols);
    const pca_view v = pca_make_operand_view(&packed->reshaped, reshaped.input.cols, cols);
    if (!pca_project_to_output(context, &reshaped, &v, packed->kernels->compute_type, &(pca_output_affine){}, &output,
                               is_finite))
        return false;
    for (int64_t row = rows * packed->rows_per_vector; row < x->input.rows && *is_finite; row++)
        *is_finite = pca_transform_row(model, x, row, scores);
    return true;
}

[[nodiscard]] static bool project_rows(pca_context *context, const pca_model *model, pca_view x,
                                       pca_compute_type compute_type, const pca_output *scores, bool *is_valid)
{
    if (compute_type == PCA_COMPUTE_F32) {
        pca_score_method method;
        if (!pca_get_score_method(context, model, &method)) return false;
        if (method == PCA_SCORE_F64) return true;
        if (method == PCA_SCORE_F32_CENTERED) x.standardization.max_deferred_center_norm = 0;
    }
    const pca_projection projection = {&x, pca_get_components(model), model->is_whitened ? model->whitening : nullptr,
                                       pca_get_kernels(compute_type), pca_get_io_order(&x, compute_type, scores)};
    pca_packed_components packed;
    if (!pca_get_packed_components(context, model->packed_cache, &projection, &packed)) return false;
    x.standardization.f32_arrays = packed.f32_standardization;
    if (compute_type == PCA_COMPUTE_F32 && !packed.f32_standardization) return true;
    if (compute_type == PCA_COMPUTE_F32) pca_record_path(PCA_PATH_F32_TRANSFORM);
    if (prefers_reshaping(&packed, &x, scores))
        return transform_reshaped(context, model, &x, &packed, scores, is_valid);
    if (packed.v.format == PCA_OPERAND_SKINNY)
        return pca_run_skinny_gemm(context, &x, &packed.v, packed.kernels, scores, is_valid);
    const pca_view v = pca_make_operand_view(&packed.v, model->d, model->k);
    return pca_project_to_output(context, &x, &v, compute_type, &(pca_output_affine){}, scores, is_valid);
}

/* The terms of each output element are uncorrelated, so they do not cancel, and f32 needs no error estimate. */
[[nodiscard]] static bool project_scores(pca_context *context, const pca_model *model, pca_view scores,
                                         pca_compute_type compute_type, const pca_output *x, bool *is_valid)
{
    const pca_matrix components = pca_get_components(model);
    const pca_view v = pca_make_matrix_view(&components);
    return pca_project_to_output(context, &scores, &v, compute_type,
                                 &(pca_output_affine){model->scale, model->mean_lo, model->mean_hi}, x, is_valid);
}

/* XV, or XV' if `transposes_v`, on the CBLAS engine, where V holds the components as rows. */
[[nodiscard]] static bool project_by_dgemm(pca_context *context, const pca_model *model, const pca_view *x,
                                           bool transposes_v, pca_output_affine affine, const pca_output *output)
{
    const pca_matrix v = pca_get_components(model);
    bool is_finite;
    return pca_project_by_dgemm(context, x, &v, transposes_v, &affine, output, &is_finite) &&
           (is_finite || pca_report_nonfinite_result(context, x, output->type));
}

static bool uses_dgemm(const pca_context *context, const pca_model *model, const pca_view *x)
{
    return context->uses_cblas && pca_is_cblas_input(x) && pca_is_blas_size(model->d);
}

bool pca_compute_scores(pca_context *context, const pca_model *model, pca_view x, const pca_output *scores)
{
    x.standardization = pca_get_model_standardization(model);
    if (!has_ill_conditioned_whitening(model))
        x.standardization.max_deferred_center_norm = pca_get_max_deferred_center_norm(model);
    if (!pca_uses_single_row_path(&x)) {
        if (!uses_dgemm(context, model, &x)) return project_with_fallback(context, project_rows, model, &x, scores);
        return project_by_dgemm(context, model, &x, true,
                                (pca_output_affine){.scale = model->is_whitened ? model->whitening : nullptr}, scores);
    }
    for (int64_t row = 0; row < x.input.rows; row++)
        if (!pca_transform_row(model, &x, row, scores)) return pca_report_nonfinite_result(context, &x, scores->type);
    return true;
}

bool pca_reconstruct_rows(pca_context *context, const pca_model *model, pca_view scores, const pca_output *x)
{
    if (model->is_whitened) {
        const double *zeros = pca_allocate_zeros(context, model->k);
        if (!zeros) return false;
        scores.standardization =
            (pca_standardization){.center_hi = zeros, .center_lo = zeros, .inverse_scale = model->std_dev};
    }
    if (!uses_dgemm(context, model, &scores)) return project_with_fallback(context, project_scores, model, &scores, x);
    return project_by_dgemm(context, model, &scores, false,
                            (pca_output_affine){model->scale, model->mean_lo, model->mean_hi}, x);
}
