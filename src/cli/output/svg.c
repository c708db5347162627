/* svg.c: the page, text and axes of a plot. */
#include "cli/output/svg.h"

#include <math.h>

constexpr int MAX_TICKS = 8;

double map_to_pixel(const struct axis *axis, double value)
{
    return axis->from + (value - axis->low) / (axis->high - axis->low) * (axis->to - axis->from);
}

void begin_svg(FILE *file, double width, double height, const char *title)
{
    fprintf(file,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" viewBox=\"0 0 %.0f %.0f\" "
            "font-family=\"Helvetica, Arial, sans-serif\" font-size=\"12\" fill=\"" TEXT_COLOR "\">\n"
            "<title>%s</title>\n<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n"
            "<text x=\"20\" y=\"28\" font-size=\"16\" font-weight=\"bold\">%s</text>\n",
            width, height, width, height, title, title);
}

void end_svg(FILE *file)
{
    fputs("</svg>\n", file);
}

void draw_text(FILE *file, double x, double y, const char *anchor, const char *text)
{
    fprintf(file, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">", x, y + 4, anchor);
    for (; *text; text++) {
        switch (*text) {
        case '&': fputs("&amp;", file); break;
        case '<': fputs("&lt;", file); break;
        case '>': fputs("&gt;", file); break;
        default: fputc(*text, file);
        }
    }
    fputs("</text>\n", file);
}

void draw_line(FILE *file, double x1, double y1, double x2, double y2, const char *color)
{
    fprintf(file, "<path d=\"M%.1f %.1fL%.1f %.1f\" stroke=\"%s\"/>\n", x1, y1, x2, y2, color);
}

/* 1, 2 or 5 times a power of ten. */
static double select_tick_step(const struct axis *axis)
{
    const double min_step = (axis->high - axis->low) / MAX_TICKS, power = pow(10, floor(log10(min_step)));
    return power * (min_step <= power ? 1 : min_step <= 2 * power ? 2 : min_step <= 5 * power ? 5 : 10);
}

static void draw_ticks(FILE *file, const struct axis *axis, const struct axis *other_axis, bool is_horizontal)
{
    const double step = select_tick_step(axis);
    for (long tick = lround(ceil(axis->low / step)); (double)tick * step <= axis->high; tick++) {
        const double pixel = map_to_pixel(axis, (double)tick * step);
        const char *color = tick == 0 ? "#999999" : "#e6e6e6";
        char number[32];
        snprintf(number, sizeof number, "%g", (double)tick * step);
        if (is_horizontal) {
            draw_line(file, pixel, other_axis->from, pixel, other_axis->to, color);
            draw_text(file, pixel, other_axis->from + LINE_HEIGHT, "middle", number);
        } else {
            draw_line(file, other_axis->from, pixel, other_axis->to, pixel, color);
            draw_text(file, other_axis->from - 6, pixel, "end", number);
        }
    }
}

void draw_x_axis(FILE *file, const struct axis *x, const struct axis *y, const char *title)
{
    draw_ticks(file, x, y, true);
    draw_text(file, (x->from + x->to) / 2, y->from + 2.5 * LINE_HEIGHT, "middle", title);
}

void draw_y_axis(FILE *file, const struct axis *x, const struct axis *y, const char *title)
{
    draw_ticks(file, y, x, false);
    fputs("<g transform=\"rotate(-90)\">", file);
    draw_text(file, -(y->from + y->to) / 2, 1.5 * LINE_HEIGHT, "middle", title);
    fputs("</g>\n", file);
}
