/* random_stream.c: builds a stream from random batches, merges and serialization round trips. */
#include "random_stream.h"

#include <math.h>

constexpr int64_t MAX_STREAM_COUNT = 6;

static int64_t sample_batch_size(rng *generator, int64_t max_size, int64_t remaining_rows)
{
    if (random_bernoulli(generator, 0.05)) return 0;
    return min_int(remaining_rows, random_bernoulli(generator, 0.3) ? 1 : random_between(generator, 1, max_size));
}

/* Adds the rows of `test` to random elements of `streams`, in batches of random size, type and layout. */
static void distribute_rows(const test_case *test, pca_stream **streams, int64_t stream_count, rng *generator)
{
    const int64_t max_size = (int64_t)random_magnitude(generator, 0, log10(2 * (double)test->x.rows));
    for (int64_t first_row = 0; first_row < test->x.rows;) {
        const test_matrix batch =
            slice_rows(&test->x, first_row, sample_batch_size(generator, max_size, test->x.rows - first_row));
        const layout input_layout = random_bernoulli(generator, 0.5)
                                        ? test->spec.layout
                                        : (layout)random_between(generator, 0, LAYOUT_COUNT - 1);
        /* Scaling depends on the least precise type of any batch. */
        const bool keeps_type =
            random_bernoulli(generator, 0.8) || (test->spec.options.scale && has_f32_bounds(test->spec.type));
        typed_matrix matrix = make_typed_matrix(&batch, keeps_type ? test->spec.type : PCA_F64, input_layout);
        assert_ok(pca_stream_add(streams[random_between(generator, 0, stream_count - 1)], &matrix.view, &last_error));
        free_typed_matrix(&matrix);
        first_row += batch.rows;
    }
}

/* Merges random pairs, some after a serialization round trip, until only streams[0] remains. */
static void merge_streams(const fit_options *options, pca_stream **streams, int64_t stream_count, rng *generator)
{
    for (; stream_count > 1; stream_count--) {
        const int64_t index = random_between(generator, 0, stream_count - 1);
        pca_stream *source_stream = streams[index];
        streams[index] = streams[stream_count - 1];
        pca_stream *copy = random_bernoulli(generator, 0.4) ? reload_stream(options, source_stream) : nullptr;
        assert_ok(pca_stream_merge(streams[random_between(generator, 0, stream_count - 2)], copy ? copy : source_stream,
                                   &last_error));
        pca_stream_free(copy);
        pca_stream_free(source_stream);
    }
}

pca_stream *build_random_stream(const test_case *test, const fit_options *options, rng *generator)
{
    pca_stream *streams[MAX_STREAM_COUNT] = {};
    const int64_t stream_count = random_between(generator, 1, MAX_STREAM_COUNT);
    for (int64_t s = 0; s < stream_count; s++) streams[s] = create_stream(options, test->x.cols);
    distribute_rows(test, streams, stream_count, generator);
    merge_streams(options, streams, stream_count, generator);
    assert_equal(pca_stream_n_samples(streams[0]), test->expected.n);
    assert_equal(pca_stream_n_features(streams[0]), test->expected.d);
    return streams[0];
}
