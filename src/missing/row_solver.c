/* row_solver.c: forms the systems of incomplete rows, and solves them in batches of similar order. */
#include "missing/row_solver.h"

#include "linalg/panels.h"

static int64_t get_max_order(const pca_conditional_model *model)
{
    if (model->conditioning == PCA_CONDITION_BY_PRECISION) return model->max_missing_count;
    const bool is_always_latent = model->sums_observed || model->conditioning == PCA_CONDITION_BY_LATENT_SYSTEM;
    return is_always_latent ? model->k : pca_min(model->k, model->max_missing_count);
}

static pca_row_solver reserve_solver(pca_scratch *scratch, const pca_conditional_model *model, int64_t tile_rows)
{
    const int64_t k = model->k, order = get_max_order(model), stride = pca_pad_size(order + 1);
    pca_row_solver solver = {model, pca_get_kernels(PCA_COMPUTE_F64),
                             .tile = pca_reserve_tile(scratch, tile_rows, model->d)};
    solver.systems = pca_reserve_array(scratch, solver.kernels->lanes * (order + 1) * stride);
    solver.workspace = pca_reserve_array(scratch, solver.kernels->lanes * (order + 4) * (stride + 4));
    if (model->conditioning == PCA_CONDITION_BY_PRECISION) return solver;
    const int64_t gathered_rows = pca_max(pca_min(PCA_GATHERED_ROWS, model->d), order + 1);
    solver.scores = pca_reserve_matrix(scratch, tile_rows, k + 1);
    solver.gathered = pca_reserve_matrix(scratch, gathered_rows, k + 1);
    solver.product = pca_reserve_matrix(scratch, gathered_rows, k + 1);
    solver.transposed = pca_reserve_matrix(scratch, k, order);
    solver.scores.cols = solver.gathered.cols = k;
    return solver;
}

pca_row_solver pca_make_row_solver(void *memory, const pca_conditional_model *model, int64_t tile_rows)
{
    return reserve_solver(&(pca_scratch){.memory = memory}, model, tile_rows);
}

int64_t pca_count_solver_bytes(const pca_conditional_model *model, int64_t tile_rows)
{
    pca_scratch scratch = {};
    reserve_solver(&scratch, model, tile_rows);
    return scratch.bytes;
}

pca_matrix pca_gather_loadings(const pca_row_solver *solver, int64_t first, int64_t count)
{
    pca_matrix gathered = solver->gathered;
    gathered.rows = pca_min(gathered.rows, count - first);
    const pca_row_selection selection = {solver->tile.indices + first, gathered.rows, gathered.cols, gathered.stride};
    solver->kernels->gather_rows(&selection, solver->model->loadings.data, gathered.data);
    return gathered;
}

pca_matrix pca_apply_latent_inverse(const pca_row_solver *solver, const pca_row_solution *solution,
                                    const pca_matrix *gathered)
{
    const pca_matrix operand = pca_get_columns(&solution->inverse, 0, gathered->cols + 1);
    const pca_matrix product = pca_get_submatrix(&solver->product, 0, 0, gathered->rows, operand.cols);
    pca_multiply_serial(gathered, &operand, 0, &product);
    return product;
}

/* Replaces the lower triangle of A by that of I - A. */
static void subtract_from_identity(const pca_matrix *a)
{
    for (int64_t i = 0; i < a->rows; i++) {
        double *row = pca_get_row(a, i);
        for (int64_t j = 0; j <= i; j += 2) { /* the pairs vectorize, and the row is padded */
            row[j] = -row[j];
            row[j + 1] = -row[j + 1];
        }
        row[i] += 1;
    }
}

/* Each of the next three writes the lower triangle of `a`, and the right-hand side after its last row. */
static void form_latent_system(const pca_row_solver *solver, int64_t row, const pca_matrix *a)
{
    const pca_conditional_model *model = solver->model;
    const bool sums_observed = model->sums_observed || 2 * solver->tile.missing_counts[row] > model->d;
    const int64_t count = pca_list_columns(&solver->tile, row, sums_observed);
    if (count == 0) memset(a->data, 0, (size_t)(a->rows * a->stride) * sizeof(double));
    for (int64_t first = 0; first < count; first += solver->gathered.rows) {
        const pca_matrix gathered = pca_gather_loadings(solver, first, count);
        pca_multiply_serial(&gathered, &gathered, PCA_TRANSPOSE | PCA_LOWER | (first > 0 ? PCA_ADD : 0), a);
    }
    if (!sums_observed) subtract_from_identity(a);
    for (int64_t i = 0; sums_observed && i < model->k; i++) pca_get_row(a, i)[i] += model->noise_ratios[i];
    memcpy(pca_get_row(a, a->rows), pca_get_row(&solver->scores, row), (size_t)model->k * sizeof(double));
}

static void form_missing_system(const pca_row_solver *solver, int64_t row, const pca_matrix *a)
{
    const int64_t k = solver->model->k, count = pca_list_columns(&solver->tile, row, false);
    const pca_matrix gathered = pca_gather_loadings(solver, 0, count);
    const pca_matrix transposed = {solver->transposed.data, k, count, pca_pad_size(count)};
    memset(transposed.data, 0, (size_t)(k * transposed.stride) * sizeof(double));
    pca_transpose_matrix(&gathered, 1, &transposed);
    pca_multiply_serial(&gathered, &transposed, PCA_LOWER, a);
    subtract_from_identity(a);
    for (int64_t i = 0; i < count; i++)
        pca_get_row(a, count)[i] =
            solver->kernels->dot(pca_get_row(&gathered, i), pca_get_row(&solver->scores, row), k);
}

static void gather_precision_system(const pca_row_solver *solver, int64_t row, const pca_matrix *a)
{
    const int64_t count = pca_list_columns(&solver->tile, row, false), *indices = solver->tile.indices;
    const double *values = pca_get_row(&solver->tile.values, row);
    for (int64_t i = 0; i < count; i++) {
        const double *precision_row = pca_get_row(&solver->model->precision, indices[i]);
        pca_get_row(a, count)[i] = -solver->kernels->dot(precision_row, values, solver->model->d);
        double *restrict system_row = pca_get_row(a, i);
        for (int64_t j = 0; j <= i; j++) system_row[j] = precision_row[indices[j]];
    }
}

static bool uses_latent_system(const pca_row_solver *solver, int64_t row)
{
    const pca_conditional_model *model = solver->model;
    if (model->conditioning != PCA_CONDITION_BY_SMALLER_SYSTEM)
        return model->conditioning == PCA_CONDITION_BY_LATENT_SYSTEM;
    return model->sums_observed || solver->tile.missing_counts[row] >= model->k;
}

static int64_t get_order(const pca_row_solver *solver, int64_t row)
{
    return uses_latent_system(solver, row) ? solver->model->k : solver->tile.missing_counts[row];
}

/* Lists the incomplete rows by ascending order of their systems, and returns their number. */
static int64_t sort_incomplete_rows(const pca_row_solver *solver, int64_t *rows)
{
    int64_t orders[PCA_MAX_TILE_ROWS], count = 0;
    for (int64_t row = 0; row < solver->tile.values.rows; row++) {
        if (solver->tile.missing_counts[row] == 0) continue;
        orders[row] = get_order(solver, row);
        int64_t index = count++;
        for (; index > 0 && orders[rows[index - 1]] > orders[row]; index--) rows[index] = rows[index - 1];
        rows[index] = row;
    }
    return count;
}

/* `rows` has at most one row for each lane, and the last has the largest order. */
static void solve_batch(const pca_row_solver *solver, const int64_t *rows, int64_t count, bool inverts,
                        pca_solution_fn *process, void *state)
{
    const int64_t max_order = get_order(solver, rows[count - 1]), stride = pca_pad_size(max_order + 1);
    pca_spd_system systems[PCA_MAX_LANES];
    for (int64_t i = 0; i < count; i++) {
        systems[i] =
            (pca_spd_system){solver->systems + i * (max_order + 1) * stride, .order = get_order(solver, rows[i])};
        const pca_matrix a = {systems[i].data, systems[i].order, systems[i].order, stride};
        if (solver->model->conditioning == PCA_CONDITION_BY_PRECISION)
            gather_precision_system(solver, rows[i], &a);
        else
            (uses_latent_system(solver, rows[i]) ? form_latent_system : form_missing_system)(solver, rows[i], &a);
    }
    solver->kernels->solve_spd_batch(systems, count, stride, inverts, solver->workspace);
    for (int64_t i = 0; i < count; i++) {
        const pca_matrix inverse = {systems[i].data, systems[i].order, systems[i].order, stride};
        process(state, solver,
                &(pca_row_solution){rows[i], uses_latent_system(solver, rows[i]), pca_get_row(&inverse, inverse.rows),
                                    inverse, systems[i].log_determinant});
    }
}

void pca_solve_rows(pca_row_solver *solver, const pca_view *x, pca_row_range rows, bool inverts,
                    pca_solution_fn *process, void *state)
{
    const pca_conditional_model *model = solver->model;
    const pca_standardization *s = &model->standardization;
    pca_load_tile(x, rows, &(pca_masking){model->code, s->center_hi, s->center_lo, s->inverse_scale}, &solver->tile);
    solver->scores.rows = rows.count;
    if (model->conditioning != PCA_CONDITION_BY_PRECISION)
        pca_multiply_serial(&solver->tile.values, &model->loadings, 0, &solver->scores);
    int64_t sorted_rows[PCA_MAX_TILE_ROWS];
    const int64_t count = sort_incomplete_rows(solver, sorted_rows), lanes = solver->kernels->lanes;
    for (int64_t first = 0; first < count; first += lanes)
        solve_batch(solver, sorted_rows + first, pca_min(lanes, count - first), inverts, process, state);
}
