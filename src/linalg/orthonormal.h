/* orthonormal.h: extends an orthonormal basis by a block of vectors. */
#pragma once

#include "linalg/matrix.h"

typedef struct pca_basis {
    pca_matrix vectors; /* the basis Q as columns or, with `is_transposed`, as rows; it need not be padded */
    bool is_transposed;
    uint64_t random_state;
} pca_basis;

/* coefficients = -Q' block, then block += Q coefficients. */
[[nodiscard]] bool pca_project_out(pca_context *context, const pca_basis *basis, const pca_matrix *block,
                                   const pca_matrix *coefficients);

/* Makes the columns of `block` orthonormal, in order, and orthogonal to `basis`. A linearly dependent column (a
 * breakdown) is replaced by a pseudo-random one. `is_projected` means that pca_project_out() has just been applied. */
[[nodiscard]] bool pca_orthonormalize_block(pca_context *context, pca_basis *basis, const pca_matrix *block,
                                            bool is_projected);
pca_cost pca_estimate_orthonormalize_cost(pca_context *context, int64_t row_count, int64_t basis_size, int64_t width);
