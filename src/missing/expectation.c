/* expectation.c: sums either S, or only its product with the loadings U.
 *
 * The product needs no d x d matrix: Cov(r) U is noise_variance inv(Q[m, m]) U[m] in the rows m, and 0 elsewhere. It is
 * summed from the residuals e = r - VV'r, so that a small noise variance does not cancel against the kept ones. */
#include "missing/expectation.h"

#include "base/parallel_reduce.h"
#include "cpu/pack_view.h"
#include "linalg/orthonormal.h"
#include "linalg/panels.h"
#include "missing/row_blocks.h"
#include "missing/row_solver.h"

/* The weighted sums of one partition. The last column of the scores t = U'r is 1, which gives the means. */
typedef struct expectation_sums {
    struct {
        double log_determinant, missing_count, residual_norm;
    } *totals;
    pca_matrix scatter;                      /* the lower triangle for [r 1], with an explicit precision; otherwise: */
    pca_matrix gram, residuals, covariances; /* tt', et' and inv(Q[m, m]) U[m] */
} expectation_sums;

typedef struct expectation_pass {
    const pca_incomplete_data *data;
    pca_conditional_model model;
    double noise_variance;
    pca_matrix reconstruction; /* -inv(diag(shrinkage)) V', so that e = r + t reconstruction */
    double *total;             /* over the blocks so far */
    int64_t length;            /* of the sums */

    const pca_view *block;
    int64_t tile_rows;
} expectation_pass;

typedef struct tile_state {
    expectation_sums sums;
    double noise_variance;
} tile_state;

static expectation_sums reserve_sums(pca_scratch *memory, const pca_conditional_model *model)
{
    const int64_t d = model->d, k = model->k;
    expectation_sums sums = {.totals = pca_reserve_array(memory, sizeof *sums.totals / sizeof(double))};
    if (model->conditioning == PCA_CONDITION_BY_PRECISION) {
        sums.scatter = pca_reserve_matrix(memory, d + 1, d + 1);
        return sums;
    }
    sums.gram = pca_reserve_matrix(memory, k + 1, k + 1);
    sums.residuals = pca_reserve_matrix(memory, d, k + 1);
    sums.covariances = pca_reserve_matrix(memory, d, k + 1);
    return sums;
}

static void add_to_scatter(const tile_state *state, const pca_row_solver *solver, const pca_row_solution *solution,
                           double weight)
{
    const int64_t *indices = solver->tile.indices;
    const double factor = weight * state->noise_variance;
    for (int64_t i = 0; i < solution->inverse.rows; i++) {
        double *restrict sums = pca_get_row(&state->sums.scatter, indices[i]);
        const double *terms = pca_get_row(&solution->inverse, i);
        for (int64_t j = 0; j <= i; j++) sums[indices[j]] += factor * terms[j];
    }
}

/* Adds `product`, whose rows are those of the missing columns from `first` on. */
static void add_to_covariances(const tile_state *state, const pca_row_solver *solver, int64_t first,
                               const pca_matrix *product, double weight)
{
    const pca_row_selection rows = {solver->tile.indices + first, product->rows, solver->model->k, product->stride};
    solver->kernels->scatter_rows(&rows, weight, product->data, state->sums.covariances.data);
}

static void add_latent_solution(const tile_state *state, const pca_row_solver *solver, const pca_row_solution *solution,
                                double weight)
{
    const int64_t k = solver->model->k, count = solver->tile.missing_counts[solution->row];
    double *values = pca_get_row(&solver->tile.values, solution->row);
    for (int64_t first = 0; first < count; first += solver->gathered.rows) {
        const pca_matrix gathered = pca_gather_loadings(solver, first, count);
        const pca_matrix product = pca_apply_latent_inverse(solver, solution, &gathered);
        for (int64_t i = 0; i < product.rows; i++)
            values[solver->tile.indices[first + i]] = pca_get_row(&product, i)[k];
        add_to_covariances(state, solver, first, &product, weight);
    }
    memcpy(pca_get_row(&solver->scores, solution->row), solution->solution, (size_t)k * sizeof(double));
}

/* The row after the inverse is the solution, so the same product gives the scores of the missing elements. */
static void add_missing_solution(const tile_state *state, const pca_row_solver *solver,
                                 const pca_row_solution *solution, double weight)
{
    const int64_t k = solver->model->k, count = solution->inverse.rows;
    const pca_matrix gathered = pca_gather_loadings(solver, 0, count);
    const pca_matrix operand = pca_get_submatrix(&solution->inverse, 0, 0, count + 1, count);
    const pca_matrix product = pca_get_submatrix(&solver->product, 0, 0, count, k);
    pca_multiply_serial(&operand, &gathered, 0, &product);
    add_to_covariances(state, solver, 0, &product, weight);
    solver->kernels->axpy(1, pca_get_row(&product, count), pca_get_row(&solver->scores, solution->row), k);
}

static void add_solution(void *state, const pca_row_solver *solver, const pca_row_solution *solution)
{
    const tile_state *tile = state;
    const double weight = solver->tile.sqrt_weights[solution->row] * solver->tile.sqrt_weights[solution->row];
    const int64_t count = pca_list_columns(&solver->tile, solution->row, false);
    tile->sums.totals->log_determinant += weight * solution->log_determinant;
    tile->sums.totals->missing_count += weight * (double)count;
    if (solution->is_latent) {
        add_latent_solution(tile, solver, solution, weight);
        return;
    }
    double *values = pca_get_row(&solver->tile.values, solution->row);
    for (int64_t i = 0; i < count; i++) values[solver->tile.indices[i]] = solution->solution[i];
    (tile->sums.scatter.data ? add_to_scatter : add_missing_solution)(tile, solver, solution, weight);
}

/* Returns `m` with `column` appended, and pads it with zeros. */
static pca_matrix append_column(pca_matrix m, const double *column)
{
    for (int64_t i = 0; i < m.rows; i++)
        for (int64_t j = m.cols; j < pca_pad_size(m.cols + 1); j++) pca_get_row(&m, i)[j] = j == m.cols ? column[i] : 0;
    m.cols++;
    return m;
}

/* sums += a'b, while the tile after `block` is prefetched. */
static void add_product(const expectation_pass *pass, const pca_pass_block *block, const pca_matrix *a,
                        const pca_matrix *b, int flags, const pca_matrix *sums)
{
    const pca_panels a_panels = pca_make_matrix_panels(a), b_panels = pca_make_matrix_panels(b);
    const pca_prefetch_range prefetch =
        pca_get_prefetch_range(pass->block, block->first_row + block->rows, 0, block->rows, pass->model.d);
    pca_get_kernels(PCA_COMPUTE_F64)
        ->multiply(&a_panels, &b_panels, flags | PCA_TRANSPOSE | PCA_ADD, sums->data, sums->stride, &prefetch);
}

static void sum_tile(const void *state, const pca_pass_block *block)
{
    const expectation_pass *pass = state;
    pca_row_solver solver = pca_make_row_solver(block->scratch, &pass->model, pass->tile_rows);
    const expectation_sums sums = reserve_sums(&(pca_scratch){.memory = (char *)block->accumulator}, &pass->model);
    pca_solve_rows(&solver, pass->block, (pca_row_range){block->first_row, 1, block->rows}, true, add_solution,
                   &(tile_state){sums, pass->noise_variance});
    const pca_matrix *values = &solver.tile.values;
    if (sums.scatter.data) {
        const pca_matrix extended = append_column(*values, solver.tile.sqrt_weights);
        add_product(pass, block, &extended, &extended, PCA_LOWER, &sums.scatter);
        return;
    }
    pca_multiply_serial(&solver.scores, &pass->reconstruction, PCA_ADD, values);
    double residual_norm = 0;
    for (int64_t i = 0; i < values->rows; i++)
        residual_norm += solver.kernels->dot(pca_get_row(values, i), pca_get_row(values, i), values->cols);
    sums.totals->residual_norm += residual_norm;
    const pca_matrix scores = append_column(solver.scores, solver.tile.sqrt_weights);
    pca_multiply_serial(&scores, &scores, PCA_TRANSPOSE | PCA_ADD, &sums.gram);
    add_product(pass, block, values, &scores, 0, &sums.residuals);
}

double pca_estimate_expectation_cycles(const pca_incomplete_data *data, int64_t k, pca_conditioning conditioning)
{
    const int64_t d = data->x.input.cols;
    const double width = conditioning == PCA_CONDITION_BY_PRECISION ? (double)d / 2 : 3 * (double)pca_pad_size(k);
    return (double)d * (PCA_TILE_ELEMENT_CYCLES + pca_count_fma_cycles(width)) +
           pca_estimate_conditioning_cycles(conditioning, d, k, data->mean_missing_count, true);
}

static bool sum_block(pca_context *context, const void *state, const pca_view *block, int64_t)
{
    expectation_pass pass = *(const expectation_pass *)state;
    pass.block = block;
    pass.tile_rows = pca_select_tile_rows(block->input.rows, block->input.cols);
    const pca_pass tiles = {.rows = block->input.rows,
                            .block_rows = pass.tile_rows,
                            .accumulator_length = pass.length,
                            .scratch_bytes = pca_count_solver_bytes(&pass.model, pass.tile_rows),
                            .cycles_per_row =
                                pca_estimate_expectation_cycles(pass.data, pass.model.k, pass.model.conditioning),
                            .process_block = sum_tile,
                            .state = &pass};
    double *sums = pca_allocate(context, pass.length, sizeof *sums);
    if (!sums || !pca_run_pass(context, &tiles, sums)) return false;
    pca_axpy(1 / block->scaled_weight_sum, sums, pass.total, pass.length);
    return true;
}

/* Replaces SV, in result->cross, by H and F. */
[[nodiscard]] static bool separate_cross_term(pca_context *context, const pca_ppca *ppca, const pca_expectation *result)
{
    if (!pca_project_out(context, &(pca_basis){.vectors = ppca->vectors}, &result->cross, &result->projected))
        return false;
    pca_copy_matrix(&result->projected, -1, &result->projected);
    return true;
}

[[nodiscard]] static bool finalize_scatter(pca_context *context, const expectation_sums *sums, const pca_ppca *ppca,
                                           pca_expectation *result)
{
    const int64_t d = ppca->vectors.rows, k = ppca->vectors.cols;
    pca_symmetrize(&sums->scatter, 1);
    pca_copy_matrix(&sums->scatter, 1, &result->scatter);
    memcpy(result->mean, pca_get_row(&sums->scatter, d), (size_t)d * sizeof(double));
    if (!pca_multiply(context, &result->scatter, &ppca->vectors, 0, &result->cross) ||
        !separate_cross_term(context, ppca, result))
        return false;
    for (int64_t j = 0; k < d && j < d; j++)
        result->residual += pca_get_row(&result->scatter, j)[j] - (j < k ? pca_get_row(&result->projected, j)[j] : 0);
    return true;
}

/* Since trace(inv(C) Cov(r)) is the number of missing elements, the residual part of trace(Cov(r)) does not cancel. */
[[nodiscard]] static bool finalize_product(pca_context *context, const expectation_sums *sums,
                                           const pca_conditional_model *model, const pca_ppca *ppca,
                                           pca_expectation *result)
{
    const int64_t d = model->d, k = model->k;
    const double *shrinkage = model->shrinkage;
    double *mean_scores = pca_get_row(&sums->gram, k);
    for (int64_t j = 0; j < d; j++)
        for (int64_t i = 0; i < k; i++)
            pca_get_row(&result->cross, j)[i] =
                pca_get_row(&sums->covariances, j)[i] * ppca->noise_variance / shrinkage[i];
    if (!separate_cross_term(context, ppca, result)) return false;
    result->residual = sums->totals->residual_norm + ppca->noise_variance * sums->totals->missing_count;
    for (int64_t i = 0; i < k; i++) {
        double *row = pca_get_row(&result->projected, i);
        result->residual -= model->noise_ratios[i] * row[i];
        for (int64_t j = 0; j < k; j++) row[j] += pca_get_row(&sums->gram, i)[j] / shrinkage[i] / shrinkage[j];
        mean_scores[i] /= shrinkage[i];
    }
    for (int64_t j = 0; j < d; j++) {
        const double *residuals = pca_get_row(&sums->residuals, j);
        for (int64_t i = 0; i < k; i++) pca_get_row(&result->cross, j)[i] += residuals[i] / shrinkage[i];
        result->mean[j] = residuals[k] + pca_dot(pca_get_row(&ppca->vectors, j), mean_scores, k);
    }
    return true;
}

/* For each row, det(C[observed, observed]) = det(C) det(Q[m, m]) / noise_variance^|m|. */
static double compute_deviance(const expectation_sums *sums, const pca_ppca *ppca, const pca_expectation *result)
{
    const int64_t d = ppca->vectors.rows, k = ppca->vectors.cols;
    double deviance = result->residual / ppca->noise_variance + sums->totals->log_determinant +
                      ((double)(d - k) - sums->totals->missing_count) * log(ppca->noise_variance);
    for (int64_t i = 0; i < k; i++)
        deviance += pca_get_row(&result->projected, i)[i] / ppca->variances[i] + log(ppca->variances[i]);
    return deviance;
}

[[nodiscard]] static bool prepare_pass(pca_context *context, const pca_ppca *ppca, pca_conditioning conditioning,
                                       expectation_pass *pass)
{
    pca_conditional_model *model = &pass->model;
    if (!pca_prepare_conditional_model(context, ppca, conditioning, model)) return false;
    model->standardization = pass->data->standardization;
    model->code = pass->data->code;
    model->max_missing_count = pass->data->max_missing_count;
    pca_scratch memory = {};
    reserve_sums(&memory, model);
    pass->length = memory.bytes / (int64_t)sizeof(double);
    pass->total = pca_allocate_zeros(context, pass->length);
    if (!pass->total || conditioning == PCA_CONDITION_BY_PRECISION) return pass->total != nullptr;
    if (!pca_allocate_matrix(context, model->k, model->d, &pass->reconstruction)) return false;
    pca_transpose_matrix(&ppca->vectors, 1, &pass->reconstruction);
    pca_scale_rows(&pass->reconstruction, -1, model->shrinkage, -1);
    return true;
}

bool pca_compute_expectation(pca_context *context, const pca_incomplete_data *data, const pca_ppca *ppca,
                             pca_conditioning conditioning, pca_expectation *result)
{
    const int64_t d = ppca->vectors.rows, k = ppca->vectors.cols;
    const bool forms_scatter = conditioning == PCA_CONDITION_BY_PRECISION;
    pca_record_path(forms_scatter ? PCA_PATH_EM_SCATTER : PCA_PATH_EM_PRODUCT);
    *result = (pca_expectation){.mean = pca_allocate_zeros(context, pca_pad_size(d))};
    if (!result->mean || !pca_allocate_matrix(context, k, k, &result->projected) ||
        !pca_allocate_matrix(context, d, k, &result->cross) ||
        (forms_scatter && !pca_allocate_matrix(context, d, d, &result->scatter)))
        return false;
    PCA_ARENA_SCOPE(context);
    expectation_pass pass = {data, .noise_variance = ppca->noise_variance};
    if (!prepare_pass(context, ppca, conditioning, &pass) ||
        !pca_for_each_whole_row_block(context, &data->x, (double)pass.length, sum_block, &pass))
        return false;
    const expectation_sums sums = reserve_sums(&(pca_scratch){.memory = (char *)pass.total}, &pass.model);
    if (forms_scatter ? !finalize_scatter(context, &sums, ppca, result)
                      : !finalize_product(context, &sums, &pass.model, ppca, result))
        return false;
    /* A column of H has rounding errors relative to its own variance, so the upper triangle is the more accurate. */
    for (int64_t i = 0; i < k; i++)
        for (int64_t j = 0; j < i; j++) pca_get_row(&result->projected, i)[j] = pca_get_row(&result->projected, j)[i];
    result->deviance = compute_deviance(&sums, ppca, result);
    return true;
}
