/* import.c: builds a model from the caller's arrays. */
#include "model/import.h"

#include "cpu/pack_view.h"

constexpr double IMPORT_TOLERANCE = 1e-4; /* of orthonormality and of the total variance; f32 solvers meet it */

bool pca_check_finite_array(pca_context *context, const double *values, int64_t count, const char *name)
{
    for (int64_t i = 0; values && i < count; i++)
        if (!isfinite(values[i]))
            return PCA_FAIL(context, PCA_ERR_NOT_FINITE, "%s[%" PRId64 "] is %s", name, i,
                            isnan(values[i]) ? "NaN" : "infinite");
    return true;
}

/* Rounding two unit vectors to `type` changes their dot product by up to its epsilon. */
[[nodiscard]] static bool check_orthonormality(pca_context *context, const pca_model *model, int32_t type)
{
    const double tolerance = IMPORT_TOLERANCE + pca_get_element_traits(type)->epsilon;
    pca_orthogonality_error error;
    if (!pca_compute_orthogonality_error(context, model, &error)) return false;
    return error.magnitude <= tolerance || PCA_FAIL_AT(context, PCA_ERR_ARGUMENT, error.row, -1,
                                                       "the components are not orthonormal: rows %" PRId64
                                                       " and %" PRId64 " have the dot product %g, not %d",
                                                       error.col, error.row, error.dot, error.col == error.row);
}

bool pca_import_arrays(pca_context *context, const pca_imported_arrays *arrays, pca_model *model)
{
    pca_matrix imported;
    if (!pca_check_finite(context, arrays->components) ||
        !pca_check_finite_array(context, arrays->variance, model->k, "explained_variance") ||
        !pca_check_finite_array(context, arrays->mean, model->d, "mean") ||
        !pca_check_finite_array(context, arrays->scale, model->d, "scale") ||
        !pca_copy_to_matrix(context, arrays->components, &imported))
        return false;
    if (!isfinite(arrays->total_variance))
        return PCA_FAIL(context, PCA_ERR_NOT_FINITE, "total_variance is %g", arrays->total_variance);

    const pca_matrix components = pca_get_components(model);
    pca_copy_matrix(&imported, 1, &components);
    if (!check_orthonormality(context, model, arrays->components->input.type)) return false;
    for (int64_t j = 0; j < model->d; j++) {
        model->mean_hi[j] = arrays->mean ? arrays->mean[j] : 0;
        model->scale[j] = arrays->scale ? arrays->scale[j] : 1;
    }
    double variance_sum = 0;
    for (int64_t i = model->k - 1; i >= 0; i--) {
        model->variance[i] = arrays->variance[i];
        model->std_dev[i] = sqrt(arrays->variance[i]);
        variance_sum += arrays->variance[i];
    }
    model->missing_policy = PCA_MISSING_ERROR;
    model->missing_code = NAN;
    model->total_variance = arrays->total_variance;
    model->residual_variance = model->k < model->d ? fmax(arrays->total_variance - variance_sum, 0) : 0;

    if (!pca_check_model(context, model, PCA_ERR_ARGUMENT)) return false;
    if (variance_sum > arrays->total_variance * (1 + IMPORT_TOLERANCE))
        return PCA_FAIL(context, PCA_ERR_ARGUMENT, "total_variance is %g, less than the sum of explained_variance, %g",
                        arrays->total_variance, variance_sum);
    pca_compute_derived_fields(model);
    return true;
}
