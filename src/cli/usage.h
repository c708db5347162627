/* usage.h: the tables of commands and options, from which the parser and the help text are derived. */
#pragma once

enum command : unsigned char {
    COMMAND_FIT,
    COMMAND_TRANSFORM,
    COMMAND_INVERSE,
    COMMAND_IMPUTE,
    COMMAND_DIAGNOSE,
    COMMAND_INFO,
    COMMAND_COUNT
};

struct command_info {
    const char *name, *operands, *description;
};

extern const struct command_info COMMANDS[COMMAND_COUNT];

enum option_id : unsigned char {
    OPTION_COMPONENTS,
    OPTION_VARIANCE,
    OPTION_CROSS_VALIDATE,
    OPTION_SCALE,
    OPTION_WHITEN,
    OPTION_MISSING,
    OPTION_BACKEND,
    OPTION_THREADS,
    OPTION_MODEL,
    OPTION_SCORES,
    OPTION_LOADINGS,
    OPTION_SCREE,
    OPTION_BIPLOT,
    OPTION_OUTPUT,
    OPTION_LABEL,
    OPTION_MISSING_CODE,
    OPTION_DROP_INCOMPLETE,
    OPTION_IGNORE,
    OPTION_INCLUDE,
    OPTION_KEEP_SUMMARY_ROWS,
    OPTION_SKIP,
    OPTION_HEADER,
    OPTION_NO_HEADER,
    OPTION_SEPARATOR,
    OPTION_DECIMAL,
    OPTION_ENCODING,
    OPTION_TRANSPOSE,
    OPTION_ALL_CHROMOSOMES,
    OPTION_HELP,
    OPTION_COUNT
};

struct option_info {
    const char *name;
    char short_name;      /* 0 if it has none */
    const char *argument; /* its name in the help text, or nullptr for a flag */
    unsigned commands;    /* a bit for each command that takes the option */
    unsigned formats;     /* a bit for each input format that it applies to */
    const char *description;
};

extern const struct option_info OPTIONS[OPTION_COUNT];

void print_program_help(void);
void print_command_help(enum command command);
