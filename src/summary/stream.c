/* stream.c: a summary that grows by one batch at a time. */
#include "summary/stream.h"

#include "base/memory.h"
#include "base/tuning.h"

static const char WIDTH_ADVICE[] =
    "an exact stream keeps min(n, d) x d matrices; raise the limit, or set a stream rank";

/* Allocates `element_count` zeros for `storage`, if `reserved_bytes` more are within the memory limit. */
static double *allocate_storage(pca_context *context, double element_count, double reserved_bytes, const char *advice,
                                pca_stream_storage *storage)
{
    *storage = (pca_stream_storage){.bytes = sizeof(double) * element_count + PCA_CACHE_LINE};
    if (!pca_check_memory_limit(context, storage->bytes + reserved_bytes, advice)) return nullptr;
    char *memory = storage->handle = pca_allocate_result(context, storage->bytes, true);
    return memory ? (double *)(memory + -(uintptr_t)memory % PCA_CACHE_LINE) : nullptr;
}

/* A looser tolerance does not count, since a fit may have other options. SVD asks for the QR factorization itself. */
static double get_summary_tolerance(const pca_options *options)
{
    if (options->backend == PCA_BACKEND_SVD) return 0;
    return options->has_tolerance ? fmin(options->tolerance, PCA_F64_TOLERANCE) : PCA_F64_TOLERANCE;
}

/* Besides its own two summaries, a stream needs memory for the summary of a batch. */
[[nodiscard]] static bool allocate_exact_storage(pca_context *context, const pca_stream *stream,
                                                 pca_stream_storage *storage)
{
    const int64_t d = stream->d, limit = stream->options.memory_limit;
    const int64_t row_bytes = (int64_t)sizeof(double) * pca_get_matrix_stride(d);
    const int64_t preferred_rows = pca_clamp(PCA_MIB / row_bytes, d / 2, pca_max(d, 4096));
    const int64_t capacity =
        pca_pad_size(limit > 0 ? pca_clamp(limit / 8 / row_bytes, 1, preferred_rows) : preferred_rows);
    const double summary_elements = pca_count_summary_elements(d);
    double *memory = allocate_storage(context, 2 * summary_elements + pca_count_buffer_elements(capacity, d),
                                      sizeof(double) * summary_elements, WIDTH_ADVICE, storage);
    if (!memory) return false;
    storage->has_summaries = true;
    storage->exact = pca_make_running_summary(memory, stream->kind, d, get_summary_tolerance(&stream->options));
    storage->buffer = pca_make_row_buffer(memory + 2 * (int64_t)summary_elements, capacity, d);
    return true;
}

/* A truncation works on a copy of the summary and the buffer. */
[[nodiscard]] static bool allocate_low_rank_storage(pca_context *context, const pca_stream *stream,
                                                    pca_stream_storage *storage)
{
    const int64_t d = stream->d, capacity = pca_count_truncation_rows(stream->max_rank);
    const double summary_elements = pca_count_low_rank_elements(stream->max_rank, d);
    const double element_count = summary_elements + pca_count_buffer_elements(capacity, d);
    double *memory = allocate_storage(context, element_count, sizeof(double) * element_count,
                                      "raise the limit, or lower the stream rank", storage);
    if (!memory) return false;
    storage->has_summaries = true;
    storage->low_rank = pca_make_low_rank(memory, stream->max_rank, d);
    storage->buffer = pca_make_row_buffer(memory + (int64_t)summary_elements, capacity, d);
    return true;
}

/* Copies the buffer of `stream` to one of at least `row_count` rows. It grows by half, if the memory limit allows. */
[[nodiscard]] static bool allocate_row_storage(pca_context *context, const pca_stream *stream, int64_t row_count,
                                               pca_stream_storage *storage)
{
    pca_record_path(PCA_PATH_STREAM_ROWS);
    const pca_row_buffer *old = &stream->storage.buffer;
    const double old_bytes = stream->storage.bytes;
    int64_t spare_rows = pca_clamp(old->capacity + old->capacity / 2, row_count, stream->d - 1) - row_count;
    while (spare_rows > 0 &&
           !pca_is_within_memory_limit(context, old_bytes + PCA_CACHE_LINE +
                                                    sizeof(double) *
                                                        pca_count_buffer_elements(row_count + spare_rows, stream->d)))
        spare_rows /= 2;
    double *memory = allocate_storage(context, pca_count_buffer_elements(row_count + spare_rows, stream->d), old_bytes,
                                      WIDTH_ADVICE, storage);
    if (!memory) return false;
    pca_row_buffer *buffer = &storage->buffer;
    *buffer = pca_make_row_buffer(memory, row_count + spare_rows, stream->d);
    buffer->matrix.rows = old->matrix.rows;
    if (old->matrix.rows == 0) return true;
    pca_copy_matrix(&old->matrix, 1, &buffer->matrix);
    memcpy(buffer->weights, old->weights, (size_t)old->matrix.rows * sizeof *old->weights);
    return true;
}

/* Redirects `setting` to a copy of its values at `memory`, and returns the end of the copy. */
static double *copy_column_values(pca_column_values *setting, double *memory)
{
    if (setting->values) setting->values = memcpy(memory, setting->values, (size_t)setting->count * sizeof *memory);
    return memory + setting->count;
}

pca_stream *pca_allocate_stream(pca_context *context, const pca_options *options, pca_summary_kind kind, int64_t d,
                                int64_t max_rank)
{
    /* No stream is usable without the moments of one row. This check keeps later integer arithmetic in range. */
    if (!pca_check_memory_limit(context, sizeof(double) * (PCA_MOMENT_ARRAYS + 1) * (double)d, "raise the limit") ||
        (kind == PCA_SUMMARY_LOW_RANK && !pca_check_column_values(context, options, d)))
        return nullptr;
    const double value_count = (double)(options->centers.count + options->scales.count);
    pca_stream *stream = pca_allocate_result(context, sizeof *stream + sizeof(double) * value_count, false);
    if (!stream) return nullptr;
    *stream = (pca_stream){*options, kind, d, max_rank, .storage.buffer.matrix = {.cols = d, .stride = d}};
    copy_column_values(&stream->options.scales, copy_column_values(&stream->options.centers, stream->column_values));
    if (kind == PCA_SUMMARY_LOW_RANK
            ? allocate_low_rank_storage(context, stream, &stream->storage)
            : d > PCA_MAX_NARROW_STREAM_COLS || allocate_exact_storage(context, stream, &stream->storage))
        return stream;
    pca_free_stream(stream);
    return nullptr;
}

void pca_free_stream(pca_stream *stream)
{
    if (stream) pca_free_handle(stream->storage.handle);
    pca_free_handle(stream);
}

/* The summary of a truncated stream, with space for more rows as in pca_clone_low_rank(). */
[[nodiscard]] static bool summarize_low_rank(pca_context *context, const pca_stream *stream, int64_t sample_count,
                                             int64_t factor_rows, pca_summary *summary)
{
    pca_view view;
    return pca_open_buffer_view(context, &stream->storage.buffer, &view) &&
           pca_clone_low_rank(context, &stream->storage.low_rank, view.sample_count + sample_count, factor_rows,
                              summary) &&
           pca_add_low_rank_batch(context, pca_get_rank_criterion(stream), summary, &view);
}

bool pca_summarize_stream(pca_context *context, const pca_stream *stream, pca_summary *summary)
{
    const pca_stream_storage *storage = &stream->storage;
    if (stream->kind == PCA_SUMMARY_LOW_RANK) return summarize_low_rank(context, stream, 0, 0, summary);
    pca_view rows;
    if (!pca_open_buffer_view(context, &storage->buffer, &rows)) return false;
    if (storage->has_summaries) return pca_compute_total_summary(context, &storage->exact, &rows, summary);
    return pca_allocate_summary(context, stream->kind, stream->d, summary) &&
           (rows.sample_count == 0 ||
            pca_summarize_view(context, &rows, &(pca_arithmetic){.type = PCA_COMPUTE_F64}, summary));
}

/* Moves the buffered rows of `stream` to the summaries of `storage`, which is its own or is new. */
[[nodiscard]] static bool flush_buffer(pca_context *context, const pca_stream *stream, pca_stream_storage *storage)
{
    if (stream->storage.buffer.matrix.rows == 0) return true;
    PCA_ARENA_SCOPE(context);
    pca_record_path(PCA_PATH_STREAM_FLUSH);
    if (stream->kind == PCA_SUMMARY_LOW_RANK) {
        pca_summary summary;
        if (!summarize_low_rank(context, stream, 0, 0, &summary)) return false;
        pca_copy_low_rank(&summary, &storage->low_rank);
    } else {
        pca_view rows;
        pca_summary_update update;
        if (!pca_open_buffer_view(context, &stream->storage.buffer, &rows) ||
            !pca_prepare_rows_update(context, &storage->exact, &rows, &update))
            return false;
        pca_apply_update(&storage->exact, &update);
    }
    storage->buffer.matrix.rows = 0;
    return true;
}

/* The rows to add: a batch or a summary. */
typedef struct addition {
    const pca_view *batch;
    const pca_summary *summary;
    int64_t sample_count;
    double weight_sum;
    bool has_f32_input;
} addition;

/* This and the next two functions change the rows of `stream` only after the last chance to fail or be cancelled. */
[[nodiscard]] static bool add_to_buffer(pca_context *context, pca_stream *stream, const pca_view *batch)
{
    pca_stream_storage *storage = &stream->storage;
    if (storage->buffer.matrix.rows + batch->sample_count > storage->buffer.capacity &&
        !flush_buffer(context, stream, storage))
        return false;
    pca_row_buffer buffer = storage->buffer;
    if (!pca_append_rows(context, batch, &buffer, nullptr, nullptr) || !pca_complete_progress(context)) return false;
    storage->buffer = buffer;
    pca_record_path(PCA_PATH_STREAM_BUFFER);
    return true;
}

[[nodiscard]] static bool add_to_low_rank(pca_context *context, pca_stream *stream, const addition *rows)
{
    pca_stream_storage *storage = &stream->storage;
    const pca_rank_criterion criterion = {&stream->options, stream->has_f32_input || rows->has_f32_input};
    if (context->progress)
        pca_set_remaining_cycles(context,
                                 pca_estimate_low_rank_cycles(context, &storage->low_rank,
                                                              rows->sample_count + storage->buffer.matrix.rows));
    pca_summary summary;
    if (!summarize_low_rank(context, stream, rows->sample_count, rows->batch ? 0 : rows->summary->matrix.rows,
                            &summary) ||
        !(rows->batch ? pca_add_low_rank_batch(context, criterion, &summary, rows->batch)
                      : pca_merge_low_rank(context, criterion, &summary, rows->summary)) ||
        !pca_complete_progress(context))
        return false;
    pca_copy_low_rank(&summary, &storage->low_rank);
    storage->buffer.matrix.rows = 0;
    return true;
}

[[nodiscard]] static bool add_to_summaries(pca_context *context, pca_stream *stream, const addition *rows)
{
    pca_running_summary *exact = &stream->storage.exact;
    pca_summary_update update;
    if (!(rows->batch ? pca_prepare_rows_update(context, exact, rows->batch, &update)
                      : pca_prepare_summary_update(context, exact, rows->summary, &update)) ||
        !pca_complete_progress(context))
        return false;
    pca_apply_update(exact, &update);
    return true;
}

static bool should_buffer(const pca_stream *stream, const pca_view *batch)
{
    const int64_t capacity = stream->storage.buffer.capacity;
    if (!stream->storage.has_summaries) return true;
    if (!pca_is_path_enabled(PCA_PATH_STREAM_BUFFER)) return false;
    if (stream->kind == PCA_SUMMARY_LOW_RANK) return batch->sample_count <= capacity / 2;
    /* A sparse batch's scatter matrix costs far less than that of the same rows made dense. */
    const bool uses_sparse_syrk = pca_is_sparse(batch) && stream->kind == PCA_SUMMARY_SCATTER;
    return batch->sample_count <=
           pca_min(capacity / 4, uses_sparse_syrk ? PCA_MAX_BUFFERED_SPARSE_ROWS : PCA_MAX_BUFFERED_DENSE_ROWS);
}

[[nodiscard]] static bool add_to_storage(pca_context *context, pca_stream *stream, const addition *rows)
{
    if (rows->batch && should_buffer(stream, rows->batch)) return add_to_buffer(context, stream, rows->batch);
    return stream->kind == PCA_SUMMARY_LOW_RANK ? add_to_low_rank(context, stream, rows)
                                                : add_to_summaries(context, stream, rows);
}

/* For a stream whose buffer holds all its rows, and cannot take `rows` as well. */
[[nodiscard]] static bool add_to_new_storage(pca_context *context, pca_stream *stream, const addition *rows)
{
    const int64_t row_count = stream->sample_count + rows->sample_count;
    pca_stream grown = *stream;
    grown.storage.handle = nullptr;
    const bool is_ok =
        (rows->batch && row_count < stream->d ? allocate_row_storage(context, stream, row_count, &grown.storage)
                                              : allocate_exact_storage(context, stream, &grown.storage) &&
                                                    flush_buffer(context, stream, &grown.storage)) &&
        add_to_storage(context, &grown, rows);
    pca_free_handle(is_ok ? stream->storage.handle : grown.storage.handle);
    if (is_ok) stream->storage = grown.storage;
    return is_ok;
}

[[nodiscard]] static bool add_rows(pca_context *context, pca_stream *stream, const addition *rows)
{
    if (rows->sample_count == 0) return pca_complete_progress(context);
    if (rows->sample_count > INT64_MAX - stream->sample_count)
        return PCA_FAIL(context, PCA_ERR_TOO_LARGE, "the stream's count of rows overflows");
    if (stream->weight_sum + rows->weight_sum > DBL_MAX / 2)
        return PCA_FAIL(context, PCA_ERR_NOT_FINITE, "the stream's sum of weights overflows a double");
    const bool has_space = stream->storage.has_summaries || (rows->batch && stream->sample_count + rows->sample_count <=
                                                                                stream->storage.buffer.capacity);
    if (!(has_space ? add_to_storage : add_to_new_storage)(context, stream, rows)) return false;
    stream->sample_count += rows->sample_count;
    stream->weight_sum += rows->weight_sum;
    stream->has_f32_input |= rows->has_f32_input;
    return true;
}

bool pca_add_batch(pca_context *context, pca_stream *stream, const pca_view *batch, bool has_f32_input)
{
    return add_rows(context, stream,
                    &(addition){batch, nullptr, batch->sample_count, batch->weight_sum, has_f32_input});
}

bool pca_add_summary(pca_context *context, pca_stream *stream, const pca_summary *summary, bool has_f32_input)
{
    const pca_moments *moments = &summary->moments;
    return add_rows(context, stream,
                    &(addition){nullptr, summary, moments->sample_count, moments->weight_sum, has_f32_input});
}

bool pca_add_stream(pca_context *context, pca_stream *stream, const pca_stream *other)
{
    pca_view rows;
    pca_summary summary;
    return other->storage.has_summaries ? pca_summarize_stream(context, other, &summary) &&
                                              pca_add_summary(context, stream, &summary, other->has_f32_input)
                                        : pca_open_buffer_view(context, &other->storage.buffer, &rows) &&
                                              pca_add_batch(context, stream, &rows, other->has_f32_input);
}
