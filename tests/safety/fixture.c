/* fixture.c: sets up a call case, invokes it and checks the result. */
#include "fixture.h"

#include "gaussian_reference.h"
#include "missing_case.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* No wider case writes a d x d result. */
static constexpr int64_t MAX_SQUARE_COLS = 128;

static constexpr int32_t FOLD_COUNT = 3;

static test_matrix compute_covariance(const reference *expected)
{
    const test_matrix covariance = make_zero_matrix(expected->d, expected->d);
    for (int64_t i = 0; i < expected->d; i++)
        for (int64_t j = 0; j < expected->d; j++) {
            long double sum = 0;
            for (int64_t e = 0; e < expected->value_count; e++)
                sum += expected->factor[e * expected->d + i] * expected->factor[e * expected->d + j];
            get_row(&covariance, i)[j] = (double)sum;
        }
    return covariance;
}

static const reference *get_reference(const call_fixture *fixture)
{
    if (fixture->reference->d == 0)
        *fixture->reference = compute_lapack_reference(&fixture->x, &fixture->call_case.spec.options);
    return fixture->reference;
}

static const char *const FEATURE_NAMES[] = {"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"};

static void add_model(call_fixture *fixture)
{
    const pca_model *model = fixture->model = fit_view(&fixture->call_case.spec.options, &fixture->matrix.view);
    if (fixture->call_case.has_names)
        assert_ok(pca_model_set_feature_names(fixture->model, FEATURE_NAMES, COUNT(FEATURE_NAMES), &last_error));
    fixture->serialized = serialize_model(model);
    if (fixture->call_case.call == INVERSE_TRANSFORM) fixture->operand = transform_matrix(model, &fixture->x);
    if (fixture->call_case.call == LOAD) assert_ok(pca_model_save(model, fixture->path, &last_error));
}

call_fixture create_fixture(const api_call_case *call_case, pca_progress_fn progress)
{
    set_context("%s", call_case->name);
    call_fixture fixture = {.call_case = *call_case};
    case_spec *spec = &fixture.call_case.spec;
    fixture.x = generate_matrix(spec);
    if (call_case->missing_fraction > 0) hide_elements(&fixture.x, MISSING_AT_RANDOM, call_case->missing_fraction, 1);
    fixture.matrix = make_typed_matrix(&fixture.x, spec->type, spec->layout);
    (void)snprintf(fixture.path, sizeof fixture.path, "fixture-%ld-%d-%d.pca", (long)getpid(), (int)call_case->call,
                   call_case->has_names);
    fixture.reference = allocate(1, sizeof *fixture.reference);
    if (call_case->call == FIT_COVARIANCE) fixture.operand = compute_covariance(get_reference(&fixture));
    if (call_case->call >= FROM_PARTS) add_model(&fixture);
    if (call_case->call == STREAM_FROM_BYTES) {
        pca_stream *stream = stream_matrix(&spec->options, &fixture.x, call_case->batch_rows);
        fixture.serialized = serialize_stream(stream);
        pca_stream_free(stream);
    }
    spec->options.progress = progress;
    fixture.options = make_options(&spec->options);
    set_context("%s", call_case->name);
    return fixture;
}

void free_fixture(call_fixture *fixture)
{
    (void)unlink(fixture->path);
    free(fixture->serialized.data);
    pca_model_free(fixture->model);
    pca_options_free(fixture->options);
    free_reference(fixture->reference);
    free(fixture->reference);
    free_typed_matrix(&fixture->matrix);
    free_matrix(&fixture->operand);
    free_matrix(&fixture->x);
}

fixture_set create_fixture_set(pca_progress_fn progress)
{
    const int64_t count = get_call_case_count();
    const fixture_set set = {allocate(count, sizeof(call_fixture)), allocate(count, sizeof(byte_buffer))};
    for (int64_t i = 0; i < count; i++) {
        set.fixtures[i] = create_fixture(&CALL_CASES[i], progress);
        set.expected[i] = compute_expected_bytes(&set.fixtures[i]);
    }
    return set;
}

void free_fixture_set(fixture_set *set)
{
    for (int64_t i = 0; i < get_call_case_count(); i++) {
        free_fixture(&set->fixtures[i]);
        free(set->expected[i].data);
    }
    free(set->fixtures);
    free(set->expected);
}

call_invocation prepare_invocation(const call_fixture *fixture)
{
    const api_call_case *call_case = &fixture->call_case;
    call_invocation invocation = {.fixture = fixture};
    if (call_case->call >= STREAM_FIT && call_case->call <= STREAM_TO_BYTES && call_case->batch_rows > 0) {
        invocation.stream = stream_matrix(&call_case->spec.options, &fixture->x, call_case->batch_rows);
        invocation.stream_before = serialize_stream(invocation.stream);
    }
    if (call_case->blocks.max_size > 0)
        invocation.source =
            create_test_source(&fixture->x, call_case->spec.type, call_case->spec.layout, call_case->blocks);
    if (call_case->call == STREAM_MERGE)
        invocation.other_stream = stream_matrix(&call_case->spec.options, &fixture->x, call_case->batch_rows + 1);
    if (call_case->call == SET_FEATURE_NAMES) invocation.modified_model = reload_model(fixture->model);
    if (call_case->call == SET_COLUMN_VALUES) invocation.modified_options = make_options(DEFAULT_OPTIONS);
    if (call_case->call > STREAM_NEW || call_case->call == CROSS_VALIDATE) {
        /* Large enough for the output of any call. */
        invocation.output.size =
            (size_t)((fixture->x.rows + 2 * min_int(fixture->x.cols, MAX_SQUARE_COLS)) * fixture->x.cols) *
            sizeof(double);
        invocation.output.data = allocate(1, invocation.output.size);
    }
    return invocation;
}

/* Fills a result handle with an invalid pointer, which a failing call must set to NULL, and returns its address. */
#define POISON(handle) ((handle) = STALE_HANDLE, &(handle))

static pca_status dispatch_call(call_invocation *invocation, const call_fixture *fixture, pca_error *error)
{
    const pca_options *options = fixture->options;
    const pca_model *model = fixture->model;
    const api_call call = fixture->call_case.call;
    const byte_buffer serialized = fixture->serialized, buffer = invocation->output;
    pca_input x = fixture->matrix.view;
    const int64_t k = pca_model_n_components(model);
    const pca_input operand = get_input(&fixture->operand);
    const pca_input components = pca_input_row_major(pca_model_components(model), PCA_F64, k, x.cols);
    double *values = (double *)(void *)buffer.data;
    const pca_output output = pca_output_row_major(values, x.type, x.rows, call == TRANSFORM ? k : x.cols);
    size_t size = 0;
    if (invocation->source != NULL)
        return call == FIT ? pca_fit_source(options, &invocation->source->source, POISON(invocation->new_model), error)
                           : pca_transform_source(model, &invocation->source->source, &output, error);
    switch (call) {
    case FIT: return pca_fit(options, &x, POISON(invocation->new_model), error);
    case FIT_COVARIANCE: {
        double mean[x.cols];
        for (int64_t j = 0; j < x.cols; j++)
            mean[j] = (double)(fixture->reference->mean_hi[j] + fixture->reference->mean_lo[j]);
        return pca_fit_covariance(options, &operand, mean, x.rows, POISON(invocation->new_model), error);
    }
    case STREAM_FIT: return pca_stream_fit(invocation->stream, NULL, POISON(invocation->new_model), error);
    case CROSS_VALIDATE:
        return pca_cross_validate_components(options, &x, fixture->call_case.spec.options.count, FOLD_COUNT, values,
                                             error);
    case STREAM_ADD: x.rows = fixture->call_case.batch_rows; return pca_stream_add(invocation->stream, &x, error);
    case STREAM_MERGE: return pca_stream_merge(invocation->stream, invocation->other_stream, error);
    case STREAM_NEW: return pca_stream_new(options, x.cols, POISON(invocation->new_stream), error);
    case STREAM_TO_BYTES: return pca_stream_to_bytes(invocation->stream, buffer.data, buffer.size, &size, error);
    case STREAM_FROM_BYTES:
        return pca_stream_from_bytes(options, serialized.data, serialized.size, POISON(invocation->new_stream), error);
    case FROM_PARTS:
        return pca_model_from_parts(options, &components, pca_model_explained_variance(model),
                                    pca_model_total_variance(model), pca_model_mean(model), pca_model_scale(model),
                                    x.rows, POISON(invocation->new_model), error);
    case TRUNCATE: return pca_model_truncate(model, 2, POISON(invocation->new_model), error);
    case TRANSFORM: return pca_transform(model, &x, &output, error);
    case INVERSE_TRANSFORM: return pca_inverse_transform(model, &operand, &output, error);
    case IMPUTE: return pca_impute_missing(model, &x, &output, error);
    case LOG_LIKELIHOOD: return pca_log_likelihood(model, &x, values, error);
    case DISTANCES: return pca_distances(model, &x, values, values + x.rows, error);
    case DISTANCE_LIMITS: return pca_distance_limits(model, 2, 0.99, values, values + 1, error);
    case SAVE: return pca_model_save(model, fixture->path, error);
    case LOAD: return pca_model_load(fixture->path, POISON(invocation->new_model), error);
    case TO_BYTES: return pca_model_to_bytes(model, buffer.data, buffer.size, &size, error);
    case FROM_BYTES:
        return pca_model_from_bytes(serialized.data, serialized.size, POISON(invocation->new_model), error);
    case ESTIMATE_COST: return pca_estimate_cost(options, &x, NULL, values, NULL, error);
    case SET_FEATURE_NAMES:
        return pca_model_set_feature_names(invocation->modified_model, FEATURE_NAMES, x.cols, error);
    case SET_COLUMN_VALUES: {
        const pca_status status =
            pca_options_set_column_centers(invocation->modified_options, pca_model_mean(model), x.cols, error);
        return status != PCA_OK
                   ? status
                   : pca_options_set_column_scales(invocation->modified_options, pca_model_scale(model), x.cols, error);
    }
    case OPTIONS_NEW: return pca_options_new(POISON(invocation->new_options), error);
    }
    abort();
}

void run_invocation(call_invocation *invocation)
{
    invocation->status = dispatch_call(invocation, invocation->fixture, &invocation->error);
}

void assert_clean_failure(const call_invocation *invocation, pca_status expected)
{
    assert_error((last_error = invocation->error, invocation->status), expected, "");
    assert_that(invocation->new_model == NULL && invocation->new_stream == NULL && invocation->new_options == NULL);
    if (invocation->stream != NULL) assert_stream_bytes(invocation->stream, &invocation->stream_before);
}

static void assert_success(const call_invocation *invocation)
{
    if (invocation->status != PCA_OK)
        FAIL("the call returned status %d: %s", (int)invocation->status, invocation->error.message);
}

void assert_accurate_result(const call_invocation *invocation)
{
    const api_call_case *call_case = &invocation->fixture->call_case;
    const bool is_covariance = call_case->call == FIT_COVARIANCE;
    const fit_options *options = &call_case->spec.options;
    const test_matrix *x = &invocation->fixture->x;
    assert_success(invocation);
    if (call_case->call == CROSS_VALIDATE)
        assert_cross_validation((const void *)invocation->output.data, x, options, FOLD_COUNT, 1e-6);
    else if (call_case->missing_fraction > 0)
        assert_missing_fit(invocation->new_model, x, options);
    else
        assert_accuracy(invocation->new_model, get_reference(invocation->fixture), options,
                        get_tolerance(options, call_case->spec.type, is_covariance));
}

static byte_buffer get_result_bytes(const call_invocation *invocation)
{
    const api_call call = invocation->fixture->call_case.call;
    assert_success(invocation);
    if (invocation->new_model != NULL) return serialize_model(invocation->new_model);
    if (invocation->modified_model != NULL) return serialize_model(invocation->modified_model);
    if (invocation->new_stream != NULL) return serialize_stream(invocation->new_stream);
    if (call == STREAM_ADD || call == STREAM_MERGE) return serialize_stream(invocation->stream);
    if (call == SAVE) return read_file(invocation->fixture->path);
    const byte_buffer output = invocation->output;
    return (byte_buffer){memcpy(allocate(1, output.size), output.data, output.size), output.size};
}

void assert_result_bytes(const call_invocation *invocation, const byte_buffer *expected)
{
    const byte_buffer actual = get_result_bytes(invocation);
    assert_that(actual.size == expected->size && memcmp(actual.data, expected->data, actual.size) == 0);
    free(actual.data);
}

void free_invocation(call_invocation *invocation)
{
    pca_model_free(invocation->new_model);
    pca_stream_free(invocation->new_stream);
    pca_options_free(invocation->new_options);
    pca_model_free(invocation->modified_model);
    pca_options_free(invocation->modified_options);
    pca_stream_free(invocation->stream);
    pca_stream_free(invocation->other_stream);
    if (invocation->source != NULL) free_test_source(invocation->source);
    free(invocation->stream_before.data);
    free(invocation->output.data);
}

byte_buffer compute_expected_bytes(const call_fixture *fixture)
{
    call_invocation invocation = prepare_invocation(fixture);
    run_invocation(&invocation);
    const byte_buffer result = get_result_bytes(&invocation);
    free_invocation(&invocation);
    return result;
}
