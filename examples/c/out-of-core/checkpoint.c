/* checkpoint.c: reads and writes the checkpoint file, a header followed by the output of pca_model_to_bytes(). */
#include "checkpoint.h"

#include "cli/support/cli_util.h"
#include "cli/support/output_file.h"

#include <err.h>
#include <errno.h>
#include <stdlib.h>

/* Native byte order: `input_id` contains an inode number, so a checkpoint is not portable anyway. */
struct header {
    char magic[8];
    int64_t input_id[6];
    struct run_options options;
    int64_t rows_scored;
};

static struct header make_header(const struct checkpoint *checkpoint)
{
    /* Unlike the modification time, the change time cannot be copied from another file or set back. */
    const struct stat *input = &checkpoint->input_stat;
    return (struct header){.magic = "PCACKP2",
                           .input_id = {(int64_t)input->st_ino, input->st_size, input->st_mtim.tv_sec,
                                        input->st_mtim.tv_nsec, input->st_ctim.tv_sec, input->st_ctim.tv_nsec},
                           .options = checkpoint->options,
                           .rows_scored = checkpoint->rows_scored};
}

void save_checkpoint(const struct checkpoint *checkpoint)
{
    const struct header header = make_header(checkpoint);
    pca_error error;
    size_t size = 0;
    check_library_status(pca_model_to_bytes(checkpoint->model, NULL, 0, &size, &error), checkpoint->path, &error);
    void *bytes = resize_array(NULL, size, 1);
    check_library_status(pca_model_to_bytes(checkpoint->model, bytes, size, &size, &error), checkpoint->path, &error);

    struct output_file output = open_output_file(checkpoint->path);
    fwrite(&header, sizeof header, 1, output.file);
    fwrite(bytes, 1, size, output.file);
    commit_output_file(&output);
    free(bytes);
}

void check_input_unchanged(const struct checkpoint *checkpoint, int descriptor)
{
    struct checkpoint current = *checkpoint;
    if (fstat(descriptor, &current.input_stat) != 0) err(EXIT_FAILURE, "cannot check the input");
    const struct header before = make_header(checkpoint), after = make_header(&current);
    if (memcmp(before.input_id, after.input_id, sizeof before.input_id) != 0)
        errx(EXIT_FAILURE, "the input changed during the run; delete any %s and start again", checkpoint->path);
}

[[noreturn]] static void exit_with_resume_error(const struct checkpoint *checkpoint, const char *reason)
{
    errx(EXIT_FAILURE, "cannot resume from %s: %s; delete it to start again", checkpoint->path, reason);
}

bool load_checkpoint(struct checkpoint *checkpoint)
{
    FILE *file = fopen(checkpoint->path, "rb");
    if (!file && errno == ENOENT) return false;
    struct stat file_stat;
    if (!file || fstat(fileno(file), &file_stat) != 0) err(EXIT_FAILURE, "cannot read %s", checkpoint->path);

    const struct header expected = make_header(checkpoint);
    struct header actual;
    if (fread(&actual, sizeof actual, 1, file) != 1 || memcmp(actual.magic, expected.magic, sizeof actual.magic) != 0 ||
        actual.rows_scored < 0)
        exit_with_resume_error(checkpoint, "it is not a checkpoint");
    if (memcmp(actual.input_id, expected.input_id, sizeof actual.input_id) != 0)
        exit_with_resume_error(checkpoint, "it was made for another file, or the input has changed since");
    if (memcmp(&actual.options, &expected.options, sizeof actual.options) != 0)
        exit_with_resume_error(checkpoint, "it was made with other --columns, --components, --type or --scale");

    const size_t size = (size_t)file_stat.st_size - sizeof actual;
    void *bytes = resize_array(NULL, size, 1);
    pca_error error;
    const pca_status status = pca_model_from_bytes(bytes, fread(bytes, 1, size, file), &checkpoint->model, &error);
    free(bytes);
    fclose(file);
    if (status != PCA_OK) exit_with_resume_error(checkpoint, error.message);
    checkpoint->rows_scored = actual.rows_scored;
    return true;
}
