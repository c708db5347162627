/* leave_one_out.c: the distribution of a new Gaussian row's T^2 and Q, simulated from the sample's spectrum.
 *
 * Let D = diag(s_j^2) be the scatter matrix of N + 1 Gaussian rows in its eigenbasis. The left singular vectors are
 * uniform and independent of D, so one row is z_j = s_j u_j for a uniform unit vector u in N + 1 dimensions. That row
 * is new to the fit A = D - zz' of the other N. D is chosen so that A has about the sample's spectrum.
 *
 * No eigenvalue of A is computed. With f(w) = sum z_j^2 / (s_j^2 - w), the resolvent is G(w) = z'(A - w)^-1 z =
 * f / (1 - f). By interlacing, the circle |w| = s_{k+1}^2 separates the top k eigenvalues of A from the others, so
 * the residue theorem gives, as means over that circle,
 *
 *     T^2 = mean G,    Q = -mean wG,    (discarded trace of D) - (discarded trace of A) = mean w log(1 - f).
 *
 * Q is studentized by the discarded trace of A, which accounts for the sampling error of the discarded variances. */
#include "model/leave_one_out.h"

#include "model/extended_spectrum.h"
#include "model/quantiles.h"
#include "model/variates.h"

constexpr int DRAW_COUNT = 4096;
constexpr int MAX_NODE_COUNT = 72;

/* The trapezoid rule in t = log tan(angle / 2), whose error is about exp(-pi^2 / NODE_STEP) = 2e-6. */
constexpr double NODE_STEP = 0.75;
constexpr double MAX_LOG_TANGENT = 5;

/* The ranges of order statistics that are averaged into the knots of the quantile map. */
constexpr int KNOT_COUNT = 8;
constexpr int MEDIAN_KNOT = 3;
constexpr int KNOT_PERCENTILES[KNOT_COUNT + 1] = {0, 2, 10, 30, 60, 80, 92, 98, 100};

/* On the upper half of the unit circle. The weights sum to 1. */
typedef struct quadrature {
    int node_count;
    double real[MAX_NODE_COUNT], imag[MAX_NODE_COUNT], weights[MAX_NODE_COUNT];
    double real_gaps[MAX_NODE_COUNT]; /* 1 - real, without cancellation */
} quadrature;

typedef struct simulation {
    quadrature circle;
    pca_extended_spectrum spectrum; /* D */
    double *terms; /* for each group, value / (value - w) at the nodes: the real parts, then the imaginary parts */
    double degrees_of_freedom;
} simulation;

/* A root of 1 - f lies about u^2 = chi^2(1) / N from the pole at w = 1, which sets the smallest angle. */
static void init_quadrature(quadrature *circle, double degrees_of_freedom)
{
    const double range = MAX_LOG_TANGENT + log(1e4 * (degrees_of_freedom + 1));
    circle->node_count = (int)fmin(ceil(range / NODE_STEP), MAX_NODE_COUNT);
    for (int i = 0; i < circle->node_count; i++) {
        const double tangent = exp(MAX_LOG_TANGENT - NODE_STEP * i), norm = 1 + tangent * tangent;
        circle->real_gaps[i] = 2 * tangent * tangent / norm;
        circle->real[i] = 1 - circle->real_gaps[i];
        circle->imag[i] = 2 * tangent / norm;
        circle->weights[i] = circle->imag[i] * NODE_STEP / M_PI;
    }
    /* Each end node also takes the geometric series of the weights beyond it. */
    circle->weights[0] /= 1 - exp(-NODE_STEP);
    circle->weights[circle->node_count - 1] /= 1 - exp(-NODE_STEP);
}

[[nodiscard]] static bool init_simulation(pca_context *context, const pca_full_spectrum *spectrum,
                                          pca_distance distance, int64_t component_count, simulation *state)
{
    state->degrees_of_freedom = spectrum->degrees_of_freedom;
    /* A kept score is bounded by the gap at the boundary in the simulation, but not for a new row, so a gap that is
     * small by chance would give too low a T^2 limit. */
    const bool widens_gap = distance == PCA_DISTANCE_T2;
    if (!pca_extend_spectrum(context, spectrum, component_count, widens_gap, &state->spectrum)) return false;

    const quadrature *circle = &state->circle;
    init_quadrature(&state->circle, spectrum->degrees_of_freedom);
    state->terms = pca_allocate(context, state->spectrum.group_count * 2 * circle->node_count, sizeof *state->terms);
    if (!state->terms) return false;
    for (int64_t group = 0; group < state->spectrum.group_count; group++) {
        const double value = state->spectrum.groups[group].value;
        double *terms = state->terms + group * 2 * circle->node_count;
        for (int i = 0; i < circle->node_count; i++) {
            const double real = (value - 1) + circle->real_gaps[i], imag = circle->imag[i];
            const double factor = value / (real * real + imag * imag);
            terms[i] = real * factor;
            terms[circle->node_count + i] = imag * factor;
        }
    }
    return true;
}

/* `secular` holds f at the nodes: the real parts, then the imaginary parts. */
static double integrate_distance(const simulation *state, pca_distance distance, const double *secular)
{
    const quadrature *circle = &state->circle;
    double t2 = 0, q = 0, trace = state->spectrum.discarded_trace;
    for (int i = 0; i < circle->node_count; i++) {
        const double real = secular[i], imag = secular[circle->node_count + i], weight = circle->weights[i];
        const double norm = (1 - real) * (1 - real) + imag * imag;
        const double resolvent_real = (real * (1 - real) - imag * imag) / norm, resolvent_imag = imag / norm;
        t2 += weight * resolvent_real;
        if (distance == PCA_DISTANCE_T2) continue;
        q -= weight * (circle->real[i] * resolvent_real - circle->imag[i] * resolvent_imag);
        trace -= weight * (circle->real[i] * log(norm) / 2 + circle->imag[i] * atan2(imag, 1 - real));
    }
    if (distance == PCA_DISTANCE_T2) return t2;
    return q * state->degrees_of_freedom * state->spectrum.sample_discarded_trace /
           fmax(trace, 1e-6 * state->spectrum.discarded_trace);
}

/* DRAW_COUNT logarithms of each variate. */
typedef struct draws {
    double *control, *distance;
    double *kept_norm; /* chi^2(k) */
} draws;

/* For N far above the rank, the null group's variate would add more simulation noise to a limit than it corrects. */
static bool is_nearly_constant(const simulation *state, const pca_eigenvalue_group *group)
{
    return group->role == PCA_GROUP_APPENDED && group->multiplicity > fmax(2000, 0.99 * state->degrees_of_freedom);
}

static void simulate_row(const simulation *state, pca_distance distance, int index, const draws *logs)
{
    const int term_count = 2 * state->circle.node_count;
    pca_generator generator = pca_make_generator((uint64_t)index);
    alignas(PCA_CACHE_LINE) double secular[2 * MAX_NODE_COUNT] = {};
    double kept_norm = 0, other_norm = 0, residual = 0;
    for (int64_t i = 0; i < state->spectrum.group_count; i++) {
        const pca_eigenvalue_group *group = &state->spectrum.groups[i];
        const double square = is_nearly_constant(state, group) ? group->multiplicity
                                                               : pca_draw_chi_square(&generator, group->multiplicity);
        *(group->role == PCA_GROUP_KEPT ? &kept_norm : &other_norm) += square;
        if (group->role == PCA_GROUP_DISCARDED) residual += group->sample_value * square;
        pca_axpy(square, state->terms + i * term_count, secular, term_count);
    }
    const double inverse_norm = 1 / (kept_norm + other_norm);
    for (int i = 0; i < term_count; i++) secular[i] *= inverse_norm;
    const double control = distance == PCA_DISTANCE_T2 ? kept_norm / other_norm : residual;
    logs->control[index] = log(control);
    /* The quadrature error can make a tiny distance negative. */
    logs->distance[index] = log(fmax(integrate_distance(state, distance, secular), 1e-9 * control));
    if (distance == PCA_DISTANCE_T2) logs->kept_norm[index] = log(kept_norm);
}

/* Sorts the DRAW_COUNT `values`, and writes the mean of each range of order statistics. */
static void compute_knots(double *values, double knots[static KNOT_COUNT])
{
    pca_sort_doubles(values, DRAW_COUNT);
    for (int knot = 0; knot < KNOT_COUNT; knot++) {
        const int first = KNOT_PERCENTILES[knot] * DRAW_COUNT / 100,
                  end = KNOT_PERCENTILES[knot + 1] * DRAW_COUNT / 100;
        knots[knot] = 0;
        for (int i = first; i < end; i++) knots[knot] += values[i] / (end - first);
    }
}

/* Given the fit, a new row's T^2 is a weighted sum of k chi^2(1) variates, so its upper tail is at least as wide as
 * that of chi^2(k). The simulated tail is truncated by the gap at the boundary. */
static void widen_upper_tail(const draws *logs, double distance_knots[static KNOT_COUNT])
{
    double chi_square_knots[KNOT_COUNT];
    compute_knots(logs->kept_norm, chi_square_knots);
    const double log_scale = distance_knots[MEDIAN_KNOT] - chi_square_knots[MEDIAN_KNOT];
    for (int knot = MEDIAN_KNOT + 1; knot < KNOT_COUNT; knot++)
        distance_knots[knot] = fmax(distance_knots[knot], log_scale + chi_square_knots[knot]);
}

/* Linear between the knots (x, y), and beyond them. */
static double interpolate_knots(const double x[static KNOT_COUNT], const double y[static KNOT_COUNT], double value)
{
    int knot = 0;
    while (knot + 2 < KNOT_COUNT && value > x[knot + 1]) knot++;
    return y[knot] + (value - x[knot]) * (y[knot + 1] - y[knot]) / (x[knot + 1] - x[knot]);
}

/* The map is the quantile-quantile plot of the distance against its control, piecewise linear in the logarithms. Both
 * come from the same draws, so the simulation noise vanishes with the correction. */
bool pca_correct_quantile(pca_context *context, const pca_full_spectrum *spectrum, pca_distance distance,
                          int64_t component_count, double *quantile)
{
    PCA_ARENA_SCOPE(context);
    simulation state;
    double *memory = pca_allocate(context, 3 * DRAW_COUNT, sizeof *memory);
    if (!memory || !init_simulation(context, spectrum, distance, component_count, &state)) return false;
    const draws logs = {memory, memory + DRAW_COUNT, memory + 2 * DRAW_COUNT};
    for (int i = 0; i < DRAW_COUNT; i++) simulate_row(&state, distance, i, &logs);

    double control_knots[KNOT_COUNT], distance_knots[KNOT_COUNT];
    compute_knots(logs.control, control_knots);
    compute_knots(logs.distance, distance_knots);
    if (distance == PCA_DISTANCE_T2) widen_upper_tail(&logs, distance_knots);
    if (*quantile > 0) *quantile = exp(interpolate_knots(control_knots, distance_knots, log(*quantile)));
    return true;
}
