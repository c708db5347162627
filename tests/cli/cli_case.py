"""Fixtures, and readers and writers of files, for the tests of the pca program."""

import ast
import csv
import io
import struct
from collections.abc import Sequence

from example_case import ExampleCase, assert_close

Matrix = Sequence[Sequence[float]]

# Variances 50 and 12.5 along (0.6, 0.8) and (0.8, -0.6).
ROWS = [[6, 8], [-6, -8], [4, -3], [-4, 3], [0, 0]]
SCORES = [[10, 0], [-10, 0], [0, 5], [0, -5], [0, 0]]
VARIANCES = [50, 12.5]

STRUCT_CODES = dict(zip(("f8", "f4", "f2", "i1", "i2", "i4", "i8"), "dfebhiq", strict=True))
STRUCT_CODES |= dict(zip(("u1", "u2", "u4", "u8", "b1"), "BHIQ?", strict=True))


def flatten(rows: Matrix) -> list[float]:
    return [value for row in rows for value in row]


def transpose(rows: Matrix) -> Matrix:
    return list(zip(*rows, strict=True))


def assert_matrix_close(actual: Matrix, expected: Matrix, bound: float = 1e-12) -> None:
    assert len(actual) == len(expected), (actual, expected)
    assert_close(flatten(actual), flatten(expected), bound)


def parse_csv(text: str) -> list[list[str]]:
    return list(csv.reader(io.StringIO(text.removeprefix("\ufeff"))))


def parse_values(text: str, first_column: int) -> Matrix:
    """Returns the numbers below the header, from the column with index `first_column`."""
    return [[float(field) for field in row[first_column:]] for row in parse_csv(text)[1:]]


def encode_npy(rows: Matrix, descr: str = "<f8", is_fortran: bool = False, version: int = 1) -> bytes:
    header = repr({"descr": descr, "fortran_order": is_fortran, "shape": (len(rows), len(rows[0]))}).encode()
    prefix = struct.pack("<BBH", 1, 0, 118) if version == 1 else struct.pack("<BBI", version, 0, 116)
    values = flatten(transpose(rows) if is_fortran else rows)
    data = struct.pack(f"{descr[0].replace('|', '<')}{len(values)}{STRUCT_CODES[descr[1:]]}", *values)
    return (b"\x93NUMPY" + prefix + header).ljust(127) + b"\n" + data


def decode_npy(content: bytes) -> Matrix:
    assert content.startswith(b"\x93NUMPY\x01\x00")
    offset = 10 + int.from_bytes(content[8:10], "little")
    header = ast.literal_eval(content[10:offset].decode())
    assert (offset % 64, header["descr"], header["fortran_order"]) == (0, "<f8", False)
    rows = list(struct.iter_unpack(f"<{header['shape'][1]}d", content[offset:]))
    assert len(rows) == header["shape"][0]
    return rows


class CliCase(ExampleCase):
    def write_file(self, name: str, content: str | bytes) -> str:
        (self.directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def read_text(self, name: str) -> str:
        return (self.directory / name).read_text(encoding="utf-8")

    def read_npy(self, name: str) -> Matrix:
        return decode_npy((self.directory / name).read_bytes())
