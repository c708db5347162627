/* timer.c: timed loops without Python overhead: repeated API calls, and the peak FMA rate and memory bandwidth. */
#include <pca/pca.h>

#include <stdlib.h>

#if defined(__AVX512F__)
constexpr int VECTOR_BYTES = 64;
#elif defined(__AVX__)
constexpr int VECTOR_BYTES = 32;
#else
constexpr int VECTOR_BYTES = 16;
#endif

constexpr int LANE_COUNT = VECTOR_BYTES / sizeof(double);
constexpr int CHAIN_COUNT = 12; /* enough dependency chains to hide the latency of two FMA units, in 16 registers */
constexpr int STREAM_COUNT = 4; /* several read streams keep more cache misses in flight than one does */

typedef double vector [[gnu::vector_size(LANE_COUNT * sizeof(double)), gnu::aligned(sizeof(double))]];

static volatile double sink;

static size_t get_element_size(int32_t type)
{
    return type == PCA_F32 ? sizeof(float) : sizeof(double);
}

/* Leaves the last model in `*model`, which must initially be NULL. */
pca_status repeat_fit(int64_t repeat_count, const pca_options *options, const pca_input *x, pca_model **model,
                      pca_error *error)
{
    pca_status status = PCA_OK;
    for (int64_t i = 0; i < repeat_count && status == PCA_OK; i++) {
        pca_model_free(*model);
        status = pca_fit(options, x, model, error);
    }
    return status;
}

static pca_status fit_in_batches(const pca_options *options, const pca_input *x, int64_t batch_rows, pca_model **model,
                                 pca_error *error)
{
    pca_stream *stream = NULL;
    pca_input batch = *x;
    pca_status status = pca_stream_new(options, x->cols, &stream, error);
    for (int64_t row = 0; row < x->rows && status == PCA_OK; row += batch_rows) {
        batch.values = (const char *)x->values + row * x->row_stride * (int64_t)get_element_size(x->type);
        batch.rows = x->rows - row < batch_rows ? x->rows - row : batch_rows;
        status = pca_stream_add(stream, &batch, error);
    }
    if (status == PCA_OK) status = pca_stream_fit(stream, NULL, model, error);
    pca_stream_free(stream);
    return status;
}

/* As repeat_fit(), for dense, unweighted f64 or f32 rows fed to a stream. */
pca_status repeat_stream(int64_t repeat_count, const pca_options *options, const pca_input *x, int64_t batch_rows,
                         pca_model **model, pca_error *error)
{
    pca_status status = PCA_OK;
    for (int64_t i = 0; i < repeat_count && status == PCA_OK; i++) {
        pca_model_free(*model);
        *model = NULL;
        status = fit_in_batches(options, x, batch_rows, model, error);
    }
    return status;
}

typedef struct block_source {
    const pca_input *x;
    int64_t block_size;
    int32_t *offsets; /* of a CSR block, which must start at 0 */
} block_source;

static int read_block(int64_t start, pca_input *block, void *user)
{
    const block_source *source = user;
    const pca_input *x = source->x;
    const bool is_wide = x->rows < x->cols;
    const int64_t remaining = (is_wide ? x->cols : x->rows) - start;
    int64_t offset = start * (is_wide ? x->col_stride : x->row_stride);
    *block = *x;
    *(is_wide ? &block->cols : &block->rows) = remaining < source->block_size ? remaining : source->block_size;
    if (x->format == PCA_CSR) {
        const int32_t *offsets = (const int32_t *)x->offsets + start;
        for (int64_t row = 0; row <= block->rows; row++) source->offsets[row] = offsets[row] - offsets[0];
        offset = offsets[0];
        block->offsets = source->offsets;
        block->indices = (const int32_t *)x->indices + offset;
        block->stored = source->offsets[block->rows];
    }
    block->values = (const char *)x->values + offset * (int64_t)get_element_size(x->type);
    return 0;
}

/* As repeat_fit(), from `block_count` blocks along the longer side of an unweighted f64 or f32 matrix. It is dense, or
 * tall and CSR with 32-bit indices. */
pca_status repeat_source(int64_t repeat_count, const pca_options *options, const pca_input *x, int64_t block_count,
                         pca_model **model, pca_error *error)
{
    const bool is_wide = x->rows < x->cols;
    const int64_t block_size = ((is_wide ? x->cols : x->rows) + block_count - 1) / block_count;
    block_source blocks = {x, block_size, calloc((size_t)block_size + 1, sizeof(int32_t))};
    const pca_source source = {x->rows, x->cols, is_wide ? PCA_COLUMN_BLOCKS : PCA_ROW_BLOCKS, .read_block = read_block,
                               .user = &blocks};
    pca_status status = PCA_OK;
    for (int64_t i = 0; i < repeat_count && status == PCA_OK; i++) {
        pca_model_free(*model);
        status = pca_fit_source(options, &source, model, error);
    }
    free(blocks.offsets);
    return status;
}

/* Allocates the scores for each call, as the baselines do. */
pca_status repeat_transform(int64_t repeat_count, const pca_model *model, const pca_input *x, pca_error *error)
{
    const int64_t k = pca_model_n_components(model);
    const int32_t type = x->type == PCA_F32 ? PCA_F32 : PCA_F64;
    pca_status status = PCA_OK;
    for (int64_t i = 0; i < repeat_count && status == PCA_OK; i++) {
        void *values = malloc((size_t)(x->rows * k) * get_element_size(type));
        const pca_output scores = pca_output_row_major(values, type, x->rows, k);
        status = pca_transform(model, x, &scores, error);
        free(values);
    }
    return status;
}

static void consume_sums(const vector *sums, int count)
{
    for (int i = 0; i < count; i++)
        for (int lane = 0; lane < LANE_COUNT; lane++) sink += sums[i][lane];
}

/* Returns the number of f64 operations. */
double multiply_and_add(int64_t iteration_count)
{
    vector sums[CHAIN_COUNT];
    for (int chain = 0; chain < CHAIN_COUNT; chain++) sums[chain] = (vector){} + (double)(chain + iteration_count);
    for (int64_t i = 0; i < iteration_count; i++) {
#pragma GCC unroll 12
        for (int chain = 0; chain < CHAIN_COUNT; chain++) sums[chain] = sums[chain] * 0.999 + 0.5;
    }
    consume_sums(sums, CHAIN_COUNT);
    return 2.0 * CHAIN_COUNT * LANE_COUNT * (double)iteration_count;
}

/* Returns the bytes read. */
double read_memory(const vector *memory, int64_t bytes)
{
    const int64_t length = bytes / VECTOR_BYTES / STREAM_COUNT;
    vector sums[STREAM_COUNT] = {};
    for (int64_t i = 0; i < length; i++) {
#pragma GCC unroll 4
        for (int stream = 0; stream < STREAM_COUNT; stream++) sums[stream] += memory[stream * length + i];
    }
    consume_sums(sums, STREAM_COUNT);
    return (double)length * VECTOR_BYTES * STREAM_COUNT;
}
