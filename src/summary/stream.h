/* stream.h: a summary that grows by one batch at a time.
 *
 * Its rows are those of `exact` and `buffer`. Small batches are buffered until there are enough to summarize cheaply.
 *
 * A wide exact stream has no summaries, and a buffer that grows, until it has as many rows as columns. A truncated
 * stream has `low_rank` in place of `exact`. */
#pragma once

#include "summary/low_rank.h"
#include "summary/row_buffer.h"
#include "summary/running_summary.h"

typedef struct pca_stream_storage {
    void *handle; /* the allocation that holds the arrays below */
    double bytes;
    bool has_summaries;
    pca_running_summary exact;
    pca_summary low_rank;
    pca_row_buffer buffer;
} pca_stream_storage;

struct pca_stream {
    pca_options options;
    pca_summary_kind kind;
    int64_t d, max_rank; /* `max_rank` is 0 unless `kind` is PCA_SUMMARY_LOW_RANK, and then it is below d */
    int64_t sample_count;
    double weight_sum;
    bool has_f32_input; /* whether any batch was f32, f16 or bf16 */
    pca_stream_storage storage;
    double column_values[]; /* the given centers and scales of `options` */
};

/* Returns NULL on failure. */
[[nodiscard]] pca_stream *pca_allocate_stream(pca_context *context, const pca_options *options, pca_summary_kind kind,
                                              int64_t d, int64_t max_rank);
void pca_free_stream(pca_stream *stream);

/* On failure, these leave the stream's rows unchanged. `summary` and `other` have its kind and width. */
[[nodiscard]] bool pca_add_batch(pca_context *context, pca_stream *stream, const pca_view *batch, bool has_f32_input);
[[nodiscard]] bool pca_add_summary(pca_context *context, pca_stream *stream, const pca_summary *summary,
                                   bool has_f32_input);
[[nodiscard]] bool pca_add_stream(pca_context *context, pca_stream *stream, const pca_stream *other);

/* One summary of all the rows, in the context's arena. */
[[nodiscard]] bool pca_summarize_stream(pca_context *context, const pca_stream *stream, pca_summary *summary);

static inline pca_rank_criterion pca_get_rank_criterion(const pca_stream *stream)
{
    return (pca_rank_criterion){&stream->options, stream->has_f32_input};
}
