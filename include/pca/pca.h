/**
 * @file pca.h
 * @brief Principal component analysis: fit a model, transform rows, invert scores.
 *
 * Throughout, n counts rows (samples), d columns (features) and k the components kept.
 *
 * Rules that hold for every call:
 * - A call that can fail returns a #pca_status and takes an optional #pca_error last. On failure a result handle is
 *   NULL, a stream is unchanged, the contents of an output array are unspecified, and nothing leaks.
 * - Views and arrays are borrowed for one call. Input is never modified.
 * - Any number of threads may use one model. Other handles take one thread at a time.
 * - The library never prints, exits, leaks a thread, or changes the floating-point mode or the
 *   BLAS's thread count. It works after `fork`.
 * - The same input, options, machine, engine, BLAS and thread counts give bit-identical results.
 */
#ifndef PCA_PCA_H
#define PCA_PCA_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/** @defgroup errors Errors and versions
 *  @{ */

/** #PCA_OK or one of the `PCA_ERR_` constants. */
typedef int32_t pca_status;

/** The values of #pca_status. */
enum {
    PCA_OK = 0,               /**< Success. */
    PCA_ERR_ARGUMENT = 1,     /**< Null pointer, unknown constant, option out of range or malformed view. */
    PCA_ERR_SHAPE = 2,        /**< Sizes disagree, too few rows, or more components than the data can have. */
    PCA_ERR_NOT_FINITE = 3,   /**< NaN or infinity in the input, or a result that its type cannot hold. */
    PCA_ERR_MEMORY = 4,       /**< An allocation failed. */
    PCA_ERR_TOO_LARGE = 5,    /**< Exceeds the memory limit, the address space or LAPACK's integer range. */
    PCA_ERR_CONVERGENCE = 6,  /**< An iteration did not converge. */
    PCA_ERR_CANCELLED = 7,    /**< The progress callback returned non-zero. */
    PCA_ERR_IO = 8,           /**< A file could not be read or written. */
    PCA_ERR_FORMAT = 9,       /**< Saved data is corrupt, unrecognized or of a newer version. */
    PCA_ERR_UNSUPPORTED = 10, /**< The model or stream lacks data that the call needs, or LAPACK is ILP64. */
    PCA_ERR_SINGULAR = 11     /**< The model's covariance is singular, so it has no density. */
};

/** Why a call failed. It belongs to the caller, is optional everywhere, and is written only on failure. */
typedef struct pca_error {
    int64_t row;         /**< The invalid element's row index, or -1. For NaN or infinity, the first by rows. */
    int64_t col;         /**< Its column index, or -1. */
    int64_t reserved[2]; /**< Zero. */
    char message[256];   /**< One NUL-terminated line that names the cause. */
} pca_error;

/** A short static description of a status; never NULL. */
const char *pca_status_string(pca_status status);

/** The loaded library's version, as "major.minor.patch". */
const char *pca_version(void);

/** One static line with the instruction set in use and LAPACK's version. The environment variable `PCA_ISA`
 *  (`baseline`, `avx2` or `avx512`), read once when the library is first used, caps the instruction set. */
const char *pca_build_info(void);

/** @} */

/** @defgroup views Views of the caller's memory
 *  @{ */

/** Element types. Integers convert as a C cast to double does. Outputs take only f64, f32, f16 and bf16. */
enum {
    PCA_F64 = 1,  /**< double */
    PCA_F32 = 2,  /**< float */
    PCA_I8 = 3,   /**< int8_t */
    PCA_U8 = 4,   /**< uint8_t */
    PCA_I16 = 5,  /**< int16_t */
    PCA_U16 = 6,  /**< uint16_t */
    PCA_I32 = 7,  /**< int32_t */
    PCA_I64 = 8,  /**< int64_t */
    PCA_F16 = 9,  /**< IEEE 754 binary16. Since 0.2. */
    PCA_BF16 = 10 /**< bfloat16: the upper half of a float. Since 0.2. */
};

/** Storage formats. */
enum {
    PCA_DENSE = 0, /**< Element (i, j) is `values[i * row_stride + j * col_stride]`. */
    PCA_CSR = 1,   /**< Compressed rows: rows + 1 offsets, and a column index for each value. */
    PCA_CSC = 2    /**< Compressed columns: cols + 1 offsets, and a row index for each value. */
};

/**
 * A matrix that the library reads in place. Fields that the format does not use are 0, and elements are aligned.
 *
 * Strides count elements and may be negative; 0 is invalid along a dimension above 1. Sparse offsets start at 0, are
 * nondecreasing and end at `stored`. Indices are zero-based and may be unsorted; duplicates are summed.
 */
typedef struct pca_input {
    const void *values;    /**< Element (0, 0), or the stored values. */
    int64_t rows;          /**< The number of rows. */
    int64_t cols;          /**< The number of columns. */
    int32_t type;          /**< The type of `values`. */
    int32_t format;        /**< #PCA_DENSE, #PCA_CSR or #PCA_CSC. */
    int64_t row_stride;    /**< Dense: the stride between rows. */
    int64_t col_stride;    /**< Dense: the stride between columns. */
    const double *weights; /**< NULL, or a finite, non-negative weight for each row; only fits and streams read it.
                                Weights are frequencies. A row of weight 0 is not counted and may hold NaN. */
    const void *offsets;   /**< Sparse: where each row (CSR) or column (CSC) starts, then `stored`. */
    const void *indices;   /**< Sparse: each value's column (CSR) or row (CSC). */
    int64_t stored;        /**< Sparse: the length of `values` and of `indices`. */
    int32_t offset_type;   /**< Sparse: #PCA_I32 or #PCA_I64. */
    int32_t index_type;    /**< Sparse: #PCA_I32 or #PCA_I64. */
    int64_t reserved[2];   /**< Zero. */
} pca_input;

/** A dense matrix that the library fills. It may not overlap itself or the input's address range. */
typedef struct pca_output {
    void *values;       /**< Element (0, 0). */
    int64_t rows;       /**< The number of rows. */
    int64_t cols;       /**< The number of columns. */
    int32_t type;       /**< #PCA_F64, #PCA_F32, #PCA_F16 or #PCA_BF16, independent of the input's and fit's types. */
    int32_t reserved;   /**< Zero. */
    int64_t row_stride; /**< The stride between rows, in elements. */
    int64_t col_stride; /**< The stride between columns, in elements. */
} pca_output;

/** A dense input with any strides. */
static inline pca_input pca_input_strided(const void *values, int32_t type, int64_t rows, int64_t cols,
                                          int64_t row_stride, int64_t col_stride)
{
    pca_input view;
    memset(&view, 0, sizeof view);
    view.values = values;
    view.type = type;
    view.rows = rows;
    view.cols = cols;
    view.row_stride = row_stride;
    view.col_stride = col_stride;
    return view;
}

/** A row-major input, as in C and NumPy. */
static inline pca_input pca_input_row_major(const void *values, int32_t type, int64_t rows, int64_t cols)
{
    return pca_input_strided(values, type, rows, cols, cols, 1);
}

/** A column-major input, as in Fortran, R and Julia. */
static inline pca_input pca_input_col_major(const void *values, int32_t type, int64_t rows, int64_t cols)
{
    return pca_input_strided(values, type, rows, cols, 1, rows);
}

/** A CSR input whose offsets and indices are both of `index_type`. */
static inline pca_input pca_input_csr(const void *values, int32_t type, int64_t rows, int64_t cols, const void *offsets,
                                      const void *indices, int32_t index_type, int64_t stored)
{
    pca_input view = pca_input_strided(values, type, rows, cols, 0, 0);
    view.format = PCA_CSR;
    view.offsets = offsets;
    view.indices = indices;
    view.offset_type = index_type;
    view.index_type = index_type;
    view.stored = stored;
    return view;
}

/** A CSC input whose offsets and indices are both of `index_type`. */
static inline pca_input pca_input_csc(const void *values, int32_t type, int64_t rows, int64_t cols, const void *offsets,
                                      const void *indices, int32_t index_type, int64_t stored)
{
    pca_input view = pca_input_csr(values, type, rows, cols, offsets, indices, index_type, stored);
    view.format = PCA_CSC;
    return view;
}

/** An output with any strides. */
static inline pca_output pca_output_strided(void *values, int32_t type, int64_t rows, int64_t cols, int64_t row_stride,
                                            int64_t col_stride)
{
    pca_output view = {values, rows, cols, type, 0, row_stride, col_stride};
    return view;
}

/** A row-major output. */
static inline pca_output pca_output_row_major(void *values, int32_t type, int64_t rows, int64_t cols)
{
    return pca_output_strided(values, type, rows, cols, cols, 1);
}

/** A column-major output. */
static inline pca_output pca_output_col_major(void *values, int32_t type, int64_t rows, int64_t cols)
{
    return pca_output_strided(values, type, rows, cols, 1, rows);
}

/** @} */

/** @defgroup options Options
 *  NULL options mean the defaults: all min(n, d) components, centered, not scaled, not whitened, ddof 1, backend AUTO.
 *  Setters do nothing on NULL, and their values are checked by the call that uses them.
 *  @{ */

/** One of the `PCA_BACKEND_` constants. */
typedef int32_t pca_backend;

/** The values of #pca_backend. */
enum {
    PCA_BACKEND_AUTO = 0,  /**< The cheapest solver whose result is verified to be accurate. */
    PCA_BACKEND_EIGEN = 1, /**< Eigenpairs of the scatter matrix, or of the Gram matrix when n < d. */
    PCA_BACKEND_SVD = 2,   /**< Blocked QR of the data, then `dgesdd` on its R factor. */
    PCA_BACKEND_KRYLOV = 3 /**< Block Lanczos on the data: for a few components of a large or sparse matrix. */
};

/** "auto", "eigen", "svd" or "krylov"; "unknown" for any other value. */
const char *pca_backend_name(pca_backend backend);

/** Finds the backend called `name`, ignoring case. */
pca_status pca_backend_from_name(const char *name, pca_backend *backend, pca_error *error);

/** The settings of a fit or a stream. */
typedef struct pca_options pca_options;

/** Called on the calling thread with a nondecreasing fraction that ends at 1. Return non-zero to cancel. */
typedef int (*pca_progress_fn)(double fraction_done, void *user);

/** Creates options that hold the defaults. */
pca_status pca_options_new(pca_options **options, pca_error *error);

/** Frees options; NULL is ignored. Models and streams do not refer to them. */
void pca_options_free(pca_options *options);

/** Keeps `count` components, from 1 to min(n, d). Of this call and the next two, the last one applies. */
void pca_options_set_components(pca_options *options, int64_t count);

/** Keeps the fewest components, at least 1, whose variance ratios sum to at least `fraction`, in (0, 1]. */
void pca_options_set_variance_fraction(pca_options *options, double fraction);

/** Chooses k by Minka's evidence for probabilistic PCA. Needs n >= d. Constant columns are excluded; if the other
 *  columns are linearly dependent, k is their rank. */
void pca_options_set_components_mle(pca_options *options);

/** Chooses the backend. */
void pca_options_set_backend(pca_options *options, pca_backend backend);

/** One of the `PCA_ENGINE_` constants. */
typedef int32_t pca_engine_kind;

/** The values of #pca_engine_kind. */
enum {
    PCA_ENGINE_AUTO = 0,   /**< The environment variable `PCA_ENGINE` ("native" or "cblas"), else NATIVE. */
    PCA_ENGINE_NATIVE = 1, /**< libpca's SIMD kernels. */
    PCA_ENGINE_CBLAS = 2   /**< The linked CBLAS and LAPACK, in double precision and on the BLAS's threads. */
};

/** Selects the implementation of dense products and factorizations. It is independent of the backend, and keeps the
 *  same accuracy bounds. A fitted model inherits the value for its transforms; it is not saved. Since 0.2. */
void pca_options_set_engine(pca_options *options, pca_engine_kind engine);

/** With 0, takes second moments about zero instead of about the mean. */
void pca_options_set_center(pca_options *options, int center);

/** With non-zero, divides each column by its standard deviation. A column that is constant, to within 4 units in the
 *  last place of its mean, gets scale 1 and variance 0. */
void pca_options_set_scale(pca_options *options, int scale);

/** With non-zero, scores have unit variance, and null components score 0. Likelihoods and distances are unchanged. */
void pca_options_set_whiten(pca_options *options, int whiten);

/** Variances are sums of squares over W - ddof, W being the sum of weights (n without weights). Finite, >= 0
 *  and below 0.9999 W. */
void pca_options_set_ddof(pca_options *options, double ddof);

/** The relative error allowed in each standard deviation, in (0, 1). Default: 1e-4 for f32, f16 and bf16 input, else
 *  1e-8. */
void pca_options_set_tolerance(pca_options *options, double tolerance);

/** The maximum threads per call, excluding the BLAS's. 0 means the CPUs that affinity and cgroup quota
 *  allow, capped by `PCA_NUM_THREADS`, else `OMP_NUM_THREADS`. A fitted model inherits the value. */
void pca_options_set_threads(pca_options *options, int threads);

/** Bounds a call's working memory. 0 means physical memory or the cgroup's limit, whichever is less. */
void pca_options_set_memory_limit(pca_options *options, int64_t bytes);

/** Centers column j on `centers[j]` instead of its mean, overriding pca_options_set_center(). Copies `count` finite
 *  values, which must equal d at the fit. NULL clears the setting. Since 0.2. */
pca_status pca_options_set_column_centers(pca_options *options, const double *centers, int64_t count, pca_error *error);

/** Divides column j by `scales[j]`, overriding pca_options_set_scale(). Copies `count` finite, positive values, which
 *  must equal d at the fit. NULL clears the setting. Since 0.2. */
pca_status pca_options_set_column_scales(pca_options *options, const double *scales, int64_t count, pca_error *error);

/** Reports the progress of fits and of pca_stream_add(), and lets them be cancelled. NULL disables it. */
void pca_options_set_progress(pca_options *options, pca_progress_fn callback, void *user);

/** @} */

/** @defgroup lifecycle Fit, transform, invert
 *  @{ */

/** A fitted model. */
typedef struct pca_model pca_model;

/** Fits a model to the n x d matrix `x`. Free it with pca_model_free(). */
pca_status pca_fit(const pca_options *options, const pca_input *x, pca_model **model, pca_error *error);

/** Writes the n x k scores ((x - mean) / scale) components'. Zero rows succeed. One dense row takes no allocation,
 *  lock or thread. An f32 score is accurate to 1e-3 of its component's standard deviation, or to 8 roundings of the
 *  stored input if that is more, for rows of the magnitude of the training data. */
pca_status pca_transform(const pca_model *model, const pca_input *x, const pca_output *scores, pca_error *error);

/** Reconstructs n x d rows from n x k scores, undoing whitening, scaling and centering. */
pca_status pca_inverse_transform(const pca_model *model, const pca_input *scores, const pca_output *x,
                                 pca_error *error);

/** The maximum threads per call on this model; 0 or less means the default. Set it before sharing the model. */
void pca_model_set_threads(pca_model *model, int threads);

/** Frees a model; NULL is ignored. */
void pca_model_free(pca_model *model);

/** Estimates the first attempt of pca_fit() from the view's sizes, type and format, without reading its arrays. `bytes`
 *  is the peak allocation, including the model; refinement or a second attempt can need more. Any result pointer may
 *  be NULL. */
pca_status pca_estimate_cost(const pca_options *options, const pca_input *x, pca_backend *backend, double *flops,
                             int64_t *bytes, pca_error *error);

/** @} */

/** @defgroup other Other ways to create a model
 *  @{ */

/** Fits a model to a full symmetric d x d covariance or correlation matrix of `n_samples` rows. `mean` holds d values,
 *  or is NULL for zeros. Asymmetry beyond the tolerance, a negative diagonal or a clearly negative kept eigenvalue is
 *  #PCA_ERR_ARGUMENT. */
pca_status pca_fit_covariance(const pca_options *options, const pca_input *covariance, const double *mean,
                              int64_t n_samples, pca_model **model, pca_error *error);

/** Imports a model trained elsewhere: k x d components, whose signs are kept, and their k variances, largest first.
 *  The components must be orthonormal to within 1e-4 plus their type's epsilon, which is 2^-10 for f16 and 2^-7 for
 *  bf16. `mean` and `scale` hold d values, or are NULL for zeros and ones. The options supply whitening, ddof and
 *  threads. */
pca_status pca_model_from_parts(const pca_options *options, const pca_input *components,
                                const double *explained_variance, double total_variance, const double *mean,
                                const double *scale, int64_t n_samples, pca_model **model, pca_error *error);

/** Creates a new model from the first `count` components. */
pca_status pca_model_truncate(const pca_model *model, int64_t count, pca_model **smaller, pca_error *error);

/** @} */

/** @defgroup reading Model accessors
 *  Arrays belong to the model and live as long as it does. A NULL model gives 0 or NULL.
 *  @{ */

/** n: the rows of positive weight that the model was fitted to. */
int64_t pca_model_n_samples(const pca_model *model);
/** d. */
int64_t pca_model_n_features(const pca_model *model);
/** k. */
int64_t pca_model_n_components(const pca_model *model);
/** The backend that ran; #PCA_BACKEND_AUTO only for a model from pca_model_from_parts(). */
pca_backend pca_model_backend(const pca_model *model);
/** 1 if scores are whitened, else 0. */
int pca_model_whitens(const pca_model *model);
/** k x d, row-major and orthonormal. In each row, the first entry within a relative 1e-4 of the largest magnitude is
 *  positive. */
const double *pca_model_components(const pca_model *model);
/** d column means; zeros when not centered. */
const double *pca_model_mean(const pca_model *model);
/** d divisors; ones when not scaled. */
const double *pca_model_scale(const pca_model *model);
/** k variances, largest first. One that is below rounding error is reported as 0. */
const double *pca_model_explained_variance(const pca_model *model);
/** k fractions of the variance of all d columns; zeros when the data is constant. */
const double *pca_model_explained_variance_ratio(const pca_model *model);
/** k values of sqrt(variance (W - ddof)). */
const double *pca_model_singular_values(const pca_model *model);
/** The variance of all d columns, after scaling. */
double pca_model_total_variance(const pca_model *model);
/** The residual variance, divided by d - k; 0 when k = d. */
double pca_model_noise_variance(const pca_model *model);
/** W: n without weights. */
double pca_model_sum_of_weights(const pca_model *model);
/** The ddof that the variances use. */
double pca_model_ddof(const pca_model *model);

/** Copies `count` = d NUL-terminated names, which are saved with the model; NULL clears them. Call it before sharing
 * the model between threads. Since 0.2. */
pca_status pca_model_set_feature_names(pca_model *model, const char *const *names, int64_t count, pca_error *error);
/** NULL if the model has no names or `index` is out of range. Since 0.2. */
const char *pca_model_get_feature_name(const pca_model *model, int64_t index);

/** @} */

/** @defgroup diagnostics Diagnostics
 *  Results hold one double for each row. Of a pair of results, either may be NULL. One dense row takes no allocation,
 *  lock or thread.
 *  @{ */

/** Each row's log density under probabilistic PCA, in the data's own units. #PCA_ERR_SINGULAR if a kept variance is 0,
 *  or if k < d and the residual variance is 0. */
pca_status pca_log_likelihood(const pca_model *model, const pca_input *x, double *log_density, pca_error *error);

/** Each row's Hotelling T^2 (score^2 / variance, summed over the non-null components) and Q (the squared residual
 *  outside them), in scaled units. */
pca_status pca_distances(const pca_model *model, const pca_input *x, double *hotelling_t2, double *q_residual,
                         pca_error *error);

/** The values that a new Gaussian row's T^2 and Q stay below with probability `confidence`, in (0, 1), under the
 *  model's first `count` components. They account for the sample size by a deterministic simulation that takes a few
 *  milliseconds. The Q limit needs a model that holds every component, else #PCA_ERR_UNSUPPORTED; on a truncated
 *  model, the T^2 limit treats the discarded variance as white noise. #PCA_ERR_SHAPE if the centered rows are too few
 *  to span the columns and `count` is at least their rank. */
pca_status pca_distance_limits(const pca_model *model, int64_t count, double confidence, double *hotelling_t2,
                               double *q_residual, pca_error *error);

/** @} */

/** @defgroup sources Sources
 *  For a matrix that is read in blocks, in one or more passes, and never held whole. Since 0.2.
 *  @{ */

/** The values of pca_source::block_axis. */
enum {
    PCA_ROW_BLOCKS = 0,   /**< Each block holds whole rows. */
    PCA_COLUMN_BLOCKS = 1 /**< Each block holds whole columns. */
};

/** Fills `block` with one or more whole rows (or columns), beginning at index `start`, and returns 0. Any other value
 *  ends the call with #PCA_ERR_IO. A pass runs in order from `start` = 0. The callback runs on the calling thread, and
 *  the block must stay valid until the next callback or the end of the call. Blocks may differ in size, but not in
 *  type or format. */
typedef int (*pca_read_block_fn)(int64_t start, pca_input *block, void *user);

/** A matrix that a callback delivers in blocks. Initialize it with zeros. */
typedef struct pca_source {
    int64_t rows;                 /**< n, of the whole matrix. */
    int64_t cols;                 /**< d, of the whole matrix. */
    int32_t block_axis;           /**< #PCA_ROW_BLOCKS or #PCA_COLUMN_BLOCKS. */
    int32_t reserved0;            /**< Zero. */
    pca_read_block_fn read_block; /**< Delivers each block. */
    void *user;                   /**< Passed to `read_block`. */
    const double *weights;        /**< NULL, or `rows` weights. A block's own `weights` is NULL. */
    int64_t reserved[4];          /**< Zeros. */
} pca_source;

/** pca_fit() of the whole matrix, with the same options and accuracy bounds. */
pca_status pca_fit_source(const pca_options *options, const pca_source *source, pca_model **model, pca_error *error);

/** pca_transform() of the whole matrix, in one pass. */
pca_status pca_transform_source(const pca_model *model, const pca_source *source, const pca_output *scores,
                                pca_error *error);

/** @} */

/** @defgroup missing Missing values and cross-validation
 *  An element is missing if it is NaN or equals the missing code. A sparse matrix's implicit zeros are observed.
 *  Since 0.2.
 *  @{ */

/** One of the `PCA_MISSING_` constants. */
typedef int32_t pca_missing_policy;

/** The values of #pca_missing_policy. */
enum {
    PCA_MISSING_ERROR = 0, /**< The default: a missing element is #PCA_ERR_NOT_FINITE. */
    PCA_MISSING_MEAN = 1,  /**< Replace it by the mean of its column's observed elements. */
    PCA_MISSING_EM = 2     /**< Maximize the likelihood of the observed elements under probabilistic PCA. */
};

/** Selects what a fit does with missing elements. The model keeps the policy, and applies it to new rows. */
void pca_options_set_missing_policy(pca_options *options, pca_missing_policy policy);

/** Elements equal to `value`, converted to their type, are missing, as NaN always is. NaN, the default, sets no code.
 */
void pca_options_set_missing_code(pca_options *options, double value);

/** The maximum number of EM iterations before #PCA_ERR_CONVERGENCE. 0 means the default, 1000. */
void pca_options_set_max_iterations(pca_options *options, int64_t count);

/** The policy that the model was fitted under. */
pca_missing_policy pca_model_get_missing_policy(const pca_model *model);

/** The model's missing code, or NaN if it has none. */
double pca_model_get_missing_code(const pca_model *model);

/** Writes `x` with each missing element replaced: by the column mean under #PCA_MISSING_MEAN, and for every other model
 *  by its conditional mean given the row's observed elements. */
pca_status pca_impute_missing(const pca_model *model, const pca_input *x, const pca_output *completed,
                              pca_error *error);

/** Writes `max_components` + 1 mean squared prediction errors, for k = 0 ... `max_components`. Row i belongs to fold
 *  i mod `fold_count`, and each held-out element is predicted from the other observed elements of its row. */
pca_status pca_cross_validate_components(const pca_options *options, const pca_input *x, int64_t max_components,
                                         int32_t fold_count, double *mean_squared_errors, pca_error *error);

/** @} */

/** @defgroup streams Streams
 *  For data that arrives in batches or is distributed. A stream holds O(d^2) doubles, and its fit is as
 *  accurate as a fit on all the rows at once.
 *  @{ */

/** A summary of the rows added so far. */
typedef struct pca_stream pca_stream;

/** Creates an empty stream with a copy of the options. The backend fixes its kind: an R factor under AUTO and SVD, a
 *  scatter matrix under EIGEN and KRYLOV. */
pca_status pca_stream_new(const pca_options *options, int64_t n_features, pca_stream **stream, pca_error *error);

/** Adds a batch of any size, type and format. An error or cancellation leaves the stream unchanged. */
pca_status pca_stream_add(pca_stream *stream, const pca_input *batch, pca_error *error);

/** Adds the rows of another stream of the same kind and width. */
pca_status pca_stream_merge(pca_stream *into, const pca_stream *from, pca_error *error);

/** Fits the rows added so far, and leaves the stream usable. NULL options mean the stream's own. Asking a scatter
 *  stream for the SVD backend is #PCA_ERR_UNSUPPORTED. */
pca_status pca_stream_fit(const pca_stream *stream, const pca_options *options, pca_model **model, pca_error *error);

/** The rows of positive weight added so far. */
int64_t pca_stream_n_samples(const pca_stream *stream);
/** d. */
int64_t pca_stream_n_features(const pca_stream *stream);
/** With `max_rank` > 0, a stream keeps only that many leading directions, in O(`max_rank` d) memory. 0, the default, is
 *  exact. Since 0.2. */
void pca_options_set_stream_rank(pca_options *options, int64_t max_rank);
/** The variance that truncation has discarded: an upper bound on the error of each variance. 0 for an exact stream.
 *  Since 0.2. */
double pca_stream_get_discarded_variance(const pca_stream *stream);
/** Frees a stream; NULL is ignored. */
void pca_stream_free(pca_stream *stream);

/** @} */

/** @defgroup saving Saving and loading
 *  One portable format with a checksum. In the `to_bytes` calls, a NULL buffer queries the size; a short one is
 *  #PCA_ERR_SHAPE and still sets the size. Corrupt, unrecognized or newer data is #PCA_ERR_FORMAT.
 *  @{ */

/** Writes a model to a file atomically: a failure or a kill leaves any existing file intact. That file must be
 *  writable, and its owner, group, mode and ACL are kept; if they cannot be, the result is #PCA_ERR_IO. */
pca_status pca_model_save(const pca_model *model, const char *path, pca_error *error);
/** Reads a model, whose results are bit-identical to the saved one's under the same engine. */
pca_status pca_model_load(const char *path, pca_model **model, pca_error *error);
/** Writes the bytes that pca_model_save() would. */
pca_status pca_model_to_bytes(const pca_model *model, void *buffer, size_t capacity, size_t *size, pca_error *error);
/** Reads a model from exactly `size` bytes, of any alignment. */
pca_status pca_model_from_bytes(const void *bytes, size_t size, pca_model **model, pca_error *error);
/** Writes a stream's summary, without its options. The size depends on d alone. */
pca_status pca_stream_to_bytes(const pca_stream *stream, void *buffer, size_t capacity, size_t *size, pca_error *error);
/** Reads a stream and gives it a copy of the options. It keeps the kind that it was saved with. */
pca_status pca_stream_from_bytes(const pca_options *options, const void *bytes, size_t size, pca_stream **stream,
                                 pca_error *error);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
