/* test_unloading.c: repeatedly loads the library with dlopen(), runs a threaded fit and unloads it. */
#include "process_state.h"
#include "test_matrix.h"

#include <dlfcn.h>

static constexpr int ITERATION_COUNT = 25;
static constexpr int ROWS = 8192;
static constexpr int COLS = 63;

static const char *library_path;

#define LOAD_SYMBOL(library, name)                                                                                     \
    typeof(name) *loaded_##name = NULL;                                                                                \
    assert_that((*(void **)&loaded_##name = dlsym(library, #name)) != NULL)

/* Column j of `x` is a Hadamard column times COLS - j, so the variance of component j is that of column j. */
static void load_fit_and_unload(const pca_input *x)
{
    void *library = dlopen(library_path, RTLD_NOW | RTLD_LOCAL);
    if (library == NULL) FAIL("%s", dlerror());
    LOAD_SYMBOL(library, pca_fit);
    LOAD_SYMBOL(library, pca_model_explained_variance);
    LOAD_SYMBOL(library, pca_model_free);
    pca_model *model = NULL;
    assert_ok(loaded_pca_fit(NULL, x, &model, &last_error));
    for (int j = 0; j < COLS; j++) {
        const double variance = (double)((COLS - j) * (COLS - j)) * ROWS / (ROWS - 1);
        assert_near(loaded_pca_model_explained_variance(model)[j], variance, 2e-8 * variance);
    }
    loaded_pca_model_free(model);
    assert_equal(dlclose(library), 0);
}

static void dlclose_leaks_no_library_thread_or_descriptor(void **)
{
    static double elements[ROWS][COLS];
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < COLS; j++) elements[i][j] = get_hadamard_element(i, j + 1) * (COLS - j);
    const pca_input x = pca_input_row_major(elements, PCA_F64, ROWS, COLS);
    const process_state before = get_process_state();
    const int64_t thread_count = count_threads(0);
    for (int iteration = 0; iteration < ITERATION_COUNT; iteration++) {
        assert_that(dlopen(library_path, RTLD_NOW | RTLD_NOLOAD) == NULL);
        load_fit_and_unload(&x);
        assert_process_state(before);
        assert_equal(count_threads(thread_count), thread_count);
    }
}

int main(int argc, char **argv)
{
    library_path = argv[argc - 1];
    const struct CMUnitTest tests[] = {cmocka_unit_test(dlclose_leaks_no_library_thread_or_descriptor)};
    return RUN_SUITE(tests);
}
