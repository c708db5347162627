/* parse_field.c: classifies and converts the text of one field. */
#include "cli/csv/parse_field.h"

#include "cli/support/number_text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <wchar.h>
#include <wctype.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* The exact decimal form of any double is shorter. */
constexpr size_t MAX_NUMBER_LENGTH = 1100;

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool consume_prefix(const char **cursor, const char *prefix)
{
    if (**cursor != *prefix || strncmp(*cursor, prefix, strlen(prefix)) != 0) return false;
    *cursor += strlen(prefix);
    return true;
}

static bool consume_group_separator(const char **cursor, char decimal_separator)
{
    return consume_prefix(cursor, decimal_separator == '.' ? "," : ".") || consume_prefix(cursor, " ") ||
           consume_prefix(cursor, "'") || consume_prefix(cursor, "\u00A0") || consume_prefix(cursor, "\u202F") ||
           consume_prefix(cursor, "\u2019");
}

static size_t copy_digits(const char **cursor, char **output)
{
    size_t count = 0;
    for (; is_digit(**cursor); count++) *(*output)++ = *(*cursor)++;
    return count;
}

bool parse_number(const char *field, char decimal_separator, double *value)
{
    const bool is_negative = consume_prefix(&field, "-") || consume_prefix(&field, "\u2212");
    if (!is_negative) consume_prefix(&field, "+");
    if ((!is_digit(*field) && *field != decimal_separator) || strlen(field) >= MAX_NUMBER_LENGTH) return false;

    char ungrouped[MAX_NUMBER_LENGTH], *end = ungrouped;
    const size_t leading_count = copy_digits(&field, &end);
    if (leading_count >= 1 && leading_count <= 3 && ungrouped[0] != '0')
        while (consume_group_separator(&field, decimal_separator))
            if (copy_digits(&field, &end) != 3) return false;
    end = stpcpy(end, field);
    if (parse_double(ungrouped, end, decimal_separator, value) != end) return false;
    if (is_negative) *value = -*value;
    return true;
}

bool is_number(const char *field)
{
    double value = 0;
    return parse_number(field, '.', &value) || parse_number(field, ',', &value);
}

static bool is_one_of(const char *field, const char *const *tokens, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if ((*field | 0x20) == (*tokens[i] | 0x20) && strcasecmp(field, tokens[i]) == 0) return true;
    return false;
}

bool is_missing_token(const char *field)
{
    static const char *const TOKENS[] = {"", "NA", "N/A", "#N/A", "NaN", "null", "?", "-", "."};
    return is_one_of(field, TOKENS, COUNT(TOKENS));
}

static bool starts_calendar_name(const char *text, size_t length)
{
    static const char *const NAMES[] = {"january",  "february", "march",    "april",     "may",
                                        "june",     "july",     "august",   "september", "october",
                                        "november", "december", "monday",   "tuesday",   "wednesday",
                                        "thursday", "friday",   "saturday", "sunday"};
    for (size_t i = 0; length >= 3 && i < COUNT(NAMES); i++)
        if ((*text | 0x20) == *NAMES[i] && strncasecmp(text, NAMES[i], length) == 0) return true;
    return false;
}

/* Such as the genes MARCH1 and SEPT2. */
static bool could_be_date(const char *field)
{
    return starts_calendar_name(field, strcspn(field, "0123456789 -/.,")) && strpbrk(field, "0123456789");
}

/* The currency sign before the field's number, or else the text after it; nullptr if it has neither or is no number. */
static const char *find_unit(const char *field)
{
    static const char *const CURRENCY_SIGNS[] = {"$", "\u00A3", "\u00A5", "\u20AC", "\u20B9"};
    const char *currency = nullptr;
    field += strspn(field, "+-");
    for (size_t i = 0; i < COUNT(CURRENCY_SIGNS) && !currency; i++)
        if (consume_prefix(&field, CURRENCY_SIGNS[i])) currency = CURRENCY_SIGNS[i];

    const size_t length = strspn(field, "0123456789+-.,' ");
    char number[64] = "";
    if (length >= sizeof number) return nullptr;
    const char *unit = field + length;
    while (field < unit && *field == ' ') field++;
    size_t number_length = unit - field;
    while (number_length > 0 && field[number_length - 1] == ' ') number_length--;
    memcpy(number, field, number_length);
    if (!is_number(number)) return nullptr;
    if (currency) return *unit ? nullptr : currency;
    return *unit && !strchr(":/_", *unit) && !starts_calendar_name(unit, strcspn(unit, " -/.,")) ? unit : nullptr;
}

bool have_same_unit(const char *field, const char *other)
{
    const char *unit = find_unit(field), *other_unit = find_unit(other);
    return unit && other_unit && strcmp(unit, other_unit) == 0;
}

bool needs_text_prefix(const char *field)
{
    static const char *const VALUES[] = {"true", "false"};
    if (!*field) return false;
    wchar_t first = (unsigned char)*field;
    const bool is_decoded = first < 0x80 || mbrtowc(&first, field, MB_CUR_MAX, &(mbstate_t){}) <= MB_CUR_MAX;
    const bool is_fullwidth_digit = first >= L'\uFF10' && first <= L'\uFF19'; /* which iswalpha() counts as a letter */
    return !is_decoded || !iswalpha(first) || is_fullwidth_digit || could_be_date(field) ||
           is_one_of(field, VALUES, COUNT(VALUES));
}
