/* fuzz_sources.c: fuzzes fits and transforms of a source, whose blocks may be invalid or change between passes. */
#include "invariants.h"
#include "matrices.h"

#include <math.h>
#include <stdlib.h>

static constexpr int MAX_DIMENSION = 14;

typedef enum block_fault : uint8_t {
    NO_FAULT,
    READ_ERROR,
    INVALID_SIZE,
    INVALID_LENGTH,
    OTHER_TYPE,
    OTHER_FORMAT,
    OWN_WEIGHTS,
    OTHER_VALUES, /* not detectable, so any result is allowed */
    FAULT_COUNT
} block_fault;

typedef struct fuzzed_source {
    pca_source source;
    owned_input blocks[MAX_DIMENSION], other_blocks[MAX_DIMENSION]; /* by `start` */
    block_fault fault;
    int64_t fault_read, fault_value, read_count, next_start;
} fuzzed_source;

static int apply_fault(const fuzzed_source *fuzzed, int64_t start, pca_input *block)
{
    const bool is_rows = fuzzed->source.block_axis == PCA_ROW_BLOCKS;
    int64_t *size = is_rows ? &block->rows : &block->cols, *length = is_rows ? &block->cols : &block->rows;
    const int64_t value = fuzzed->fault_value;
    switch (fuzzed->fault) {
    case READ_ERROR: return (int)value | 1;
    case INVALID_SIZE: *size = value < 1 || value > MAX_DIMENSION ? value : 0; break;
    case INVALID_LENGTH: *length = value == *length ? -1 : value; break;
    case OTHER_TYPE: block->type = fuzzed->read_count > 1 && (int32_t)value != block->type ? (int32_t)value : -1; break;
    case OTHER_FORMAT: block->format = fuzzed->read_count > 1 ? (block->format + 1) % 3 : -1; break;
    case OWN_WEIGHTS: block->weights = block->values; break;
    case OTHER_VALUES: *block = fuzzed->other_blocks[start].view; break;
    default: break;
    }
    return 0;
}

static int read_block(int64_t start, pca_input *block, void *user)
{
    fuzzed_source *fuzzed = user;
    REQUIRE((start == 0 || start == fuzzed->next_start) && start < MAX_DIMENSION && fuzzed->blocks[start].values);
    *block = fuzzed->blocks[start].view;
    fuzzed->next_start = start + (fuzzed->source.block_axis == PCA_ROW_BLOCKS ? block->rows : block->cols);
    return ++fuzzed->read_count >= fuzzed->fault_read ? apply_fault(fuzzed, start, block) : 0;
}

/* The blocks have the type, format and sizes of `whole`. If it is dense, they are its slices. */
static void consume_source(data_provider *provider, const pca_input *whole, fuzzed_source *fuzzed)
{
    const bool is_rows = consume_one_in(provider, 2);
    *fuzzed = (fuzzed_source){.source = {.rows = whole->rows,
                                         .cols = whole->cols,
                                         .block_axis = is_rows ? PCA_ROW_BLOCKS : PCA_COLUMN_BLOCKS,
                                         .read_block = read_block,
                                         .user = fuzzed,
                                         .weights = whole->weights}};
    fuzzed->fault = consume_one_in(provider, 3) ? (block_fault)consume_index(provider, FAULT_COUNT) : NO_FAULT;
    fuzzed->fault_read = 1 + consume_index(provider, 2 * MAX_DIMENSION);
    fuzzed->fault_value = consume_integer(provider);
    for (int64_t start = 0, size, end = is_rows ? whole->rows : whole->cols; start < end; start += size) {
        size = 1 + consume_index(provider, (int)(end - start));
        const pca_input shape = {.rows = is_rows ? size : whole->rows,
                                 .cols = is_rows ? whole->cols : size,
                                 .type = whole->type,
                                 .format = whole->format};
        fuzzed->other_blocks[start] =
            consume_elements(fuzzed->fault == OTHER_VALUES ? provider : &(data_provider){}, shape);
        fuzzed->blocks[start] = consume_elements(whole->format == PCA_DENSE ? &(data_provider){} : provider, shape);
        const int64_t offset = start * (is_rows ? whole->row_stride : whole->col_stride);
        if (whole->format == PCA_DENSE && whole->rows > 0)
            fuzzed->blocks[start].view =
                pca_input_strided((const char *)whole->values + offset * get_element_size(whole->type), whole->type,
                                  shape.rows, shape.cols, whole->row_stride, whole->col_stride);
    }
}

static bool has_faulted(const fuzzed_source *fuzzed)
{
    return fuzzed->fault != NO_FAULT && fuzzed->read_count >= fuzzed->fault_read;
}

/* Returns whether the call read a faulty block. An invalid one must have ended it at once. */
static bool check_fault(const fuzzed_source *fuzzed, pca_status status)
{
    if (!has_faulted(fuzzed)) return false;
    const pca_status expected = fuzzed->fault == READ_ERROR       ? PCA_ERR_IO
                                : fuzzed->fault <= INVALID_LENGTH ? PCA_ERR_SHAPE
                                                                  : PCA_ERR_ARGUMENT;
    REQUIRE(fuzzed->fault == OTHER_VALUES || (status == expected && fuzzed->read_count == fuzzed->fault_read));
    return true;
}

/* A source finds the same non-finite element as pca_fit(), and otherwise about the same variances. */
static void compare_with_fit(const pca_options *options, const pca_input *whole, pca_status status,
                             const pca_error *error, const pca_model *model)
{
    pca_model *expected = NULL;
    pca_error expected_error = {};
    const pca_status expected_status = pca_fit(options, whole, &expected, &expected_error);
    if (expected_status == PCA_ERR_NOT_FINITE && expected_error.row >= 0) {
        REQUIRE(status != PCA_OK);
        if (status == PCA_ERR_NOT_FINITE && error->row >= 0)
            REQUIRE(error->row == expected_error.row && error->col == expected_error.col);
    }
    if (model && expected) {
        const double total = pca_model_total_variance(expected);
        REQUIRE(fabs(pca_model_total_variance(model) - total) <= 1e-3 * total);
        REQUIRE(fabs(*pca_model_explained_variance(model) - *pca_model_explained_variance(expected)) <= 1e-2 * total);
    }
    pca_model_free(expected);
}

static void check_transform(const pca_model *model, fuzzed_source *fuzzed)
{
    const int64_t n = fuzzed->source.rows, k = pca_model_n_components(model);
    double *values = allocate_exact(n * k, sizeof *values);
    const pca_output scores = pca_output_col_major(values, PCA_F64, n, k);
    fuzzed->read_count = 0;
    const pca_status status = pca_transform_source(model, &fuzzed->source, &scores, &call_error);
    if (!check_fault(fuzzed, status) && check_status(status))
        for (int64_t i = 0; i < n * k; i++) REQUIRE(isfinite(values[i]));
    free(values);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    data_provider provider = {.data = data, .remaining_bytes = size};
    const int64_t rows = consume_index(&provider, MAX_DIMENSION + 1),
                  cols = 1 + consume_index(&provider, MAX_DIMENSION);
    pca_options *options = consume_options(&provider);
    const owned_input whole = consume_matrix(&provider, rows, cols);
    fuzzed_source fuzzed;
    consume_source(&provider, &whole.view, &fuzzed);
    consume_given_values(&provider, options, cols);

    pca_model *model = NULL;
    const pca_status status = pca_fit_source(options, &fuzzed.source, &model, &call_error);
    const pca_error error = call_error;
    REQUIRE((model != NULL) == (status == PCA_OK));
    if (!check_fault(&fuzzed, status)) {
        check_fitted_model(status, model);
        if (whole.view.format == PCA_DENSE) compare_with_fit(options, &whole.view, status, &error, model);
    } else if (model) {
        check_model(status, model);
    }
    if (model) check_transform(model, &fuzzed);

    for (int i = 0; i < MAX_DIMENSION; i++) {
        free_owned_input(&fuzzed.blocks[i]);
        free_owned_input(&fuzzed.other_blocks[i]);
    }
    pca_model_free(model);
    free_owned_input(&whole);
    pca_options_free(options);
    return 0;
}
