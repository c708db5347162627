/* progress.h: a progress bar on standard error, drawn only when that is a terminal. */
#pragma once

/* A pca_progress_fn whose user pointer is the bar's `title`. Erases the bar when `fraction_done` is 1. */
int show_progress(double fraction_done, void *title);

/* Erases the bar; call it before printing a message. It preserves errno. */
void erase_progress(void);
