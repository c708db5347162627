/* test_em_iteration.c: the likelihood, as the dense reference computes it, never falls from one iterate to the next. */
#include "fit/em_step.h"
#include "gaussian_reference.h"
#include "missing_case.h"
#include "property_test.h"

static const test_matrix *data;
static const pca_em_problem *current_problem;
static int64_t step_count;
static long double max_decrease;

static long double evaluate_position(double *position)
{
    const pca_standardization *standardization = &current_problem->data.standardization;
    const pca_em_parameters parameters = pca_split_em_parameters(current_problem, position);
    gaussian normal = make_gaussian(data->cols);
    for (int64_t a = 0; a < normal.d; a++) {
        normal.scale[a] = 1 / standardization->inverse_scale[a];
        normal.mean[a] =
            standardization->center_hi[a] + (standardization->center_lo[a] + parameters.mean[a] * normal.scale[a]);
        double *row = get_row(&normal.covariance, a);
        row[a] = exp(2 * *parameters.log_noise_std_dev);
        for (int64_t b = 0; b < normal.d; b++)
            for (int64_t i = 0; i < current_problem->k; i++)
                row[b] += pca_get_row(&parameters.loadings, a)[i] * pca_get_row(&parameters.loadings, b)[i];
    }
    const long double log_likelihood = compute_log_likelihood(&normal, data);
    free_gaussian(&normal);
    return log_likelihood;
}

/* The linker's --wrap option gives these their names. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
typeof(pca_evaluate_em_iterate) __real_pca_evaluate_em_iterate, __wrap_pca_evaluate_em_iterate;
typeof(pca_update_lbfgs) __real_pca_update_lbfgs, __wrap_pca_update_lbfgs;

bool __wrap_pca_evaluate_em_iterate(pca_context *context, const pca_em_problem *problem, pca_em_iterate *iterate)
{
    current_problem = problem;
    return __real_pca_evaluate_em_iterate(context, problem, iterate);
}

/* The iteration calls this for each step that it accepts. */
void __wrap_pca_update_lbfgs(pca_lbfgs *lbfgs, pca_lbfgs_point *previous, const pca_lbfgs_point *next)
{
    max_decrease = fmaxl(max_decrease, evaluate_position(previous->position) - evaluate_position(next->position));
    step_count++;
    __real_pca_update_lbfgs(lbfgs, previous, next);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

/* Surplus components and many missing elements make the accelerated steps overshoot. */
static void likelihood_never_falls(uint64_t seed)
{
    rng prng = {seed};
    const bool is_wide = seed % 4 == 0;
    const double fraction = is_wide ? 0.2 : 0.2 + 0.2 * (double)(seed % 4);
    missing_case test = make_missing_case(is_wide ? 20 : 120, is_wide ? 24 : 12, 1, fraction, PCA_MISSING_EM, &prng);
    test.options.count += random_between(&prng, 0, 2);
    data = &test.x;
    max_decrease = step_count = 0;
    pca_model_free(fit_view(&test.options, &test.matrix.view));
    assert_that(step_count > 1);
    assert_near(max_decrease, 0, 1e-8);
    free_missing_case(&test);
}

int main(void)
{
    const struct CMUnitTest tests[] = {seeded_test(likelihood_never_falls, 16)};
    return RUN_SUITE(tests);
}
