/* kernels.h: the interface and operand layouts of the inner loops, which are compiled per ISA and compute type.
 *
 * The packed type is f64 for PCA_COMPUTE_F64, else f32. A padded row is readable, and writable if it is an output, up
 * to a whole number of vectors. Strides are in elements unless stated. */
#pragma once

#include "base/cpu_features.h"
#include "base/types.h"
#include "kernels/missing_kernels.h"
#include "kernels/moments.h"

constexpr int PCA_MAX_INNER_SIZE = 256; /* terms that `multiply` sums in the compute type before it adds to f64 */
constexpr int PCA_MAX_LANES = 16;
constexpr int PCA_INTERLEAVE_BYTES = 16;   /* see pca_interleave_k_fn */
constexpr int PCA_MIN_ENTRY_CAPACITY = 16; /* see pca_load_entries_fn */

/* A matrix in the packed type, split into row-major panels of `width` columns.
 * Element (r, c) is data[c / width * stride + r * width + c % width].
 * Either `width` is pca_kernels.nr, or there is a single panel: a row-major matrix whose row stride is `width`. */
typedef struct pca_panels {
    void *data;
    int64_t rows, cols, width, stride;
    double *scales;                /* i16 only: each column's dequantization scale */
    int32_t *winograd_corrections; /* i16 only, or NULL: each column's term in Winograd's inner product */
} pca_panels;

/* `count` rows or columns of a dense input. Element j < `length` of line i is values[i * stride + j * step].
 * It is packed as ((value - center_hi) - center_lo) * inverse_scale * sqrt_weight, where the first three are indexed
 * by feature and the last by sample. */
typedef struct pca_lines {
    const void *values;
    int32_t type;
    int64_t count, length, stride, step;
    bool are_features;                                 /* each line is a feature, rather than a sample */
    const void *center_hi, *center_lo, *inverse_scale; /* in the packed type, or all NULL */
    const double *sqrt_weights; /* or NULL; an element with weight 0 packs as 0, even if it is not finite */
} pca_lines;

/* Padded arrays of each column's sums of x, |x| and x^2. `abs_sums` tells a zero column from underflow of x^2. */
typedef struct pca_column_sums {
    double *sums, *abs_sums, *square_sums;
} pca_column_sums;

/* Maps column j to value * scale[j] + center_lo[j] + center_hi[j]. `scale`, or both centers, may be NULL. */
typedef struct pca_output_affine {
    const double *scale, *center_lo, *center_hi;
} pca_output_affine;

/* The stored entries of one row or column of a sparse matrix. */
typedef struct pca_entries {
    int64_t count, *indices;
    double *values;
} pca_entries;

/* Flags of the GEMM microkernel, besides PCA_TRANSPOSE and PCA_ADD. */
constexpr int PCA_LOWER = 4;          /* compute only the tiles that intersect the lower triangle of C */
constexpr int PCA_BIAS = 8;           /* add row -1 of `b`, the bias row, to every row of the product */
constexpr int PCA_K_INTERLEAVED = 16; /* `b` is from pca_interleave_k_fn; for pca_multiply_to_output_fn only */

/* Memory to prefetch during a product: `count` segments of `bytes` bytes, `stride` bytes apart. */
typedef struct pca_prefetch_range {
    const char *start;
    int64_t count, bytes, stride;
} pca_prefetch_range;

/* C = AB, modified by `flags`. `a` is a single panel unless PCA_TRANSPOSE is set, `b` is padded with zeros, and `c` is
 * row-major and padded. `prefetch_range` may be NULL. */
typedef void pca_multiply_fn(const pca_panels *a, const pca_panels *b, int flags, double *c, int64_t c_stride,
                             const pca_prefetch_range *prefetch_range);

/* An unpadded row-major output in the packed type, whose column j receives value * scale[j] + center_lo[j] +
 * center_hi[j]. The three arrays are in the packed type and padded, or all NULL. */
typedef struct pca_output_tile {
    void *values;
    int64_t stride;
    const void *scale, *center_lo, *center_hi;
} pca_output_tile;

/* As pca_multiply_fn, but sums all terms in the compute type. PCA_ADD adds the previous contents of `output` before the
 * affine map. Returns whether every result is finite. */
typedef bool pca_multiply_to_output_fn(const pca_panels *a, const pca_panels *b, int flags,
                                       const pca_output_tile *output, const pca_prefetch_range *prefetch_range);

/* output = (X - x->center_hi)V + biases. `v` is a single padded panel that holds V', then a row of biases. `x` and
 * `output` are in the packed type, and x->step is 1. x->center_hi is padded or NULL; the other standardization arrays
 * are ignored. `prefetch_range` must not be NULL. Returns whether every result is finite. */
typedef bool pca_multiply_skinny_fn(const pca_lines *x, const pca_panels *v, const pca_output *output,
                                    const pca_prefetch_range *prefetch_range);

/* V = diag(inverse_scale) V in padded panels, then writes -center' V to row -1 of `v`, the bias row. */
typedef void pca_compute_bias_fn(const pca_panels *v, const double *center, const double *inverse_scale);

/* With g elements in PCA_INTERLEAVE_BYTES, destination(i, g * j + e) = source(g * i + e, j) for e < g, and the bias of
 * column j goes to destination(-1, g * j). The microkernel then loads g elements of a row of A at once, and fills a
 * vector with fewer columns. Requires source->rows >= g. The last group of g rows ends at the last row of `source`, and
 * has zeros where it overlaps the previous group. */
typedef void pca_interleave_k_fn(const pca_panels *source, const pca_panels *destination);

/* Converts `lines` to count * length contiguous elements of the packed type in `buffer`, and points `lines` at them. */
typedef void pca_convert_fn(pca_lines *lines, void *buffer);

/* Packs `lines` as the rows, or the columns, of the block of `panels` at (row, col), and pads it with zeros. */
typedef void pca_pack_fn(const pca_lines *lines, bool as_columns, const pca_panels *panels, int64_t row, int64_t col);

/* Adds to `column_sums` each column of padded `panels` (sum_columns), or each row of a single zero-padded panel
 * (sum_rows). Unless `sqrt_weights` is NULL, it multiplies the terms of column_sums->sums: packed data has one factor
 * of it already. */
typedef void pca_sum_columns_fn(const pca_panels *panels, const double *sqrt_weights,
                                const pca_column_sums *column_sums);

/* Writes each column's mean, as mean_hi + mean_lo, and its standard deviation. Returns false if any column fails
 * `limits`: see pca_is_out_of_range() and pca_is_off_center(). */
typedef bool pca_finalize_moments_fn(const pca_column_sums *column_sums, const pca_shift_limits *limits, int64_t cols,
                                     double *mean_hi, double *mean_lo, double *std_dev);

/* Quantizes at most PCA_MAX_INNER_SIZE padded rows of f32 in place: rows 2i and 2i + 1 become the low and high 16 bits
 * of row i. Updates panels->rows, and writes the padded `scales` and `winograd_corrections`, unless the latter is NULL.
 * With `is_exact` the scales are powers of two, so 8-bit data has no rounding error. */
typedef void pca_quantize_fn(pca_panels *panels, bool is_exact);

/* Writes affine(values) to `output`. `values` is row-major and padded. Returns whether every result is finite. */
typedef bool pca_unpack_fn(const double *values, int64_t stride, const pca_output_affine *affine,
                           const pca_output *output);

/* Rounds the unpadded `values` to `output`, which is f16 or bf16. Returns whether every result is finite. */
typedef bool pca_narrow_fn(const float *values, bool is_column_major, const pca_output *output);

/* Replaces R by the R factor of [R; panels], and overwrites `panels`. `r` is upper triangular, row-major, and padded in
 * both dimensions. `workspace` holds 2 * PCA_PAD elements for each column of the padded `r`.
 * A call eliminates only the columns in [first_col, end_col), and writes only those rows of R. The earlier columns must
 * be eliminated already, and a range ends at a panel boundary or at the last column. */
typedef void pca_tpqrt_fn(double *r, int64_t stride, const pca_panels *panels, int64_t first_col, int64_t end_col,
                          double *workspace);

/* X = X inv(R) in a single padded panel. `r` is upper triangular, row-major and padded, with its diagonal inverted. */
typedef void pca_trsm_fn(const pca_panels *x, const double *r, int64_t stride);

/* A -= vw' + wv', then product += A next, for rows first .. end - 1 of the lower triangle of the symmetric, row-major
 * `a`. The rows of `a` and the four vectors are padded. */
typedef struct pca_syr2_symv_operands {
    const double *v, *w, *next;
    double *product;
    bool is_reversed; /* process the rows in descending order */
} pca_syr2_symv_operands;
typedef void pca_syr2_symv_fn(const pca_syr2_symv_operands *operands, double *a, int64_t stride, int64_t first,
                              int64_t end);

/* Applies I - vv' to rows i .. i + PCA_BANDWIDTH - 1 of `z`, for each of `count` consecutive reflectors v in turn, i
 * being its index. The reflectors and the rows of `z` have PCA_BANDWIDTH elements. `reflect_rows` instead applies one
 * reflector from the right, to `count` rows. */
constexpr int64_t PCA_BANDWIDTH = 48;
typedef void pca_reflect_fn(const double *reflectors, int64_t count, double *z, int64_t stride);

/* A symmetric tridiagonal matrix T with eigenvalues in [-1, 1]. Both arrays have `size` elements, and every element of
 * `off_diagonal` is at least PCA_MIN_OFF_DIAGONAL. */
constexpr double PCA_MIN_OFF_DIAGONAL = 0x1p-55;
typedef struct pca_tridiagonal_view {
    const double *diagonal, *off_diagonal;
    int64_t order;
} pca_tridiagonal_view;

/* Writes eigenvalues first .. first + count - 1 of T, in descending order, to `values`. */
typedef void pca_bisect_fn(const pca_tridiagonal_view *t, int64_t first, int64_t count, double *values);

/* Applies inverse iteration with shifts[j] to column j of `vectors`, a single padded panel, and normalizes it. `shifts`
 * is padded. `workspace` is vector-aligned, and holds PCA_ITERATION_BYTES for each row. */
constexpr int PCA_ITERATION_BYTES = 6 * PCA_CACHE_LINE;
typedef void pca_apply_inverse_iteration_fn(const pca_tridiagonal_view *t, const double *shifts,
                                            const pca_panels *vectors, void *workspace);

/* For each unit column z of `vectors`, a single panel, writes z'Tz - values[j] to `rayleigh_corrections`, and the norm
 * of Tz - (z'Tz)z to `residuals`. All arrays are padded. */
typedef void pca_compute_residuals_fn(const pca_tridiagonal_view *t, const double *values, const pca_panels *vectors,
                                      double *rayleigh_corrections, double *residuals);

/* destination = factor * source, or its transpose, with -0 replaced by 0. Each is a single panel, padded or not. The
 * size is that of `destination`. */
typedef void pca_copy_fn(const pca_panels *source, double factor, bool is_transposed, const pca_panels *destination);

/* On contiguous, unpadded arrays: x'y; y += alpha * x; and the minimum and maximum of 0 and the elements of `x`. */
typedef double pca_dot_fn(const double *x, const double *y, int64_t length);
typedef void pca_axpy_fn(double alpha, const double *x, double *y, int64_t length);
typedef void pca_find_min_max_fn(const double *x, int64_t length, double *min, double *max);

/* Statistics of the positive elements of the contiguous `weights`. `sum` is NaN if any element is negative. */
typedef struct pca_weight_stats {
    double sum, min, max;
    int64_t count;
} pca_weight_stats;
typedef pca_weight_stats pca_compute_weight_stats_fn(const double *weights, int64_t count);

/* sqrt_weights[i] = sqrt(weights[i * stride]) * factor, which is 0 only if the weight is 0. */
typedef void pca_compute_sqrt_weights_fn(const double *weights, int64_t stride, int64_t count, double factor,
                                         double *sqrt_weights);

/* Stored entries start .. end - 1 of the sparse `x`, read as (index - first, value * factor). */
typedef struct pca_entry_range {
    const pca_input *x;
    int64_t start, end, index_offset;
    double factor;
} pca_entry_range;

/* Reads `range` into `indices` and `values`, each of which must also hold PCA_MIN_ENTRY_CAPACITY elements. */
typedef void pca_load_entries_fn(const pca_entry_range *range, int64_t *indices, double *values);

/* For i in start .. end - 1: whether any x->indices[i] is outside 0 .. max_index, and how many are <= indices[i - 1].
 */
typedef struct pca_index_stats {
    bool has_out_of_range;
    int64_t inversion_count;
} pca_index_stats;
typedef pca_index_stats pca_validate_indices_fn(const pca_input *x, int64_t start, int64_t end, int64_t max_index);

/* Over `entries`: row = sum of value * dense[index], and dense[index] += value * row. `dense` is row-major. It and
 * `row` are in the packed type, with `width` elements per row: half a cache line, or a whole number of cache lines. */
typedef void pca_spmm_gather_fn(const pca_entries *entries, const void *dense, int64_t width, void *row);
typedef void pca_spmm_scatter_fn(const pca_entries *entries, const void *row, int64_t width, void *dense);

/* The scatter in f64, reading `range` in place. `width` is 1, 2, 4 or a multiple of PCA_PAD; `row` is padded. */
typedef void pca_spmm_scatter_direct_fn(const pca_entry_range *range, const double *row, int64_t width, double *dense);

/* The gather in f64, reading `x` in place: row i of `product` is factor * (line first_line + i of `x`) * dense, plus
 * the last row of `dense`. `dense` and `product` are single panels, padded to a multiple of PCA_PAD. */
typedef void pca_spmm_gather_direct_fn(const pca_input *x, int64_t first_line, double factor, const pca_panels *dense,
                                       const pca_panels *product);

typedef struct pca_kernels {
    pca_compute_type compute_type;
    int64_t element_size; /* of the packed type, in bytes */
    int64_t lanes;        /* packed elements per vector */
    int64_t nr;           /* columns of a microkernel tile, and so the panel width */
    double fma_per_cycle; /* multiply-adds per cycle, for the cost model */
    pca_pack_fn *pack;
    pca_sum_columns_fn *sum_columns;
    pca_multiply_fn *multiply;
    pca_quantize_fn *quantize;                     /* PCA_COMPUTE_I16 only */
    pca_narrow_fn *narrow;                         /* PCA_COMPUTE_F32 only */
    pca_multiply_to_output_fn *multiply_to_output; /* this and the next seven: not PCA_COMPUTE_I16 */
    pca_convert_fn *convert;
    pca_multiply_skinny_fn *multiply_skinny;
    pca_compute_bias_fn *compute_bias;
    pca_interleave_k_fn *interleave_k;
    pca_spmm_gather_fn *spmm_gather;
    pca_spmm_scatter_fn *spmm_scatter;
    pca_replace_missing_fn *replace_missing;

    /* PCA_COMPUTE_F64 only. */
    pca_unpack_fn *unpack;
    pca_sum_columns_fn *sum_rows;
    pca_finalize_moments_fn *finalize_moments;
    pca_tpqrt_fn *tpqrt;
    pca_trsm_fn *trsm;
    pca_syr2_symv_fn *syr2_symv;
    pca_reflect_fn *reflect, *reflect_rows;
    pca_bisect_fn *bisect;
    pca_apply_inverse_iteration_fn *apply_inverse_iteration;
    pca_compute_residuals_fn *compute_residuals;
    pca_copy_fn *copy;
    pca_dot_fn *dot;
    pca_axpy_fn *axpy;
    pca_find_min_max_fn *find_min_max;
    pca_compute_weight_stats_fn *compute_weight_stats;
    pca_compute_sqrt_weights_fn *compute_sqrt_weights;
    pca_load_entries_fn *load_entries;
    pca_validate_indices_fn *validate_indices;
    pca_spmm_scatter_direct_fn *spmm_scatter_direct;
    pca_spmm_gather_direct_fn *spmm_gather_direct;
    pca_mask_missing_fn *mask_missing;
    pca_sum_observed_fn *sum_observed;
    pca_gather_rows_fn *gather_rows;
    pca_scatter_rows_fn *scatter_rows;
    pca_solve_spd_batch_fn *solve_spd_batch;
    pca_sum_prediction_errors_fn *sum_prediction_errors;
} pca_kernels;

/* The kernels of the active ISA, or of `isa`. Without an i16 microkernel, PCA_COMPUTE_I16 returns the f32 kernels. */
const pca_kernels *pca_get_kernels(pca_compute_type compute_type);
const pca_kernels *pca_get_isa_kernels(pca_isa isa, pca_compute_type compute_type);
pca_isa pca_get_active_isa(void);
