/* engine.c: selects a call's engine. */
#include "engine/engine.h"

#include "kernels/kernels.h"
#include "linalg/lapack_abi.h"

#include <stdlib.h>
#include <strings.h>

bool pca_select_engine(pca_context *context, pca_engine_kind kind)
{
    if (kind < PCA_ENGINE_AUTO || kind > PCA_ENGINE_CBLAS)
        return PCA_FAIL(context, PCA_ERR_ARGUMENT, "the engine is %d, not one of the PCA_ENGINE_ constants", kind);
    const char *name = kind == PCA_ENGINE_AUTO ? getenv("PCA_ENGINE") : nullptr;
    if (name && strcasecmp(name, "cblas") == 0)
        kind = PCA_ENGINE_CBLAS;
    else if (name && *name && strcasecmp(name, "native") != 0)
        return PCA_FAIL(context, PCA_ERR_ARGUMENT, "PCA_ENGINE is \"%.100s\", but must be native or cblas", name);
    context->uses_cblas = kind == PCA_ENGINE_CBLAS;
    context->engine = context->uses_cblas ? &pca_cblas_engine : &pca_native_engine;
    return !context->uses_cblas || pca_check_lapack_abi(context, "dgemm");
}

double pca_get_fma_per_cycle(void)
{
    return pca_get_kernels(PCA_COMPUTE_F64)->fma_per_cycle;
}
