/* layout.c: pins the constants, sizes and offsets that bindings copy by hand. Compiling it is the test.
 * abidiff cannot do this alone: it does not see an enum that no signature names. */
#include <pca/pca.h>

#define PIN_CONSTANT(name, value) _Static_assert((name) == (value), #name " has changed")
#define PIN_SIZE(type, size) _Static_assert(sizeof(type) == (size), "the size of " #type " has changed")
#define PIN_FIELD(type, field, offset, size)                                                                           \
    _Static_assert(offsetof(type, field) == (offset) && sizeof(((type *)NULL)->field) == (size),                       \
                   #type "." #field " has moved or changed size")

PIN_CONSTANT(PCA_OK, 0);
PIN_CONSTANT(PCA_ERR_ARGUMENT, 1);
PIN_CONSTANT(PCA_ERR_SHAPE, 2);
PIN_CONSTANT(PCA_ERR_NOT_FINITE, 3);
PIN_CONSTANT(PCA_ERR_MEMORY, 4);
PIN_CONSTANT(PCA_ERR_TOO_LARGE, 5);
PIN_CONSTANT(PCA_ERR_CONVERGENCE, 6);
PIN_CONSTANT(PCA_ERR_CANCELLED, 7);
PIN_CONSTANT(PCA_ERR_IO, 8);
PIN_CONSTANT(PCA_ERR_FORMAT, 9);
PIN_CONSTANT(PCA_ERR_UNSUPPORTED, 10);
PIN_CONSTANT(PCA_ERR_SINGULAR, 11);

PIN_CONSTANT(PCA_F64, 1);
PIN_CONSTANT(PCA_F32, 2);
PIN_CONSTANT(PCA_I8, 3);
PIN_CONSTANT(PCA_U8, 4);
PIN_CONSTANT(PCA_I16, 5);
PIN_CONSTANT(PCA_U16, 6);
PIN_CONSTANT(PCA_I32, 7);
PIN_CONSTANT(PCA_I64, 8);
PIN_CONSTANT(PCA_F16, 9);
PIN_CONSTANT(PCA_BF16, 10);

PIN_CONSTANT(PCA_DENSE, 0);
PIN_CONSTANT(PCA_CSR, 1);
PIN_CONSTANT(PCA_CSC, 2);

PIN_CONSTANT(PCA_BACKEND_AUTO, 0);
PIN_CONSTANT(PCA_BACKEND_EIGEN, 1);
PIN_CONSTANT(PCA_BACKEND_SVD, 2);
PIN_CONSTANT(PCA_BACKEND_KRYLOV, 3);
PIN_CONSTANT(PCA_ENGINE_AUTO, 0);
PIN_CONSTANT(PCA_ENGINE_NATIVE, 1);
PIN_CONSTANT(PCA_ENGINE_CBLAS, 2);

PIN_CONSTANT(PCA_ROW_BLOCKS, 0);
PIN_CONSTANT(PCA_COLUMN_BLOCKS, 1);
PIN_CONSTANT(PCA_MISSING_ERROR, 0);
PIN_CONSTANT(PCA_MISSING_MEAN, 1);
PIN_CONSTANT(PCA_MISSING_EM, 2);

PIN_SIZE(pca_status, 4);
PIN_SIZE(pca_backend, 4);

PIN_SIZE(pca_error, 288);
PIN_FIELD(pca_error, row, 0, 8);
PIN_FIELD(pca_error, col, 8, 8);
PIN_FIELD(pca_error, reserved, 16, 16);
PIN_FIELD(pca_error, message, 32, 256);

/* The views hold pointers; these are their layouts on 64-bit platforms. */
PIN_SIZE(pca_input, 104);
PIN_FIELD(pca_input, values, 0, 8);
PIN_FIELD(pca_input, rows, 8, 8);
PIN_FIELD(pca_input, cols, 16, 8);
PIN_FIELD(pca_input, type, 24, 4);
PIN_FIELD(pca_input, format, 28, 4);
PIN_FIELD(pca_input, row_stride, 32, 8);
PIN_FIELD(pca_input, col_stride, 40, 8);
PIN_FIELD(pca_input, weights, 48, 8);
PIN_FIELD(pca_input, offsets, 56, 8);
PIN_FIELD(pca_input, indices, 64, 8);
PIN_FIELD(pca_input, stored, 72, 8);
PIN_FIELD(pca_input, offset_type, 80, 4);
PIN_FIELD(pca_input, index_type, 84, 4);
PIN_FIELD(pca_input, reserved, 88, 16);

PIN_SIZE(pca_output, 48);
PIN_FIELD(pca_output, values, 0, 8);
PIN_FIELD(pca_output, rows, 8, 8);
PIN_FIELD(pca_output, cols, 16, 8);
PIN_FIELD(pca_output, type, 24, 4);
PIN_FIELD(pca_output, reserved, 28, 4);
PIN_FIELD(pca_output, row_stride, 32, 8);
PIN_FIELD(pca_output, col_stride, 40, 8);

PIN_SIZE(pca_source, 80);
PIN_FIELD(pca_source, rows, 0, 8);
PIN_FIELD(pca_source, cols, 8, 8);
PIN_FIELD(pca_source, block_axis, 16, 4);
PIN_FIELD(pca_source, reserved0, 20, 4);
PIN_FIELD(pca_source, read_block, 24, 8);
PIN_FIELD(pca_source, user, 32, 8);
PIN_FIELD(pca_source, weights, 40, 8);
PIN_FIELD(pca_source, reserved, 48, 32);
