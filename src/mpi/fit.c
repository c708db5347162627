/* fit.c: merges the ranks' streams in a binary tree, fits the result on rank 0, and broadcasts the model. */
#include "mpi/communicator.h"

#include <inttypes.h>
#include <stdlib.h>

/* Each step of a reduction is collective and ends in pca_reduce_status(), so all ranks stop after the same one. */
typedef struct reduction {
    pca_communicator communicator;
    const pca_options *options;
    pca_stream *merged_stream; /* this rank's rows, then those of its subtree */
    pca_model *model;
    void *buffer; /* a serialized stream or model, of `size` bytes */
    size_t size;
} reduction;

static bool is_ok(const reduction *r)
{
    return r->communicator.status == PCA_OK;
}

/* Freeing a large block that glibc has mapped would raise the host's mmap and trim thresholds, so it is shrunk first.
 * Without `volatile`, the compiler may remove the realloc. */
static void free_buffer(void *buffer)
{
    if (!buffer) return;
    void *shrunk = realloc(buffer, 1);
    void *volatile live_block = shrunk ? shrunk : buffer;
    free(live_block);
}

static void allocate_buffer(reduction *r)
{
    free_buffer(r->buffer);
    r->buffer = malloc(r->size);
    if (!r->buffer)
        pca_set_rank_error(&r->communicator, PCA_ERR_MEMORY, "cannot allocate %zu bytes for a message", r->size);
}

static void serialize_stream(reduction *r, const pca_stream *stream)
{
    pca_communicator *communicator = &r->communicator;
    if (is_ok(r)) communicator->status = pca_stream_to_bytes(stream, nullptr, 0, &r->size, &communicator->error);
    if (is_ok(r)) allocate_buffer(r);
    if (is_ok(r))
        communicator->status = pca_stream_to_bytes(stream, r->buffer, r->size, &r->size, &communicator->error);
}

/* Serializes `local` into `buffer`, and deserializes that into `merged_stream`, which validates this rank's options. */
[[nodiscard]] static bool copy_local_stream(reduction *r, const pca_stream *local)
{
    pca_communicator *communicator = &r->communicator;
    serialize_stream(r, local);
    if (is_ok(r))
        communicator->status =
            pca_stream_from_bytes(r->options, r->buffer, r->size, &r->merged_stream, &communicator->error);
    return pca_reduce_status(communicator);
}

/* The merge detects streams of different kinds. */
[[nodiscard]] static bool check_width_against_root(reduction *r)
{
    const int64_t feature_count = pca_stream_n_features(r->merged_stream);
    const int64_t root_feature_count = pca_broadcast_integer(&r->communicator, feature_count);
    if (feature_count != root_feature_count)
        pca_set_rank_error(&r->communicator, PCA_ERR_SHAPE,
                           "the stream has %" PRId64 " columns, but rank 0's has %" PRId64, feature_count,
                           root_feature_count);
    return pca_reduce_status(&r->communicator);
}

/* Streams differ in size. So a child offers its size, or 0 if it has failed; its parent replies with the same size, or
 * with 0 if it has failed; and then that many bytes follow. */
static void send_to_parent(reduction *r, int parent_rank)
{
    uint64_t size = is_ok(r) ? r->size : 0;
    pca_send_bytes(&r->communicator, parent_rank, &size, sizeof size);
    pca_receive_bytes(&r->communicator, parent_rank, &size, sizeof size);
    pca_send_bytes(&r->communicator, parent_rank, r->buffer, size);
}

static void merge_child(reduction *r, int child_rank)
{
    pca_communicator *communicator = &r->communicator;
    uint64_t size = 0;
    pca_receive_bytes(communicator, child_rank, &size, sizeof size);
    r->size = size;
    if (size > 0 && is_ok(r)) allocate_buffer(r);
    if (!is_ok(r)) size = 0;
    pca_send_bytes(communicator, child_rank, &size, sizeof size);
    pca_receive_bytes(communicator, child_rank, r->buffer, size);
    if (size == 0 || !is_ok(r)) return;
    pca_stream *child_stream = nullptr;
    communicator->status = pca_stream_from_bytes(r->options, r->buffer, r->size, &child_stream, &communicator->error);
    if (is_ok(r)) communicator->status = pca_stream_merge(r->merged_stream, child_stream, &communicator->error);
    pca_stream_free(child_stream);
}

/* A rank's lowest set bit is the distance to its parent, and its children lie at each smaller power of two. */
[[nodiscard]] static bool merge_up_tree(reduction *r)
{
    pca_communicator *communicator = &r->communicator;
    bool has_children = false;
    int64_t distance = 1;
    for (; distance < communicator->size && (communicator->rank & distance) == 0; distance *= 2) {
        if (communicator->rank + distance >= communicator->size) continue;
        merge_child(r, (int)(communicator->rank + distance));
        has_children = true;
    }
    if (communicator->rank != 0) {
        if (has_children) serialize_stream(r, r->merged_stream);
        send_to_parent(r, (int)(communicator->rank - distance));
    }
    return pca_reduce_status(communicator);
}

/* Only one rank fits, since ranks with different processors or thread counts would round differently. */
[[nodiscard]] static bool fit_on_root(reduction *r)
{
    pca_communicator *communicator = &r->communicator;
    if (communicator->rank == 0) {
        pca_model *model = nullptr;
        communicator->status = pca_stream_fit(r->merged_stream, r->options, &model, &communicator->error);
        if (is_ok(r)) communicator->status = pca_model_to_bytes(model, nullptr, 0, &r->size, &communicator->error);
        if (is_ok(r)) allocate_buffer(r);
        if (is_ok(r))
            communicator->status = pca_model_to_bytes(model, r->buffer, r->size, &r->size, &communicator->error);
        pca_model_free(model);
    }
    r->size = (size_t)pca_broadcast_integer(communicator, (int64_t)r->size);
    if (communicator->rank != 0) allocate_buffer(r);
    return pca_reduce_status(communicator);
}

[[nodiscard]] static bool broadcast_model(reduction *r)
{
    pca_communicator *communicator = &r->communicator;
    pca_broadcast_bytes(communicator, r->buffer, r->size);
    if (is_ok(r)) communicator->status = pca_model_from_bytes(r->buffer, r->size, &r->model, &communicator->error);
    return pca_reduce_status(communicator);
}

pca_status pca_mpi_fit_stream(MPI_Comm comm, const pca_stream *local, const pca_options *options, pca_model **model,
                              pca_error *error)
{
    reduction r = {.options = options};
    const bool is_open = pca_open_communicator(&r.communicator, comm);
    if (!local)
        pca_set_rank_error(&r.communicator, PCA_ERR_ARGUMENT,
                           "local is NULL; a rank with no rows passes an empty stream");
    if (!model) pca_set_rank_error(&r.communicator, PCA_ERR_ARGUMENT, "model is NULL");

    const bool is_fitted = is_open && copy_local_stream(&r, local) && check_width_against_root(&r) &&
                           merge_up_tree(&r) && fit_on_root(&r) && broadcast_model(&r);

    if (model) *model = is_fitted ? r.model : nullptr;
    if (!is_fitted) pca_model_free(r.model);
    pca_stream_free(r.merged_stream);
    free_buffer(r.buffer);
    return pca_close_communicator(&r.communicator, error);
}
