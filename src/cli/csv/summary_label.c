/* summary_label.c: the words with which tables label their totals and other statistics. */
#include "cli/csv/summary_label.h"

#include <string.h>
#include <strings.h>

static const char *const SUBTOTAL_LABELS[] = {"subtotal", "sub-total", "sub total", "grand total", nullptr};
static const char *const SUMMARY_LABELS[] = {"total", "totals", "sum", "mean", "average", "median", nullptr};
static const char *const STATISTIC_LABELS[] = {
    "min",  "max", "minimum", "maximum", "count", "n",   "variance",
    "sd",   "std", "stdev",   "std dev", "se",    "sem", "standard deviation",
    nullptr};

/* Only ASCII letters are compared without case. */
static const char *const SUMMARY_WORDS[] = {
    "total",      "totals",         "subtotal",   "subtotals",    "sum",       "all",      "both",   "overall",
    "mean",       "average",        "avg",        "gesamt",       "insgesamt", "zusammen", "summe",  "zwischensumme",
    "ergebnis",   "gesamtergebnis", "mittelwert", "durchschnitt", "totaux",    "ensemble", "somme",  "moyenne",
    "totale",     "suma",           "soma",       "media",        "média",     "promedio", "totaal", "subtotaal",
    "gemiddelde", "totalt",         "summa",      "yhteensä",     "razem",     "ogółem",   "celkem", "toplam",
    "Итого",      "Всего",          "Среднее",    "合計",         "合计",      "小計",     "小计",   "総計",
    "总计",       "総数",           "平均",       nullptr};

static bool is_letter(unsigned char byte)
{
    return byte >= 0x80 || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

static bool is_listed(const char *text, size_t length, const char *const *list)
{
    for (; *list; list++)
        if ((**list | 0x20) == (*text | 0x20) && strncasecmp(text, *list, length) == 0 && !(*list)[length]) return true;
    return false;
}

enum label_kind classify_label(const char *field)
{
    const size_t length = strcspn(field, ":");
    if (is_listed(field, length, SUBTOTAL_LABELS)) return LABEL_SUBTOTAL;
    if (is_listed(field, length, SUMMARY_LABELS)) return LABEL_SUMMARY;
    for (const char *word = field; *word;) {
        size_t word_length = 0;
        while (is_letter(word[word_length])) word_length++;
        if (word_length > 0 && is_listed(word, word_length, SUMMARY_WORDS)) return LABEL_SUMMARY_WORD;
        word += word_length > 0 ? word_length : 1;
    }
    return is_listed(field, length, STATISTIC_LABELS) ? LABEL_STATISTIC : LABEL_ORDINARY;
}
