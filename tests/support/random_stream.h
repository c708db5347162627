/* random_stream.h: builds a stream from random batches, merges and serialization round trips. */
#pragma once

#include "property_test.h"
#include "random.h"

/* Returns a stream of all the rows of `test`. Each stream that goes into it is created or loaded with `options`. */
pca_stream *build_random_stream(const test_case *test, const fit_options *options, rng *generator);
