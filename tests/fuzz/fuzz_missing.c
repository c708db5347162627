/* fuzz_missing.c: fuzzes fits, imputation and cross-validation of matrices with missing elements. */
#include "element_types.h"
#include "invariants.h"
#include "matrices.h"

#include <math.h>
#include <stdlib.h>

static constexpr int MAX_ROWS = 24;
static constexpr int MAX_COLS = 10;

/* Overwrites some of the values with NaN or `code`. */
static owned_input consume_incomplete_matrix(data_provider *provider, int64_t cols, double code)
{
    const int period = 2 + consume_index(provider, 12);
    const owned_input x = consume_matrix(provider, consume_index(provider, MAX_ROWS + 1), cols);
    const int32_t type = x.view.type;
    const double marker = is_integer(type) ? round_value(isnan(code) ? 0 : code, type) : code;
    for (int64_t i = 0; i < (x.view.format == PCA_DENSE ? x.view.rows * cols : x.view.stored); i++)
        if (consume_one_in(provider, period))
            write_element(x.values, type, i, is_integer(type) || i % 2 ? marker : NAN);
    return x;
}

/* Every element is finite, and those that were observed are unchanged. */
static void check_imputation(const pca_model *model, const pca_input *x)
{
    double *values = allocate_exact(x->rows * x->cols, sizeof *values);
    const pca_output completed = pca_output_row_major(values, PCA_F64, x->rows, x->cols);
    const double code = round_value(pca_model_get_missing_code(model), is_integer(x->type) ? PCA_F64 : x->type);
    const bool is_imputed = check_status(pca_impute_missing(model, x, &completed, &call_error));
    for (int64_t i = 0; is_imputed && i < x->rows * x->cols; i++) {
        REQUIRE(isfinite(values[i]));
        if (x->format != PCA_DENSE) continue;
        const double value =
            read_element(x->values, x->type, i / x->cols * x->row_stride + i % x->cols * x->col_stride);
        REQUIRE(values[i] == value || isnan(value) || value == code);
    }
    free(values);
}

static void check_cross_validation(data_provider *provider, const pca_options *options, const pca_input *x)
{
    const int64_t max_count = consume_index(provider, (int)x->cols + 2);
    double *errors = allocate_exact(max_count + 1, sizeof *errors);
    if (check_status(
            pca_cross_validate_components(options, x, max_count, 1 + consume_index(provider, 5), errors, &call_error)))
        for (int64_t k = 0; k <= max_count; k++) REQUIRE(errors[k] >= 0 && isfinite(errors[k]));
    free(errors);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    data_provider provider = {.data = data, .remaining_bytes = size};
    const int64_t cols = 1 + consume_index(&provider, MAX_COLS);
    const pca_missing_policy policy = PCA_MISSING_EM - consume_index(&provider, 5) / 2;
    const double code = consume_one_in(&provider, 2) ? consume_double(&provider) : NAN;
    data_provider validation_provider = provider;
    pca_options *options = consume_options(&provider);
    pca_options_set_missing_policy(options, policy);
    pca_options_set_missing_code(options, code);
    pca_options_set_max_iterations(options, 60);
    const owned_input x = consume_incomplete_matrix(&provider, cols, code);
    if (consume_one_in(&validation_provider, 3)) check_cross_validation(&validation_provider, options, &x.view);

    pca_model *model = nullptr;
    const pca_status status = pca_fit(options, &x.view, &model, &call_error);
    const bool may_not_converge = policy == PCA_MISSING_EM && status == PCA_ERR_CONVERGENCE;
    if ((may_not_converge ? check_model : check_fitted_model)(status, model)) {
        const owned_input other = consume_incomplete_matrix(&provider, cols, code);
        for (int i = 0; i < 2; i++) {
            check_imputation(model, i == 0 ? &x.view : &other.view);
            check_model_outputs(model, i == 0 ? &x.view : &other.view, PCA_F64 + consume_index(&provider, 2));
        }
        free_owned_input(&other);
    }
    pca_model_free(model);
    free_owned_input(&x);
    pca_options_free(options);
    return 0;
}
