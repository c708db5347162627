/* fuzz_streams.c: fuzzes wide and truncated streams, given centers and scales, and feature names. */
#include "invariants.h"
#include "matrices.h"

#include <stdlib.h>

static constexpr int MAX_STEPS = 8;

/* The narrowest stream that keeps its rows. Its memory limit is too low for d x d matrices, so it saves them too. */
static constexpr int WIDE_COLS = 257;
static constexpr int WIDE_MEMORY_LIMIT = 1 << 20;

static pca_options *consume_stream_options(data_provider *provider, int64_t cols)
{
    pca_options *options = consume_options(provider);
    if (cols == WIDE_COLS) pca_options_set_memory_limit(options, WIDE_MEMORY_LIMIT);
    if (consume_one_in(provider, 2))
        pca_options_set_stream_rank(options, consume_one_in(provider, 8) ? consume_integer(provider)
                                                                         : 1 + consume_index(provider, 4));
    consume_given_values(provider, options, cols);
    return options;
}

/* Names are suffixes of one arbitrary string. */
static void set_names(data_provider *provider, pca_model *model)
{
    const int64_t d = pca_model_n_features(model), count = consume_one_in(provider, 8) ? consume_index(provider, 8) : d;
    char text[12] = {};
    for (size_t i = 0; i + 1 < sizeof text; i++) text[i] = (char)consume_index(provider, 256);
    const char **names = (const char **)allocate_exact(count, sizeof *names);
    for (int64_t j = 0; j < count; j++)
        names[j] = consume_one_in(provider, 64) ? NULL : text + consume_index(provider, sizeof text);
    if (check_status(pca_model_set_feature_names(model, names, count, &call_error))) {
        pca_model *truncated = NULL;
        const pca_status status = pca_model_truncate(model, 1, &truncated, &call_error);
        REQUIRE(check_model(status, truncated));
        for (int64_t j = 0; j < d; j++) REQUIRE(strcmp(pca_model_get_feature_name(truncated, j), names[j]) == 0);
        pca_model_free(truncated);
    }
    free((void *)names);
}

/* Frees `model`. */
static void use_model(data_provider *provider, pca_status status, pca_model *model, const pca_input *x)
{
    if (check_fitted_model(status, model)) {
        check_model_outputs(model, x, PCA_F64);
        if (consume_one_in(provider, 4)) set_names(provider, model);
    }
    pca_model_free(model);
}

/* A failed add or merge must leave the stream unchanged. In either case, the serialized stream must load. */
static void update_stream(pca_stream *stream, const pca_stream *other, const pca_input *x)
{
    const byte_buffer before = serialize_stream_bytes(stream);
    const bool is_updated = check_status(other != NULL ? pca_stream_merge(stream, other, &call_error)
                                                       : pca_stream_add(stream, x, &call_error));
    const byte_buffer after = serialize_stream_bytes(stream);
    REQUIRE(is_updated || before.size == 0 || after.size == 0 || are_buffers_equal(before, after));
    pca_stream *copy = NULL;
    REQUIRE(after.size == 0 || pca_stream_from_bytes(NULL, after.data, after.size, &copy, &call_error) == PCA_OK);
    REQUIRE(copy == NULL || pca_stream_n_samples(copy) == pca_stream_n_samples(stream));
    REQUIRE(pca_stream_get_discarded_variance(stream) >= 0);
    pca_stream_free(copy);
    free(before.data);
    free(after.data);
}

static void run_step(data_provider *provider, const pca_options *options, pca_stream *const *streams)
{
    const int index = consume_index(provider, 2), step = consume_index(provider, 6);
    const int64_t cols = pca_stream_n_features(streams[0]);
    const owned_input x = consume_matrix(
        provider, consume_index(provider, cols < WIDE_COLS && consume_one_in(provider, 4) ? 80 : 6), cols);
    if (step < 4) {
        update_stream(streams[index], step == 0 ? streams[1 - index] : NULL, &x.view);
    } else {
        pca_model *model = NULL;
        const pca_status status =
            step == 4
                ? pca_fit(options, &x.view, &model, &call_error)
                : pca_stream_fit(streams[index], consume_one_in(provider, 2) ? options : NULL, &model, &call_error);
        use_model(provider, status, model, &x.view);
    }
    free_owned_input(&x);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    data_provider provider = {.data = data, .remaining_bytes = size};
    const int64_t cols = consume_one_in(&provider, 16) ? WIDE_COLS : 1 + consume_index(&provider, 8);
    pca_options *options = NULL;
    pca_stream *streams[2] = {};
    for (int i = 0; i < 2; i++) {
        if (i == 0 || consume_one_in(&provider, 2)) {
            pca_options_free(options);
            options = consume_stream_options(&provider, cols);
        }
        check_status(pca_stream_new(options, cols, &streams[i], &call_error));
    }
    for (int step = 0; step < MAX_STEPS && provider.remaining_bytes > 0 && streams[0] != NULL && streams[1] != NULL;
         step++)
        run_step(&provider, options, streams);
    pca_options_free(options);
    pca_stream_free(streams[0]);
    pca_stream_free(streams[1]);
    return 0;
}
