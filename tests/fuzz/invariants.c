/* invariants.c: aborts on an invalid result, so that libFuzzer records the input. */
#include "invariants.h"

#include "data_provider.h"
#include "element_types.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

pca_error call_error;

void abort_on_violation(const char *condition, const char *file, int line)
{
    (void)fprintf(stderr, "%s:%d: %s is false. Last error: %s\n", file, line, condition, call_error.message);
    abort();
}

bool check_status(pca_status status)
{
    if (status == PCA_OK) return true;
    REQUIRE(status > PCA_OK && status <= PCA_ERR_SINGULAR && status != PCA_ERR_MEMORY && status != PCA_ERR_IO);
    REQUIRE(call_error.message[0] != '\0' && memchr(call_error.message, '\0', sizeof call_error.message) != NULL);
    REQUIRE(strchr(call_error.message, '\n') == NULL && call_error.row >= -1 && call_error.col >= -1);
    call_error.row = -2; /* Invalid, so that the next failing call must overwrite it. */
    return false;
}

byte_buffer serialize_model_bytes(const pca_model *model)
{
    byte_buffer serialized = {};
    REQUIRE(pca_model_to_bytes(model, NULL, 0, &serialized.size, &call_error) == PCA_OK);
    serialized.data = allocate_exact((int64_t)serialized.size, 1);
    REQUIRE(pca_model_to_bytes(model, serialized.data, serialized.size, &serialized.size, &call_error) == PCA_OK);
    return serialized;
}

byte_buffer serialize_stream_bytes(const pca_stream *stream)
{
    byte_buffer serialized = {};
    REQUIRE(pca_stream_to_bytes(stream, NULL, 0, &serialized.size, &call_error) == PCA_OK);
    serialized.data = allocate_exact((int64_t)serialized.size, 1);
    const pca_status status =
        pca_stream_to_bytes(stream, serialized.data, serialized.size, &serialized.size, &call_error);
    REQUIRE(status == PCA_OK || status == PCA_ERR_TOO_LARGE);
    if (status != PCA_OK) serialized.size = 0;
    return serialized;
}

bool are_buffers_equal(byte_buffer a, byte_buffer b)
{
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static void require_finite(const void *values, int32_t type, int64_t count)
{
    for (int64_t i = 0; i < count; i++) REQUIRE(isfinite(read_element(values, type, i)));
}

bool check_model(pca_status status, const pca_model *model)
{
    REQUIRE((model != NULL) == (status == PCA_OK));
    if (!check_status(status)) return false;
    const int64_t d = pca_model_n_features(model), k = pca_model_n_components(model);
    const double *variances = pca_model_explained_variance(model), *ratios = pca_model_explained_variance_ratio(model);
    REQUIRE(k >= 1 && k <= d && k <= pca_model_n_samples(model));
    require_finite(pca_model_components(model), PCA_F64, k * d);
    require_finite(pca_model_mean(model), PCA_F64, d);
    require_finite(pca_model_singular_values(model), PCA_F64, k);
    REQUIRE(isfinite(pca_model_total_variance(model)) && isfinite(pca_model_noise_variance(model)));
    for (int64_t j = 0; j < d; j++) REQUIRE(pca_model_scale(model)[j] > 0 && isfinite(pca_model_scale(model)[j]));
    for (int64_t i = 0; i < k; i++) {
        REQUIRE(variances[i] >= 0 && isfinite(variances[i]) && (i == 0 || variances[i] <= variances[i - 1]));
        REQUIRE(ratios[i] >= 0 && isfinite(ratios[i]));
    }

    const byte_buffer serialized = serialize_model_bytes(model);
    pca_model *copy = NULL;
    REQUIRE(pca_model_from_bytes(serialized.data, serialized.size, &copy, &call_error) == PCA_OK);
    const byte_buffer reserialized = serialize_model_bytes(copy);
    REQUIRE(are_buffers_equal(serialized, reserialized));
    pca_model_free(copy);
    free(serialized.data);
    free(reserialized.data);
    return true;
}

bool check_fitted_model(pca_status status, const pca_model *model)
{
    REQUIRE(status != PCA_ERR_CONVERGENCE);
    if (!check_model(status, model)) return false;
    const int64_t d = pca_model_n_features(model);
    const double *components = pca_model_components(model);
    for (int64_t a = 0; a < pca_model_n_components(model); a++)
        for (int64_t b = 0; b <= a; b++) {
            double dot = 0;
            for (int64_t j = 0; j < d; j++) dot += components[a * d + j] * components[b * d + j];
            REQUIRE(fabs(dot - (a == b)) <= 1e-4);
        }
    return true;
}

void check_model_outputs(const pca_model *model, const pca_input *x, int32_t type)
{
    const int64_t n = x->rows, d = pca_model_n_features(model), k = pca_model_n_components(model);
    const pca_output scores = pca_output_row_major(allocate_exact(n * k, get_element_size(type)), type, n, k);
    const pca_output reconstruction = pca_output_col_major(allocate_exact(n * d, get_element_size(type)), type, n, d);
    const pca_input scores_input = pca_input_row_major(scores.values, type, n, k);
    double *log_likelihoods = allocate_exact(n, sizeof *log_likelihoods);
    double *t2 = allocate_exact(n, sizeof *t2), *q = allocate_exact(n, sizeof *q);
    if (check_status(pca_transform(model, x, &scores, &call_error))) require_finite(scores.values, type, n * k);
    if (check_status(pca_inverse_transform(model, &scores_input, &reconstruction, &call_error)))
        require_finite(reconstruction.values, type, n * d);
    if (check_status(pca_log_likelihood(model, x, log_likelihoods, &call_error)))
        require_finite(log_likelihoods, PCA_F64, n);
    if (check_status(pca_distances(model, x, t2, q, &call_error)))
        for (int64_t i = 0; i < n; i++) REQUIRE(t2[i] >= 0 && q[i] >= 0 && isfinite(t2[i] + q[i]));
    free(scores.values);
    free(reconstruction.values);
    free(log_likelihoods);
    free(t2);
    free(q);
}

void check_distance_limits(const pca_model *model, int64_t component_count, double confidence)
{
    double limit = 0;
    if (check_status(pca_distance_limits(model, component_count, confidence, &limit, NULL, &call_error)))
        REQUIRE(limit >= 0 && isfinite(limit));
    if (check_status(pca_distance_limits(model, component_count, confidence, NULL, &limit, &call_error)))
        REQUIRE(limit >= 0 && isfinite(limit));
}
