/* number_text.h: conversions between doubles and decimal text, independent of the locale. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

constexpr int MAX_DOUBLE_LENGTH = 32;

/* Parses the longest number at the start of [begin, end) with correct rounding, and returns its end, or `begin` if
 * there is none. It has no leading '+' or space. "inf" and "nan" are numbers, and an overflow gives infinity. */
const char *parse_double(const char *begin, const char *end, char decimal_separator, double *value);

/* Writes `value` in the fewest digits that identify it or, if `is_rounded`, in the 15 that a spreadsheet keeps. Returns
 * the end of the text, which has at most MAX_DOUBLE_LENGTH bytes and no terminator. */
char *format_double(char *text, double value, bool is_rounded);

#ifdef __cplusplus
}
#endif
