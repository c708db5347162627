/* child.c: runs part of a test in a forked process. */
#include "child.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int run_in_child(void (*check)(uint64_t), uint64_t argument)
{
    assert_equal(fflush(NULL), 0);
    const pid_t child = fork();
    assert_that(child >= 0);
    if (child == 0) {
        /* cmocka's signal handlers would continue the suite in the child. */
        static const int crash_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
        for (int64_t i = 0; i < COUNT(crash_signals); i++) (void)signal(crash_signals[i], SIG_DFL);
        exit(run_check(check, argument) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status = 0;
    assert_equal(waitpid(child, &status, 0), child);
    return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}
