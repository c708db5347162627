/* encoding.h: decodes text to UTF-8, and validates it. */
#pragma once

#include "cli/support/input_file.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* Unless `encoding` is UTF-8, replaces `file` by a temporary file in UTF-8. Decoding stops at an invalid sequence, and
 * leaves an invalid byte there for find_invalid_byte(). */
void decode_to_utf8(struct input_file *file, const char *encoding);

/* Returns the first NUL or invalid UTF-8 sequence of `text`, or nullptr. Needs a UTF-8 locale. */
const char *find_invalid_byte(const char *text, size_t size, bool *is_ascii);
