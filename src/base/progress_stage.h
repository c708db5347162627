/* progress_stage.h: divides the progress of a call among stages, each of which reports as if it were a whole call. */
#pragma once

#include "base/context.h"

typedef struct pca_progress_stage {
    pca_context *context;
    double outer_reserved_fraction;
} pca_progress_stage;

/* The stage gets `share` of the fraction that remains of the enclosing stage or call. Until pca_set_remaining_cycles()
 * is called in it, or after it, work does not advance the fraction, but can be cancelled. */
pca_progress_stage pca_begin_progress_stage(pca_context *context, double share);
void pca_end_progress_stage(const pca_progress_stage *stage);

/* A stage that lasts until the enclosing block ends. */
#define PCA_PROGRESS_STAGE(context, share)                                                                             \
    [[gnu::cleanup(pca_end_progress_stage), maybe_unused]] const pca_progress_stage progress_stage =                   \
        pca_begin_progress_stage(context, share)
