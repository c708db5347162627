/* column_blocks.h: the moments and the Gram matrix, or its R factor, of wide data that has a reader, in one pass. */
#pragma once

#include "fit/standard_form.h"

/* Completes `form`, and writes the engine's result for form->x to `result`. `operation` is PCA_COMPUTE_SCATTER or
 * PCA_COMPUTE_R_FACTOR. */
[[nodiscard]] bool pca_reduce_column_blocks(pca_context *context, pca_standard_form *form, pca_operation operation,
                                            pca_arithmetic arithmetic, const pca_matrix *result);
