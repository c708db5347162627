/* impute.c: copies tiles of rows, and writes the column mean or the conditional mean of each missing element. */
#include "missing/impute.h"

#include "base/parallel_reduce.h"
#include "cpu/pack_view.h"
#include "missing/filled_view.h"
#include "missing/model_ppca.h"
#include "missing/observed.h"
#include "missing/row_solver.h"

typedef struct row_imputer {
    pca_imputation_request request;
    pca_conditional_model conditional; /* not for column means */
    double *log_noise_scales;          /* by column, for densities: log(sqrt(2 pi noise_variance) scale) */

    const pca_output *output; /* for all rows; or NULL, and then the next three are set */
    int32_t block_type;
    pca_completed_block_fn *process;
    const void *state;
} row_imputer;

/* Some rows of a block of `x`. The other fields are indexed from `first_row`, and the last two may be NULL. */
typedef struct imputation_pass {
    const row_imputer *imputer;
    const pca_view *x;
    int64_t first_row, tile_rows;
    atomic_bool *is_finite;
    pca_output output;
    bool *is_empty;
    double *log_density_terms;
} imputation_pass;

typedef struct tile_state {
    const row_imputer *imputer;
    pca_matrix completed;
    double *log_density_terms;
} tile_state;

static bool is_conditional(const row_imputer *imputer)
{
    return imputer->request.imputation != PCA_IMPUTE_COLUMN_MEAN;
}

/* The density of the completed row is that of its observed elements, times the conditional density at its mode. */
static void store_solution(void *state, const pca_row_solver *solver, const pca_row_solution *solution)
{
    const tile_state *tile = state;
    const pca_model *model = tile->imputer->request.model;
    const int64_t count = pca_list_columns(&solver->tile, solution->row, false), *indices = solver->tile.indices;
    double *row = pca_get_row(&tile->completed, solution->row);
    for (int64_t i = 0; i < count; i++) {
        const int64_t j = indices[i];
        const double value = solution->is_latent ? solver->kernels->dot(pca_get_row(&solver->model->loadings, j),
                                                                        solution->solution, model->k)
                                                 : solution->solution[i];
        row[j] = model->mean_hi[j] + (model->mean_lo[j] + value * model->scale[j]);
    }
    if (!tile->imputer->log_noise_scales) return;
    double term = -solution->log_determinant / 2;
    for (int64_t i = 0; i < count; i++) term += tile->imputer->log_noise_scales[indices[i]];
    tile->log_density_terms[solution->row] = term;
}

static pca_row_tile store_column_means(const imputation_pass *pass, pca_row_range rows, pca_scratch *scratch,
                                       const pca_matrix *completed)
{
    const pca_model *model = pass->imputer->request.model;
    const pca_masking masking = {pass->imputer->request.code, model->mean_hi, model->mean_lo, model->inverse_scale};
    pca_row_tile tile = pca_reserve_tile(scratch, pass->tile_rows, model->d);
    pca_load_tile(pass->x, rows, &masking, &tile);
    for (int64_t row = 0; row < rows.count; row++)
        for (int64_t i = 0, count = pca_list_columns(&tile, row, false); i < count; i++)
            pca_get_row(completed, row)[tile.indices[i]] = model->mean_hi[tile.indices[i]];
    return tile;
}

static pca_row_tile store_conditional_means(const imputation_pass *pass, pca_row_range rows, pca_scratch *scratch,
                                            const pca_matrix *completed)
{
    double *terms = pass->log_density_terms ? pass->log_density_terms + (rows.first - pass->first_row) : nullptr;
    if (terms) memset(terms, 0, (size_t)rows.count * sizeof *terms);
    pca_row_solver solver =
        pca_make_row_solver(scratch->memory + scratch->bytes, &pass->imputer->conditional, pass->tile_rows);
    pca_solve_rows(&solver, pass->x, rows, false, store_solution, &(tile_state){pass->imputer, *completed, terms});
    return solver.tile;
}

static void complete_tile(const void *state, const pca_pass_block *block)
{
    const imputation_pass *pass = state;
    const pca_kernels *kernels = pca_get_kernels(PCA_COMPUTE_F64);
    const int64_t d = pass->x->input.cols;
    const pca_row_range rows = {pass->first_row + block->first_row, 1, block->rows};
    pca_scratch scratch = {.memory = block->scratch};
    const pca_matrix completed = pca_reserve_matrix(&scratch, rows.count, d);
    const pca_panels panels = pca_make_matrix_panels(&completed);
    pca_pack_view(pass->x, kernels, rows.first, 0, &panels);
    const pca_row_tile tile = (is_conditional(pass->imputer) ? store_conditional_means
                                                             : store_column_means)(pass, rows, &scratch, &completed);
    for (int64_t i = 0; pass->is_empty && i < rows.count; i++)
        pass->is_empty[block->first_row + i] = tile.missing_counts[i] == d;
    const pca_output output = pca_slice_output(&pass->output, block->first_row, 0, rows.count, d);
    if (!kernels->unpack(completed.data, completed.stride, &(pca_output_affine){}, &output)) *pass->is_finite = false;
}

/* The caller sets the fields of `state` that describe the rows and the results. */
[[nodiscard]] static bool run_imputation_pass(pca_context *context, imputation_pass state)
{
    const pca_conditional_model *conditional = &state.imputer->conditional;
    const int64_t d = state.x->input.cols;
    atomic_bool is_finite = true;
    state.is_finite = &is_finite;
    state.tile_rows = pca_select_tile_rows(state.output.rows, d);
    pca_scratch scratch = {};
    pca_reserve_matrix(&scratch, state.tile_rows, d);
    double cycles = 2 * PCA_TILE_ELEMENT_CYCLES * (double)d;
    if (is_conditional(state.imputer)) {
        scratch.bytes += pca_count_solver_bytes(conditional, state.tile_rows);
        cycles += pca_count_fma_cycles((double)d * (double)conditional->k);
    } else {
        pca_reserve_tile(&scratch, state.tile_rows, d);
    }
    const pca_pass pass = {.rows = state.output.rows,
                           .block_rows = state.tile_rows,
                           .scratch_bytes = scratch.bytes,
                           .cycles_per_row = cycles,
                           .process_block = complete_tile,
                           .state = &state};
    if (!pca_run_pass(context, &pass, nullptr)) return false;
    return is_finite || (pca_check_elements(context, state.x, (pca_element_rule){NAN, .allows_nan = true}) &&
                         PCA_FAIL(context, PCA_ERR_NOT_FINITE,
                                  "%s has no infinity, but a completed row overflows its element type", state.x->name));
}

[[nodiscard]] static bool process_in_parts(pca_context *context, const row_imputer *imputer, const pca_view *x,
                                           int64_t first_row)
{
    const int64_t n = x->input.rows, d = x->input.cols, element_size = pca_get_element_size(imputer->block_type);
    const int64_t max_rows = pca_max((int64_t)PCA_FILLED_BLOCK_BYTES / (d * element_size + (int64_t)sizeof(double)),
                                     PCA_MIN_COMPLETED_BLOCK_ROWS);
    const int64_t part_rows = pca_balance_block_size(n, max_rows, 1);
    void *values = pca_allocate(context, part_rows * d, element_size);
    double *terms = values ? pca_allocate(context, part_rows, sizeof *terms + sizeof(bool)) : nullptr;
    if (!terms) return false;
    pca_completed_block block = {.is_empty = (bool *)(terms + part_rows), .log_density_terms = terms};
    for (int64_t start = 0; start < n; start += part_rows) {
        PCA_ARENA_SCOPE(context);
        const pca_input input = pca_input_row_major(values, imputer->block_type, pca_min(part_rows, n - start), d);
        block.rows = pca_make_view(&input, x->name);
        block.first_row = first_row + start;
        const imputation_pass pass = {imputer,
                                      x,
                                      start,
                                      .output = pca_output_row_major(values, input.type, input.rows, d),
                                      .is_empty = block.is_empty,
                                      .log_density_terms = imputer->log_noise_scales ? terms : nullptr};
        if (!run_imputation_pass(context, pass) || !imputer->process(context, imputer->state, &block)) return false;
    }
    return true;
}

/* The workspace grows as the square of the largest order, so a large bound on that is replaced by the actual one. */
[[nodiscard]] static bool bound_missing_count(pca_context *context, const pca_view *x,
                                              pca_conditional_model *conditional)
{
    const bool is_latent_bound = conditional->conditioning != PCA_CONDITION_BY_PRECISION;
    if ((is_latent_bound ? conditional->k : conditional->d) <= PCA_MAX_UNCOUNTED_ORDER) return true;
    PCA_ARENA_SCOPE(context);
    pca_observed observed;
    pca_view rows = *x;
    if (!pca_detach_weights(context, &rows) || !pca_scan_observed(context, &rows, conditional->code, &observed))
        return false;
    conditional->max_missing_count = observed.empty_row_count > 0 ? conditional->d : observed.max_missing_count;
    return true;
}

static bool complete_block(pca_context *context, const void *state, const pca_view *x, int64_t first_row)
{
    row_imputer block_imputer = *(const row_imputer *)state;
    if (is_conditional(&block_imputer) && !bound_missing_count(context, x, &block_imputer.conditional)) return false;
    if (!block_imputer.output) return process_in_parts(context, &block_imputer, x, first_row);
    const pca_output output = pca_slice_output(block_imputer.output, first_row, 0, x->input.rows, x->input.cols);
    return run_imputation_pass(context, (imputation_pass){&block_imputer, x, .output = output});
}

/* Only Q itself represents an imported model whose noise variance exceeds a kept one. */
static pca_conditioning select_conditioning(const pca_ppca *ppca, int64_t row_count)
{
    const int64_t d = ppca->vectors.rows, k = ppca->vectors.cols;
    const bool is_well_conditioned = ppca->variances[0] <= PCA_MAX_DOWNDATE_RATIO * ppca->noise_variance;
    const bool is_amortized = 2 * k >= d && row_count >= PCA_MIN_PRECISION_ROWS;
    const bool forms_precision =
        ppca->noise_variance > (1 + 1e-6) * ppca->variances[k - 1] || (is_well_conditioned ? is_amortized : k == d);
    return forms_precision ? PCA_CONDITION_BY_PRECISION : PCA_CONDITION_BY_SMALLER_SYSTEM;
}

[[nodiscard]] static bool prepare_conditioning(pca_context *context, row_imputer *imputer)
{
    const pca_model *model = imputer->request.model;
    const bool is_for_density = imputer->request.imputation == PCA_IMPUTE_FOR_DENSITY;
    pca_model_ppca source;
    if (!pca_open_model_ppca(context, model, &source)) return false;
    const pca_ppca ppca =
        pca_get_leading_ppca(&source, model->k, is_for_density ? DBL_MIN : PCA_NOISE_FLOOR * source.typical_variance);
    if (!pca_prepare_conditional_model(context, &ppca, select_conditioning(&ppca, imputer->request.x.input.rows),
                                       &imputer->conditional))
        return false;
    imputer->conditional.standardization = pca_get_model_standardization(model);
    imputer->conditional.code = imputer->request.code;
    if (!is_for_density) return true;
    imputer->log_noise_scales = pca_allocate(context, model->d, sizeof(double));
    if (!imputer->log_noise_scales) return false;
    const double log_noise_scale = log(source.unit) + log(2 * M_PI * ppca.noise_variance) / 2;
    for (int64_t j = 0; j < model->d; j++) imputer->log_noise_scales[j] = log_noise_scale + log(model->scale[j]);
    return true;
}

[[nodiscard]] static bool complete_rows(pca_context *context, row_imputer imputer)
{
    PCA_ARENA_SCOPE(context);
    pca_imputation_request *request = &imputer.request;
    const pca_input *x = &request->x.input;
    context->min_total_cycles = PCA_TILE_ELEMENT_CYCLES * (double)x->rows * (double)x->cols;
    return pca_mark_stored_zeros(context, &request->x, &request->code) &&
           (!is_conditional(&imputer) || prepare_conditioning(context, &imputer)) &&
           pca_for_each_whole_row_block(context, &request->x, (double)x->cols, complete_block, &imputer);
}

bool pca_impute_to_output(pca_context *context, const pca_imputation_request *request, const pca_output *completed)
{
    return complete_rows(context, (row_imputer){*request, .output = completed});
}

bool pca_for_each_completed_block(pca_context *context, const pca_imputation_request *request, int32_t type,
                                  pca_completed_block_fn *process, const void *state)
{
    return complete_rows(context, (row_imputer){*request, .block_type = type, .process = process, .state = state});
}
