/* test_plan_selection.c: the planner's transitions, from tables of shapes and outcomes. No input has any data. */
#include "fit/planner.h"
#include "harness.h"

constexpr pca_solver_kind NO_PLAN = PCA_SOLVER_COUNT;

typedef struct expected_step {
    pca_solver_kind solver;
    pca_compute_type type;
    pca_feedback feedback; /* from running this plan; PCA_ACCEPTED ends the case */
} expected_step;

typedef struct plan_case {
    const char *name;
    int64_t rows, cols, stored; /* `stored` > 0 means CSR */
    int32_t type;
    pca_input_kind input_kind;
    pca_options options;
    expected_step steps[4];
} plan_case;

#define STEP(solver_name, type_name, ...)                                                                              \
    {                                                                                                                  \
        PCA_SOLVER_##solver_name, PCA_COMPUTE_##type_name,                                                             \
        {                                                                                                              \
            .outcome = __VA_ARGS__                                                                                     \
        }                                                                                                              \
    }
#define KEEP(count) .selection = PCA_SELECT_COUNT, .component_count = (count)

// clang-format off
static const plan_case CASES[] = {
    {.name = "f64 escalates to the QR factorization, and then to the SVD", .rows = 100000, .cols = 50, .type = PCA_F64,
     .steps = {STEP(EIGEN, F64, PCA_NOT_VERIFIED), STEP(QR_EIGEN, F64, PCA_NOT_VERIFIED), STEP(SVD, F64, PCA_ACCEPTED)}},
    {.name = "f32 escalates to f64 first", .rows = 100000, .cols = 64, .type = PCA_F32,
     .steps = {STEP(EIGEN, F32, PCA_NEEDS_F64), STEP(EIGEN, F64, PCA_NOT_VERIFIED), STEP(QR_EIGEN, F64, PCA_ACCEPTED)}},
    {.name = "a tolerance below f32's starts in f64", .rows = 100000, .cols = 64, .type = PCA_F32,
     .options = {.has_tolerance = true, .tolerance = 1e-6}, .steps = {STEP(EIGEN, F64, PCA_ACCEPTED)}},
    {.name = "MLE starts in f64", .rows = 100000, .cols = 64, .type = PCA_F32,
     .options.selection = PCA_SELECT_MLE, .steps = {STEP(EIGEN, F64, PCA_ACCEPTED)}},
    {.name = "bytes are multiplied exactly in i16", .rows = 100000, .cols = 64, .type = PCA_U8,
     .steps = {STEP(EIGEN, I16, PCA_ACCEPTED)}},
    {.name = "the CBLAS engine computes in f64", .rows = 100000, .cols = 64, .type = PCA_U8,
     .options.engine = PCA_ENGINE_CBLAS, .steps = {STEP(EIGEN, F64, PCA_ACCEPTED)}},
    {.name = "quantization escalates through f32", .rows = 200000, .cols = 768, .type = PCA_F32,
     .options = {KEEP(32), .backend = PCA_BACKEND_EIGEN},
     .steps = {STEP(QUANTIZED, I16, PCA_NEEDS_F32), STEP(EIGEN, F32, PCA_NEEDS_F64), STEP(EIGEN, F64, PCA_ACCEPTED)}},
    {.name = "quantization can skip f32", .rows = 200000, .cols = 768, .type = PCA_F32,
     .options = {KEEP(32), .backend = PCA_BACKEND_EIGEN},
     .steps = {STEP(QUANTIZED, I16, PCA_NEEDS_F64), STEP(EIGEN, F64, PCA_ACCEPTED)}},
    {.name = "Lanczos over its budget yields to the direct solver", .rows = 5000, .cols = 4000, .type = PCA_F64,
     .options = {KEEP(2), .has_tolerance = true, .tolerance = 1e-10},
     .steps = {STEP(KRYLOV, F64, PCA_NOT_CONVERGED), STEP(EIGEN, F64, PCA_ACCEPTED)}},
    {.name = "Lanczos is retried with no budget if nothing else can be allocated", .rows = 5000, .cols = 4000,
     .type = PCA_F64, .options = {KEEP(2), .has_tolerance = true, .tolerance = 1e-10},
     .steps = {STEP(KRYLOV, F64, PCA_NOT_CONVERGED), STEP(EIGEN, F64, PCA_OUT_OF_MEMORY),
               STEP(KRYLOV, F64, PCA_NOT_CONVERGED), {.solver = NO_PLAN}}},
    {.name = "more pairs keep the solver", .rows = 1000000, .cols = 100000, .stored = 20000000, .type = PCA_F64,
     .options = {.selection = PCA_SELECT_FRACTION, .variance_fraction = 0.1},
     .steps = {STEP(KRYLOV, F64, PCA_NEEDS_PAIRS, .eigenpair_count = 60), STEP(KRYLOV, F64, PCA_ACCEPTED)}},
    {.name = "an explicit backend has no alternative", .rows = 1000, .cols = 50, .type = PCA_F64,
     .options.backend = PCA_BACKEND_SVD, .steps = {STEP(SVD, F64, PCA_OUT_OF_MEMORY), {.solver = NO_PLAN}}},
    {.name = "the memory limit excludes a formed matrix", .rows = 100000, .cols = 2000, .type = PCA_F64,
     .options = {KEEP(50), .memory_limit = 24 * PCA_MIB}, .steps = {STEP(KRYLOV, F64, PCA_ACCEPTED)}},
    {.name = "the memory limit excludes every plan", .rows = 100000, .cols = 2000, .type = PCA_F64,
     .options.memory_limit = PCA_MIB, .steps = {{.solver = NO_PLAN}}},
    {.name = "a stream's R factor needs no second QR", .rows = 1000, .cols = 200, .input_kind = PCA_INPUT_R_FACTOR,
     .steps = {STEP(EIGEN, F64, PCA_NOT_VERIFIED), STEP(SVD, F64, PCA_ACCEPTED)}},
    {.name = "a scatter matrix has one solver", .rows = 1000, .cols = 200, .input_kind = PCA_INPUT_SCATTER,
     .options = {KEEP(2), .backend = PCA_BACKEND_KRYLOV},
     .steps = {STEP(EIGEN, F64, PCA_OUT_OF_MEMORY), {.solver = NO_PLAN}}},
};
// clang-format on

static pca_problem make_problem(pca_context *context, const plan_case *test)
{
    pca_problem problem;
    const pca_input input = test->stored > 0 ? (pca_input){.format = PCA_CSR,
                                                           .type = test->type,
                                                           .rows = test->rows,
                                                           .cols = test->cols,
                                                           .stored = test->stored,
                                                           .offset_type = PCA_I64,
                                                           .index_type = PCA_I32}
                                             : pca_input_row_major(nullptr, test->type, test->rows, test->cols);
    const pca_view view = pca_make_view(&input, "x");
    const pca_moments sizes = {.d = test->cols, .sample_count = test->rows, .weight_sum = (double)test->rows};
    assert_that(pca_select_engine(context, test->options.engine ? test->options.engine : PCA_ENGINE_NATIVE));
    assert_that(test->input_kind == PCA_INPUT_ROWS
                    ? pca_init_problem(context, &test->options, &view, &problem)
                    : pca_init_summary_problem(context, &test->options, test->input_kind, &sizes, &problem));
    return problem;
}

static void check_case(uint64_t index)
{
    const plan_case *test = &CASES[index];
    /* Without 16-bit kernels, quantization is never cheaper. */
    if (test->steps[0].solver == PCA_SOLVER_QUANTIZED && strstr(pca_build_info(), "avx2") == nullptr) return;
    pca_context context = {.thread_count = 2,
                           .memory_limit = test->options.memory_limit ? test->options.memory_limit : INT64_C(16) << 30};
    const pca_problem problem = make_problem(&context, test);
    pca_plan plan;
    bool has_plan = pca_select_first_plan(&context, &problem, 0, &plan);
    for (const expected_step *step = test->steps;; step++) {
        set_context("%s, step %td", test->name, step - test->steps);
        assert_equal(has_plan ? plan.solver : NO_PLAN, step->solver);
        if (!has_plan) break;
        assert_equal(plan.arithmetic.type, step->type);
        assert_that(plan.cost.bytes <= (double)context.memory_limit);
        if (step->feedback.outcome == PCA_ACCEPTED) break;
        const pca_plan previous = plan;
        has_plan = pca_select_next_plan(&context, &problem, &previous, step->feedback, &plan);
        assert_that(plan.constraints.eigenpair_count >=
                    pca_max(previous.constraints.eigenpair_count, step->feedback.eigenpair_count));
    }
    assert_equal(context.allocated_bytes, 0);
    assert_equal(pca_end_context(&context), PCA_OK);
}

static void selects_the_tabulated_plans(void **)
{
    int failure_count = 0;
    for (int64_t i = 0; i < COUNT(CASES); i++) failure_count += !run_check(check_case, (uint64_t)i);
    assert_equal(failure_count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(selects_the_tabulated_plans)};
    return RUN_SUITE(tests);
}
