/* lapack_abi.c: detects a LAPACK with 64-bit integers, which a host such as MATLAB loads under unsuffixed names. */
#include "linalg/lapack_abi.h"

#include "linalg/lapack.h"

pca_lapack_abi pca_probe_lapack(void)
{
    /* No version number is negative, so the second half of an output changes only if ilaver writes 64 bits. */
    union {
        int64_t i64;
        int i32[2];
    } outputs[3] = {{-1}, {-1}, {-1}};
    ilaver_(outputs[0].i32, outputs[1].i32, outputs[2].i32);
    pca_lapack_abi abi = {.is_ilp64 = outputs[0].i32[1] != -1};
    for (int i = 0; i < 3; i++) abi.version[i] = abi.is_ilp64 ? (int)outputs[i].i64 : outputs[i].i32[0];
    return abi;
}

bool pca_check_lapack_abi(pca_context *context, const char *routine)
{
    return !pca_probe_lapack().is_ilp64 ||
           PCA_FAIL(context, PCA_ERR_UNSUPPORTED,
                    "this fit needs %s, but the process has loaded a LAPACK with 64-bit integers (ILP64): "
                    "link libpca statically to one with 32-bit integers, or load it with RTLD_DEEPBIND",
                    routine);
}
