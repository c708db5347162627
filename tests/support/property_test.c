/* property_test.c: loops over seeds, and builds the test case of a case_spec. */
#include "property_test.h"

#include "error_ratios.h"

#include <stdlib.h>

constexpr int MAX_FAILURES = 20;

/* Above this many multiplications, the long-double reference is too slow. */
constexpr double MAX_LONG_DOUBLE_WORK = 1e7;

static bool is_running;
static uint64_t current_seed;

static uint64_t get_environment_integer(const char *name, uint64_t default_value)
{
    const char *text = getenv(name);
    if (text == NULL) return default_value;
    char *end = NULL;
    const uint64_t value = strtoull(text, &end, 10);
    if (value == 0 || *end != '\0') FAIL("%s is \"%s\", not a positive integer", name, text);
    return value;
}

static void print_replay_command(void)
{
    print_error("  Replay it with PCA_TEST_SEED=%llu PCA_TEST_CASES=1\n", (unsigned long long)current_seed);
}

int print_interrupted_seed(void **)
{
    if (is_running) print_replay_command();
    is_running = false;
    return 0;
}

void for_each_seed(void (*property)(uint64_t seed), uint64_t default_count)
{
    if (is_light_run() && default_count >= MIN_REDUCIBLE_SEED_COUNT) default_count /= 8;
    const uint64_t first_seed = get_environment_integer("PCA_TEST_SEED", 1);
    const uint64_t seed_count =
        get_environment_integer("PCA_TEST_CASES", default_count * get_environment_integer("PCA_TEST_SCALE", 1));
    int failure_count = 0;
    is_running = true;
    for (current_seed = first_seed; current_seed - first_seed < seed_count && failure_count < MAX_FAILURES;
         current_seed++) {
        if (run_check(property, current_seed)) continue;
        print_replay_command();
        failure_count++;
    }
    is_running = false;
    print_message("  Seeds %llu to %llu\n", (unsigned long long)first_seed, (unsigned long long)current_seed - 1);
    print_error_ratios();
    set_context("%s", "");
    assert_equal(failure_count, 0);
}

void run_seeded_property(void **state)
{
    const seeded_property *property = *state;
    for_each_seed(property->check, property->default_count);
}

test_case make_test_case(case_spec spec)
{
    test_case test = {.spec = spec};
    test.x = generate_matrix(&test.spec);
    test.matrix = make_typed_matrix(&test.x, spec.type, spec.layout);
    const double work = (double)(spec.rows * spec.cols * min_int(spec.rows, spec.cols));
    test.expected =
        (work > MAX_LONG_DOUBLE_WORK ? compute_lapack_reference : compute_reference)(&test.x, &test.spec.options);
    return test;
}

double *add_given_values(test_case *test, rng *generator)
{
    const int64_t d = test->x.cols, selection = random_between(generator, 1, 3);
    reference moments = compute_lapack_reference(&test->x, OPTIONS(.has_ddof = true));
    double *values = allocate(2 * d, sizeof *values);
    const double max_offset = random_magnitude(generator, -3, 2), decades = RANDOM_CHOICE(generator, VALUES(0.1, 1, 4));
    for (int64_t j = 0; j < d; j++) {
        const double rms = (double)moments.rms[j], unit = rms > 0 ? rms : (double)moments.std_devs[0];
        values[j] = moments.mean_hi[j] + max_offset * unit * random_normal(generator);
        values[d + j] = (unit > 0 ? unit : 1) * random_magnitude(generator, -decades, decades);
    }
    fit_options *options = &test->spec.options;
    options->centers = selection & 1 ? values : nullptr;
    options->scales = selection & 2 ? values + d : nullptr;
    options->given_count = d;
    free_reference(&moments);
    free_reference(&test->expected);
    test->expected = compute_lapack_reference(&test->x, options);
    return values;
}

tolerance_spec get_case_tolerance(const test_case *test)
{
    return get_tolerance(&test->spec.options, test->spec.type, false);
}

pca_model *fit_test_case(test_case *test, pca_backend backend)
{
    test->spec.options.backend = backend;
    describe_case(&test->spec);
    pca_model *model = fit_view(&test->spec.options, &test->matrix.view);
    assert_accuracy(model, &test->expected, &test->spec.options, get_case_tolerance(test));
    return model;
}

void free_test_case(test_case *test)
{
    free_reference(&test->expected);
    free_typed_matrix(&test->matrix);
    free_matrix(&test->x);
}
