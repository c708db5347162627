/* extended_spectrum.h: the spectrum that a sample would have with one more row, in groups of close eigenvalues. */
#pragma once

#include "model/full_spectrum.h"

typedef enum pca_group_role : uint8_t {
    PCA_GROUP_KEPT,
    PCA_GROUP_DISCARDED,
    PCA_GROUP_APPENDED /* null in the sample, and discarded */
} pca_group_role;

/* Each value is the group's mean, relative to that of the first discarded group. */
typedef struct pca_eigenvalue_group {
    double value, sample_value; /* with and without the additional row */
    double multiplicity;
    pca_group_role role;
} pca_eigenvalue_group;

typedef struct pca_extended_spectrum {
    pca_eigenvalue_group *groups; /* in descending order; the multiplicities sum to N + 1 */
    int64_t group_count;
    double discarded_trace, sample_discarded_trace;
} pca_extended_spectrum;

/* `boundary` is the index of the first discarded eigenvalue, and is less than sample->rank. With `widens_gap`, the gap
 * above it is raised to the median of the neighboring gaps, if it is less. `context` owns the groups. */
[[nodiscard]] bool pca_extend_spectrum(pca_context *context, const pca_full_spectrum *sample, int64_t boundary,
                                       bool widens_gap, pca_extended_spectrum *spectrum);
