/* row_blocks.h: delivers any view as blocks of whole rows that can be packed. */
#pragma once

#include "source/block_reader.h"

/* As pca_for_each_block(), for an untransposed view that need not have a reader. A sparse block is row-major. */
[[nodiscard]] bool pca_for_each_whole_row_block(pca_context *context, const pca_view *x, double result_elements,
                                                pca_row_block_fn *process, const void *state);
