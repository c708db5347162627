/* score_error.h: selects the cheapest arithmetic that keeps each score within 1e-3 of its standard deviation. */
#pragma once

#include "model/model.h"

#include "model/packed_cache.h"

/* The largest norm of the standardized mean for which centering may be deferred, in f64 or where `pca_score_method`
 * allows it. */
double pca_get_max_deferred_center_norm(const pca_model *model);

/* The result depends on `model` alone, and is cached there. The first call takes O(d) time for a well-conditioned
 * model, and O(kd) otherwise. */
[[nodiscard]] bool pca_get_score_method(pca_context *context, const pca_model *model, pca_score_method *method);
