/* em_iteration.c: a backtracking line search along L-BFGS directions. A point is accepted only if the likelihood does
 * not fall, beyond its rounding error. Every pass counts as an iteration. */
#include "fit/em_iteration.h"

constexpr int64_t DEFAULT_MAX_ITERATIONS = 1000;
constexpr double F64_TOLERANCE = 1e-6;
constexpr double F32_TOLERANCE = 1e-4;

/* At the noise floor the data has exact rank, so its completion can be as exact as this. */
constexpr double SINGULAR_TOLERANCE = 1e-10;

/* The iterations without halving the change, after which that counts as rounding error if it is small enough. */
constexpr int64_t STAGNATION_ITERATIONS = 10;

/* The rejected points along an accelerated direction, after which EM's own step replaces it. */
constexpr int MAX_BACKTRACKS = 2;

/* Over a step that lowers the deviance by more, that is too far from quadratic for the step to measure its curvature.
 */
constexpr double MAX_QUADRATIC_DECREASE = 1;

/* The longest step in the logarithm of the noise's standard deviation. */
constexpr double MAX_LOG_NOISE_STEP = 2;

typedef struct em_state {
    const pca_em_problem *problem;
    double tolerance;
    int64_t max_iterations, iteration_count;
    pca_em_iterate current, trial;
    pca_lbfgs lbfgs;
    double *direction;
} em_state;

/* The change typically falls by a factor of e in each iteration. */
[[nodiscard]] static bool evaluate_iterate(pca_context *context, em_state *state, pca_em_iterate *iterate)
{
    const pca_em_problem *problem = state->problem;
    if (state->iteration_count++ == state->max_iterations)
        return PCA_FAIL(context, PCA_ERR_CONVERGENCE,
                        "EM did not converge in %" PRId64 " iterations: the relative change is %.1e, but the tolerance "
                        "is %g; keep fewer components, raise max_iterations or the tolerance, or use PCA_MISSING_MEAN",
                        state->max_iterations, state->current.change, state->tolerance);
    const double pass_cycles = (double)problem->data.x.input.rows *
                               pca_estimate_expectation_cycles(&problem->data, problem->k, problem->conditioning);
    pca_set_remaining_cycles(context, fmax(log(state->current.change / state->tolerance), 2) * pass_cycles /
                                          (double)pca_count_workers(context, pass_cycles));
    return pca_evaluate_em_iterate(context, problem, iterate);
}

/* Computes state->direction, and returns the slope of the log-likelihood along it. */
static double select_direction(em_state *state)
{
    const pca_lbfgs_point *point = &state->current.point;
    pca_compute_lbfgs_direction(&state->lbfgs, point, state->direction, state->trial.point.gradient);
    const double slope = pca_dot(state->direction, point->gradient, state->lbfgs.length);
    if ((slope > 0 && isfinite(slope)) || state->lbfgs.count == 0) return slope;
    state->lbfgs.count = 0;
    return select_direction(state);
}

static void set_trial_position(const em_state *state, double step_length)
{
    double *position = state->trial.point.position;
    memcpy(position, state->current.point.position, (size_t)state->lbfgs.length * sizeof *position);
    pca_axpy(step_length, state->direction, position, state->lbfgs.length);
    double *log_noise_std_dev = pca_split_em_parameters(state->problem, position).log_noise_std_dev;
    *log_noise_std_dev = fmax(*log_noise_std_dev, log(state->problem->noise_floor) / 2);
}

/* Leaves the accepted point in state->trial. A rejected step is shortened to the maximum of a parabola. */
[[nodiscard]] static bool search_line(pca_context *context, em_state *state)
{
    const pca_em_iterate *current = &state->current;
    const double slope = select_direction(state);
    const double deviance_error =
        current->rounding_error * (double)state->problem->d + 64 * DBL_EPSILON * fabs(current->deviance);
    const double log_noise_step = *pca_split_em_parameters(state->problem, state->direction).log_noise_std_dev;
    double step_length = fmin(1, MAX_LOG_NOISE_STEP / fabs(log_noise_step));
    for (int backtrack_count = 0; backtrack_count < MAX_BACKTRACKS || state->lbfgs.count == 0; backtrack_count++) {
        set_trial_position(state, step_length);
        if (!evaluate_iterate(context, state, &state->trial)) return false;
        const double increase = state->trial.deviance - current->deviance;
        if (increase <= deviance_error) return true;
        step_length *= fmin(fmax(step_length * slope / (increase + 2 * step_length * slope), 0.1), 0.5);
    }
    state->lbfgs.count = 0;
    return search_line(context, state);
}

/* The history may take about as much memory as the data, and a part of the memory limit. */
static int64_t select_history_length(pca_context *context, const pca_em_problem *problem, int64_t length)
{
    const double pair_bytes = 3 * (double)length * sizeof(double);
    const double max_bytes = fmax(PCA_EM_HISTORY_BYTES, pca_count_input_bytes(&problem->data.x.input) / 2);
    int64_t count = PCA_MAX_LBFGS_PAIRS;
    while (count > PCA_MIN_EM_HISTORY && ((double)count * pair_bytes > max_bytes ||
                                          !pca_is_within_memory_limit(context, 2 * (double)count * pair_bytes)))
        count--;
    return count;
}

static bool has_converged(const em_state *state, int64_t stagnant_count)
{
    const pca_em_iterate *current = &state->current;
    if (stagnant_count >= STAGNATION_ITERATIONS)
        return current->change <= fmax(state->tolerance, current->rounding_error);
    return current->change <= (current->is_singular ? fmin(state->tolerance, SINGULAR_TOLERANCE) : state->tolerance);
}

bool pca_run_em(pca_context *context, const pca_options *options, const pca_em_problem *problem, double *parameters)
{
    PCA_ARENA_SCOPE(context);
    const int64_t length = pca_count_em_parameters(problem);
    const bool is_f32 = pca_has_f32_bounds(problem->data.x.input.type);
    em_state state = {problem, .tolerance = is_f32 ? F32_TOLERANCE : F64_TOLERANCE,
                      .max_iterations = options->max_iterations > 0 ? options->max_iterations : DEFAULT_MAX_ITERATIONS,
                      .current.change = 1, .direction = pca_allocate(context, length, sizeof(double))};
    if (options->has_tolerance) state.tolerance = options->tolerance;
    if (!state.direction || !pca_allocate_lbfgs_point(context, length, &state.current.point) ||
        !pca_allocate_lbfgs_point(context, length, &state.trial.point) ||
        !pca_allocate_lbfgs(context, length, select_history_length(context, problem, length), &state.lbfgs))
        return false;
    memcpy(state.current.point.position, parameters, (size_t)length * sizeof *parameters);
    if (!evaluate_iterate(context, &state, &state.current)) return false;
    double reference_change = state.current.change;
    for (int64_t stagnant_count = 0; !has_converged(&state, stagnant_count); stagnant_count++) {
        if (!search_line(context, &state)) return false;
        pca_update_lbfgs(&state.lbfgs, &state.current.point, &state.trial.point);
        if (state.current.deviance - state.trial.deviance > MAX_QUADRATIC_DECREASE) state.lbfgs.count = 0;
        const pca_em_iterate previous = state.current;
        state.current = state.trial;
        state.trial = previous;
        if (state.current.change > reference_change / 2) continue;
        reference_change = state.current.change;
        stagnant_count = -1;
    }
    memcpy(parameters, state.current.point.position, (size_t)length * sizeof *parameters);
    /* The full covariance was tested on scaled columns, so one more step gives a margin for the model's units. With
     * fewer components the step is lengthened, and could leave the tolerance. */
    if (problem->k == problem->d) pca_axpy(1, state.current.point.step, parameters, length);
    return true;
}
