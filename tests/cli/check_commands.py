"""Each command of the pca program gives the values that follow from the mathematics, or an error with the cause."""

import math
import random
import re
from pathlib import Path

from cli_case import ROWS, SCORES, CliCase, assert_matrix_close, encode_npy, parse_csv, parse_values
from example_case import WINE, assert_close, assert_contains, main, parse_variances

TABLE = "x,name,y\n6,a,8\n-6,b,-8\n4,c,-3\n-4,d,3\n0,e,0\n"
COMMANDS = ("fit", "transform", "inverse", "impute", "diagnose", "info")
MANUAL_PATHS = [Path(__file__).resolve().parents[2] / name for name in ("src/cli/pca.1", "docs/cli.md")]

# Row t is t (1, 2, 2), without one element. The complete rows have variance 31.5.
INCOMPLETE_TABLE = "x,y,z\nNA,2,2\n2,NA,4\n3,6,NA\nNA,8,8\n5,NA,10\n6,12,NA\n"


class Commands(CliCase):
    def fit_model(self, *options: str, table: str = TABLE) -> str:
        self.run_ok("fit", "-", "--model", "m.pca", *options, stdin=table)
        return "m.pca"

    def test_scores_on_standard_output_are_alone(self) -> None:
        result = self.run_ok("fit", "-", "--scores", "-", stdin=TABLE)
        assert parse_csv(result.stdout)[0] == ["line", "name", "PC1", "PC2"]
        assert_matrix_close(parse_values(result.stdout, 2), SCORES)
        assert_close(parse_variances(result.stderr), [50, 12.5], 1e-9)
        assert self.run_ok("fit", "-", "--scree", "-", stdin=TABLE).stdout.rstrip().endswith("</svg>")
        self.assert_fails(["fit", str(WINE), "--scores", "-", "--loadings", "-"], "only one", "standard output")
        assert self.list_files() == []

    def test_transform_matches_columns_by_name(self) -> None:
        model = self.fit_model()
        output = self.run_ok("transform", model, "-", stdin="y,extra,x\n4,7,3\n-6,9,8\n").stdout
        assert parse_csv(output)[0] == ["line", "extra", "PC1", "PC2"]
        assert_matrix_close(parse_values(output, 2), [[5, 0], [0, 10]])
        for option in ("-o", "--scores"):
            assert self.run_ok("transform", model, "-", "-k1", option, "s.csv", stdin="y,x\n4,3\n").stdout == ""
            assert_matrix_close(parse_values(self.read_text("s.csv"), 1), [[5]])

    def test_transform_rejects_mismatched_columns(self) -> None:
        model = self.fit_model()
        self.write_file("s.csv", "old")
        for content, *words in (
            ("x,z\n1,2\n", '"y"', "absent"),
            ("y,x,x\n1,2,3\n", '"x"', "2 columns"),
            ("x,y\n1,2\n3,many\n", "line 3, column 2 (y)", "not a number"),
            ("x,y\n1,2\n3,\n", "line 3, column 2 (y)", "pca impute"),
            ("x,y\n1,2\n3", "line 3", "1 cell"),
            ("3,1,2\n7,1,2\n", "3 numeric columns", "needs 2"),
        ):
            self.assert_fails(["transform", model, self.write_file("t.csv", content), "-o", "s.csv"], *words)
        assert self.read_text("s.csv") == "old"
        assert self.list_files() == ["m.pca", "s.csv", "t.csv"]

    def test_transform_matches_unnamed_columns_by_position(self) -> None:
        numbered = "".join(f"{index},{x},{y}\n" for index, (x, y) in enumerate(ROWS, 1))
        for table, options in ((TABLE, []), (numbered, ["--no-header"])):
            output = self.run_ok("transform", self.fit_model(*options, table=table), "-", "--no-header", stdin=numbered)
            assert_matrix_close(parse_values(output.stdout, 2), SCORES)

    def test_transform_finds_numeric_column_names(self) -> None:
        model = self.fit_model("--header", table=TABLE.replace("x,name,y", "400,name,410"))
        assert_matrix_close(
            parse_values(self.run_ok("transform", model, "-", stdin="410,400\n4,3\n").stdout, 1), [[5, 0]]
        )

    def test_whitened_scores_have_unit_variance(self) -> None:
        output = self.run_ok("transform", self.fit_model("--whiten"), "-", stdin=TABLE).stdout
        assert_matrix_close(parse_values(output, 2), [[a / math.sqrt(50), b / math.sqrt(12.5)] for a, b in SCORES])

    def test_inverse_reconstructs_rows(self) -> None:
        model = self.fit_model("--scale", "--whiten", "--scores", "s.csv", table=TABLE.replace(",a,", ",=a,"))
        output = self.run_ok("inverse", model, "s.csv").stdout
        assert [row[1] for row in parse_csv(output)] == ["name", "'=a", "b", "c", "d", "e"]
        assert parse_csv(output)[0][2:] == ["x", "y"]
        assert_matrix_close(parse_values(output, 2), ROWS)
        output = self.run_ok("inverse", self.fit_model(), "-", "-k1", stdin="PC1\n5\n").stdout
        assert_matrix_close(parse_values(output, 0), [[3, 4]])
        self.assert_fails(["inverse", model, self.write_file("t.csv", TABLE)], '"PC1"', "absent")

    def test_impute_writes_conditional_means_in_the_input_layout(self) -> None:
        # The covariance matrix is ((26, 18), (18, 36.5)).
        output = self.run_ok("impute", self.fit_model(), "-", stdin="y,id,x\n,007,13\n73,b,NA\n0.1,c,0.3\n").stdout
        header, *rows = parse_csv(output)
        assert (header, [row[1] for row in rows], rows[2]) == (["y", "id", "x"], ["007", "b", "c"], ["0.1", "c", "0.3"])
        assert_close([float(row[i]) for row in rows[:2] for i in (0, 2)], [9, 13, 73, 36], 1e-9)

    def test_numbers_are_read_exactly_and_written_to_15_digits(self) -> None:
        rng = random.Random(3)
        fields = [
            f"{rng.gauss(0, 10 ** rng.randint(-8, 18)):.{rng.randint(0, 18)}{rng.choice('efg')}}" for _ in range(4000)
        ]
        model, table = self.fit_model(table="x\n-1\n1\n"), "x\n" + "\n".join(["0.5", *fields])
        copies = parse_values(self.run_ok("impute", model, "-", stdin=table).stdout, 0)[1:]
        assert [copy for (copy,) in copies] == [float(field) for field in fields]
        scores = parse_csv(self.run_ok("transform", model, "-", stdin=table).stdout)[2:]
        for field, (_, score) in zip(fields, scores, strict=True):
            assert math.isclose(float(score), float(field), rel_tol=6e-15), (field, score)
            assert float(score) == float(f"{float(score):.15g}")

    def test_mean_policy_and_missing_code_are_saved(self) -> None:
        model = self.fit_model("--missing", "mean", "--missing-code", "-200", table=TABLE + "-200,f,NA\n-200,g,0\n")
        assert_contains(self.run_ok("info", model).stdout, ["Missing values: mean", "Missing code: -200"])
        table = "x,y\n-200,5\n5,\n"
        assert_matrix_close(parse_values(self.run_ok("impute", model, "-", stdin=table).stdout, 0), [[0, 5], [5, 0]])
        scores = parse_values(self.run_ok("transform", model, "-", stdin=table).stdout, 1)
        assert_matrix_close(scores, [[4, -3], [3, 4]])

    def test_em_completes_data_of_exact_rank(self) -> None:
        model = self.fit_model("--missing", "em", "-k1", table=INCOMPLETE_TABLE)
        assert_close(parse_variances(self.run_ok("info", model).stdout), [31.5], 1e-2)
        output = self.run_ok("impute", model, "-", stdin=INCOMPLETE_TABLE).stdout
        assert_matrix_close(parse_values(output, 0), [[t, 2 * t, 2 * t] for t in range(1, 7)], 1e-3)

    def test_cross_validation_selects_the_true_rank(self) -> None:
        rng = random.Random(1)
        loadings = [[rng.gauss(0, 1) for _ in range(3)] for _ in range(12)]
        factors = [[rng.gauss(0, 1) for _ in range(3)] for _ in range(200)]
        rows = [[sum(map(float.__mul__, row, column)) + rng.gauss(0, 0.1) for column in loadings] for row in factors]
        rows[7][2] = math.nan
        report = self.run_ok("fit", self.write_file("x.npy", encode_npy(rows)), "--cross-validate", "--missing", "em")
        assert re.findall(r"^(\d+) .* kept$", report.stdout, re.MULTILINE) == ["3"]
        assert len(parse_variances(report.stdout)) == 3

    def test_diagnose_gives_distances_and_largest_contributions(self) -> None:
        model = self.fit_model()
        header, *rows = parse_csv(self.run_ok("diagnose", model, "-", "-k1", stdin="x,y\n10,5\n-5,10\n").stdout)
        assert header == ["line", "T2", "Q", "T2_column", "Q_column"]
        assert_close([float(field) for row in rows for field in row[1:3]], [2, 25, 0.5, 100], 1e-12)
        assert [row[3:] for row in rows] == [["x", "x"], ["y", "x"]]

    def test_diagnose_finds_the_faulty_column(self) -> None:
        model = self.fit_model("--scale", table=WINE.read_text())
        result = self.run_ok("diagnose", model, "-", "-k4", stdin=WINE.read_text().replace(",127,", ",400,", 1))
        first, *others = parse_csv(result.stdout)[1:]
        assert first[-2:] == ["Magnesium", "Magnesium"]
        assert float(first[3]) > 10 * max(float(row[3]) for row in others)
        assert_contains(result.stderr, ["of 178 rows exceed the 99% limit of T2", "limit of Q"])
        model = self.fit_model("--scale", "-k4", table=WINE.read_text())
        assert_contains(self.run_ok("diagnose", model, str(WINE)).stderr, ["fit every component"])

    def test_info_repeats_the_results_of_the_fit(self) -> None:
        report = self.run_ok("fit", str(WINE), "-s", "--model", "m.pca", "--loadings", "a.csv", "--scree", "a.svg")
        assert self.run_ok("info", "m.pca", "--loadings", "b.csv", "--scree", "b.svg").stdout == report.stdout
        assert self.read_text("a.csv") == self.read_text("b.csv")
        assert self.read_text("a.svg") == self.read_text("b.svg")

    def test_rejects_invalid_model(self) -> None:
        content = (self.directory / self.fit_model()).read_bytes()
        for invalid in (b"", content[:-9], content[:-9] + b"\x01" + content[-8:], TABLE.encode()):
            self.assert_fails(["info", self.write_file("bad.pca", invalid)], "bad.pca", "cannot load the model")
        self.assert_fails(["info", "m.pca", "-k3"], "at most 2")
        self.assert_fails(["transform", "m.pca", str(WINE), "-o", "m.pca"], "overwrite")

    def test_rejects_invalid_command_lines_with_status_2(self) -> None:
        for arguments in (
            [],
            ["wine.csv"],
            ["transform", "m.pca"],
            ["transform", "-", "-"],
            ["info", "m.pca", "--scale"],
            ["fit", str(WINE), "--missing", "zero"],
            ["fit", str(WINE), "--missing-code", "NA"],
            ["fit", str(WINE), "--missing", "em", "--drop-incomplete"],
            ["fit", str(WINE), "--variance", "0.9", "--cross-validate"],
            ["fit", str(WINE), "--transpose"],
        ):
            result = self.run_program(*arguments)
            assert (result.returncode, result.stdout) == (2, ""), result

    def test_manuals_list_every_command_and_option(self) -> None:
        assert re.fullmatch(r"pca \d+\.\d+\.\d+\n", self.run_ok("--version").stdout)
        assert_contains(self.run_ok("--help").stdout, COMMANDS)
        help_text = "".join(self.run_ok(command, "--help").stdout for command in COMMANDS)
        for path in MANUAL_PATHS:
            assert_contains(path.read_text().replace("\\-", "-"), [*COMMANDS, *re.findall(r"--[a-z-]+", help_text)])


if __name__ == "__main__":
    main()
