/* temporary_model.h: a model that is an intermediate result of a call. */
#pragma once

#include "base/memory.h"
#include "model/model.h"

typedef struct pca_temporary_model {
    pca_context *context;
    const pca_allocation *mark;
    int64_t allocated_bytes;
    pca_model *model;
} pca_temporary_model;

static inline void pca_free_temporary_model(const pca_temporary_model *temporary)
{
    pca_free_handle(temporary->model);
    pca_reset_arena(temporary->context, temporary->mark);
    temporary->context->allocated_bytes = temporary->allocated_bytes;
}

/* Declares `name`. When the enclosing block ends, frees name.model and what is allocated after this declaration. */
#define PCA_TEMPORARY_MODEL(context, name)                                                                             \
    [[gnu::cleanup(pca_free_temporary_model)]] pca_temporary_model name = {context, pca_get_arena_mark(context),       \
                                                                           (context)->allocated_bytes, nullptr}
