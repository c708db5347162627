/* test_large_sources.c: fits sources that are several times larger than the process's 1 GiB address space.
 *
 * Each source repeats one generated tile along its longer side, so its components follow from those of the tile. */
#include "api_wrappers.h"
#include "child.h"
#include "random.h"

#include <math.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

constexpr int64_t COMPONENT_COUNT = 10;
constexpr int64_t GROUP_COUNT = 12;
constexpr int64_t ROW_LENGTH = 200; /* the stored values in each sparse row */

typedef struct tiled_source {
    pca_input tile; /* column-major i8, or CSR f32 */
    int64_t block_size, pass_count;
} tiled_source;

static int read_block(int64_t start, pca_input *block, void *user)
{
    tiled_source *source = user;
    const pca_input *tile = &source->tile;
    source->pass_count += start == 0;
    *block = *tile;
    if (tile->format == PCA_DENSE) {
        block->cols = source->block_size;
        block->values = (const int8_t *)tile->values + start % tile->cols * tile->rows;
    } else {
        block->rows = source->block_size;
        block->stored = source->block_size * ROW_LENGTH;
        block->values = (const float *)tile->values + start % tile->rows * ROW_LENGTH;
        block->indices = (const int32_t *)tile->indices + start % tile->rows * ROW_LENGTH;
    }
    return 0;
}

/* Allele counts of 12 populations, whose frequencies differ as for an Fst of 0.02 to 0.05. */
static pca_input make_genotypes(int64_t rows, int64_t cols)
{
    int8_t *values = allocate(rows * cols, 1);
    rng prng = {1};
    for (int64_t j = 0; j < cols; j++) {
        const double mean = 0.1 + 0.8 * random_uniform(&prng);
        for (int64_t group = 0; group < GROUP_COUNT; group++) {
            const double fst = 0.02 + 0.03 * (double)group / (GROUP_COUNT - 1);
            const double frequency = mean + sqrt(fst * mean * (1 - mean)) * random_normal(&prng);
            for (int64_t i = group; i < rows; i += GROUP_COUNT)
                values[j * rows + i] =
                    (int8_t)(random_bernoulli(&prng, frequency) + random_bernoulli(&prng, frequency));
        }
    }
    return pca_input_col_major(values, PCA_I8, rows, cols);
}

/* Each row has one value in each of 200 ranges of columns. Some are in a column that marks the row's group. */
static pca_input make_counts(int64_t rows, int64_t cols)
{
    int32_t *offsets = allocate(rows + 1, sizeof *offsets), *indices = allocate(rows * ROW_LENGTH, sizeof *indices);
    float *values = allocate(rows * ROW_LENGTH, sizeof *values);
    rng prng = {1};
    for (int64_t k = 0; k < rows * ROW_LENGTH; k++) {
        const int64_t row = k / ROW_LENGTH, group = row % GROUP_COUNT, range = cols / ROW_LENGTH;
        const bool is_marker = random_bernoulli(&prng, 0.1 + 0.02 * (double)group);
        indices[k] = (int32_t)(k % ROW_LENGTH * range + (is_marker ? group : random_between(&prng, 0, range - 1)));
        values[k] = log1pf((float)random_between(&prng, 1, 5));
        offsets[row + 1] = (int32_t)(k + 1);
    }
    return pca_input_csr(values, PCA_F32, rows, cols, offsets, indices, PCA_I32, rows * ROW_LENGTH);
}

/* y += Xx, or y += X'x if `is_transposed`. */
static void multiply_tile(const pca_input *tile, bool is_transposed, const double *x, double *y)
{
    const bool is_dense = tile->format == PCA_DENSE;
    for (int64_t k = 0; k < (is_dense ? tile->rows * tile->cols : tile->stored); k++) {
        const int64_t i = is_dense ? k % tile->rows : k / ROW_LENGTH;
        const int64_t j = is_dense ? k / tile->rows : ((const int32_t *)tile->indices)[k];
        const double value = is_dense ? ((const int8_t *)tile->values)[k] : (double)((const float *)tile->values)[k];
        y[is_transposed ? j : i] += value * x[is_transposed ? i : j];
    }
}

/* |Cv - variance v| / |v|, for the tile's covariance matrix C with ddof 0. */
static double compute_residual(const pca_input *tile, const double *v, double variance)
{
    double *scores = allocate(tile->rows, sizeof *scores), *product = allocate(tile->cols, sizeof *product);
    double mean = 0, squares = 0, norm_squared = 0;
    multiply_tile(tile, false, v, scores);
    for (int64_t i = 0; i < tile->rows; i++) mean += scores[i] / (double)tile->rows;
    for (int64_t i = 0; i < tile->rows; i++) scores[i] = (scores[i] - mean) / (double)tile->rows;
    multiply_tile(tile, true, scores, product);
    for (int64_t j = 0; j < tile->cols; j++) {
        squares += pow(product[j] - variance * v[j], 2);
        norm_squared += v[j] * v[j];
    }
    free(scores);
    free(product);
    return sqrt(squares / norm_squared);
}

static double get_seconds(void)
{
    struct timespec now;
    assert_equal(clock_gettime(CLOCK_MONOTONIC, &now), 0);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Fits `tile_count` tiles, checks the model against `tile_model` and the tile itself, and returns the seconds. */
static double time_fit(const pca_input *tile, const pca_model *tile_model, int64_t tile_count, int64_t block_size)
{
    const bool is_wide = tile->format == PCA_DENSE;
    tiled_source tiles = {.tile = *tile, .block_size = block_size};
    const pca_source source = {.rows = tile->rows * (is_wide ? 1 : tile_count),
                               .cols = tile->cols * (is_wide ? tile_count : 1),
                               .block_axis = is_wide ? PCA_COLUMN_BLOCKS : PCA_ROW_BLOCKS,
                               .read_block = read_block,
                               .user = &tiles};
    pca_options *options = make_options(OPTIONS(.count = COMPONENT_COUNT, .has_ddof = true));
    pca_model *model = nullptr;
    const double start = get_seconds();
    assert_ok(pca_fit_source(options, &source, &model, &last_error));
    const double seconds = get_seconds() - start, tolerance = 2 * (is_wide ? 1e-8 : 1e-4);
    struct rusage usage;
    assert_equal(getrusage(RUSAGE_SELF, &usage), 0);
    print_message("  %lld x %lld in blocks of %lld: %.1f s, %lld passes, %ld MiB at the peak so far\n",
                  (long long)source.rows, (long long)source.cols, (long long)block_size, seconds,
                  (long long)tiles.pass_count, usage.ru_maxrss >> 10);
    assert_that(tiles.pass_count <= 16);
    for (int64_t i = 0; i < COMPONENT_COUNT; i++) {
        const double variance = pca_model_explained_variance(model)[i] / (double)(is_wide ? tile_count : 1);
        const double *last_tile = pca_model_components(model) + (i + 1) * source.cols - tile->cols;
        assert_near(variance, pca_model_explained_variance(tile_model)[i], 2 * tolerance * variance);
        assert_near(compute_residual(tile, last_tile, variance), 0, tolerance * variance);
    }
    pca_model_free(model);
    pca_options_free(options);
    return seconds;
}

/* Ten times the blocks, whether of the same size or of the same matrix, may take eleven times as long. */
static void assert_fits_in_linear_time(pca_input tile, int64_t tile_count, int64_t block_size)
{
    assert_equal(setrlimit(RLIMIT_AS, &(struct rlimit){1 << 30, 1 << 30}), 0);
    pca_model *tile_model = fit_view(OPTIONS(.count = COMPONENT_COUNT, .has_ddof = true), &tile);
    const double seconds = time_fit(&tile, tile_model, tile_count / 10, block_size);
    assert_that(time_fit(&tile, tile_model, tile_count / 10, block_size / 10) <= 11 * seconds);
    assert_that(time_fit(&tile, tile_model, tile_count, block_size) <= 11 * seconds);
}

static void fit_genotypes(uint64_t)
{
    assert_fits_in_linear_time(make_genotypes(5000, 4000), 250, 1000);
}

static void fit_counts(uint64_t)
{
    assert_fits_in_linear_time(make_counts(20000, 30000), 50, 10000);
}

static void fits_5000_by_a_million_genotypes(void **)
{
    assert_equal(run_in_child(fit_genotypes, 0), 0);
}

static void fits_200_million_sparse_values(void **)
{
    assert_equal(run_in_child(fit_counts, 0), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fits_5000_by_a_million_genotypes),
        cmocka_unit_test(fits_200_million_sparse_values),
    };
    return RUN_SUITE(tests);
}
