/* prediction_error.h: the error of predicting each observed element of a row from its other observed elements. */
#pragma once

#include "model/model.h"

typedef struct pca_held_out_rows {
    pca_view x;          /* in memory, weighted and unstandardized */
    double code;         /* as pca_mark_stored_zeros() leaves it */
    int64_t first, step; /* the rows first, first + step, ... of `x` are held out */
    bool is_centered;    /* the model's mean has been subtracted */
} pca_held_out_rows;

/* Weighted sums over the held-out elements, divided by the number of columns and by x.scaled_weight_sum. */
typedef struct pca_prediction_errors {
    int64_t max_count;   /* at most model->k */
    double *square_sums; /* of the errors in the model's scaled units, with 0 ... `max_count` components */
    double element_sum;  /* of 1 for each observed element */
} pca_prediction_errors;

[[nodiscard]] bool pca_add_prediction_errors(pca_context *context, const pca_model *model,
                                             const pca_held_out_rows *held_out, pca_prediction_errors *errors);
