/* types.h: the element types of inputs and outputs, and the compute types of products, as table rows. */
#pragma once

#include "base/half.h"
#include "base/int_math.h"

#include <float.h>
#include <pca/pca.h>
#include <stddef.h>

/* X(constant, C type, name in messages, machine epsilon, smallest normal value, whether f32 holds every value,
 * argument). The epsilon of an integer type is 0. */
#define PCA_ELEMENT_TYPES(X, argument)                                                                                 \
    X(PCA_F64, double, "double", DBL_EPSILON, DBL_MIN, false, argument)                                                \
    X(PCA_F32, float, "float", FLT_EPSILON, FLT_MIN, true, argument)                                                   \
    X(PCA_I8, int8_t, "int8", 0, 0, true, argument)                                                                    \
    X(PCA_U8, uint8_t, "uint8", 0, 0, true, argument)                                                                  \
    X(PCA_I16, int16_t, "int16", 0, 0, true, argument)                                                                 \
    X(PCA_U16, uint16_t, "uint16", 0, 0, true, argument)                                                               \
    X(PCA_I32, int32_t, "int32", 0, 0, false, argument)                                                                \
    X(PCA_I64, int64_t, "int64", 0, 0, false, argument)                                                                \
    X(PCA_F16, pca_f16, "float16", 0x1p-10, 0x1p-14, true, argument)                                                   \
    X(PCA_BF16, pca_bf16, "bfloat16", 0x1p-7, FLT_MIN, true, argument)

/* X(C type, argument) for the types of sparse indices and offsets. */
#define PCA_INDEX_TYPES(X, argument) X(int32_t, argument) X(int64_t, argument)

typedef struct pca_element_traits {
    const char *name;
    int64_t size;
    double epsilon, min_normal;
    bool is_exact_in_f32;
} pca_element_traits;

/* `type` must be one of the constants in PCA_ELEMENT_TYPES. */
static inline const pca_element_traits *pca_get_element_traits(int32_t type)
{
#define PCA_TRAITS_ROW(constant, element, name, epsilon, min_normal, is_exact, _)                                      \
    [constant] = {name, sizeof(element), epsilon, min_normal, is_exact},
    static const pca_element_traits rows[] = {PCA_ELEMENT_TYPES(PCA_TRAITS_ROW, )};
    return &rows[type];
}

static inline int64_t pca_get_element_size(int32_t type)
{
    return pca_get_element_traits(type)->size;
}

static inline bool pca_is_exact_in_f32(int32_t type)
{
    return pca_get_element_traits(type)->is_exact_in_f32;
}

/* Whether input of `type` has the accuracy bounds of f32, and so may be fitted in f32: f32, f16 and bf16. */
static inline bool pca_has_f32_bounds(int32_t type)
{
    return pca_get_element_traits(type)->epsilon >= (double)FLT_EPSILON;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and case labels
/* The constant of the C type `element`. A type that is not in PCA_ELEMENT_TYPES does not compile. */
#define PCA_GENERIC_ROW(constant, element, ...) , element : (constant)
#define PCA_TYPE_OF(element) _Generic((element) {} PCA_ELEMENT_TYPES(PCA_GENERIC_ROW, ))

/* The value of element `index` of `array`, in an arithmetic type that holds it exactly. */
#define PCA_READ_ELEMENT(element, array, index)                                                                        \
    _Generic((element){},                                                                                              \
        pca_f16: pca_widen_f16(((const pca_f16 *)(array))[index]),                                                     \
        pca_bf16: pca_widen_bf16(((const pca_bf16 *)(array))[index]),                                                  \
        default: ((const element *)(array))[index])

/* A switch on `type` whose CASES are PCA_CASE()s, each of which runs STATEMENT(element). No case handles an unlisted
 * type: that is undefined behavior, which -fsanitize=undefined reports. */
#define PCA_CASE(element, STATEMENT)                                                                                   \
    case PCA_TYPE_OF(element): STATEMENT(element); break;
#define PCA_SWITCH_TYPE(type, CASES)                                                                                   \
    switch (type) {                                                                                                    \
        CASES default : unreachable();                                                                                 \
    }
// NOLINTEND(bugprone-macro-parentheses)

/* Run STATEMENT(C type) for `type`: any element type, a type of sparse indices and offsets, or a type of outputs. */
#define PCA_TYPE_CASE(constant, element, name, epsilon, min_normal, is_exact, STATEMENT)                               \
    case constant: STATEMENT(element); break;
#define PCA_FOR_TYPE(type, STATEMENT) PCA_SWITCH_TYPE(type, PCA_ELEMENT_TYPES(PCA_TYPE_CASE, STATEMENT))
#define PCA_FOR_INDEX_TYPE(type, STATEMENT) PCA_SWITCH_TYPE(type, PCA_INDEX_TYPES(PCA_CASE, STATEMENT))
#define PCA_FOR_OUTPUT_TYPE(type, STATEMENT)                                                                           \
    PCA_SWITCH_TYPE(type, PCA_CASE(double, STATEMENT) PCA_CASE(float, STATEMENT) PCA_CASE(pca_f16, STATEMENT)          \
                              PCA_CASE(pca_bf16, STATEMENT))

/* Returns element `index` of an array of one of PCA_INDEX_TYPES. GCC unswitches loops on this two-way test, but leaves
 * the branch of PCA_FOR_INDEX_TYPE() inside them. */
static inline int64_t pca_get_integer(const void *array, int32_t type, int64_t index)
{
#define PCA_COUNT_ROW(...) +1 // NOLINT(bugprone-macro-parentheses)
    static_assert(PCA_INDEX_TYPES(PCA_COUNT_ROW, ) == 2, "pca_get_integer() must handle every index type");
    return type == PCA_I32 ? ((const int32_t *)array)[index] : ((const int64_t *)array)[index];
}

/* The arithmetic of a product, in ascending order of precision. Every sum is finally accumulated in f64. */
typedef enum pca_compute_type : uint8_t {
    PCA_COMPUTE_I16, /* packed as f32, then quantized to 16-bit integers */
    PCA_COMPUTE_F32,
    PCA_COMPUTE_F64
} pca_compute_type;

static inline int32_t pca_get_packed_type(pca_compute_type compute_type)
{
    return compute_type == PCA_COMPUTE_F64 ? PCA_F64 : PCA_F32;
}

/* Rows of f64 that a kernel writes, or reads as vectors, are padded to a multiple of PCA_PAD elements. */
constexpr int PCA_PAD = 8;

static inline int64_t pca_pad_size(int64_t size)
{
    return pca_round_up(size, PCA_PAD);
}

/* Flags of a product C = AB. */
constexpr int PCA_TRANSPOSE = 1; /* C = A'B */
constexpr int PCA_ADD = 2;       /* C += AB */
