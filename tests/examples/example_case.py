"""Runs the program named on the command line, in a temporary directory for each test."""

import contextlib
import math
import os
import pty
import re
import resource
import signal
import subprocess
import sys
import tempfile
import unittest
from collections.abc import Iterable, Sequence
from pathlib import Path

PROGRAM = Path(sys.argv[1]).resolve()
WINE = Path(__file__).resolve().parents[2] / "examples/data/wine.csv"
# The explained variances of the scaled data, from R's prcomp and NumPy.
WINE_VARIANCES = (4.70585025, 2.49697373, 1.44607197, 0.91897392)


def parse_numbers(text: str) -> list[float]:
    """Returns the numbers in `text` that do not continue an identifier, as the 1 of PC1 does."""
    return [float(word) for word in re.findall(r"(?<![\w.])-?\d+(?:\.\d+)?(?:e[-+]\d+)?", text)]


def parse_variances(report: str) -> list[float]:
    return [parse_numbers(line)[0] for line in report.splitlines() if line.startswith("PC")]


def assert_close(actual: Sequence[float], expected: Sequence[float], bound: float) -> None:
    pairs = zip(actual, expected, strict=True)
    assert all(math.isclose(a, b, rel_tol=0, abs_tol=bound) for a, b in pairs), (actual, expected)


def assert_contains(text: str, words: Iterable[str]) -> None:
    for word in words:
        assert word in text, f"{word!r} is not in {text!r}"


class ExampleCase(unittest.TestCase):
    command: Sequence[str | Path] = (PROGRAM,)

    def setUp(self) -> None:
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.directory = Path(directory.name)

    def run_program(
        self, *arguments: str, stdin: str = "", max_file_size: int = 1 << 26, detects_leaks: bool = False
    ) -> subprocess.CompletedProcess[str]:
        """A write past `max_file_size` bytes fails, which simulates a full disk. An error exit frees no memory."""

        def limit_file_size() -> None:
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_size, max_file_size))

        result = subprocess.run(
            [*self.command, *arguments],
            cwd=self.directory,
            env=os.environ | {"LSAN_OPTIONS": f"detect_leaks={detects_leaks:d}"},
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            preexec_fn=limit_file_size,
            check=False,
        )
        assert "Sanitizer" not in result.stderr, result.stderr
        return result

    def run_ok(self, *arguments: str, stdin: str = "") -> subprocess.CompletedProcess[str]:
        result = self.run_program(*arguments, stdin=stdin, detects_leaks=True)
        assert result.returncode == 0, result.stderr
        return result

    def assert_fails(self, arguments: Sequence[str], *words: str, max_file_size: int = 1 << 26) -> None:
        """Asserts that the program exits with status 1 or 2, and that the last line of stderr contains `words`."""
        result = self.run_program(*arguments, max_file_size=max_file_size)
        assert result.returncode in (1, 2), result
        assert_contains(result.stderr.splitlines()[-1], words)

    def run_on_terminal(self, *arguments: str) -> str:
        """Returns what the program writes to stderr when stderr is a pseudoterminal."""
        controller_fd, terminal_fd = pty.openpty()
        output = b""
        command = [*self.command, *arguments]
        with subprocess.Popen(command, cwd=self.directory, stdout=subprocess.DEVNULL, stderr=terminal_fd):
            os.close(terminal_fd)
            with contextlib.suppress(OSError):  # Linux reports end of file as EIO.
                while chunk := os.read(controller_fd, 4096):
                    output += chunk
        os.close(controller_fd)
        return output.decode()

    def list_files(self) -> list[str]:
        return sorted(path.name for path in self.directory.iterdir())


def main() -> None:
    unittest.main(argv=[sys.argv[0], *sys.argv[2:]])
