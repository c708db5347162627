/* cpu_features.c: detects the processor's instruction sets. */
#include "base/cpu_features.h"

#include "base/int_math.h"

#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
#define CPU_SUPPORTS(feature) (__builtin_cpu_init(), __builtin_cpu_supports(feature))
#define CPU_IS(vendor) __builtin_cpu_is(vendor)
#else
#define CPU_SUPPORTS(feature) false
#define CPU_IS(vendor) false
#endif

const char *pca_get_isa_name(pca_isa isa)
{
    static const char *const names[PCA_ISA_COUNT] = {"baseline", "avx2", "avx512"};
    return names[isa];
}

static pca_isa detect_processor_isa(void)
{
    if (!CPU_SUPPORTS("avx2") || !CPU_SUPPORTS("fma") || !CPU_SUPPORTS("f16c")) return PCA_ISA_BASELINE;
    const bool has_avx512 =
        CPU_SUPPORTS("avx512f") && CPU_SUPPORTS("avx512dq") && CPU_SUPPORTS("avx512bw") && CPU_SUPPORTS("avx512vl");
    return has_avx512 ? PCA_ISA_AVX512 : PCA_ISA_AVX2;
}

pca_isa pca_detect_isa(void)
{
    const pca_isa max_isa = (pca_isa)pca_min(detect_processor_isa(), PCA_COMPILED_ISA_COUNT - 1);
    const char *requested_name = getenv("PCA_ISA");
    for (pca_isa isa = PCA_ISA_BASELINE; requested_name && isa < max_isa; isa++)
        if (strcmp(requested_name, pca_get_isa_name(isa)) == 0) return isa;
    return max_isa;
}

bool pca_has_vnni(void)
{
    return CPU_SUPPORTS("avx512vnni");
}

bool pca_has_separate_add_units(void)
{
    return CPU_IS("amd");
}
