/* cpu_features.h: detects the processor's instruction sets. */
#pragma once

#include <stdint.h>

typedef enum pca_isa : uint8_t { PCA_ISA_BASELINE, PCA_ISA_AVX2, PCA_ISA_AVX512, PCA_ISA_COUNT } pca_isa;

/* Returns the widest instruction set that the processor, the build and the environment variable PCA_ISA all allow. */
pca_isa pca_detect_isa(void);
const char *pca_get_isa_name(pca_isa isa);
bool pca_has_vnni(void);

/* Whether vector additions run at full rate while the FMA units are busy. */
bool pca_has_separate_add_units(void);
