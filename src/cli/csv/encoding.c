/* encoding.c: decodes text with iconv. */
#include "cli/csv/encoding.h"

#include "cli/support/cli_util.h"

#include <err.h>
#include <iconv.h>
#include <strings.h>
#include <wchar.h>

constexpr size_t BUFFER_SIZE = 32 << 10;

void decode_to_utf8(struct input_file *file, const char *encoding)
{
    if (strcasecmp(encoding, "UTF-8") == 0) return;
    iconv_t decoder = iconv_open("UTF-8", encoding);
    if ((intptr_t)decoder == -1) errx(EXIT_USAGE, "--encoding %s is unknown; `iconv -l` lists the names", encoding);

    struct input_file decoded = create_temporary_file(file->path);
    char input[BUFFER_SIZE], output[4 * BUFFER_SIZE];
    for (int64_t offset = 0;;) {
        size_t input_size = read_input_file(file, offset, input, sizeof input), output_size = sizeof output;
        char *input_cursor = input, *output_cursor = output;
        /* At the end, a null input flushes a character that the decoder holds for a combining mark. */
        iconv(decoder, input_size > 0 ? &input_cursor : nullptr, &input_size, &output_cursor, &output_size);
        append_to_temporary_file(&decoded, output, output_cursor - output);
        offset += input_cursor - input;
        if (input_cursor > input) continue;
        if (offset < file->size) append_to_temporary_file(&decoded, "\xFF", 1);
        break;
    }
    iconv_close(decoder);
    close_input_file(file);
    *file = decoded;
}

const char *find_invalid_byte(const char *text, size_t size, bool *is_ascii)
{
    unsigned char all_bits = 0;
    for (size_t i = 0; i < size; i++) all_bits |= (unsigned char)text[i];
    *is_ascii = all_bits < 0x80;
    if (*is_ascii) return memchr(text, '\0', size);

    mbstate_t state = {};
    for (size_t i = 0; i < size;) {
        const size_t length = (signed char)text[i] > 0 ? 1 : mbrlen(text + i, size - i, &state);
        if (length == 0 || length > 4) return text + i;
        i += length;
    }
    return nullptr;
}
