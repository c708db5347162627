/* fuzz_views.c: fuzzes the validation of input and output views, by corrupting their fields, offsets and indices.
 *
 * The library cannot detect a view that is larger than its arrays. A view is therefore passed only if it is in bounds,
 * or malformed in a way that must be detected before the arrays are read. */
#include "invariants.h"
#include "matrices.h"

#include <math.h>
#include <stdlib.h>

static constexpr int MAX_DIMENSION = 12;
static constexpr int BUFFER_BYTES = 1 << 11;

static bool is_index_type(int32_t type)
{
    return type == PCA_I32 || type == PCA_I64;
}

static bool has_invalid_fields(const pca_input *x)
{
    if (x->type < PCA_F64 || x->type > PCA_BF16 || x->format < PCA_DENSE || x->format > PCA_CSC) return true;
    if (x->rows < 0 || x->cols < 0 || x->stored < 0 || x->reserved[0] != 0 || x->reserved[1] != 0) return true;
    if (x->format != PCA_DENSE)
        return x->row_stride != 0 || x->col_stride != 0 || !is_index_type(x->offset_type) ||
               !is_index_type(x->index_type);
    if (x->offsets != NULL || x->indices != NULL || x->stored != 0 || x->offset_type != 0 || x->index_type != 0)
        return true;
    return x->rows > 0 && x->cols > 0 && ((x->rows > 1 && x->row_stride == 0) || (x->cols > 1 && x->col_stride == 0));
}

static void corrupt_field(data_provider *provider, pca_input *x)
{
    int64_t *const i64_fields[] = {&x->rows,   &x->cols,    &x->row_stride, &x->col_stride,
                                   &x->stored, x->reserved, x->reserved + 1};
    int32_t *const i32_fields[] = {&x->type, &x->format, &x->offset_type, &x->index_type};
    const int field = consume_index(provider, 11);
    const int64_t value = consume_integer(provider);
    if (field < 7)
        *i64_fields[field] = value;
    else
        *i32_fields[field - 7] = (int32_t)value;
}

static pca_model *get_cached_model(int64_t cols)
{
    static pca_model *models[MAX_DIMENSION + 1];
    double elements[2 * MAX_DIMENSION][MAX_DIMENSION];
    for (int i = 0; i < 2 * MAX_DIMENSION && models[cols] == NULL; i++)
        for (int j = 0; j < MAX_DIMENSION; j++) elements[i][j] = sin((i + 1) * (j + 1));
    const pca_input x = pca_input_strided(elements, PCA_F64, 2 * MAX_DIMENSION, cols, MAX_DIMENSION, 1);
    REQUIRE(models[cols] != NULL || pca_fit(NULL, &x, &models[cols], &call_error) == PCA_OK);
    return models[cols];
}

/* Passes `x` to one of the calls that read a view, which must reject it if and only if `is_malformed`. `original` is
 * the view before corruption. */
static void check_view_validation(data_provider *provider, const pca_input *x, const pca_input *original,
                                  bool is_malformed)
{
    const pca_model *model = get_cached_model(original->cols);
    double *results = allocate_exact(original->rows * original->cols, sizeof *results);
    const pca_output output = pca_output_row_major(results, PCA_F64, original->rows, original->cols);
    pca_input unweighted = *x;
    unweighted.weights = NULL;
    pca_model *fitted = NULL;
    pca_stream *stream = NULL;
    pca_status status = PCA_OK;
    switch (consume_index(provider, 6)) {
    case 0: status = pca_transform(model, x, &output, &call_error); break;
    case 1: status = pca_inverse_transform(model, x, &output, &call_error); break;
    case 2: status = pca_distances(model, x, NULL, results, &call_error); break;
    case 3: status = pca_log_likelihood(model, x, results, &call_error); break;
    case 4: status = pca_fit(NULL, &unweighted, &fitted, &call_error); break;
    default:
        REQUIRE(pca_stream_new(NULL, original->cols, &stream, &call_error) == PCA_OK);
        status = pca_stream_add(stream, &unweighted, &call_error);
    }
    check_status(status);
    REQUIRE((status == PCA_ERR_ARGUMENT || status == PCA_ERR_TOO_LARGE) == is_malformed);
    pca_model_free(fitted);
    pca_stream_free(stream);
    free(results);
}

static void check_corrupted_fields(data_provider *provider, const owned_input *input)
{
    pca_input x = input->view;
    for (int count = 1 + consume_index(provider, 4); count > 0; count--) corrupt_field(provider, &x);
    if (has_invalid_fields(&x)) check_view_validation(provider, &x, &input->view, true);

    pca_options *options = consume_options(provider);
    if (consume_one_in(provider, 2)) pca_options_set_memory_limit(options, INT64_MAX);
    x.values = x.offsets = x.indices = NULL;
    double flops = 0;
    int64_t memory_bytes = 0;
    if (check_status(pca_estimate_cost(options, &x, NULL, &flops, &memory_bytes, &call_error)))
        REQUIRE(!has_invalid_fields(&x) && flops >= 0 && isfinite(flops) && memory_bytes > 0);
    pca_options_free(options);
}

static int64_t get_index(const void *array, int32_t type, int64_t position)
{
    return type == PCA_I32 ? ((const int32_t *)array)[position] : ((const int64_t *)array)[position];
}

static void check_corrupted_structure(data_provider *provider, const owned_input *input)
{
    const pca_input *x = &input->view;
    const int64_t major_size = x->format == PCA_CSR ? x->rows : x->cols, minor_size = x->rows + x->cols - major_size;
    for (int count = consume_index(provider, 4); count > 0; count--) {
        const int64_t value = consume_integer(provider);
        if (x->stored > 0 && consume_one_in(provider, 2))
            set_index(input->indices, x->index_type, consume_index(provider, (int)x->stored), value);
        else
            set_index(input->offsets, x->offset_type, consume_index(provider, (int)major_size + 1), value);
    }
    bool is_malformed =
        get_index(x->offsets, x->offset_type, 0) != 0 || get_index(x->offsets, x->offset_type, major_size) != x->stored;
    for (int64_t i = 0; i < major_size; i++)
        is_malformed |= get_index(x->offsets, x->offset_type, i) > get_index(x->offsets, x->offset_type, i + 1);
    for (int64_t entry = 0; entry < x->stored; entry++)
        is_malformed |= get_index(x->indices, x->index_type, entry) < 0 ||
                        get_index(x->indices, x->index_type, entry) >= minor_size;
    check_view_validation(provider, x, x, is_malformed);
}

/* A strided matrix in a shared buffer, with properties found by enumerating its elements. */
typedef struct buffer_view {
    pca_output view;
    int64_t begin, end; /* The byte range that it spans. */
    bool is_in_bounds, is_malformed, has_self_overlap;
} buffer_view;

static buffer_view consume_buffer_view(data_provider *provider, unsigned char *buffer, int64_t rows, int64_t cols)
{
    const int32_t type = consume_output_type(provider);
    const int64_t element_size = get_element_size(type), aligned_start = 8 * consume_index(provider, 256);
    const int64_t start = aligned_start + (consume_one_in(provider, 16) ? consume_index(provider, 8) : 0);
    const int64_t row_stride = rows == 1 ? consume_integer(provider) : consume_index(provider, 33) - 16;
    const int64_t col_stride = cols == 1 ? consume_integer(provider) : consume_index(provider, 33) - 16;
    buffer_view result = {.begin = start, .end = start, .is_in_bounds = true};
    result.view = pca_output_strided(buffer + start, type, rows, cols, row_stride, col_stride);
    result.is_malformed = start % element_size != 0 || (rows > 1 && row_stride == 0) || (cols > 1 && col_stride == 0);
    bool is_used[BUFFER_BYTES] = {};
    for (int64_t i = 0; i < rows * cols && result.is_in_bounds; i++) {
        const int64_t offset = start + (i / cols * row_stride + i % cols * col_stride) * element_size;
        result.is_in_bounds = offset >= 0 && offset + element_size <= BUFFER_BYTES;
        if (!result.is_in_bounds) break;
        result.has_self_overlap |= is_used[offset];
        is_used[offset] = true;
        result.begin = offset < result.begin ? offset : result.begin;
        result.end = offset + element_size > result.end ? offset + element_size : result.end;
    }
    return result;
}

/* The input and the output share one buffer. The call must fail if and only if a view is malformed, the output
 * overlaps itself, or their byte ranges intersect. It must not write outside the range of the output. */
static void check_overlap_detection(data_provider *provider, int64_t rows, int64_t cols)
{
    unsigned char *buffer = allocate_exact(BUFFER_BYTES, 1);
    const buffer_view input = consume_buffer_view(provider, buffer, rows, cols);
    const buffer_view output = consume_buffer_view(provider, buffer, rows, cols);
    const pca_input x =
        pca_input_strided(input.view.values, input.view.type, rows, cols, input.view.row_stride, input.view.col_stride);
    if (input.is_in_bounds && output.is_in_bounds) {
        const bool is_invalid = input.is_malformed || output.is_malformed || output.has_self_overlap ||
                                (input.begin < output.end && output.begin < input.end);
        const pca_status status = (consume_one_in(provider, 2) ? pca_inverse_transform : pca_transform)(
            get_cached_model(cols), &x, &output.view, &call_error);
        REQUIRE(status == (is_invalid ? PCA_ERR_ARGUMENT : PCA_OK));
        for (int64_t offset = 0; offset < BUFFER_BYTES; offset++)
            REQUIRE(buffer[offset] == 0 || (offset >= output.begin && offset < output.end));
    }
    free(buffer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    data_provider provider = {.data = data, .remaining_bytes = size};
    const int64_t rows = consume_index(&provider, MAX_DIMENSION + 1);
    const int64_t cols = 1 + consume_index(&provider, MAX_DIMENSION);
    if (rows > 0 && consume_one_in(&provider, 3)) {
        check_overlap_detection(&provider, rows, cols);
        return 0;
    }
    const owned_input input = consume_matrix(&provider, rows, cols);
    if (input.view.format != PCA_DENSE && !consume_one_in(&provider, 3))
        check_corrupted_structure(&provider, &input);
    else
        check_corrupted_fields(&provider, &input);
    free_owned_input(&input);
    return 0;
}
