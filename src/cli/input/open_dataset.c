/* open_dataset.c: identifies a file's format by its first bytes. */
#include "cli/input/open_dataset.h"

#include "cli/input/readers.h"
#include "cli/support/cli_util.h"

#include <err.h>
#include <inttypes.h>

static const struct format_info {
    const char *name, *magic, *suffix;
} FORMATS[FORMAT_COUNT] = {
    [FORMAT_CSV] = {"CSV", nullptr, nullptr},
    [FORMAT_NPY] = {"NumPy .npy", NPY_MAGIC, ".npy"},
    [FORMAT_MATRIX_MARKET] = {"Matrix Market", MATRIX_MARKET_MAGIC, ".mtx"},
    [FORMAT_BED] = {"PLINK .bed", BED_MAGIC, ".bed"},
};

static enum file_format detect_format(const struct input_file *file)
{
    for (int format = FORMAT_NPY; format < FORMAT_COUNT; format++)
        if (starts_with_bytes(file, FORMATS[format].magic)) return format;
    for (int format = FORMAT_NPY; format < FORMAT_COUNT; format++)
        if (has_suffix(file->path, FORMATS[format].suffix))
            exit_at(locate_file(file->path), "byte 0: the file does not start with the signature of the %s format",
                    FORMATS[format].name);
    if (starts_with_bytes(file, "PK\x03\x04"))
        exit_at(locate_file(file->path), "this is a ZIP archive, such as .xlsx or .npz; save the data as CSV or .npy");
    return FORMAT_CSV;
}

/* `*path` receives the companion file's path, for free(). */
static struct input_file open_companion_file(const struct input_file *bed, const char *suffix, char **path)
{
    if (!has_suffix(bed->path, ".bed"))
        exit_at(locate_file(bed->path), "PLINK data must be in a file named NAME.bed, beside NAME.bim and NAME.fam");
    *path = copy_string(bed->path);
    memcpy(*path + strlen(*path) - strlen(suffix), suffix, strlen(suffix) + 1);
    return open_input_file(*path);
}

static struct dataset *open_format(enum file_format format, struct input_file file, const struct read_options *options)
{
    if (format == FORMAT_CSV) return open_csv(file, options);
    if (format == FORMAT_NPY) return open_npy(file, options);
    if (format == FORMAT_MATRIX_MARKET) return open_matrix_market(file, options);
    char *variant_path = nullptr, *sample_path = nullptr;
    const struct input_file variants = open_companion_file(&file, ".bim", &variant_path);
    struct dataset *dataset = open_bed(file, variants, open_companion_file(&file, ".fam", &sample_path), options);
    free(sample_path);
    free(variant_path);
    return dataset;
}

struct dataset *open_dataset(const struct read_options *options)
{
    const struct input_file file = open_input_file(options->path);
    const enum file_format format = detect_format(&file);
    if (options->unsupported_options[format])
        errx(EXIT_USAGE, "--%s does not apply to %s, which is a %s file", options->unsupported_options[format],
             file.path, FORMATS[format].name);
    struct dataset *dataset = open_format(format, file, options);
    dataset->format = format;

    const struct string_list *expected = &options->expected_features;
    if (expected->count > 0 && (size_t)dataset->feature_count != expected->count)
        exit_at(locate_file(file.path), "there are %" PRId64 " numeric columns, but the model needs %zu",
                dataset->feature_count, expected->count);
    if (expected->strings && !dataset->feature_names && format == FORMAT_CSV)
        warn_at(locate_file(file.path), "the columns have no names, so they are matched to the model by position");
    return dataset;
}

void close_dataset(struct dataset *dataset)
{
    dataset->close(dataset);
}
