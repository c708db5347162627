/* context.c: the status, working memory and worker count of one API call. */
#include "base/context.h"

#include "base/memory.h"
#include "base/resource_limits.h"
#include "base/tuning.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

/* The header of a block of working memory. */
struct pca_allocation {
    pca_allocation *previous;
    int64_t bytes;
};

pca_status pca_end_context(pca_context *context)
{
    pca_free_thread_pool(context->pool);
    pca_reset_arena(context, nullptr);
    pca_arena_trim(&context->arena);
    return context->status;
}

void pca_set_error(pca_context *context, pca_status status, int64_t row, int64_t col, const char *format, ...)
{
    if (context->status != PCA_OK) return;
    context->status = status;
    if (!context->error) return;
    *context->error = (pca_error){.row = row, .col = col};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context->error->message, sizeof context->error->message, format, arguments);
    va_end(arguments);
    /* A path or a name may contain control characters, but the message must be one line. */
    for (char *c = context->error->message; *c; c++)
        if ((unsigned char)*c < ' ') *c = '?';
}

bool pca_is_within_memory_limit(pca_context *context, double bytes)
{
    const double total_bytes = (double)context->allocated_bytes + bytes;
    if (context->memory_limit == 0 && total_bytes <= PCA_MAX_UNCHECKED_BYTES) return true;
    if (context->memory_limit == 0) context->memory_limit = pca_get_memory_limit();
    /* The second bound exceeds any address space, and keeps later size arithmetic from overflowing int64_t. */
    return total_bytes <= (double)context->memory_limit && total_bytes <= fmin(0x1p56, (double)PTRDIFF_MAX);
}

bool pca_report_memory_error(pca_context *context, double bytes, const char *advice)
{
    return PCA_FAIL(context, PCA_ERR_TOO_LARGE,
                    "the call needs %.0f bytes, but the memory limit is %" PRId64 " bytes: %s",
                    (double)context->allocated_bytes + bytes, context->memory_limit, advice);
}

/* Returns the memory limit minus the allocated bytes and `bytes`, or INT64_MAX if the limit has not been read. */
static int64_t get_remaining_bytes(const pca_context *context, int64_t bytes)
{
    return context->memory_limit > 0 ? pca_max(context->memory_limit - context->allocated_bytes - bytes, 0) : INT64_MAX;
}

static void *record_allocation(pca_context *context, void *memory, int64_t bytes)
{
    if (memory)
        context->allocated_bytes += bytes;
    else
        pca_set_error(context, PCA_ERR_MEMORY, -1, -1, "could not allocate %" PRId64 " bytes", bytes);
    return memory;
}

void *pca_allocate_result(pca_context *context, double bytes, bool is_zeroed)
{
    if (!pca_check_memory_limit(context, bytes, "raise the limit")) return nullptr;
    const int64_t size = (int64_t)bytes;
    /* Freed blocks no longer count against the limit or the estimate, but their pages are still resident. */
    if (size >= PCA_HUGE_PAGE_BYTES || pca_arena_get_spare_bytes(&context->arena) > get_remaining_bytes(context, size))
        pca_arena_trim(&context->arena);
    return record_allocation(context, pca_allocate_handle(size, is_zeroed), size);
}

void *pca_allocate(pca_context *context, int64_t count, int64_t element_size)
{
    const double bytes = (double)count * (double)element_size + sizeof(pca_allocation) + PCA_CACHE_LINE;
    if (!pca_check_memory_limit(context, bytes, "raise the limit")) return nullptr;
    void *block = pca_arena_push(&context->arena, (int64_t)bytes, get_remaining_bytes(context, (int64_t)bytes));
    pca_allocation *allocation = record_allocation(context, block, (int64_t)bytes);
    if (!allocation) return nullptr;
    *allocation = (pca_allocation){context->arena_top, (int64_t)bytes};
    context->arena_top = allocation;
    char *start = (char *)(allocation + 1);
    return start + -(uintptr_t)start % PCA_CACHE_LINE;
}

double *pca_allocate_zeros(pca_context *context, int64_t count)
{
    double *zeros = pca_allocate(context, count, sizeof *zeros);
    return zeros ? memset(zeros, 0, (size_t)count * sizeof *zeros) : nullptr;
}

void pca_reset_arena(pca_context *context, const pca_allocation *mark)
{
    while (context->arena_top != mark) {
        pca_allocation *allocation = context->arena_top;
        context->arena_top = allocation->previous;
        context->allocated_bytes -= allocation->bytes;
        pca_arena_pop(&context->arena, allocation, allocation->bytes);
    }
}

int64_t pca_count_workers(pca_context *context, double cycles)
{
    /* With w workers, the time to start them or dispatch to them grows as w and the work as 1 / w, so the optimal w^2
     * is proportional to work / overhead. */
    const double amortized_cycles = fmax(cycles, PCA_PARALLEL_FRACTION * context->min_total_cycles);
    const double count_squared =
        2 * fmin(amortized_cycles / PCA_THREAD_START_CYCLES, cycles / PCA_THREAD_DISPATCH_CYCLES);
    if (count_squared < 4) return 1;
    if (context->thread_count <= 0) context->thread_count = pca_get_thread_limit();
    return pca_min(context->thread_count, (int64_t)fmin(sqrt(count_squared), PCA_MAX_THREADS));
}
