/* kernel_table.c: the function table of one ISA and compute type. */
#include "base/tuning.h"
#include "kernels/simd.h"

#if PCA_BITS == 16 /* packed as f32, then quantized */
#define PACKING_KERNEL(name) SYMBOL(name, PCA_TARGET, 32)
pca_pack_fn PACKING_KERNEL(pack);
pca_sum_columns_fn PACKING_KERNEL(sum_columns);
#else
#define PACKING_KERNEL(name) KERNEL(name)
#endif
#define TABLE_ENTRY(name) .name = KERNEL(name),

const pca_kernels KERNEL(kernels) = {
    .element_size = sizeof(real),
    .lanes = LANES,
    .nr = TILE_COLS,
    .pack = PACKING_KERNEL(pack),
    .sum_columns = PACKING_KERNEL(sum_columns),
    .multiply = KERNEL(multiply),
#if PCA_BITS == 16
    .compute_type = PCA_COMPUTE_I16,
    .fma_per_cycle = (PCA_VECTOR_BYTES == 64 ? PCA_AVX512_I16_FMA_RATE : PCA_AVX2_I16_FMA_RATE) * PCA_VECTOR_BYTES /
                     sizeof(real),
    .quantize = KERNEL(quantize),
#else
    .compute_type = PCA_BITS == 32 ? PCA_COMPUTE_F32 : PCA_COMPUTE_F64,
    .fma_per_cycle = (PCA_VECTOR_BYTES == 16 ? PCA_BASELINE_FMA_RATE : PCA_AVX_FMA_RATE) * PCA_VECTOR_BYTES /
                     sizeof(real),
    FLOAT_KERNELS(TABLE_ENTRY)
#endif
#if PCA_BITS == 32
    .narrow = KERNEL(narrow),
#elif PCA_BITS == 64
        F64_KERNELS(TABLE_ENTRY)
#endif
};
