/* summary_label.h: the words with which tables label their totals and other statistics. */
#pragma once

/* In increasing order of certainty. */
enum label_kind : unsigned char {
    LABEL_ORDINARY,
    LABEL_STATISTIC,    /* such as "Max" or "SD": a summary only beside another summary */
    LABEL_SUMMARY_WORD, /* such as "North Total" or "All": a summary if the numbers agree */
    LABEL_SUMMARY,      /* such as "Total" or "Mean" alone: also a summary in the first or last row, if it is unique */
    LABEL_SUBTOTAL,     /* "Subtotal" or "Grand total": a summary in any row */
};

enum label_kind classify_label(const char *field);
