/* test_half_kernels.c: every f16 and bf16 value, and every rounding boundary, through each kernel that converts it. */
#include "kernel_sets.h"

#include <math.h>

constexpr int64_t SIDE = 256;
constexpr int64_t PATTERN_COUNT = SIDE * SIDE;

/* The encodings are those of IEEE 754's binary16, and of the upper half of its binary32. */
static void reference_matches_known_encodings(void **)
{
    static const struct {
        int32_t type;
        uint16_t bits;
        double value;
    } encodings[] = {{PCA_F16, 0x0001, 0x1p-24},     {PCA_F16, 0x03ff, 0x3ffp-24}, {PCA_F16, 0x0400, 0x1p-14},
                     {PCA_F16, 0x3555, 0x1.554p-2},  {PCA_F16, 0x3c01, 0x1.004p0}, {PCA_F16, 0x7bff, 65504},
                     {PCA_F16, 0xc000, -2},          {PCA_F16, 0xfc00, -INFINITY}, {PCA_BF16, 0x0001, 0x1p-133},
                     {PCA_BF16, 0x0080, 0x1p-126},   {PCA_BF16, 0x3f80, 1},        {PCA_BF16, 0x4049, 3.140625},
                     {PCA_BF16, 0x7f7f, 0x1.fep127}, {PCA_BF16, 0xff80, -INFINITY}};
    for (int64_t i = 0; i < COUNT(encodings); i++) {
        uint16_t bits;
        write_element(&bits, encodings[i].type, 0, encodings[i].value);
        assert_equal(bits, encodings[i].bits);
        assert_that(read_element(&bits, encodings[i].type, 0) == encodings[i].value);
    }
}

static void run_for_each_type(pca_compute_type compute_type, void (*check)(const pca_kernels *kernels, int32_t type))
{
    for (pca_isa isa = PCA_ISA_BASELINE; isa <= pca_get_active_isa(); isa++)
        for (int32_t type = PCA_F16; type <= PCA_BF16; type++) {
            set_context("%s, compute type %d, %s", pca_get_isa_name(isa), (int)compute_type,
                        get_element_traits(type)->name);
            check(pca_get_isa_kernels(isa, compute_type), type);
            free_scratch();
        }
}

static const uint16_t *make_all_patterns(void)
{
    uint16_t *patterns = allocate_scratch(PATTERN_COUNT, sizeof *patterns);
    for (int64_t i = 0; i < PATTERN_COUNT; i++) patterns[i] = (uint16_t)i;
    return patterns;
}

static void assert_widened(double actual, uint16_t bits, int32_t type)
{
    const double expected = read_element(&bits, type, 0);
    if (isnan(expected) ? !isnan(actual) : actual != expected)
        FAIL("0x%04x is read as %a, not %a", bits, actual, expected);
}

/* Long lines are loaded as vectors, short ones are converted to a buffer first, and strided ones element by element. */
static void check_pack(const pca_kernels *kernels, int32_t type)
{
    const uint16_t *patterns = make_all_patterns();
    const pca_lines variants[] = {{patterns, type, SIDE, SIDE, .stride = SIDE, .step = 1},
                                  {patterns, type, PATTERN_COUNT / 8, 8, .stride = 8, .step = 1},
                                  {patterns, type, SIDE, SIDE, .stride = 1, .step = SIDE}};
    for (int64_t variant = 0; variant < 2 * COUNT(variants); variant++) {
        const pca_lines *lines = &variants[variant / 2];
        const bool as_columns = variant % 2;
        const pca_panels panels = make_panels(kernels, nullptr, as_columns ? lines->length : lines->count,
                                              as_columns ? lines->count : lines->length, false);
        kernels->pack(lines, as_columns, &panels, 0, 0);
        for (int64_t i = 0; i < lines->count; i++)
            for (int64_t j = 0; j < lines->length; j++)
                assert_widened(get_panel_element(kernels, &panels, as_columns ? j : i, as_columns ? i : j),
                               patterns[i * lines->stride + j * lines->step], type);
    }
}

static void check_load_entries(const pca_kernels *kernels, int32_t type)
{
    const uint16_t *patterns = make_all_patterns();
    const pca_input x = pca_input_csr(patterns, type, 1, 1, nullptr, allocate_scratch(PATTERN_COUNT, sizeof(int32_t)),
                                      PCA_I32, PATTERN_COUNT);
    double *values = allocate_scratch(PATTERN_COUNT, sizeof *values);
    kernels->load_entries(&(pca_entry_range){&x, 0, PATTERN_COUNT, 0, 1},
                          allocate_scratch(PATTERN_COUNT, sizeof(int64_t)), values);
    for (int64_t i = 0; i < PATTERN_COUNT; i++) assert_widened(values[i], patterns[i], type);
}

static void every_pattern_is_read_exactly(void **)
{
    run_for_each_type(PCA_COMPUTE_F32, check_pack);
    run_for_each_type(PCA_COMPUTE_F64, check_pack);
    run_for_each_type(PCA_COMPUTE_F64, check_load_entries);
}

/* Each row of a rounding test holds, for both signs: a value, and its midpoint with the next value between that
 * midpoint's two neighbors in the compute type. */
constexpr int64_t PROBE_COUNT = 8;

/* Writes `values`, which has PROBE_COUNT columns, with the kernel that rounds the compute type of `kernels`. */
static bool write_output(const pca_kernels *kernels, const void *values, const pca_output *output)
{
    return kernels->narrow ? kernels->narrow(values, false, output)
                           : kernels->unpack(values, PROBE_COUNT, &(pca_output_affine){}, output);
}

static double get_neighbor(const pca_kernels *kernels, double value, float direction)
{
    return kernels->compute_type == PCA_COMPUTE_F32 ? nextafterf((float)value, direction) : nextafter(value, direction);
}

static uint16_t get_max_finite_pattern(int32_t type)
{
    return type == PCA_F16 ? 0x7bff : 0x7f7f;
}

static void check_rounding(const pca_kernels *kernels, int32_t type)
{
    const int64_t rows = get_max_finite_pattern(type);
    double *values = allocate_scratch(rows * PROBE_COUNT, sizeof *values);
    uint16_t *expected = allocate_scratch(rows * PROBE_COUNT, sizeof *expected),
             *actual = allocate_scratch(rows * PROBE_COUNT, sizeof *actual);
    for (int64_t row = 0; row < rows; row++) {
        const uint16_t pair[] = {(uint16_t)row, (uint16_t)(row + 1)};
        const double value = read_element(pair, type, 0), midpoint = (value + read_element(pair, type, 1)) / 2;
        const double probes[] = {value, get_neighbor(kernels, midpoint, 0), midpoint,
                                 get_neighbor(kernels, midpoint, INFINITY)};
        const uint16_t nearest[] = {pair[0], pair[0], pair[row % 2], pair[1]};
        for (int64_t col = 0; col < PROBE_COUNT; col++) {
            values[row * PROBE_COUNT + col] = col % 2 ? -probes[col / 2] : probes[col / 2];
            expected[row * PROBE_COUNT + col] = nearest[col / 2] | (col % 2 ? 0x8000 : 0);
        }
    }
    const void *packed = convert_array(values, pca_get_packed_type(kernels->compute_type), rows * PROBE_COUNT);
    const pca_output outputs[] = {pca_output_row_major(actual, type, rows, PROBE_COUNT),
                                  pca_output_col_major(actual, type, rows, PROBE_COUNT)};
    for (const pca_output *output = outputs; output < outputs + COUNT(outputs); output++) {
        assert_that(write_output(kernels, packed, output));
        for (int64_t i = 0; i < rows * PROBE_COUNT; i++) {
            const uint16_t bits = actual[i / PROBE_COUNT * output->row_stride + i % PROBE_COUNT * output->col_stride];
            if (bits != expected[i]) FAIL("%a is written as 0x%04x, not 0x%04x", values[i], bits, expected[i]);
        }
    }
}

static void every_midpoint_rounds_to_nearest_even(void **)
{
    run_for_each_type(PCA_COMPUTE_F32, check_rounding);
    run_for_each_type(PCA_COMPUTE_F64, check_rounding);
}

/* The element count is not a multiple of any vector length above 8. */
static void check_overflow(const pca_kernels *kernels, int32_t type)
{
    constexpr int64_t ROWS = 5;
    const int32_t packed_type = pca_get_packed_type(kernels->compute_type);
    const double max = get_element_traits(type)->max, midpoint = max + get_ulp(max, type) / 2;
    const double rejected_values[] = {midpoint, -midpoint, get_element_traits(packed_type)->max, INFINITY, NAN};
    void *values = allocate_scratch(ROWS * PROBE_COUNT, (size_t)kernels->element_size);
    uint16_t actual[ROWS * PROBE_COUNT];
    const pca_output output = pca_output_row_major(actual, type, ROWS, PROBE_COUNT);
    for (int64_t index = 0; index < COUNT(actual); index++) {
        for (int64_t i = 0; i < COUNT(rejected_values); i++) {
            write_element(values, packed_type, index, rejected_values[i]);
            assert_that(!write_output(kernels, values, &output));
        }
        write_element(values, packed_type, index, get_neighbor(kernels, midpoint, 0));
        assert_that(write_output(kernels, values, &output));
        assert_equal(actual[index], get_max_finite_pattern(type));
    }
}

static void overflow_starts_at_the_last_midpoint(void **)
{
    run_for_each_type(PCA_COMPUTE_F32, check_overflow);
    run_for_each_type(PCA_COMPUTE_F64, check_overflow);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reference_matches_known_encodings),
        cmocka_unit_test(every_pattern_is_read_exactly),
        cmocka_unit_test(every_midpoint_rounds_to_nearest_even),
        cmocka_unit_test(overflow_starts_at_the_last_midpoint),
    };
    return RUN_SUITE(tests);
}
