/* tridiagonal.c: A = QTQ' by Householder reflectors.
 *
 * dsytrd and dormtr start the BLAS's threads even on a small matrix, and those then spin for 0.1 s in competition with
 * libpca's. This code uses the context's threads, reads A once per reflector instead of twice, and stops early if A
 * has low rank. A large matrix goes through a band instead, which takes more arithmetic but reads A once per panel. */
#include "linalg/tridiagonal.h"

#include "base/parallel_reduce.h"
#include "linalg/band_reduction.h"
#include "linalg/bulge_chasing.h"
#include "linalg/panels.h"
#include "linalg/reflectors.h"

constexpr int VECTOR_COUNT = 3; /* v, w and the next v; one product A v per task follows them */

typedef struct syr2_symv_state {
    pca_syr2_symv_operands operands;
    const pca_matrix *a;
    int64_t order, task_count;
    double *partial_products; /* of the tasks after the first */
} syr2_symv_state;

/* The tasks cover equal areas of the triangle. */
static int64_t get_first_row(const syr2_symv_state *update, int64_t task)
{
    if (task == update->task_count) return update->order;
    return (int64_t)((double)update->order * sqrt((double)task / (double)update->task_count)) / 4 * 4;
}

static void run_syr2_symv_task(void *state, int64_t task, int64_t)
{
    const syr2_symv_state *update = state;
    pca_syr2_symv_operands operands = update->operands;
    if (task > 0) operands.product = update->partial_products + (task - 1) * update->a->stride;
    memset(operands.product, 0, (size_t)pca_pad_size(update->order) * sizeof(double));
    const int64_t first = get_first_row(update, task), end = get_first_row(update, task + 1);
    pca_get_kernels(PCA_COMPUTE_F64)->syr2_symv(&operands, update->a->data, update->a->stride, first, end);
}

static double estimate_syr2_symv_cycles(int64_t order)
{
    const double fmas = order < PCA_SYR2_SYMV_UNCACHED_ORDER ? PCA_SYR2_SYMV_CACHED_FMAS : PCA_SYR2_SYMV_UNCACHED_FMAS;
    const double memory_cycles = order < PCA_SYR2_SYMV_MEMORY_ORDER ? 0 : PCA_SYR2_SYMV_MEMORY_CYCLES * (double)order;
    return PCA_SYR2_SYMV_CALL_CYCLES +
           (double)order * (PCA_SYR2_SYMV_ROW_CYCLES + fmax(pca_count_fma_cycles((double)order * fmas), memory_cycles));
}

static int64_t count_tasks(int64_t order)
{
    return order < PCA_SYR2_SYMV_PARALLEL_ORDER ? 1 : 1 + order * order / 2 / PCA_SYR2_SYMV_TASK_ELEMENTS;
}

static int64_t count_max_tasks(pca_context *context, int64_t order)
{
    if (order < PCA_SYR2_SYMV_PARALLEL_ORDER) return 1;
    return pca_min(count_tasks(order),
                   pca_count_workers(context, (double)order * estimate_syr2_symv_cycles(order) / 3));
}

static void copy_lower_rows(const void *state, const pca_pass_block *block)
{
    const pca_matrix *source = state, *destination = source + 1;
    for (int64_t i = block->first_row; i < block->first_row + block->rows; i++) {
        double *row = memcpy(pca_get_row(destination, i), pca_get_row(source, i), (size_t)(i + 1) * sizeof *row);
        memset(row + i + 1, 0, (size_t)(pca_pad_size(i + 1) - i - 1) * sizeof *row);
    }
}

/* Each reflector is the rank-2 update A -= vw' + wv'. Row i is updated first, which gives `next_v`; the kernel then
 * updates the other rows and multiplies them by `next_v` in one sweep. */
[[nodiscard]] static bool reduce_directly(pca_context *context, double noise, pca_tridiagonal *t)
{
    PCA_ARENA_SCOPE(context);
    const pca_kernels *kernels = pca_get_kernels(PCA_COMPUTE_F64);
    const int64_t order = t->reflectors.rows, stride = t->reflectors.stride,
                  max_tasks = count_max_tasks(context, order);
    double *v = pca_allocate_zeros(context, (VECTOR_COUNT + max_tasks) * stride);
    if (!v) return false;
    double *w = v + stride, *next_v = w + stride, *product = next_v + stride;
    double max_diagonal = 0;
    syr2_symv_state update = {.a = &t->reflectors, .partial_products = product + stride};
    for (int64_t i = order - 1;; i--) {
        double *row = pca_get_row(&t->reflectors, i);
        kernels->axpy(-v[i], w, row, i + 1);
        kernels->axpy(-w[i], v, row, i + 1);
        t->diagonal[t->null_count = i] = row[i];
        if (i == 0) return true;
        if (fabs(row[i]) > max_diagonal) max_diagonal = fabs(row[i]);
        const double off_diagonal = pca_make_reflector(row, i);
        memcpy(next_v, row, (size_t)i * sizeof *next_v);
        /* The direction alternates, so that each sweep starts with the rows that are still in cache. */
        update.operands = (pca_syr2_symv_operands){v, w, next_v, product, .is_reversed = i % 2};
        update.order = i;
        update.task_count = pca_min(count_tasks(i), max_tasks);
        pca_run_tasks(&context->pool, update.task_count, update.task_count, run_syr2_symv_task, &update);
        if (!pca_add_progress(context, 0, estimate_syr2_symv_cycles(i) / (double)update.task_count)) return false;
        if (pca_is_remainder_negligible(&t->reflectors, (pca_remainder){i, fabs(off_diagonal), max_diagonal}, noise))
            return true;
        t->off_diagonal[i - 1] = off_diagonal;
        for (int64_t task = 1; task < update.task_count; task++)
            kernels->axpy(1, update.partial_products + (task - 1) * stride, product, i);
        kernels->axpy(-kernels->dot(next_v, product, i) / 2, next_v, product, i);

        double *old_v = v, *old_w = w;
        v = next_v;
        w = product;
        next_v = old_v;
        product = old_w;
    }
}

[[nodiscard]] static bool reduce_through_band(pca_context *context, double noise, pca_tridiagonal *t)
{
    double *edge = pca_allocate_zeros(context, t->reflectors.rows);
    if (!edge || !pca_reduce_to_band(context, &t->reflectors, noise, edge, &t->null_count)) return false;
    const int64_t first = t->null_count, order = t->reflectors.rows - first;
    const pca_matrix band = pca_get_submatrix(&t->reflectors, first, first, order, order);
    t->chase_reflectors = pca_allocate(context, pca_count_chase_elements(order) + 1, sizeof(double));
    return t->chase_reflectors && pca_chase_bulges(context, &band, edge + first, t->diagonal + first,
                                                   t->off_diagonal + first, t->chase_reflectors);
}

bool pca_tridiagonalize(pca_context *context, const pca_matrix *a, double noise, pca_reduction_method method,
                        pca_tridiagonal *t)
{
    const int64_t order = a->rows;
    *t = (pca_tridiagonal){.diagonal = pca_allocate_zeros(context, 2 * pca_pad_size(order))};
    if (!t->diagonal || !pca_allocate_uninitialized_matrix(context, order, order, &t->reflectors)) return false;
    t->off_diagonal = t->diagonal + pca_pad_size(order);
    const pca_matrix matrices[] = {*a, t->reflectors};
    const pca_pass copy_pass = {.rows = order,
                                .block_rows = PCA_PAD,
                                .cycles_per_row = (double)order / 2,
                                .process_block = copy_lower_rows,
                                .state = matrices};
    return pca_run_pass(context, &copy_pass, nullptr) &&
           (method == PCA_THROUGH_BAND ? reduce_through_band : reduce_directly)(context, noise, t);
}

bool pca_back_transform(pca_context *context, const pca_tridiagonal *t, const pca_matrix *vectors)
{
    const int64_t order = vectors->rows, first = t->null_count + (t->chase_reflectors ? PCA_BANDWIDTH : 1);
    const pca_matrix reduced_rows = pca_get_submatrix(vectors, t->null_count, 0, order - t->null_count, vectors->cols);
    if (t->chase_reflectors && !pca_apply_chase_reflectors(context, t->chase_reflectors, &reduced_rows)) return false;
    if (first >= order) return true;
    const pca_matrix reflectors = pca_get_submatrix(&t->reflectors, first, 0, order - first, order);
    return pca_apply_reflectors(context, &reflectors, t->null_count + 1, vectors);
}

static pca_cost estimate_direct_cost(pca_context *context, int64_t order)
{
    const int64_t max_tasks = count_max_tasks(context, order);
    const double n = (double)order, speedup = pow((double)max_tasks, PCA_SYR2_SYMV_SPEEDUP_EXPONENT);
    /* Simpson's rule over the orders from 0 to n. */
    const double cycles = n * (estimate_syr2_symv_cycles(order) + 4 * estimate_syr2_symv_cycles(order / 2)) / 6;
    return pca_add_live_elements((pca_cost){.cycles = cycles / speedup, .flops = 4 * n * n * n / 3},
                                 pca_count_matrix_elements(VECTOR_COUNT + max_tasks, order));
}

/* It includes the application of the second stage's reflectors. */
static pca_cost estimate_band_cost(pca_context *context, int64_t order, int64_t vector_count)
{
    const pca_cost reduction =
        pca_sequence_costs(pca_estimate_band_reduction_cost(context, order), pca_estimate_chase_cost(context, order));
    return pca_sequence_costs(reduction, pca_estimate_chase_reflectors_cost(context, order, vector_count));
}

pca_reduction_method pca_select_reduction(pca_context *context, int64_t order, int64_t vector_count)
{
    const bool prefers_band =
        order >= PCA_MIN_BAND_ORDER &&
        pca_is_within_memory_limit(context, 5 * pca_count_matrix_elements(order, order) * sizeof(double)) &&
        estimate_band_cost(context, order, vector_count).cycles < estimate_direct_cost(context, order).cycles;
    return prefers_band ? PCA_THROUGH_BAND : PCA_DIRECTLY;
}

pca_cost pca_estimate_tridiagonalize_cost(pca_context *context, int64_t order, int64_t vector_count,
                                          pca_cost solver_cost)
{
    const bool uses_band = pca_select_reduction(context, order, vector_count) == PCA_THROUGH_BAND;
    const pca_cost reduction =
        uses_band ? estimate_band_cost(context, order, vector_count) : estimate_direct_cost(context, order);
    const pca_cost back_transform = pca_estimate_reflectors_cost(context, order, vector_count);
    return pca_add_live_elements(pca_sequence_costs(reduction, pca_sequence_costs(solver_cost, back_transform)),
                                 pca_count_matrix_elements(order + 2, order) +
                                     (uses_band ? (double)(pca_count_chase_elements(order) + order) : 0));
}
