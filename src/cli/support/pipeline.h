/* pipeline.h: processes a sequence of items on several threads, and returns them in order. */
#pragma once

#include <stddef.h>

/* Items are recycled: each starts as zero bytes, and may keep buffers until `free_item`. */
struct pipeline_stages {
    size_t item_size;
    bool (*produce_item)(void *user, void *item); /* One call at a time, in order. Returns false at the end. */
    void (*process_item)(void *user, void *item); /* Concurrent. */
    void (*free_item)(void *item);
    void *user;
};

/* `thread_count` includes the calling thread, which processes items while it waits. 0 means one for each CPU. */
struct pipeline *start_pipeline(const struct pipeline_stages *stages, int thread_count);

/* Returns the next processed item, which is valid until the next call, or nullptr at the end. */
void *take_pipeline_item(struct pipeline *pipeline);

/* Stops the threads, even before the end. Accepts nullptr. */
void free_pipeline(struct pipeline *pipeline);
