/* call_cases.h: test cases for every API call that returns a status, on every code path. */
#pragma once

#include "base/trace.h"
#include "case_spec.h"
#include "test_source.h"

/* The tests select ranges of these, so their order matters. */
typedef enum api_call : uint8_t {
    FIT,
    FIT_COVARIANCE,
    STREAM_FIT,
    CROSS_VALIDATE,
    STREAM_ADD, /* The last call that reports progress. */
    STREAM_MERGE,
    STREAM_NEW,
    STREAM_TO_BYTES,
    STREAM_FROM_BYTES,
    FROM_PARTS, /* The fixture of this and each later call has a model. */
    TRUNCATE,
    TRANSFORM,
    INVERSE_TRANSFORM,
    IMPUTE,
    LOG_LIKELIHOOD,
    DISTANCES,
    DISTANCE_LIMITS,
    SAVE,
    LOAD,
    TO_BYTES,
    FROM_BYTES,
    ESTIMATE_COST,
    SET_FEATURE_NAMES,
    SET_COLUMN_VALUES,
    OPTIONS_NEW
} api_call;

typedef unsigned _BitInt(128) path_set;
#define PATH(name) ((path_set)1 << PCA_PATH_##name)
static_assert(PCA_PATH_COUNT < 128);

typedef struct api_call_case {
    const char *name;
    api_call call;
    case_spec spec;
    int64_t batch_rows;      /* A stream is filled with the matrix in batches of this size. STREAM_ADD adds one more. */
    block_spec blocks;       /* If it has a size, FIT and TRANSFORM read the matrix from a source. */
    double missing_fraction; /* This fraction of the elements is set to NaN. */
    bool has_names;          /* The fixture's model has feature names. */
    path_set paths;          /* The call takes at least these, with AVX2 and a default of one thread. */
} api_call_case;

extern const api_call_case CALL_CASES[];

/* In a light run, the count excludes the slowest cases. */
int64_t get_call_case_count(void);

static inline bool is_fit_call(api_call call)
{
    return call <= STREAM_FIT;
}
