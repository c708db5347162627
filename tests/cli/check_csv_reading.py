"""`pca fit` reads each common CSV dialect as it reads wine.csv, or reports the location and cause of the error."""

import gzip
from collections.abc import Sequence

from example_case import (
    PROGRAM,
    WINE,
    WINE_VARIANCES,
    ExampleCase,
    assert_close,
    assert_contains,
    main,
    parse_variances,
)

WINE_CSV = WINE.read_text()
LINES = WINE_CSV.splitlines()
EUROPEAN = WINE_CSV.replace(",", ";").replace(".", ",")
R_TABLE = """\
"rain" "wind" "heat"
"20240601" 5.3 19 25.6
"20240604" 0.1 2.4 25.1
"20240605" 2.6 15.3 20.3
"20240609" 2.5 6.4 18.1
"20240612" 7.3 2.9 19.5
"20240620" 2.3 19.1 17.8
"20240621" 6.5 8.9 18.1
"20240630" 8.2 9.6 18.7
"""


def join_lines(lines: Sequence[str]) -> str:
    return "\n".join(lines) + "\n"


def replace_field(line: int, column: int, field: str) -> str:
    rows = [row.split(",") for row in LINES]
    rows[line - 1][column - 1] = field
    return join_lines([",".join(row) for row in rows])


class Reading(ExampleCase):
    command = (PROGRAM, "fit")
    wine_report = ""

    def write_table(self, content: str | bytes) -> str:
        (self.directory / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return "t.csv"

    def assert_same_report(self, content: str | bytes, *options: str, warnings: Sequence[str] = ()) -> None:
        Reading.wine_report = Reading.wine_report or self.run_ok(str(WINE), "--scale").stdout
        result = self.run_ok(self.write_table(content), "--scale", *options)
        assert result.stdout == Reading.wine_report, result
        assert_contains(result.stderr, warnings)

    def assert_error(self, content: str | bytes, *words: str) -> None:
        self.assert_fails([self.write_table(content)], *words)

    def assert_variance(self, content: str, expected: float, *options: str) -> None:
        report = self.run_ok(self.write_table(content), *options).stdout
        assert_close([parse_variances(report)[0] / expected], [1], 1e-5)

    def test_wine_gives_published_variances(self) -> None:
        for backend in ("auto", "eigen", "svd", "krylov"):
            report = self.run_ok("-", "--scale", "-k", "4", "--backend", backend, stdin=WINE_CSV).stdout
            assert_close(parse_variances(report), WINE_VARIANCES, 5e-6)
            assert backend == "auto" or f"backend {backend}" in report

    def test_ignores_byte_order_mark(self) -> None:
        self.assert_same_report("\ufeff" + WINE_CSV)

    def test_accepts_every_line_ending(self) -> None:
        for content in (WINE_CSV.replace("\n", "\r\n"), WINE_CSV.replace("\n", "\r"), WINE_CSV.rstrip()):
            self.assert_same_report(content)

    def test_parses_quoted_fields_and_rejects_unbalanced_quotes(self) -> None:
        self.assert_same_report(join_lines(['"' + line.replace(",", '","') + '"' for line in LINES]))
        self.assert_same_report(replace_field(3, 14, '"red, ""dry""\nand old"'))
        self.assert_error(replace_field(3, 14, '5" cask'), "line 3, column 14", "quote")
        self.assert_error(replace_field(3, 14, '"open'), "line 3, column 14", "never closed")

    def test_trims_whitespace_around_fields(self) -> None:
        self.assert_same_report(WINE_CSV.replace(",", " , "))
        self.assert_same_report(replace_field(2, 1, '" 14.23\u00a0"'))

    def test_ignores_blank_rows_and_columns(self) -> None:
        self.assert_same_report(join_lines(["", *LINES[:5], "", "  ", "," * 13, *LINES[5:], ",,,", ""]))
        self.assert_same_report(WINE_CSV.replace("\n", ",,\n"))
        self.assert_same_report(
            join_lines([LINES[0] + ",Notes", *(line + "," for line in LINES[1:])]), warnings=["(Notes)"]
        )

    def test_excludes_text_columns(self) -> None:
        self.assert_same_report(WINE_CSV, warnings=["column 14 (Cultivar): left out"])
        self.assert_same_report(
            join_lines(["Day," + LINES[0], *("2024-01-02," + line for line in LINES[1:])]), warnings=["(Day)"]
        )
        self.assert_error(replace_field(9, 14, "7"), "line 9, column 14 (Cultivar)", "--ignore 14")
        self.assert_same_report(replace_field(9, 14, "7"), "--ignore", "14")
        self.assert_same_report(WINE_CSV.replace("cultivar ", ""), "--label", "cultivar")

    def test_excludes_row_index_column(self) -> None:
        numbered = join_lines([f"{index},{line}" for index, line in enumerate(LINES[1:])])
        self.assert_same_report(f",{LINES[0]}\n{numbered}", warnings=["column 1: left out as row names"])
        self.assert_variance(",y\n0,1\n1,3\n2,5\n", 4, "--header")
        content = f"id,{LINES[0]}\n{numbered}"
        self.assert_same_report(content, warnings=["column 1 (id): left out, since it counts the rows", "--include 1"])
        self.assert_same_report(content, "--ignore", "id")

    def test_excludes_row_counter(self) -> None:
        for name, start in (("No", 1), ("Year", 1850)):
            lines = [f"{name},{LINES[0]}", *(f"{index},{line}" for index, line in enumerate(LINES[1:], start))]
            self.assert_same_report(join_lines(lines), warnings=[f"({name}): left out"])
        for name, start in (("row", 0), ("sample_id", 500)):
            lines = [f"{LINES[0]},{name}", *(f"{line},{index}" for index, line in enumerate(LINES[1:], start))]
            self.assert_same_report(join_lines(lines), warnings=[f"({name}): left out"])
        self.assert_variance("n,x\n1,0.06\n2,-0.06\n3,oops\n4,0.04\n5,-0.04\n6,0\n", 0.0026, "--skip", "4")
        scores = self.run_ok("-", "--scores", "-", stdin="n,x\n1,6\n2,-6\n3,4\n4,-4\n5,0\n").stdout
        assert scores.splitlines()[:3] == ["line,n,PC1", '2,"\'1",6', '3,"\'2",-6']

    def test_identifier_column_requires_ignore_or_include(self) -> None:
        content = "y,celsius\n7,20\n7,21\n7,22\n7,23\n7,24\n"
        self.assert_error(content, "(celsius)", "counts up by one", "--ignore 2", "--include 2")
        content = "dose,y\n1,7\n2,7\n3,7\n4,7\n5,7\n"
        self.assert_variance(content, 2.5, "--include", "dose")
        self.assert_variance(content.removeprefix("dose"), 2.5, "--include", "1")
        self.assert_fails([self.write_table(content), "--include", "dose", "--ignore", "1"], "--include", "--ignore")
        for name in ("ID", "patient_id", "SampleId"):
            self.assert_error(f"{name},y\n1042,1\n977,3\n", name, "identifier", "--include 1")
        for name in ("Humid", "LIPID"):
            self.assert_variance(f"{name},y\n1,7\n3,7\n", 2)

    def test_rejects_numbers_with_units(self) -> None:
        for template in ("{}%", "${}", "-${}", "{} \u20ac", "{} mg/l"):
            content = "x,y\n" + "".join(f"{x},{template.format(y)}\n" for x, y in ((1, "12"), (3, "7.5")))
            self.assert_error(content + "2,NA\n", "line 2, column 2 (y)", "unit", "--ignore 2")
            self.assert_variance(content, 2, "--ignore", "y")
        for first, second in (("1st", "2nd"), ("A1", "A2"), ("12:30", "13:30"), ("5 Jan", "6 Jan"), ("3 cm", "3 cm")):
            self.assert_variance(f"x,y\n1,{first}\n3,{second}\n", 2)

    def test_detects_delimiter(self) -> None:
        for separator in ";\t|":
            self.assert_same_report(WINE_CSV.replace(",", separator))
        self.assert_same_report("sep=;\n" + WINE_CSV.replace(",", ";"))
        self.assert_error(WINE_CSV.replace(",", ":"), "--separator")
        self.assert_same_report(WINE_CSV.replace(",", ":"), "--separator", ":")

    def test_reads_space_delimited_tables(self) -> None:
        rows = [line.replace(" ", "_").split(",") for line in LINES]
        for template in ("{}", "{:>30}"):
            content = join_lines([" ".join(map(template.format, row)) for row in rows])
            assert_close(parse_variances(self.run_ok("-", "-s", "-k4", stdin=content).stdout), WINE_VARIANCES, 5e-6)

    def test_first_field_is_row_name_under_short_header(self) -> None:
        """R's write.table and write.csv2. The expected variances are from prcomp."""
        quoted = R_TABLE.replace(" ", "\t")
        european = '"";' + R_TABLE.replace(" ", ";").replace(".", ",")
        padded = (R_TABLE.replace("\n", " \n"), R_TABLE.replace("\n", "   \n", 2), quoted.replace("\n", "\t\n"))
        for content in (R_TABLE, quoted, quoted.replace('"', ""), R_TABLE.replace('"', ""), european, *padded):
            result = self.run_ok("-", "--scores", "s.csv", stdin=content)
            assert_close(parse_variances(result.stdout), [44.714232, 12.022967, 6.228515], 5e-5)
            assert_contains(result.stdout, ["\nrain ", "\nwind ", "\nheat "])
            assert "20240630" in (self.directory / "s.csv").read_text().splitlines()[-1]

    def test_missing_code_marks_incomplete_rows(self) -> None:
        content = "x,y\n6,8\n-6,-8\n-200,1\n4,-3\n-4,3\n0,0\n"
        for code in ("-200", "-200.0", "-2e2"):
            table = self.write_table(content.replace("-200", code))
            result = self.run_ok(table, "--missing-code", "-200", "--drop-incomplete")
            assert_close(parse_variances(result.stdout), [50, 12.5], 1e-9)
            assert_contains(result.stderr, ["line 4: left out"])
        self.assert_fails([table, "--missing-code", "-200"], "line 4, column 1 (x)", "missing")

    def test_reads_gzip_and_rejects_truncated_gzip(self) -> None:
        compressed = gzip.compress(WINE_CSV.encode())
        self.assert_same_report(compressed)
        self.assert_error(compressed[:-100], "gzip", "truncated")

    def test_detects_decimal_commas(self) -> None:
        self.assert_same_report(EUROPEAN)
        self.assert_same_report(join_lines(['"' + line.replace(";", '","') + '"' for line in EUROPEAN.splitlines()]))
        self.assert_variance("x;y\n1,5;0,5\n2,5;0,5\n", 0.5)
        self.assert_error(replace_field(4, 2, '"2,36"'), "line 4, column 2 (Malic acid)", "decimal comma")
        self.assert_error("x,y\n3,5,2,5\n4,5,1,5\n", "line 1", "decimal commas")

    def test_parses_thousands_separators(self) -> None:
        self.assert_same_report(
            replace_field(2, 13, '"1,065"'), warnings=['line 2, column 13 (Proline): "1,065" is read as 1065']
        )
        for separator in ".\u00a0 '":
            self.assert_same_report(EUROPEAN.replace(";1065;", f";1{separator}065;"))
        self.assert_variance("x\ty\n1,000,000\t7,000,000\n3,000,000\t7,000,000\n", 2e12)
        self.assert_error(replace_field(2, 13, "10 65"), "line 2, column 13", "not a number")

    def test_ambiguous_decimal_separator_requires_option(self) -> None:
        content = "x;y\n1.000;7\n3.000;7\n"
        self.assert_error(content, "line 2, column 1 (x)", '"1.000"', "--decimal")
        self.assert_variance(content, 2, "--decimal", "point")
        self.assert_variance(content, 2e6, "--decimal", "comma")
        self.assert_variance(content + "2000,0;7\n", 1e6)
        self.assert_variance(content.replace(";", ","), 2)
        mixed = "x;y\n0,5;1,200\n0,5;560\n"
        self.assert_error(mixed, "line 2, column 2 (y)", '"1,200"', "--decimal comma")
        self.assert_variance(mixed, (560 - 1.2) ** 2 / 2, "--decimal", "comma")
        self.assert_variance("x,y\n0.5,1.125\n0.5,2\n", 0.875**2 / 2)

    def test_accepts_only_finite_decimal_numbers(self) -> None:
        for field in ("+14.23", "1.423E1", "1423e-2", ".1423e+2", "014.2300000000000000000"):
            self.assert_same_report(replace_field(2, 1, field))
        self.assert_variance("x\n\u22121\n1\n", 2)
        for field in ("inf", "1e999", "0x10", "14.23%", "<0.1", "#DIV/0!", "1e", "1.2.3"):
            self.assert_error(replace_field(2, 1, field), "line 2, column 1 (Alcohol)", f'"{field}"')

    def test_skips_preamble_lines(self) -> None:
        self.assert_same_report("Wine samples\n\n" + WINE_CSV, warnings=['line 1: left out as a title: "Wine samples"'])
        self.assert_same_report(
            "Wines, Italy\nRows:,178" + "," * 12 + "\n# by the lab\n" + WINE_CSV, warnings=["line 2", "line 3"]
        )
        self.assert_same_report("Weine, Italien\n" + EUROPEAN)
        self.assert_error('The "best" wines\n' + WINE_CSV, "line 1", "--skip")
        self.assert_same_report('The "best" wines\n' + WINE_CSV, "--skip", "1")

    def test_units_and_total_rows_require_skip(self) -> None:
        content = join_lines([LINES[0], "mg," * 13, *LINES[1:], "1," * 13 + "Total"])
        self.assert_error(content, "line 2, column 1", "--skip 2")
        self.assert_fails([self.write_table(content), "--skip", "2"], "line 181", '"Total"', "--skip 181")
        self.assert_same_report(content, "--skip", "2,181-181")
        self.assert_error("x,y\n" + "1,2\n3,1\n" * 3 + "12,9\n", "line 8", "--skip 8")

    def test_detects_missing_header(self) -> None:
        result = self.run_ok(self.write_table(join_lines(LINES[1:])), "--scale")
        assert_close(parse_variances(result.stdout)[:4], WINE_VARIANCES, 5e-6)
        assert_contains(result.stderr, ["line 1: read as data"])

    def test_numeric_header_requires_option(self) -> None:
        content = "Country,2019,2020\nA,1,5\nB,3,5\n"
        self.assert_error(content, "line 1, column 2", "--header", "--no-header")
        self.assert_variance(content, 2, "--header")
        assert self.run_ok(self.write_table(content), "--no-header").stdout.startswith("3 rows")

    def test_missing_values_require_drop_incomplete(self) -> None:
        for field in ("", "NA", "nan"):
            self.assert_error(replace_field(7, 3, field), "line 7, column 3 (Ash)", "missing", "--drop-incomplete")
        extra = join_lines([*LINES[:6], "1,," + "1," * 11 + "extra", *LINES[6:]])
        self.assert_same_report(extra, "--drop-incomplete", warnings=["line 7: left out", "1 of 179 rows"])
        self.assert_same_report(replace_field(7, 14, ""))

    def test_rejects_rows_with_wrong_field_count(self) -> None:
        self.assert_error(replace_field(5, 14, "red, dry"), "line 5, column 15", "15 cells", "14")
        self.assert_error(WINE_CSV.removesuffix(",560,cultivar 3\n"), "line 179, column 13", "12 cells")

    def test_errors_report_physical_line_numbers(self) -> None:
        for end in ("\n", "\r\n", "\r"):
            self.assert_error('x,y,z\n\n1,2,"a\nb"\n3,oops,c\n4,5,d\n'.replace("\n", end), "line 5, column 2 (y)")

    def test_non_utf8_input_requires_encoding(self) -> None:
        accented = replace_field(6, 14, "ros\u00e9")
        self.assert_error(accented.encode("cp1252"), "line 6", "--encoding")
        self.assert_same_report(accented.encode("cp1252"), "--encoding", "WINDOWS-1252")
        self.assert_error(accented.encode("utf-16"), "line 1", "--encoding")
        self.assert_same_report(accented.encode("utf-16"), "--encoding", "UTF-16")
        self.assert_error(replace_field(6, 1, "14\0.2"), "line 6", "NUL")

    def test_rejects_missing_or_too_short_input(self) -> None:
        self.assert_error("", "empty")
        self.assert_error(LINES[0], "no rows")
        self.assert_error(join_lines(LINES[:2]), "at least 2")
        self.assert_fails(["absent.csv"], "absent.csv", "No such file")


if __name__ == "__main__":
    main()
