/* pack_view.c: passes submatrices of a view to the pack kernel. */
#include "cpu/pack_view.h"

#include "base/tuning.h"
#include "kernels/element_access.h"

/* A submatrix in the coordinates of the input, before any transposition. */
typedef struct input_range {
    int64_t sample, sample_count, feature, feature_count;
} input_range;

static input_range get_input_range(const pca_view *view, int64_t row, int64_t col, int64_t rows, int64_t cols)
{
    return view->is_transposed ? (input_range){col, cols, row, rows} : (input_range){row, rows, col, cols};
}

static pca_lines get_dense_lines(const pca_input *x, input_range range, bool are_features)
{
    const int64_t offset = range.sample * x->row_stride + range.feature * x->col_stride;
    const int64_t rows = range.sample_count, cols = range.feature_count;
    const void *values = (const char *)x->values + offset * pca_get_element_size(x->type);
    if (are_features)
        return (pca_lines){values, x->type, cols, rows, x->col_stride, x->row_stride, .are_features = true};
    return (pca_lines){values, x->type, rows, cols, x->row_stride, x->col_stride, .are_features = false};
}

pca_lines pca_get_lines(const pca_view *view, int64_t row, int64_t rows, bool are_features)
{
    return get_dense_lines(&view->input, (input_range){row, rows, 0, view->input.cols}, are_features);
}

static void set_standardization(pca_lines *lines, const pca_view *view, bool is_f32, int64_t feature)
{
    const pca_standardization *standardization = &view->standardization;
    if (!standardization->center_hi) return;
    const float *f32_arrays = standardization->f32_arrays;
    const int64_t d = view->input.cols;
    lines->center_hi = is_f32 ? (const void *)(f32_arrays + feature) : standardization->center_hi + feature;
    lines->center_lo = is_f32 ? (const void *)(f32_arrays + d + feature) : standardization->center_lo + feature;
    lines->inverse_scale =
        is_f32 ? (const void *)(f32_arrays + 2 * d + feature) : standardization->inverse_scale + feature;
}

/* Like kernels->pack, for data or a standardization that f32 cannot represent: standardizes `lines` and adds them to
 * `sums`, unless that is NULL, in an f64 buffer, and rounds to f32 afterwards. */
[[gnu::noinline]] static void pack_via_f64(const pca_kernels *kernels, const pca_lines *lines, bool as_columns,
                                           const pca_panels *panels, int64_t row, int64_t col,
                                           const pca_column_sums *sums)
{
    const pca_kernels *f64_kernels = pca_get_kernels(PCA_COMPUTE_F64);
    alignas(PCA_CACHE_LINE) double buffer[PCA_MAX_LANES * PCA_PACK_STAGE_LENGTH];
    const pca_panels staged = as_columns
                                  ? (pca_panels){buffer, lines->length, lines->count, .width = PCA_MAX_LANES}
                                  : (pca_panels){buffer, lines->count, lines->length, .width = PCA_PACK_STAGE_LENGTH};
    f64_kernels->pack(lines, as_columns, &staged, 0, 0);
    if (sums)
        f64_kernels->sum_columns(&staged, lines->sqrt_weights,
                                 &(pca_column_sums){sums->sums + col, sums->abs_sums + col, sums->square_sums + col});
    const pca_lines standardized = {buffer, PCA_F64, staged.rows, staged.cols, staged.width, .step = 1};
    kernels->pack(&standardized, false, panels, row, col);
}

void pca_pack_and_sum_columns(const pca_view *view, const pca_kernels *kernels, int64_t row, int64_t col,
                              const pca_panels *panels, const pca_column_sums *column_sums)
{
    const input_range range = get_input_range(view, row, col, panels->rows, panels->cols);
    const bool has_few_rows = panels->rows <= PCA_PACK_MAX_STRIDED_ROWS && panels->cols > 4 * PCA_PACK_MAX_STRIDED_ROWS;
    const bool as_columns = !pca_is_row_major(view) && !has_few_rows, are_features = as_columns != view->is_transposed;
    const bool is_weighted = view->input.weights, is_f32 = kernels->compute_type != PCA_COMPUTE_F64;
    const bool is_staged = is_f32 && view->standardization.center_hi && !view->standardization.f32_arrays;
    int64_t tile_samples = is_weighted ? PCA_MAX_INNER_SIZE : range.sample_count, tile_features = range.feature_count;
    if (is_staged) {
        tile_samples = are_features ? PCA_PACK_STAGE_LENGTH : PCA_MAX_LANES;
        tile_features = are_features ? PCA_MAX_LANES : PCA_PACK_STAGE_LENGTH;
    }
    double weight_buffer[PCA_MAX_INNER_SIZE], *sqrt_weights = is_weighted ? weight_buffer : nullptr;
    for (int64_t i = 0; i < range.sample_count; i += tile_samples) {
        input_range tile = {.sample = range.sample + i, .sample_count = pca_min(tile_samples, range.sample_count - i)};
        if (is_weighted) pca_compute_sqrt_weights(view, tile.sample, tile.sample_count, sqrt_weights);
        for (int64_t j = 0; j < range.feature_count; j += tile_features) {
            tile.feature = range.feature + j;
            tile.feature_count = pca_min(tile_features, range.feature_count - j);
            pca_lines lines = get_dense_lines(&view->input, tile, are_features);
            set_standardization(&lines, view, is_f32 && !is_staged, tile.feature);
            lines.sqrt_weights = sqrt_weights;
            const int64_t panel_row = view->is_transposed ? j : i, panel_col = view->is_transposed ? i : j;
            if (is_staged)
                pack_via_f64(kernels, &lines, as_columns, panels, panel_row, panel_col, column_sums);
            else
                kernels->pack(&lines, as_columns, panels, panel_row, panel_col);
        }
    }
    if (column_sums && !is_staged)
        (view->is_transposed ? kernels->sum_rows : kernels->sum_columns)(panels, sqrt_weights, column_sums);
}

static void densify_lines(const pca_input *x, int64_t row, int64_t col, const pca_panels *panels)
{
    double *data = panels->data;
    for (int64_t j = 0; j < panels->cols; j += panels->width)
        memset(data + j / panels->width * panels->stride, 0, (size_t)(panels->rows * panels->width) * sizeof *data);
    for (int64_t i = 0; i < panels->rows; i++)
        for (int64_t k = pca_get_line_start(x, row + i), end = pca_get_line_start(x, row + i + 1); k < end; k++) {
            const int64_t j = pca_get_index(x, k) - col;
            if (j >= 0 && j < panels->cols)
                data[j / panels->width * panels->stride + i * panels->width + j % panels->width] += pca_get_value(x, k);
        }
}

/* Densifies, then standardizes each panel in place. A weighted panel has at most PCA_MAX_INNER_SIZE samples. */
static void pack_sparse(const pca_view *view, const pca_kernels *kernels, int64_t row, int64_t col,
                        const pca_panels *panels)
{
    double sqrt_weights[PCA_MAX_INNER_SIZE];
    densify_lines(&view->input, row, col, panels);
    const bool is_weighted = view->input.weights;
    if (is_weighted && !view->is_transposed) pca_compute_sqrt_weights(view, row, panels->rows, sqrt_weights);
    for (int64_t j = 0; j < panels->cols && (is_weighted || view->standardization.center_hi); j += panels->width) {
        const double *panel = (double *)panels->data + j / panels->width * panels->stride;
        const int64_t cols = pca_min(panels->width, panels->cols - j);
        pca_lines lines = {panel, PCA_F64, panels->rows, cols, panels->width, 1, .are_features = view->is_transposed};
        set_standardization(&lines, view, false, view->is_transposed ? row : col + j);
        if (is_weighted && view->is_transposed) pca_compute_sqrt_weights(view, col + j, cols, sqrt_weights);
        if (is_weighted) lines.sqrt_weights = sqrt_weights;
        kernels->pack(&lines, false, panels, 0, j);
    }
}

void pca_pack_view(const pca_view *view, const pca_kernels *kernels, int64_t row, int64_t col, const pca_panels *panels)
{
    if (pca_is_sparse(view))
        pack_sparse(view, kernels, row, col, panels);
    else
        pca_pack_and_sum_columns(view, kernels, row, col, panels, nullptr);
}

/* Returns the distance, in elements, between consecutive reads of a dense view. */
static double get_inner_stride(const pca_view *view)
{
    const pca_input *x = &view->input;
    return fabs((double)(pca_is_row_major(view) != view->is_transposed ? x->col_stride : x->row_stride));
}

/* Returns the bytes that reading one element brings into cache, on average. */
static double get_element_footprint(const pca_view *view)
{
    return fmin((double)pca_get_element_size(view->input.type) * get_inner_stride(view), PCA_CACHE_LINE);
}

static double get_view_footprint(const pca_view *view)
{
    return get_element_footprint(view) * (double)view->input.rows * (double)view->input.cols;
}

pca_prefetch_range pca_get_prefetch_range(const pca_view *view, int64_t row, int64_t col, int64_t rows, int64_t cols)
{
    rows = pca_min(rows, pca_count_rows(view) - row);
    cols = pca_min(cols, pca_count_cols(view) - col);
    if (pca_is_sparse(view) || rows <= 0 || cols <= 0 || get_view_footprint(view) <= PCA_PACK_MAX_UNPREFETCHED_BYTES)
        return (pca_prefetch_range){};
    const bool are_features = pca_is_row_major(view) == view->is_transposed;
    const pca_lines lines = get_dense_lines(&view->input, get_input_range(view, row, col, rows, cols), are_features);
    const int64_t element_size = pca_get_element_size(lines.type), line_span = lines.length * lines.step;
    if (lines.step < 0 || lines.step * element_size > PCA_CACHE_LINE) return (pca_prefetch_range){};
    if (lines.stride > 0 && lines.stride <= 2 * line_span) /* the gaps are small enough to prefetch too */
        return (pca_prefetch_range){lines.values, 1, lines.count * lines.stride * element_size, 0};
    return (pca_prefetch_range){lines.values, lines.count, line_span * element_size, lines.stride * element_size};
}

double pca_estimate_read_cycles(const pca_view *view)
{
    const bool is_cached = get_view_footprint(view) <= PCA_PACK_MAX_CACHED_BYTES;
    return get_element_footprint(view) / (is_cached ? PCA_PACK_CACHE_BYTES_PER_CYCLE : PCA_PACK_MEMORY_BYTES_PER_CYCLE);
}

double pca_estimate_pack_cycles(const pca_view *view)
{
    if (pca_is_sparse(view)) return PCA_PACK_SPARSE_CYCLES;
    return (get_inner_stride(view) > 1 ? PCA_PACK_STRIDED_CYCLES : PCA_PACK_CONTIGUOUS_CYCLES) +
           pca_estimate_read_cycles(view);
}

pca_panels pca_make_panels(void *memory, const pca_kernels *kernels, int64_t rows, int64_t cols)
{
    const int64_t width = pca_min(kernels->nr, pca_round_up(cols, kernels->lanes));
    /* The extra cache line maps the same row of different panels to different cache sets. */
    const int64_t stride = pca_round_up(rows * width, PCA_MAX_LANES) + PCA_CACHE_LINE / kernels->element_size;
    return (pca_panels){memory, rows, cols, width, .stride = stride};
}

int64_t pca_count_panel_bytes(const pca_kernels *kernels, int64_t rows, int64_t cols)
{
    const pca_panels panels = pca_make_panels(nullptr, kernels, rows, cols);
    return pca_ceil_div(cols, panels.width) * panels.stride * kernels->element_size;
}

bool pca_can_skip_packing(const pca_view *view, const pca_kernels *kernels)
{
    const pca_input *x = &view->input;
    return x->format == PCA_DENSE && !view->is_transposed && !x->weights && x->col_stride == 1 &&
           x->row_stride >= x->cols && x->type == pca_get_packed_type(kernels->compute_type);
}

const float *pca_convert_standardization_to_f32(const pca_standardization *standardization, int64_t d,
                                                float *f32_arrays)
{
    for (int64_t j = 0; j < d; j++) {
        const double center = standardization->center_hi[j], factor = fabs(standardization->inverse_scale[j]);
        if (!(fabs(center) <= 0x1p100 && factor <= 0x1p100 && (factor >= 0x1p-100 || factor == 0))) return nullptr;
        f32_arrays[j] = (float)center;
        f32_arrays[d + j] = (float)((center - f32_arrays[j]) + standardization->center_lo[j]);
        f32_arrays[2 * d + j] = (float)standardization->inverse_scale[j];
    }
    return f32_arrays;
}

double pca_count_f32_standardization_elements(const pca_view *view, pca_compute_type compute_type)
{
    const bool is_needed = compute_type != PCA_COMPUTE_F64 && pca_is_exact_in_f32(view->input.type);
    return is_needed ? 1.5 * (double)view->input.cols : 0;
}

bool pca_add_f32_standardization(pca_context *context, const pca_kernels *kernels, pca_view *view)
{
    pca_standardization *standardization = &view->standardization;
    if (!standardization->center_hi || pca_count_f32_standardization_elements(view, kernels->compute_type) == 0)
        return true;
    float *f32_arrays = pca_allocate(context, 3 * view->input.cols, sizeof *f32_arrays);
    if (!f32_arrays) return false;
    standardization->f32_arrays = pca_convert_standardization_to_f32(standardization, view->input.cols, f32_arrays);
    return true;
}
