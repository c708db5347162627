/* biplot.c: draws the rows' first two scores, colored by category, under the loading vectors.
 *
 * One pass finds the range of the scores and the categories, and a second selects the points. */
#include "cli/output/categories.h"
#include "cli/output/loading_vectors.h"
#include "cli/output/results.h"
#include "cli/output/score_reader.h"
#include "cli/support/cli_util.h"

#include <inttypes.h>
#include <math.h>

constexpr int LEFT = 85;
constexpr int TOP = 50;
constexpr int SIDE = 600;
constexpr int BOTTOM = 75;
constexpr int RIGHT = 20;
constexpr int LEGEND_WIDTH = 185;
constexpr int MAX_LABEL_WIDTH = 22;

constexpr double MIN_ASPECT_RATIO = 0.2; /* of the points' height to their width */
constexpr double MIN_AXIS_SPAN = 1e-300; /* that can be divided into ticks */

/* With more rows, each grid cell gets one point, so that the file stays small. */
constexpr int64_t MAX_UNTHINNED_ROWS = 10'000;
constexpr int CELL_SIZE = 3;
constexpr int GRID_SIZE = SIDE / CELL_SIZE + 1;
static_assert(GRID_SIZE * GRID_SIZE >= MAX_UNTHINNED_ROWS);

/* Neighbors differ in lightness too, for readers who confuse hues. The last is for the other labels. */
static const char *const COLORS[MAX_CATEGORIES + 1] = {BLUE,      "#e69f00", "#009e73", "#cc79a7", "#56b4e9", ORANGE,
                                                       "#5d3a9b", "#a6b727", "#882255", "#7f5f2a", "#b0b0b0"};

struct score_range {
    double low[2], high[2];
};

struct point {
    double x, y;
    double priority; /* random, in (0, 1]; 0 for no point */
    size_t category;
};

static struct score_range scan_rows(const struct analysis *plane, struct category_counter *counters)
{
    struct score_range range = {};
    for (struct score_reader reader = open_scores(plane, "Scaling"); read_scores(&reader);) {
        for (int64_t i = 0; i < 2 * reader.block.matrix.rows; i++) {
            range.low[i % 2] = fmin(range.low[i % 2], reader.scores[i]);
            range.high[i % 2] = fmax(range.high[i % 2], reader.scores[i]);
        }
        count_categories(plane->dataset, &reader.block, counters);
    }
    return range;
}

/* Both axes get one scale, so that distances and angles are true, unless that would flatten the points into a line.
 * Returns whether the second axis is stretched. */
static bool fit_axes(const struct analysis *plane, const struct score_range *range, struct axis *x, struct axis *y)
{
    const double width = range->high[0] - range->low[0], height = range->high[1] - range->low[1];
    const bool has_height = pca_model_explained_variance(plane->model)[1] > 0 && height > MIN_AXIS_SPAN;
    const bool is_stretched = has_height && height < MIN_ASPECT_RATIO * width;
    const double x_half = width > MIN_AXIS_SPAN ? 0.55 * fmax(width, height) : 1;
    const double y_half = is_stretched ? 0.55 * height : x_half;
    const double center[2] = {(range->low[0] + range->high[0]) / 2, (range->low[1] + range->high[1]) / 2};
    *x = (struct axis){center[0] - x_half, center[0] + x_half, LEFT, LEFT + SIDE};
    *y = (struct axis){center[1] - y_half, center[1] + y_half, TOP + SIDE, TOP};
    return is_stretched;
}

static int compare_by_decreasing_priority(const void *first, const void *second)
{
    const double a = ((const struct point *)first)->priority, b = ((const struct point *)second)->priority;
    return (a < b) - (a > b);
}

static int find_grid_index(double offset)
{
    return (int)fmax(0, fmin(SIDE, offset)) / CELL_SIZE;
}

/* Returns GRID_SIZE^2 points in a fixed random order, so that no category hides another by coming last in the file. */
static struct point *select_points(const struct analysis *plane, const struct categories *categories,
                                   const struct axis *x, const struct axis *y)
{
    const struct dataset *dataset = plane->dataset;
    struct point *points = allocate_zeroed(GRID_SIZE * GRID_SIZE, sizeof *points);
    unsigned short seed[3] = {1, 2, 3};
    for (struct score_reader reader = open_scores(plane, "Plotting"); read_scores(&reader);) {
        for (int64_t row = 0; row < reader.block.matrix.rows; row++) {
            struct point point = {.x = map_to_pixel(x, reader.scores[2 * row]),
                                  .y = map_to_pixel(y, reader.scores[2 * row + 1]),
                                  .priority = 1 - erand48(seed)};
            const int64_t index = dataset->row_count <= MAX_UNTHINNED_ROWS
                                      ? reader.block.start + row
                                      : find_grid_index(point.x - LEFT) * GRID_SIZE + find_grid_index(point.y - TOP);
            if (point.priority <= points[index].priority) continue;
            if (categories->column)
                point.category = find_category(categories, reader.block.labels + row * dataset->label_count);
            points[index] = point;
        }
    }
    qsort(points, GRID_SIZE * GRID_SIZE, sizeof *points, compare_by_decreasing_priority);
    return points;
}

static void draw_point(FILE *file, double x, double y, double radius, size_t category)
{
    fprintf(file, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%.1f\" fill=\"%s\"/>\n", x, y, radius, COLORS[category]);
}

/* Returns the number of points drawn. */
static int64_t draw_points(FILE *file, const struct point *points, int64_t row_count)
{
    const double radius = fmax(1.6, fmin(3.5, 80 / sqrt((double)row_count)));
    int64_t count = 0;
    fputs("<g fill-opacity=\"0.7\">\n", file);
    for (; count < GRID_SIZE * GRID_SIZE && points[count].priority > 0; count++)
        draw_point(file, points[count].x, points[count].y, radius, points[count].category);
    fputs("</g>\n", file);
    return count;
}

static void draw_legend(FILE *file, const struct categories *categories)
{
    const double left = LEFT + SIDE + RIGHT;
    fputs("<g font-weight=\"bold\">", file);
    draw_text(file, left, TOP + 6, "start", format_for_terminal(categories->column->name, MAX_LABEL_WIDTH).text);
    fputs("</g>\n", file);

    char others[48];
    snprintf(others, sizeof others, "(%s%zu more)", categories->is_other_count_partial ? "over " : "",
             categories->other_count);
    for (size_t i = 0; i < categories->count + (categories->other_count > 0); i++) {
        const char *label = i < categories->count ? categories->labels[i] : others;
        const double y = TOP + 28 + 20 * (double)i;
        draw_point(file, left + 5, y, 5, i);
        draw_text(file, left + 16, y, "start", format_for_terminal(*label ? label : "(empty)", MAX_LABEL_WIDTH).text);
    }
}

static void draw_caption(FILE *file, const struct analysis *plane, int64_t point_count, size_t arrow_count)
{
    const int64_t row_count = plane->dataset->row_count;
    char selection[64] = "", caption[256];
    if (arrow_count < plane->feature_count) snprintf(selection, sizeof selection, "the strongest %zu of ", arrow_count);
    snprintf(caption, sizeof caption, "Points: %" PRId64 " rows%s. Arrows: %s%zu features.", row_count,
             point_count < row_count ? ", thinned where they overlap" : "", selection, plane->feature_count);
    fputs("<g fill=\"#666666\">", file);
    draw_text(file, LEFT, TOP + SIDE + BOTTOM - LINE_HEIGHT, "start", caption);
    fputs("</g>\n", file);
}

void write_biplot(const struct output_file *output, const struct analysis *analysis)
{
    FILE *file = output->file;
    struct analysis plane = truncate_analysis(analysis, 2);
    struct category_counter *counters = create_category_counters(plane.dataset);
    const struct score_range range = scan_rows(&plane, counters);
    const struct categories categories = select_categories(plane.dataset, counters);
    struct axis x, y;
    const bool is_stretched = fit_axes(&plane, &range, &x, &y);
    struct point *points = select_points(&plane, &categories, &x, &y);

    char titles[2][80];
    for (int i = 0; i < 2; i++)
        snprintf(titles[i], sizeof titles[i], "PC%d (%.1f%% of the variance%s)", i + 1,
                 100 * pca_model_explained_variance_ratio(plane.model)[i], i == 1 && is_stretched ? ", stretched" : "");
    begin_svg(file, LEFT + SIDE + RIGHT + (categories.column ? LEGEND_WIDTH : 0), TOP + SIDE + BOTTOM, "Biplot");
    draw_x_axis(file, &x, &y, titles[0]);
    draw_y_axis(file, &x, &y, titles[1]);
    const int64_t point_count = draw_points(file, points, plane.dataset->row_count);
    const size_t arrow_count = draw_loading_vectors(file, &plane, &x, &y);
    if (categories.column) draw_legend(file, &categories);
    draw_caption(file, &plane, point_count, arrow_count);
    end_svg(file);
    free(points);
    free_category_counters(plane.dataset, counters);
    free_analysis(&plane);
}
