/* stream.c: the calls on streams. */
#include "summary/stream.h"
#include "api/call.h"
#include "fit/fit.h"
#include "fit/fit_low_rank.h"
#include "format/serialize_stream.h"
#include "missing/detect.h"

[[nodiscard]] static bool check_width(pca_context *context, const char *name, int64_t cols, const pca_stream *stream)
{
    return cols == stream->d ||
           PCA_FAIL(context, PCA_ERR_SHAPE, "%s has %" PRId64 " columns, but the stream has %" PRId64, name, cols,
                    stream->d);
}

[[nodiscard]] static bool check_missing_policy(pca_context *context, const pca_options *options)
{
    return options->missing_policy == PCA_MISSING_ERROR ||
           PCA_FAIL(context, PCA_ERR_UNSUPPORTED,
                    "a stream reads each row once, so it cannot fit missing values: use pca_fit or pca_fit_source");
}

static const pca_options *get_stream_options(const pca_stream *stream)
{
    return pca_resolve_options(stream ? &stream->options : nullptr);
}

/* A rank of d or more discards nothing, so that stream is exact. The options of a truncated one are checked at once,
 * since rows that it has discarded cannot be fitted again. */
static pca_stream *create_stream(pca_context *context, const pca_options *options, int64_t d)
{
    const int64_t max_rank = options->stream_rank;
    if (max_rank == 0 || max_rank >= d)
        return pca_allocate_stream(context, options,
                                   pca_is_strict(options) ? PCA_SUMMARY_R_FACTOR : PCA_SUMMARY_SCATTER, d, 0);
    return pca_check_low_rank_options(context, options, max_rank)
               ? pca_allocate_stream(context, options, PCA_SUMMARY_LOW_RANK, d, max_rank)
               : nullptr;
}

pca_status pca_stream_new(const pca_options *options, int64_t n_features, pca_stream **stream, pca_error *error)
{
    pca_context context;
    pca_stream *new_stream = nullptr;
    options = pca_resolve_options(options);
    if (pca_init_context(&context, options, error) && pca_check_not_null(&context, stream, "stream") &&
        check_missing_policy(&context, options) &&
        (n_features > 0 || PCA_FAIL(&context, n_features ? PCA_ERR_ARGUMENT : PCA_ERR_SHAPE,
                                    "n_features is %" PRId64 ", but a stream needs at least 1 column", n_features)))
        new_stream = create_stream(&context, options, n_features);
    return PCA_RETURN_HANDLE(&context, new_stream, stream);
}

pca_status pca_stream_add(pca_stream *stream, const pca_input *batch, pca_error *error)
{
    pca_context context;
    pca_view view;
    if (pca_init_context(&context, get_stream_options(stream), error) &&
        pca_check_not_null(&context, stream, "stream") && pca_open_view(&context, batch, "batch", &view) &&
        check_width(&context, "batch", batch->cols, stream) && pca_set_weights(&context, batch->weights, &view) &&
        pca_check_missing_code(&context, &view, stream->options.missing_code))
        (void)pca_add_batch(&context, stream, &view, pca_has_f32_bounds(batch->type));
    return pca_end_context(&context);
}

[[nodiscard]] static bool check_mergeable(pca_context *context, const pca_stream *into, const pca_stream *from)
{
    static const char *const kind_names[] = {[PCA_SUMMARY_SCATTER] = "a scatter matrix (EIGEN, KRYLOV)",
                                             [PCA_SUMMARY_R_FACTOR] = "a triangular factor (AUTO, SVD)",
                                             [PCA_SUMMARY_LOW_RANK] = "a truncated factor (a stream rank)"};
    if (into == from) return PCA_FAIL(context, PCA_ERR_ARGUMENT, "a stream cannot be merged with itself");
    return check_width(context, "from", from->d, into) &&
           (into->kind == from->kind ||
            PCA_FAIL(context, PCA_ERR_ARGUMENT, "the streams are of different kinds: one keeps %s, the other %s",
                     kind_names[into->kind], kind_names[from->kind]));
}

pca_status pca_stream_merge(pca_stream *into, const pca_stream *from, pca_error *error)
{
    pca_context context;
    if (pca_init_context_without_progress(&context, get_stream_options(into), error) &&
        pca_check_not_null(&context, into, "into") && pca_check_not_null(&context, from, "from") &&
        check_mergeable(&context, into, from))
        (void)pca_add_stream(&context, into, from);
    return pca_end_context(&context);
}

pca_status pca_stream_fit(const pca_stream *stream, const pca_options *options, pca_model **model, pca_error *error)
{
    pca_context context;
    pca_model *new_model = nullptr;
    options = options ? options : get_stream_options(stream);
    if (pca_init_context(&context, options, error) && pca_check_not_null(&context, model, "model") &&
        pca_check_not_null(&context, stream, "stream") && check_missing_policy(&context, options))
        (void)(stream->kind == PCA_SUMMARY_LOW_RANK ? pca_fit_low_rank_stream : pca_fit_stream)(&context, options,
                                                                                                stream, &new_model);
    return PCA_RETURN_HANDLE(&context, new_model, model);
}

int64_t pca_stream_n_samples(const pca_stream *stream)
{
    return stream ? stream->sample_count : 0;
}

int64_t pca_stream_n_features(const pca_stream *stream)
{
    return stream ? stream->d : 0;
}

/* The buffered rows must be truncated first. If that fails, infinity is still an upper bound. */
double pca_stream_get_discarded_variance(const pca_stream *stream)
{
    if (!stream || stream->kind != PCA_SUMMARY_LOW_RANK) return 0;
    pca_summary summary = stream->storage.low_rank;
    pca_context context;
    const bool is_ok = pca_init_context_without_progress(&context, &stream->options, nullptr) &&
                       (stream->storage.buffer.matrix.rows == 0 || pca_summarize_stream(&context, stream, &summary));
    const double variance = is_ok ? pca_sum_discarded_variance(pca_get_rank_criterion(stream), &summary) : INFINITY;
    pca_end_context(&context);
    return variance;
}

void pca_stream_free(pca_stream *stream)
{
    pca_free_stream(stream);
}

pca_status pca_stream_to_bytes(const pca_stream *stream, void *buffer, size_t capacity, size_t *size, pca_error *error)
{
    pca_context context;
    if (pca_init_context_without_progress(&context, get_stream_options(stream), error) &&
        pca_check_not_null(&context, stream, "stream") &&
        pca_check_buffer_size(&context, pca_get_serialized_stream_size(stream), buffer, capacity, size))
        (void)pca_serialize_stream(&context, stream, buffer);
    return pca_end_context(&context);
}

pca_status pca_stream_from_bytes(const pca_options *options, const void *bytes, size_t size, pca_stream **stream,
                                 pca_error *error)
{
    pca_context context;
    pca_stream *new_stream = nullptr;
    options = pca_resolve_options(options);
    if (pca_init_context_without_progress(&context, options, error) && pca_check_not_null(&context, stream, "stream") &&
        pca_check_not_null(&context, bytes, "bytes") && check_missing_policy(&context, options) &&
        !pca_deserialize_stream(&context, options, bytes, size, &new_stream)) {
        pca_free_stream(new_stream);
        new_stream = nullptr;
    }
    return PCA_RETURN_HANDLE(&context, new_stream, stream);
}
