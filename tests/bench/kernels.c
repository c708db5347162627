/* kernels.c: times libpca's kernels against the equivalent BLAS and LAPACK routines. */
#include "cpu/syrk.h"
#include "cpu/tsqr.h"
#include "linalg/lapack.h"
#include "linalg/symmetric_eigen.h"
#include "sample.h"

#include <stdio.h>
#include <unistd.h>

void dsyrk_(const char *uplo, const char *trans, const int *n, const int *k, const double *alpha, const double *a,
            const int *lda, const double *beta, double *c, const int *ldc, size_t, size_t);
void dtpqrt_(const int *m, const int *n, const int *l, const int *nb, double *a, const int *lda, double *b,
             const int *ldb, double *w, const int *ldt, double *run, int *info);

constexpr int REPETITION_COUNT = 9;
constexpr int QR_ROWS = 1000;

typedef struct workload {
    int n, d;
    pca_matrix x, result, workspace; /* `result` and `workspace` are oversized for every routine */
    pca_context context;
} workload;

static void run_pca_syrk(workload *w)
{
    const pca_view view = pca_make_matrix_view(&w->x);
    if (!pca_compute_syrk(&w->context, &view, (pca_syrk_request){.compute_type = PCA_COMPUTE_F64}, &w->result)) abort();
}

static void run_blas_syrk(workload *w)
{
    dsyrk_("U", "N", &w->d, &w->n, &(double){1}, w->x.data, &w->d, &(double){0}, w->result.data, &w->d, 1, 1);
}

static void run_pca_tsqr(workload *w)
{
    const pca_view view = pca_make_matrix_view(&w->x);
    if (!pca_compute_tsqr(&w->context, &view, &w->result)) abort();
}

/* dtpqrt overwrites its input, so each block is copied first, which corresponds to packing. */
static void run_lapack_tpqrt(workload *w)
{
    const int panel_width = w->d < 32 ? w->d : 32;
    double *block = w->workspace.data, *factors = block + QR_ROWS * w->d;
    memset(w->result.data, 0, (size_t)(w->d * w->d) * sizeof(double));
    for (int row = 0, info; row < w->n; row += QR_ROWS) {
        memcpy(block, pca_get_row(&w->x, row), (size_t)(QR_ROWS * w->d) * sizeof *block);
        dtpqrt_(&(int){QR_ROWS}, &w->d, &(int){0}, &panel_width, w->result.data, &w->d, block, &(int){QR_ROWS}, factors,
                &panel_width, factors + panel_width * w->d, &info);
    }
}

/* Both compute the scatter matrix first, as a fit does, so their times include interference from idle threads. */
static void run_pca_eigen(workload *w)
{
    pca_eigenpairs pairs;
    run_pca_syrk(w);
    if (!pca_solve_symmetric_eigen(&w->context, &w->result, (pca_eigen_request){w->d, .vector_count = w->d}, &pairs))
        abort();
}

static void run_lapack_eigen(workload *w)
{
    const int stride = (int)w->result.stride, work_size = 3 * w->d * w->d + 80 * w->d, integer_work_size = 8 * w->d;
    int *integer_work = pca_allocate(&w->context, integer_work_size, sizeof *integer_work), info;
    run_pca_syrk(w);
    dsyevd_("V", "U", &w->d, w->result.data, &stride, w->workspace.data, w->workspace.data + w->d, &work_size,
            integer_work, &integer_work_size, &info, 1, 1);
}

static double measure_min_time(void (*run)(workload *), workload *w)
{
    usleep(300000); /* until the BLAS worker threads stop spinning */
    double min_time = INFINITY;
    for (int repetition = 0; repetition < REPETITION_COUNT; repetition++) {
        const double start = get_milliseconds();
        w->context = (pca_context){};
        run(w);
        if (pca_end_context(&w->context) != PCA_OK) abort();
        min_time = fmin(min_time, get_milliseconds() - start);
    }
    return min_time;
}

static void compare_times(const char *name, int n, int d, void (*run_pca)(workload *), void (*run_baseline)(workload *))
{
    pca_context context = {};
    workload w = {n, d, .x = {generate_steep_matrix(n, d), n, d, d}};
    if (!pca_allocate_matrix(&context, d + 2 * PCA_PAD, d, &w.result) ||
        !pca_allocate_matrix(&context, 4 * d + 2 * QR_ROWS, d, &w.workspace))
        abort();
    w.result.rows = d;
    const double pca_time = measure_min_time(run_pca, &w), baseline_time = measure_min_time(run_baseline, &w);
    printf("| %s | %d x %d | %.3g | %.3g | %.2f |\n", name, n, d, pca_time, baseline_time, baseline_time / pca_time);
    free(w.x.data);
    pca_end_context(&context);
}

/* Times the GEMM microkernel on one core, with packed operands. */
static void time_microkernel(pca_compute_type compute_type, bool uses_winograd, const char *name)
{
    constexpr int SIZE = 384;
    constexpr int CALL_COUNT = 200;
    const pca_kernels *kernels = pca_get_kernels(compute_type);
    if (uses_winograd && !kernels->quantize) return;
    const pca_matrix x = {generate_steep_matrix(PCA_MAX_INNER_SIZE, SIZE), PCA_MAX_INNER_SIZE, SIZE, SIZE};
    const pca_view view = pca_make_matrix_view(&x);
    pca_context context = {};
    pca_panels panels;
    pca_matrix c;
    if (!pca_copy_to_panels(&context, &view, kernels, &panels) || !pca_allocate_matrix(&context, SIZE + 2, SIZE, &c))
        abort();
    panels.scales = pca_get_row(&c, SIZE);
    if (uses_winograd) panels.winograd_corrections = (int32_t *)pca_get_row(&c, SIZE + 1);
    if (kernels->quantize) kernels->quantize(&panels, false);
    double min_time = INFINITY;
    for (int repetition = 0; repetition < CALL_COUNT; repetition++) {
        const double start = get_milliseconds();
        kernels->multiply(&panels, &panels, PCA_TRANSPOSE | PCA_ADD, c.data, c.stride, NULL);
        min_time = fmin(min_time, get_milliseconds() - start);
    }
    printf("Microkernel on one core, %s: %.0f GFLOP/s\n", name, 2e-6 * SIZE * SIZE * PCA_MAX_INNER_SIZE / min_time);
    free(x.data);
    pca_end_context(&context);
}

int main(void)
{
    printf("%s\n", pca_build_info());
    time_microkernel(PCA_COMPUTE_F64, false, "f64");
    time_microkernel(PCA_COMPUTE_F32, false, "f32");
    time_microkernel(PCA_COMPUTE_I16, false, "i16");
    time_microkernel(PCA_COMPUTE_I16, true, "i16, Winograd");
    printf("| Operation | Shape | libpca, ms | Baseline, ms | Ratio |\n|---|---|---|---|---|\n");
    compare_times("scatter matrix, `dsyrk`", 2000000, 16, run_pca_syrk, run_blas_syrk);
    compare_times("scatter matrix, `dsyrk`", 200000, 128, run_pca_syrk, run_blas_syrk);
    compare_times("scatter matrix, `dsyrk`", 5000, 2000, run_pca_syrk, run_blas_syrk);
    compare_times("R factor, `dtpqrt`", 200000, 128, run_pca_tsqr, run_lapack_tpqrt);
    compare_times("R factor, `dtpqrt`", 10000, 1000, run_pca_tsqr, run_lapack_tpqrt);
    for (int d = 25; d <= 1600; d *= 4)
        compare_times("scatter matrix, then all eigenpairs, `dsyevd`", 2 * d, d, run_pca_eigen, run_lapack_eigen);
    return 0;
}
