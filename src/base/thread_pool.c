/* thread_pool.c: the threads of one API call. They start when first needed and are joined before the call returns. */
#include "base/thread_pool.h"

#include "base/trace.h"
#include "base/tuning.h"

#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

constexpr size_t STACK_BYTES = PCA_MIB;

/* `batch` and `shared_tasks` each hold a count, shifted by this, above the batch's worker count. */
constexpr int COUNT_SHIFT = 16;

typedef struct worker_thread {
    alignas(PCA_CACHE_LINE) _Atomic int64_t claimed_batch; /* the last batch whose task of this index was claimed */
    pca_thread_pool *pool;
    pthread_t thread;
    bool is_started, is_exiting;
} worker_thread;

/* A batch is the tasks of one pca_run_tasks(). Task i is reserved for worker i, whose cache may hold its data from the
 * previous batch, but another worker steals it if that one is late. Any further tasks are shared.
 *
 * A worker reads `run`, `state` and `task_count` only after claiming a task, and the next batch is not posted until all
 * tasks have finished. Counters with different writers have their own cache lines. */
struct pca_thread_pool {
    alignas(PCA_CACHE_LINE) _Atomic int64_t batch;
    pca_task_fn *run;
    void *state;
    int64_t task_count;
    atomic_bool is_closed;
    alignas(PCA_CACHE_LINE) _Atomic int64_t shared_tasks; /* that are unclaimed */
    alignas(PCA_CACHE_LINE) _Atomic int64_t unfinished_count;
    alignas(PCA_CACHE_LINE) _Atomic int64_t sleeping_count;
    _Atomic int64_t thread_count, requested_count; /* including the calling thread, and any that failed to start */
    pthread_mutex_t mutex;                         /* guards sleeping on `condition`, and `is_exiting` */
    pthread_cond_t condition;
    void *allocation;
    worker_thread workers[PCA_MAX_THREADS];
};

static int64_t get_worker_count(int64_t word)
{
    return word & ((1 << COUNT_SHIFT) - 1);
}

static void pause_processor(void)
{
#ifdef __x86_64__
    __builtin_ia32_pause();
#elifdef __aarch64__
    __asm__ volatile("isb");
#endif
}

static void wake_workers(pca_thread_pool *pool)
{
    if (pool->sleeping_count == 0) return;
    pthread_mutex_lock(&pool->mutex);
    pthread_cond_broadcast(&pool->condition);
    pthread_mutex_unlock(&pool->mutex);
}

static void run_task(pca_thread_pool *pool, int64_t task, int64_t worker)
{
    pool->run(pool->state, task, worker);
    if (--pool->unfinished_count == 0 && worker != 0) wake_workers(pool);
}

static void claim_reserved_task(pca_thread_pool *pool, int64_t batch, int64_t task, int64_t worker)
{
    int64_t claimed = pool->workers[task].claimed_batch;
    if (claimed < batch && atomic_compare_exchange_strong(&pool->workers[task].claimed_batch, &claimed, batch))
        run_task(pool, task, worker);
}

static void claim_shared_tasks(pca_thread_pool *pool, int64_t worker)
{
    for (int64_t word = pool->shared_tasks; word >> COUNT_SHIFT > 0 && worker < get_worker_count(word);
         word = pool->shared_tasks)
        if (atomic_compare_exchange_weak(&pool->shared_tasks, &word, word - (1 << COUNT_SHIFT)))
            run_task(pool, pool->task_count - (word >> COUNT_SHIFT), worker);
}

/* Worker 0 waits for `batch` to finish. The others wait for the next batch, even one with no task for them, so that
 * they keep polling while batches arrive in quick succession. */
static bool is_ready(pca_thread_pool *pool, int64_t worker, int64_t batch)
{
    return worker == 0 ? pool->unfinished_count == 0 : pool->batch != batch || pool->is_closed;
}

static bool spin_until_ready(pca_thread_pool *pool, int64_t worker, int64_t batch, int poll_count)
{
    for (int poll = 0; poll < poll_count; poll++) {
        if (is_ready(pool, worker, batch)) return true;
        pause_processor();
    }
    return false;
}

/* On a busy processor, yielding gives up a whole time slice. So only idle workers yield: nothing waits for them. */
static void wait_until_ready(pca_thread_pool *pool, int64_t worker, int64_t batch)
{
    if (worker == 0 && spin_until_ready(pool, worker, batch, PCA_THREAD_SPIN_COUNT)) return;
    for (int poll = 0; worker != 0 && poll < PCA_THREAD_YIELD_COUNT; poll++) {
        if (is_ready(pool, worker, batch)) return;
        sched_yield();
    }
    pthread_mutex_lock(&pool->mutex);
    pool->sleeping_count++;
    while (!is_ready(pool, worker, batch)) pthread_cond_wait(&pool->condition, &pool->mutex);
    pool->sleeping_count--;
    pthread_mutex_unlock(&pool->mutex);
}

static void run_batch(pca_thread_pool *pool, int64_t worker, int64_t batch)
{
    const int64_t worker_count = get_worker_count(batch);
    if (worker < worker_count) {
        claim_reserved_task(pool, batch, worker, worker);
        claim_shared_tasks(pool, worker);
    }
    if (spin_until_ready(pool, worker, batch, PCA_THREAD_STEAL_POLL_COUNT)) return;
    for (int64_t i = 1; worker < worker_count && i < worker_count && pool->unfinished_count > 0; i++)
        claim_reserved_task(pool, batch, (worker + i) % worker_count, worker);
    wait_until_ready(pool, worker, batch);
}

static void start_threads(pca_thread_pool *pool);

static void *run_worker(void *argument)
{
    worker_thread *self = argument;
    pca_thread_pool *pool = self->pool;
    start_threads(pool);
    while (!pool->is_closed) run_batch(pool, self - pool->workers, pool->batch);
    pthread_mutex_lock(&pool->mutex);
    self->is_exiting = true;
    pthread_mutex_unlock(&pool->mutex);
    return nullptr;
}

static size_t tls_bytes;

/* Adds a module's thread-local storage to `tls_bytes`, with the maximum padding that its alignment can cause. */
static int add_module_tls(struct dl_phdr_info *module, size_t, void *)
{
    for (int i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_TLS)
            tls_bytes += module->dlpi_phdr[i].p_memsz + 4 * module->dlpi_phdr[i].p_align;
    return 0;
}

static void measure_tls(void)
{
    dl_iterate_phdr(add_module_tls, nullptr);
}

/* glibc subtracts the static thread-local storage, whose size is fixed at startup, from the requested stack size. */
static size_t get_stack_size(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, measure_tls);
    return STACK_BYTES + tls_bytes;
}

/* Each new thread helps to start the rest, so that starting n takes O(log n) time. The threads block asynchronous
 * signals, which the host program does not expect them to receive. */
static void start_threads(pca_thread_pool *pool)
{
    pthread_attr_t attributes;
    if (pool->thread_count >= pool->requested_count || pthread_attr_init(&attributes) != 0) return;
    pthread_attr_setstacksize(&attributes, get_stack_size());
    sigset_t blocked_signals, previous_mask;
    sigfillset(&blocked_signals);
    sigdelset(&blocked_signals, SIGSEGV);
    sigdelset(&blocked_signals, SIGBUS);
    sigdelset(&blocked_signals, SIGFPE);
    pthread_sigmask(SIG_BLOCK, &blocked_signals, &previous_mask);
    for (int64_t index = pool->thread_count; index < pool->requested_count && !pool->is_closed;
         index = pool->thread_count) {
        if (!atomic_compare_exchange_weak(&pool->thread_count, &index, index + 1)) continue;
        worker_thread *worker = &pool->workers[index];
        worker->pool = pool;
        worker->is_started = pthread_create(&worker->thread, &attributes, run_worker, worker) == 0;
    }
    pthread_sigmask(SIG_SETMASK, &previous_mask, nullptr);
    pthread_attr_destroy(&attributes);
}

static pca_thread_pool *create_pool(void)
{
    char *allocation = calloc(1, sizeof(pca_thread_pool) + PCA_CACHE_LINE);
    if (!allocation) return nullptr;
    pca_thread_pool *pool = (void *)(allocation + -(uintptr_t)allocation % PCA_CACHE_LINE);
    pool->allocation = allocation;
    pool->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    pool->condition = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    pool->thread_count = 1;
    return pool;
}

/* Posting the tasks first lets each new thread work as soon as it has started. */
static void post_batch(pca_thread_pool *pool, int64_t worker_count, int64_t task_count, pca_task_fn *run, void *state)
{
    pca_record_path(PCA_PATH_THREADS);
    pool->run = run;
    pool->state = state;
    pool->unfinished_count = pool->task_count = task_count;
    if (task_count > worker_count) pool->shared_tasks = (task_count - worker_count) << COUNT_SHIFT | worker_count;
    pool->batch = ((pool->batch >> COUNT_SHIFT) + 1) << COUNT_SHIFT | worker_count;
    wake_workers(pool);
    if (worker_count > pool->requested_count) pool->requested_count = worker_count;
    start_threads(pool);
}

void pca_run_tasks(pca_thread_pool **pool, int64_t worker_count, int64_t task_count, pca_task_fn *run, void *state)
{
    worker_count = pca_min(worker_count, task_count);
    if (worker_count > 1 && !*pool) *pool = create_pool();
    if (worker_count > 1 && *pool) {
        post_batch(*pool, worker_count, task_count, run, state);
        run_batch(*pool, 0, (*pool)->batch);
    } else {
        for (int64_t task = 0; task < task_count; task++) run(state, task, 0);
    }
}

/* A worker that waits for a busy processor would delay the call by a time slice, so it gets the caller's. The lock
 * keeps it alive meanwhile: glibc would apply the affinity of a finished thread to the caller. */
static void move_to_calling_processor(pca_thread_pool *pool, const worker_thread *worker)
{
    cpu_set_t processor = {};
    CPU_SET((unsigned)sched_getcpu(), &processor);
    pthread_mutex_lock(&pool->mutex);
    if (!worker->is_exiting) pthread_setaffinity_np(worker->thread, sizeof processor, &processor);
    pthread_mutex_unlock(&pool->mutex);
}

/* Polling first avoids the latency of waking the calling thread. The workers share `*remaining_polls`. */
static void join_worker(pca_thread_pool *pool, const worker_thread *worker, int *remaining_polls)
{
    while (pthread_tryjoin_np(worker->thread, nullptr) != 0) {
        if (--*remaining_polls < 0) {
            move_to_calling_processor(pool, worker);
            pthread_join(worker->thread, nullptr);
            return;
        }
        pause_processor();
    }
}

/* A worker is started by one of lower index, so its fields are final once those have been joined. */
void pca_free_thread_pool(pca_thread_pool *pool)
{
    if (!pool) return;
    pool->is_closed = true;
    wake_workers(pool);
    int remaining_polls = PCA_THREAD_JOIN_POLL_COUNT;
    for (int64_t worker = 1; worker < pool->thread_count; worker++)
        if (pool->workers[worker].is_started) join_worker(pool, &pool->workers[worker], &remaining_polls);
    pthread_cond_destroy(&pool->condition);
    pthread_mutex_destroy(&pool->mutex);
    free(pool->allocation);
}
