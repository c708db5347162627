/* subspace_coupling.c: bounds, estimates and removes the coupling between leading and trailing eigenvectors. */
#include "fit/subspace_coupling.h"

#include "fit/error_bounds.h"
#include "fit/norm_estimate.h"

double pca_bound_coupling_error(const pca_spectrum *spectrum, int64_t first)
{
    double error = 0;
    for (int64_t j = 0; j < first; j++) error += pow(pca_bound_residual(spectrum, j), 2) / spectrum->pairs.values[j];
    return error;
}

bool pca_compute_coupling(pca_context *context, const pca_spectrum *spectrum, int64_t first, const pca_matrix *v,
                          pca_coupling *coupling)
{
    const pca_matrix leading = pca_get_columns(&spectrum->pairs.vectors, 0, first);
    const pca_view x = pca_center_eagerly(spectrum->x);
    return pca_allocate_matrix(context, v->rows, v->cols, &coupling->product) &&
           pca_allocate_matrix(context, first, v->cols, &coupling->projected) &&
           context->engine->apply_covariance(context, &x, PCA_COMPUTE_F64, v, &coupling->product) &&
           (first == 0 || pca_multiply(context, &leading, &coupling->product, PCA_TRANSPOSE, &coupling->projected));
}

bool pca_decouple_subspace(pca_context *context, const pca_spectrum *spectrum, int64_t first, const pca_matrix *v)
{
    pca_record_path(PCA_PATH_SUBSPACE_DECOUPLING);
    PCA_ARENA_SCOPE(context);
    const pca_matrix leading = pca_get_columns(&spectrum->pairs.vectors, 0, first);
    pca_coupling coupling;
    if (!pca_compute_coupling(context, spectrum, first, v, &coupling)) return false;
    pca_scale_rows(&coupling.projected, -1, spectrum->pairs.values, -1);
    return pca_multiply(context, &leading, &coupling.projected, PCA_ADD, v);
}

bool pca_estimate_coupling_error(pca_context *context, const pca_spectrum *spectrum, int64_t first, const pca_matrix *v,
                                 double *error)
{
    PCA_ARENA_SCOPE(context);
    pca_matrix probes, combinations;
    pca_coupling coupling;
    if (!pca_make_probes(context, v->cols, PCA_PROBE_COUNT, &probes) ||
        !pca_allocate_matrix(context, v->rows, probes.cols, &combinations) ||
        !pca_multiply(context, v, &probes, 0, &combinations) ||
        !pca_compute_coupling(context, spectrum, first, &combinations, &coupling))
        return false;
    pca_scale_rows(&coupling.projected, 1, spectrum->pairs.values, -0.5);
    *error = pow(pca_estimate_norm_bound(&coupling.projected), 2);
    return true;
}
