/* callback.h: the block reader of a pca_source. */
#pragma once

#include "source/block_reader.h"

typedef struct pca_callback_reader {
    pca_block_reader reader;
    pca_source source;
    const pca_output *scores; /* NULL, or an output that no block may overlap */
    pca_view first_block;
    bool holds_first_block; /* it is still valid, so the first pass does not read it again */
} pca_callback_reader;

/* Checks the fields of `source`, except its weights, and calls nothing. */
[[nodiscard]] bool pca_check_source(pca_context *context, const pca_source *source);

/* Makes an unweighted view of a checked `source`, whose first block gives the type and format. An empty source is not
 * read, and its view has no reader. `reader` must outlive `view`. */
[[nodiscard]] bool pca_open_source(pca_context *context, const pca_source *source, const pca_output *scores,
                                   pca_callback_reader *reader, pca_view *view);
