/* replace_missing.c: fills the missing elements of a packed row. */
#include "kernels/missing_lanes.h"

void KERNEL(replace_missing)(void *values, int64_t length, double code, const void *fills)
{
    real *row = values;
    for (int64_t j = 0; j < length; j += LANES) {
        const vector x = load_vector(row + j);
        store_vector(row + j, select_lanes(find_missing_lanes(x, code), load_vector((const real *)fills + j), x));
    }
}
