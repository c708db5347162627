/* model.h: a fitted model. After pca_compute_derived_fields(), only its names, threads and cache change. */
#pragma once

#include "source/view.h"

typedef struct pca_feature_names pca_feature_names;
typedef struct pca_packed_cache pca_packed_cache;

struct pca_model {
    int64_t sample_count, d, k;
    pca_backend backend;
    bool is_centered; /* on the sample mean, rather than on 0 or on given centers */
    bool has_given_scales, is_whitened;
    double weight_sum, ddof;
    double total_variance, residual_variance; /* of all columns; and that minus the sum of `variance` */
    pca_missing_policy missing_policy;
    double missing_code; /* NaN if there is none */
    int thread_count;
    pca_engine_kind engine;

    /* Contiguous and in this order, as in the saved format. */
    double *mean_hi, *mean_lo, *scale; /* d; the mean is mean_hi + mean_lo */
    double *variance, *std_dev;        /* k; `std_dev` stays accurate where `variance` underflows */
    double *components;                /* k x d */

    /* Derived. */
    double *inverse_scale;                                /* d: 1 / scale */
    double *variance_ratio, *singular_values, *whitening; /* k; `whitening` is 1 / std_dev, or 0 where that is 0 */
    int64_t rank;                                         /* the number of components with std_dev > 0 */
    double log_determinant;                               /* of the covariance in the data's units, if nonsingular */

    pca_packed_cache *packed_cache;
    pca_feature_names *feature_names; /* NULL, or a second allocation, which only pca_model_free() frees */

    double arrays[];
};

static inline int64_t pca_count_saved_elements(int64_t d, int64_t k)
{
    return 3 * d + 2 * k + k * d;
}

void pca_compute_derived_fields(pca_model *model);

/* Records `status` if a saved field or array of a loaded or imported `model` is out of range. */
[[nodiscard]] bool pca_check_model(pca_context *context, const pca_model *model, pca_status status);

/* Records an error unless `count` is in [1, model->k]. */
[[nodiscard]] bool pca_check_component_count(pca_context *context, const pca_model *model, int64_t count);

/* The largest element of |VV' - I|, where the rows of V are the components. */
typedef struct pca_orthogonality_error {
    int64_t row, col;      /* row >= col */
    double dot, magnitude; /* that element of VV', and of |VV' - I| */
} pca_orthogonality_error;

[[nodiscard]] bool pca_compute_orthogonality_error(pca_context *context, const pca_model *model,
                                                   pca_orthogonality_error *max_error);

double pca_get_noise_variance(const pca_model *model);

/* Subtracting a center after an f64 product adds a few roundings of it to a score. Up to this magnitude, that error is
 * far below 1e-3 of the smallest nonzero standard deviation. */
static inline double pca_get_max_f64_center(const pca_model *model)
{
    return 0x1p32 * model->std_dev[pca_max(model->rank - 1, 0)];
}

/* Maps a row to the model's centered, scaled units. */
pca_standardization pca_get_model_standardization(const pca_model *model);

/* k x d, and not padded. */
static inline pca_matrix pca_get_components(const pca_model *model)
{
    return (pca_matrix){model->components, model->k, model->d, model->d};
}
