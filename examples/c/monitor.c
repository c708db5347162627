/* monitor.c: fits a simulated pump's normal operation, then tests each new reading against limits on T^2 and Q. */
#include <pca/pca.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

constexpr int SENSOR_COUNT = 8;
constexpr int COMPONENT_COUNT = 2;
constexpr int TRAINING_ROWS = 5000;
constexpr int ROWS_PER_PHASE = 2000;
constexpr double CONFIDENCE = 0.99;
constexpr double NOISE_LEVEL = 0.15; /* Relative to each sensor's `amplitude`. */

/* Each sensor is linear in two latent variables, with the coefficients `load` and `weather`. */
static const struct sensor {
    const char *name;
    double mean, amplitude, load, weather;
} sensors[SENSOR_COUNT] = {
    {"flow", 120, 8, 1.0, 0.0},
    {"outlet pressure", 6.5, 0.4, 0.9, -0.2},
    {"motor current", 42, 3, 0.9, 0.3},
    {"vibration", 2.8, 0.2, 0.8, -0.4},
    {"bearing temperature", 65, 4, 0.6, 0.8},
    {"oil temperature", 55, 3, 0.4, 0.9},
    {"inlet temperature", 18, 2, 0.0, 1.0},
    {"oil pressure", 3.1, 0.1, 0.3, -0.9},
};

/* An overload moves the sensors along the components, which raises T^2. An offset in one sensor, even within its normal
 * range, moves the reading out of their subspace, which raises Q. */
static const struct phase {
    const char *name;
    double extra_load, bearing_offset;
} phases[] = {
    {.name = "normal"}, {.name = "overload", .extra_load = 6}, {.name = "hot bearing", .bearing_offset = 1.5}};
constexpr int BEARING_INDEX = 4;

struct monitor {
    pca_model *model;
    double t2_limit, q_limit;
};

/* The Box-Muller transform. */
static double sample_gaussian(unsigned short seed[3])
{
    const double radius = sqrt(-2 * log(1 - erand48(seed)));
    return radius * cos(2 * M_PI * erand48(seed));
}

static void simulate_reading(const struct phase *phase, unsigned short seed[3], double reading[SENSOR_COUNT])
{
    const double load = sample_gaussian(seed) + phase->extra_load, weather = sample_gaussian(seed);
    for (int i = 0; i < SENSOR_COUNT; i++) {
        const double signal =
            sensors[i].load * load + sensors[i].weather * weather + NOISE_LEVEL * sample_gaussian(seed);
        reading[i] =
            sensors[i].mean + sensors[i].amplitude * (signal + (i == BEARING_INDEX ? phase->bearing_offset : 0));
    }
}

/* The Q limit depends on the discarded variances, so fit all components, compute the limits, then truncate. */
static pca_status train_monitor(const pca_input *training_input, struct monitor *monitor, pca_error *error)
{
    pca_options *options = NULL;
    pca_model *full_model = NULL;

    pca_status status = pca_options_new(&options, error);
    pca_options_set_scale(options, 1);
    if (status == PCA_OK) status = pca_fit(options, training_input, &full_model, error);
    if (status == PCA_OK)
        status =
            pca_distance_limits(full_model, COMPONENT_COUNT, CONFIDENCE, &monitor->t2_limit, &monitor->q_limit, error);
    if (status == PCA_OK) status = pca_model_truncate(full_model, COMPONENT_COUNT, &monitor->model, error);

    pca_model_free(full_model);
    pca_options_free(options);
    return status;
}

/* Increments `top_counts` for the sensor that contributes most to Q: the one with the largest scaled residual. */
static pca_status count_top_contributor(const pca_model *model, const pca_input *row, int top_counts[SENSOR_COUNT],
                                        pca_error *error)
{
    double scores[COMPONENT_COUNT], predicted[SENSOR_COUNT];
    const pca_output scores_out = pca_output_row_major(scores, PCA_F64, 1, COMPONENT_COUNT);
    const pca_input scores_in = pca_input_row_major(scores, PCA_F64, 1, COMPONENT_COUNT);
    const pca_output predicted_out = pca_output_row_major(predicted, PCA_F64, 1, SENSOR_COUNT);

    pca_status status = pca_transform(model, row, &scores_out, error);
    if (status == PCA_OK) status = pca_inverse_transform(model, &scores_in, &predicted_out, error);
    if (status != PCA_OK) return status;

    const double *reading = row->values, *scale = pca_model_scale(model);
    int top_index = 0;
    for (int i = 1; i < SENSOR_COUNT; i++)
        if (fabs(reading[i] - predicted[i]) / scale[i] >
            fabs(reading[top_index] - predicted[top_index]) / scale[top_index])
            top_index = i;
    top_counts[top_index]++;
    return PCA_OK;
}

static pca_status monitor_phase(const struct monitor *monitor, const struct phase *phase, unsigned short seed[3],
                                pca_error *error)
{
    double reading[SENSOR_COUNT] = {};
    const pca_input row = pca_input_row_major(reading, PCA_F64, 1, SENSOR_COUNT);
    int t2_alarms = 0, q_alarms = 0, top_counts[SENSOR_COUNT] = {};

    for (int step = 0; step < ROWS_PER_PHASE; step++) {
        double t2 = 0, q = 0;
        simulate_reading(phase, seed, reading);
        pca_status status = pca_distances(monitor->model, &row, &t2, &q, error);
        if (status == PCA_OK && q > monitor->q_limit)
            status = count_top_contributor(monitor->model, &row, top_counts, error);
        if (status != PCA_OK) return status;
        t2_alarms += t2 > monitor->t2_limit;
        q_alarms += q > monitor->q_limit;
    }

    printf("%-12s %9.1f%% %9.1f%%", phase->name, 100.0 * t2_alarms / ROWS_PER_PHASE, 100.0 * q_alarms / ROWS_PER_PHASE);
    for (int i = 0; i < SENSOR_COUNT; i++)
        if (2 * top_counts[i] > ROWS_PER_PHASE) printf("  %s", sensors[i].name);
    printf("\n");
    return PCA_OK;
}

int main(void)
{
    static double training_data[TRAINING_ROWS][SENSOR_COUNT];
    unsigned short seed[3] = {1, 2, 3};
    for (int row = 0; row < TRAINING_ROWS; row++) simulate_reading(&phases[0], seed, training_data[row]);

    const pca_input training_input = pca_input_row_major(training_data, PCA_F64, TRAINING_ROWS, SENSOR_COUNT);
    struct monitor monitor = {};
    pca_error error;
    pca_status status = train_monitor(&training_input, &monitor, &error);
    if (status == PCA_OK) {
        printf("%g%% limits from %d normal rows: T2 %.4f, Q %.4f\n\n", 100 * CONFIDENCE, TRAINING_ROWS,
               monitor.t2_limit, monitor.q_limit);
        printf("%-12s %10s %10s  %s\n", "Phase", "T2 alarms", "Q alarms", "Suspect");
    }
    for (size_t i = 0; status == PCA_OK && i < sizeof phases / sizeof *phases; i++)
        status = monitor_phase(&monitor, &phases[i], seed, &error);

    if (status != PCA_OK) fprintf(stderr, "pca-monitor: %s\n", error.message);
    pca_model_free(monitor.model);
    return status == PCA_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
