/* lanczos.c: block Lanczos with full reorthogonalization and thick restarts.
 *
 * Invariant: the basis Q is orthonormal, the lower triangle of `projected` is H = Q'AQ to rounding error, and
 * AQ = QH + RE', where R is `residual` and E' selects the rows of the last block. So for an eigenvector y of H, the
 * Ritz vector Qy has the residual RE'y. */
#include "linalg/lanczos.h"

#include "linalg/orthonormal.h"
#include "linalg/panels.h"
#include "linalg/symmetric_eigen.h"

constexpr int MAX_RESTARTS = 200;

typedef struct lanczos {
    pca_context *context;
    const pca_operator *op;
    const pca_stopping_criteria *criteria;
    int64_t width, capacity; /* the number of vectors in a block, and the maximum in the basis */
    pca_basis basis;
    int64_t first_coupled; /* the first basis vector that the recurrence couples to the next block */
    pca_matrix projected, block, residual, coefficients;
    int64_t step_count, last_check_step, next_check_step;
    int64_t cluster_step;       /* the step count from which only a cluster has prevented convergence, or 0 */
    double last_residual_ratio; /* at the last convergence check, or 0 */
    double total_cycles;        /* including the runs with narrower blocks */
    pca_lanczos_status status;
} lanczos;

static int64_t select_capacity(int64_t order, int64_t pair_count, int64_t width)
{
    if (order <= PCA_LANCZOS_FULL_BASIS_ORDER) return order;
    const int64_t base = PCA_LANCZOS_VECTORS_PER_PAIR * pair_count;
    const int64_t capacity =
        pca_clamp(order / 2, base + PCA_LANCZOS_MIN_EXTRA_BLOCKS * width, base + PCA_LANCZOS_MAX_EXTRA_BLOCKS * width);
    return pca_min(order, pca_round_up(capacity, width));
}

/* The number of Ritz vectors that a thick restart retains. */
static int64_t count_restart_vectors(int64_t basis_size, int64_t pair_count)
{
    return pair_count + (basis_size - pair_count) / 3;
}

/* The logarithm of the residual reduction per step, where `gap_ratio` is value[i] / value[i + width]. */
static double compute_chebyshev_rate(double gap_ratio)
{
    return acosh(1 + 2 * fmax(gap_ratio - 1, 1e-9));
}

/* The number of Lanczos vectors until convergence, if eigenvalue i is proportional to 1 / i. */
static int64_t predict_vector_count(const pca_stopping_criteria *criteria, int64_t width)
{
    const double count = (double)criteria->eigenpair_count,
                 log_reduction = -log(fmax(criteria->relative, criteria->absolute));
    const double step_count = 1.5 + log_reduction / compute_chebyshev_rate(1 + (double)width / count);
    return (int64_t)fmax(step_count * (double)width + 0.6 * count, 2.1 * count + 2 * (double)width);
}

static pca_cost estimate_step_cost(pca_context *context, const pca_operator *op, int64_t basis_size, int64_t width)
{
    return pca_sequence_costs(
        pca_repeat_cost(op->cost, (double)width / (double)op->block_width),
        pca_estimate_orthonormalize_cost(context, op->order, pca_min(basis_size, basis_size / 2 + width), width));
}

/* The cost of a convergence check, as a number of steps. */
static double estimate_check_steps(const lanczos *state, int64_t basis_size)
{
    return pca_estimate_symmetric_eigen_cost(state->context, basis_size, state->criteria->eigenpair_count).cycles /
           estimate_step_cost(state->context, state->op, basis_size, state->width).cycles;
}

static bool needs_restart(const lanczos *state, int64_t basis_size)
{
    return state->capacity < state->op->order && basis_size + state->width > state->capacity;
}

/* Appends `block` to the basis, and computes `residual` and the new rows of `projected`. Along the basis vectors before
 * `first_coupled` the residual has only rounding errors, which compute_next_block() removes. */
[[nodiscard]] static bool extend_basis(lanczos *state)
{
    const int64_t old_size = state->basis.vectors.cols, width = state->block.cols;
    const int64_t first = state->first_coupled, coupled_count = old_size + width - first;
    const pca_matrix new_columns = pca_get_columns(&state->basis.vectors, old_size, width);
    pca_copy_matrix(&state->block, 1, &new_columns);
    state->basis.vectors.cols += width;
    state->coefficients.rows = coupled_count;
    state->first_coupled = old_size;

    const pca_basis coupled = {.vectors = pca_get_columns(&state->basis.vectors, first, coupled_count)};
    if (!state->op->apply(state->context, state->op->state, &state->block, &state->residual) ||
        !pca_project_out(state->context, &coupled, &state->residual, &state->coefficients))
        return false;
    const pca_matrix new_rows = pca_get_submatrix(&state->projected, old_size, first, width, coupled_count);
    pca_transpose_matrix(&state->coefficients, -1, &new_rows);
    return true;
}

/* Reuses the memory of `m`, which was allocated for `max_rows`, as a zero matrix with fewer columns. */
static void shrink_matrix(pca_matrix *m, int64_t max_rows, int64_t col_count)
{
    memset(m->data, 0, (size_t)(max_rows * m->stride) * sizeof(double));
    *m = (pca_matrix){m->data, m->rows, col_count, pca_get_matrix_stride(col_count)};
}

/* Orthonormalizes `residual` into `block`, which may be narrower if it completes the basis. At a breakdown,
 * pseudo-random vectors replace the dependent columns. */
[[nodiscard]] static bool compute_next_block(lanczos *state)
{
    const int64_t order = state->op->order, width = pca_min(state->width, order - state->basis.vectors.cols);
    if (width < state->width) shrink_matrix(&state->block, order, width);
    pca_copy_matrix(&state->residual, 1, &state->block);
    if (width < state->width) {
        shrink_matrix(&state->residual, order, width);
        shrink_matrix(&state->coefficients, state->capacity, width);
    }
    return pca_orthonormalize_block(state->context, &state->basis, &state->block, true);
}

/* An `index` past the end gives the last Ritz value. */
static double get_ritz_value(const pca_eigenpairs *ritz, int64_t index)
{
    return ritz->values[pca_min(index, ritz->count - 1)];
}

/* The largest residual norm that Ritz pair `index` may have, with the relative term multiplied by `factor`. */
static double compute_tolerance(const lanczos *state, const pca_eigenpairs *ritz, int64_t index, double factor)
{
    const pca_stopping_criteria *criteria = state->criteria;
    const double norm = fmax(fabs(ritz->values[0]), fabs(ritz->values[ritz->count - 1]));
    return factor * criteria->relative * fabs(ritz->values[index]) +
           criteria->absolute * (criteria->undeflated_norm > 0 ? sqrt(norm * criteria->undeflated_norm) : norm);
}

/* Whether Ritz value `index` is one of `width` that agree. The operator may then have any number m of such eigenvalues,
 * and a Ritz vector's component along an eigenvector just above them is only about sqrt(width / m). */
static bool is_in_cluster(const lanczos *state, const pca_eigenpairs *ritz, int64_t index)
{
    const int64_t width = state->width;
    for (int64_t i = pca_max(index + 1 - width, 0); i <= pca_min(index, ritz->count - width); i++)
        if (ritz->values[i] - ritz->values[i + width - 1] <= 10 * compute_tolerance(state, ritz, i, 1)) return true;
    return false;
}

/* Raises `*ratio` to the largest (residual norm) / tolerance of the requested Ritz pairs, with the tolerance tightened
 * in clusters, and `*untightened_ratio` to the same without that. */
[[nodiscard]] static bool compute_residual_ratios(const lanczos *state, const pca_eigenpairs *ritz, double *ratio,
                                                  double *untightened_ratio)
{
    PCA_ARENA_SCOPE(state->context);
    const int64_t count = state->criteria->eigenpair_count, width = state->residual.cols;
    const pca_matrix last_rows = pca_get_submatrix(&ritz->vectors, ritz->vectors.rows - width, 0, width, count);
    pca_matrix residuals;
    double *squared_norms = pca_allocate_zeros(state->context, count);
    if (!squared_norms || !pca_allocate_matrix(state->context, state->op->order, count, &residuals) ||
        !pca_multiply(state->context, &state->residual, &last_rows, 0, &residuals))
        return false;
    pca_sum_column_squares(&residuals, squared_norms);
    /* The component along a missed eigenvector is below 1/10 of its mean in 1 of 5,000 starting blocks of 4 vectors,
     * and an eigenvalue matters only if it exceeds a Ritz value by twice the relative tolerance. */
    const double cluster_factor = sqrt((double)state->width / (double)state->op->order) / 5;
    for (int64_t i = 0; i < count; i++) {
        if (squared_norms[i] == 0) continue;
        const double residual_norm = sqrt(squared_norms[i]),
                     factor = is_in_cluster(state, ritz, i) ? cluster_factor : 1;
        *ratio = fmax(*ratio, residual_norm / compute_tolerance(state, ritz, i, factor));
        *untightened_ratio = fmax(*untightened_ratio, residual_norm / compute_tolerance(state, ritz, i, 1));
    }
    return true;
}

/* A block Krylov space holds at most `width` eigenvectors of a multiple eigenvalue. If that many Ritz values agree and
 * smaller ones are requested too, further copies that precede the smaller ones may be missing. */
static bool may_miss_multiplicity(const lanczos *state, const pca_eigenpairs *ritz)
{
    const int64_t last = state->criteria->eigenpair_count - 1;
    const double *values = ritz->values, max_relative_gap = fmax(1e-4, 20 * state->criteria->relative);
    for (int64_t i = 0; i + state->width <= last; i++)
        if (values[i] - values[i + state->width - 1] <= max_relative_gap * values[i] &&
            values[i] - values[last] > compute_tolerance(state, ritz, last, 1))
            return true;
    return false;
}

/* Uses the geometric mean of two rates. The Chebyshev rate predicts too few steps, because unconverged Ritz values
 * overstate the gap. The rate observed since the last check predicts too many, because convergence is superlinear. */
static double predict_remaining_steps(const lanczos *state, const pca_eigenpairs *ritz, double residual_ratio)
{
    const int64_t last = state->criteria->eigenpair_count - 1;
    const double value_below = get_ritz_value(ritz, last + state->width);
    const double chebyshev_rate = compute_chebyshev_rate(value_below > 0 ? ritz->values[last] / value_below : 1e9);
    const double interval = (double)(state->step_count - state->last_check_step);
    const double observed_rate =
        state->last_residual_ratio > 0 ? log(state->last_residual_ratio / residual_ratio) / interval : chebyshev_rate;
    const double rate = sqrt(chebyshev_rate * fmax(fmin(observed_rate, chebyshev_rate), chebyshev_rate / 4));
    return fmin(log(residual_ratio) / rate, (double)(state->op->order - ritz->vectors.rows) / (double)state->width);
}

/* Sets `next_check_step`; or `status`, if the iteration exceeds its budget or cannot resolve a cluster in f32. */
static void schedule_next_check(lanczos *state, const pca_eigenpairs *ritz, double residual_ratio)
{
    const int64_t basis_size = state->basis.vectors.cols, last = state->criteria->eigenpair_count - 1;
    const double step_cycles = estimate_step_cost(state->context, state->op, basis_size, state->width).cycles;
    const double remaining_steps = predict_remaining_steps(state, ritz, residual_ratio);
    const double check_steps = estimate_check_steps(state, basis_size), budget = state->criteria->budget;
    const double steps = fmin(PCA_LANCZOS_CHECK_FRACTION, 4 * check_steps) * remaining_steps + sqrt(check_steps);
    int64_t check_interval = (int64_t)fmax(1, fmin(steps, budget / step_cycles / 2));
    /* In a cluster the rate depends on the gap below it, which Ritz values that agree do not reveal. */
    const bool is_predictable = get_ritz_value(ritz, last + state->width - 1) < (1 - 1e-3) * ritz->values[last];
    if (!is_predictable) check_interval = pca_min(check_interval, pca_ceil_div(state->step_count, 2));
    /* The limit exceeds `budget`, because a spectrum that slows Lanczos also slows the alternative solver. */
    const double max_cycles = PCA_LANCZOS_BUDGET_FACTOR * budget;
    if ((is_predictable && remaining_steps * step_cycles > max_cycles) ||
        state->total_cycles > (is_predictable ? 2 : 1) * max_cycles)
        state->status = PCA_LANCZOS_BUDGET_EXCEEDED;
    if (state->criteria->is_f32 && state->cluster_step > 0) {
        check_interval = pca_min(check_interval, state->cluster_step);
        if (state->step_count >= 2 * state->cluster_step) state->status = PCA_LANCZOS_NEEDS_F64;
    }
    state->last_residual_ratio = residual_ratio;
    state->last_check_step = state->step_count;
    state->next_check_step = state->step_count + check_interval;
}

/* Replaces the basis by the Ritz vectors, and `projected` by the diagonal matrix of their Ritz values. */
[[nodiscard]] static bool apply_thick_restart(lanczos *state, const pca_eigenpairs *ritz)
{
    pca_record_path(PCA_PATH_LANCZOS_RESTART);
    pca_matrix ritz_vectors;
    if (!pca_allocate_matrix(state->context, state->op->order, ritz->vectors.cols, &ritz_vectors) ||
        !pca_multiply(state->context, &state->basis.vectors, &ritz->vectors, 0, &ritz_vectors))
        return false;
    state->basis.vectors.cols = ritz_vectors.cols;
    state->first_coupled = 0;
    pca_copy_matrix(&ritz_vectors, 1, &state->basis.vectors);
    pca_copy_matrix(&state->projected, 0, &state->projected);
    for (int64_t i = 0; i < ritz_vectors.cols; i++) pca_get_row(&state->projected, i)[i] = ritz->values[i];
    return true;
}

[[nodiscard]] static bool store_ritz_pairs(const lanczos *state, const pca_eigenpairs *ritz, pca_eigenpairs *pairs)
{
    pca_matrix leading;
    if (!pca_allocate_matrix(state->context, ritz->vectors.rows, pairs->count, &leading)) return false;
    pca_copy_matrix(&ritz->vectors, 1, &leading);
    memcpy(pairs->values, ritz->values, (size_t)pairs->count * sizeof *pairs->values);
    pairs->next_value = get_ritz_value(ritz, pairs->count);
    return pca_multiply(state->context, &state->basis.vectors, &leading, 0, &pairs->vectors);
}

/* The Rayleigh-Ritz step. Writes `pairs` on convergence; otherwise schedules a check and restarts a full basis. */
[[nodiscard]] static bool check_convergence(lanczos *state, pca_eigenpairs *pairs)
{
    PCA_ARENA_SCOPE(state->context);
    const int64_t basis_size = state->basis.vectors.cols, count = state->criteria->eigenpair_count;
    const bool is_complete = basis_size == state->op->order, is_full = needs_restart(state, basis_size);
    const pca_matrix projected = pca_get_submatrix(&state->projected, 0, 0, basis_size, basis_size);
    const int64_t vector_count = is_full ? count_restart_vectors(basis_size, count) : count;
    const pca_eigen_request request = {pca_max(vector_count, count + state->width), .vector_count = vector_count};
    pca_eigenpairs ritz; /* the Ritz values, and the coordinates of the Ritz vectors in the basis */
    double residual_ratio = 0, untightened_ratio = 0;
    if (!pca_solve_symmetric_eigen(state->context, &projected, request, &ritz)) return false;
    if (!is_complete && !compute_residual_ratios(state, &ritz, &residual_ratio, &untightened_ratio)) return false;

    if (residual_ratio <= 1) {
        const bool needs_wider_block = !is_complete && may_miss_multiplicity(state, &ritz);
        state->status = needs_wider_block ? PCA_LANCZOS_NEEDS_WIDER_BLOCK : PCA_LANCZOS_CONVERGED;
        return needs_wider_block || store_ritz_pairs(state, &ritz, pairs);
    }
    if (untightened_ratio <= 1 && state->cluster_step == 0) {
        pca_record_path(PCA_PATH_LANCZOS_CLUSTER);
        state->cluster_step = state->step_count;
    }
    schedule_next_check(state, &ritz, residual_ratio);
    return !is_full || apply_thick_restart(state, &ritz);
}

/* Iterates from a pseudo-random starting block until state->status changes. */
[[nodiscard]] static bool run_iterations(lanczos *state, pca_eigenpairs *pairs)
{
    PCA_ARENA_SCOPE(state->context);
    const int64_t order = state->op->order, width = state->width, capacity = state->capacity;
    if (!pca_allocate_matrix(state->context, order, capacity, &state->basis.vectors) ||
        !pca_allocate_matrix(state->context, capacity, capacity, &state->projected) ||
        !pca_allocate_matrix(state->context, order, width, &state->block) ||
        !pca_allocate_matrix(state->context, order, width, &state->residual) ||
        !pca_allocate_matrix(state->context, capacity, width, &state->coefficients))
        return false;
    state->basis.vectors.cols = 0;
    pca_fill_random(&state->residual, &state->basis.random_state);

    /* The first check is early, unless it costs more than the steps that it might save. */
    int64_t first_check_size = 2 * state->criteria->eigenpair_count + 2 * width;
    if (estimate_check_steps(state, first_check_size) > 2)
        first_check_size = predict_vector_count(state->criteria, width);
    state->next_check_step = pca_ceil_div(first_check_size, width);
    while (state->status == PCA_LANCZOS_RUNNING) {
        if (!compute_next_block(state)) return false;
        const int64_t basis_size = state->basis.vectors.cols + state->block.cols;
        const bool needs_check =
            ++state->step_count >= state->next_check_step || basis_size == capacity || needs_restart(state, basis_size);
        /* A check needs `residual` orthogonal to the whole basis: f32 rounding errors exceed a null pair's residual. */
        if (needs_check) state->first_coupled = 0;
        state->total_cycles += estimate_step_cost(state->context, state->op, basis_size, width).cycles;
        if (!extend_basis(state) || (needs_check && !check_convergence(state, pairs))) return false;
        if (state->status == PCA_LANCZOS_RUNNING && state->step_count > MAX_RESTARTS * pca_ceil_div(capacity, width))
            state->status = PCA_LANCZOS_BUDGET_EXCEEDED;
    }
    return true;
}

bool pca_run_lanczos(pca_context *context, const pca_operator *op, const pca_stopping_criteria *criteria,
                     pca_eigenpairs *pairs, pca_lanczos_status *status)
{
    if (!pca_allocate_eigenpairs(context, op->order, criteria->eigenpair_count, criteria->eigenpair_count, pairs))
        return false;
    lanczos state = {.status = PCA_LANCZOS_NEEDS_WIDER_BLOCK};
    for (int64_t width = op->block_width; state.status == PCA_LANCZOS_NEEDS_WIDER_BLOCK;
         width = pca_min(4 * width, pca_pad_size(criteria->eigenpair_count))) {
        state = (lanczos){context,
                          op,
                          criteria,
                          pca_min(width, op->order),
                          select_capacity(op->order, criteria->eigenpair_count, width),
                          .total_cycles = state.total_cycles,
                          .status = PCA_LANCZOS_RUNNING};
        if (width > op->block_width) pca_record_path(PCA_PATH_LANCZOS_WIDER_BLOCK);
        if (!run_iterations(&state, pairs)) return false;
    }
    *status = state.status;
    if (*status != PCA_LANCZOS_CONVERGED) pairs->count = 0;
    return true;
}

pca_cost pca_estimate_lanczos_cost(pca_context *context, const pca_operator *op, const pca_stopping_criteria *criteria)
{
    const int64_t order = op->order, count = criteria->eigenpair_count, width = pca_min(op->block_width, order);
    const int64_t capacity = select_capacity(order, count, op->block_width);
    const int64_t vector_count = pca_min(predict_vector_count(criteria, width), order);
    const int64_t basis_size = pca_min(vector_count, capacity), restart_size = count_restart_vectors(capacity, count);

    const pca_cost steps = pca_repeat_cost(estimate_step_cost(context, op, basis_size / 2, width),
                                           (double)pca_ceil_div(vector_count, width));
    pca_cost checks = pca_repeat_cost(pca_estimate_symmetric_eigen_cost(context, basis_size, count),
                                      basis_size < order ? PCA_LANCZOS_CHECKS_PER_RUN : 1);
    checks.bytes =
        fmax(pca_estimate_symmetric_eigen_cost(context, capacity, restart_size).bytes,
             capacity < order ? pca_count_matrix_elements(order + capacity, restart_size) * sizeof(double) : 0);
    return pca_add_live_elements(pca_sequence_costs(steps, checks),
                                 pca_count_matrix_elements(order + capacity, capacity) +
                                     pca_count_matrix_elements(2 * order + capacity, width) +
                                     pca_count_matrix_elements(order + 1, count));
}

int64_t pca_get_min_block_width(pca_compute_type compute_type)
{
    return pca_max(pca_get_kernels(compute_type)->lanes, 4);
}
