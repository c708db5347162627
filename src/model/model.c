/* model.c: validates a model's saved fields, and computes the quantities that follow from them. */
#include "model/model.h"

#include "cpu/syrk.h"

double pca_get_noise_variance(const pca_model *model)
{
    return model->k < model->d ? model->residual_variance / (double)(model->d - model->k) : 0;
}

void pca_compute_derived_fields(pca_model *model)
{
    double half_log_determinant = 0;
    for (int64_t j = 0; j < model->d; j++) {
        model->inverse_scale[j] = 1;
        if (model->scale[j] == 1) continue;
        model->inverse_scale[j] /= model->scale[j];
        half_log_determinant += log(model->scale[j]);
    }
    const double sqrt_divisor = sqrt(model->weight_sum - model->ddof);
    for (int64_t i = 0; i < model->k; i++) {
        const double std_dev = model->std_dev[i];
        model->variance_ratio[i] = model->total_variance > 0 ? fmin(model->variance[i] / model->total_variance, 1) : 0;
        model->singular_values[i] = std_dev * sqrt_divisor;
        if (std_dev == 0) continue;
        model->whitening[i] = 1 / std_dev;
        model->rank = i + 1;
        half_log_determinant += log(std_dev);
    }
    const double noise_variance = pca_get_noise_variance(model);
    model->log_determinant =
        2 * half_log_determinant + (noise_variance > 0 ? (double)(model->d - model->k) * log(noise_variance) : 0);
}

typedef struct field_constraint {
    const char *name, *description;
    const double *values;
    int64_t count;
    double min, max;
    bool is_descending;
} field_constraint;

bool pca_check_model(pca_context *context, const pca_model *model, pca_status status)
{
    const char *const nonnegative = "finite and not negative";
    const char *const descending = "finite, not negative, and no larger than the previous element";
    const field_constraint fields[] = {
        {"ddof", nonnegative, &model->ddof, 1, 0, DBL_MAX, false},
        {"the sum of weights", "finite and above ddof", &model->weight_sum, 1, nextafter(model->ddof, INFINITY),
         DBL_MAX, false},
        {"total_variance", nonnegative, &model->total_variance, 1, 0, DBL_MAX, false},
        {"the residual variance", nonnegative, &model->residual_variance, 1, 0, DBL_MAX, false},
        {"mean", "finite", model->mean_hi, 2 * model->d, -DBL_MAX, DBL_MAX, false},
        {"scale", "finite and positive", model->scale, model->d, DBL_MIN, DBL_MAX, false},
        {"explained_variance", descending, model->variance, model->k, 0, DBL_MAX, true},
        {"the standard deviation", descending, model->std_dev, model->k, 0, sqrt(DBL_MAX), true},
        {"components", "between -1 and 1", model->components, model->k * model->d, -1.001, 1.001, false}};
    for (const field_constraint *field = fields; field < fields + sizeof fields / sizeof *field; field++)
        for (int64_t i = 0; i < field->count; i++) {
            const double value = field->values[i],
                         max = field->is_descending && i > 0 ? field->values[i - 1] : field->max;
            if (!(value >= field->min && value <= max))
                return PCA_FAIL(context, status, "%s%s is %g at index %" PRId64 ", but must be %s",
                                status == PCA_ERR_FORMAT ? "damaged: " : "", field->name, value, i, field->description);
        }
    return true;
}

bool pca_compute_orthogonality_error(pca_context *context, const pca_model *model, pca_orthogonality_error *max_error)
{
    PCA_ARENA_SCOPE(context);
    const pca_matrix components = pca_get_components(model);
    const pca_view columns = pca_transpose_view(pca_make_matrix_view(&components));
    pca_matrix gram;
    if (!pca_allocate_uninitialized_matrix(context, pca_count_syrk_rows(model->k), model->k, &gram) ||
        !pca_compute_syrk(context, &columns, (pca_syrk_request){.compute_type = PCA_COMPUTE_F64}, &gram))
        return false;
    *max_error = (pca_orthogonality_error){};
    for (int64_t i = 0; i < model->k; i++)
        for (int64_t j = 0; j <= i; j++) {
            const double dot = pca_get_row(&gram, i)[j], error = isnan(dot) ? INFINITY : fabs(dot - (i == j));
            if (error > max_error->magnitude) *max_error = (pca_orthogonality_error){i, j, dot, error};
        }
    return true;
}

bool pca_check_component_count(pca_context *context, const pca_model *model, int64_t count)
{
    return (count >= 1 && count <= model->k) ||
           PCA_FAIL(context, count < 1 ? PCA_ERR_ARGUMENT : PCA_ERR_SHAPE,
                    "count is %" PRId64 ", but must be from 1 to the model's %" PRId64 " components", count, model->k);
}

pca_standardization pca_get_model_standardization(const pca_model *model)
{
    /* Centering after the product adds a few roundings of the mean to a score: negligible up to this magnitude. */
    const double max_center = fmin(4 * model->std_dev[0], pca_get_max_f64_center(model));
    return (pca_standardization){model->mean_hi, model->mean_lo, model->inverse_scale,
                                 .max_implicit_center = max_center};
}
