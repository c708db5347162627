/* arguments.c: parses and validates the command line. */
#include "cli/arguments.h"

#include "cli/support/cli_util.h"
#include "cli/support/output_file.h"

#include <ctype.h>
#include <err.h>
#include <getopt.h>
#include <limits.h>
#include <math.h>

/* getopt_long() returns this plus the option_id. */
constexpr int FIRST_LONG_OPTION = 256;

static char parse_delimiter(const char *text)
{
    if (strcmp(text, "tab") == 0 || strcmp(text, "\\t") == 0) return '\t';
    if (strcmp(text, "space") == 0) return ' ';
    if (strlen(text) != 1 || !isascii(text[0]) || isalnum(text[0]) || strchr("\".+-\r\n", text[0]))
        errx(EXIT_USAGE, "--separator takes tab, space or one character that is no part of a number, not \"%s\"", text);
    return text[0];
}

static char parse_decimal_separator(const char *text)
{
    if (strcmp(text, "point") == 0 || strcmp(text, ".") == 0) return '.';
    if (strcmp(text, "comma") == 0 || strcmp(text, ",") == 0) return ',';
    errx(EXIT_USAGE, "--decimal takes point or comma, not \"%s\"", text);
}

static double parse_variance_fraction(const char *text)
{
    char *end = nullptr;
    const double fraction = strtod(text, &end);
    if (*end || !(fraction > 0 && fraction <= 1))
        errx(EXIT_USAGE, "--variance takes a share above 0 and at most 1, such as 0.95, not \"%s\"", text);
    return fraction;
}

static pca_backend parse_backend(const char *text)
{
    pca_backend backend = PCA_BACKEND_AUTO;
    pca_error error;
    if (pca_backend_from_name(text, &backend, &error) != PCA_OK) errx(EXIT_USAGE, "--backend: %s", error.message);
    return backend;
}

static void add_skipped_lines(struct read_options *options, const char *list)
{
    char *end = nullptr;
    for (const char *next = list; !end || *end; next = end + 1) {
        struct line_range range;
        range.first = range.last = strtoll(next, &end, 10);
        if (*end == '-') range.last = strtoll(end + 1, &end, 10);
        if (range.first < 1 || range.last < range.first || (*end && *end != ','))
            errx(EXIT_USAGE, "--skip takes line numbers and ranges, such as 1-3,180, not \"%s\"", list);
        options->skipped_lines = resize_array(options->skipped_lines, options->skipped_range_count + 1, sizeof range);
        options->skipped_lines[options->skipped_range_count++] = range;
    }
}

static pca_missing_policy parse_missing_policy(const char *text)
{
    if (strcmp(text, "mean") == 0) return PCA_MISSING_MEAN;
    if (strcmp(text, "em") == 0) return PCA_MISSING_EM;
    errx(EXIT_USAGE, "--missing takes mean or em, not \"%s\"", text);
}

static double parse_missing_code(const char *text)
{
    char *end = nullptr;
    const double code = strtod(text, &end);
    if (end == text || *end || !isfinite(code))
        errx(EXIT_USAGE, "--missing-code takes a finite number, such as -999, not \"%s\"", text);
    return code;
}

static void append_string(struct string_list *list, const char *text)
{
    list->strings = resize_array(list->strings, list->count + 1, sizeof *list->strings);
    list->strings[list->count++] = text;
}

[[noreturn]] static void exit_after_help(void)
{
    flush_standard_output();
    exit(EXIT_SUCCESS);
}

static void apply_option(struct arguments *arguments, enum option_id id, const char *text)
{
    struct read_options *input = &arguments->input;
    const char **paths = arguments->output_paths;
    switch (id) {
    case OPTION_COMPONENTS: arguments->component_count = parse_positive_integer("--components", text); break;
    case OPTION_VARIANCE: arguments->variance_fraction = parse_variance_fraction(text); break;
    case OPTION_CROSS_VALIDATE: arguments->cross_validates = true; break;
    case OPTION_SCALE: arguments->scales = true; break;
    case OPTION_WHITEN: arguments->whitens = true; break;
    case OPTION_MISSING: arguments->missing_policy = parse_missing_policy(text); break;
    case OPTION_BACKEND: arguments->backend = parse_backend(text); break;
    case OPTION_THREADS: input->thread_count = (int)get_min(parse_positive_integer("--threads", text), INT_MAX); break;
    case OPTION_MODEL: paths[OUTPUT_MODEL] = text; break;
    case OPTION_SCORES: paths[arguments->command == COMMAND_FIT ? OUTPUT_SCORES : OUTPUT_TABLE] = text; break;
    case OPTION_LOADINGS: paths[OUTPUT_LOADINGS] = text; break;
    case OPTION_SCREE: paths[OUTPUT_SCREE] = text; break;
    case OPTION_BIPLOT: paths[OUTPUT_BIPLOT] = text; break;
    case OPTION_OUTPUT: paths[OUTPUT_TABLE] = text; break;
    case OPTION_LABEL: input->label_column = text; break;
    case OPTION_MISSING_CODE: input->missing_code = parse_missing_code(text); break;
    case OPTION_DROP_INCOMPLETE: input->drops_incomplete = true; break;
    case OPTION_IGNORE: append_string(&input->ignored_columns, text); break;
    case OPTION_INCLUDE: append_string(&input->included_columns, text); break;
    case OPTION_KEEP_SUMMARY_ROWS: input->keeps_summary_rows = true; break;
    case OPTION_SKIP: add_skipped_lines(input, text); break;
    case OPTION_HEADER: input->header = HEADER_PRESENT; break;
    case OPTION_NO_HEADER: input->header = HEADER_ABSENT; break;
    case OPTION_SEPARATOR: input->delimiter = parse_delimiter(text); break;
    case OPTION_DECIMAL: input->decimal_separator = parse_decimal_separator(text); break;
    case OPTION_ENCODING: input->encoding = text; break;
    case OPTION_TRANSPOSE: input->transposes = true; break;
    case OPTION_ALL_CHROMOSOMES: input->keeps_all_chromosomes = true; break;
    default: print_command_help(arguments->command); exit_after_help();
    }

    /* A saved model applies its own missing code, so only the CSV reader can substitute another. */
    const bool overrides_model = id == OPTION_MISSING_CODE && arguments->command != COMMAND_FIT;
    const unsigned formats = overrides_model ? 1U << FORMAT_CSV : OPTIONS[id].formats;
    for (int format = 0; format < FORMAT_COUNT; format++)
        if (!(formats & 1U << format)) input->unsupported_options[format] = OPTIONS[id].name;
}

static void parse_options(int argc, char **argv, struct arguments *arguments)
{
    struct option long_options[OPTION_COUNT + 1] = {}, *next_long = long_options;
    char short_options[2 * OPTION_COUNT + 1] = "", *next_short = short_options;
    for (int id = 0; id < OPTION_COUNT; id++) {
        const struct option_info *option = &OPTIONS[id];
        if (!(option->commands & 1U << arguments->command)) continue;
        *next_long++ = (struct option){option->name, option->argument ? required_argument : no_argument, nullptr,
                                       FIRST_LONG_OPTION + id};
        if (option->short_name) *next_short++ = option->short_name;
        if (option->short_name && option->argument) *next_short++ = ':';
    }
    optind = 2;
    for (int code; (code = getopt_long(argc, argv, short_options, long_options, nullptr)) != -1;) {
        int id = 0;
        while (id < OPTION_COUNT && code != FIRST_LONG_OPTION + id && code != OPTIONS[id].short_name) id++;
        if (id == OPTION_COUNT) errx(EXIT_USAGE, "try `pca %s --help`", COMMANDS[arguments->command].name);
        apply_option(arguments, id, optarg);
    }
}

static enum command parse_command(const char *name)
{
    if (!name) errx(EXIT_USAGE, "give a command, such as `pca fit FILE`; try --help");
    for (int command = 0; command < COMMAND_COUNT; command++)
        if (strcmp(name, COMMANDS[command].name) == 0) return command;
    if (strcmp(name, "--version") == 0)
        printf("pca %s\n", pca_version());
    else if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0)
        print_program_help();
    else
        errx(EXIT_USAGE, "\"%s\" is not a command; try `pca fit FILE`, or --help", name);
    exit_after_help();
}

static void check_paths(const struct arguments *arguments)
{
    constexpr size_t INPUT_COUNT = 2;
    const char *paths[INPUT_COUNT + 1 + OUTPUT_COUNT] = {arguments->model_path, arguments->input.path, "/dev/stdout"};
    int standard_input_count = 0, standard_output_count = 0;
    for (size_t i = 0; i < INPUT_COUNT; i++) {
        if (!paths[i] || strcmp(paths[i], "-") != 0) continue;
        paths[i] = "/dev/stdin";
        standard_input_count++;
    }
    for (size_t i = 0; i < OUTPUT_COUNT; i++) {
        const char *path = arguments->output_paths[i];
        standard_output_count += is_standard_output(path);
        if (!is_standard_output(path)) paths[INPUT_COUNT + 1 + i] = path;
    }
    if (standard_input_count > 1) errx(EXIT_USAGE, "only one of MODEL and FILE can be standard input");
    if (standard_output_count > 1) errx(EXIT_USAGE, "only one result can be written to standard output");
    check_distinct_files(paths, sizeof paths / sizeof *paths);
}

static void check_conflicts(const struct arguments *arguments)
{
    if (arguments->variance_fraction > 0 && (arguments->component_count || arguments->cross_validates))
        errx(EXIT_USAGE, "give %s or --variance, not both",
             arguments->component_count ? "--components" : "--cross-validate");
    if (arguments->missing_policy != PCA_MISSING_ERROR && arguments->input.drops_incomplete)
        errx(EXIT_USAGE, "give --missing or --drop-incomplete, not both");
}

struct arguments parse_arguments(int argc, char **argv)
{
    const enum command command = parse_command(argc > 1 ? argv[1] : nullptr);
    struct arguments arguments = {.command = command, .input = {.encoding = "UTF-8", .missing_code = NAN}};
    const bool reads_model = command != COMMAND_FIT, reads_data = command != COMMAND_INFO;
    if (reads_model && reads_data) arguments.output_paths[OUTPUT_TABLE] = "-";
    parse_options(argc, argv, &arguments);
    if (argc - optind != reads_model + reads_data)
        errx(EXIT_USAGE, "usage: pca %s [OPTION]... %s; try --help", COMMANDS[command].name,
             COMMANDS[command].operands);
    if (reads_model) arguments.model_path = argv[optind];
    if (reads_data) arguments.input.path = argv[argc - 1];
    check_conflicts(&arguments);
    check_paths(&arguments);
    return arguments;
}

void free_arguments(struct arguments *arguments)
{
    free(arguments->input.skipped_lines);
    free(arguments->input.ignored_columns.strings);
    free(arguments->input.included_columns.strings);
}
