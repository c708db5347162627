/* cost.h: the estimated cost of an operation. Estimates use constants, never timings, so plans are deterministic. */
#pragma once

#include <math.h>

typedef struct pca_cost {
    double cycles; /* elapsed, on the context's threads */
    double flops;
    double bytes; /* peak working memory */
} pca_cost;

static inline pca_cost pca_sequence_costs(pca_cost first, pca_cost second)
{
    return (pca_cost){first.cycles + second.cycles, first.flops + second.flops,
                      first.bytes > second.bytes ? first.bytes : second.bytes};
}

static inline pca_cost pca_repeat_cost(pca_cost cost, double repeat_count)
{
    return (pca_cost){cost.cycles * repeat_count, cost.flops * repeat_count, cost.bytes};
}

/* Returns the cost of the same operation while `element_count` more f64 elements are allocated. */
static inline pca_cost pca_add_live_elements(pca_cost cost, double element_count)
{
    cost.bytes += element_count * sizeof(double);
    return cost;
}

/* Returns the cost of an operation that cannot run. */
static inline pca_cost pca_make_infeasible_cost(void)
{
    return (pca_cost){INFINITY, INFINITY, INFINITY};
}
