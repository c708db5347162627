/* scree.c: draws each component's share of the variance as a bar, and their running total as a line. */
#include "cli/output/results.h"
#include "cli/output/svg.h"

#include <math.h>

constexpr int WIDTH = 680;
constexpr int HEIGHT = 420;
constexpr size_t MAX_BARS = 50;
constexpr size_t MAX_LABELED_BARS = 16;

static void draw_legend_entry(FILE *file, double x, const char *color, const char *name)
{
    fprintf(file, "<rect x=\"%.0f\" y=\"18\" width=\"10\" height=\"10\" fill=\"%s\"/>\n", x, color);
    draw_text(file, x + 15, 23, "start", name);
}

void write_scree(const struct output_file *output, const struct analysis *analysis)
{
    FILE *file = output->file;
    const size_t bar_count = analysis->component_count < MAX_BARS ? analysis->component_count : MAX_BARS;
    const double *ratios = pca_model_explained_variance_ratio(analysis->model);
    double total = 0;
    for (size_t i = 0; i < bar_count; i++) total += 100 * ratios[i];

    const struct axis x = {0.4, (double)bar_count + 0.6, 70, WIDTH - 20};
    const struct axis y = {0, total > 0 ? 1.06 * total : 100, HEIGHT - 55, 50};
    const double bar_width = fmin(0.75 * (map_to_pixel(&x, 1) - map_to_pixel(&x, 0)), 80);
    char text[64] = "Component";
    if (bar_count < analysis->component_count)
        snprintf(text, sizeof text, "Component (the first %zu of %zu)", bar_count, analysis->component_count);

    begin_svg(file, WIDTH, HEIGHT, "Scree plot");
    draw_legend_entry(file, WIDTH - 235, BLUE, "Each component");
    draw_legend_entry(file, WIDTH - 105, ORANGE, "Cumulative");
    draw_y_axis(file, &x, &y, "Share of the variance (%)");
    draw_text(file, (x.from + x.to) / 2, y.from + 2.5 * LINE_HEIGHT, "middle", text);

    double cumulative = 0;
    for (size_t i = 0; i < bar_count; i++) {
        const double middle = map_to_pixel(&x, (double)i + 1), top = map_to_pixel(&y, 100 * ratios[i]);
        const double previous = map_to_pixel(&y, cumulative);
        cumulative += 100 * ratios[i];
        const double level = map_to_pixel(&y, cumulative);

        fprintf(file, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" fill=\"" BLUE "\"/>\n",
                middle - bar_width / 2, top, bar_width, y.from - top);
        if (i > 0) draw_line(file, map_to_pixel(&x, (double)i), previous, middle, level, ORANGE);
        fprintf(file, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3\" fill=\"" ORANGE "\"/>\n", middle, level);

        snprintf(text, sizeof text, "%.1f", 100 * ratios[i]);
        if (bar_count <= MAX_LABELED_BARS) draw_text(file, middle, top - 12, i == 0 ? "end" : "middle", text);
        snprintf(text, sizeof text, "%zu", i + 1);
        if (bar_count <= MAX_LABELED_BARS || i == 0 || (i + 1) % 5 == 0)
            draw_text(file, middle, y.from + LINE_HEIGHT, "middle", text);
    }
    end_svg(file);
}
