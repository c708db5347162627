/* fixture.h: sets up a call case, invokes it and checks the result, so that tests can repeat it under any condition. */
#pragma once

#include "assert_accuracy.h"
#include "call_cases.h"

/* The inputs of a call. No call modifies them, so threads may share a fixture. */
typedef struct call_fixture {
    api_call_case call_case;
    test_matrix x, operand; /* `operand` is a covariance matrix or scores, for the calls that take one. */
    typed_matrix matrix;
    reference *reference; /* Computed on first use, on the main thread. */
    pca_options *options;
    pca_model *model;
    byte_buffer serialized;
    char path[64];
} call_fixture;

call_fixture create_fixture(const api_call_case *call_case, pca_progress_fn progress);
void free_fixture(call_fixture *fixture);

/* Invokes the call without faults, and returns its result as bytes, for free(). */
byte_buffer compute_expected_bytes(const call_fixture *fixture);

/* The fixture and the expected bytes of each of the CALL_CASES. */
typedef struct fixture_set {
    call_fixture *fixtures;
    byte_buffer *expected;
} fixture_set;

fixture_set create_fixture_set(pca_progress_fn progress);
void free_fixture_set(fixture_set *set);

/* One invocation of the call of a fixture, with the objects that it modifies or creates. */
typedef struct call_invocation {
    const call_fixture *fixture;
    pca_status status;
    pca_error error;
    pca_stream *stream, *other_stream;
    test_source *source;
    byte_buffer stream_before, output;
    pca_model *new_model;
    pca_stream *new_stream;
    pca_options *new_options;
    pca_model *modified_model; /* For a setter, which must not modify the fixture. */
    pca_options *modified_options;
} call_invocation;

call_invocation prepare_invocation(const call_fixture *fixture);
/* Makes only the API call, with no assertion, so any thread may run it. */
void run_invocation(call_invocation *invocation);
void free_invocation(call_invocation *invocation);

/* Asserts that the call returned `expected` with a message, created no handle, and left its stream unchanged. */
void assert_clean_failure(const call_invocation *invocation, pca_status expected);

/* Asserts that a fit or a cross-validation succeeded and meets the accuracy bounds. */
void assert_accurate_result(const call_invocation *invocation);

/* Asserts that the call succeeded, with a result that is bit-identical to `expected`. */
void assert_result_bytes(const call_invocation *invocation, const byte_buffer *expected);
