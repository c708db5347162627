/* wine.c: fits the UCI Wine data with two backends, transforms it, and reconstructs it from the scores. */
#include <pca/pca.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

constexpr int ROWS = 178;
constexpr int COLS = 13;
constexpr int COMPONENT_COUNT = 4;
constexpr int PRINTED_ROWS = 3;

/* Reads only data/wine.csv. The program in csv/ reads any CSV file. */
[[nodiscard]] static bool read_wines(const char *path, double wines[ROWS][COLS])
{
    FILE *file = fopen(path, "r");
    if (!file) return false;

    char line[256];
    bool is_valid = fgets(line, sizeof line, file) != NULL; /* Skips the header. */
    for (int row = 0; is_valid && row < ROWS; row++) {
        char *field = fgets(line, sizeof line, file);
        is_valid = field != NULL;
        for (int col = 0; is_valid && col < COLS; col++) {
            char *end = NULL;
            wines[row][col] = strtod(field, &end);
            is_valid = end != field && *end == ',';
            field = end + 1;
        }
    }
    is_valid = is_valid && !fgets(line, sizeof line, file);
    fclose(file);
    return is_valid;
}

static void print_components(const char *title, const double *values)
{
    printf("  %-18s", title);
    for (int i = 0; i < COMPONENT_COUNT; i++) printf(" %9.5f", values[i]);
    printf("\n");
}

/* Returns the root mean square of (`wines` - `reconstructed`) / `scale`. */
static double compute_rms_error(double wines[ROWS][COLS], double reconstructed[ROWS][COLS], const double *scale)
{
    double sum = 0;
    for (int row = 0; row < ROWS; row++)
        for (int col = 0; col < COLS; col++) sum += pow((wines[row][col] - reconstructed[row][col]) / scale[col], 2);
    return sqrt(sum / (ROWS * COLS));
}

static pca_status run_analysis(double wines[ROWS][COLS], pca_backend backend, pca_error *error)
{
    double scores[ROWS][COMPONENT_COUNT], reconstructed[ROWS][COLS];
    const pca_input wines_in = pca_input_row_major(wines, PCA_F64, ROWS, COLS);
    const pca_output scores_out = pca_output_row_major(scores, PCA_F64, ROWS, COMPONENT_COUNT);
    const pca_input scores_in = pca_input_row_major(scores, PCA_F64, ROWS, COMPONENT_COUNT);
    const pca_output reconstructed_out = pca_output_row_major(reconstructed, PCA_F64, ROWS, COLS);
    pca_options *options = NULL;
    pca_model *model = NULL;

    pca_status status = pca_options_new(&options, error);
    pca_options_set_components(options, COMPONENT_COUNT);
    pca_options_set_backend(options, backend);
    pca_options_set_scale(options, 1); /* The measurements have different units. */

    if (status == PCA_OK) status = pca_fit(options, &wines_in, &model, error);
    if (status == PCA_OK) status = pca_transform(model, &wines_in, &scores_out, error);
    if (status == PCA_OK) status = pca_inverse_transform(model, &scores_in, &reconstructed_out, error);
    if (status == PCA_OK) {
        printf("\nBackend %s\n", pca_backend_name(pca_model_backend(model)));
        print_components("variances", pca_model_explained_variance(model));
        print_components("ratios", pca_model_explained_variance_ratio(model));
        for (int row = 0; row < PRINTED_ROWS; row++) print_components(row == 0 ? "first scores" : "", scores[row]);
        printf("  reconstruction error %7.5f standard deviations (root mean square)\n",
               compute_rms_error(wines, reconstructed, pca_model_scale(model)));
    }

    pca_model_free(model);
    pca_options_free(options);
    return status;
}

int main(int argc, char **argv)
{
    static double wines[ROWS][COLS];
    if (argc != 2) {
        fprintf(stderr, "usage: pca-wine examples/data/wine.csv\n");
        return EXIT_FAILURE;
    }
    if (!read_wines(argv[1], wines)) {
        fprintf(stderr, "pca-wine: cannot read the Wine data from %s; for other tables, use `pca fit`\n", argv[1]);
        return EXIT_FAILURE;
    }

    printf("UCI Wine: %d wines, %d scaled measurements, %d components\n", ROWS, COLS, COMPONENT_COUNT);
    pca_error error;
    if (run_analysis(wines, PCA_BACKEND_EIGEN, &error) != PCA_OK ||
        run_analysis(wines, PCA_BACKEND_SVD, &error) != PCA_OK) {
        fprintf(stderr, "pca-wine: %s\n", error.message);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
