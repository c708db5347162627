"""Files of many blocks give the results of small ones, and a CSV file's rows do not add to the memory used."""

import os
import subprocess

from cli_case import ROWS, SCORES, CliCase, assert_matrix_close, parse_csv, parse_values
from example_case import assert_close, main, parse_variances

# Each row of ROWS is repeated across this many pairs of columns, which multiplies the variances by it.
PAIR_COUNT = 4
HEADER = "note," + ",".join(f"x{i},y{i}" for i in range(PAIR_COUNT)) + "\n"
BODY = "".join('"two\nlines"' + f",{x},{y}" * PAIR_COUNT + "\n" for x, y in ROWS)


class LargeFiles(CliCase):
    def measure_peak_kib(self, repeat_count: int) -> int:
        """Fits `repeat_count` copies of BODY. The child's peak includes this process's, so no large string is built."""
        with (self.directory / "t.csv").open("w") as file:
            file.write(HEADER)
            file.writelines(BODY * 1000 for _ in range(repeat_count // 1000))
        command = [*self.command, "fit", "t.csv", "-k2", "--threads", "2", "--scores", "s.npy"]
        environment = os.environ | {"ASAN_OPTIONS": "quarantine_size_mb=0"}
        with subprocess.Popen(command, cwd=self.directory, env=environment, stdout=subprocess.PIPE, text=True) as child:
            assert child.stdout
            variances = parse_variances(child.stdout.read())
            _, status, usage = os.wait4(child.pid, 0)
        assert status == 0
        factor = PAIR_COUNT * repeat_count / (5 * repeat_count - 1)
        assert_close(variances, [200 * factor, 50 * factor], 1e-3)
        return usage.ru_maxrss

    def test_memory_does_not_grow_with_rows(self) -> None:
        # The additional rows take 36 MiB as doubles.
        assert self.measure_peak_kib(180_000) < self.measure_peak_kib(60_000) + 6 * 1024

    def test_rows_keep_their_order_and_lines_for_any_thread_count(self) -> None:
        table = self.write_file("t.csv", HEADER + BODY * 4000)
        outputs = [self.run_ok("fit", table, "-k2", "--scores", "-", "--threads", count).stdout for count in "13"]
        for output in outputs:
            assert [row[:2] for row in parse_csv(output)[1:]] == [[str(2 * i + 2), "two\nlines"] for i in range(20000)]
            assert_matrix_close(parse_values(output, 2), [[2 * a, 2 * b] for a, b in SCORES] * 4000, 1e-9)

    def test_reports_the_first_error_of_a_late_block(self) -> None:
        content = HEADER + BODY * 4000 + "a" + ",oops" * 8 + "\n" + BODY * 4000 + "b,1\n"
        self.assert_fails(["fit", self.write_file("t.csv", content)], "line 40002, column 2 (x0)", '"oops"')


if __name__ == "__main__":
    main()
