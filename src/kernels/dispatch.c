/* dispatch.c: selects a kernel set at run time. */
#include "kernels/kernels.h"

#include <stdatomic.h>

extern const pca_kernels pca_kernels_baseline_32, pca_kernels_baseline_64;
extern const pca_kernels pca_kernels_avx2_16, pca_kernels_avx2_32, pca_kernels_avx2_64;
extern const pca_kernels pca_kernels_avx512_16, pca_kernels_avx512_32, pca_kernels_avx512_64;

const pca_kernels *pca_get_isa_kernels(pca_isa isa, pca_compute_type compute_type)
{
    static const pca_kernels *const kernel_sets[PCA_ISA_COUNT][PCA_COMPUTE_F64 + 1] = {
        {&pca_kernels_baseline_32, &pca_kernels_baseline_32, &pca_kernels_baseline_64},
#if PCA_COMPILED_ISA_COUNT > 1
        {&pca_kernels_avx2_16, &pca_kernels_avx2_32, &pca_kernels_avx2_64},
#endif
#if PCA_COMPILED_ISA_COUNT > 2
        {&pca_kernels_avx512_16, &pca_kernels_avx512_32, &pca_kernels_avx512_64},
#endif
    };
    if (isa == PCA_ISA_AVX512 && compute_type == PCA_COMPUTE_I16 && !pca_has_vnni()) compute_type = PCA_COMPUTE_F32;
    return kernel_sets[isa][compute_type];
}

pca_isa pca_get_active_isa(void)
{
    /* Threads that race here store the same value. */
    static _Atomic pca_isa active_isa = PCA_ISA_COUNT;
    if (active_isa == PCA_ISA_COUNT) active_isa = pca_detect_isa();
    return active_isa;
}

const pca_kernels *pca_get_kernels(pca_compute_type compute_type)
{
    return pca_get_isa_kernels(pca_get_active_isa(), compute_type);
}
