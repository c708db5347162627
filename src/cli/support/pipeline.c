/* pipeline.c: a ring of items, which each thread produces under a lock and processes outside it. */
#include "cli/support/pipeline.h"

#include "cli/support/cli_util.h"

#include <pthread.h>
#include <sched.h>

/* The serial stages limit the speedup, and every item holds memory. */
constexpr int MAX_THREADS = 8;
constexpr int ITEMS_PER_THREAD = 3;

struct pipeline {
    struct pipeline_stages stages;
    void *items[MAX_THREADS * ITEMS_PER_THREAD];
    size_t capacity;
    pthread_t workers[MAX_THREADS];
    int worker_count;

    pthread_mutex_t mutex; /* guards the members below */
    pthread_cond_t state_changed;
    bool is_processed[MAX_THREADS * ITEMS_PER_THREAD];
    size_t produced_count, taken_count, released_count;
    bool has_ended;
};

/* Called with the mutex locked. Returns false if the ring is full or the sequence has ended. */
static bool run_next_item(struct pipeline *pipeline)
{
    if (pipeline->has_ended || pipeline->produced_count - pipeline->released_count == pipeline->capacity) return false;
    const size_t index = pipeline->produced_count % pipeline->capacity;
    if (pipeline->stages.produce_item(pipeline->stages.user, pipeline->items[index])) {
        pipeline->produced_count++;
        pthread_mutex_unlock(&pipeline->mutex);
        pipeline->stages.process_item(pipeline->stages.user, pipeline->items[index]);
        pthread_mutex_lock(&pipeline->mutex);
        pipeline->is_processed[index] = true;
    } else {
        pipeline->has_ended = true;
    }
    pthread_cond_broadcast(&pipeline->state_changed);
    return true;
}

static void *run_worker(void *argument)
{
    struct pipeline *pipeline = argument;
    pthread_mutex_lock(&pipeline->mutex);
    while (!pipeline->has_ended)
        if (!run_next_item(pipeline)) pthread_cond_wait(&pipeline->state_changed, &pipeline->mutex);
    pthread_mutex_unlock(&pipeline->mutex);
    return nullptr;
}

static int count_cpus(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : MAX_THREADS;
}

struct pipeline *start_pipeline(const struct pipeline_stages *stages, int thread_count)
{
    thread_count = (int)get_min(thread_count > 0 ? thread_count : count_cpus(), MAX_THREADS);
    struct pipeline *pipeline = resize_array(nullptr, 1, sizeof *pipeline);
    *pipeline = (struct pipeline){.stages = *stages,
                                  .capacity = thread_count * ITEMS_PER_THREAD,
                                  .mutex = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
                                  .state_changed = PTHREAD_COND_INITIALIZER};
    for (size_t i = 0; i < pipeline->capacity; i++) pipeline->items[i] = allocate_zeroed(1, stages->item_size);
    /* The calling thread does the work of any that fail to start. */
    while (pipeline->worker_count < thread_count - 1 &&
           pthread_create(&pipeline->workers[pipeline->worker_count], nullptr, run_worker, pipeline) == 0)
        pipeline->worker_count++;
    return pipeline;
}

void *take_pipeline_item(struct pipeline *pipeline)
{
    pthread_mutex_lock(&pipeline->mutex);
    pipeline->released_count = pipeline->taken_count;
    pthread_cond_broadcast(&pipeline->state_changed);
    const size_t index = pipeline->taken_count % pipeline->capacity;
    while (!pipeline->is_processed[index] &&
           !(pipeline->has_ended && pipeline->taken_count == pipeline->produced_count))
        if (!run_next_item(pipeline)) pthread_cond_wait(&pipeline->state_changed, &pipeline->mutex);
    const bool has_item = pipeline->is_processed[index];
    pipeline->is_processed[index] = false;
    pipeline->taken_count += has_item;
    pthread_mutex_unlock(&pipeline->mutex);
    return has_item ? pipeline->items[index] : nullptr;
}

void free_pipeline(struct pipeline *pipeline)
{
    if (!pipeline) return;
    pthread_mutex_lock(&pipeline->mutex);
    pipeline->has_ended = true;
    pthread_cond_broadcast(&pipeline->state_changed);
    pthread_mutex_unlock(&pipeline->mutex);
    for (int i = 0; i < pipeline->worker_count; i++) pthread_join(pipeline->workers[i], nullptr);
    for (size_t i = 0; i < pipeline->capacity; i++) {
        pipeline->stages.free_item(pipeline->items[i]);
        free(pipeline->items[i]);
    }
    free(pipeline);
}
