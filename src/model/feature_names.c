/* feature_names.c: stores the names of a model's columns. */
#include "model/feature_names.h"

#include "base/memory.h"

void pca_clear_feature_names(pca_model *model)
{
    pca_free_handle(model->feature_names);
    model->feature_names = nullptr;
}

bool pca_set_feature_name_text(pca_context *context, pca_model *model, const char *text, int64_t text_bytes)
{
    pca_feature_names *table = pca_allocate_result(
        context, sizeof *table + (double)model->d * sizeof *table->names + (double)text_bytes, false);
    if (!table) return false;
    const char *name = table->text = memcpy((void *)(table->names + model->d), text, (size_t)text_bytes);
    table->text_bytes = text_bytes;
    for (int64_t j = 0; j < model->d; j++, name += strlen(name) + 1) table->names[j] = name;
    pca_clear_feature_names(model);
    model->feature_names = table;
    return true;
}

bool pca_set_feature_names(pca_context *context, pca_model *model, const char *const *names)
{
    int64_t text_bytes = 0;
    for (int64_t j = 0; j < model->d; j++) {
        if (!names[j]) return PCA_FAIL_AT(context, PCA_ERR_ARGUMENT, -1, j, "names[%" PRId64 "] is NULL", j);
        text_bytes += (int64_t)strlen(names[j]) + 1;
    }
    PCA_ARENA_SCOPE(context);
    char *text = pca_allocate(context, text_bytes, 1), *end = text;
    if (!text) return false;
    for (int64_t j = 0; j < model->d; j++) end = memccpy(end, names[j], '\0', (size_t)(text + text_bytes - end));
    return pca_set_feature_name_text(context, model, text, text_bytes);
}
