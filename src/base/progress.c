/* progress.c: calls a context's progress callback and records cancellation. context.h and progress_stage.h
 * declare these functions. */
#include "base/progress_stage.h"
#include "base/tuning.h"

#include <math.h>

/* The reported fraction is completed / expected cycles up to this value, and then approaches 1 along a hyperbola with
 * the same slope, so that work that exceeds its estimate still advances. */
constexpr double LINEAR_LIMIT = 0.9;

void pca_set_remaining_cycles(pca_context *context, double cycles)
{
    context->expected_cycles = (double)context->completed_cycles + cycles;
}

static bool report_progress(pca_context *context, double fraction)
{
    fraction = (1 - fraction) * context->stage_start_fraction + fraction * (1 - context->reserved_fraction);
    context->reported_fraction = fraction = fmax(context->reported_fraction, fraction);
    if (!context->is_cancelled && context->progress(fraction, context->progress_user) != 0)
        context->is_cancelled = true;
    return !context->is_cancelled ||
           PCA_FAIL(context, PCA_ERR_CANCELLED, "cancelled by the progress callback at %.0f%%", 100 * fraction);
}

bool pca_add_progress(pca_context *context, int64_t worker, double cycles)
{
    if (!context->progress) return true;
    context->completed_cycles += (int64_t)cycles;
    const double completed = (double)context->completed_cycles;
    if (worker != 0 || completed < context->next_report_cycles) return !context->is_cancelled;
    context->next_report_cycles = completed + fmin(context->expected_cycles / 100, PCA_MAX_PROGRESS_INTERVAL_CYCLES);
    const double ratio = completed / fmax(context->expected_cycles, 1);
    if (ratio <= LINEAR_LIMIT) return report_progress(context, ratio);
    return report_progress(context, 1 - (1 - LINEAR_LIMIT) * (1 - LINEAR_LIMIT) / (ratio + 1 - 2 * LINEAR_LIMIT));
}

bool pca_complete_progress(pca_context *context)
{
    return !context->progress || report_progress(context, 1);
}

static void restart_progress(pca_context *context, double reserved_fraction)
{
    context->stage_start_fraction = context->reported_fraction;
    context->reserved_fraction = reserved_fraction;
    context->completed_cycles = 0;
    context->next_report_cycles = 0;
    context->expected_cycles = INFINITY;
}

pca_progress_stage pca_begin_progress_stage(pca_context *context, double share)
{
    const pca_progress_stage stage = {context, context->reserved_fraction};
    const double remaining = fmax(1 - context->reserved_fraction - context->reported_fraction, 0);
    /* Only the call itself may report a fraction of 1. */
    restart_progress(context, context->reserved_fraction + fmax((1 - share) * remaining, DBL_EPSILON));
    return stage;
}

void pca_end_progress_stage(const pca_progress_stage *stage)
{
    restart_progress(stage->context, stage->outer_reserved_fraction);
}
