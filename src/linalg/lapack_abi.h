/* lapack_abi.h: the version and the integer width of the LAPACK that the process has loaded. */
#pragma once

#include "base/context.h"

typedef struct pca_lapack_abi {
    int version[3];
    bool is_ilp64; /* it takes 64-bit integers; libpca passes 32-bit ones, so it must call no routine */
} pca_lapack_abi;

pca_lapack_abi pca_probe_lapack(void);

/* Precedes a call to `routine`. Records PCA_ERR_UNSUPPORTED and returns false if the loaded LAPACK is ILP64. */
[[nodiscard]] bool pca_check_lapack_abi(pca_context *context, const char *routine);
