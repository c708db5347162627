/* init.c: the package's .Call entry points. The R code validates their arguments.
 *
 * Any R call can longjmp(), so each libpca handle is owned by an external pointer with a finalizer from the moment that
 * it exists. An entry point returns a libpca error as a "libpca_failure" list, which check_result() signals in R. */
#define R_NO_REMAP
#include <R_ext/Rdynload.h>
#include <R_ext/Visibility.h>
#include <Rinternals.h>
#include <pca/pca.h>

#include <math.h>
#include <setjmp.h>

/* Transforms have no progress callback. They poll for interrupts between row blocks of this many multiply-adds. */
constexpr int64_t BLOCK_MULTIPLY_ADDS = INT64_C(1) << 32;
constexpr int64_t MIN_BLOCK_ROWS = 1024;

static SEXP make_index(int64_t zero_based_index)
{
    return Rf_ScalarInteger(zero_based_index < 0 ? NA_INTEGER : (int)zero_based_index + 1);
}

/* Returns `value` if `status` is PCA_OK, and otherwise the failure. */
static SEXP make_result(SEXP value, pca_status status, const pca_error *error)
{
    if (status == PCA_OK) return value;
    SEXP failure = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"message", "row", "column", ""}));
    SET_VECTOR_ELT(failure, 0, Rf_mkString(error->message));
    SET_VECTOR_ELT(failure, 1, make_index(error->row));
    SET_VECTOR_ELT(failure, 2, make_index(error->col));
    Rf_setAttrib(failure, R_ClassSymbol, Rf_mkString("libpca_failure"));
    UNPROTECT(1);
    return failure;
}

/* Handles */

static void finalize_options(SEXP handle)
{
    pca_options_free(R_ExternalPtrAddr(handle));
    R_ClearExternalPtr(handle);
}

static void finalize_model(SEXP handle)
{
    pca_model_free(R_ExternalPtrAddr(handle));
    R_ClearExternalPtr(handle);
}

/* Returns an empty handle, with one protection that fill_handle() releases. */
static SEXP allocate_handle(R_CFinalizer_t finalizer)
{
    SEXP handle = PROTECT(R_MakeExternalPtr(nullptr, R_NilValue, R_NilValue));
    R_RegisterCFinalizerEx(handle, finalizer, TRUE);
    return handle;
}

static SEXP fill_handle(SEXP handle, void *address, pca_status status, const pca_error *error)
{
    R_SetExternalPtrAddr(handle, address);
    UNPROTECT(1);
    return make_result(handle, status, error);
}

/* The garbage collector does not know a model's size, so the R code frees each one on exit. */
static SEXP free_model(SEXP handle)
{
    finalize_model(handle);
    return R_NilValue;
}

/* Interrupts */

/* R's jump on an interrupt or a timeout must not cross libpca's frames. The progress callback suspends the jump in
 * `continuation` and cancels the call, and finish_polling() resumes it. */
typedef struct {
    SEXP continuation;
    jmp_buf callback_frame;
    bool is_jump_suspended;
} interrupt_state;

static SEXP check_interrupt(void *)
{
    R_CheckUserInterrupt();
    return R_NilValue;
}

static void suspend_jump(void *user, Rboolean is_jumping)
{
    interrupt_state *state = user;
    state->is_jump_suspended = is_jumping;
    if (is_jumping) longjmp(state->callback_frame, 1);
}

static int poll_interrupt(double, void *user)
{
    interrupt_state *state = user;
    if (setjmp(state->callback_frame) == 0)
        R_UnwindProtect(check_interrupt, nullptr, suspend_jump, state, state->continuation);
    return state->is_jump_suspended;
}

/* Adds one protection, which finish_polling() releases. */
static const pca_options *start_polling(SEXP options_handle, interrupt_state *state)
{
    pca_options *options = R_ExternalPtrAddr(options_handle);
    *state = (interrupt_state){.continuation = PROTECT(R_MakeUnwindCont())};
    pca_options_set_progress(options, poll_interrupt, state);
    return options;
}

static void finish_polling(const interrupt_state *state)
{
    if (state->is_jump_suspended) R_ContinueUnwind(state->continuation);
    UNPROTECT(1);
}

/* Views */

static pca_input make_sparse_view(SEXP matrix)
{
    SEXP dimensions = R_do_slot(matrix, Rf_install("Dim")), values = R_do_slot(matrix, Rf_install("x"));
    SEXP offsets = R_do_slot(matrix, Rf_install("p")), indices = R_do_slot(matrix, Rf_install("i"));
    /* Assigning to a slot skips validation, and libpca cannot check the lengths of arrays. */
    if (XLENGTH(dimensions) != 2 || XLENGTH(offsets) - 1 != INTEGER_ELT(dimensions, 1) ||
        XLENGTH(indices) != XLENGTH(values))
        Rf_error("invalid dgCMatrix: @p must have ncol + 1 elements, and @i as many as @x");
    return pca_input_csc(REAL_RO(values), PCA_F64, INTEGER_ELT(dimensions, 0), INTEGER_ELT(dimensions, 1),
                         INTEGER_RO(offsets), INTEGER_RO(indices), PCA_I32, XLENGTH(values));
}

/* `matrix` is a result of as_input(), so it holds no integer NA. */
static pca_input make_view(SEXP matrix)
{
    if (TYPEOF(matrix) == S4SXP) return make_sparse_view(matrix);
    if (Rf_isReal(matrix)) return pca_input_col_major(REAL_RO(matrix), PCA_F64, Rf_nrows(matrix), Rf_ncols(matrix));
    return pca_input_col_major(INTEGER_RO(matrix), PCA_I32, Rf_nrows(matrix), Rf_ncols(matrix));
}

/* Fits */

/* `center` and `scale` are each a flag, or a double for each column. */
static SEXP create_options(SEXP center, SEXP scale, SEXP missing_policy, SEXP max_iterations)
{
    SEXP handle = allocate_handle(finalize_options);
    pca_options *options;
    pca_error error;
    pca_status status = pca_options_new(&options, &error);
    R_SetExternalPtrAddr(handle, options);
    pca_options_set_missing_policy(options, Rf_asInteger(missing_policy));
    pca_options_set_max_iterations(options, Rf_asInteger(max_iterations));
    if (Rf_isLogical(center)) pca_options_set_center(options, Rf_asLogical(center));
    if (Rf_isLogical(scale)) pca_options_set_scale(options, Rf_asLogical(scale));
    if (status == PCA_OK && Rf_isReal(center))
        status = pca_options_set_column_centers(options, REAL_RO(center), XLENGTH(center), &error);
    if (status == PCA_OK && Rf_isReal(scale))
        status = pca_options_set_column_scales(options, REAL_RO(scale), XLENGTH(scale), &error);
    return fill_handle(handle, options, status, &error);
}

static SEXP fit_model(SEXP options_handle, SEXP matrix, SEXP rank)
{
    const pca_input x = make_view(matrix);
    pca_options_set_components(R_ExternalPtrAddr(options_handle), Rf_asInteger(rank));
    SEXP handle = allocate_handle(finalize_model);
    interrupt_state state;
    pca_model *model;
    pca_error error;
    const pca_status status = pca_fit(start_polling(options_handle, &state), &x, &model, &error);
    R_SetExternalPtrAddr(handle, model);
    finish_polling(&state);
    return fill_handle(handle, model, status, &error);
}

static SEXP cross_validate_components(SEXP options_handle, SEXP matrix, SEXP max_components, SEXP fold_count)
{
    const pca_input x = make_view(matrix);
    const int max_rank = Rf_asInteger(max_components), folds = Rf_asInteger(fold_count);
    SEXP mean_squared_errors = PROTECT(Rf_allocVector(REALSXP, (R_xlen_t)max_rank + 1));
    interrupt_state state;
    pca_error error;
    const pca_status status = pca_cross_validate_components(start_polling(options_handle, &state), &x, max_rank, folds,
                                                            REAL(mean_squared_errors), &error);
    finish_polling(&state);
    UNPROTECT(1);
    return make_result(mean_squared_errors, status, &error);
}

/* Models */

static SEXP truncate_model(SEXP source_handle, SEXP rank)
{
    SEXP handle = allocate_handle(finalize_model);
    pca_model *model;
    pca_error error;
    const pca_status status = pca_model_truncate(R_ExternalPtrAddr(source_handle), Rf_asInteger(rank), &model, &error);
    return fill_handle(handle, model, status, &error);
}

static SEXP deserialize_model(SEXP bytes)
{
    SEXP handle = allocate_handle(finalize_model);
    pca_model *model;
    pca_error error;
    const pca_status status = pca_model_from_bytes(RAW_RO(bytes), (size_t)XLENGTH(bytes), &model, &error);
    return fill_handle(handle, model, status, &error);
}

static SEXP set_feature_names(SEXP handle, SEXP names)
{
    const R_xlen_t count = XLENGTH(names);
    const char **strings = (const char **)R_alloc((size_t)count, sizeof *strings);
    for (R_xlen_t i = 0; i < count; i++) strings[i] = Rf_translateCharUTF8(STRING_ELT(names, i));
    pca_error error;
    const pca_status status = pca_model_set_feature_names(R_ExternalPtrAddr(handle), strings, count, &error);
    return make_result(R_NilValue, status, &error);
}

static SEXP serialize_model(SEXP handle)
{
    const pca_model *model = R_ExternalPtrAddr(handle);
    size_t size;
    pca_error error;
    const pca_status status = pca_model_to_bytes(model, nullptr, 0, &size, &error);
    if (status != PCA_OK) return make_result(R_NilValue, status, &error);
    SEXP bytes = Rf_allocVector(RAWSXP, (R_xlen_t)size);
    return make_result(bytes, pca_model_to_bytes(model, RAW(bytes), size, &size, &error), &error);
}

static SEXP copy_values(SEXP destination, const double *values)
{
    memcpy(REAL(destination), values, (size_t)XLENGTH(destination) * sizeof *values);
    return destination;
}

static SEXP get_model_fields(SEXP handle)
{
    const pca_model *model = R_ExternalPtrAddr(handle);
    const int d = (int)pca_model_n_features(model), k = (int)pca_model_n_components(model);
    const char *names[] = {"sdev", "rotation", "center", "scale", "variance_ratio", "total_variance", "missing", ""};
    SEXP fields = PROTECT(Rf_mkNamed(VECSXP, names));
    SET_VECTOR_ELT(fields, 0, Rf_allocVector(REALSXP, k));
    /* A row-major k x d matrix is a column-major d x k one. */
    SET_VECTOR_ELT(fields, 1, copy_values(Rf_allocMatrix(REALSXP, d, k), pca_model_components(model)));
    SET_VECTOR_ELT(fields, 2, copy_values(Rf_allocVector(REALSXP, d), pca_model_mean(model)));
    SET_VECTOR_ELT(fields, 3, copy_values(Rf_allocVector(REALSXP, d), pca_model_scale(model)));
    SET_VECTOR_ELT(fields, 4, copy_values(Rf_allocVector(REALSXP, k), pca_model_explained_variance_ratio(model)));
    SET_VECTOR_ELT(fields, 5, Rf_ScalarReal(pca_model_total_variance(model)));
    SET_VECTOR_ELT(fields, 6, Rf_ScalarInteger(pca_model_get_missing_policy(model)));
    double *sdev = REAL(VECTOR_ELT(fields, 0));
    for (int i = 0; i < k; i++) sdev[i] = sqrt(pca_model_explained_variance(model)[i]);
    UNPROTECT(1);
    return fields;
}

/* Functions of rows */

typedef pca_status row_function(const pca_model *, const pca_input *, const pca_output *, pca_error *);

/* Returns a matrix with `column_count` results of `function` for each row of `matrix`. */
static SEXP apply_to_rows(row_function *function, const pca_model *model, SEXP matrix, int64_t column_count)
{
    const pca_input x = make_view(matrix);
    SEXP result = PROTECT(Rf_allocMatrix(REALSXP, (int)x.rows, (int)column_count));
    const size_t element_size = x.type == PCA_F64 ? sizeof(double) : sizeof(int);
    /* Rows of a CSC matrix cannot be sliced in place. */
    const int64_t block_rows =
        x.format == PCA_CSC ? x.rows : MIN_BLOCK_ROWS + BLOCK_MULTIPLY_ADDS / (x.cols * pca_model_n_components(model));
    pca_status status = PCA_OK;
    pca_error error;
    for (int64_t start = 0; start < x.rows && status == PCA_OK; start += block_rows) {
        R_CheckUserInterrupt();
        pca_input block = x;
        block.values = (const char *)x.values + (size_t)start * element_size;
        block.rows = x.rows - start < block_rows ? x.rows - start : block_rows;
        const pca_output output =
            pca_output_strided(REAL(result) + start, PCA_F64, block.rows, column_count, 1, x.rows);
        status = function(model, &block, &output, &error);
        if (status != PCA_OK && error.row >= 0) error.row += start;
    }
    UNPROTECT(1);
    return make_result(result, status, &error);
}

static SEXP compute_scores(SEXP handle, SEXP matrix)
{
    const pca_model *model = R_ExternalPtrAddr(handle);
    return apply_to_rows(pca_transform, model, matrix, pca_model_n_components(model));
}

static SEXP impute_missing(SEXP handle, SEXP matrix)
{
    const pca_model *model = R_ExternalPtrAddr(handle);
    return apply_to_rows(pca_impute_missing, model, matrix, pca_model_n_features(model));
}

static pca_status write_distances(const pca_model *model, const pca_input *x, const pca_output *columns,
                                  pca_error *error)
{
    double *t2 = columns->values;
    return pca_distances(model, x, t2, t2 + columns->col_stride, error);
}

static SEXP compute_distances(SEXP handle, SEXP matrix)
{
    return apply_to_rows(write_distances, R_ExternalPtrAddr(handle), matrix, 2);
}

/* Returns the limits of T^2 and Q. The second is NA if the model lacks the components that it needs. */
static SEXP compute_distance_limits(SEXP handle, SEXP rank, SEXP confidence)
{
    const pca_model *model = R_ExternalPtrAddr(handle);
    const int count = Rf_asInteger(rank);
    const double probability = Rf_asReal(confidence);
    SEXP limits = Rf_allocVector(REALSXP, 2);
    double *t2 = REAL(limits), *q = t2 + 1;
    pca_error error;
    pca_status status = pca_distance_limits(model, count, probability, t2, q, &error);
    if (status == PCA_ERR_UNSUPPORTED) {
        *q = NA_REAL;
        status = pca_distance_limits(model, count, probability, t2, nullptr, &error);
    }
    return make_result(limits, status, &error);
}

/* The cast through void (*)(void) tells the compiler that the change of signature is intended. */
#define ENTRY_POINT(name, argument_count) {#name, (DL_FUNC)(void (*)(void))(name), argument_count}

attribute_visible void R_init_libpca(DllInfo *library)
{
    static const R_CallMethodDef entry_points[] = {
        ENTRY_POINT(compute_distance_limits, 3),
        ENTRY_POINT(compute_distances, 2),
        ENTRY_POINT(compute_scores, 2),
        ENTRY_POINT(create_options, 4),
        ENTRY_POINT(cross_validate_components, 4),
        ENTRY_POINT(deserialize_model, 1),
        ENTRY_POINT(fit_model, 3),
        ENTRY_POINT(free_model, 1),
        ENTRY_POINT(get_model_fields, 1),
        ENTRY_POINT(impute_missing, 2),
        ENTRY_POINT(serialize_model, 1),
        ENTRY_POINT(set_feature_names, 2),
        ENTRY_POINT(truncate_model, 2),
        {},
    };
    R_registerRoutines(library, nullptr, entry_points, nullptr, nullptr);
    R_useDynamicSymbols(library, FALSE);
    R_forceSymbols(library, TRUE);
}
