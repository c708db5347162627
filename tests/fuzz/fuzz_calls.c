/* fuzz_calls.c: fuzzes sequences of API calls on small matrices with extreme values. */
#include "invariants.h"
#include "matrices.h"

#include <math.h>
#include <stdlib.h>

static constexpr int MAX_STEPS = 12;

/* `model` and `streams` may be NULL, and are passed to the library even then. */
typedef struct fuzz_state {
    data_provider provider;
    int64_t cols;
    pca_options *options;
    pca_model *model;
    pca_stream *streams[2];
} fuzz_state;

static owned_input consume_batch(fuzz_state *state)
{
    data_provider *provider = &state->provider;
    const int64_t rows = consume_one_in(provider, 8) ? consume_index(provider, 40) : 2 + consume_index(provider, 6);
    return consume_matrix(provider, rows, state->cols);
}

static void replace_model(fuzz_state *state, pca_model *model)
{
    pca_model_free(state->model);
    state->model = model;
}

static void replace_options(fuzz_state *state)
{
    pca_options_free(state->options);
    state->options = consume_options(&state->provider);
}

static void fit_rows(fuzz_state *state)
{
    const owned_input x = consume_batch(state);
    pca_model *model = NULL;
    const pca_status status = pca_fit(state->options, &x.view, &model, &call_error);
    if (check_fitted_model(status, model)) replace_model(state, model);
    if (model != NULL && consume_one_in(&state->provider, 2))
        check_model_outputs(model, &x.view, consume_output_type(&state->provider));
    free_owned_input(&x);
}

static void fit_covariance(fuzz_state *state)
{
    const int64_t d = state->cols;
    const owned_input arbitrary = consume_matrix(&state->provider, d, d);
    double *mean = consume_values(&state->provider, PCA_F64, d);
    double *elements = consume_values(&state->provider, PCA_F64, d * d);
    for (int64_t i = 0; i < d; i++) {
        elements[i * d + i] = fabs(elements[i * d + i]);
        for (int64_t j = 0; j < i; j++) elements[i * d + j] = elements[j * d + i] /= 16;
    }
    const pca_input symmetric = pca_input_row_major(elements, PCA_F64, d, d);
    const pca_input *covariance = consume_one_in(&state->provider, 4) ? &arbitrary.view : &symmetric;
    pca_model *model = NULL;
    const pca_status status =
        pca_fit_covariance(state->options, covariance, mean, consume_integer(&state->provider), &model, &call_error);
    if (check_fitted_model(status, model)) replace_model(state, model);
    free(mean);
    free(elements);
    free_owned_input(&arbitrary);
}

static double *consume_value_runs(fuzz_state *state, int64_t count)
{
    double *values = allocate_exact(count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = i > 0 && !consume_one_in(&state->provider, 3) ? values[i - 1] : consume_double(&state->provider);
    return values;
}

/* Reuses the components of the current model, because random ones are never orthonormal. */
static void import_model(fuzz_state *state)
{
    const int64_t k = pca_model_n_components(state->model);
    const pca_input components = pca_input_row_major(pca_model_components(state->model), PCA_F64, k, state->cols);
    double *variances = consume_value_runs(state, k), *scale = consume_value_runs(state, state->cols);
    double *mean = consume_values(&state->provider, PCA_F64, state->cols);
    const double total_variance = consume_double(&state->provider);
    pca_model *model = NULL;
    const pca_status status = pca_model_from_parts(state->options, &components, variances, total_variance, mean, scale,
                                                   consume_integer(&state->provider), &model, &call_error);
    if (check_model(status, model)) replace_model(state, model);
    free(variances);
    free(scale);
    free(mean);
}

static void truncate_model(fuzz_state *state)
{
    pca_model *model = NULL;
    const pca_status status = pca_model_truncate(state->model, consume_integer(&state->provider), &model, &call_error);
    if (check_model(status, model)) replace_model(state, model);
}

static void apply_model(fuzz_state *state)
{
    const owned_input x = consume_batch(state);
    check_model_outputs(state->model, &x.view, consume_output_type(&state->provider));
    free_owned_input(&x);
}

static void compute_limits(fuzz_state *state)
{
    const int64_t component_count = 1 + consume_index(&state->provider, 4);
    check_distance_limits(state->model, component_count,
                          consume_one_in(&state->provider, 2) ? consume_double(&state->provider) : 0.95);
}

static pca_stream *select_stream(fuzz_state *state)
{
    pca_stream **stream = &state->streams[consume_index(&state->provider, 2)];
    if (*stream == NULL) check_status(pca_stream_new(state->options, state->cols, stream, &call_error));
    return *stream;
}

/* A failed add or merge must leave the stream unchanged. In either case, the serialized stream must load. */
static void update_stream(fuzz_state *state)
{
    pca_stream *stream = select_stream(state), *copy = NULL;
    if (stream == NULL) return;
    const owned_input x = consume_batch(state);
    const byte_buffer before = serialize_stream_bytes(stream);
    const bool is_updated =
        check_status(consume_one_in(&state->provider, 4) ? pca_stream_merge(stream, select_stream(state), &call_error)
                                                         : pca_stream_add(stream, &x.view, &call_error));
    const byte_buffer after = serialize_stream_bytes(stream);
    REQUIRE(is_updated || before.size != after.size || are_buffers_equal(before, after));
    REQUIRE(after.size == 0 || pca_stream_from_bytes(NULL, after.data, after.size, &copy, &call_error) == PCA_OK);
    pca_stream_free(copy);
    free(before.data);
    free(after.data);
    free_owned_input(&x);
}

static void fit_stream(fuzz_state *state)
{
    const pca_stream *stream = select_stream(state);
    pca_model *model = NULL;
    const pca_status status =
        pca_stream_fit(stream, consume_one_in(&state->provider, 2) ? state->options : NULL, &model, &call_error);
    if (check_fitted_model(status, model)) replace_model(state, model);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const steps[])(fuzz_state *) = {fit_rows,       replace_options, fit_covariance,
                                                  import_model,   truncate_model,  apply_model,
                                                  compute_limits, update_stream,   fit_stream};
    fuzz_state state = {.provider = {.data = data, .remaining_bytes = size}};
    state.cols = 1 + consume_index(&state.provider, consume_one_in(&state.provider, 8) ? 20 : 6);
    replace_options(&state);
    for (int step = 0; step < MAX_STEPS && state.provider.remaining_bytes > 0; step++)
        steps[consume_index(&state.provider, sizeof steps / sizeof *steps)](&state);
    pca_options_free(state.options);
    pca_model_free(state.model);
    pca_stream_free(state.streams[0]);
    pca_stream_free(state.streams[1]);
    return 0;
}
