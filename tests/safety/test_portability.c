/* test_portability.c: a model and a stream saved on one architecture load on another.
 *
 * Usage: test_portability DIRECTORY save|load */
#include "assert_accuracy.h"
#include "assert_transform.h"
#include "random.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static constexpr int64_t ROWS = 200;
static constexpr int64_t COLS = 21;
static const fit_options FIT_OPTIONS = {.count = 9, .scale = true, .whiten = true};

/* The values are integers, so the matrix is bit-identical on every architecture. */
static test_matrix generate_integer_matrix(void)
{
    rng generator = {1};
    const test_matrix x = make_zero_matrix(ROWS, COLS);
    for (int64_t i = 0; i < ROWS; i++)
        for (int64_t j = 0; j < COLS; j++)
            get_row(&x, i)[j] = (j > 0 ? get_row(&x, i)[j - 1] : 1e12) + (double)random_between(&generator, -99, 99);
    return x;
}

static void model_and_partial_stream_are_saved(void **)
{
    test_matrix x = generate_integer_matrix();
    const test_matrix first_half = slice_rows(&x, 0, ROWS / 2);
    pca_model *model = fit_matrix(&FIT_OPTIONS, &x);
    assert_ok(pca_model_save(model, "model.pca", &last_error));

    pca_stream *stream = stream_matrix(&FIT_OPTIONS, &first_half, 7);
    const byte_buffer serialized = serialize_stream(stream);
    FILE *file = fopen("stream.pca", "wb");
    assert_that(file != NULL && fwrite(serialized.data, serialized.size, 1, file) == 1 && fclose(file) == 0);
    free(serialized.data);
    pca_stream_free(stream);
    pca_model_free(model);
    free_matrix(&x);
}

static void loaded_model_is_accurate_and_reserializes_identically(void **)
{
    test_matrix x = generate_integer_matrix();
    reference expected = compute_reference(&x, &FIT_OPTIONS);
    pca_model *model = NULL;
    assert_ok(pca_model_load("model.pca", &model, &last_error));
    assert_accuracy(model, &expected, &FIT_OPTIONS, get_tolerance(&FIT_OPTIONS, PCA_F64, false));
    test_matrix scores = transform_matrix(model, &x);
    assert_scores(&(row_check){model, &expected, 1e-8}, &x, &scores);

    const byte_buffer file_bytes = read_file("model.pca"), reserialized = serialize_model(model);
    assert_that(reserialized.size == file_bytes.size &&
                memcmp(reserialized.data, file_bytes.data, file_bytes.size) == 0);
    free(file_bytes.data);
    free(reserialized.data);
    free_matrix(&scores);
    pca_model_free(model);
    free_reference(&expected);
    free_matrix(&x);
}

static void loaded_stream_resumes_to_an_accurate_model(void **)
{
    test_matrix x = generate_integer_matrix();
    const test_matrix second_half = slice_rows(&x, ROWS / 2, ROWS / 2);
    const byte_buffer file_bytes = read_file("stream.pca");
    pca_stream *stream = NULL;
    assert_ok(pca_stream_from_bytes(NULL, file_bytes.data, file_bytes.size, &stream, &last_error));
    assert_stream_bytes(stream, &file_bytes);
    add_rows(stream, &second_half);
    pca_model *model = fit_stream(stream, &FIT_OPTIONS);
    assert_accurate_fit(model, &x, &FIT_OPTIONS);
    pca_model_free(model);
    pca_stream_free(stream);
    free(file_bytes.data);
    free_matrix(&x);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest save_tests[] = {cmocka_unit_test(model_and_partial_stream_are_saved)};
    const struct CMUnitTest load_tests[] = {cmocka_unit_test(loaded_model_is_accurate_and_reserializes_identically),
                                            cmocka_unit_test(loaded_stream_resumes_to_an_accurate_model)};
    if (argc != 3 || chdir(argv[1]) != 0) return EXIT_FAILURE;
    return strcmp(argv[2], "save") == 0 ? RUN_SUITE(save_tests) : RUN_SUITE(load_tests);
}
