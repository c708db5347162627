/* packed_operand.h: packs the V of a product XV for the kernels, and selects where X is centered. */
#pragma once

#include "cpu/pack_view.h"

/* S is diag(inverse_scale) of X. */
typedef enum pca_centering : uint8_t {
    PCA_CENTER_DURING_PACKING, /* each element of X is centered as it is read */
    PCA_CENTER_AFTER_PRODUCT   /* X is read as stored; V is packed as SV, with the bias row -center' SV */
} pca_centering;

typedef enum pca_operand_format : uint8_t {
    PCA_OPERAND_PANELS,
    PCA_OPERAND_K_INTERLEAVED, /* see pca_interleave_k_fn */
    PCA_OPERAND_SKINNY,        /* see pca_multiply_skinny_fn; it holds SV and a bias row with either centering */
    PCA_OPERAND_DENSE          /* an f64 matrix, for a sparse X; see pca_fill_dense_operand() */
} pca_operand_format;

struct pca_packed_operand {
    pca_operand_format format;
    pca_centering centering;
    pca_panels panels;
    const void *center_hi; /* what the skinny kernel subtracts from X, in its own type; or nullptr */
};

/* Scales outside this open interval risk underflow or overflow in f32. */
constexpr double PCA_MIN_SAFE_SCALE = 0x1p-60;
constexpr double PCA_MAX_SAFE_SCALE = 0x1p60;

/* The number of consecutive elements of one column of V that are adjacent in its panels. */
static inline int64_t pca_get_interleave_count(pca_operand_format format, const pca_kernels *kernels)
{
    return format == PCA_OPERAND_K_INTERLEAVED ? PCA_INTERLEAVE_BYTES / kernels->element_size : 1;
}

static inline pca_matrix pca_get_dense_operand(const pca_packed_operand *operand)
{
    const pca_panels *panels = &operand->panels;
    return (pca_matrix){panels->data, panels->rows, panels->cols, panels->width};
}

/* A view that carries `operand`. Its elements can be read only if the format is PCA_OPERAND_DENSE. */
pca_view pca_make_operand_view(const pca_packed_operand *operand, int64_t inner_size, int64_t cols);

/* Whether the inverse scales of `x` can be multiplied into V without loss of accuracy. */
bool pca_has_safe_scale(const pca_view *x);

/* Centers the dense `x` after the product if `prefers_deferral` and that is accurate: its scales are safe, and the
 * norm of its scaled center is at most `max_deferred_center_norm`. */
pca_centering pca_select_centering(const pca_view *x, bool prefers_deferral);

int64_t pca_count_operand_bytes(pca_operand_format format, const pca_kernels *kernels, int64_t inner_size,
                                int64_t cols);

/* Packs `v` into `memory`, which is aligned to a cache line. The caller sets the `format` and `centering` of `operand`.
 * `standardization` is that of X. */
[[nodiscard]] bool pca_pack_operand(pca_context *context, const pca_view *v, const pca_standardization *standardization,
                                    const pca_kernels *kernels, void *memory, pca_packed_operand *operand);
