/* solver_quantized.c: forms C in 16-bit arithmetic, then estimates the error and, if necessary, corrects it.
 *
 * S is the quantized matrix. A pass in the working type applies the exact C to a few vectors: random probes, which
 * verify the result, and the leading eigenvectors U of S. With E = CU - SU, the matrix S + EU' + UE' - U(U'E)U' equals
 * C on U, and the error of its leading pairs is of second order. */
#include "base/tuning.h"
#include "fit/dense_eigen.h"
#include "fit/norm_estimate.h"
#include "fit/residual_estimate.h"
#include "fit/sample_spectrum.h"
#include "fit/scatter_matrix.h"
#include "fit/select_rank.h"
#include "fit/solver.h"

constexpr int64_t MIN_EXTRA_PAIRS = 4;
constexpr int MAX_CORRECTIONS = 3;

/* The error of a quantized element, relative to its column's RMS. */
constexpr double QUANTIZATION_ERROR = 2e-4;

/* The largest of the pairs' residual estimates, relative to a typical one. */
constexpr double MAX_ESTIMATE_RATIO = 1.4;

typedef struct correction {
    pca_compute_type working_type;
    int64_t kept_count;
    int64_t pair_count; /* in U: the extra pairs separate the kept ones from the uncorrected rest */
    int64_t max_probe_count, probes_per_pass;
    pca_probe_set probes; /* allocated for `max_probe_count` columns; `cols` counts those applied so far */
} correction;

static int64_t count_pairs(const pca_problem *problem, int64_t kept_count)
{
    return pca_min(pca_pad_size(kept_count + MIN_EXTRA_PAIRS), problem->order);
}

static correction plan_correction(const pca_problem *problem, const pca_constraints *constraints)
{
    const pca_compute_type type = pca_get_working_type(problem, constraints);
    return (correction){.working_type = type,
                        .kept_count = constraints->eigenpair_count,
                        .pair_count = count_pairs(problem, constraints->eigenpair_count),
                        .max_probe_count = type == PCA_COMPUTE_F32 ? 2 * PCA_PROBE_COUNT : PCA_PROBE_COUNT,
                        .probes_per_pass = pca_max(pca_get_min_block_width(type), PCA_PROBE_COUNT)};
}

/* One verification pass; and in f64, whose tolerance always needs one, a correction and a second solve. */
static pca_cost estimate_solve_cost(pca_context *context, const pca_problem *problem, const correction *c)
{
    const int64_t order = problem->order;
    const bool corrects = c->working_type == PCA_COMPUTE_F64;
    const pca_cost solve_cost = pca_estimate_scatter_solver_cost(context, problem, c->pair_count);
    pca_cost cost = pca_estimate_operation_cost(context, problem, PCA_APPLY_COVARIANCE, c->working_type,
                                                c->probes_per_pass + (corrects ? c->pair_count : 0));
    if (corrects) {
        cost = pca_sequence_costs(cost,
                                  pca_repeat_cost(pca_estimate_multiply_cost(context, order, order, c->pair_count), 3));
        cost = pca_add_live_elements(cost, 4 * pca_count_matrix_elements(order, c->pair_count + c->max_probe_count));
        cost = pca_sequence_costs(cost, solve_cost);
    }
    cost = pca_add_live_elements(pca_sequence_costs(solve_cost, cost),
                                 2 * pca_count_matrix_elements(order, c->max_probe_count));
    return pca_sequence_costs(pca_estimate_sample_cost(context, problem, c->kept_count), cost);
}

/* A variance fraction may keep too many components to correct, so it needs the tolerance that can hold without that. */
static bool is_supported_selection(const pca_problem *problem, const correction *c)
{
    const pca_component_selection selection = problem->options->selection;
    return selection == PCA_SELECT_COUNT || (selection == PCA_SELECT_FRACTION && c->working_type == PCA_COMPUTE_F32);
}

static bool plan_quantized(pca_context *context, const pca_problem *problem, pca_cost build_cost, pca_plan *plan)
{
    const correction c = plan_correction(problem, &plan->constraints);
    if (problem->order < PCA_MIN_QUANTIZED_ORDER || plan->constraints.min_compute_type != PCA_COMPUTE_I16 ||
        !is_supported_selection(problem, &c) || problem->tolerance.relative < 1e-9 || pca_is_sparse(&problem->data) ||
        problem->data.reader || !pca_is_path_enabled(PCA_PATH_QUANTIZED))
        return false;
    /* Weak components pass only where very many rows average the errors out, so that no correction is needed. */
    const bool averages_errors = c.working_type == PCA_COMPUTE_F32 && problem->data.input.rows >= 200 * problem->d;
    if ((averages_errors ? 2 : 3) * c.kept_count > problem->order ||
        !pca_eigen_solver.plan(context, problem, build_cost, plan) || plan->arithmetic.is_exact)
        return false;
    const double unquantized_cycles = plan->cost.cycles;
    plan->arithmetic.type = PCA_COMPUTE_I16;
    plan->cost = pca_add_scatter_cost(context, problem, plan,
                                      pca_sequence_costs(estimate_solve_cost(context, problem, &c), build_cost));
    return PCA_MIN_QUANTIZED_SPEEDUP * plan->cost.cycles < unquantized_cycles;
}

static bool is_likely_to_pass(const pca_problem *problem, const correction *c, const pca_sample_spectrum *sample)
{
    const double last = sample->last_kept, order = (double)problem->order;
    /* The last kept variance and the residual variance must be well above the rounding errors. */
    if (!(last > 1e-4 * sample->largest &&
          sample->residual_variance > 3 * PCA_MIN_RESIDUAL_FRACTION * sample->total_variance))
        return false;
    /* A sample concentrates the variance of noise in as many directions as it has rows. */
    const double total = sample->has_no_gap ? fmax(sample->total_variance, last * order / 2) : sample->total_variance;
    const double row_count = (double)pca_max(problem->data.input.rows, problem->d);
    const double error = QUANTIZATION_ERROR * sqrt(total * fmax(last, total / order) / row_count);
    const double estimate = c->working_type == PCA_COMPUTE_F32 ? MAX_ESTIMATE_RATIO * error : error * error / last;
    return pca_get_probe_safety_factor(c->max_probe_count) * estimate <
           pca_get_max_pair_error(problem->tolerance, last, sample->largest);
}

/* A flat spectrum may take every correction, each with a direct solve. A sample also looks flat if its rows are too few
 * to show weak components, so it rejects this solver only where that worst case costs more than f64. */
static bool is_cheaper_on_flat_spectrum(pca_context *context, const pca_problem *problem, const correction *c)
{
    const double correction_cycles =
        pca_estimate_operation_cost(context, problem, PCA_APPLY_COVARIANCE, c->working_type, c->pair_count).cycles +
        context->engine->estimate_eigen_cost(context, problem->order, c->pair_count).cycles;
    return MAX_CORRECTIONS * correction_cycles +
               pca_estimate_operation_cost(context, problem, PCA_COMPUTE_SCATTER, PCA_COMPUTE_I16, 0).cycles <
           pca_estimate_operation_cost(context, problem, PCA_COMPUTE_SCATTER, PCA_COMPUTE_F64, 0).cycles;
}

/* Where the sampled components explain less than the fraction, assumes that the last kept variance is a few times the
 * mean discarded one, as under a typical power law. */
static pca_sample_spectrum extend_to_fraction(const pca_problem *problem, pca_sample_spectrum sample)
{
    const double discarded = (1 - problem->options->variance_fraction) * sample.total_variance;
    if (sample.residual_variance > discarded)
        sample.last_kept = fmin(sample.last_kept, 4 * discarded / (double)problem->order);
    sample.residual_variance = discarded;
    return sample;
}

[[nodiscard]] static bool predict_outcome(pca_context *context, pca_standard_form *form, const correction *c,
                                          pca_outcome *outcome)
{
    const pca_problem *problem = form->problem;
    pca_sample_spectrum sample;
    if (!pca_compute_sample_spectrum(context, form, PCA_COMPUTE_I16, c->kept_count, c->kept_count, &sample))
        return false;
    if (problem->options->selection == PCA_SELECT_FRACTION) {
        sample = extend_to_fraction(problem, sample);
        if (!sample.is_finite || !is_likely_to_pass(problem, c, &sample)) *outcome = PCA_NEEDS_F32;
        return true;
    }
    if (sample.is_finite && is_likely_to_pass(problem, c, &sample) &&
        (c->working_type == PCA_COMPUTE_F32 || !sample.has_no_gap || is_cheaper_on_flat_spectrum(context, problem, c)))
        return true;
    const double last_kept = sample.last_kept - sample.smallest + sample.tail_variance;
    const double residual_variance = sample.residual_variance + (double)c->kept_count * sample.tail_variance;
    *outcome =
        pca_requires_f64(problem, c->kept_count, &sample, last_kept, residual_variance) ? PCA_NEEDS_F64 : PCA_NEEDS_F32;
    return true;
}

/* Whether the gap below the kept values exceeds the shift that quantization can give them all. */
static bool is_separated(const correction *c, const pca_spectrum *spectrum)
{
    const double *values = spectrum->pairs.values, last = fmax(values[c->kept_count - 1], 0);
    const double gap = last - values[c->pair_count - 1];
    return gap + pca_get_max_pair_error(spectrum->tolerance, last, values[0]) >= QUANTIZATION_ERROR / 2 * last;
}

/* product = CU. The same pass applies C to more probes, while any remain. */
[[nodiscard]] static bool apply_exact_covariance(pca_context *context, correction *c, const pca_view *x,
                                                 const pca_matrix *u, const pca_matrix *product)
{
    PCA_ARENA_SCOPE(context);
    pca_probe_set *set = &c->probes;
    const int64_t first = set->probes.cols, count = pca_min(c->probes_per_pass, c->max_probe_count - first);
    pca_matrix block, result;
    if (!pca_allocate_matrix(context, u->rows, u->cols + count, &block) ||
        !pca_allocate_matrix(context, u->rows, block.cols, &result))
        return false;
    set->probes.cols = set->product.cols = first + count;
    const pca_matrix block_u = pca_get_columns(&block, 0, u->cols),
                     block_probes = pca_get_columns(&block, u->cols, count);
    const pca_matrix new_probes = pca_get_columns(&set->probes, first, count);
    pca_copy_matrix(u, 1, &block_u);
    pca_copy_matrix(&new_probes, 1, &block_probes);
    if (!context->engine->apply_covariance(context, x, c->working_type, &block, &result)) return false;
    const pca_matrix result_probes = pca_get_columns(&result, u->cols, count);
    const pca_matrix new_product = pca_get_columns(&set->product, first, count);
    pca_copy_matrix(&result, 1, product);
    pca_copy_matrix(&result_probes, 1, &new_product);
    return true;
}

/* S += FU' + UF', where F = E - U(U'E) / 2. */
[[nodiscard]] static bool apply_low_rank_correction(pca_context *context, correction *c, const pca_spectrum *spectrum)
{
    pca_record_path(PCA_PATH_LOW_RANK_CORRECTION);
    const pca_matrix *s = &spectrum->scatter, u = pca_get_columns(&spectrum->pairs.vectors, 0, c->pair_count);
    pca_matrix minus_f, projected, transposed;
    if (!pca_allocate_matrix(context, u.rows, u.cols, &minus_f) ||
        !apply_exact_covariance(context, c, &spectrum->x, &u, &minus_f) ||
        !pca_allocate_matrix(context, u.cols, u.cols, &projected) ||
        !pca_allocate_matrix(context, u.cols, u.rows, &transposed))
        return false;
    pca_copy_matrix(&minus_f, -1, &minus_f);
    if (!pca_multiply(context, s, &u, PCA_ADD, &minus_f) ||
        !pca_multiply(context, &u, &minus_f, PCA_TRANSPOSE, &projected))
        return false;
    pca_copy_matrix(&projected, -0.5, &projected);
    if (!pca_multiply(context, &u, &projected, PCA_ADD, &minus_f)) return false;
    pca_transpose_matrix(&u, -1, &transposed);
    if (!pca_multiply(context, &minus_f, &transposed, PCA_ADD, s)) return false;
    pca_transpose_matrix(&minus_f, -1, &transposed);
    return pca_multiply(context, &u, &transposed, PCA_ADD, s);
}

/* Only the f32 tolerance can hold with no correction, so only there does a pass apply probes alone. More probes need a
 * smaller safety factor. */
[[nodiscard]] static bool verify_pairs(pca_context *context, correction *c, const pca_spectrum *spectrum,
                                       bool *is_verified)
{
    const pca_matrix empty = pca_get_columns(&spectrum->pairs.vectors, 0, 0);
    for (*is_verified = false;;) {
        if (c->probes.probes.cols > 0 &&
            !pca_verify_residuals(context, spectrum, &c->probes, c->kept_count, is_verified))
            return false;
        if (*is_verified || c->working_type != PCA_COMPUTE_F32 || c->probes.probes.cols == c->max_probe_count)
            return true;
        if (!apply_exact_covariance(context, c, &spectrum->x, &empty, &empty)) return false;
    }
}

/* Sets the counts of `c` from the spectrum, since a variance fraction leaves them open. */
[[nodiscard]] static bool solve_with_extra_pairs(pca_context *context, correction *c, const pca_matrix *scatter,
                                                 pca_spectrum *spectrum)
{
    for (const pca_allocation *mark = pca_get_arena_mark(context);; pca_reset_arena(context, mark)) {
        if (!pca_solve_scatter(context, scatter, c->pair_count, spectrum)) return false;
        c->kept_count = pca_select_rank(spectrum);
        c->pair_count = count_pairs(spectrum->problem, c->kept_count);
        if (c->pair_count <= spectrum->pairs.vectors.cols) return true;
    }
}

[[nodiscard]] static bool solve_and_correct(pca_context *context, correction *c, const pca_matrix *scatter,
                                            pca_spectrum *spectrum)
{
    if (!pca_allocate_probe_set(context, scatter->rows, c->max_probe_count, &c->probes)) return false;
    c->probes.probes.cols = c->probes.product.cols = 0;
    spectrum->is_verified = true; /* or else the outcome is set below */
    const pca_allocation *mark = pca_get_arena_mark(context);
    for (int correction_count = 0;; correction_count++) {
        bool is_verified;
        if (!solve_with_extra_pairs(context, c, scatter, spectrum)) return false;
        if (!is_separated(c, spectrum)) break;
        if (!verify_pairs(context, c, spectrum, &is_verified)) return false;
        /* Corrected leading values no longer share the errors of the diagonal. */
        if (correction_count > 0) spectrum->trace = spectrum->form->total_variance;
        if (is_verified) return true;
        /* A correction that was not planned must cost much less than an unquantized scatter matrix. */
        if (correction_count == MAX_CORRECTIONS || (c->probes.probes.cols > 0 && 6 * c->kept_count > scatter->rows))
            break;
        if (!apply_low_rank_correction(context, c, spectrum)) return false;
        pca_reset_arena(context, mark);
    }
    spectrum->outcome = PCA_NEEDS_F32;
    return true;
}

static bool solve_quantized(pca_context *context, pca_standard_form *form, const pca_plan *plan, pca_spectrum *spectrum)
{
    correction c = plan_correction(form->problem, &plan->constraints);
    if (!predict_outcome(context, form, &c, &spectrum->outcome)) return false;
    if (spectrum->outcome != PCA_ACCEPTED) return true;
    pca_arithmetic arithmetic = plan->arithmetic;
    pca_matrix scatter;
    if (!pca_form_scatter(context, form, &arithmetic, &scatter)) return false;
    pca_init_spectrum(spectrum, form, arithmetic.type);
    if (arithmetic.type == PCA_COMPUTE_F64) return pca_solve_scatter(context, &scatter, c.kept_count, spectrum);
    pca_record_path(PCA_PATH_QUANTIZED);
    return solve_and_correct(context, &c, &scatter, spectrum);
}

const pca_solver pca_quantized_solver = {plan_quantized, solve_quantized};
