/* info.c: the calls that describe the library and its constants. */
#include "api/call.h"
#include "kernels/kernels.h"
#include "linalg/lapack_abi.h"

#include <pthread.h>
#include <stdio.h>
#include <strings.h>

const char *pca_status_string(pca_status status)
{
    static const char *const strings[] = {[PCA_OK] = "success",
                                          [PCA_ERR_ARGUMENT] = "invalid argument",
                                          [PCA_ERR_SHAPE] = "wrong shape",
                                          [PCA_ERR_NOT_FINITE] = "value not finite",
                                          [PCA_ERR_MEMORY] = "out of memory",
                                          [PCA_ERR_TOO_LARGE] = "too large",
                                          [PCA_ERR_CONVERGENCE] = "no convergence",
                                          [PCA_ERR_CANCELLED] = "cancelled",
                                          [PCA_ERR_IO] = "input or output error",
                                          [PCA_ERR_FORMAT] = "bad saved data",
                                          [PCA_ERR_UNSUPPORTED] = "unsupported",
                                          [PCA_ERR_SINGULAR] = "singular model"};
    return status >= PCA_OK && status <= PCA_ERR_SINGULAR ? strings[status] : "unknown status";
}

const char *pca_version(void)
{
    return PCA_VERSION;
}

static char build_info[128];

static void format_build_info(void)
{
    const pca_lapack_abi lapack = pca_probe_lapack();
    snprintf(build_info, sizeof build_info, "libpca %s, %s kernels, LAPACK %d.%d.%d%s", PCA_VERSION,
             pca_get_isa_name(pca_get_active_isa()), lapack.version[0], lapack.version[1], lapack.version[2],
             lapack.is_ilp64 ? " with 64-bit integers (unsupported)" : "");
}

const char *pca_build_info(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, format_build_info);
    return build_info;
}

const char *pca_backend_name(pca_backend backend)
{
    static const char *const names[] = {[PCA_BACKEND_AUTO] = "auto",
                                        [PCA_BACKEND_EIGEN] = "eigen",
                                        [PCA_BACKEND_SVD] = "svd",
                                        [PCA_BACKEND_KRYLOV] = "krylov"};
    return backend >= PCA_BACKEND_AUTO && backend <= PCA_BACKEND_KRYLOV ? names[backend] : "unknown";
}

[[nodiscard]] static bool find_backend(pca_context *context, const char *name, pca_backend *backend)
{
    for (pca_backend candidate = PCA_BACKEND_AUTO; candidate <= PCA_BACKEND_KRYLOV; candidate++)
        if (strcasecmp(name, pca_backend_name(candidate)) == 0) {
            *backend = candidate;
            return true;
        }
    return PCA_FAIL(context, PCA_ERR_ARGUMENT, "no backend is named \"%.100s\": the names are auto, eigen, svd, krylov",
                    name);
}

pca_status pca_backend_from_name(const char *name, pca_backend *backend, pca_error *error)
{
    pca_context context = {.error = error};
    if (pca_check_not_null(&context, name, "name") && pca_check_not_null(&context, backend, "backend"))
        (void)find_backend(&context, name, backend);
    return pca_end_context(&context);
}
