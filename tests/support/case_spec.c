/* case_spec.c: samples a shape, a distribution, a type, a layout and options from a seed. */
#include "case_spec.h"

#include <math.h>

/* Returns b - 1, b or b + 1 for a block size b <= `max_size` that a kernel might use. */
static int64_t sample_near_block_size(rng *prng, int64_t max_size)
{
    static const int64_t sizes[] = {4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 1024, 2048, 4096};
    int64_t size = 0;
    do size = RANDOM_CHOICE(prng, sizes);
    while (size > max_size);
    return size + random_between(prng, -1, 1);
}

static int64_t sample_size(rng *prng, int64_t max_size)
{
    if (random_bernoulli(prng, 0.5)) return sample_near_block_size(prng, max_size);
    return (int64_t)random_magnitude(prng, 0, log10((double)max_size));
}

static void sample_shape(case_spec *spec, rng *prng)
{
    const double size_class = random_uniform(prng);
    int64_t long_side = sample_size(prng, size_class < 0.3 ? 12 : 300);
    int64_t short_side = sample_size(prng, size_class < 0.3 ? 8 : 64);
    if (size_class > 0.85) {
        long_side = sample_near_block_size(prng, 16);
        long_side += sample_near_block_size(prng, 4096);
        long_side += random_between(prng, 0, 1) * 2000;
        short_side = sample_size(prng, 24);
    } else if (size_class > 0.81) {
        long_side = random_between(prng, 100, 400);
        short_side = random_between(prng, 60, 140);
    }
    const bool is_wide = random_bernoulli(prng, 0.3);
    spec->rows = is_wide ? short_side : long_side;
    spec->cols = is_wide ? long_side : short_side;
    if (spec->rows < 2) spec->rows = 2;
}

static void sample_options(case_spec *spec, rng *prng, int64_t max_components)
{
    static const double tolerances[] = {1e-2, 1e-4, 1e-6, 1e-8, 1e-10, 1e-12}, ddofs[] = {0, 0, 0.5, 1, 1.5};
    static const double fractions[] = {0.01, 0.5, 0.8, 0.9, 0.95, 0.999999, 1};
    static const int thread_counts[] = {0, 0, 1, 2, 3, 7, 64};
    fit_options *options = &spec->options;
    const double selector = random_uniform(prng);
    if (selector < 0.3)
        options->count = random_between(prng, 1, max_components);
    else if (selector < 0.55)
        options->count = random_between(prng, 1, max_components / 8 + 1);
    else if (selector < 0.7)
        options->fraction = RANDOM_CHOICE(prng, fractions);
    options->backend = (pca_backend)random_between(prng, PCA_BACKEND_AUTO, PCA_BACKEND_KRYLOV);
    options->uncentered = random_bernoulli(prng, 0.15);
    options->scale = random_bernoulli(prng, 0.3);
    options->whiten = random_bernoulli(prng, 0.3);
    options->has_ddof = random_bernoulli(prng, 0.3);
    options->ddof = RANDOM_CHOICE(prng, ddofs);
    options->tolerance = random_bernoulli(prng, 0.2) ? RANDOM_CHOICE(prng, tolerances) : 0;
    options->threads = RANDOM_CHOICE(prng, thread_counts);
}

static void sample_scales(case_spec *spec, rng *prng)
{
    const int max_decades = spec->type == PCA_F32 ? 25 : 150;
    const double offset_decades = spec->type == PCA_F32 ? 6 : 14;
    if (random_bernoulli(prng, 0.4))
        spec->offset =
            random_bernoulli(prng, 0.3) ? pow(10, offset_decades) : random_magnitude(prng, -1, offset_decades);
    if (is_integer(spec->type)) return;
    if (random_bernoulli(prng, 0.2)) spec->decades = (int)random_between(prng, -max_decades, max_decades);
    if (random_bernoulli(prng, 0.1)) spec->decades = random_bernoulli(prng, 0.5) ? max_decades : -max_decades;
    if (random_bernoulli(prng, 0.15))
        spec->column_decades =
            (int)random_between(prng, 0, min_int(spec->decades + max_decades, random_bernoulli(prng, 0.7) ? 12 : 300));
    /* Elements must be representable in their type, and uncentered second moments in a double. */
    if (spec->options.uncentered && spec->decades > max_decades - 15) spec->decades = max_decades - 15;
    /* Such weights can put the standard deviation ten decades below the scale, and its square must not underflow. */
    if (spec->weights == WIDE_RANGE_WEIGHTS && spec->decades < -135) spec->decades = -135;
    spec->column_decades = (int)min_int(spec->column_decades, spec->decades + max_decades);
}

static void sample_data_spec(case_spec *spec, rng *prng, double sparse_probability)
{
    static const int32_t types[] = {PCA_F64, PCA_F64, PCA_F64, PCA_F64, PCA_F64, PCA_F64, PCA_F64, PCA_F64, PCA_F32,
                                    PCA_F32, PCA_F32, PCA_F32, PCA_I8,  PCA_U8,  PCA_I16, PCA_U16, PCA_I32, PCA_I64};
    spec->type = RANDOM_CHOICE(prng, types);
    spec->distribution = (distribution)random_between(prng, 0, DISTRIBUTION_COUNT - 1);
    spec->layout = (layout)random_between(prng, 0, DENSE_LAYOUT_COUNT - 1);
    if (random_bernoulli(prng, 0.3)) spec->order = (row_order)random_between(prng, SORTED, ROW_ORDER_COUNT - 1);
    if (random_bernoulli(prng, 0.3))
        spec->weights = (weighting)random_between(prng, INTEGER_WEIGHTS, WEIGHTING_COUNT - 1);
    spec->has_constant_columns = random_bernoulli(prng, 0.1);
    sample_scales(spec, prng);
    if (!random_bernoulli(prng, sparse_probability)) return;

    spec->layout = (layout)random_between(prng, DENSE_LAYOUT_COUNT, LAYOUT_COUNT - 1);
    spec->has_large_mean_column = random_bernoulli(prng, 0.3);
    if (random_bernoulli(prng, 0.2)) return;
    spec->offset = 0;
    if (spec->distribution != ONE_HOT && spec->distribution != BINARY)
        spec->density = random_magnitude(prng, -1.7, -0.1);
}

case_spec sample_case_spec(uint64_t seed)
{
    rng prng = {seed};
    case_spec spec = {.seed = seed};
    sample_shape(&spec, &prng);
    sample_options(&spec, &prng, min_int(spec.rows, spec.cols));
    sample_data_spec(&spec, &prng, 0.3);
    return spec;
}

static case_spec sample_sized_case_spec(uint64_t seed, int64_t min_long_side, int64_t min_short_side)
{
    static const int32_t types[] = {PCA_F64, PCA_F64, PCA_F32, PCA_F32, PCA_F32, PCA_U8};
    rng prng = {seed};
    const int64_t long_side = random_between(&prng, min_long_side, 10 * min_long_side / 3);
    const int64_t short_side = random_between(&prng, min_short_side, 8 * min_short_side / 3);
    const bool is_wide = random_bernoulli(&prng, 0.2);
    case_spec spec = {
        .seed = seed, .rows = is_wide ? short_side : long_side, .cols = is_wide ? long_side / 2 : short_side};
    sample_options(&spec, &prng, 60);
    spec.options.fraction = 0;
    if (spec.options.count == 0) spec.options.count = random_between(&prng, 1, 60);
    if (random_bernoulli(&prng, 0.6)) spec.options.backend = PCA_BACKEND_AUTO;
    const int32_t type = RANDOM_CHOICE(&prng, types);
    const case_spec initial_spec = spec;
    do {
        spec = initial_spec;
        sample_data_spec(&spec, &prng, 0.15);
    } while (spec.type != type);
    return spec;
}

case_spec sample_large_case_spec(uint64_t seed)
{
    return sample_sized_case_spec(seed, 6000, 350);
}

case_spec sample_medium_case_spec(uint64_t seed)
{
    return sample_sized_case_spec(seed, 800, 130);
}

case_spec add_mixed_units(case_spec spec)
{
    rng prng = {spec.seed ^ 0x5555555555555555};
    spec.decades = is_integer(spec.type) ? 0 : (int)random_between(&prng, -10, 5);
    spec.column_decades = (int)min_int(spec.column_decades, 8);
    spec.has_near_constant_columns = !is_integer(spec.type) && random_bernoulli(&prng, 0.25);
    if (spec.has_near_constant_columns) spec.options.scale = random_bernoulli(&prng, 0.7);
    if (!spec.has_near_constant_columns || random_bernoulli(&prng, 0.5))
        spec.dominant_decades = (int)random_between(&prng, 3, 12);
    /* With few components, the noise variance is subject to cancellation. */
    if (random_bernoulli(&prng, 0.3)) {
        spec.options.fraction = 0;
        spec.options.count = random_between(&prng, 1, 3);
    }
    return spec;
}

case_spec convert_to_half(case_spec spec)
{
    rng prng = {spec.seed ^ 0x3333333333333333};
    spec.type = random_bernoulli(&prng, 0.5) ? PCA_F16 : PCA_BF16;
    /* Below 10^-4, f16 is subnormal. Above 10^2, it would overflow with the largest offset. */
    const int min_decades = spec.type == PCA_F16 ? -6 : -25, max_decades = spec.type == PCA_F16 ? 2 : 25;
    if (spec.offset > 100) spec.offset = random_magnitude(&prng, 0, 2);
    spec.dominant_decades = (int)min_int(spec.dominant_decades, max_decades - min_decades - 2);
    const int max_base_decades = max_decades - spec.dominant_decades;
    if (spec.decades < min_decades || spec.decades > max_base_decades)
        spec.decades = (int)random_between(&prng, min_decades, max_base_decades);
    spec.column_decades = (int)min_int(spec.column_decades, spec.decades - min_decades);
    return spec;
}

void describe_case(const case_spec *spec)
{
    static const char *const order_names[ROW_ORDER_COUNT] = {"", " sorted", " drifting", " outlier-first"};
    static const char *const weighting_names[WEIGHTING_COUNT] = {
        "", " integer-weights", " real-weights", " wide-range-weights", " weights-sum-to-1", " weights-mostly-0"};
    const fit_options *options = &spec->options;
    set_context(
        "seed %llu: %lld x %lld %s %s, %s%s%s%s%s%s, dominant 1e%d, density %.2g, offset %.1g, scales 1e%d to 1e%d; "
        "%s k %lld fraction %g%s%s%s ddof %g tolerance %g threads %d",
        (unsigned long long)spec->seed, (long long)spec->rows, (long long)spec->cols,
        get_element_traits(spec->type)->name, get_layout_name(spec->layout), get_distribution_name(spec->distribution),
        order_names[spec->order], weighting_names[spec->weights],
        spec->has_large_mean_column ? " large-mean-column" : "", spec->has_constant_columns ? " constant-columns" : "",
        spec->has_near_constant_columns ? " near-constant-columns" : "", spec->dominant_decades,
        spec->density > 0 ? spec->density : 1, spec->offset, spec->decades - spec->column_decades, spec->decades,
        pca_backend_name(options->backend), (long long)options->count, options->fraction,
        options->uncentered ? " uncentered" : "", options->scale ? " scale" : "", options->whiten ? " whiten" : "",
        get_ddof(options), options->tolerance, options->threads);
}
