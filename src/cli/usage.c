/* usage.c: the tables of commands and options, and the help text. */
#include "cli/usage.h"

#include "cli/input/read_options.h"

#include <stdio.h>

constexpr unsigned FIT = 1 << COMMAND_FIT;
constexpr unsigned INFO = 1 << COMMAND_INFO;
constexpr unsigned IMPUTE = 1 << COMMAND_IMPUTE;
constexpr unsigned APPLY = 1 << COMMAND_TRANSFORM | 1 << COMMAND_INVERSE | IMPUTE | 1 << COMMAND_DIAGNOSE;
constexpr unsigned READ = FIT | APPLY;

constexpr unsigned CSV = 1 << FORMAT_CSV;
constexpr unsigned BED = 1 << FORMAT_BED;
constexpr unsigned MATRIX = 1 << FORMAT_NPY | 1 << FORMAT_MATRIX_MARKET;
constexpr unsigned ANY = CSV | BED | MATRIX;

constexpr int DESCRIPTION_COLUMN = 28;

const struct command_info COMMANDS[COMMAND_COUNT] = {
    [COMMAND_FIT] = {"fit", "FILE", "Fit a model to the numeric columns of FILE, and print its variances and loadings"},
    [COMMAND_TRANSFORM] = {"transform", "MODEL FILE", "Write the scores of each row"},
    [COMMAND_INVERSE] = {"inverse", "MODEL FILE", "Write the rows that the scores in FILE represent"},
    [COMMAND_IMPUTE] = {"impute", "MODEL FILE", "Write FILE with its missing values estimated"},
    [COMMAND_DIAGNOSE] = {"diagnose", "MODEL FILE",
                          "Write each row's T2 and Q, and the column that contributes most to each"},
    [COMMAND_INFO] = {"info", "MODEL", "Print a model's variances and loadings"},
};

const struct option_info OPTIONS[OPTION_COUNT] = {
    [OPTION_COMPONENTS] = {"components", 'k', "N", READ | INFO, ANY,
                           "use N components (default: all; 10 to fit a .bed file)"},
    [OPTION_VARIANCE] = {"variance", 0, "F", FIT, ANY,
                         "keep the fewest components that explain the share F, such as 0.95"},
    [OPTION_CROSS_VALIDATE] = {"cross-validate", 0, nullptr, FIT, ANY,
                               "keep the number, up to N or 32, that predicts held-out values best"},
    [OPTION_SCALE] = {"scale", 's', nullptr, FIT, ANY,
                      "give each column unit variance; use it when their units differ"},
    [OPTION_WHITEN] = {"whiten", 0, nullptr, FIT, ANY, "give each score unit variance"},
    [OPTION_MISSING] = {"missing", 0, "POLICY", FIT, ANY, "estimate missing values: mean or em"},
    [OPTION_BACKEND] = {"backend", 0, "NAME", FIT, ANY, "auto (the default), eigen, svd or krylov"},
    [OPTION_THREADS] = {"threads", 0, "N", READ, ANY, "use at most N threads"},
    [OPTION_MODEL] = {"model", 0, "FILE", FIT, ANY, "save the model"},
    [OPTION_SCORES] = {"scores", 0, "FILE", FIT | 1 << COMMAND_TRANSFORM, ANY, "write each row's scores"},
    [OPTION_LOADINGS] = {"loadings", 0, "FILE", FIT | INFO, ANY, "write every loading"},
    [OPTION_SCREE] = {"scree", 0, "FILE", FIT | INFO, ANY, "draw the variance of each component as SVG"},
    [OPTION_BIPLOT] = {"biplot", 0, "FILE", FIT, ANY, "draw the first two components' scores and loadings as SVG"},
    [OPTION_OUTPUT] = {"output", 'o', "FILE", APPLY, ANY, "write to FILE instead of standard output"},
    [OPTION_LABEL] = {"label", 0, "COLUMN", READ, CSV | BED, "treat this column as text, and color the biplot by it"},
    [OPTION_MISSING_CODE] = {"missing-code", 0, "VALUE", READ, CSV | MATRIX, "treat this number as a missing value"},
    [OPTION_DROP_INCOMPLETE] = {"drop-incomplete", 0, nullptr, READ & ~IMPUTE, CSV,
                                "CSV: leave out the rows that have missing values"},
    [OPTION_IGNORE] = {"ignore", 0, "COLUMN", READ, CSV, "CSV: treat this column as text; may be repeated"},
    [OPTION_INCLUDE] = {"include", 0, "COLUMN", READ, CSV,
                        "CSV: analyze a row counter or identifier column; may be repeated"},
    [OPTION_KEEP_SUMMARY_ROWS] = {"keep-summary-rows", 0, nullptr, FIT, CSV,
                                  "CSV: analyze rows that look like totals or means of other rows"},
    [OPTION_SKIP] = {"skip", 0, "LINES", READ, CSV, "CSV: leave out these lines, such as 1-3,180"},
    [OPTION_HEADER] = {"header", 0, nullptr, READ, CSV,
                       "CSV: the first row names the columns, even if it holds numbers"},
    [OPTION_NO_HEADER] = {"no-header", 0, nullptr, READ, CSV, "CSV: the first row is data"},
    [OPTION_SEPARATOR] = {"separator", 0, "C", READ, CSV, "CSV: one character, tab or space (default: detected)"},
    [OPTION_DECIMAL] = {"decimal", 0, "MARK", READ, CSV, "CSV: point or comma (default: detected)"},
    [OPTION_ENCODING] = {"encoding", 0, "NAME", READ, CSV, "CSV: such as WINDOWS-1252 or UTF-16 (default: UTF-8)"},
    [OPTION_TRANSPOSE] = {"transpose", 0, nullptr, READ, MATRIX,
                          ".npy and Matrix Market: the file has a column for each sample"},
    [OPTION_ALL_CHROMOSOMES] = {"all-chromosomes", 0, nullptr, FIT, BED, ".bed: keep the variants on X, Y, XY and MT"},
    [OPTION_HELP] = {"help", 'h', nullptr, READ | INFO, ANY, "print this text"},
};

static const char FILE_HELP[] =
    "\nAn input FILE is CSV, NumPy .npy, Matrix Market or PLINK .bed. A table is written as CSV, or as .npy if\n"
    "its name ends so. - is standard input or output. A COLUMN is a name, or a number from 1.\n";

void print_program_help(void)
{
    printf("Usage: pca COMMAND [OPTION]... [MODEL] [FILE]\nPrincipal component analysis.\n\n");
    for (const struct command_info *command = COMMANDS; command < COMMANDS + COMMAND_COUNT; command++) {
        const int width = printf("  %s %s", command->name, command->operands);
        printf("%*s%s\n", DESCRIPTION_COLUMN - 4 - width, "", command->description);
    }
    printf("%s`pca COMMAND --help` lists a command's options, and `pca --version` prints the version.\n", FILE_HELP);
}

void print_command_help(enum command command)
{
    printf("Usage: pca %s [OPTION]... %s\n%s.\n\n", COMMANDS[command].name, COMMANDS[command].operands,
           COMMANDS[command].description);
    for (const struct option_info *option = OPTIONS; option < OPTIONS + OPTION_COUNT; option++) {
        if (!(option->commands & 1U << command)) continue;
        int width = option->short_name ? printf("  -%c, ", option->short_name) : printf("      ");
        width += printf("--%s %s", option->name, option->argument ? option->argument : "");
        printf("%*s%s\n", DESCRIPTION_COLUMN - width, "", option->description);
    }
    fputs(FILE_HELP, stdout);
}
