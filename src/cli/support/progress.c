/* progress.c: a progress bar on standard error. */
#include "cli/support/progress.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static const char BAR[] = "########################################";
constexpr int BAR_WIDTH = sizeof BAR - 1;
constexpr int ERASED = -1;

static int displayed_percent = ERASED;

int show_progress(double fraction_done, void *title)
{
    const int percent = (int)(100 * fraction_done);
    if (percent >= 100) {
        erase_progress();
    } else if (percent != displayed_percent) {
        displayed_percent = percent;
        if (isatty(STDERR_FILENO))
            fprintf(stderr, "\r%-12s [%-*.*s] %2d%%", (char *)title, BAR_WIDTH, percent * BAR_WIDTH / 100, BAR,
                    percent);
    }
    return 0;
}

void erase_progress(void)
{
    const int error_number = errno;
    if (displayed_percent != ERASED && isatty(STDERR_FILENO)) fputs("\r\033[K", stderr);
    errno = error_number;
    displayed_percent = ERASED;
}
