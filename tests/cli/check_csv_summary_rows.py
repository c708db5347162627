"""`pca fit` rejects rows that are the sum or the mean of other rows, without false positives."""

import math
import os
import random
import re
import statistics
from collections.abc import Callable, Iterable, Sequence

from example_case import PROGRAM, ExampleCase, assert_close, main, parse_variances

Values = Sequence[float]
Row = tuple[str, Values]

RANDOM_TABLE_COUNT = 300 if os.environ.get("PCA_TEST_LIGHT", "0") == "0" else 75

# Variances 5000 and 1250.
STORES = """store,bread,milk
Total,500,1000
north,160,280
south,40,120
east,140,170
Subtotal,340,570
west,60,230
center,100,200
Subtotal,160,430
"""


def sum_rows(rows: Iterable[Row]) -> list[float]:
    return [math.fsum(column) for column in zip(*(values for _, values in rows), strict=True)]


def average_rows(rows: Sequence[Row]) -> list[float]:
    return [round(total / len(rows), 2) for total in sum_rows(rows)]


def format_table(rows: Sequence[Row]) -> str:
    lines = [["name", *(f"x{index}" for index in range(len(rows[0][1])))]]
    lines += [[label, *("" if math.isnan(value) else f"{value:.12g}" for value in values)] for label, values in rows]
    return "".join(",".join(line) + "\n" for line in lines)


class SummaryRows(ExampleCase):
    command = (PROGRAM, "fit")

    def setUp(self) -> None:
        super().setUp()
        self.generator = random.Random(1)

    def make_rows(self, row_count: int, column_count: int = 4, maximum: int = 9000) -> list[Row]:
        randint = self.generator.randint
        return [("site", [randint(1, maximum) for _ in range(column_count)]) for _ in range(row_count)]

    def find_summary_indices(self, rows: Sequence[Row]) -> list[int]:
        result = self.run_program("-", "-k", "1", stdin=format_table(rows))
        match = re.search(r"--skip ([\d,-]*\d), or .*--keep-summary-rows", result.stderr)
        assert match or result.returncode == 0 or "counts" in result.stderr, result.stderr
        ranges = [[int(line) for line in text.split("-")] for text in match[1].split(",")] if match else []
        return [line - 2 for bounds in ranges for line in range(bounds[0], bounds[-1] + 1)]

    def assert_detected(self, rows: Sequence[Row]) -> None:
        """Asserts that exactly the rows not labeled "site" are reported as summary rows."""
        expected = [index for index, (label, _) in enumerate(rows) if label != "site"]
        assert self.find_summary_indices(rows) == expected, format_table(rows)

    def test_totals_require_skip_or_keep_summary_rows(self) -> None:
        (self.directory / "t.csv").write_text(STORES)
        self.assert_fails(["t.csv"], "line 2", '"Total"', "sum", "--skip 2,6,9", "--keep-summary-rows")
        self.assert_fails(["t.csv", "--skip", "2"], "line 6", "--skip 6,9")
        self.assert_fails(["t.csv", "--skip", "6,9"], "line 2", "--skip 2")
        report = self.run_ok("t.csv", "--skip", "2,6,9").stdout
        assert_close(parse_variances(report), [5000, 1250], 1e-9)
        assert self.run_ok("t.csv", "--keep-summary-rows").stdout.startswith("8 rows")

    def test_detects_total_at_any_index_with_any_label(self) -> None:
        rows = self.make_rows(12)
        for label in ("Total", "TOTAL (2024)", "Insgesamt", "\u5408\u8a08", "EU27", ""):
            for index in (0, 5, 12):
                self.assert_detected([*rows[:index], (label, sum_rows(rows)), *rows[index:]])

    def test_detects_mean(self) -> None:
        rows = self.make_rows(12)
        for label, index in (("Mean", 5), ("Moyenne", 0), ("All", 12), ("OECD", 0), ("", 12)):
            self.assert_detected([*rows[:index], (label, average_rows(rows)), *rows[index:]])

    def test_detects_footer_statistics(self) -> None:
        rows = self.make_rows(12)
        columns = list(zip(*(values for _, values in rows), strict=True))
        functions: dict[str, Callable[[Values], float]] = {"Max": max, "Mean": statistics.mean, "SD": statistics.stdev}
        footer = [(label, [function(column) for column in columns]) for label, function in functions.items()]
        self.assert_detected([*rows, ("Sum", sum_rows(rows)), *footer])

    def test_detects_subtotals_before_or_after_groups(self) -> None:
        groups = [self.make_rows(row_count) for row_count in (3, 2, 40, 5)]
        for label in ("North Total", "North"):
            rows = [row for group in groups for row in [*group, (label, sum_rows(group))]]
            total = ("World", sum_rows(row for group in groups for row in group))
            for table in (rows, [*rows, total], [total, *rows], [*self.make_rows(3), *rows]):
                self.assert_detected(table)
                self.assert_detected(table[::-1])
        self.assert_detected([row for group in groups for row in [*group, ("North Average", average_rows(group))]])

    def test_detects_nested_subtotals(self) -> None:
        rows: list[Row] = []
        for _ in range(3):
            first, second = self.make_rows(3), self.make_rows(4)
            rows += [("region", sum_rows(first + second)), ("division", sum_rows(first)), *first]
            rows += [("division", sum_rows(second)), *second]
        self.assert_detected(rows)

    def test_detects_block_of_elementwise_totals(self) -> None:
        men, women = self.make_rows(10), self.make_rows(10)
        self.assert_detected([*(("Both sexes", sum_rows(pair)) for pair in zip(men, women, strict=True)), *men, *women])

    def test_detects_total_despite_rounding_rates_and_missing_values(self) -> None:
        rows: list[Row] = [("site", [self.generator.uniform(10, 900) for _ in range(5)]) for _ in range(15)]
        rows = [("France", [*sum_rows(rows)[:4], average_rows(rows)[4]]), *rows]
        self.assert_detected([(label, [round(value) for value in values]) for label, values in rows])
        rows = self.make_rows(8)
        self.assert_detected([("France", sum_rows(rows)), *rows, ("site", [math.nan] * 4)])
        self.assert_detected([("France", [math.nan, *sum_rows(rows)[1:]]), *rows])

    def test_detects_totals_of_small_integers(self) -> None:
        for _ in range(10):
            rows = self.make_rows(10, 3, maximum=5)
            self.assert_detected([*rows[:4], ("Total", sum_rows(rows)), *rows[4:]])
            self.assert_detected([*rows, ("", sum_rows(rows))])

    def test_detects_subtotals_in_long_table(self) -> None:
        groups = [self.make_rows(500) for _ in range(40)]
        self.assert_detected([row for group in groups for row in [*group, ("lot", sum_rows(group))]])

    def test_detects_summaries_in_table_longer_than_the_digest(self) -> None:
        first, second = self.make_rows(40000, 3), self.make_rows(40000, 3)
        self.assert_detected([*first, ("World", sum_rows(first + second)), *second])
        self.assert_detected([*first, ("North Total", sum_rows(first)), *second, ("South Total", sum_rows(second))])
        self.assert_detected(first + second)

    def test_label_suffices_only_for_first_row_last_row_or_subtotal(self) -> None:
        rows, rates = self.make_rows(6), [1, 2, 3, 4]
        self.assert_detected([("Total", rates), *rows])
        self.assert_detected([*rows, ("Median:", rates)])
        self.assert_detected([*rows[:3], ("Subtotal", rates), *rows[3:]])
        for label in ("Total", "Total Corn Flakes", "Max", "SD"):
            assert self.find_summary_indices([*rows[:3], (label, rates), *rows[3:]]) == []
        assert self.find_summary_indices([("Max", rates), *rows, ("SD", rates)]) == []

    def test_accepts_random_small_integers(self) -> None:
        choice = self.generator.choice
        for _ in range(RANDOM_TABLE_COUNT):
            levels = choice([[0, 1], [0, 0, 0, 0, 1, 2], [1, 2, 3, 4, 5], [-2, -1, 0, 1, 2], [0, 50, 100], range(10)])
            row_count, column_count = choice([3, 5, 8, 20, 60]), choice([1, 2, 3, 5, 12])
            rows = [("site", [choice(levels) for _ in range(column_count)]) for _ in range(row_count)]
            assert self.find_summary_indices(rows) == [], format_table(rows)

    def test_accepts_category_named_average_or_total(self) -> None:
        for _ in range(30):
            rows = self.make_rows(30, 3, maximum=5)
            labels = ["good", "average", "poor", "total"]
            assert self.find_summary_indices([(labels[i % 4], values) for i, (_, values) in enumerate(rows)]) == []

    def test_accepts_structured_tables(self) -> None:
        direction = [self.generator.random() for _ in range(8)]
        signs = [(a, b, c) for a in (-1, 1) for b in (-1, 1) for c in (-1, 1)]
        tables: dict[str, list[list[float]]] = {
            "proportional rows": [[step * value for value in direction] for step in range(1, 12)],
            "doubling": [[2**step * value for value in direction] for step in range(20)],
            "repeated rows": [direction, direction, direction, [0] * 8, direction, [value**2 for value in direction]],
            "rotated grid": [[0.6123 * a + 0.7906 * b, 0.7906 * a - 0.6123 * b] for a in range(6) for b in range(6)],
            "center point": [[175 + 25 * a, 3.5 + b, 60 + 30 * c] for a, b, c in [*signs, (0, 0, 0)]],
            "growth": [[1, 0, 1], [1, 1, 2], [2, 1, 3], *([3**step, 2**step, step**4] for step in range(3, 14))],
        }
        for name, table in tables.items():
            assert self.find_summary_indices([("site", values) for values in table]) == [], name


if __name__ == "__main__":
    main()
