/* number_text.cpp: C entry points for fast_float and std::to_chars, which are several times as fast as strtod() and
 * snprintf(). */
#include "cli/support/number_text.h"

#include <charconv>
#include <cmath>
#include <fast_float/fast_float.h>

const char *parse_double(const char *begin, const char *end, char decimal_separator, double *value)
{
    const fast_float::parse_options options(fast_float::chars_format::general, decimal_separator);
    return fast_float::from_chars_advanced(begin, end, *value, options).ptr;
}

char *format_double(char *text, double value, bool is_rounded)
{
    char *const end = text + MAX_DOUBLE_LENGTH;
    const double magnitude = std::fabs(value);
    if (!(magnitude >= 1e-4 && magnitude < 1e15))
        return (is_rounded ? std::to_chars(text, end, value, std::chars_format::general, 15)
                           : std::to_chars(text, end, value))
            .ptr;
    /* Rounding the value and then finding its shortest text is twice as fast as formatting to a precision. */
    if (is_rounded) {
        double scale = 1;
        while (magnitude * scale < 1e14) scale *= 10;
        value = std::rint(value * scale) / scale;
    }
    return std::to_chars(text, end, value, std::chars_format::fixed).ptr;
}
