/* serialize.c: the calls that save and load a model. */
#include "api/call.h"
#include "base/file.h"
#include "format/container.h"
#include "format/serialize_model.h"

pca_status pca_model_to_bytes(const pca_model *model, void *buffer, size_t capacity, size_t *size, pca_error *error)
{
    pca_context context = {.error = error};
    if (pca_check_not_null(&context, model, "model") &&
        pca_check_buffer_size(&context, pca_get_serialized_model_size(model), buffer, capacity, size))
        pca_serialize_model(model, buffer);
    return pca_end_context(&context);
}

pca_status pca_model_from_bytes(const void *bytes, size_t size, pca_model **model, pca_error *error)
{
    pca_context context = {.error = error};
    pca_model *new_model = nullptr;
    if (pca_check_not_null(&context, model, "model") && pca_check_not_null(&context, bytes, "bytes"))
        (void)pca_deserialize_model(&context, bytes, size, &new_model);
    return PCA_RETURN_HANDLE(&context, new_model, model);
}

pca_status pca_model_save(const pca_model *model, const char *path, pca_error *error)
{
    pca_context context = {.error = error};
    if (!pca_check_not_null(&context, model, "model") || !pca_check_not_null(&context, path, "path"))
        return pca_end_context(&context);
    const size_t size = pca_get_serialized_model_size(model);
    void *bytes = pca_allocate(&context, (int64_t)size, 1);
    if (bytes) {
        pca_serialize_model(model, bytes);
        (void)pca_replace_file(&context, path, bytes, size);
    }
    return pca_end_context(&context);
}

pca_status pca_model_load(const char *path, pca_model **model, pca_error *error)
{
    pca_context context = {.error = error};
    pca_model *new_model = nullptr;
    const void *bytes;
    size_t size;
    if (pca_check_not_null(&context, model, "model") && pca_check_not_null(&context, path, "path") &&
        pca_read_file(&context, path, pca_check_header, &bytes, &size))
        (void)pca_deserialize_model(&context, bytes, size, &new_model);
    return PCA_RETURN_HANDLE(&context, new_model, model);
}
