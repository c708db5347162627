/* validate.c: validates input and output descriptors before any element is accessed. */
#include "source/validate.h"

#include "base/parallel_reduce.h"
#include "base/tuning.h"
#include "kernels/element_access.h"

#include <stdlib.h>

/* Larger than any address space, and far enough below 2^63 that sizes can be rounded up and added. */
constexpr double MAX_BYTES = 0x1p56;

/* The half-open interval [low, high). */
typedef struct address_range {
    uintptr_t low, high;
} address_range;

static bool is_empty(const pca_input *x)
{
    return x->rows == 0 || x->cols == 0;
}

static bool is_element_type(int32_t type)
{
#define TYPE_CASE(constant, ...) case constant:
    switch (type) {
        PCA_ELEMENT_TYPES(TYPE_CASE, ) return true;
    default: return false;
    }
}

[[nodiscard]] static bool check_strides(pca_context *context, const pca_input *x, const char *name)
{
    if (x->offsets || x->indices || x->stored || x->offset_type || x->index_type)
        return PCA_FAIL(context, PCA_ERR_ARGUMENT, "%s is dense, so offsets, indices, stored and their types must be 0",
                        name);
    if (is_empty(x)) return true;
    if ((x->rows > 1 && x->row_stride == 0) || (x->cols > 1 && x->col_stride == 0))
        return PCA_FAIL(context, PCA_ERR_ARGUMENT, "%s is %" PRId64 " x %" PRId64 ", so its %s cannot be 0", name,
                        x->rows, x->cols, x->rows > 1 && x->row_stride == 0 ? "row_stride" : "col_stride");
    const double max_offset =
        (double)(x->rows - 1) * fabs((double)x->row_stride) + (double)(x->cols - 1) * fabs((double)x->col_stride);
    return fmax(max_offset, (double)x->rows * (double)x->cols) * (double)pca_get_element_size(x->type) < MAX_BYTES ||
           PCA_FAIL(context, PCA_ERR_TOO_LARGE,
                    "%s is %" PRId64 " x %" PRId64 " with strides %" PRId64 " and %" PRId64
                    ", which overflows the address space",
                    name, x->rows, x->cols, x->row_stride, x->col_stride);
}

static bool is_index_type(int32_t type)
{
    return type == PCA_I32 || type == PCA_I64;
}

[[nodiscard]] static bool check_sparse_fields(pca_context *context, const pca_input *x, const char *name)
{
    if (x->row_stride || x->col_stride)
        return PCA_FAIL(context, PCA_ERR_ARGUMENT, "%s is sparse, so its row_stride and col_stride must be 0", name);
    if (!is_index_type(x->offset_type) || !is_index_type(x->index_type))
        return PCA_FAIL(context, PCA_ERR_ARGUMENT,
                        "%s has offset_type %d and index_type %d: each must be PCA_I32 or PCA_I64", name,
                        x->offset_type, x->index_type);
    if (x->stored < 0) return PCA_FAIL(context, PCA_ERR_ARGUMENT, "%s.stored is negative: %" PRId64, name, x->stored);
    return (double)pca_max(x->stored, pca_max(x->rows, x->cols)) * sizeof(double) < MAX_BYTES ||
           PCA_FAIL(context, PCA_ERR_TOO_LARGE,
                    "%s is %" PRId64 " x %" PRId64 " with %" PRId64 " stored values, which overflows the address space",
                    name, x->rows, x->cols, x->stored);
}

bool pca_check_sizes(pca_context *context, const pca_input *x, const char *name)
{
    if (!pca_check_not_null(context, x, name)) return false;
    if (!is_element_type(x->type))
        return PCA_FAIL(context, PCA_ERR_ARGUMENT, "%s.type is %d, not one of PCA_F64 to PCA_BF16", name, x->type);
    if (x->format < PCA_DENSE || x->format > PCA_CSC)
        return PCA_FAIL(context, PCA_ERR_ARGUMENT, "%s.format is %d, not PCA_DENSE, PCA_CSR or PCA_CSC", name,
                        x->format);
    if (x->rows < 0 || x->cols < 0)
        return PCA_FAIL(context, PCA_ERR_ARGUMENT, "%s has a negative size: %" PRId64 " rows, %" PRId64 " cols", name,
                        x->rows, x->cols);
    if (x->reserved[0] || x->reserved[1]) return PCA_FAIL(context, PCA_ERR_ARGUMENT, "%s.reserved must be 0", name);
    return x->format == PCA_DENSE ? check_strides(context, x, name) : check_sparse_fields(context, x, name);
}

[[nodiscard]] static bool check_pointer(pca_context *context, const void *pointer, int32_t type, const char *name,
                                        const char *field)
{
    if (!pointer) return PCA_FAIL(context, PCA_ERR_ARGUMENT, "%s.%s is NULL", name, field);
    return ((uintptr_t)pointer & (uintptr_t)(pca_get_element_size(type) - 1)) == 0 ||
           PCA_FAIL(context, PCA_ERR_ARGUMENT, "%s.%s is not aligned to its %" PRId64 "-byte elements", name, field,
                    pca_get_element_size(type));
}

[[nodiscard]] static bool check_offsets(pca_context *context, const pca_input *x, const char *name,
                                        int64_t *max_line_length)
{
    const int64_t major_size = pca_get_major_size(x);
    for (int64_t line = 0, previous = 0; line <= major_size; line++) {
        const int64_t start = pca_get_line_start(x, line);
        const int64_t low = line == major_size ? x->stored : previous, high = line == 0 ? 0 : x->stored;
        if (start < low || start > high)
            return PCA_FAIL(context, PCA_ERR_ARGUMENT,
                            "%s.offsets[%" PRId64 "] is %" PRId64
                            ": offsets must be nondecreasing from 0 to stored (%" PRId64 ")",
                            name, line, start, x->stored);
        *max_line_length = pca_max(*max_line_length, start - previous);
        previous = start;
    }
    return true;
}

/* Accumulator elements. An inversion is an index that is not greater than the one stored before it. */
enum : uint8_t { OUT_OF_RANGE_BLOCKS, INVERSIONS, COUNTER_COUNT };

static void count_index_errors(const void *state, const pca_pass_block *block)
{
    const pca_input *x = state;
    const pca_kernels *kernels = pca_get_kernels(PCA_COMPUTE_F64);
    const pca_index_stats stats =
        kernels->validate_indices(x, block->first_row, block->first_row + block->rows, pca_get_minor_size(x) - 1);
    block->accumulator[OUT_OF_RANGE_BLOCKS] += stats.has_out_of_range;
    block->accumulator[INVERSIONS] += (double)stats.inversion_count;
}

/* Counts the inversions at the first element of a line, which a canonical matrix may have. */
static void count_boundary_inversions(const void *state, const pca_pass_block *block)
{
    const pca_input *x = state;
    int64_t count = 0;
    for (int64_t line = block->first_row; line < block->first_row + block->rows; line++) {
        const int64_t k = pca_get_line_start(x, line);
        if (k > 0 && k < pca_get_line_start(x, line + 1)) count += pca_get_index(x, k) <= pca_get_index(x, k - 1);
    }
    *block->accumulator += (double)count;
}

[[nodiscard]] static bool check_indices(pca_context *context, const pca_input *x, const char *name,
                                        bool *is_non_canonical)
{
    const pca_pass index_pass = {.rows = x->stored,
                                 .block_rows = PCA_VALIDATE_BLOCK_INDICES,
                                 .accumulator_length = COUNTER_COUNT,
                                 .cycles_per_row = PCA_VALIDATE_INDEX_CYCLES,
                                 .process_block = count_index_errors,
                                 .state = x};
    const pca_pass line_pass = {.rows = pca_get_major_size(x),
                                .block_rows = PCA_VALIDATE_BLOCK_LINES,
                                .accumulator_length = 1,
                                .cycles_per_row = PCA_VALIDATE_LINE_CYCLES,
                                .process_block = count_boundary_inversions,
                                .state = x};
    double counters[COUNTER_COUNT] = {}, boundary_inversions = 0;
    if (!pca_run_pass(context, &index_pass, counters) || !pca_run_pass(context, &line_pass, &boundary_inversions))
        return false;
    *is_non_canonical = counters[INVERSIONS] > boundary_inversions;
    const bool is_csr = x->format == PCA_CSR;
    for (int64_t k = 0, line = 0; counters[OUT_OF_RANGE_BLOCKS] > 0 && k < x->stored; k++) {
        while (pca_get_line_start(x, line + 1) <= k) line++;
        const int64_t index = pca_get_index(x, k);
        if (index < 0 || index >= pca_get_minor_size(x))
            return PCA_FAIL_AT(
                context, PCA_ERR_ARGUMENT, is_csr ? line : -1, is_csr ? -1 : line,
                "%s.indices[%" PRId64 "] is %" PRId64 ", in %s %" PRId64 ", but there are %" PRId64 " %s", name, k,
                index, is_csr ? "row" : "column", line, pca_get_minor_size(x), is_csr ? "columns" : "rows");
    }
    return true;
}

bool pca_check_input(pca_context *context, const pca_input *x, const char *name, pca_pattern *pattern)
{
    *pattern = (pca_pattern){};
    if (!pca_check_sizes(context, x, name)) return false;
    if (x->format == PCA_DENSE) return is_empty(x) || check_pointer(context, x->values, x->type, name, "values");
    if (!check_pointer(context, x->offsets, x->offset_type, name, "offsets") ||
        !check_offsets(context, x, name, &pattern->max_line_length))
        return false;
    return x->stored == 0 || (check_pointer(context, x->values, x->type, name, "values") &&
                              check_pointer(context, x->indices, x->index_type, name, "indices") &&
                              check_indices(context, x, name, &pattern->is_non_canonical));
}

static address_range get_array_range(const void *start, int64_t count, int32_t type)
{
    return (address_range){(uintptr_t)start, (uintptr_t)start + (uintptr_t)(count * pca_get_element_size(type))};
}

static address_range get_dense_range(const pca_input *x)
{
    const int64_t last_row_offset = (x->rows - 1) * x->row_stride, last_col_offset = (x->cols - 1) * x->col_stride;
    return (address_range){
        get_array_range(x->values, pca_min(last_row_offset, 0) + pca_min(last_col_offset, 0), x->type).high,
        get_array_range(x->values, pca_max(last_row_offset, 0) + pca_max(last_col_offset, 0) + 1, x->type).high};
}

static bool is_overlapping(address_range a, address_range b)
{
    return a.low < b.high && b.low < a.high && a.low < a.high;
}

static bool overlaps_input(const pca_input *x, address_range output)
{
    if (x->format == PCA_DENSE) return is_overlapping(get_dense_range(x), output);
    return is_overlapping(get_array_range(x->values, x->stored, x->type), output) ||
           is_overlapping(get_array_range(x->indices, x->stored, x->index_type), output) ||
           is_overlapping(get_array_range(x->offsets, pca_get_major_size(x) + 1, x->offset_type), output);
}

static int64_t compute_gcd(int64_t a, int64_t b)
{
    return b == 0 ? a : compute_gcd(b, a % b);
}

/* With g = gcd(row_stride, col_stride), the nearest two elements that have the same address are col_stride / g rows and
 * row_stride / g columns apart. */
static bool overlaps_itself(const pca_input *x)
{
    if (x->rows == 1 || x->cols == 1) return false;
    const int64_t row_stride = llabs(x->row_stride), col_stride = llabs(x->col_stride);
    const int64_t gcd = compute_gcd(row_stride, col_stride);
    return col_stride / gcd < x->rows && row_stride / gcd < x->cols;
}

bool pca_check_output(pca_context *context, const pca_output *output, const char *name, const pca_input *input,
                      int64_t cols)
{
    if (!pca_check_not_null(context, output, name)) return false;
    if (!is_element_type(output->type) || pca_get_element_traits(output->type)->epsilon == 0)
        return PCA_FAIL(context, PCA_ERR_ARGUMENT, "%s.type is %d, but must be PCA_F64, PCA_F32, PCA_F16 or PCA_BF16",
                        name, output->type);
    pca_input x = pca_input_strided(output->values, output->type, output->rows, output->cols, output->row_stride,
                                    output->col_stride);
    x.reserved[0] = output->reserved;
    if (!pca_check_input(context, &x, name, &(pca_pattern){})) return false;
    if (x.rows != input->rows || x.cols != cols)
        return PCA_FAIL(context, PCA_ERR_SHAPE, "%s is %" PRId64 " x %" PRId64 ", but must be %" PRId64 " x %" PRId64,
                        name, x.rows, x.cols, input->rows, cols);
    if (is_empty(&x)) return true;
    if (overlaps_itself(&x))
        return PCA_FAIL(context, PCA_ERR_ARGUMENT, "%s overlaps itself: its strides are %" PRId64 " and %" PRId64, name,
                        x.row_stride, x.col_stride);
    return pca_check_disjoint(context, output, name, input);
}

bool pca_check_disjoint(pca_context *context, const pca_output *output, const char *name, const pca_input *input)
{
    const pca_input x = pca_input_strided(output->values, output->type, output->rows, output->cols, output->row_stride,
                                          output->col_stride);
    return !overlaps_input(input, get_dense_range(&x)) ||
           PCA_FAIL(context, PCA_ERR_ARGUMENT, "%s overlaps the input", name);
}
