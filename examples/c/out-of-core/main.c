/* main.c: fits and transforms a raw binary matrix of any size as a pca_source, holding one batch at a time. */
#include "checkpoint.h"
#include "cli/support/cli_util.h"
#include "cli/support/output_file.h"
#include "cli/support/progress.h"
#include "partial_file.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

constexpr int64_t BATCH_BYTES = 8 << 20;
constexpr int64_t BATCHES_PER_CHECKPOINT = 32;

static const char USAGE[] =
    "Usage: pca-out-of-core --columns D --components K [OPTION]... INPUT SCORES\n"
    "Fits INPUT, a raw matrix stored row after row, and writes its scores in the same form.\n"
    "If a run is killed after the fit, the same command resumes from SCORES.checkpoint.\n\n"
    "  -d, --columns D       the values in each row\n"
    "  -k, --components K    the components to keep\n"
    "  -t, --type TYPE       f64 (the default) or f32, in this machine's byte order\n"
    "  -s, --scale           give each column unit variance\n"
    "  -m, --model FILE      save the model, for pca_model_load()\n"
    "  -b, --batch ROWS      the rows held at once (default: 8 MiB of them); a checkpoint follows every 32 batches\n"
    "  -h, --help            print this text\n";

struct run {
    const char *input_path, *scores_path, *model_path;
    char *partial_path; /* Renamed to `scores_path` once the scores are complete. */
    int input_fd, partial_fd;
    int64_t row_count, batch_rows, element_size;
    void *batch;
    const char *read_error; /* Why read_batch() failed. */
    struct checkpoint checkpoint;
};

static void parse_arguments(int argc, char **argv, struct run *run)
{
    static const struct option long_options[] = {
        {"columns", required_argument, NULL, 'd'}, {"components", required_argument, NULL, 'k'},
        {"type", required_argument, NULL, 't'},    {"scale", no_argument, NULL, 's'},
        {"model", required_argument, NULL, 'm'},   {"batch", required_argument, NULL, 'b'},
        {"help", no_argument, NULL, 'h'},          {}};
    struct run_options *options = &run->checkpoint.options;
    const char *type = "f64";

    for (int option; (option = getopt_long(argc, argv, "d:k:t:sm:b:h", long_options, NULL)) != -1;) {
        switch (option) {
        case 'd': options->column_count = parse_positive_integer("--columns", optarg); break;
        case 'k': options->component_count = parse_positive_integer("--components", optarg); break;
        case 't': type = optarg; break;
        case 's': options->scale = 1; break;
        case 'm': run->model_path = optarg; break;
        case 'b': run->batch_rows = parse_positive_integer("--batch", optarg); break;
        case 'h': fputs(USAGE, stdout); exit(EXIT_SUCCESS);
        default: errx(EXIT_USAGE, "try --help");
        }
    }
    if (argc - optind != 2 || !options->column_count || !options->component_count)
        errx(EXIT_USAGE, "give --columns, --components, an input and a file for the scores; try --help");
    if (strcmp(type, "f64") != 0 && strcmp(type, "f32") != 0) errx(EXIT_USAGE, "--type is f64 or f32, not %s", type);
    if (options->component_count > options->column_count)
        errx(EXIT_USAGE, "--components cannot be more than --columns");

    options->type = strcmp(type, "f64") == 0 ? PCA_F64 : PCA_F32;
    run->element_size = options->type == PCA_F64 ? sizeof(double) : sizeof(float);
    run->input_path = argv[optind];
    run->scores_path = argv[optind + 1];
}

static void open_input(struct run *run)
{
    struct stat *input_stat = &run->checkpoint.input_stat;
    run->input_fd = open(run->input_path, O_RDONLY | O_NONBLOCK);
    if (run->input_fd < 0 || fstat(run->input_fd, input_stat) != 0)
        err(EXIT_FAILURE, "cannot read %s", run->input_path);
    if (!S_ISREG(input_stat->st_mode))
        errx(EXIT_FAILURE, "%s must be a regular file, to be read more than once", run->input_path);

    const int64_t column_count = run->checkpoint.options.column_count;
    run->row_count = input_stat->st_size / run->element_size / column_count;
    if (run->row_count == 0 || run->row_count * column_count * run->element_size != input_stat->st_size)
        errx(EXIT_FAILURE,
             "%s has %jd bytes, which is not whole rows of %" PRId64 " values; check --columns and --type",
             run->input_path, (intmax_t)input_stat->st_size, column_count);

    if (!run->batch_rows) run->batch_rows = 1 + BATCH_BYTES / (column_count * run->element_size);
    if (run->batch_rows > run->row_count) run->batch_rows = run->row_count;
    run->batch = resize_array(NULL, run->batch_rows * column_count, run->element_size);
}

static void open_partial_scores(struct run *run)
{
    struct stat scores_stat;
    if (stat(run->scores_path, &scores_stat) == 0 && !S_ISREG(scores_stat.st_mode))
        errx(EXIT_FAILURE, "%s must be a regular file", run->scores_path);
    run->partial_fd = open_partial_file(run->scores_path, run->partial_path);
}

/* A pca_read_block_fn whose user pointer is the run. */
static int read_batch(int64_t first_row, pca_input *batch, void *user)
{
    struct run *run = user;
    const struct run_options *options = &run->checkpoint.options;
    const int64_t rows = run->row_count - first_row < run->batch_rows ? run->row_count - first_row : run->batch_rows;
    const int64_t row_bytes = options->column_count * run->element_size;

    for (int64_t offset = 0; offset < rows * row_bytes;) {
        const ssize_t bytes_read = pread(run->input_fd, (char *)run->batch + offset, rows * row_bytes - offset,
                                         first_row * row_bytes + offset);
        if (bytes_read <= 0) {
            run->read_error = bytes_read < 0 ? strerror(errno) : "it became shorter while it was being read";
            return -1;
        }
        offset += bytes_read;
    }
    *batch = pca_input_row_major(run->batch, (int32_t)options->type, rows, options->column_count);
    return 0;
}

/* `first_row` is the row of the file that error->row counts from. */
static void check_input_status(pca_status status, const struct run *run, int64_t first_row, const pca_error *error)
{
    if (status != PCA_OK) erase_progress();
    if (run->read_error) errx(EXIT_FAILURE, "cannot read %s: %s", run->input_path, run->read_error);
    if (status == PCA_ERR_NOT_FINITE && error->row >= 0)
        errx(EXIT_FAILURE, "%s: row %" PRId64 ", column %" PRId64 " (from 0) is not finite", run->input_path,
             first_row + error->row, error->col);
    check_library_status(status, run->input_path, error);
}

/* Without a terminal there is no progress bar, so each checkpoint logs a line instead. */
static void save_progress(struct run *run)
{
    if (fsync(run->partial_fd) != 0) err(EXIT_FAILURE, "cannot write %s", run->partial_path);
    check_input_unchanged(&run->checkpoint, run->input_fd);
    save_checkpoint(&run->checkpoint);
    if (!isatty(STDERR_FILENO))
        warnx("checkpoint: %" PRId64 " of %" PRId64 " rows scored", run->checkpoint.rows_scored, run->row_count);
}

/* The library decides how many passes to make: one, if the matrix is tall and has at most a few thousand columns. */
static void fit_input(struct run *run)
{
    pca_error error;
    pca_options *options = NULL;
    check_library_status(pca_options_new(&options, &error), "options", &error);
    pca_options_set_components(options, run->checkpoint.options.component_count);
    pca_options_set_scale(options, (int)run->checkpoint.options.scale);
    pca_options_set_progress(options, show_progress, "Fitting");
    const pca_source source = {.rows = run->row_count,
                               .cols = run->checkpoint.options.column_count,
                               .block_axis = PCA_ROW_BLOCKS,
                               .read_block = read_batch,
                               .user = run};
    const pca_status status = pca_fit_source(options, &source, &run->checkpoint.model, &error);
    pca_options_free(options);
    check_input_status(status, run, 0, &error);
    save_progress(run);
}

static void append_scores(const struct run *run, const char *bytes, int64_t size)
{
    for (int64_t offset = 0; offset < size;) {
        const ssize_t bytes_written = write(run->partial_fd, bytes + offset, size - offset);
        if (bytes_written < 0) err(EXIT_FAILURE, "cannot write %s", run->partial_path);
        offset += bytes_written;
    }
}

/* pca_transform_source() would need memory for all the scores, so this transforms and writes one batch at a time. */
static void run_transform_pass(struct run *run, const pca_model *model)
{
    const int64_t k = pca_model_n_components(model), row_bytes = k * run->element_size;
    int64_t *row = &run->checkpoint.rows_scored;

    /* Discard scores after the checkpoint, which may not be synced. If earlier ones are missing, restart at row 0. */
    if (lseek(run->partial_fd, 0, SEEK_END) / row_bytes < *row) *row = 0;
    if (ftruncate(run->partial_fd, *row * row_bytes) != 0 || lseek(run->partial_fd, 0, SEEK_END) < 0)
        err(EXIT_FAILURE, "cannot write %s", run->partial_path);

    char *values = resize_array(NULL, run->batch_rows, row_bytes);
    pca_error error = {};
    for (int64_t batch_count = 1; *row < run->row_count; batch_count++) {
        pca_input batch = {};
        if (read_batch(*row, &batch, run) != 0) check_input_status(PCA_ERR_IO, run, *row, &error);
        const pca_output scores = pca_output_row_major(values, batch.type, batch.rows, k);
        check_input_status(pca_transform(model, &batch, &scores, &error), run, *row, &error);
        append_scores(run, values, batch.rows * row_bytes);
        *row += batch.rows;
        show_progress((double)*row / (double)run->row_count, "Transforming");
        if (batch_count % BATCHES_PER_CHECKPOINT == 0 || *row == run->row_count) save_progress(run);
    }
    free(values);
}

static void print_variances(const pca_model *model)
{
    printf("%" PRId64 " rows, %" PRId64 " columns\n", pca_model_n_samples(model), pca_model_n_features(model));
    for (int64_t i = 0; i < pca_model_n_components(model); i++)
        printf("PC%-4" PRId64 " variance %-18.12g ratio %.6f\n", i + 1, pca_model_explained_variance(model)[i],
               pca_model_explained_variance_ratio(model)[i]);
    flush_standard_output();
}

int main(int argc, char **argv)
{
    static struct run run;
    parse_arguments(argc, argv, &run);
    char *checkpoint_path = concatenate_strings(run.scores_path, ".checkpoint");
    run.checkpoint.path = checkpoint_path;
    run.partial_path = get_partial_path(run.scores_path);
    const char *const paths[] = {run.input_path, run.scores_path, run.partial_path, checkpoint_path, run.model_path};
    check_distinct_files(paths, sizeof paths / sizeof *paths);
    open_input(&run);
    open_partial_scores(&run);

    if (load_checkpoint(&run.checkpoint))
        warnx("resuming with %" PRId64 " rows scored", run.checkpoint.rows_scored);
    else
        fit_input(&run);

    pca_model *model = run.checkpoint.model;
    pca_error error;
    if (run.model_path) check_library_status(pca_model_save(model, run.model_path, &error), "--model", &error);
    run_transform_pass(&run, model);
    commit_partial_file(run.scores_path, run.partial_path, run.partial_fd);
    unlink(checkpoint_path);
    print_variances(model);

    pca_model_free(model);
    close(run.partial_fd);
    close(run.input_fd);
    free(run.batch);
    free(run.partial_path);
    free(checkpoint_path);
    return EXIT_SUCCESS;
}
