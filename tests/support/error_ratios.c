/* error_ratios.c: records the maximum ratio of error to bound for each kind of bound. */
#include "error_ratios.h"

#include "harness.h"

#include <math.h>
#include <stdio.h>

static const char *const names[BOUND_KIND_COUNT] = {
    "std deviation", "variance", "residual", "orthonormality", "mean", "scale", "total variance", "noise variance",
    "agreement",     "score",    "inverse",  "round trip",     "T2",   "Q",     "likelihood"};

static struct {
    double ratio;
    char context[400];
} maxima[BOUND_KIND_COUNT];

void assert_within(bound_kind kind, int64_t index, long double error, long double bound)
{
    if (error == 0) return;
    const double ratio = (double)(fabsl(error) / bound);
    if (!(ratio <= 1))
        FAIL("%s [%lld] has error %.3Lg, %.3g times its bound", names[kind], (long long)index, error, ratio);
    if (ratio <= maxima[kind].ratio) return;
    maxima[kind].ratio = ratio;
    (void)snprintf(maxima[kind].context, sizeof maxima[kind].context, "%s", get_context());
}

void print_error_ratios(void)
{
    for (int kind = 0; kind < BOUND_KIND_COUNT; kind++)
        if (maxima[kind].ratio > 0)
            print_message("  %-14s %8.2g of its bound, %s\n", names[kind], maxima[kind].ratio, maxima[kind].context);
    memset(maxima, 0, sizeof maxima);
}
