/* generate_matrix.c: generates the matrix that a case_spec describes. */
#include "case_spec.h"

#include <math.h>
#include <stdlib.h>

static double find_max_abs(const test_matrix *x)
{
    double max_abs = 0;
    for (int64_t i = 0; i < x->rows * x->cols; i++)
        if (fabs(x->data[i]) > max_abs) max_abs = fabs(x->data[i]);
    return max_abs > 0 ? max_abs : 1;
}

static int compare_first_elements(const void *a, const void *b)
{
    const double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static void apply_row_order(test_matrix *x, row_order order, rng *prng)
{
    if (order == SORTED) qsort(x->data, (size_t)x->rows, (size_t)x->cols * sizeof(double), compare_first_elements);
    if (order != DRIFTING && order != OUTLIER_FIRST) return;
    const double shift_scale = find_max_abs(x) * random_magnitude(prng, 0, order == DRIFTING ? 4 : 7);
    for (int64_t j = 0; j < x->cols; j++) {
        const double shift = shift_scale * random_normal(prng);
        if (order == OUTLIER_FIRST) x->data[j] += shift;
        for (int64_t i = 0; i < x->rows && order == DRIFTING; i++)
            get_row(x, i)[j] += shift * (double)i / (double)x->rows;
    }
}

static void sparsify(test_matrix *x, double density, rng *prng)
{
    for (int64_t i = 0; i < x->rows * x->cols; i++)
        if (!random_bernoulli(prng, density)) x->data[i] = 0;
}

/* x -> (x * gain + shift) * scale */
typedef struct affine_map {
    double gain, shift, scale;
} affine_map;

/* `gain` maps floating-point types into [-1, 1], and integer types onto +-`half_range` unless the data is discrete. */
static affine_map sample_column_map(const case_spec *spec, int64_t j, double max_abs, rng *prng)
{
    const element_traits *traits = get_element_traits(spec->type);
    const bool is_discrete =
        spec->distribution == BINARY || spec->distribution == ONE_HOT || spec->distribution == COUNTS;
    const bool preserves_zeros = spec->density > 0 || is_discrete;
    const bool is_dominant = spec->dominant_decades > 0 && j == spec->cols / 3;
    affine_map map = {.gain = 1 / max_abs, .shift = spec->offset * (2 * random_uniform(prng) - 1), .scale = 1};
    if (spec->has_large_mean_column && j == spec->cols / 2)
        map.shift = is_half(spec->type) ? 100 : spec->type == PCA_F32 ? 1e5 : 1e8;
    if (!is_integer(spec->type)) {
        /* Column 0 has the maximum scale, so that the total variance is not subnormal. */
        map.scale = pow(10, spec->decades - (j == 0 ? 0 : spec->column_decades * random_uniform(prng)));
        if (is_dominant) map.scale *= pow(10, spec->dominant_decades);
        return map;
    }
    double half_range = fmin((traits->max - traits->min) / 2, spec->dominant_decades > 0 ? 0x1p50 : 0x1p20);
    if (spec->dominant_decades > 0 && !is_dominant) half_range = fmax(half_range / pow(10, spec->dominant_decades), 2);
    map.gain = is_discrete && !is_dominant && max_abs <= half_range ? 1 : half_range / max_abs;
    const double max_shift = traits->max - map.gain * max_abs;
    if (traits->min == 0) map.shift = preserves_zeros ? fabs(map.shift) : half_range;
    map.shift = fmax(-max_shift, fmin(max_shift, map.shift));
    return map;
}

static void apply_column_maps(test_matrix *x, const case_spec *spec, rng *prng)
{
    const double max_abs = find_max_abs(x);
    affine_map *maps = allocate(x->cols, sizeof *maps);
    for (int64_t j = 0; j < x->cols; j++) {
        maps[j] = sample_column_map(spec, j, max_abs, prng);
        if (spec->has_constant_columns && j % 5 == 1)
            maps[j] = (affine_map){.shift = maps[j].shift + 0.1, .scale = maps[j].scale};
    }
    for (int64_t i = 0; i < x->rows; i++) {
        double *row = get_row(x, i);
        for (int64_t j = 0; j < x->cols; j++) row[j] = (row[j] * maps[j].gain + maps[j].shift) * maps[j].scale;
    }
    free(maps);
}

/* The mean is 1 to 2 times 10^decades, with noise on either side of the threshold for constant columns. */
static void add_near_constant_columns(test_matrix *x, const case_spec *spec, rng *prng)
{
    for (int64_t j = min_int(2, x->cols - 1); j < x->cols; j += 5) {
        const double value = pow(10, spec->decades) * (1 + random_uniform(prng));
        const double ulp = get_ulp(value, spec->type);
        const int64_t amplitude = random_between(prng, 1, 16);
        for (int64_t i = 0; i < x->rows; i++)
            get_row(x, i)[j] = value + ulp * (double)random_between(prng, -amplitude, amplitude);
    }
}

static double sample_weight(weighting kind, rng *prng)
{
    switch (kind) {
    case INTEGER_WEIGHTS: return (double)random_between(prng, 0, 4);
    case WIDE_RANGE_WEIGHTS: return random_magnitude(prng, -6, 6);
    case MOSTLY_ZERO_WEIGHTS: return random_bernoulli(prng, 0.2) ? 1.5 : 0;
    default: return 3 * random_uniform(prng);
    }
}

static void add_weights(test_matrix *x, const case_spec *spec, rng *prng)
{
    double sum = 0;
    x->weights = allocate(x->rows, sizeof *x->weights);
    for (int64_t i = 0; i < x->rows; i++) {
        x->weights[i] = sample_weight(spec->weights, prng);
        if (x->weights[i] == 0 && (i == x->rows / 2 || i == x->rows / 2 - 1)) x->weights[i] = 1;
        /* The outlier determines the scale; without it, the variance of the other rows could underflow. */
        if (x->weights[i] == 0 && i == 0 && spec->order == OUTLIER_FIRST) x->weights[i] = 1;
        sum += x->weights[i];
    }
    for (int64_t i = 0; i < x->rows; i++) {
        if (spec->weights == NORMALIZED_WEIGHTS) x->weights[i] /= sum;
        if (x->weights[i] > 0 || is_integer(spec->type)) continue;
        get_row(x, i)[random_between(prng, 0, x->cols - 1)] = NAN;
        if (i % 2 == 1) get_row(x, i)[0] = INFINITY;
    }
}

static void clamp_options(fit_options *options, const test_matrix *x)
{
    int64_t sample_count = 0;
    double weight_sum = 0;
    for (int64_t i = 0; i < x->rows; i++) {
        sample_count += get_weight(x, i) > 0;
        weight_sum += get_weight(x, i);
    }
    options->count = min_int(options->count, min_int(sample_count, x->cols));
    if (get_ddof(options) <= 0.8 * weight_sum) return;
    options->has_ddof = true;
    options->ddof = 0;
}

test_matrix generate_matrix(case_spec *spec)
{
    rng prng = {~spec->seed};
    test_matrix x = make_zero_matrix(spec->rows, spec->cols);
    fill_distribution(&x, spec->distribution, &prng);
    spec->rows = x.rows;
    apply_row_order(&x, spec->order, &prng);
    if (spec->density > 0) sparsify(&x, spec->density, &prng);
    apply_column_maps(&x, spec, &prng);
    if (spec->has_near_constant_columns) add_near_constant_columns(&x, spec, &prng);
    round_matrix(&x, spec->type);
    if (spec->weights != UNWEIGHTED) add_weights(&x, spec, &prng);
    spec->options.input_type = spec->type;
    clamp_options(&spec->options, &x);
    describe_case(spec);
    return x;
}
