/* single_row.c: transforms one dense row on the stack, in fixed-length chunks of columns and of scores. */
#include "model/single_row.h"

#include "cpu/pack_view.h"

static constexpr int64_t CHUNK_LENGTH = 1024;

typedef struct row_reader {
    const pca_model *model;
    const pca_view *x;
    const pca_kernels *kernels;
    int64_t row;
} row_reader;

/* Writes one chunk of the standardized row, from column `col`, and returns its length. */
static int64_t load_elements(const row_reader *reader, int64_t col, double *elements)
{
    const pca_panels panels = {elements, 1, pca_min(CHUNK_LENGTH, reader->model->d - col), .width = CHUNK_LENGTH};
    pca_pack_view(reader->x, reader->kernels, reader->row, col, &panels);
    return panels.cols;
}

/* Writes one padded chunk of scores, from component `first`, and returns its length. */
static int64_t compute_scores(const row_reader *reader, int64_t first, double *scores)
{
    const pca_model *model = reader->model;
    const int64_t count = pca_min(CHUNK_LENGTH, model->k - first);
    pca_record_path(PCA_PATH_SINGLE_ROW);
    alignas(PCA_CACHE_LINE) double elements[CHUNK_LENGTH];
    memset(scores, 0, (size_t)pca_pad_size(count) * sizeof *scores);
    for (int64_t col = 0; col < model->d; col += CHUNK_LENGTH) {
        const int64_t cols = load_elements(reader, col, elements);
        for (int64_t i = 0; i < count; i++)
            scores[i] += reader->kernels->dot(model->components + (first + i) * model->d + col, elements, cols);
    }
    return count;
}

bool pca_transform_row(const pca_model *model, const pca_view *x, int64_t row, const pca_output *output)
{
    const row_reader reader = {model, x, pca_get_kernels(PCA_COMPUTE_F64), row};
    alignas(PCA_CACHE_LINE) double scores[CHUNK_LENGTH];
    for (int64_t first = 0; first < model->k; first += CHUNK_LENGTH) {
        const pca_output slice = pca_slice_output(output, row, first, 1, compute_scores(&reader, first, scores));
        const pca_output_affine affine = {.scale = model->is_whitened ? model->whitening + first : nullptr};
        if (!reader.kernels->unpack(scores, CHUNK_LENGTH, &affine, &slice)) return false;
    }
    return true;
}

double pca_compute_t2(const pca_model *model, const double *scores, int64_t first, int64_t count)
{
    double t2 = 0;
    for (int64_t i = 0; i < count; i++) {
        const double whitened = scores[i] * model->whitening[first + i];
        t2 += whitened * whitened;
    }
    return t2;
}

double pca_compute_row_distances(const pca_model *model, const pca_view *x, int64_t row, double *q)
{
    const row_reader reader = {model, x, pca_get_kernels(PCA_COMPUTE_F64), row};
    alignas(PCA_CACHE_LINE) double scores[CHUNK_LENGTH], residual[CHUNK_LENGTH];
    double t2 = 0;
    for (int64_t first = 0; first < model->k; first += CHUNK_LENGTH)
        t2 += pca_compute_t2(model, scores, first, compute_scores(&reader, first, scores));
    if (!q) return t2;
    *q = 0;
    for (int64_t col = 0; col < model->d; col += CHUNK_LENGTH) {
        const int64_t cols = load_elements(&reader, col, residual);
        for (int64_t i = 0; i < model->rank; i++) {
            if (model->k > CHUNK_LENGTH && i % CHUNK_LENGTH == 0) compute_scores(&reader, i, scores);
            reader.kernels->axpy(-scores[i % CHUNK_LENGTH], model->components + i * model->d + col, residual, cols);
        }
        *q += reader.kernels->dot(residual, residual, cols);
    }
    return t2;
}
