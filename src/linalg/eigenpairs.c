/* eigenpairs.c: allocates the result of an eigensolver. */
#include "linalg/eigenpairs.h"

bool pca_allocate_eigenpairs(pca_context *context, int64_t order, int64_t value_count, int64_t vector_count,
                             pca_eigenpairs *pairs)
{
    *pairs = (pca_eigenpairs){.count = value_count, .values = pca_allocate_zeros(context, pca_pad_size(value_count))};
    return pairs->values && pca_allocate_matrix(context, order, vector_count, &pairs->vectors);
}
