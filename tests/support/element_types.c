/* element_types.c: rounds, encodes and decodes elements. The 16-bit formats follow the definitions in IEEE 754. */
#include "element_types.h"

#include <float.h>
#include <math.h>

const element_traits *get_element_traits(int32_t type)
{
    static const element_traits traits[] = {
        [PCA_F64] = {"f64", 8, -DBL_MAX, DBL_MAX, DBL_EPSILON, DBL_MIN},
        [PCA_F32] = {"f32", 4, -FLT_MAX, FLT_MAX, FLT_EPSILON, FLT_MIN},
        [PCA_I8] = {"i8", 1, INT8_MIN, .max = INT8_MAX},
        [PCA_U8] = {"u8", 1, 0, .max = UINT8_MAX},
        [PCA_I16] = {"i16", 2, INT16_MIN, .max = INT16_MAX},
        [PCA_U16] = {"u16", 2, 0, .max = UINT16_MAX},
        [PCA_I32] = {"i32", 4, INT32_MIN, .max = INT32_MAX},
        [PCA_I64] = {"i64", 8, -0x1p62, .max = 0x1p62},
        [PCA_F16] = {"f16", 2, -65504, 65504, 0x1p-10, 0x1p-14},
        [PCA_BF16] = {"bf16", 2, -0x1.fep127, 0x1.fep127, 0x1p-7, 0x1p-126},
    };
    return &traits[type];
}

double get_ulp(double value, int32_t type)
{
    const element_traits *traits = get_element_traits(type);
    return ldexp(traits->epsilon, ilogb(fmax(fabs(value), traits->min_normal)));
}

double round_value(double value, int32_t type)
{
    const element_traits *traits = get_element_traits(type);
    if (is_integer(type)) return fmax(traits->min, fmin(traits->max, rint(value)));
    if (type == PCA_F32) return (float)value;
    if (type == PCA_F64 || !isfinite(value)) return value;
    const double ulp = get_ulp(value, type), rounded = rint(value / ulp) * ulp;
    return fabs(rounded) <= traits->max ? rounded : copysign(INFINITY, value);
}

static double decode_half(uint16_t bits, int32_t type)
{
    const element_traits *traits = get_element_traits(type);
    const int binade_size = (int)(1 / traits->epsilon);
    const int exponent = (bits & 0x7fff) / binade_size, fraction = bits % binade_size;
    const double sign = bits & 0x8000 ? -1 : 1;
    if (exponent == 0x7fff / binade_size) return fraction == 0 ? sign * INFINITY : NAN;
    if (exponent == 0) return sign * fraction * traits->epsilon * traits->min_normal;
    return sign * ldexp((1 + fraction * traits->epsilon) * traits->min_normal, exponent - 1);
}

static uint16_t encode_half(double value, int32_t type)
{
    if (isnan(value)) return 0x7fff;
    const element_traits *traits = get_element_traits(type);
    const int binade_size = (int)(1 / traits->epsilon), sign = signbit(value) ? 0x8000 : 0;
    const double magnitude = fabs(round_value(value, type));
    if (isinf(magnitude)) return (uint16_t)(sign + 0x8000 - binade_size);
    const int binade = ilogb(fmax(magnitude / traits->min_normal, 1));
    return (uint16_t)(sign + binade * binade_size + (int)(magnitude / get_ulp(magnitude, type)));
}

double read_element(const void *array, int32_t type, int64_t index)
{
    switch (type) {
    case PCA_F64: return ((const double *)array)[index];
    case PCA_F32: return ((const float *)array)[index];
    case PCA_I8: return ((const int8_t *)array)[index];
    case PCA_U8: return ((const uint8_t *)array)[index];
    case PCA_I16: return ((const int16_t *)array)[index];
    case PCA_U16: return ((const uint16_t *)array)[index];
    case PCA_I32: return ((const int32_t *)array)[index];
    case PCA_I64: return (double)((const int64_t *)array)[index];
    default: return decode_half(((const uint16_t *)array)[index], type);
    }
}

void write_element(void *array, int32_t type, int64_t index, double value)
{
    switch (type) {
    case PCA_F64: ((double *)array)[index] = value; break;
    case PCA_F32: ((float *)array)[index] = (float)value; break;
    case PCA_I8: ((int8_t *)array)[index] = (int8_t)value; break;
    case PCA_U8: ((uint8_t *)array)[index] = (uint8_t)value; break;
    case PCA_I16: ((int16_t *)array)[index] = (int16_t)value; break;
    case PCA_U16: ((uint16_t *)array)[index] = (uint16_t)value; break;
    case PCA_I32: ((int32_t *)array)[index] = (int32_t)value; break;
    case PCA_I64: ((int64_t *)array)[index] = (int64_t)value; break;
    default: ((uint16_t *)array)[index] = encode_half(value, type); break;
    }
}
