/* detect.c: samples a view for missing elements, so that complete data is read no more often than without a policy. */
#include "missing/detect.h"

#include "kernels/element_access.h"
#include "linalg/splitmix.h"
#include "source/block_reader.h"

typedef enum sample_result : uint8_t { NONE_MISSING, SOME_MISSING, UNKNOWN } sample_result;

double pca_convert_missing_code(double code, int32_t type)
{
    if (isnan(code)) return code;
    if (pca_get_element_traits(type)->epsilon == 0) return code == rint(code) ? code : NAN;
    alignas(PCA_CACHE_LINE) const double padded[PCA_PAD] = {code};
    alignas(double) char element[sizeof(double)];
    const pca_output output = pca_output_row_major(element, type, 1, 1);
    if (!pca_get_kernels(PCA_COMPUTE_F64)->unpack(padded, PCA_PAD, &(pca_output_affine){}, &output)) return NAN;
    return pca_get_value(&(pca_input){element, .type = type}, 0);
}

static bool is_missing(const pca_input *x, int64_t index, double code)
{
    const double value = pca_get_value(x, index);
    return isnan(value) || value == code;
}

static sample_result scan_dense_elements(const pca_input *x, double code)
{
    for (int64_t i = 0; i < x->rows; i++)
        for (int64_t j = 0; j < x->cols; j++)
            if (is_missing(x, i * x->row_stride + j * x->col_stride, code)) return SOME_MISSING;
    return NONE_MISSING;
}

/* A few dense rows are read whole, since their transform may not allocate. */
static sample_result sample_elements(const pca_view *view, double code)
{
    const pca_input *x = &view->input;
    if (pca_get_element_traits(x->type)->epsilon == 0 && isnan(code)) return NONE_MISSING;
    if (view->reader) return UNKNOWN;
    if (!pca_is_sparse(view) && x->rows <= PCA_MAX_SINGLE_ROW_COUNT) return scan_dense_elements(x, code);
    const int64_t element_count = pca_is_sparse(view) ? x->stored : x->rows * x->cols;
    const int64_t sample_count = pca_min(element_count / PCA_ELEMENTS_PER_MISSING_SAMPLE, PCA_MAX_MISSING_SAMPLES);
    uint64_t random_state = 0;
    for (int64_t i = 0; i < sample_count; i++) {
        int64_t index = (int64_t)(pca_draw_random_bits(&random_state) % (uint64_t)element_count);
        if (!pca_is_sparse(view)) index = index / x->cols * x->row_stride + index % x->cols * x->col_stride;
        if (is_missing(x, index, code)) return SOME_MISSING;
    }
    return UNKNOWN;
}

bool pca_try_as_complete(pca_context *context, const pca_view *x, double code, pca_attempt_fn *attempt,
                         const void *state, bool *is_done)
{
    const sample_result sample = sample_elements(x, code);
    *is_done = sample == NONE_MISSING;
    if (*is_done) return attempt(context, state);
    if (sample == SOME_MISSING || !isnan(code)) return true;

    /* The caller's error is written only on failure. */
    PCA_ARENA_SCOPE(context);
    const pca_engine *engine = context->engine;
    pca_error error, *caller_error = context->error;
    context->error = &error;
    *is_done = attempt(context, state);
    context->error = caller_error;
    context->engine = engine;
    if (context->status == PCA_ERR_NOT_FINITE) context->status = PCA_OK;
    if (context->status != PCA_OK && caller_error) *caller_error = error;
    return context->status == PCA_OK;
}

static bool check_block(pca_context *context, const void *rule, const pca_view *block, int64_t)
{
    return pca_check_elements(context, block, *(const pca_element_rule *)rule);
}

bool pca_check_all_elements(pca_context *context, const pca_view *x, pca_element_rule rule)
{
    return x->reader ? pca_for_each_block(context, x, 0, check_block, &rule) : pca_check_elements(context, x, rule);
}

bool pca_check_missing_code(pca_context *context, const pca_view *x, double code)
{
    code = pca_convert_missing_code(code, x->input.type);
    return isnan(code) || pca_check_all_elements(context, x, (pca_element_rule){.rejected_value = code});
}

bool pca_reject_missing(pca_context *context, pca_view *x, double code)
{
    x->suggests_missing_policy = true;
    return pca_check_missing_code(context, x, code);
}
