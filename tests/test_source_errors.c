/* test_source_errors.c: an invalid source or block gets an error that gives its position in the whole matrix. */
#include "test_source.h"

#include <math.h>
#include <stdio.h>

constexpr int64_t BLOCK_SIZE = 5;
constexpr int64_t LONG_SIDE = 40;
constexpr int64_t SHORT_SIDE = 20;

/* The blocks are along the longer side. */
static test_matrix make_matrix(int32_t axis)
{
    const bool is_tall = axis == PCA_ROW_BLOCKS;
    return make_gaussian_matrix(is_tall ? LONG_SIDE : SHORT_SIDE, is_tall ? SHORT_SIDE : LONG_SIDE, 1, 1);
}

static test_source *create_source(const test_matrix *x, layout block_layout, int32_t axis)
{
    return create_test_source(x, PCA_F64, block_layout, (block_spec){axis, BLOCK_SIZE, BLOCK_SIZE});
}

static pca_status try_source_transform(const pca_model *model, test_source *source, int32_t type)
{
    test_matrix scores = make_zero_matrix(source->source.rows, pca_model_n_components(model));
    const pca_output output = pca_output_row_major(scores.data, type, scores.rows, scores.cols);
    source->read_count = 0;
    const pca_status status = pca_transform_source(model, &source->source, &output, &last_error);
    free_matrix(&scores);
    return status;
}

static int64_t *get_block_size(pca_input *block)
{
    return block->rows == BLOCK_SIZE ? &block->rows : &block->cols;
}

// clang-format off
static int fail_to_read(pca_input *)            { return 7; }
static int leave_unset(pca_input *block)        { *block = (pca_input){}; return 0; }
static int negate_size(pca_input *block)        { *get_block_size(block) = -1; return 0; }
static int overrun_matrix(pca_input *block)     { *get_block_size(block) = LONG_SIDE + 1; return 0; }
static int overflow_size(pca_input *block)      { *get_block_size(block) = INT64_MAX; return 0; }
static int shorten_lines(pca_input *block)      { (*(block->rows == BLOCK_SIZE ? &block->cols : &block->rows))--; return 0; }
static int add_weights(pca_input *block)        { block->weights = block->values; return 0; }
static int clear_values(pca_input *block)       { block->values = nullptr; return 0; }
static int change_type(pca_input *block)        { block->type = PCA_F32; return 0; }
static int change_format(pca_input *block)      { block->format = PCA_CSR; return 0; }
static int insert_nan(pca_input *block)         { *(double *)block->values = NAN; return 0; }
// clang-format on

typedef struct fault_case {
    block_fault_fn *fault;
    pca_status status;
    const char *words;
    bool needs_earlier_block;
} fault_case;

static const fault_case FAULT_CASES[] = {
    {.fault = fail_to_read, .status = PCA_ERR_IO, .words = "returned 7"},
    {.fault = leave_unset, .status = PCA_ERR_SHAPE, .words = "has 0|at least 1"},
    {.fault = negate_size, .status = PCA_ERR_SHAPE, .words = "has -1"},
    {.fault = overrun_matrix, .status = PCA_ERR_SHAPE, .words = "has 41|40 remain"},
    {.fault = overflow_size, .status = PCA_ERR_SHAPE, .words = "40 remain"},
    {.fault = shorten_lines, .status = PCA_ERR_SHAPE, .words = "has 19|source has 20"},
    {.fault = add_weights, .status = PCA_ERR_ARGUMENT, .words = "source.weights"},
    {.fault = clear_values, .status = PCA_ERR_ARGUMENT, .words = "values is NULL"},
    {.fault = change_type, .status = PCA_ERR_ARGUMENT, .words = "type 2|type 1", .needs_earlier_block = true},
    {.fault = change_format, .status = PCA_ERR_ARGUMENT, .words = "format 1|format 0", .needs_earlier_block = true},
};

static void assert_error_position(int64_t row, int64_t col)
{
    assert_equal(last_error.row, row);
    assert_equal(last_error.col, col);
}

/* The fault is in call `fault_read`. A pass has 8 calls, and Lanczos makes several passes. */
static void assert_fault_is_reported(const fault_case *fault, test_source *source, const pca_model *model,
                                     int64_t fault_read)
{
    const bool is_rows = source->source.block_axis == PCA_ROW_BLOCKS;
    const int64_t start = (fault_read - 1) % source->block_count * BLOCK_SIZE;
    char words[128];
    (void)snprintf(words, sizeof words, "at %s %lld |%s", is_rows ? "row" : "column", (long long)start, fault->words);
    set_context("%s, in call %lld", words, (long long)fault_read);
    source->fault = fault->fault;
    source->fault_read = fault_read;
    const bool is_first_pass = fault_read <= source->block_count;
    for (pca_backend backend = is_first_pass ? PCA_BACKEND_AUTO : PCA_BACKEND_KRYLOV; backend <= PCA_BACKEND_KRYLOV;
         backend++) {
        assert_error(try_source_fit(OPTIONS(.backend = backend), source), fault->status, words);
        assert_error_position(is_rows ? start : -1, is_rows ? -1 : start);
        assert_equal(source->read_count, fault_read);
    }
    if (is_first_pass) assert_error(try_source_transform(model, source, PCA_F64), fault->status, words);
}

static void invalid_block_ends_the_call(void **)
{
    static const int64_t fault_reads[] = {1, 3, 8, 9, 20};
    FOR_EACH_AXIS (axis) {
        test_matrix x = make_matrix(axis);
        pca_model *model = fit_matrix(DEFAULT_OPTIONS, &x);
        test_source *source = create_source(&x, ROW_MAJOR, axis);
        for (const fault_case *fault = FAULT_CASES; fault < FAULT_CASES + COUNT(FAULT_CASES); fault++)
            for (int64_t i = fault->needs_earlier_block; i < COUNT(fault_reads); i++)
                assert_fault_is_reported(fault, source, model, fault_reads[i]);
        source->fault_read = 2;
        source->read_count = 0;
        assert_equal(pca_fit_source(nullptr, &source->source, &(pca_model *){}, nullptr), PCA_ERR_ARGUMENT);
        free_test_source(source);
        pca_model_free(model);
        free_matrix(&x);
    }
}

static void invalid_sparse_index_is_reported_with_its_line(void **)
{
    FOR_EACH_AXIS (axis) {
        const bool is_rows = axis == PCA_ROW_BLOCKS;
        test_matrix x = make_matrix(axis);
        test_source *source = create_source(&x, is_rows ? CSR_32 : CSC_32, axis);
        ((int32_t *)source->blocks[2].indices)[3 * SHORT_SIDE] = 99;
        assert_error(try_source_fit(DEFAULT_OPTIONS, source), PCA_ERR_ARGUMENT,
                     is_rows ? "at row 10 |in row 13|is 99" : "at column 10 |in column 13|is 99");
        assert_error_position(is_rows ? 13 : -1, is_rows ? -1 : 13);
        free_test_source(source);
        free_matrix(&x);
    }
}

/* In column order, another element comes first. There are too many elements to concatenate all the blocks. */
static void first_nonfinite_element_in_row_order_is_reported(void **)
{
    static const layout layouts[] = {ROW_MAJOR, COL_MAJOR, CSR_32, CSC_32};
    for (int64_t i = 0; i < 2 * COUNT(layouts); i++) {
        test_matrix x = make_gaussian_matrix(i % 2 ? 20 : 8000, i % 2 ? 8000 : 20, 1, 1);
        pca_model *model = fit_matrix(OPTIONS(.count = 2), &x);
        const int64_t row = x.rows - 3, col = x.cols - 2;
        get_row(&x, row)[col] = INFINITY;
        get_row(&x, row + 1)[1] = get_row(&x, row)[col + 1] = NAN;
        FOR_EACH_AXIS (axis) {
            set_context("%lld rows, %s, axis %d", (long long)x.rows, get_layout_name(layouts[i / 2]), axis);
            test_source *source = create_source(&x, layouts[i / 2], axis);
            FOR_EACH_BACKEND (backend) {
                assert_error(try_source_fit(OPTIONS(.backend = backend, .count = 2), source), PCA_ERR_NOT_FINITE,
                             "source holds infinity");
                assert_error_position(row, col);
            }
            assert_error(try_source_transform(model, source, PCA_F32), PCA_ERR_NOT_FINITE, "source holds infinity");
            assert_error_position(row, col);
            free_test_source(source);
        }
        pca_model_free(model);
        free_matrix(&x);
    }
}

static void nan_that_appears_in_a_later_pass_is_reported(void **)
{
    FOR_EACH_AXIS (axis) {
        test_matrix x = make_matrix(PCA_COLUMN_BLOCKS);
        test_source *source = create_source(&x, ROW_MAJOR, axis);
        source->fault = insert_nan;
        source->fault_read = source->block_count + 2;
        FOR_EACH_BACKEND (backend) {
            assert_error(try_source_fit(OPTIONS(.backend = backend), source), PCA_ERR_NOT_FINITE, "NaN");
            assert_error_position(axis == PCA_ROW_BLOCKS ? BLOCK_SIZE : 0, axis == PCA_ROW_BLOCKS ? 0 : BLOCK_SIZE);
        }
        free_test_source(source);
        free_matrix(&x);
    }
}

/* Each block is constant, so only merging their means can overflow. */
static void overflow_between_blocks_is_reported(void **)
{
    test_matrix x = make_zero_matrix(10, 2);
    for (int64_t i = 0; i < x.rows; i++) get_row(&x, i)[1] = i < 6 ? 1.7e308 : -1.7e308;
    test_source *source = create_test_source(&x, PCA_F64, ROW_MAJOR, (block_spec){PCA_ROW_BLOCKS, 6, 6});
    FOR_EACH_BACKEND (backend) {
        assert_error(try_source_fit(OPTIONS(.backend = backend), source), PCA_ERR_NOT_FINITE, "column 1|overflows");
        assert_error_position(-1, 1);
    }
    free_test_source(source);
    free_matrix(&x);
}

static void score_that_overflows_is_reported(void **)
{
    FOR_EACH_AXIS (axis) {
        test_matrix x = make_matrix(axis);
        pca_model *model = fit_matrix(DEFAULT_OPTIONS, &x);
        x.data[0] = 1e60;
        test_source *source = create_source(&x, ROW_MAJOR, axis);
        assert_error(try_source_transform(model, source, PCA_F32), PCA_ERR_NOT_FINITE, "overflows a float");
        free_test_source(source);
        pca_model_free(model);
        free_matrix(&x);
    }
}

#define assert_field_error(source, field, value, status, words)                                                        \
    do {                                                                                                               \
        const pca_source saved = (source)->source;                                                                     \
        (source)->source.field = (value);                                                                              \
        assert_error(try_source_fit(DEFAULT_OPTIONS, source), status, words);                                          \
        assert_equal((source)->read_count, 0);                                                                         \
        (source)->source = saved;                                                                                      \
    } while (false)

static void invalid_source_is_not_read(void **)
{
    test_matrix x = make_matrix(PCA_ROW_BLOCKS);
    test_source *source = create_source(&x, ROW_MAJOR, PCA_ROW_BLOCKS);
    assert_field_error(source, read_block, nullptr, PCA_ERR_ARGUMENT, "source.read_block");
    assert_field_error(source, block_axis, 2, PCA_ERR_ARGUMENT, "block_axis is 2");
    assert_field_error(source, reserved0, 1, PCA_ERR_ARGUMENT, "reserved");
    assert_field_error(source, reserved[3], 1, PCA_ERR_ARGUMENT, "reserved");
    assert_field_error(source, rows, -1, PCA_ERR_ARGUMENT, "negative");
    assert_field_error(source, rows, INT64_MAX, PCA_ERR_TOO_LARGE, "overflows");
    assert_field_error(source, rows, 0, PCA_ERR_SHAPE, "no rows");
    assert_field_error(source, cols, 0, PCA_ERR_SHAPE, "no columns");
    assert_error(pca_fit_source(nullptr, nullptr, &(pca_model *){}, &last_error), PCA_ERR_ARGUMENT, "source is NULL");
    assert_error(pca_fit_source(nullptr, &source->source, nullptr, &last_error), PCA_ERR_ARGUMENT, "model is NULL");
    assert_equal(source->read_count, 0);
    source->source.weights = (const double[LONG_SIDE]){[17] = -1};
    assert_error(try_source_fit(DEFAULT_OPTIONS, source), PCA_ERR_ARGUMENT, "source.weights[17]");
    free_test_source(source);
    free_matrix(&x);
}

static void transform_checks_the_model_and_the_scores(void **)
{
    test_matrix x = make_matrix(PCA_ROW_BLOCKS);
    pca_model *model = fit_matrix(OPTIONS(.count = 1), &x);
    test_source *source = create_source(&x, ROW_MAJOR, PCA_ROW_BLOCKS);
    pca_source *rows = &source->source;
    pca_output scores = pca_output_row_major(source->values, PCA_F64, LONG_SIDE, 1);
    assert_error(pca_transform_source(nullptr, rows, &scores, &last_error), PCA_ERR_ARGUMENT, "model is NULL");
    assert_error(pca_transform_source(model, nullptr, &scores, &last_error), PCA_ERR_ARGUMENT, "source is NULL");
    assert_error(pca_transform_source(model, rows, nullptr, &last_error), PCA_ERR_ARGUMENT, "scores is NULL");
    assert_error(pca_transform_source(model, rows, &scores, &last_error), PCA_ERR_ARGUMENT, "scores overlaps");
    source->read_count = rows->rows = 0;
    assert_error(pca_transform_source(model, rows, &scores, &last_error), PCA_ERR_SHAPE, "must be 0 x 1");
    scores.rows = 0;
    assert_ok(pca_transform_source(model, rows, &scores, &last_error));
    rows->cols++;
    assert_error(pca_transform_source(model, rows, &scores, &last_error), PCA_ERR_SHAPE, "21 columns|20 features");
    assert_equal(source->read_count, 0);
    free_test_source(source);
    pca_model_free(model);
    free_matrix(&x);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(invalid_block_ends_the_call),
        cmocka_unit_test(invalid_sparse_index_is_reported_with_its_line),
        cmocka_unit_test(first_nonfinite_element_in_row_order_is_reported),
        cmocka_unit_test(nan_that_appears_in_a_later_pass_is_reported),
        cmocka_unit_test(overflow_between_blocks_is_reported),
        cmocka_unit_test(score_that_overflows_is_reported),
        cmocka_unit_test(invalid_source_is_not_read),
        cmocka_unit_test(transform_checks_the_model_and_the_scores),
    };
    return RUN_SUITE(tests);
}
