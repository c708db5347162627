/* read_npy.c: NumPy's .npy format, versions 1 to 3. The library reads the mapped file in place where it has the
 * element type; other types are converted in blocks. */
#include "cli/input/readers.h"
#include "cli/support/cli_util.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <stdckdint.h>

constexpr int64_t MAX_HEADER_SIZE = 1 << 16;
constexpr int32_t NO_LIBRARY_TYPE = 0;

static const struct element_type {
    char code[3]; /* the kind, and the size in bytes */
    int32_t library_type;
} ELEMENT_TYPES[] = {
    {"f8", PCA_F64}, {"f4", PCA_F32},         {"f2", PCA_F16},         {"i1", PCA_I8},
    {"i2", PCA_I16}, {"i4", PCA_I32},         {"i8", PCA_I64},         {"u1", PCA_U8},
    {"u2", PCA_U16}, {"u4", NO_LIBRARY_TYPE}, {"u8", NO_LIBRARY_TYPE}, {"b1", PCA_U8},
};

struct npy_dataset {
    struct dataset dataset;
    struct input_file file;
    const struct element_type *type;
    int64_t element_size;
    bool is_big_endian;
    pca_input stored; /* the array in the mapping */
    double *converted;
    size_t converted_capacity;
};

/* The header is the text of a Python dictionary. */
struct header {
    const char *path;
    char *text;
    int64_t offset, size; /* of `text` in the file */
};

static struct header read_header(const struct input_file *file)
{
    unsigned char prefix[12] = {};
    const size_t prefix_size = read_input_file(file, 0, prefix, sizeof prefix);
    const int version = prefix[6];
    if (prefix_size == sizeof prefix && (version < 1 || version > 3))
        exit_at(locate_file(file->path), "byte 6: the .npy version is %d, but only 1 to 3 are supported", version);
    struct header header = {.path = file->path, .offset = version == 1 ? 10 : 12};
    for (int64_t i = header.offset - 1; i >= 8; i--) header.size = header.size << 8 | prefix[i];
    if (header.offset + header.size > file->size)
        exit_at(locate_file(file->path), "the file is truncated: it ends at byte %" PRId64 ", inside its header",
                file->size);
    if (header.size > MAX_HEADER_SIZE)
        exit_at(locate_file(file->path), "byte 8: a header of %" PRId64 " bytes is too long for a matrix", header.size);
    header.text = allocate_zeroed(header.size + 1, 1);
    read_input_file(file, header.offset, header.text, header.size);
    return header;
}

[[noreturn]] static void report_invalid_entry(const struct header *header, const char *value, const char *key,
                                              const char *requirement)
{
    exit_at(locate_file(header->path), "byte %" PRId64 ": the header's '%s' must be %s, not %s",
            header->offset + (value - header->text), key, requirement, format_for_message(value).text);
}

static const char *find_header_value(const struct header *header, const char *key)
{
    const char *value = strstr(header->text, key);
    if (value) value = strchr(value, ':');
    if (!value) exit_at(locate_file(header->path), "byte %" PRId64 ": the header has no '%s'", header->offset, key);
    return value + 1 + strspn(value + 1, " ");
}

static void parse_element_type(const struct header *header, struct npy_dataset *npy)
{
    const char *value = find_header_value(header, "descr");
    if (strlen(value) >= 5 && strchr("'\"", value[0]) && strchr("<>|", value[1]) && value[4] == value[0])
        for (size_t i = 0; i < sizeof ELEMENT_TYPES / sizeof *ELEMENT_TYPES; i++)
            if (strncmp(value + 2, ELEMENT_TYPES[i].code, 2) == 0) npy->type = &ELEMENT_TYPES[i];
    if (!npy->type) report_invalid_entry(header, value, "descr", "a real, integer or Boolean type of up to 64 bits");
    npy->element_size = npy->type->code[1] - '0';
    npy->is_big_endian = value[1] == '>';
}

/* A vector is one column. */
static void parse_shape(const struct header *header, int64_t shape[2])
{
    const char *value = find_header_value(header, "shape"), *cursor = value + (*value == '(');
    bool is_valid = *value == '(';
    shape[1] = 1;
    for (int axis = 0; axis < 2 && is_valid && (axis == 0 || *cursor != ')'); axis++) {
        char *end = nullptr;
        errno = 0;
        shape[axis] = strtoll(cursor, &end, 10);
        is_valid = errno == 0 && shape[axis] > 0;
        cursor = end + strspn(end, "L, ");
    }
    if (!is_valid || *cursor != ')') report_invalid_entry(header, value, "shape", "one or two positive sizes");
}

static bool parse_fortran_order(const struct header *header)
{
    const char *value = find_header_value(header, "fortran_order");
    if (strncmp(value, "True", 4) != 0 && strncmp(value, "False", 5) != 0)
        report_invalid_entry(header, value, "fortran_order", "True or False");
    return *value == 'T';
}

static void check_file_size(const struct npy_dataset *npy, const int64_t shape[2], int64_t data_offset)
{
    int64_t size = 0;
    if (ckd_mul(&size, shape[0], shape[1]) || ckd_mul(&size, size, npy->element_size) ||
        ckd_add(&size, size, data_offset))
        size = INT64_MAX;
    if (size != npy->file.size)
        exit_at(locate_file(npy->file.path),
                "the file %s: it ends at byte %" PRId64 ", but %" PRId64 " x %" PRId64 " elements of type %s end at "
                "byte %" PRId64,
                size > npy->file.size ? "is truncated" : "has more data than its header declares", npy->file.size,
                shape[0], shape[1], npy->type->code, size);
}

static double convert_element(const struct npy_dataset *npy, const unsigned char *bytes)
{
    const int64_t size = npy->element_size;
    uint64_t bits = 0;
    for (int64_t i = 0; i < size; i++) bits = bits << 8 | bytes[npy->is_big_endian ? i : size - 1 - i];
    const uint64_t sign = bits >> (8 * size - 1);
    switch (npy->type->code[0]) {
    case 'i': return (double)(int64_t)(bits | -sign << (8 * size - 1));
    case 'f': break;
    default: return (double)bits;
    }
    const union {
        uint64_t bits;
        double value;
    } f64 = {bits};
    const union {
        uint32_t bits;
        float value;
    } f32 = {bits};
    const union {
        uint16_t bits;
        __extension__ _Float16 value;
    } f16 = {bits};
    return size == 8 ? f64.value : size == 4 ? f32.value : (double)f16.value;
}

static void read_npy_rows(struct dataset *dataset, struct row_block *block)
{
    struct npy_dataset *npy = (struct npy_dataset *)dataset;
    const pca_input *stored = &npy->stored;
    const unsigned char *first =
        (const unsigned char *)stored->values + block->start * stored->row_stride * npy->element_size;
    block->matrix = *stored;
    block->matrix.values = first;
    block->matrix.rows = block->max_rows;
    if (dataset->matrix.values) return;

    double *output = npy->converted =
        reserve_array(npy->converted, &npy->converted_capacity, block->max_rows, stored->cols * sizeof *output);
    for (int64_t i = 0; i < block->max_rows; i++)
        for (int64_t j = 0; j < stored->cols; j++)
            *output++ =
                convert_element(npy, first + (i * stored->row_stride + j * stored->col_stride) * npy->element_size);
    block->matrix = pca_input_row_major(npy->converted, PCA_F64, block->max_rows, stored->cols);
}

static void close_npy(struct dataset *dataset)
{
    struct npy_dataset *npy = (struct npy_dataset *)dataset;
    close_input_file(&npy->file);
    free(npy->converted);
    free(npy);
}

struct dataset *open_npy(struct input_file file, const struct read_options *options)
{
    struct npy_dataset *npy = allocate_zeroed(1, sizeof *npy);
    npy->file = file;
    const struct header header = read_header(&file);
    int64_t shape[2];
    parse_element_type(&header, npy);
    parse_shape(&header, shape);
    const bool is_column_major = parse_fortran_order(&header) != options->transposes;
    free(header.text);

    const int64_t data_offset = header.offset + header.size;
    check_file_size(npy, shape, data_offset);
    npy->stored = (is_column_major ? pca_input_col_major : pca_input_row_major)(
        map_input_file(&npy->file) + data_offset, npy->type->library_type, shape[options->transposes],
        shape[!options->transposes]);
    npy->dataset = (struct dataset){.path = file.path,
                                    .row_count = npy->stored.rows,
                                    .feature_count = npy->stored.cols,
                                    .style = DEFAULT_CSV_STYLE,
                                    .read_rows = read_npy_rows,
                                    .close = close_npy};
    const bool has_native_order = npy->element_size == 1 || npy->is_big_endian == (BYTE_ORDER == BIG_ENDIAN);
    if (npy->type->library_type != NO_LIBRARY_TYPE && has_native_order && data_offset % npy->element_size == 0)
        npy->dataset.matrix = npy->stored;
    return &npy->dataset;
}
