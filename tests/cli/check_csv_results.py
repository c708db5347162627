"""The outputs of `pca fit` have the expected values, escape names, and overwrite no other file."""

import csv
import itertools
import random
import subprocess
import xml.etree.ElementTree as ET
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from example_case import PROGRAM, WINE, WINE_VARIANCES, ExampleCase, assert_close, assert_contains, main, parse_numbers

# Variances 50 and 12.5 along (0.6, 0.8) and (0.8, -0.6).
SMALL_CSV = "x,name,y\n6,a,8\n-6,b,-8\n\n4,c,-3\n-4,d,3\n0,e,0\n"
SMALL_SCORES = [10, 0, -10, 0, 0, 5, 0, -5, 0, 0]
SVG = "{http://www.w3.org/2000/svg}"


class Results(ExampleCase):
    command = (PROGRAM, "fit")

    def write_table(self, rows: Iterable[Sequence[object]]) -> str:
        with (self.directory / "t.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
        return "t.csv"

    def read_csv(self, name: str, delimiter: str = ",") -> list[list[str]]:
        with (self.directory / name).open(newline="", encoding="utf-8-sig") as file:
            return list(csv.reader(file, delimiter=delimiter))

    def read_svg(self, name: str) -> ET.Element:
        content = (self.directory / name).read_text(encoding="utf-8")
        assert "nan" not in content.replace("Nonflavan", "")
        return ET.fromstring(content)

    def read_texts(self, name: str) -> list[str]:
        return [element.text or "" for element in self.read_svg(name).iter(SVG + "text")]

    def read_points(self, name: str) -> list[ET.Element]:
        return self.read_svg(name).findall(f"{SVG}g/{SVG}circle")

    def test_report_scores_and_loadings_match_known_values(self) -> None:
        report = self.run_ok("-", "--scores", "s.csv", "--loadings", "l.csv", stdin=SMALL_CSV).stdout
        assert parse_numbers(report) == [5, 2, 50, 80, 80, 12.5, 20, 100, 0.6, 0.8, 0.8, -0.6]
        header, *rows = self.read_csv("s.csv")
        assert header == ["line", "name", "PC1", "PC2"]
        assert [row[0] + row[1] for row in rows] == ["2a", "3b", "5c", "6d", "7e"]
        assert_close([float(field) for row in rows for field in row[2:]], SMALL_SCORES, 1e-13)
        header, *rows = self.read_csv("l.csv")
        assert [row[0] for row in rows] == ["x", "y"]
        assert_close([float(field) for row in rows for field in row[1:]], [0.6, 0.8, 0.8, -0.6], 1e-14)

    def test_labels_stay_aligned_after_dropping_rows(self) -> None:
        self.run_ok("-", "--scores", "s.csv", "--drop-incomplete", stdin=SMALL_CSV.replace("\n\n", "\n1,gap,\n"))
        rows = self.read_csv("s.csv")[1:]
        assert [row[0] + row[1] for row in rows] == ["2a", "3b", "5c", "6d", "7e"]
        assert_close([float(field) for row in rows for field in row[2:]], SMALL_SCORES, 1e-13)

    def test_scores_use_input_number_format(self) -> None:
        self.run_ok("-", "-k", "1", "--scores", "s.csv", stdin="x;y\n1,5;7\n2,5;7\n")
        assert self.read_csv("s.csv", ";") == [["line", "PC1"], ["2", "-0,5"], ["3", "0,5"]]
        self.run_ok("-", "-k", "1", "--scores", "s.csv", stdin='x,y\n"1,5",7\n"2,5",7\n')
        assert self.read_csv("s.csv") == [["line", "PC1"], ["2", "-0,5"], ["3", "0,5"]]

    def test_selects_components_by_variance_fraction(self) -> None:
        self.run_ok(str(WINE), "--scale", "--variance", "0.6", "--scores", "s.csv")
        header, *rows = self.read_csv("s.csv")
        assert header[2:] == ["PC1", "PC2", "PC3"]
        assert_close([sum(float(row[i]) ** 2 for row in rows) / 177 for i in (2, 3, 4)], WINE_VARIANCES[:3], 1e-8)
        assert_contains(self.run_ok(str(WINE)).stderr, ['"Proline"', "--scale"])

    def test_escapes_names_for_spreadsheets(self) -> None:
        escaped = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=A1", "007", "1e5", "1/2", "12:30", "5%", "$5", "\u20ac5"]
        escaped += ["(5)", "TRUE", "MARCH1", "SEPT2", "Dec-1", "#N/A", "'quoted", "\uff1d1", "\uff11"]
        unescaped = ["cultivar 1", "May", "Marker 2", 'a "b", c', "two\nlines", "ros\u00e9", "\u8461\u8404", ""]
        rows = [[name, index, index % 3] for index, name in enumerate(escaped + unescaped)]
        table = self.write_table([["=name", "=x", "y"], *rows])
        self.run_ok(table, "--label", "1", "--include", "2", "--scores", "s.csv", "--loadings", "l.csv")
        assert [row[1] for row in self.read_csv("s.csv")] == ["'=name", *("'" + name for name in escaped), *unescaped]
        assert self.read_csv("l.csv")[1][0] == "'=x"
        assert (self.directory / "s.csv").read_bytes().startswith(b"\xef\xbb\xbf")

    def test_escapes_names_in_svg_and_terminal_output(self) -> None:
        labels = ["<script>x</script>", "a & b ]]>", "\x1b[31mred\uffff"]
        rows = [[index, index % 4, labels[index % 3]] for index in range(9)]
        table = self.write_table([["</text><g>", "%s%n\x07", "&amp;"], *rows])
        result = self.run_ok(table, "--include", "1", "--biplot", "b.svg")
        assert {"</text><g>", "%s%n?", "&amp;", *labels[:2], "?[31mred?"} <= set(self.read_texts("b.svg"))
        assert not {"\x1b", "\x07"} & set(result.stdout + result.stderr)

    def test_wine_plots_show_ratios_names_and_categories(self) -> None:
        self.run_ok(str(WINE), "--scale", "--scree", "s.svg", "--biplot", "b.svg")
        assert {f"{100 * variance / 13:.1f}" for variance in WINE_VARIANCES} <= set(self.read_texts("s.svg"))
        names = WINE.read_text().splitlines()[0].split(",")
        assert {*names, "cultivar 3", "PC1 (36.2% of the variance)"} <= set(self.read_texts("b.svg"))
        assert sorted(Counter(point.get("fill") for point in self.read_points("b.svg")).values()) == [48, 59, 71]

    def test_biplot_coordinates_match_scores(self) -> None:
        self.run_ok("-", "--biplot", "b.svg", stdin=SMALL_CSV)
        left, top, middle, bottom, right = sorted(
            (float(point.attrib["cx"]), float(point.attrib["cy"])) for point in self.read_points("b.svg")
        )
        pixels_per_unit = (right[0] - left[0]) / 20
        offsets = [
            (point[axis] - middle[axis]) / pixels_per_unit for point in (left, top, bottom, right) for axis in (0, 1)
        ]
        assert_close(offsets, [-10, 0, 0, -5, 0, 5, 10, 0], 0.01)

    def test_biplot_limits_points_and_legend_entries(self) -> None:
        rng = random.Random(1)
        rows = [[rng.gauss(0, 1), rng.gauss(0, 1), f"lot {index % 25}"] for index in range(30000)]
        self.run_ok(self.write_table([["x", "y", "lot"], *rows]), "--label", "lot", "--biplot", "b.svg")
        assert len(self.read_points("b.svg")) < 15000
        assert_contains("|".join(self.read_texts("b.svg")), ["(15 more)", "30000 rows, thinned"])

    def test_limits_features_and_components_of_wide_input(self) -> None:
        rng = random.Random(2)
        rows = [[row * column + rng.random() for column in range(100)] for row in range(70)]
        table = self.write_table([[f"m{column}" for column in range(100)], *rows])
        report = self.run_ok(table, "--biplot", "b.svg", "--scree", "s.svg").stdout
        assert_contains(report, ["PC70", "strongest 30 of 100", "\nm99 "])
        assert "Component (the first 50 of 70)" in self.read_texts("s.svg")

        # The loading vectors are parallel, but their labels must not overlap.
        names = [text for text in self.read_svg("b.svg").iter(SVG + "text") if (text.text or "").startswith("m")]
        assert {name.text for name in names} == {f"m{column}" for column in range(85, 100)}
        for pair in itertools.combinations(names, 2):
            dx, dy = (abs(float(pair[0].attrib[axis]) - float(pair[1].attrib[axis])) for axis in "xy")
            assert dx > 20 or dy > 12

    def test_elides_middle_of_long_names(self) -> None:
        names = ["\u8461" * 100 + "left", "x" * 5000 + "right"]
        self.run_ok(self.write_table([names, [6, 8], [-6, -8], [4, -3]]), "--biplot", "b.svg")
        assert {"\u8461" * 7 + "...\u8461left", "x" * 14 + "...xxright"} <= set(self.read_texts("b.svg"))

    def test_biplot_rescales_low_variance_axis(self) -> None:
        self.run_ok(str(WINE), "--biplot", "b.svg")
        assert_contains("|".join(self.read_texts("b.svg")), ["stretched", "Proline"])
        heights = [float(point.attrib["cy"]) for point in self.read_points("b.svg")]
        assert max(heights) - min(heights) > 500

    def test_plots_data_of_rank_below_two(self) -> None:
        for rows in ("1,2\n1,2\n1,2\n", "1,2\n2,4\n3,6\n", "1e100,1\n2,1\n3,1\n"):
            self.run_ok("-", "--biplot", "b.svg", "--scree", "s.svg", stdin="x,y\n" + rows)
            assert len({point.get("cy") for point in self.read_points("b.svg")}) == 1
            assert "0.0" in self.read_texts("s.svg")

    def test_rejects_output_path_that_aliases_another_path(self) -> None:
        table = self.directory / "t.csv"
        table.write_text(SMALL_CSV)
        (self.directory / "soft").symlink_to(table)
        (self.directory / "hard").hardlink_to(table)
        for option, name in (("--scores", "./t.csv"), ("--scree", "soft"), ("--biplot", "hard")):
            self.assert_fails(["t.csv", option, name], "overwrite")
        self.assert_fails(["t.csv", "--scree", "p.svg", "--biplot", "./p.svg"], "overwrite")
        assert table.read_text() == SMALL_CSV
        assert self.list_files() == ["hard", "soft", "t.csv"]

    def test_failed_write_is_reported_and_preserves_existing_file(self) -> None:
        (self.directory / "s.csv").write_text("old")
        self.assert_fails([str(WINE), "--scores", "s.csv"], "cannot write s.csv", max_file_size=1000)
        assert (self.directory / "s.csv").read_text() == "old"
        assert self.list_files() == ["s.csv"]
        self.assert_fails([str(WINE), "--biplot", "absent/b.svg"], "cannot write absent/b.svg", "No such file")
        with Path("/dev/full").open("w") as full:
            result = subprocess.run([*self.command, WINE], stdout=full, stderr=subprocess.PIPE, text=True, check=False)
        assert result.returncode == 1
        assert "No space left" in result.stderr

    def test_prints_help_and_rejects_invalid_arguments(self) -> None:
        assert_contains(self.run_ok("--help").stdout, ["--separator", "--components", "--scale", "--backend"])
        self.assert_fails([], "--help")
        for option in ("--components", "--variance", "--backend", "--separator", "--decimal", "--encoding", "--skip"):
            self.assert_fails([str(WINE), option, "wrong"], option, "wrong")
        self.assert_fails([str(WINE), "--label", "Colour"], '"Colour"', "14")
        self.assert_fails([str(WINE), "-k", "14"], "at most 13")
        self.assert_fails([str(WINE), "-k", "1", "--biplot", "b.svg"], "2 components")
        assert self.list_files() == []

    def test_shows_progress_bar_only_on_terminal(self) -> None:
        assert_contains(self.run_on_terminal(str(WINE)), ["\rReading", "\rFitting", "[####", "%"])
        assert "Reading" not in self.run_ok(str(WINE)).stderr


if __name__ == "__main__":
    main()
