/* prediction_error.c: with P the precision matrix of a row's observed elements r, the error of element j is
 * (Pr)[j] / P[j][j].
 *
 * Complete rows share P, and all counts take one pass. An incomplete row needs its latent system A for each count:
 * noise_variance Pr = r - U inv(A) U'r, and noise_variance P[j][j] = 1 - U[j] inv(A) U[j]'. */
#include "missing/prediction_error.h"

#include "base/parallel_reduce.h"
#include "linalg/panels.h"
#include "missing/model_ppca.h"
#include "missing/row_blocks.h"
#include "missing/row_solver.h"

/* The diagonal of P is a difference from 1. These floors on the variances keep a few of its digits: one relative to the
 * largest variance, and for a row whose A may be as ill-conditioned as the model, one relative to a typical column. */
constexpr double MIN_RELATIVE_VARIANCE = 1e-12;
constexpr double INCOMPLETE_NOISE_FLOOR = 1e-7;

/* The first pass's accumulator has these, then PCA_PAD partial sums for each count from 1 on. */
enum { SQUARED_NORM, OBSERVED_WEIGHT, INCOMPLETE_ROW_COUNT };

typedef struct error_pass {
    const pca_held_out_rows *held_out;
    pca_prediction_errors *errors;
    pca_model_ppca source;
    pca_standardization standardization; /* to the units of `source` */
    pca_nested_models nested;

    const pca_view *block;
    int64_t first_row, tile_rows; /* the first held-out row of `block` */
    pca_conditional_model conditional;
} error_pass;

static pca_row_range get_tile_rows(const error_pass *pass, const pca_pass_block *block)
{
    return (pca_row_range){pass->first_row + block->first_row * pass->held_out->step, pass->held_out->step,
                           block->rows};
}

static pca_row_tile reserve_tile(pca_scratch *scratch, const error_pass *pass, pca_matrix *scores)
{
    *scores = pca_reserve_matrix(scratch, pass->tile_rows, pass->source.vectors.cols);
    return pca_reserve_tile(scratch, pass->tile_rows, pass->nested.cols);
}

static void sum_complete_rows(const void *state, const pca_pass_block *block)
{
    const error_pass *pass = state;
    const pca_kernels *kernels = pca_get_kernels(PCA_COMPUTE_F64);
    const pca_standardization *s = &pass->standardization;
    const int64_t d = pass->nested.cols;
    pca_matrix scores;
    pca_row_tile tile = reserve_tile(&(pca_scratch){.memory = block->scratch}, pass, &scores);
    pca_load_tile(pass->block, get_tile_rows(pass, block),
                  &(pca_masking){pass->held_out->code, s->center_hi, s->center_lo, s->inverse_scale}, &tile);
    pca_multiply_serial(&tile.values, &pass->source.vectors, 0, &scores);
    double *sums = block->accumulator;
    for (int64_t i = 0; i < block->rows; i++) {
        const double *row = pca_get_row(&tile.values, i);
        sums[SQUARED_NORM] += kernels->dot(row, row, d);
        sums[OBSERVED_WEIGHT] += tile.sqrt_weights[i] * tile.sqrt_weights[i] * (double)(d - tile.missing_counts[i]);
        if (tile.missing_counts[i] > 0)
            sums[INCOMPLETE_ROW_COUNT]++;
        else
            kernels->sum_prediction_errors(&pass->nested, row, pca_get_row(&scores, i), sums + PCA_PAD);
    }
}

static void add_row_errors(void *square_sum, const pca_row_solver *solver, const pca_row_solution *solution)
{
    const int64_t k = solver->model->k, count = pca_list_columns(&solver->tile, solution->row, true);
    const double *row = pca_get_row(&solver->tile.values, solution->row);
    const double min_precision = solver->model->noise_ratios[0];
    double sum = 0;
    for (int64_t first = 0; first < count; first += solver->gathered.rows) {
        const pca_matrix gathered = pca_gather_loadings(solver, first, count);
        const pca_matrix product = pca_apply_latent_inverse(solver, solution, &gathered);
        for (int64_t i = 0; i < product.rows; i++) {
            const double precision = 1 - solver->kernels->dot(pca_get_row(&product, i), pca_get_row(&gathered, i), k);
            const double error = (row[solver->tile.indices[first + i]] - pca_get_row(&product, i)[k]) /
                                 (precision > min_precision ? precision : min_precision);
            sum += error * error;
        }
    }
    *(double *)square_sum += sum;
}

static void sum_incomplete_rows(const void *state, const pca_pass_block *block)
{
    const error_pass *pass = state;
    pca_row_solver solver = pca_make_row_solver(block->scratch, &pass->conditional, pass->tile_rows);
    pca_solve_rows(&solver, pass->block, get_tile_rows(pass, block), true, add_row_errors, block->accumulator);
}

static void add_square_sum(const error_pass *pass, int64_t count, double sum)
{
    const double mean = sum / pass->block->scaled_weight_sum / (double)pass->nested.cols;
    pass->errors->square_sums[count] += mean * pass->source.unit * pass->source.unit;
}

static double get_min_variance(const pca_model_ppca *source, double noise_floor)
{
    return fmax(noise_floor * source->typical_variance, MIN_RELATIVE_VARIANCE);
}

static double estimate_incomplete_row_cycles(int64_t d, int64_t count)
{
    return PCA_TILE_ELEMENT_CYCLES * (double)d +
           pca_estimate_conditioning_cycles(PCA_CONDITION_BY_LATENT_SYSTEM, d, count, (double)d, true);
}

[[nodiscard]] static bool add_incomplete_errors(pca_context *context, error_pass *state, int64_t row_count)
{
    const int64_t d = state->nested.cols, max_count = state->errors->max_count;
    double row_cycles = 0;
    for (int64_t count = 1; count <= max_count; count++) row_cycles += estimate_incomplete_row_cycles(d, count);
    const double cycles = (double)row_count * row_cycles;
    pca_set_remaining_cycles(context, cycles / (double)pca_count_workers(context, cycles));
    for (int64_t count = 1; count <= max_count; count++) {
        PCA_ARENA_SCOPE(context);
        const pca_ppca ppca =
            pca_get_leading_ppca(&state->source, count, get_min_variance(&state->source, INCOMPLETE_NOISE_FLOOR));
        if (!pca_prepare_conditional_model(context, &ppca, PCA_CONDITION_BY_LATENT_SYSTEM, &state->conditional))
            return false;
        state->conditional.standardization = state->standardization;
        state->conditional.code = state->held_out->code;
        const pca_pass pass = {.rows = row_count,
                               .block_rows = state->tile_rows,
                               .accumulator_length = 1,
                               .scratch_bytes = pca_count_solver_bytes(&state->conditional, state->tile_rows),
                               .cycles_per_row = estimate_incomplete_row_cycles(d, count),
                               .process_block = sum_incomplete_rows,
                               .state = state};
        double sum;
        if (!pca_run_pass(context, &pass, &sum)) return false;
        add_square_sum(state, count, sum);
    }
    return true;
}

static bool add_block_errors(pca_context *context, const void *shared_state, const pca_view *block, int64_t first_row)
{
    error_pass state = *(const error_pass *)shared_state;
    const int64_t d = block->input.cols, step = state.held_out->step, max_count = state.errors->max_count;
    state.block = block;
    state.first_row = ((state.held_out->first - first_row) % step + step) % step;
    if (state.first_row >= block->input.rows) return true;
    const int64_t row_count = pca_ceil_div(block->input.rows - state.first_row, step);
    state.tile_rows = pca_select_tile_rows(row_count, d);
    pca_scratch scratch = {};
    reserve_tile(&scratch, &state, &(pca_matrix){});
    const pca_pass pass = {.rows = row_count,
                           .block_rows = state.tile_rows,
                           .accumulator_length = (max_count + 1) * PCA_PAD,
                           .scratch_bytes = scratch.bytes,
                           .cycles_per_row =
                               (double)d * (PCA_TILE_ELEMENT_CYCLES + pca_count_fma_cycles(8 * (double)max_count)),
                           .process_block = sum_complete_rows,
                           .state = &state};
    double *sums = pca_allocate(context, pass.accumulator_length, sizeof *sums);
    if (!sums || !pca_run_pass(context, &pass, sums)) return false;
    state.errors->element_sum += sums[OBSERVED_WEIGHT] / block->scaled_weight_sum / (double)d;
    add_square_sum(&state, 0, sums[SQUARED_NORM]);
    for (int64_t i = PCA_PAD; i < pass.accumulator_length; i++) add_square_sum(&state, i / PCA_PAD, sums[i]);
    return sums[INCOMPLETE_ROW_COUNT] == 0 || add_incomplete_errors(context, &state, row_count);
}

/* The diagonal of noise_variance P is (1 - |V[j]|^2) + noise_variance |V[j] / std_devs|^2. */
[[nodiscard]] static bool prepare_nested_models(pca_context *context, error_pass *pass)
{
    const int64_t d = pass->source.model->d, max_count = pass->errors->max_count;
    pca_matrix components, inverse_precisions, terms;
    double *inverse_variances = pca_allocate(context, 2 * max_count, sizeof(double));
    if (!inverse_variances || !pca_allocate_matrix(context, max_count, d, &components) ||
        !pca_allocate_matrix(context, max_count, d, &inverse_precisions) || !pca_allocate_matrix(context, 2, d, &terms))
        return false;
    double *noise_variances = inverse_variances + max_count;
    double *leverages = pca_get_row(&terms, 0), *whitened_norms = pca_get_row(&terms, 1);
    for (int64_t i = 0; i < max_count; i++) {
        const pca_ppca ppca =
            pca_get_leading_ppca(&pass->source, i + 1, get_min_variance(&pass->source, PCA_NOISE_FLOOR));
        inverse_variances[i] = 1 / ppca.variances[i];
        noise_variances[i] = ppca.noise_variance;
        for (int64_t j = 0; j < d; j++) {
            const double loading = pca_get_row(&components, i)[j] = pass->source.model->components[i * d + j];
            leverages[j] += loading * loading;
            whitened_norms[j] += loading * loading * inverse_variances[i];
            pca_get_row(&inverse_precisions, i)[j] =
                1 / (fmax(1 - leverages[j], 0) + noise_variances[i] * whitened_norms[j]);
        }
    }
    pass->nested = (pca_nested_models){
        max_count, d, components.stride, components.data, inverse_precisions.data, inverse_variances, noise_variances};
    return true;
}

bool pca_add_prediction_errors(pca_context *context, const pca_model *model, const pca_held_out_rows *held_out,
                               pca_prediction_errors *errors)
{
    PCA_ARENA_SCOPE(context);
    error_pass pass = {held_out, errors, .standardization = pca_get_model_standardization(model)};
    double *zeros = pca_allocate_zeros(context, 2 * model->d);
    if (!zeros || !pca_open_model_ppca(context, model, &pass.source) || !prepare_nested_models(context, &pass))
        return false;
    double *inverse_scale = zeros + model->d;
    for (int64_t j = 0; j < model->d; j++) inverse_scale[j] = model->inverse_scale[j] / pass.source.unit;
    pass.standardization.inverse_scale = inverse_scale;
    if (held_out->is_centered) pass.standardization.center_hi = pass.standardization.center_lo = zeros;
    return pca_for_each_whole_row_block(context, &held_out->x, 0, add_block_errors, &pass);
}
