/* svg.h: the page, text and axes of a plot. Coordinates are pixels from the top left. */
#pragma once

#include <stdio.h>

#define TEXT_COLOR "#222222"
#define BLUE "#0072b2"
#define ORANGE "#d55e00"

/* An upper estimate of the pixels that one terminal column of text takes. */
constexpr double CHARACTER_WIDTH = 6.8;
constexpr double LINE_HEIGHT = 14;

/* Maps the values from `low` to `high` onto the pixels from `from` to `to`. */
struct axis {
    double low, high, from, to;
};

double map_to_pixel(const struct axis *axis, double value);

void begin_svg(FILE *file, double width, double height, const char *title);
void end_svg(FILE *file);

/* `y` is the middle of the line, and `anchor` is "start", "middle" or "end". Markup in the text is escaped; it must
 * have no control characters, which XML cannot hold. */
void draw_text(FILE *file, double x, double y, const char *anchor, const char *text);

void draw_line(FILE *file, double x1, double y1, double x2, double y2, const char *color);

/* Grid lines at round values, with their numbers and the axis's title. */
void draw_x_axis(FILE *file, const struct axis *x, const struct axis *y, const char *title);
void draw_y_axis(FILE *file, const struct axis *x, const struct axis *y, const char *title);
