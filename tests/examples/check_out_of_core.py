"""pca-out-of-core gives the known result, also when it is interrupted and resumed."""

import fcntl
import math
import os
import signal
import subprocess
from array import array

from example_case import PROGRAM, ExampleCase, assert_close, assert_contains, main, parse_numbers, parse_variances

# Scores along the components (0.6, 0.8) and (0.8, -0.6).
SCORES = [(10, 0), (-10, 0), (0, 5), (0, -5), (0, 0)] * 200
VALUES = [value for a, b in SCORES for value in (1000 + (3 * a + 4 * b) / 5, 2000 + (4 * a - 3 * b) / 5)]
VARIANCES = [200 * 200 / 999, 50 * 200 / 999]
OPTIONS = ["--columns", "2", "--components", "2", "--batch", "7"]
ARGUMENTS = [*OPTIONS, "data", "scores"]


class OutOfCore(ExampleCase):
    def setUp(self) -> None:
        super().setUp()
        self.data = self.directory / "data"
        self.data.write_bytes(array("d", VALUES))

    def kill_at_first_checkpoint(self) -> None:
        """Connects stderr to a pipe without a reader, so that logging the first checkpoint raises SIGPIPE."""
        reader, writer = os.pipe()
        os.close(reader)
        result = subprocess.run([PROGRAM, *ARGUMENTS], cwd=self.directory, stderr=writer, check=False)
        os.close(writer)
        assert result.returncode == -signal.SIGPIPE
        assert self.list_files() == ["data", "scores.checkpoint", "scores.partial"]

    def assert_resumes(self, words: str) -> None:
        resumed, uninterrupted = self.run_ok(*ARGUMENTS), self.run_ok(*OPTIONS, "data", "uninterrupted")
        assert_contains(resumed.stderr, [words])
        assert resumed.stdout == uninterrupted.stdout
        assert (self.directory / "scores").read_bytes() == (self.directory / "uninterrupted").read_bytes()
        assert self.list_files() == ["data", "scores", "uninterrupted"]

    def test_matches_known_result_in_each_type(self) -> None:
        for name, type_code, bound in (("f64", "d", 1e-9), ("f32", "f", 1e-4)):
            self.data.write_bytes(array(type_code, VALUES))
            lines = self.run_ok("--type", name, "--model", "model", *ARGUMENTS).stdout.splitlines()
            assert_close([parse_numbers(line)[0] for line in lines[1:]], VARIANCES, 1e-9)
            scores = array(type_code, (self.directory / "scores").read_bytes())
            assert_close(scores, [score for row in SCORES for score in row], bound)
            assert self.list_files() == ["data", "model", "scores"]

    def test_fits_rows_too_wide_for_a_scatter_matrix(self) -> None:
        column_count = 160_000
        self.data.write_bytes(b"".join(array("d", [value]).tobytes() * column_count for value in range(4)))
        report = self.run_ok("--columns", str(column_count), "--components", "1", "--batch", "1", "data", "scores")
        assert_close(parse_variances(report.stdout), [column_count * 5 / 3], 1e-5)
        assert_close(array("d", (self.directory / "scores").read_bytes()), [-600, -200, 200, 600], 1e-8)

    def test_existing_scores_keep_their_link_and_permissions(self) -> None:
        target = self.directory / "target"
        target.write_text("old")
        target.chmod(0o600)
        (self.directory / "scores").symlink_to("target")
        self.assert_fails(ARGUMENTS, "cannot write target.partial", max_file_size=10001)
        assert (self.directory / "target.partial").stat().st_mode & 0o177 == 0
        assert target.read_text() == "old"
        self.run_ok(*ARGUMENTS)
        assert (self.directory / "scores").is_symlink()
        assert target.stat().st_mode & 0o777 == 0o600
        assert_close(array("d", target.read_bytes()), [score for row in SCORES for score in row], 1e-9)
        assert self.list_files() == ["data", "scores", "target"]

    def test_resumes_without_fitting_again(self) -> None:
        self.kill_at_first_checkpoint()
        self.assert_resumes("resuming with 0 rows scored")

    def test_resumes_while_transforming(self) -> None:
        self.assert_fails(ARGUMENTS, "cannot write scores.partial", max_file_size=10001)
        self.assert_resumes("resuming with 448 rows scored")

    def test_recomputes_missing_partial_scores(self) -> None:
        self.assert_fails(ARGUMENTS, "cannot write", max_file_size=10001)
        (self.directory / "scores.partial").unlink()
        self.assert_resumes("resuming")

    def test_failed_checkpoint_preserves_previous_checkpoint(self) -> None:
        arguments = [*ARGUMENTS, "--batch", "1", "--components", "1"]
        self.assert_fails(arguments, "cannot write scores.partial", max_file_size=1000)
        previous = (self.directory / "scores.checkpoint").read_bytes()
        (self.directory / "scores.partial").unlink()
        self.assert_fails(arguments, "cannot write scores.checkpoint", max_file_size=len(previous) - 1)
        assert (self.directory / "scores.checkpoint").read_bytes() == previous

    def test_rejects_checkpoint_of_other_input_or_options(self) -> None:
        self.kill_at_first_checkpoint()
        other = self.directory / "other"
        other.write_bytes(array("d", reversed(VALUES)))
        os.utime(other, ns=(0, self.data.stat().st_mtime_ns))
        self.assert_fails([*OPTIONS, "other", "scores"], "another file")
        self.assert_fails([*ARGUMENTS, "--scale"], "--scale")
        self.assert_fails([*ARGUMENTS, "--components", "1"], "--components")
        self.data.write_bytes(other.read_bytes())
        self.assert_fails(ARGUMENTS, "has changed")

    def test_rejects_corrupt_checkpoint(self) -> None:
        self.kill_at_first_checkpoint()
        checkpoint = self.directory / "scores.checkpoint"
        valid = checkpoint.read_bytes()
        for corrupt in (b"", valid[:20], valid[:-1], valid[:-9] + bytes([valid[-9] ^ 1]) + valid[-8:]):
            checkpoint.write_bytes(corrupt)
            self.assert_fails(ARGUMENTS, "cannot resume from scores.checkpoint")

    def test_rejects_invalid_input(self) -> None:
        self.assert_fails([*ARGUMENTS, "--columns", "3"], "16000 bytes", "--columns")
        self.assert_fails([*OPTIONS, "data", "./data"], "overwrite")
        self.assert_fails([*ARGUMENTS, "--model", "data"], "overwrite")
        assert self.data.read_bytes() == array("d", VALUES).tobytes()
        self.data.write_bytes(array("d", [*VALUES[:201], math.nan, *VALUES[202:]]))
        self.assert_fails(ARGUMENTS, "row 100, column 1")

    def test_rejects_concurrent_run_on_same_scores(self) -> None:
        with (self.directory / "scores.partial").open("w") as partial:
            fcntl.flock(partial, fcntl.LOCK_EX)
            self.assert_fails(ARGUMENTS, "another run")

    def test_shows_progress_bar_only_on_terminal(self) -> None:
        assert_contains(self.run_on_terminal(*ARGUMENTS), ["\rFitting", "\rTransforming", "50%"])
        assert "%" not in self.run_ok(*ARGUMENTS).stderr


if __name__ == "__main__":
    main()
