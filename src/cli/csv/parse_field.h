/* parse_field.h: classifies and converts the text of one field. */
#pragma once

/* Parses a decimal number whose `decimal_separator` is '.' or ','. Groups of exactly three digits may be separated by
 * the other of those, a space or an apostrophe. A number too large for a double is infinite. */
[[nodiscard]] bool parse_number(const char *field, char decimal_separator, double *value);

/* With either decimal separator. */
bool is_number(const char *field);

/* Empty, or a token such as NA. */
bool is_missing_token(const char *field);

/* Whether both are a number after the same currency sign or before the same unit, as $5 and $7, or 5% and 7%. */
bool have_same_unit(const char *field, const char *other);

/* Whether a spreadsheet could convert the text to a formula, a number, a date or a Boolean. */
bool needs_text_prefix(const char *field);
