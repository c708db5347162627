/* full_spectrum.c: a model's eigenvalues, completed by an estimate of those that truncation discarded. */
#include "model/full_spectrum.h"

constexpr int ANGLE_STEP_COUNT = 1024;

/* The Marchenko-Pastur law with aspect ratio r^2 <= 1, where r is `sqrt_ratio`, has its values at
 * 1 + r^2 + 2 r cos(angle). Returns the probability above that value, for `angle` in [0, pi]. */
static double compute_upper_tail(double angle, double sqrt_ratio)
{
    const double phase = atan2(sqrt_ratio * sin(angle), 1 + sqrt_ratio * cos(angle));
    return (angle - sin(angle) / sqrt_ratio + (1 / (sqrt_ratio * sqrt_ratio) - 1) * phase) / M_PI;
}

/* Writes the `count` smallest of the `skipped_count` + `count` eigenvalues of white noise whose other dimension is
 * `skipped_count` + `larger_dimension`, scaled to a mean of 1. Returns the next larger one, or the edge of the law. */
static double fill_white_noise(double *values, int64_t count, int64_t skipped_count, double larger_dimension)
{
    const double order = (double)(skipped_count + count), step = M_PI / ANGLE_STEP_COUNT;
    const double sqrt_ratio = fmax(sqrt(order / ((double)skipped_count + larger_dimension)), 1e-4);
    double next_larger = 0, sum = 0, tail_before = 0, tail_after = compute_upper_tail(step, sqrt_ratio);
    int step_count = 0;
    for (int64_t i = -1; i < count; i++) {
        const double probability = fmax((double)(skipped_count + i) + 0.5, 0) / order;
        while (tail_after <= probability && step_count + 1 < ANGLE_STEP_COUNT) {
            step_count++;
            tail_before = tail_after;
            tail_after = compute_upper_tail(step * (step_count + 1), sqrt_ratio);
        }
        const double angle = step * (step_count + (probability - tail_before) / (tail_after - tail_before));
        const double value = pow(1 - sqrt_ratio, 2) + 4 * sqrt_ratio * pow(cos(angle / 2), 2);
        if (i < 0)
            next_larger = value;
        else
            sum += values[i] = value;
    }
    for (int64_t i = 0; i < count; i++) values[i] *= (double)count / sum;
    return next_larger * (double)count / sum;
}

/* Models the discarded eigenvalues as those of white noise, which has the minimum dispersion. Bisection finds how few
 * of the kept components must count as part of that noise for it to stay below the last kept eigenvalue. */
static void estimate_discarded(const pca_model *model, double degrees_of_freedom, int64_t count, double *std_devs)
{
    const double last_kept = model->std_dev[model->k - 1];
    const double rms = fmin(sqrt(model->residual_variance) / sqrt((double)count), last_kept);
    const double max_value = pow(last_kept / rms, 2);
    const double larger_dimension = fmax(degrees_of_freedom, (double)model->d) - (double)model->k;
    int64_t low = 0, high = model->k;
    while (low < high) {
        const int64_t middle = (low + high) / 2;
        if (fill_white_noise(std_devs, count, middle, larger_dimension) <= max_value)
            high = middle;
        else
            low = middle + 1;
    }
    const double contraction =
        fmin((max_value - 1) / (fill_white_noise(std_devs, count, low, larger_dimension) - 1), 1);
    for (int64_t i = 0; i < count; i++) std_devs[i] = fmin(rms * sqrt(1 + contraction * (std_devs[i] - 1)), last_kept);
}

bool pca_get_full_spectrum(pca_context *context, const pca_model *model, pca_full_spectrum *spectrum)
{
    const double degrees_of_freedom = pca_get_sample_size(model) - model->is_centered;
    /* An imported model can hold rounding errors in place of the null eigenvalues beyond this. */
    const int64_t max_rank = pca_min(model->sample_count - model->is_centered, model->d);
    *spectrum = (pca_full_spectrum){model->std_dev, pca_min(model->rank, max_rank), model->d, degrees_of_freedom};
    if (model->rank < model->k || model->k >= max_rank || model->residual_variance == 0) return true;

    double *std_devs = pca_allocate(context, max_rank, sizeof *std_devs);
    if (!std_devs) return false;
    memcpy(std_devs, model->std_dev, (size_t)model->k * sizeof *std_devs);
    estimate_discarded(model, degrees_of_freedom, max_rank - model->k, std_devs + model->k);
    spectrum->std_devs = std_devs;
    spectrum->rank = max_rank;
    return true;
}
