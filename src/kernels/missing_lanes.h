/* missing_lanes.h: tests the lanes of a vector for missing elements. */
#pragma once

#include "kernels/simd.h"

INLINE mask find_missing_lanes(vector x, double code)
{
    return (x != x) | (x == (real)code); // NOLINT(misc-redundant-expression): the test for NaN
}
