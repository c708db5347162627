/* read_bed.c: PLINK 1 binary genotypes. A row is a sample, and a feature is the dosage of one allele of a variant.
 *
 * After three bytes of header, each variant has a record of two bits for each sample, lowest bits first. The codes 0,
 * 2 and 3 are two, one and no copies of the first allele, and 1 is a missing genotype. */
#include "cli/input/match_features.h"
#include "cli/input/plink_metadata.h"
#include "cli/input/readers.h"
#include "cli/support/cli_util.h"
#include "cli/support/progress.h"

#include <inttypes.h>
#include <math.h>
#include <stdckdint.h>
#include <strings.h>

constexpr int64_t HEADER_SIZE = 3;
constexpr int64_t BLOCK_ELEMENT_COUNT = 1 << 21;
constexpr int64_t MIN_BLOCK_COLUMNS = 16;
constexpr float DOSAGES[2][4] = {{2, NAN, 1, 0}, {0, NAN, 1, 2}};

struct bed_dataset {
    struct dataset dataset;
    struct input_file file;
    struct variant_list variants;
    struct sample_list samples;
    int64_t record_size;
    size_t *alleles; /* for each feature, its index in variants.names */
    const char **feature_names;
    double *scales;
    float *fills; /* for each feature, the value of a missing genotype in a column block; or nullptr for NaN */
    struct label_column label_columns[2];

    float byte_dosages[2][256][4]; /* of the first and of the second allele */
    unsigned char *records;        /* consecutive records of the file */
    int64_t first_record, record_count, record_capacity;
    float *values;
    size_t value_capacity;
};

static const unsigned char *read_record(struct bed_dataset *bed, int64_t variant)
{
    if (variant < bed->first_record || variant >= bed->first_record + bed->record_count) {
        /* Reading ahead pays only if the variants are used in the file's order. */
        const int64_t count = variant == bed->first_record + bed->record_count ? bed->record_capacity : 1;
        const size_t size = read_input_file(&bed->file, HEADER_SIZE + variant * bed->record_size, bed->records,
                                            count * bed->record_size);
        bed->first_record = variant;
        bed->record_count = (int64_t)size / bed->record_size;
    }
    return bed->records + (variant - bed->first_record) * bed->record_size;
}

static void read_bed_columns(struct dataset *dataset, int64_t start, pca_input *block)
{
    struct bed_dataset *bed = (struct bed_dataset *)dataset;
    const int64_t stride = 4 * bed->record_size;
    const int64_t count =
        get_min(get_max(BLOCK_ELEMENT_COUNT / stride, MIN_BLOCK_COLUMNS), dataset->feature_count - start);
    bed->values = reserve_array(bed->values, &bed->value_capacity, count * stride, sizeof *bed->values);
    for (int64_t j = 0; j < count; j++) {
        const size_t allele = bed->alleles[start + j];
        const unsigned char *record = read_record(bed, (int64_t)(allele / 2));
        float *column = bed->values + j * stride;
        for (int64_t i = 0; i < stride / 4; i++)
            memcpy(column + 4 * i, bed->byte_dosages[allele % 2][record[i]], 4 * sizeof *column);
        if (!bed->fills) continue;
        const float fill = bed->fills[start + j];
        for (int64_t i = 0; i < stride; i++) column[i] = isnan(column[i]) ? fill : column[i];
    }
    if (start + count == dataset->feature_count) check_unmodified(&bed->file);
    *block = pca_input_strided(bed->values, PCA_F32, dataset->row_count, count, 1, stride);
}

/* A row has two bits in every record, so this reads a mapping. */
static void read_bed_rows(struct dataset *dataset, struct row_block *block)
{
    struct bed_dataset *bed = (struct bed_dataset *)dataset;
    const int64_t width = dataset->feature_count;
    if (!bed->file.mapping) map_input_file(&bed->file);
    bed->values = reserve_array(bed->values, &bed->value_capacity, block->max_rows * width, sizeof *bed->values);
    constexpr int64_t TILE_WIDTH = 64;
    for (int64_t tile = 0; tile < width; tile += TILE_WIDTH) {
        for (int64_t i = 0; i < block->max_rows; i++) {
            const int64_t sample = block->start + i;
            const unsigned char *bytes = (const unsigned char *)bed->file.mapping + HEADER_SIZE + sample / 4;
            for (int64_t j = tile; j < get_min(tile + TILE_WIDTH, width); j++)
                bed->values[i * width + j] =
                    bed->byte_dosages[bed->alleles[j] % 2][bytes[bed->alleles[j] / 2 * bed->record_size]][sample % 4];
        }
    }
    block->matrix = pca_input_row_major(bed->values, PCA_F32, block->max_rows, width);
    block->labels = dataset->labels + 2 * block->start;
}

static void close_bed(struct dataset *dataset)
{
    struct bed_dataset *bed = (struct bed_dataset *)dataset;
    close_input_file(&bed->file);
    free(bed->variants.names);
    free(bed->variants.is_autosomal);
    free(bed->variants.text);
    free(bed->samples.ids);
    free(bed->samples.text);
    free(bed->alleles);
    free(bed->feature_names);
    free(bed->scales);
    free(bed->fills);
    free(bed->records);
    free(bed->values);
    free(bed);
}

static void check_header(const struct bed_dataset *bed)
{
    const struct location location = locate_file(bed->file.path);
    unsigned char header[HEADER_SIZE] = {[2] = 1};
    read_input_file(&bed->file, 0, header, sizeof header);
    if (header[2] != 1)
        exit_at(location, "byte 2 is %d, not 1: the file is not variant-major; convert it with plink --make-bed",
                header[2]);
    int64_t size = 0;
    if (ckd_mul(&size, bed->variants.count, bed->record_size) || ckd_add(&size, size, HEADER_SIZE)) size = INT64_MAX;
    if (size != bed->file.size)
        exit_at(location,
                "the file ends at byte %" PRId64 ", but the %zu variants of the .bim file and the %zu samples of the "
                ".fam file need %" PRId64 " bytes; %s",
                bed->file.size, bed->variants.count, bed->samples.count, size,
                size > bed->file.size ? "it is truncated, or the files do not match" : "the files do not match");
}

/* Returns the number of observed genotypes in the upper half, and the sum of their dosages in the lower. */
static uint64_t count_genotypes(unsigned char byte, int64_t sample_count)
{
    uint64_t counts = 0;
    for (int64_t i = 0; i < sample_count; i++, byte >>= 2)
        if ((byte & 3) != 1) counts += (UINT64_C(1) << 32) + (uint64_t)DOSAGES[0][byte & 3];
    return counts;
}

/* A fit gives such a sample weight 0. The search ends once each sample has had a genotype. */
static bool has_unobserved_sample(struct bed_dataset *bed)
{
    constexpr unsigned char LOW_BITS = 0x55;
    unsigned char *masks = memset(resize_array(nullptr, bed->record_size, 1), LOW_BITS, bed->record_size);
    unsigned char all_masks = LOW_BITS;
    for (int64_t j = 0; j < bed->dataset.feature_count && all_masks; j++) {
        const unsigned char *record = read_record(bed, (int64_t)(bed->alleles[j] / 2));
        all_masks = 0;
        for (int64_t i = 0; i < bed->record_size; i++) all_masks |= masks[i] &= record[i] & ~(record[i] >> 1);
    }
    free(masks);
    return all_masks != 0;
}

/* Selects the first allele of each variant that a fit can use, with the binomial standard deviation as its scale. */
static void select_variants(struct bed_dataset *bed, bool keeps_all_chromosomes)
{
    uint64_t byte_counts[256];
    for (int byte = 0; byte < 256; byte++) byte_counts[byte] = count_genotypes(byte, 4);
    bed->alleles = resize_array(nullptr, bed->variants.count, sizeof *bed->alleles);
    bed->dataset.default_scales = bed->scales = resize_array(nullptr, bed->variants.count, sizeof *bed->scales);
    bed->fills = resize_array(nullptr, bed->variants.count, sizeof *bed->fills);
    const int64_t last = bed->record_size - 1, total = (int64_t)bed->variants.count;
    int64_t count = 0, unobserved_count = 0;
    for (int64_t variant = 0; variant < total; variant++) {
        if (!keeps_all_chromosomes && !bed->variants.is_autosomal[variant]) continue;
        const unsigned char *record = read_record(bed, variant);
        uint64_t counts = count_genotypes(record[last], bed->dataset.row_count - 4 * last);
        for (int64_t i = 0; i < last; i++) counts += byte_counts[record[i]];
        unobserved_count += counts == 0;
        if (counts == 0) continue;
        const double frequency = (double)(uint32_t)counts / (2 * (double)(counts >> 32));
        bed->scales[count] = frequency > 0 && frequency < 1 ? sqrt(2 * frequency * (1 - frequency)) : 1;
        bed->fills[count] = (float)(2 * frequency);
        bed->alleles[count++] = 2 * variant;
        show_progress((double)variant / (double)total, "Reading");
    }
    erase_progress();

    const struct location location = locate_file(bed->file.path);
    if (count + unobserved_count < total)
        warn_at(location, "left out %" PRId64 " variants on X, Y, XY or MT (23 to 26); --all-chromosomes keeps them",
                total - count - unobserved_count);
    if (unobserved_count > 0) warn_at(location, "left out %" PRId64 " variants with no genotype", unobserved_count);
    if (count == 0) exit_at(location, "no variant is left to analyze");
    bed->dataset.feature_count = count;
}

static void match_variants(struct bed_dataset *bed, const struct string_list *expected)
{
    if (!expected->strings) exit_at(locate_file(bed->file.path), "the model has no feature names to match variants to");
    const struct string_list names = {bed->variants.names, 2 * bed->variants.count};
    bed->alleles = match_features(bed->file.path, "allele", expected, &names);
    bed->dataset.feature_count = (int64_t)expected->count;
}

static void describe_labels(struct bed_dataset *bed, const char *selected_name)
{
    for (int i = 0; i < 2; i++) {
        const char *name = i == 0 ? "FID" : "IID";
        bed->label_columns[i] = (struct label_column){
            .name = name, .is_named = true, .is_selected = selected_name && strcasecmp(selected_name, name) == 0};
    }
    if (selected_name && !bed->label_columns[0].is_selected && !bed->label_columns[1].is_selected)
        exit_at(locate_file(bed->file.path), "--label must be FID or IID, not \"%s\"", selected_name);
}

struct dataset *open_bed(struct input_file file, struct input_file variants, struct input_file samples,
                         const struct read_options *options)
{
    struct bed_dataset *bed = allocate_zeroed(1, sizeof *bed);
    bed->file = file;
    bed->variants = read_variants(variants);
    bed->samples = read_samples(samples);
    bed->record_size = (int64_t)(bed->samples.count + 3) / 4;
    check_header(bed);
    describe_labels(bed, options->label_column);
    bed->dataset = (struct dataset){.path = file.path,
                                    .row_count = (int64_t)bed->samples.count,
                                    .label_count = 2,
                                    .label_columns = bed->label_columns,
                                    .style = DEFAULT_CSV_STYLE,
                                    .read_rows = read_bed_rows,
                                    .read_columns = read_bed_columns,
                                    .labels = bed->samples.ids,
                                    .close = close_bed};
    for (int allele = 0; allele < 2; allele++)
        for (int byte = 0; byte < 256; byte++)
            for (int i = 0; i < 4; i++) bed->byte_dosages[allele][byte][i] = DOSAGES[allele][byte >> 2 * i & 3];
    bed->record_capacity = get_min(BLOCK_ELEMENT_COUNT / 8 / bed->record_size + 1, (int64_t)bed->variants.count);
    bed->records = resize_array(nullptr, bed->record_capacity, bed->record_size);

    if (options->expected_features.count > 0)
        match_variants(bed, &options->expected_features);
    else
        select_variants(bed, options->keeps_all_chromosomes);
    /* The means are known here, so filling them in saves the library a pass and a copy of each block. */
    if (!options->may_fill_means || has_unobserved_sample(bed)) {
        free(bed->fills);
        bed->fills = nullptr;
    }
    bed->dataset.feature_names = bed->feature_names =
        resize_array(nullptr, bed->dataset.feature_count, sizeof *bed->feature_names);
    for (int64_t i = 0; i < bed->dataset.feature_count; i++)
        bed->feature_names[i] = bed->variants.names[bed->alleles[i]];
    return &bed->dataset;
}
