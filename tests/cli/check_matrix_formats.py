"""The pca program reads .npy and Matrix Market files, writes .npy, and locates the error in an invalid file."""

import gzip
import math

from cli_case import (
    ROWS,
    SCORES,
    STRUCT_CODES,
    VARIANCES,
    CliCase,
    Matrix,
    assert_matrix_close,
    encode_npy,
    parse_values,
    transpose,
)
from example_case import assert_close, main, parse_variances

COORDINATE = """%%MatrixMarket matrix coordinate real general
% The last row is empty, and the entry (1, 1) is given in two parts.
5 2 9
4 2 3
1 1 2.5
2 1 -6
3 1 +4
4 1 -4e0

1 2 8
2 2 -8
3 2 -3
1 1 3.5
"""
ARRAY = "%%MatrixMarket matrix array integer general\n5 2\n6\n-6\n4\n-4\n0\n8\n-8\n-3\n3\n0\n"


class MatrixFormats(CliCase):
    def assert_fits_rows(self, content: str | bytes, *options: str, bound: float = 1e-12) -> None:
        report = self.run_ok("fit", self.write_file("x", content), "--scores", "s.npy", *options).stdout
        assert_close(parse_variances(report), VARIANCES, 1e-3)
        assert_matrix_close(self.read_npy("s.npy"), SCORES, bound)

    def assert_contents(self, content: str | bytes, expected: Matrix) -> None:
        self.run_ok("fit", self.write_file("x", content), "--model", "m.pca")
        self.run_ok("impute", "m.pca", "x", "-o", "copy.npy")
        assert_matrix_close(self.read_npy("copy.npy"), expected)

    def assert_error(self, name: str, content: str | bytes, *words: str) -> None:
        self.write_file("s.csv", "old")
        self.assert_fails(["fit", self.write_file(name, content), "--scores", "s.csv"], name, *words)
        assert self.read_text("s.csv") == "old"
        assert self.list_files() == ["s.csv", name]

    def test_reads_every_npy_type_in_both_byte_orders(self) -> None:
        for code in STRUCT_CODES.keys() - {"b1"}:
            rows = [[value + 120 for value in row] for row in ROWS] if code[0] == "u" else ROWS
            for order in "<>":
                self.assert_fits_rows(encode_npy(rows, order + code), bound=1e-5 if code in ("f2", "f4") else 1e-12)
        self.assert_contents(encode_npy([[1, 0], [0, 0], [1, 1]], "|b1"), [[1, 0], [0, 0], [1, 1]])

    def test_reads_every_npy_layout_and_version(self) -> None:
        for descr in ("<f8", ">f8"):
            self.assert_fits_rows(encode_npy(ROWS, descr, is_fortran=True))
            for is_fortran in (False, True):
                self.assert_fits_rows(encode_npy(transpose(ROWS), descr, is_fortran), "--transpose")
        for version in (2, 3):
            self.assert_fits_rows(encode_npy(ROWS, version=version))
        self.assert_contents(encode_npy([[1], [5], [2]]).replace(b"(3, 1)", b"(3,)  "), [[1], [5], [2]])

    def test_npy_scores_invert_to_the_input(self) -> None:
        self.assert_fits_rows(encode_npy(ROWS), "--model", "m.pca", "--loadings", "l.npy")
        assert_matrix_close(self.read_npy("l.npy"), [[0.6, 0.8], [0.8, -0.6]])
        assert_matrix_close(parse_values(self.run_ok("inverse", "m.pca", "s.npy").stdout, 0), ROWS)
        self.assert_fails(["transform", "m.pca", self.write_file("x", encode_npy([[1, 2, 3]]))], "3 numeric", "needs 2")

    def test_npy_missing_values_require_a_policy(self) -> None:
        self.assert_error("x.npy", encode_npy([*ROWS, [0, math.nan]]), "row 6, column 2", "--missing")
        self.assert_error("x.npy", encode_npy([*ROWS, [math.inf, 0]]), "row 6, column 1", "infinite")
        self.assert_error("x.npy", encode_npy([*ROWS, [0, math.nan]], ">f8"), "row 6, column 2", "--missing")
        table = self.write_file("x.npy", encode_npy([*ROWS[:4], [0, -99]], "<i2"))
        self.assert_fails(["fit", table, "--missing-code", "-99"], "row 5, column 2", "--missing")
        report = self.run_ok("fit", table, "--missing-code", "-99", "--missing", "mean").stdout
        assert_close(parse_variances(report), VARIANCES, 1e-9)

    def test_rejects_invalid_npy(self) -> None:
        content = encode_npy(ROWS)
        for invalid, *words in (
            (content[:-1], "truncated", "byte 207", "byte 208"),
            (content[:60], "truncated", "byte 60"),
            (content[:7], "truncated", "byte 7"),
            (content + b"\0", "more data"),
            (content[1:], "byte 0", "signature"),
            (content.replace(b"NUMPY\x01", b"NUMPY\x04"), "version is 4"),
            (content.replace(b"<f8", b"<c8"), "byte 20", "descr", "<c8"),
            (content.replace(b"False", b"Maybe"), "fortran_order"),
            (content.replace(b"(5, 2)}  ", b"(5, 2,1)}"), "shape"),
            (content.replace(b"(5, 2)", b"(0, 2)"), "shape"),
        ):
            self.assert_error("x.npy", invalid, *words)

    def test_reads_matrix_market(self) -> None:
        for content in (COORDINATE, ARRAY, COORDINATE.replace("\n", "\r\n"), ARRAY.rstrip()):
            self.assert_fits_rows(content)
        self.assert_fits_rows(gzip.compress(COORDINATE.encode()))
        banner, _, *lines = filter(None, COORDINATE.splitlines())
        swapped = [" ".join([fields[1], fields[0], fields[2]]) for fields in map(str.split, lines)]
        self.assert_fits_rows("\n".join([banner, *swapped]), "--transpose")
        self.assert_fits_rows(ARRAY[: ARRAY.index("5 2")] + "2 5\n6\n8\n-6\n-8\n4\n-3\n-4\n3\n0\n0\n", "--transpose")

    def test_expands_symmetric_and_pattern_matrices(self) -> None:
        for body, expected in (
            ("coordinate real symmetric\n2 2 2\n1 1 3\n2 1 5\n", [[3, 5], [5, 0]]),
            ("coordinate real skew-symmetric\n2 2 1\n2 1 5\n", [[0, -5], [5, 0]]),
            ("coordinate pattern general\n3 2 2\n1 2\n3 1\n", [[0, 1], [0, 0], [1, 0]]),
            ("array real symmetric\n2 2\n1\n2\n7\n", [[1, 2], [2, 7]]),
            ("array real skew-symmetric\n3 3\n1\n2\n3\n", [[0, -1, -2], [1, 0, -3], [2, 3, 0]]),
        ):
            self.assert_contents("%%MatrixMarket matrix " + body, expected)

    def test_rejects_invalid_matrix_market(self) -> None:
        for invalid, *words in (
            (COORDINATE.removesuffix("1 1 3.5\n"), "line 12", "truncated", "8 of 9"),
            (COORDINATE.removesuffix(" 3.5\n"), "line 13", "3 fields, not 2"),
            (COORDINATE + "5 1 1\n", "line 14", "more entries"),
            (COORDINATE.replace("4 2 3", "6 2 3"), "line 4", "row index", "1 to 5"),
            (COORDINATE.replace("4 2 3", "4 0 3"), "line 4", "column index"),
            (COORDINATE.replace("2.5", "2,5"), "line 5", '"2,5"'),
            (COORDINATE.replace("real", "complex"), "line 1", '"complex"'),
            (COORDINATE.replace("general", "symmetric"), "line 3", "square"),
            (ARRAY[:-2], "truncated", "9 of 10"),
            (ARRAY[1:], "signature"),
        ):
            self.assert_error("x.mtx", invalid, *words)


if __name__ == "__main__":
    main()
