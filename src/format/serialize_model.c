/* serialize_model.c: converts a model to and from bytes; docs/format.md gives the layout. */
#include "format/serialize_model.h"

#include "format/container.h"
#include "model/allocate.h"
#include "model/feature_names.h"

constexpr int64_t SCALAR_COUNT = 9;           /* the words before the arrays */
constexpr int64_t EXTENSION_SCALAR_COUNT = 3; /* in version 2, the words between the arrays and the names */
constexpr int64_t CENTERED_FLAG = 1;
constexpr int64_t WHITENED_FLAG = 2;
constexpr int64_t GIVEN_SCALES_FLAG = 4; /* since version 2 */

static uint32_t select_version(const pca_model *model)
{
    const bool has_missing_settings = model->missing_policy != PCA_MISSING_ERROR || !isnan(model->missing_code);
    return model->feature_names || model->has_given_scales || has_missing_settings ? 2 : 1;
}

static int64_t count_name_bytes(const pca_model *model)
{
    return model->feature_names ? model->feature_names->text_bytes : 0;
}

static int64_t count_words(const pca_model *model)
{
    const int64_t extension_words = EXTENSION_SCALAR_COUNT + pca_count_text_words(count_name_bytes(model));
    return SCALAR_COUNT + pca_count_saved_elements(model->d, model->k) +
           (select_version(model) >= 2 ? extension_words : 0);
}

size_t pca_get_serialized_model_size(const pca_model *model)
{
    return pca_get_container_size(count_words(model));
}

static void write_extension(pca_writer *writer, const pca_model *model)
{
    pca_write_integer(writer, model->missing_policy);
    pca_write_f64_array(writer, &model->missing_code, 1);
    pca_write_integer(writer, count_name_bytes(model));
    if (model->feature_names) pca_write_text(writer, model->feature_names->text, count_name_bytes(model));
}

void pca_serialize_model(const pca_model *model, void *buffer)
{
    pca_writer writer = pca_write_header(buffer, select_version(model), PCA_SAVED_MODEL, count_words(model));
    pca_write_integer(&writer, model->sample_count);
    pca_write_integer(&writer, model->d);
    pca_write_integer(&writer, model->k);
    pca_write_integer(&writer, model->backend);
    pca_write_integer(&writer, (model->is_centered ? CENTERED_FLAG : 0) | (model->is_whitened ? WHITENED_FLAG : 0) |
                                   (model->has_given_scales ? GIVEN_SCALES_FLAG : 0));
    pca_write_f64_array(&writer,
                        (double[]){model->weight_sum, model->ddof, model->total_variance, model->residual_variance}, 4);
    pca_write_f64_array(&writer, model->arrays, pca_count_saved_elements(model->d, model->k));
    if (select_version(model) >= 2) write_extension(&writer, model);
    pca_write_checksum(&writer);
}

static bool holds_names(const char *text, int64_t text_bytes, int64_t name_count)
{
    for (int64_t i = 0; i < text_bytes; i++) name_count -= text[i] == '\0';
    return name_count == 0 && text[text_bytes - 1] == '\0';
}

/* Allocating the names is the last step that can fail, so a model that fails to load is one allocation. */
[[nodiscard]] static bool read_extension(pca_context *context, pca_reader *reader, pca_model *model)
{
    const int64_t policy = pca_read_integer(reader);
    if (policy < PCA_MISSING_ERROR || policy > PCA_MISSING_EM)
        return PCA_FAIL(context, PCA_ERR_FORMAT, "damaged or newer: missing-value policy %" PRId64, policy);
    model->missing_policy = (pca_missing_policy)policy;
    pca_read_f64_array(reader, &model->missing_code, 1);
    const int64_t text_bytes = pca_read_integer(reader);
    const char *text = pca_read_final_text(reader, text_bytes);
    if (!text || (text_bytes > 0 && !holds_names(text, text_bytes, model->d)))
        return PCA_FAIL(context, PCA_ERR_FORMAT,
                        "damaged: the model does not end with %" PRId64 " bytes that hold %" PRId64 " feature names",
                        text_bytes, model->d);
    return text_bytes == 0 || pca_set_feature_name_text(context, model, text, text_bytes);
}

static bool are_sizes_valid(const pca_reader *reader, int64_t sample_count, int64_t d, int64_t k)
{
    if (k < 1 || k > d || k > sample_count || k > reader->remaining_words / d) return false;
    const int64_t extension_words = reader->remaining_words - pca_count_saved_elements(d, k);
    return reader->version >= 2 ? extension_words >= EXTENSION_SCALAR_COUNT : extension_words == 0;
}

bool pca_deserialize_model(pca_context *context, const void *bytes, size_t size, pca_model **result)
{
    pca_reader reader;
    if (!pca_open_container(context, bytes, size, PCA_SAVED_MODEL, SCALAR_COUNT, &reader)) return false;
    const int64_t sample_count = pca_read_integer(&reader), d = pca_read_integer(&reader),
                  k = pca_read_integer(&reader);
    const int64_t backend = pca_read_integer(&reader), flags = pca_read_integer(&reader);
    double f64_fields[4];
    pca_read_f64_array(&reader, f64_fields, 4);
    if (!are_sizes_valid(&reader, sample_count, d, k))
        return PCA_FAIL(context, PCA_ERR_FORMAT,
                        "damaged: n = %" PRId64 ", d = %" PRId64 " and k = %" PRId64
                        " are invalid for a model of %zu bytes",
                        sample_count, d, k, size);
    const int64_t known_flags = CENTERED_FLAG | WHITENED_FLAG | (reader.version >= 2 ? GIVEN_SCALES_FLAG : 0);
    if (backend < PCA_BACKEND_AUTO || backend > PCA_BACKEND_KRYLOV || (flags & ~known_flags))
        return PCA_FAIL(context, PCA_ERR_FORMAT, "damaged or newer: backend %" PRId64 ", flags %" PRId64, backend,
                        flags);

    pca_model *model = *result = pca_allocate_model(context, d, k);
    if (!model) return false;
    model->sample_count = sample_count;
    model->backend = (pca_backend)backend;
    model->is_centered = flags & CENTERED_FLAG;
    model->is_whitened = flags & WHITENED_FLAG;
    model->has_given_scales = flags & GIVEN_SCALES_FLAG;
    model->weight_sum = f64_fields[0];
    model->ddof = f64_fields[1];
    model->total_variance = f64_fields[2];
    model->residual_variance = f64_fields[3];
    pca_read_f64_array(&reader, model->arrays, pca_count_saved_elements(d, k));
    if (!pca_check_model(context, model, PCA_ERR_FORMAT)) return false;
    pca_compute_derived_fields(model);
    return reader.version < 2 || read_extension(context, &reader, model);
}
