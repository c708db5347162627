/* loading_vectors.c: draws a biplot's arrows, and positions their labels so that none overlap. */
#include "cli/output/loading_vectors.h"

#include <math.h>

constexpr int MAX_ARROWS = 15;
constexpr int MAX_LABEL_WIDTH = 24;
constexpr int MAX_LABEL_ATTEMPTS = 4 * MAX_ARROWS;
constexpr double MAX_AXIS_FRACTION = 0.75;
constexpr double HEAD_LENGTH = 7;
constexpr double LABEL_MARGIN = 5;

struct point {
    double x, y;
};

struct box {
    struct point center;
    double half_width;
};

static bool is_unoccupied(struct box box, const struct box *occupied, size_t count, const struct axis *y)
{
    for (size_t i = 0; i < count; i++)
        if (fabs(box.center.x - occupied[i].center.x) < box.half_width + occupied[i].half_width &&
            fabs(box.center.y - occupied[i].center.y) < LINE_HEIGHT)
            return false;
    return box.center.y > y->to + LINE_HEIGHT / 2 && box.center.y < y->from - LINE_HEIGHT / 2;
}

/* Returns `preferred` if it is unoccupied, else the nearest unoccupied box above or below it. */
static struct box find_label_box(struct box preferred, const struct box *occupied, size_t count, const struct axis *y)
{
    for (int attempt = 0; attempt < MAX_LABEL_ATTEMPTS; attempt++) {
        const int half_lines = attempt % 2 ? -(attempt + 1) / 2 : attempt / 2;
        struct box box = preferred;
        box.center.y += half_lines * LINE_HEIGHT / 2;
        if (is_unoccupied(box, occupied, count, y)) return box;
    }
    return preferred;
}

static void draw_arrow(FILE *file, struct point origin, struct point tip)
{
    const double angle = atan2(tip.y - origin.y, tip.x - origin.x);
    draw_line(file, origin.x, origin.y, tip.x, tip.y, "#444444");
    fprintf(file, "<path d=\"M%.1f %.1fl%.1f %.1fL%.1f %.1fz\" fill=\"#444444\"/>\n", tip.x, tip.y,
            -HEAD_LENGTH * cos(angle - 0.4), -HEAD_LENGTH * sin(angle - 0.4), tip.x - HEAD_LENGTH * cos(angle + 0.4),
            tip.y - HEAD_LENGTH * sin(angle + 0.4));
}

static void draw_label(FILE *file, const char *text, struct point origin, struct point tip, struct box *occupied,
                       size_t count, const struct axis *x, const struct axis *y)
{
    const struct display_text name = format_for_terminal(text, MAX_LABEL_WIDTH);
    const double half_width = name.width * CHARACTER_WIDTH / 2, angle = atan2(tip.y - origin.y, tip.x - origin.x);
    const double x_direction = fmax(-1, fmin(1, 2 * cos(angle)));
    struct box preferred = {
        {tip.x + x_direction * (half_width + LABEL_MARGIN), tip.y + sin(angle) * (LINE_HEIGHT / 2 + LABEL_MARGIN)},
        half_width};
    preferred.center.x = fmax(x->from + half_width, fmin(x->to - half_width, preferred.center.x));
    const struct box box = occupied[count] = find_label_box(preferred, occupied, count, y);

    if (fabs(box.center.y - preferred.center.y) >= LINE_HEIGHT) {
        fputs("<g stroke-dasharray=\"1 2\">", file);
        draw_line(file, tip.x, tip.y, box.center.x - x_direction * half_width, box.center.y, TEXT_COLOR);
        fputs("</g>\n", file);
    }
    fprintf(file,
            "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.0f\" rx=\"3\" fill=\"white\" opacity=\"0.75\"/>\n",
            box.center.x - half_width, box.center.y - LINE_HEIGHT / 2, 2 * half_width, LINE_HEIGHT);
    draw_text(file, box.center.x, box.center.y, "middle", name.text);
}

/* Returns `value` as a fraction of the distance from the origin to the end of the axis. */
static double get_axis_fraction(const struct axis *axis, double value)
{
    return value / (value < 0 ? axis->low : axis->high);
}

size_t draw_loading_vectors(FILE *file, const struct analysis *analysis, const struct axis *x, const struct axis *y)
{
    size_t features[MAX_ARROWS];
    const size_t count = find_top_features(analysis, 2, MAX_ARROWS, features);
    const double *variances = pca_model_explained_variance(analysis->model);
    struct point tips[MAX_ARROWS];
    double max_fraction = 0;
    for (size_t i = 0; i < count; i++) {
        tips[i].x = get_loading(analysis, features[i], 0) * sqrt(variances[0]);
        tips[i].y = get_loading(analysis, features[i], 1) * sqrt(variances[1]);
        max_fraction = fmax(max_fraction, fmax(get_axis_fraction(x, tips[i].x), get_axis_fraction(y, tips[i].y)));
    }

    const double factor = max_fraction > 0 ? MAX_AXIS_FRACTION / max_fraction : 0;
    const struct point origin = {map_to_pixel(x, 0), map_to_pixel(y, 0)};
    size_t visible_count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct point tip = {map_to_pixel(x, factor * tips[i].x), map_to_pixel(y, factor * tips[i].y)};
        if (hypot(tip.x - origin.x, tip.y - origin.y) < HEAD_LENGTH) continue;
        draw_arrow(file, origin, tip);
        tips[visible_count] = tip;
        features[visible_count++] = features[i];
    }
    struct box occupied[MAX_ARROWS];
    for (size_t i = 0; i < visible_count; i++)
        draw_label(file, get_analysis_feature_name(analysis, features[i], &(struct feature_name){}), origin, tips[i],
                   occupied, i, x, y);
    return visible_count;
}
