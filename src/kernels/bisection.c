/* bisection.c: the eigenvalues of a tridiagonal matrix T by bisection, one in each lane.
 *
 * The leading principal minors of T - xI change sign once for each eigenvalue below x (Sturm). Their recurrence needs
 * no division, and PCA_MIN_OFF_DIAGONAL keeps two successive minors from underflowing between rescalings. */
#include "kernels/simd.h"

typedef uint64_t count_vector [[gnu::vector_size(PCA_VECTOR_BYTES)]];

constexpr int VECTOR_COUNT = 4; /* independent recurrences, to hide the latency of a step */
constexpr int BISECTION_STEPS = 54;
constexpr int STEPS_PER_RESCALING = 8;

/* Returns the power of two that scales `magnitude` into [1, 2). */
INLINE vector compute_rescaling(vector magnitude)
{
    return (vector)(((int64_t)0x7fe << 52) - ((mask)magnitude & ((int64_t)0x7ff << 52)));
}

INLINE void count_eigenvalues_below(const pca_tridiagonal_view *t, const vector x[VECTOR_COUNT], int vector_count,
                                    count_vector counts[VECTOR_COUNT])
{
    vector minor[VECTOR_COUNT], previous_minor[VECTOR_COUNT];
    UNROLL for (int v = 0; v < vector_count; v++) {
        previous_minor[v] = splat_value(1);
        minor[v] = t->diagonal[0] - x[v];
        counts[v] = (count_vector)minor[v] >> 63;
    }
    for (int64_t i = 1; i < t->order; i++) {
        const double diagonal = t->diagonal[i], square = t->off_diagonal[i - 1] * t->off_diagonal[i - 1];
        UNROLL for (int v = 0; v < vector_count; v++) {
            const vector next = (diagonal - x[v]) * minor[v] - square * previous_minor[v];
            counts[v] += ((count_vector)next ^ (count_vector)minor[v]) >> 63;
            previous_minor[v] = minor[v];
            minor[v] = next;
        }
        if (i % STEPS_PER_RESCALING != STEPS_PER_RESCALING - 1) continue;
        UNROLL for (int v = 0; v < vector_count; v++) {
            const vector scale = compute_rescaling(abs_lanes(minor[v]) + abs_lanes(previous_minor[v]));
            minor[v] *= scale;
            previous_minor[v] *= scale;
        }
    }
}

/* Sets lane i if counts[i] shows that x is above eigenvalue first + i, in descending order. */
INLINE mask is_above_eigenvalue(const pca_tridiagonal_view *t, count_vector counts, int64_t first)
{
    return (mask)counts + get_lane_indices() >= t->order - first;
}

static void bisect_vectors(const pca_tridiagonal_view *t, int64_t first, vector x[VECTOR_COUNT])
{
    double step = 1;
    for (int iteration = 0; iteration < BISECTION_STEPS; iteration++) {
        count_vector counts[VECTOR_COUNT];
        count_eigenvalues_below(t, x, VECTOR_COUNT, counts);
        step /= 2;
        UNROLL for (int64_t v = 0; v < VECTOR_COUNT; v++)
            x[v] += select_lanes(is_above_eigenvalue(t, counts[v], first + v * LANES), splat_value(-step),
                                 splat_value(step));
    }
}

/* For at most LANES eigenvalues: the unused recurrences split each interval in four at each step. */
static vector quadrisect_vector(const pca_tridiagonal_view *t, int64_t first)
{
    vector x = {};
    double step = 1;
    for (int iteration = 0; iteration < BISECTION_STEPS; iteration += 2) {
        count_vector counts[VECTOR_COUNT];
        count_eigenvalues_below(t, (const vector[VECTOR_COUNT]){x - step / 2, x, x + step / 2}, 3, counts);
        step /= 4;
        vector increment = {};
        UNROLL for (int v = 0; v < 3; v++)
            increment += select_lanes(is_above_eigenvalue(t, counts[v], first), splat_value(-step), splat_value(step));
        x += increment;
    }
    return x;
}

void KERNEL(bisect)(const pca_tridiagonal_view *t, int64_t first, int64_t count, double *values)
{
    for (int64_t offset = 0; offset < count; offset += (int64_t)VECTOR_COUNT * LANES) {
        vector x[VECTOR_COUNT] = {};
        if (count - offset <= LANES)
            x[0] = quadrisect_vector(t, first + offset);
        else
            bisect_vectors(t, first + offset, x);
        memcpy(values + offset, x, (size_t)pca_min((int64_t)VECTOR_COUNT * LANES, count - offset) * sizeof *values);
    }
}
